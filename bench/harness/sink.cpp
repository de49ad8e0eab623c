#include "harness/sink.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "base/errors.h"
#include "base/text.h"

namespace dio::bench {
namespace {

std::string reply(std::string_view status, std::string_view body) {
  return fmt::format("HTTP/1.1 {}\r\nContent-Length: {}\r\n\r\n{}", status, body.size(), body);
}

size_t count_lines(std::string_view text) {
  size_t lines = 0;
  for (size_t at = 0; (at = text.find('\n', at)) != std::string_view::npos; ++at) ++lines;
  return lines;
}

}  // namespace

std::string Sink::reply_for(size_t documents) {
  std::string body = R"({"errors":false,"items":[)";
  for (size_t index = 0; index < documents; ++index)
    body.append(index > 0 ? "," : "").append(R"({"create":{"status":201}})");
  return reply("200 OK", body + "]}");
}

Result<std::unique_ptr<Sink>> Sink::start(bool keeps) {
  std::unique_ptr<Sink> sink(new Sink);
  sink->keeps_ = keeps;
  sink->listener_ = Fd(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int listener = sink->listener_.get();
  sockaddr_in place{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof place;
  auto* address = reinterpret_cast<sockaddr*>(&place);
  if (bind(listener, address, size) != 0 || listen(listener, 16) != 0 || getsockname(listener, address, &size) != 0) {
    return os_error(errno, "cannot listen on loopback");
  }
  sink->port_ = ntohs(place.sin_port);
  sink->acceptor_ = std::jthread([self = sink.get(), listener] {
    std::vector<std::jthread> connections;
    while (Fd socket{accept4(listener, nullptr, nullptr, SOCK_CLOEXEC)}) {
      connections.emplace_back([self, socket = std::move(socket)] { self->serve(socket); });
    }
  });
  return sink;
}

Sink::~Sink() { shutdown(listener_.get(), SHUT_RDWR); }

std::vector<Sink::Request> Sink::take_requests() {
  const std::scoped_lock held(lock_);
  return std::exchange(requests_, {});
}

void Sink::serve(const Fd& socket) {
  std::vector<char> buffer(1 << 18);
  const auto receive = [&](size_t most) {
    const ssize_t got = read(socket.get(), buffer.data(), std::min(most, buffer.size()));
    return std::string_view(buffer.data(), static_cast<size_t>(std::max<ssize_t>(got, 0)));
  };
  for (std::string head;; head.clear()) {
    // A client waits for each answer, so what comes with a head is of its own body.
    while (head.find("\r\n\r\n") == std::string::npos) {
      const std::string_view piece = receive(1024);
      if (piece.empty()) return;
      head += piece;
    }
    const size_t head_size = head.find("\r\n\r\n") + 4;
    const std::vector<std::string_view> words = split(std::string_view(head).substr(0, head.find('\r')), ' ');
    if (words.size() != 3) return;
    Request request{std::string(words[0]), std::string(words[1]), head.substr(head_size)};
    constexpr std::string_view kLength = "Content-Length:";
    const size_t length = head.find(kLength);
    size_t lines = count_lines(request.body);
    for (size_t left = length < head_size ? std::stoul(head.substr(length + kLength.size())) - request.body.size() : 0;
         left > 0;) {
      const std::string_view piece = receive(left);
      if (piece.empty()) return;
      lines += count_lines(piece);
      left -= piece.size();
      if (keeps_) request.body += piece;
    }

    const bool is_bulk = request.target.find("_bulk") != std::string::npos;
    if (is_bulk) documents_ += lines / 2;
    const std::string answer = is_bulk ? reply_for(lines / 2)
                               : request.method == "GET"
                                   ? reply("404 Not Found", R"({"error":{"type":"index_not_found_exception"}})")
                                   : reply("200 OK", "{}");
    if (keeps_) {
      const std::scoped_lock held(lock_);
      requests_.push_back(std::move(request));
    }
    if (send(socket.get(), answer.data(), answer.size(), MSG_NOSIGNAL) < 0) return;
  }
}

}  // namespace dio::bench
