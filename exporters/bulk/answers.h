// Reads the JSON that servers answer with. The only part that includes simdjson.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace dio::bulk {

// What a server said about one document or a whole request.
struct Answer {
  int status = 0;
  std::string_view type;  // of the error, such as "mapper_parsing_exception"
  std::string_view reason;
  std::string_view deeper_reason;
};

// Views in an answer last until the reader is used again.
class AnswerReader {
 public:
  AnswerReader();
  AnswerReader(const AnswerReader&) = delete;
  AnswerReader& operator=(const AnswerReader&) = delete;
  ~AnswerReader();

  // The items of a bulk reply, or none if `body` is anything else. Grows the capacity of `body`.
  std::span<const Answer> items(std::string& body);
  // The error in any reply. If `body` holds none, the reason is its first line or its HTML title.
  Answer error(int status, std::string_view body);

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
  std::vector<Answer> items_;
};

bool is_utf8(std::string_view text);

}  // namespace dio::bulk
