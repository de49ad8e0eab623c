#include "bulk/http/reply_parser.h"

namespace dio::bulk {

void ReplyParser::begin(Exchange& exchange, size_t limit) {
  http_parser_init(&parser_, HTTP_RESPONSE);
  parser_.data = this;
  exchange_ = &exchange;
  limit_ = limit;
  complete_ = false;
  keep_alive_ = false;
}

std::optional<Failure> ReplyParser::feed(std::string_view bytes) {
  static constexpr http_parser_settings kSettings{
      .on_headers_complete = on_headers, .on_body = on_body, .on_message_complete = on_complete};
  const size_t used = http_parser_execute(&parser_, &kSettings, bytes.data(), bytes.size());
  if (complete_) {
    if (used < bytes.size()) keep_alive_ = false;  // the rest would pass for the next reply
    return std::nullopt;
  }
  if (bytes.empty()) return Failure{Trouble::kClosed};
  switch (const http_errno problem = HTTP_PARSER_ERRNO(&parser_)) {
    case HPE_OK: return std::nullopt;
    case HPE_CB_body: return Failure{Trouble::kTooLong};
    default: return Failure{Trouble::kNotHttp, http_errno_description(problem)};
  }
}

int ReplyParser::on_headers(http_parser* parser) {
  Exchange& exchange = *static_cast<ReplyParser*>(parser->data)->exchange_;
  exchange.status = static_cast<int>(parser->status_code);
  return exchange.method == "HEAD" ? 1 : 0;  // 1: no body follows
}

int ReplyParser::on_body(http_parser* parser, const char* bytes, size_t size) {
  const auto& self = *static_cast<ReplyParser*>(parser->data);
  if (self.exchange_->reply.size() + size > self.limit_) return 1;
  self.exchange_->reply.append(bytes, size);
  return 0;
}

int ReplyParser::on_complete(http_parser* parser) {
  auto& self = *static_cast<ReplyParser*>(parser->data);
  if (parser->status_code / 100 == 1) return 0;  // the real reply follows
  self.complete_ = true;
  self.keep_alive_ = http_should_keep_alive(parser) != 0;
  http_parser_pause(parser, 1);
  return 0;
}

}  // namespace dio::bulk
