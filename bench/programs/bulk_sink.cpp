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

#include "base/fd.h"
#include "dio/bulk.h"
#include "harness/sink.h"

namespace {

constexpr size_t kDocumentBytes = 400;
constexpr size_t kBatchDocuments = 4700;  // about the client's 2 MiB
constexpr size_t kBatches = 60;
constexpr size_t kRounds = 9;

enum class Way : uint8_t { kClient, kClientCurl, kSend, kRegistered, kZeroCopy, kZeroCopyRegistered, kSqpoll };
constexpr std::array kNames = {"client, io_uring", "client, libcurl",       "bare sendmsg", "registered buffer",
                               "zero-copy",        "zero-copy, registered", "SQPOLL"};

void need(bool worked, std::string_view what) {
  if (!worked) throw std::runtime_error(fmt::format("cannot {}", what));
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
  std::string reply = dio::bench::Sink::reply_for(kBatchDocuments);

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
  std::array<int, 2> ends{};
  need(pipe(ends.data()) == 0, "make a pipe");
  uint16_t port = 0;
  if (fork() == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const auto sink = dio::bench::Sink::start();
    if (sink) port = (*sink)->port();
    if (write(ends[1], &port, sizeof port) > 0) pause();
    _exit(1);
  }
  close(ends[1]);
  need(read(ends[0], &port, sizeof port) == sizeof port && port != 0, "listen on loopback");
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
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
