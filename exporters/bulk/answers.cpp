#include "bulk/answers.h"

#include <simdjson.h>

#include "base/text.h"

namespace dio::bulk {
namespace {

using Value = simdjson::simdjson_result<simdjson::dom::element>;

std::string_view text_of(const Value& value) {
  std::string_view text;
  return value.get(text) == simdjson::SUCCESS ? text : std::string_view();
}

void read_error(const Value& error, Answer& answer) {
  answer.type = text_of(error["type"]);
  answer.reason = error.is_string() ? text_of(error) : text_of(error["reason"]);
  answer.deeper_reason = text_of(error["caused_by"]["reason"]);
}

std::string_view headline(std::string_view page) {
  constexpr std::string_view kTitle = "<title>";
  if (const size_t at = page.find(kTitle); at != std::string_view::npos) {
    page.remove_prefix(at + kTitle.size());
    page = page.substr(0, page.find("</title>"));
  }
  page = trim(page);
  return page.substr(0, page.find_first_of("\r\n"));
}

}  // namespace

struct AnswerReader::Parser : simdjson::dom::parser {};

AnswerReader::AnswerReader() : parser_(std::make_unique<Parser>()) {}
AnswerReader::~AnswerReader() = default;

std::span<const Answer> AnswerReader::items(std::string& body) {
  items_.clear();
  body.reserve(body.size() + simdjson::SIMDJSON_PADDING);
  simdjson::dom::array list;
  if (parser_->parse(body)["items"].get(list) != simdjson::SUCCESS) return {};
  for (const simdjson::dom::element item : list) {
    const Value result = item["create"];
    int64_t status = 0;
    if (result["status"].get(status) != simdjson::SUCCESS || status < 200 || status > 599) return {};
    Answer& answer = items_.emplace_back(Answer{.status = static_cast<int>(status)});
    if (status >= 300) read_error(result["error"], answer);
  }
  return items_;
}

Answer AnswerReader::error(int status, std::string_view body) {
  Answer answer{.status = status};
  if (body.empty()) return answer;
  const Value root = parser_->parse(body.data(), body.size());
  read_error(root["error"], answer);
  // AWS has only a message, and Kibana has one beside the name of the status.
  if (const std::string_view message = text_of(root["message"]); !message.empty()) answer.reason = message;
  if (answer.reason.empty() && answer.type.empty()) answer.reason = headline(body);
  return answer;
}

bool is_utf8(std::string_view text) { return simdjson::validate_utf8(text.data(), text.size()); }

}  // namespace dio::bulk
