// Stands between a tracer and a workload, to tell their costs apart: dio-bench-shim FOLDER
//
// It runs the words in FOLDER/command, and then writes to FOLDER/usage the time that they took, and
// its parent's peak memory. If FOLDER/driven exists, it makes FOLDER/ready, and ends the command, which may be empty,
// once there is a FOLDER/release.
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "base/clock.h"
#include "base/fd.h"
#include "base/text.h"
#include "base/units.h"

namespace dio {
namespace {

uint64_t field_of(const std::string& path, std::string_view name) {
  const auto text = read_file(path, kMiB);
  const size_t at = text ? text->find(name) : std::string::npos;
  return at == std::string::npos ? 0 : std::strtoull(text->c_str() + at + name.size(), nullptr, 10);
}

// Resident memory has a ring buffer's pages twice, since it is mapped twice, and other BPF maps not at all.
uint64_t peak_bytes_of(pid_t pid) {
  constexpr uint64_t kRingBuffer = 27;
  uint64_t bytes = field_of(fmt::format("/proc/{}/status", pid), "VmHWM:") * kKiB;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(fmt::format("/proc/{}/fdinfo", pid), unreadable)) {
    if (field_of(entry.path(), "map_type:") != kRingBuffer) bytes += field_of(entry.path(), "memlock:");
  }
  return bytes;
}

pid_t start(const std::string& words) {
  std::vector<char*> argv;
  for (const std::string_view word : split(words, '\0')) argv.push_back(const_cast<char*>(word.data()));
  argv.back() = nullptr;
  const pid_t child = fork();
  if (child != 0) return child;
  execvp(argv[0], argv.data());
  std::perror(argv[0]);
  _exit(127);
}

int stand_between(const std::string& folder) {
  const auto words = read_file(folder + "/command", kMiB);
  if (!words) return 2;
  const pid_t tracer = getppid();
  const int64_t began = monotonic_ns();
  const pid_t child = words->empty() ? 0 : start(*words);
  if (child < 0) return 2;
  if (std::filesystem::exists(folder + "/driven")) {
    std::ofstream(folder + "/ready").flush();
    while (!std::filesystem::exists(folder + "/release") && getppid() == tracer) usleep(50'000);
    if (child != 0) kill(child, SIGTERM);
  }
  int status = 0;
  if (child != 0) waitpid(child, &status, 0);
  const int64_t elapsed = monotonic_ns() - began;
  if (status != 0) return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  std::ofstream(folder + "/usage") << elapsed << ' ' << peak_bytes_of(tracer);
  return 0;
}

}  // namespace
}  // namespace dio

int main(int argc, char** argv) { return argc == 2 ? dio::stand_between(argv[1]) : 2; }
