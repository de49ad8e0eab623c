// Requests whose replies are read as JSON, for the commands that look at what a backend holds.
#pragma once

#include <simdjson.h>

#include <optional>
#include <string>

#include "dio/bulk.h"

namespace dio::elastic {

// What it returns lasts until its next request.
class Inquirer {
 public:
  // `context` opens every error, and the server's address is added to it.
  Inquirer(bulk::Client& client, std::string context) : client_(client), context_(std::move(context)) {}

  // Nothing if the server says that the index or the document is not there. A login that lacks the privilege gets an
  // error whose code is EACCES.
  Result<std::optional<simdjson::dom::element>> ask(std::string_view method, std::string_view path,
                                                    std::string_view body = {});
  // A search's hits, or nothing if there is no such index. One that missed a shard is an error.
  Result<std::optional<simdjson::dom::array>> search(std::string_view index, std::string_view body);
  // Makes all that is stored searchable, if the login may ask for that.
  void refresh(std::string_view index);

  Error error(std::string cause, std::string hint) const;
  Error strange_reply() const;

 private:
  bulk::Client& client_;
  std::string context_;
  simdjson::dom::parser parser_;
};

}  // namespace dio::elastic
