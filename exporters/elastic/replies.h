// Requests outside the batches: telling refusals apart, and reading replies as JSON.
#pragma once

#include <simdjson.h>

#include <functional>
#include <optional>
#include <string>

#include "base/json.h"
#include "dio/bulk.h"

namespace dio::elastic {

// Whether the server refused with an error of this type, such as "security_exception".
bool refused_with(const Result<bulk::Response>& response, std::string_view type);
// Whether the server knows the credentials, and says that they lack a privilege.
bool lacks_privilege(const Result<bulk::Response>& response);

// An error unless the request succeeded. The server's address is added to `context`, and the code says what went wrong:
//   EAGAIN        the server is down or overloaded, or blocks writes for now
//   EKEYREJECTED  the credentials are wrong, or the server is starting or throttling
//   EACCES        the credentials are good, but lack a privilege
Result<> check_response(const bulk::Client& client, const Result<bulk::Response>& response, std::string_view context);
// Whether its code is one of the first two.
bool is_transient(const Error& error);

// Waits a few seconds for an index that another export has just made, and whose shard has not started.
Result<bulk::Response> request_once_started(bulk::Client& client, std::string_view method, std::string_view path,
                                            std::string_view body);

// Creates an index or a template, without the settings on a server that refuses them. `wrap` makes the body from the
// object that holds both.
Result<bulk::Response> put_mapped(bulk::Client& client, std::string_view path, const Json& mappings,
                                  const Json& settings, const std::function<Json(Json)>& wrap = std::identity());

// What it returns lasts until its next request.
class JsonClient {
 public:
  // `context` opens every error, and the server's address is added to it.
  JsonClient(bulk::Client& client, std::string context) : client_(client), context_(std::move(context)) {}

  // Nothing if the server says that the index or the document is not there. A refusal has the codes of
  // check_response.
  Result<std::optional<simdjson::dom::element>> ask(std::string_view method, std::string_view path,
                                                    std::string_view body = {});
  // A search's hits, or nothing if there is no such index. One that missed a shard is an error.
  Result<std::optional<simdjson::dom::array>> search(std::string_view index, std::string_view body);
  // Makes all that is stored searchable, if the credentials may ask for that.
  void refresh(std::string_view index);

  Error error(std::string cause, std::string hint) const;
  Error strange_reply() const;

 private:
  bulk::Client& client_;
  std::string context_;
  simdjson::dom::parser parser_;
};
}  // namespace dio::elastic
