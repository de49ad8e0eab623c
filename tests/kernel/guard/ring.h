// A small io_uring for the guard's workloads, which print "NAME RESULT" for each thing that they try.
#pragma once

#include <fcntl.h>
#include <liburing.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <string>

inline void tell(const std::string& name, long result) {
  std::printf("%s %s\n", name.c_str(), result < 0 ? strerrorname_np(static_cast<int>(-result)) : "ok");
  std::fflush(stdout);
}

inline long or_errno(long result) { return result < 0 ? -errno : result; }

struct Ring {
  explicit Ring(unsigned flags = 0) {
    io_uring_params parameters{.cq_entries = 4, .flags = flags};
    made = io_uring_queue_init_params(2, &ring, &parameters);
    // A liburing older than NO_SQARRAY fills the absent array, which lands on the tail.
    if (made == 0) *ring.sq.ktail = 0;
  }
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;
  ~Ring() {
    if (made == 0) io_uring_queue_exit(&ring);
  }

  io_uring_sqe* next() { return io_uring_get_sqe(&ring); }

  // Submits what is prepared, and returns the last result.
  int finish(const std::function<void()>& meanwhile = [] {}) {
    // Not io_uring_sq_ready: an SQPOLL thread posts a completion before it moves the queue's head.
    const auto prepared = static_cast<int>(ring.sq.sqe_tail - ring.sq.sqe_head);
    int result = io_uring_submit(&ring);
    meanwhile();
    // With SQPOLL, the result does not tell how many there were.
    for (int left = (ring.flags & IORING_SETUP_SQPOLL) != 0 ? prepared : result; left > 0; --left) {
      io_uring_cqe* completion = nullptr;
      if (io_uring_wait_cqe(&ring, &completion) != 0) std::abort();
      result = completion->res;
      io_uring_cqe_seen(&ring, completion);
    }
    return result;
  }

  int open(const char* path) {
    io_uring_prep_openat(next(), AT_FDCWD, path, O_RDONLY, 0);
    return finish();
  }

  int nop(unsigned flags) {
    io_uring_sqe* request = next();
    io_uring_prep_nop(request);
    io_uring_sqe_set_flags(request, flags);
    return finish();
  }

  io_uring ring{};
  int made = 0;
};
