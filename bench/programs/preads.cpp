// Makes COUNT cached 4 KiB preads of a new FILE on one thread, and prints how long they took.
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cinttypes>
#include <cstdio>

#include "base/clock.h"
#include "base/errors.h"
#include "base/fd.h"
#include "base/units.h"

namespace dio {
namespace {

constexpr uint64_t kBlockSize = 4 * kKiB;
// Few enough to stay in the processor's cache, which makes the call as cheap as it gets and a tracer's share largest.
constexpr uint64_t kBlocks = 64;

Result<int64_t> time_preads(const std::string& path, uint64_t count) {
  const Fd file(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) return os_error(errno, "cannot create " + path);
  DIO_TRY(write_all(file.get(), std::string(kBlocks * kBlockSize, 'x')));

  std::array<char, kBlockSize> block{};
  const int64_t began = monotonic_ns();
  for (uint64_t i = 0; i < count; ++i) {
    const ssize_t got = pread(file.get(), block.data(), block.size(), static_cast<off_t>(i % kBlocks * kBlockSize));
    if (got != kBlockSize) return os_error(got < 0 ? errno : EIO, "cannot read " + path);
  }
  return monotonic_ns() - began;
}

}  // namespace
}  // namespace dio

int main(int argc, char** argv) {
  const auto count = argc == 3 ? dio::parse_integer<uint64_t>(argv[2]) : std::nullopt;
  if (!count) {
    std::fputs("usage: dio-bench-preads FILE COUNT\n", stderr);
    return 2;
  }
  const auto elapsed = dio::time_preads(argv[1], *count);
  if (!elapsed) {
    std::fprintf(stderr, "dio-bench-preads: %s\n", elapsed.error().message().c_str());
    return 1;
  }
  std::printf("%" PRIu64 " calls in %" PRId64 " ns\n", *count, *elapsed);
}
