// Sends COUNT requests through an io_uring, NOPs or the reads and writes of a file copy, and prints how long they took.
#include <fcntl.h>
#include <liburing.h>

#include <algorithm>
#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <memory>

#include "base/clock.h"
#include "base/errors.h"
#include "base/fd.h"
#include "base/units.h"

namespace dio {
namespace {

constexpr unsigned kDepth = 32;
constexpr unsigned kBlockSize = 32 * kKiB;  // as in liburing's io_uring-cp
constexpr uint64_t kFileSize = 64 * kMiB;

// `prepare` fills in the request of each number, and every one has to give `expected`.
template <class Prepare>
Result<int64_t> time_requests(uint64_t count, int expected, Prepare prepare) {
  io_uring ring{};
  if (const int problem = io_uring_queue_init(kDepth, &ring, 0); problem < 0) {
    return os_error(-problem, "cannot create an io_uring");
  }
  const std::unique_ptr<io_uring, void (*)(io_uring*)> closer(&ring, io_uring_queue_exit);
  const int64_t began = monotonic_ns();
  for (uint64_t next = 0; next < count;) {
    const auto batch = static_cast<unsigned>(std::min<uint64_t>(kDepth, count - next));
    for (unsigned made = 0; made < batch; ++made) prepare(io_uring_get_sqe(&ring), next++);
    const int sent = io_uring_submit_and_wait(&ring, batch);
    if (sent != static_cast<int>(batch)) return os_error(sent < 0 ? -sent : EIO, "cannot submit requests");
    for (unsigned reaped = 0; reaped < batch; ++reaped) {
      io_uring_cqe* done = nullptr;
      if (const int problem = io_uring_wait_cqe(&ring, &done); problem < 0) {
        return os_error(-problem, "cannot wait for a request");
      }
      if (done->res != expected) return os_error(done->res < 0 ? -done->res : EIO, "a request failed");
      io_uring_cqe_seen(&ring, done);
    }
  }
  return monotonic_ns() - began;
}

Result<int64_t> time_nops(uint64_t count) {
  return time_requests(count, 0, [](io_uring_sqe* request, uint64_t) { io_uring_prep_nop(request); });
}

Result<Fd> filled_file(const std::string& path) {
  Fd file(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) return os_error(errno, "cannot create " + path);
  DIO_TRY(write_all(file.get(), std::string(kFileSize, 'x')));
  return file;
}

// One batch reads blocks and the next writes them. Both files are in the page cache from the start, which keeps the
// device's moods out of the figures and makes a tracer's share largest.
Result<int64_t> time_copy(uint64_t count, const std::string& folder) {
  DIO_ASSIGN(const Fd from, filled_file(folder + "/from"));
  DIO_ASSIGN(const Fd to, filled_file(folder + "/to"));
  std::string buffers(size_t{kDepth} * kBlockSize, '\0');
  return time_requests(count, kBlockSize, [&](io_uring_sqe* request, uint64_t number) {
    const uint64_t batch = number / kDepth;
    const uint64_t slot = number % kDepth;
    const uint64_t offset = (batch / 2 * kDepth + slot) * kBlockSize % kFileSize;
    char* buffer = &buffers[slot * kBlockSize];
    if (batch % 2 == 0) {
      io_uring_prep_read(request, from.get(), buffer, kBlockSize, offset);
    } else {
      io_uring_prep_write(request, to.get(), buffer, kBlockSize, offset);
    }
  });
}

}  // namespace
}  // namespace dio

int main(int argc, char** argv) {
  const bool nops = argc == 3 && std::string_view(argv[1]) == "nop";
  const bool copy = argc == 4 && std::string_view(argv[1]) == "copy";
  const auto count = nops || copy ? dio::parse_integer<uint64_t>(argv[2]) : std::nullopt;
  if (!count) {
    std::fputs("usage: dio-bench-uring nop COUNT\n       dio-bench-uring copy COUNT FOLDER\n", stderr);
    return 2;
  }
  const auto elapsed = nops ? dio::time_nops(*count) : dio::time_copy(*count, argv[3]);
  if (!elapsed) {
    std::fprintf(stderr, "dio-bench-uring: %s\n", elapsed.error().message().c_str());
    return 1;
  }
  std::printf("%" PRIu64 " calls in %" PRId64 " ns\n", *count, *elapsed);
}
