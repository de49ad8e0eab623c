// Makes the requests that its arguments name, and prints "STEP RESULT" for each.
//
// A step is MODE:OPERATION:OPERAND[:OPERAND], where the second operand of a read or write is its length. The modes are
// inline, worker, sqpoll, iopoll, deferred, fixed (on a registered file), linked (behind a timeout, so that it runs on
// the way out of an unrelated system call) and polled (a send or receive that first waits for its socket).
// Other steps: wait:FILE, touch:FILE, race:FILE:FILE, alternate:FILE:FILE:MICROSECONDS.
#include <arpa/inet.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <optional>
#include <sstream>
#include <thread>
#include <vector>

#include "ring.h"

namespace {

alignas(4096) std::array<char, 65536> buffer{};

struct Address {
  explicit Address(const std::string& text) {
    if (text.find('/') != std::string::npos) {
      local.sun_family = AF_UNIX;
      text.copy(local.sun_path, sizeof local.sun_path - 1);
    } else {
      inet = {.sin_family = AF_INET, .sin_port = htons(std::stoi(text)), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    }
  }
  sockaddr* get() {
    return local.sun_family != 0 ? reinterpret_cast<sockaddr*>(&local) : reinterpret_cast<sockaddr*>(&inet);
  }
  socklen_t size() const { return local.sun_family != 0 ? sizeof local : sizeof inet; }

  sockaddr_un local{};
  sockaddr_in inet{};
};

class Step {
 public:
  explicit Step(std::vector<std::string> words) : words_(std::move(words)), ring_(setup_flags()) {}

  int run() {
    if (ring_.made != 0) return ring_.made;
    __kernel_timespec moment{.tv_nsec = 1'000'000};
    if (mode_ == "linked") {
      io_uring_sqe* first = ring_.next();
      io_uring_prep_timeout(first, &moment, 0, IORING_TIMEOUT_ETIME_SUCCESS);
      first->flags = IOSQE_IO_LINK;
    }
    io_uring_sqe* request = ring_.next();
    prepare(request, words_.at(1), words_.at(2).c_str(), words_.size() > 3 ? words_[3].c_str() : "0");
    if (mode_ == "worker") request->flags = IOSQE_ASYNC;
    if (mode_ == "fixed") {
      if (io_uring_register_files(&ring_.ring, &request->fd, 1) != 0) std::abort();
      request->fd = 0;
      request->flags = IOSQE_FIXED_FILE;
    }
    if (mode_ == "polled") request->ioprio = IORING_RECVSEND_POLL_FIRST;
    return ring_.finish([&] {
      if (ends_[1] >= 0 && write(ends_[1], "x", 1) != 1) std::abort();
      const int own = open("/dev/null", O_WRONLY);
      for (unsigned ready = 0; mode_ == "linked" && ready < 2; ready = io_uring_cq_ready(&ring_.ring)) {
        if (write(own, buffer.data(), buffer.size()) < 0) std::abort();
      }
      close(own);
    });
  }

 private:
  unsigned setup_flags() const {
    if (mode_ == "deferred") return IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN;
    if (mode_ == "iopoll") return IORING_SETUP_IOPOLL;
    return mode_ == "sqpoll" ? IORING_SETUP_SQPOLL : 0;
  }

  void prepare(io_uring_sqe* request, const std::string& operation, const char* first, const char* second) {
    const auto length =
        static_cast<unsigned>(std::atoi(second));  // NOLINT(bugprone-unchecked-string-to-number-conversion)
    iovecs_ = {{{buffer.data(), length / 2}, {buffer.data(), length - length / 2}}};
    if (operation == "open") return io_uring_prep_openat(request, AT_FDCWD, first, O_RDONLY, 0);
    if (operation == "create")
      return io_uring_prep_openat(request, AT_FDCWD, first, O_WRONLY | O_CREAT | O_TRUNC, 0644);
    if (operation == "read") return io_uring_prep_read(request, open(first, O_RDONLY), buffer.data(), 1, 0);
    if (operation == "write") return io_uring_prep_write(request, open(first, O_WRONLY), buffer.data(), length, 0);
    if (operation == "direct")
      return io_uring_prep_write(request, open(first, O_WRONLY | O_DIRECT), buffer.data(), length, 0);
    if (operation == "writev") return io_uring_prep_writev(request, open(first, O_WRONLY), iovecs_.data(), 2, 0);
    if (operation == "allocate") return io_uring_prep_fallocate(request, open(first, O_WRONLY), 0, 0, length);
    if (operation == "rename") return io_uring_prep_renameat(request, AT_FDCWD, first, AT_FDCWD, second, 0);
    if (operation == "link") return io_uring_prep_linkat(request, AT_FDCWD, first, AT_FDCWD, second, 0);
    if (operation == "symlink") return io_uring_prep_symlinkat(request, "x", AT_FDCWD, first);
    if (operation == "unlink") return io_uring_prep_unlinkat(request, AT_FDCWD, first, 0);
    if (operation == "rmdir") return io_uring_prep_unlinkat(request, AT_FDCWD, first, AT_REMOVEDIR);
    if (operation == "mkdir") return io_uring_prep_mkdirat(request, AT_FDCWD, first, 0755);
    if (operation == "stat") return io_uring_prep_statx(request, AT_FDCWD, first, 0, STATX_SIZE, &status_);
    if (operation == "setxattr") return io_uring_prep_setxattr(request, "user.a", "x", first, 0, 1);
    if (operation == "getxattr") return io_uring_prep_getxattr(request, "user.a", buffer.data(), first, 1);
    if (operation == "splice") {
      if (pipe(ends_.data()) != 0) std::abort();
      return io_uring_prep_splice(request, open(first, O_RDONLY), 0, ends_[1], -1, 1, 0);
    }
    if (operation == "recv") {
      if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends_.data()) != 0) std::abort();
      return io_uring_prep_recv(request, ends_[0], buffer.data(), length, 0);
    }
    Address& address = address_.emplace(first);
    const int fd = socket(address.get()->sa_family, SOCK_STREAM, 0);
    if (operation == "connect") return io_uring_prep_connect(request, fd, address.get(), address.size());
    if (operation != "send" || connect(fd, address.get(), address.size()) != 0) std::abort();
    io_uring_prep_send(request, fd, buffer.data(), length, 0);
  }

