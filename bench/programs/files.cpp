// Makes FILES empty files under FOLDER, or opens, stats and closes them in turn and prints how long that took.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <vector>

#include "base/clock.h"
#include "base/errors.h"
#include "base/fd.h"
#include "base/units.h"

namespace dio {
namespace {

constexpr uint64_t kFilesInFolder = 1000;
constexpr uint64_t kCallsOnFile = 3;

std::vector<std::string> name_files(const std::string& folder, uint64_t calls, uint64_t files) {
  std::vector<std::string> paths;
  for (uint64_t index = 0; index < std::min(files, calls / kCallsOnFile + 1); ++index) {
    paths.push_back(fmt::format("{}/part-{}/file-{}", folder, index / kFilesInFolder, index));
  }
  return paths;
}

Result<> make(const std::vector<std::string>& paths) {
  for (size_t index = 0; index < paths.size(); ++index) {
    const std::string& path = paths[index];
    if (index % kFilesInFolder == 0) mkdir(path.substr(0, path.rfind('/')).c_str(), 0700);
    if (!Fd(creat(path.c_str(), 0600))) return os_error(errno, "cannot create " + path);
  }
  return {};
}

Result<> visit(const std::vector<std::string>& paths, uint64_t calls) {
  const uint64_t visits = (calls + kCallsOnFile - 1) / kCallsOnFile;
  const int64_t began = monotonic_ns();
  for (uint64_t index = 0; index < visits; ++index) {
    const std::string& path = paths[index % paths.size()];
    const Fd file(open(path.c_str(), O_RDONLY));
    struct stat status{};
    if (!file || fstat(file.get(), &status) != 0) return os_error(errno, "cannot open " + path);
  }
  fmt::print("{} calls in {} ns\n", visits * kCallsOnFile, monotonic_ns() - began);
  return {};
}

}  // namespace
}  // namespace dio

int main(int argc, char** argv) {
  const auto calls = dio::parse_integer<uint64_t>(argc > 3 ? argv[3] : "");
  const auto files = dio::parse_integer<uint32_t>(argc > 4 ? argv[4] : "100000");
  if (!calls || !files || *files == 0 || argc > 5) {
    std::fputs("usage: dio-bench-files make|visit FOLDER CALLS [FILES]\n", stderr);
    return 2;
  }
  const auto paths = dio::name_files(argv[2], *calls, *files);
  const auto done = std::string_view(argv[1]) == "make" ? dio::make(paths) : dio::visit(paths, *calls);
  if (!done) fmt::print(stderr, "dio-bench-files: {}\n", done.error().message());
  return done ? 0 : 1;
}
