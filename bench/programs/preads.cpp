// Makes COUNT cached 4 KiB preads of a new file on each of THREADS threads, or as many as fit in SECONDS, and prints
// how many one thread made and how long they took.
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <thread>
#include <vector>

#include "base/clock.h"
#include "base/errors.h"
#include "base/fd.h"
#include "base/units.h"

namespace dio {
namespace {

constexpr uint64_t kBlockSize = 4 * kKiB;
// Few enough to stay in the processor's cache, which makes the call as cheap as it gets and a tracer's share largest.
constexpr uint64_t kBlocks = 64;

uint64_t make_preads(const Fd& file, uint64_t count, int64_t until_ns) {
  std::array<char, kBlockSize> block{};
  uint64_t done = 0;
  for (; done < count && (done % 4096 != 0 || monotonic_ns() < until_ns); ++done) {
    if (pread(file.get(), block.data(), block.size(), static_cast<off_t>(done % kBlocks * kBlockSize)) != kBlockSize) {
      std::perror("dio-bench-preads: cannot read");
      _exit(1);
    }
  }
  return done;
}

// Each thread has a file of its own, so that they share nothing but the tracer.
Result<> time_preads(const std::string& path, uint64_t count, uint64_t threads, int64_t seconds) {
  std::vector<Fd> files;
  for (uint64_t index = 0; index < threads; ++index) {
    const std::string name = index == 0 ? path : path + std::to_string(index);
    const Fd& file = files.emplace_back(open(name.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!file) return os_error(errno, "cannot create " + name);
    DIO_TRY(write_all(file.get(), std::string(kBlocks * kBlockSize, 'x')));
  }

  std::atomic<uint64_t> done = 0;
  const int64_t began = monotonic_ns();
  const auto work = [&](const Fd& file) { done += make_preads(file, count, began + seconds * kSecond); };
  {
    std::vector<std::jthread> others;
    for (size_t index = 1; index < files.size(); ++index) others.emplace_back(work, std::cref(files[index]));
    work(files[0]);
  }
  std::printf("%" PRIu64 " calls in %" PRId64 " ns\n", done / threads, monotonic_ns() - began);
  return {};
}

}  // namespace
}  // namespace dio

int main(int argc, char** argv) {
  const auto count = dio::parse_integer<uint64_t>(argc > 2 ? argv[2] : "");
  const auto threads = dio::parse_integer<uint16_t>(argc > 3 ? argv[3] : "1");
  const auto seconds = dio::parse_integer<int32_t>(argc > 4 ? argv[4] : "1000000");
  if (!count || !threads || *threads == 0 || !seconds || argc > 5) {
    std::fputs("usage: dio-bench-preads FILE COUNT [THREADS [SECONDS]]\n", stderr);
    return 2;
  }
  const auto done = dio::time_preads(argv[1], *count, *threads, *seconds);
  if (!done) std::fprintf(stderr, "dio-bench-preads: %s\n", done.error().message().c_str());
  return done ? 0 : 1;
}