  std::vector<std::string> words_;
  const std::string& mode_ = words_.at(0);
  Ring ring_;
  std::array<iovec, 2> iovecs_{};
  std::array<int, 2> ends_{-1, -1};
  std::optional<Address> address_;
  struct statx status_{};
};

// A second thread keeps changing the entry of a write between two files and two lengths, and the name of an open
// between the same files, whose names are equally long. Prints how many of them were denied.
void race(const std::string& allowed, const std::string& forbidden) {
  Ring ring;
  const std::array files = {open(allowed.c_str(), O_WRONLY), open(forbidden.c_str(), O_WRONLY)};
  std::string name = allowed;
  std::atomic<io_uring_sqe*> entry = nullptr;
  std::atomic<unsigned> turns = 0;
  const std::jthread rewriter([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      const unsigned turn = turns++;
      (turn % 2 != 0 ? forbidden : allowed).copy(name.data(), name.size());
      io_uring_sqe* request = entry;
      if (request == nullptr) continue;
      request->fd = files.at(turn % 2);
      request->len = turn % 3 != 0 ? 1 : 8192;
      request->user_data = turn;
    }
  });
  int denied = 0;
  for (int round = 0; round < 150; ++round) {
    io_uring_sqe* request = ring.next();
    io_uring_prep_write(request, files[0], buffer.data(), 1, 0);
    entry = request;
    for (const unsigned seen = turns; turns == seen;) std::this_thread::yield();
    denied += ring.finish() == -EACCES ? 1 : 0;
  }
  entry = nullptr;
  for (int round = 0; round < 150; ++round) {
    for (const unsigned seen = turns; turns - seen < 2;) std::this_thread::yield();
    io_uring_prep_openat(ring.next(), AT_FDCWD, name.c_str(), O_WRONLY | O_TRUNC, 0);
    const int result = ring.finish();
    denied += result == -EACCES ? 1 : 0;
    struct stat status{};
    if (stat(allowed.c_str(), &status) != 0 || status.st_size > 1) std::abort();
    close(result);
  }
  std::printf("%d\n", denied);
}

// Prints how many writes to each file had the wrong result. One that wakes often preempts whoever has the CPU.
void alternate(const std::string& allowed, const std::string& forbidden, useconds_t pause) {
  Ring ring;
  const std::array files = {open(allowed.c_str(), O_WRONLY), open(forbidden.c_str(), O_WRONLY)};
  std::array<int, 2> wrong{};
  for (int round = 0; round < 2000; ++round) {
    if (pause != 0) usleep(pause);
    io_uring_prep_write(ring.next(), files.at(round % 2), buffer.data(), 1, 0);
    wrong.at(round % 2) += ring.finish() != (round % 2 != 0 ? -EACCES : 1) ? 1 : 0;
  }
  std::printf("%d %d\n", wrong[0], wrong[1]);
}

}  // namespace

int main(int argc, char** argv) {
  for (const std::string& step : std::vector<std::string>(argv + 1, argv + argc)) {
    std::vector<std::string> words;
    std::istringstream stream(step);
    for (std::string word; std::getline(stream, word, ':');) words.push_back(word);
    if (words.at(0) == "wait") {
      while (access(words.at(1).c_str(), F_OK) != 0) usleep(20'000);
    } else if (words[0] == "touch") {
      close(open(words.at(1).c_str(), O_WRONLY | O_CREAT, 0644));
    } else if (words[0] == "race") {
      race(words.at(1), words.at(2));
    } else if (words[0] == "alternate") {
      alternate(words.at(1), words.at(2), std::stoi(words.at(3)));
    } else {
      tell(step, Step(words).run());
    }
  }
}
