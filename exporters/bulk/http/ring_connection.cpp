#include "bulk/http/ring_connection.h"

#include <fmt/core.h>
#include <liburing.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <cerrno>
#include <iterator>
#include <utility>

#include "base/units.h"

namespace dio::bulk {
namespace {

constexpr size_t kInboxBytes = 128 * kKiB;
constexpr int64_t kLookupCheck = 2 * kMillisecond;

iovec piece(std::string_view bytes, size_t skip) {
  bytes.remove_prefix(std::min(skip, bytes.size()));
  return {const_cast<char*>(bytes.data()), bytes.size()};
}

}  // namespace

RingConnection::RingConnection(Loop& loop, const Options& options)
    : loop_(loop), options_(options), inbox_(kInboxBytes) {
  const auto unless_closing = [this](void (RingConnection::*handler)(int)) {
    return [this, handler](int result) { phase_ == Phase::kClosing ? finish_closing() : (this->*handler)(result); };
  };
  connecting_.on_done = unless_closing(&RingConnection::on_connected);
  sending_.on_done = unless_closing(&RingConnection::on_sent);
  receiving_.on_done = unless_closing(&RingConnection::on_received);
}

RingConnection::~RingConnection() {
  try_again_ = false;
  if (phase_ != Phase::kIdle && phase_ != Phase::kClosing) close();
  while (phase_ != Phase::kIdle && loop_.run(kNever).ok()) {
  }
}

void RingConnection::start(Exchange& exchange) {
  exchange_ = &exchange;
  request_deadline_ = monotonic_ns() + to_ns(options_.request_timeout);
  head_.clear();
  const auto out = std::back_inserter(head_);
  fmt::format_to(out, "{} {}{} HTTP/1.1\r\nHost: {}\r\n", exchange.method, exchange.node->prefix, exchange.target,
                 exchange.node->authority);
  if (!exchange.body.empty() || (exchange.method != "GET" && exchange.method != "HEAD")) {
    fmt::format_to(out, "Content-Length: {}\r\n", exchange.body.size());
  }
  for (const std::string& header : exchange.headers) fmt::format_to(out, "{}\r\n", header);
  head_ += "\r\n";

  // Whatever an idle connection has to say, such as a 408 before it closed, is no reply to this request.
  char byte = 0;
  may_be_stale_ = socket_ && peer_ == exchange.node && recv(socket_.get(), &byte, 1, MSG_PEEK | MSG_DONTWAIT) < 0 &&
                  errno == EAGAIN;
  may_be_stale_ ? talk() : reconnect();
}

void RingConnection::advance(int64_t now) {
  if (phase_ == Phase::kResolving) resolve();
  if (phase_ == Phase::kIdle || phase_ == Phase::kClosing) return;
  if (now >= request_deadline_) {
    fail(phase_ == Phase::kTalking ? Failure{Trouble::kTimedOut} : Failure{Trouble::kUnreachable, {}, ETIMEDOUT});
  } else if (phase_ == Phase::kResolving && now >= connect_deadline_) {
    fail({Trouble::kUnknownHost, {}, ETIMEDOUT});
  } else if (phase_ == Phase::kConnecting && now >= connect_deadline_) {
    connect_deadline_ = kNever;
    loop_.cancel(connecting_);
  }
}

int64_t RingConnection::due() const {
  switch (phase_) {
    case Phase::kResolving: return monotonic_ns() + kLookupCheck;
    case Phase::kConnecting: return std::min(connect_deadline_, request_deadline_);
    case Phase::kTalking: return request_deadline_;
    default: return kNever;
  }
}

void RingConnection::reconnect() {
  socket_.reset();
  may_be_stale_ = false;
  peer_ = exchange_->node;
  phase_ = Phase::kResolving;
  connect_deadline_ = monotonic_ns() + to_ns(options_.connect_timeout);
  resolve();
}

void RingConnection::resolve() {
  auto found = resolver_.resolve(*peer_);
  if (!found) return;
  if (found->empty()) {
    fail({Trouble::kUnknownHost});
    return;
  }
  addresses_ = *std::move(found);
  next_address_ = 0;
  connect_next(EHOSTUNREACH);
}

void RingConnection::connect_next(int last_code) {
  while (next_address_ < addresses_.size()) {
    const Address& address = addresses_[next_address_++];
    socket_.reset(socket(address.storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (!socket_) {
      last_code = errno;
      continue;
    }
    const int on = 1;
    setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    phase_ = Phase::kConnecting;
    connect_deadline_ = monotonic_ns() + to_ns(options_.connect_timeout);
    loop_.queue(connecting_, [&](io_uring_sqe* entry) {
      io_uring_prep_connect(entry, socket_.get(), reinterpret_cast<const sockaddr*>(&address.storage), address.size);
    });
    return;
  }
  fail({Trouble::kUnreachable, {}, last_code});
}

void RingConnection::on_connected(int result) {
  result >= 0 ? talk() : connect_next(result == -ECANCELED ? ETIMEDOUT : -result);
}

// Receives while it sends, since a server may refuse an upload before it ends.
void RingConnection::talk() {
  phase_ = Phase::kTalking;
  sent_ = 0;
  parser_.begin(*exchange_, options_.reply_bytes);
  send();
  receive();
}

void RingConnection::send() {
  pieces_ = {piece(head_, sent_), piece(exchange_->body, sent_ - std::min(sent_, head_.size()))};
  message_ = {.msg_iov = pieces_.data(), .msg_iovlen = pieces_.size()};
  loop_.queue(sending_, [&](io_uring_sqe* entry) {
    io_uring_prep_sendmsg(entry, socket_.get(), &message_, MSG_NOSIGNAL | MSG_WAITALL);
  });
}

void RingConnection::on_sent(int result) {
  if (result == -EPIPE || result == -ECONNRESET) return;  // the receive ends too, perhaps with the server's reason
  if (result <= 0) {
    fail({Trouble::kClosed, {}, -result});
    return;
  }
  sent_ += static_cast<size_t>(result);
  if (sent_ < head_.size() + exchange_->body.size()) send();
}

void RingConnection::receive() {
  loop_.queue(receiving_,
              [&](io_uring_sqe* entry) { io_uring_prep_recv(entry, socket_.get(), inbox_.data(), inbox_.size(), 0); });
}

void RingConnection::on_received(int result) {
  if (result <= 0 && may_be_stale_) {  // the server closed it for idleness just as the request left
    try_again_ = true;
    close();
    return;
  }
  may_be_stale_ = false;
  auto failure =
      result < 0 ? Failure{Trouble::kClosed, {}, -result} : parser_.feed({inbox_.data(), static_cast<size_t>(result)});
  if (failure) {
    fail(*std::move(failure));
  } else if (!parser_.complete()) {
    receive();
  } else if (parser_.keep_alive() && sent_ == head_.size() + exchange_->body.size()) {
    finish();
  } else {
    close();
  }
}

void RingConnection::fail(Failure failure) {
  exchange_->fail(std::move(failure));
  close();
}

// The exchange is not done until every operation has ended, since the kernel may still read its body.
void RingConnection::close() {
  phase_ = Phase::kClosing;
  if (socket_) shutdown(socket_.get(), SHUT_RDWR);
  for (Operation* operation : {&connecting_, &sending_, &receiving_}) loop_.cancel(*operation);
  finish_closing();
}

void RingConnection::finish_closing() {
  if (connecting_.pending || sending_.pending || receiving_.pending) return;
  socket_.reset();
  if (std::exchange(try_again_, false)) {
    reconnect();
  } else {
    finish();
  }
}

void RingConnection::finish() {
  phase_ = Phase::kIdle;
  std::exchange(exchange_, nullptr)->state = Exchange::State::kDone;
}

}  // namespace dio::bulk
