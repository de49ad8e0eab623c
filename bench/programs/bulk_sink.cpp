// CPU time for each document sent to a loopback sink that discards it: through the bulk client, and through bare
// io_uring loops that differ only in how they send. The sink is another process, so its time is left out.
#include <arpa/inet.h>
#include <fmt/core.h>
#include <liburing.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <thread>

#include "base/fd.h"
#include "dio/bulk.h"

namespace {

constexpr size_t kDocumentBytes = 400;
constexpr size_t kBatchDocuments = 4700;  // about the client's 2 MiB
constexpr size_t kBatches = 60;
constexpr size_t kRounds = 9;
constexpr std::string_view kItem = R"({"create":{"status":201}})";

enum class Way : uint8_t { kClient, kClientCurl, kSend, kRegistered, kZeroCopy, kZeroCopyRegistered, kSqpoll };
constexpr std::array kNames = {"client, io_uring", "client, libcurl",       "bare sendmsg", "registered buffer",
                               "zero-copy",        "zero-copy, registered", "SQPOLL"};

void need(bool worked, std::string_view what) {
  if (!worked) throw std::runtime_error(fmt::format("cannot {}", what));
}

std::string reply_for(size_t documents) {
  std::string items;
  for (size_t n = 0; n < documents; ++n) items.append(n > 0 ? "," : "").append(kItem);
  const std::string body = R"({"items":[)" + items + "]}";
  return fmt::format("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{}", body.size(), body);
}

// Knows only the requests that this program makes.
void discard(const dio::Fd& socket) {
  std::vector<char> buffer(1 << 18);
  for (std::string head;; head.clear()) {
    for (char byte = 0; !head.ends_with("\r\n\r\n"); head += byte) {
      if (read(socket.get(), &byte, 1) != 1) return;
    }
    size_t lines = 0;
    for (size_t left = std::stoul(head.substr(head.find("Content-Length:") + 15)); left > 0;) {
      const ssize_t got = read(socket.get(), buffer.data(), std::min(left, buffer.size()));
      if (got <= 0) return;
      lines += static_cast<size_t>(std::count(buffer.begin(), buffer.begin() + got, '\n'));
      left -= static_cast<size_t>(got);
    }
    const std::string reply = reply_for(lines / 2);
    if (send(socket.get(), reply.data(), reply.size(), MSG_NOSIGNAL) < 0) return;
  }
}

void through_client(Way way, const sockaddr_in& sink, const std::string& document) {
  using dio::bulk::Transport;
  auto client = dio::bulk::Client::open({.urls = {fmt::format("127.0.0.1:{}", ntohs(sink.sin_port))},
                                         .transport = way == Way::kClient ? Transport::kIoUring : Transport::kCurl});
  need(client.ok(), "open the client");
  for (size_t n = 0; n < kBatches * kBatchDocuments; ++n) {
    need(client->submit("docs", std::to_string(n), document).ok(), "submit");
  }
  need(client->flush().ok() && client->counters().created == kBatches * kBatchDocuments, "deliver all");
}

// Submits what is prepared, and waits for it and for the notice that a zero-copy buffer is free.
size_t complete(io_uring& ring) {
  int result = 0;
  need(io_uring_submit_and_wait(&ring, 1) >= 0, "submit to the ring");
  for (bool more = true; more;) {
    io_uring_cqe* done = nullptr;
    need(io_uring_wait_cqe(&ring, &done) == 0, "wait for the ring");
    if ((done->flags & IORING_CQE_F_NOTIF) == 0) result = done->res;
    more = (done->flags & IORING_CQE_F_MORE) != 0;
    io_uring_cqe_seen(&ring, done);
  }
  need(result > 0, fmt::format("send or receive (errno {})", -result));
  return static_cast<size_t>(result);
}

void send_all(Way way, io_uring& ring, int socket, std::string& request) {
  constexpr int kFlags = MSG_NOSIGNAL | MSG_WAITALL;
  for (size_t sent = 0; sent < request.size();) {
    iovec rest{&request[sent], request.size() - sent};
    const msghdr message{.msg_iov = &rest, .msg_iovlen = 1};
    io_uring_sqe* entry = io_uring_get_sqe(&ring);
    if (way == Way::kRegistered) {
      io_uring_prep_write_fixed(entry, socket, rest.iov_base, static_cast<unsigned>(rest.iov_len), 0, 0);
    } else if (way == Way::kZeroCopy) {
      io_uring_prep_send_zc(entry, socket, rest.iov_base, rest.iov_len, kFlags, 0);
    } else if (way == Way::kZeroCopyRegistered) {
      io_uring_prep_send_zc_fixed(entry, socket, rest.iov_base, rest.iov_len, kFlags, 0, 0);
    } else {
      io_uring_prep_sendmsg(entry, socket, &message, kFlags);
    }
    sent += complete(ring);
  }
}

void through_ring(Way way, const sockaddr_in& sink, const std::string& document) {
  const std::string lines = R"({"create":{"_index":"docs","_id":"123456"}})" + ("\n" + document + "\n");
  std::string request =
      fmt::format("POST /_bulk HTTP/1.1\r\nContent-Length: {}\r\n\r\n", lines.size() * kBatchDocuments);
  const size_t head = request.size();
  request.resize(head + (lines.size() * kBatchDocuments));
  std::string reply = reply_for(kBatchDocuments);

  const dio::Fd socket(::socket(AF_INET, SOCK_STREAM, 0));
  need(connect(socket.get(), reinterpret_cast<const sockaddr*>(&sink), sizeof sink) == 0, "connect");
  io_uring ring{};
  io_uring_params setup{.flags = way == Way::kSqpoll ? IORING_SETUP_SQPOLL : 0, .sq_thread_idle = 1};
  need(io_uring_queue_init_params(8, &ring, &setup) == 0, "create an io_uring");
  if (way == Way::kRegistered || way == Way::kZeroCopyRegistered) {
    const iovec whole{request.data(), request.size()};
    need(io_uring_register_buffers(&ring, &whole, 1) == 0, "register a buffer; check ulimit -l");
  }
  for (size_t batch = 0; batch < kBatches; ++batch) {
    for (size_t at = head; at < request.size(); at += lines.size()) lines.copy(&request[at], lines.size());
    send_all(way, ring, socket.get(), request);
    for (size_t got = 0; got < reply.size(); got += complete(ring)) {
      io_uring_prep_recv(io_uring_get_sqe(&ring), socket.get(), &reply[got], reply.size() - got, 0);
    }
  }
  io_uring_queue_exit(&ring);
}

// Of all threads, the kernel's SQPOLL thread among them.
double cpu_ns() {
  timespec now{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return (static_cast<double>(now.tv_sec) * 1e9) + static_cast<double>(now.tv_nsec);
}

// The sink ends when this process does.
sockaddr_in start_sink() {
  const dio::Fd listener(socket(AF_INET, SOCK_STREAM, 0));
  sockaddr_in sink{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof sink;
  auto* address = reinterpret_cast<sockaddr*>(&sink);
  need(bind(listener.get(), address, size) == 0 && listen(listener.get(), 16) == 0 &&
           getsockname(listener.get(), address, &size) == 0,
       "listen on loopback");
  const pid_t child = fork();
  need(child >= 0, "fork");
  if (child > 0) return sink;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  while (dio::Fd socket{accept(listener.get(), nullptr, nullptr)}) std::thread(discard, std::move(socket)).detach();
  _exit(1);
}

}  // namespace

int main() try {
  const sockaddr_in sink = start_sink();
  const std::string document = R"({"pad":")" + std::string(kDocumentBytes - 10, 'x') + R"("})";
  std::array<std::vector<double>, kNames.size()> costs;
  for (size_t run = 0; run < kRounds * costs.size(); ++run) {
    const auto way = static_cast<Way>(run % costs.size());
    const double before = cpu_ns();
    (way <= Way::kClientCurl ? through_client : through_ring)(way, sink, document);
    costs.at(run % costs.size()).push_back((cpu_ns() - before) / (kBatches * kBatchDocuments));
  }
  fmt::print("{:24}ns of CPU for a document: median (range)\n", "");
  for (size_t way = 0; way < costs.size(); ++way) {
    std::vector<double>& cost = costs.at(way);
    std::ranges::sort(cost);
    fmt::print("{:24}{:.0f} ({:.0f} to {:.0f})\n", kNames.at(way), cost[kRounds / 2], cost.front(), cost.back());
  }
} catch (const std::exception& error) {
  fmt::print(stderr, "dio-bench-bulk: {}\n", error.what());
  return 1;
}
