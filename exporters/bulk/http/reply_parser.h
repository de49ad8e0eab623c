// Reads an HTTP reply as it arrives, in pieces of any size.
#pragma once

#include <http_parser.h>

#include <cstddef>
#include <string_view>

#include "bulk/http/carrier.h"

namespace dio::bulk {

class ReplyParser {
 public:
  // The status and the body, of at most `limit` bytes, go to `exchange`.
  void begin(Exchange& exchange, size_t limit);
  // No bytes mean the end of the stream. Returns what is wrong with the reply, if anything.
  std::optional<Failure> feed(std::string_view bytes);

  bool complete() const { return complete_; }
  bool keep_alive() const { return keep_alive_; }

 private:
  static int on_headers(http_parser* parser);
  static int on_body(http_parser* parser, const char* bytes, size_t size);
  static int on_complete(http_parser* parser);

  http_parser parser_{};
  Exchange* exchange_ = nullptr;
  size_t limit_ = 0;
  bool complete_ = false;
  bool keep_alive_ = false;
};

}  // namespace dio::bulk
