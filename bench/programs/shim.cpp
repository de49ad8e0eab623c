// Stands between a tracer and a workload, to tell their costs apart: dio-bench-shim FOLDER
//
// It runs the words in FOLDER/command, and then writes to FOLDER/usage the time that they took, its
// parent's peak memory, and the CPU time that its parent spent on stacks. If FOLDER/driven exists, it makes
// FOLDER/ready, and ends the command, which may be empty, once there is a FOLDER/release.
#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <set>

#include "base/clock.h"
#include "base/fd.h"
#include "base/text.h"
#include "base/units.h"

namespace dio {
namespace {

std::string text_of(const std::string& path) {
  const auto text = read_file(path, kMiB);
  return text ? *text : "";
}

uint64_t number_after(std::string_view name, const std::string& text) {
  const size_t at = text.find(name);
  return at == std::string::npos ? 0 : std::strtoull(text.c_str() + at + name.size(), nullptr, 10);
}

uint64_t field_of(const std::string& path, std::string_view name) { return number_after(name, text_of(path)); }

// Resident memory has the ring buffers, but not the other BPF maps. A map can have several descriptors.
uint64_t peak_bytes_of(pid_t pid) {
  constexpr uint64_t kRingBuffer = 27;
  uint64_t bytes = field_of(fmt::format("/proc/{}/status", pid), "VmHWM:") * kKiB;
  std::set<uint64_t> maps{0};
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(fmt::format("/proc/{}/fdinfo", pid), unreadable)) {
    const auto info = text_of(entry.path());
    if (number_after("map_type:", info) != kRingBuffer && maps.insert(number_after("map_id:", info)).second)
      bytes += number_after("memlock:", info);
  }
  return bytes;
}

// dio-trace's two threads for stacks, and its unwinder, which is the child of one of them.
struct StackCost {
  uint64_t cpu_ns = 0;
  uint64_t unwinder_bytes = 0;  // without the libraries that it shares with the tracer
};

StackCost stack_cost_of(pid_t pid) {
  StackCost cost;
  std::error_code unreadable;
  for (const auto& task : std::filesystem::directory_iterator(fmt::format("/proc/{}/task", pid), unreadable)) {
    const auto name = read_file(task.path() / "comm");
    if (!name || (*name != "dio-stacks\n" && *name != "dio-binaries\n")) continue;
    cost.cpu_ns += field_of(task.path() / "schedstat", "");
    const uint64_t unwinder = field_of(task.path() / "children", "");
    cost.cpu_ns += field_of(fmt::format("/proc/{}/schedstat", unwinder), "");
    cost.unwinder_bytes += field_of(fmt::format("/proc/{}/status", unwinder), "RssAnon:") * kKiB;
  }
  return cost;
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
  rusage used{};
  if (child != 0) wait4(child, &status, 0, &used);
  const int64_t cpu_ns = (used.ru_utime.tv_sec + used.ru_stime.tv_sec) * kSecond +
                         (used.ru_utime.tv_usec + used.ru_stime.tv_usec) * kMicrosecond;
  const int64_t elapsed = monotonic_ns() - began;
  if (status != 0) return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  const StackCost stacks = stack_cost_of(tracer);
  std::ofstream(folder + "/usage") << elapsed << ' ' << peak_bytes_of(tracer) + stacks.unwinder_bytes << ' '
                                   << stacks.cpu_ns << ' ' << cpu_ns;
  return 0;
}

}  // namespace
}  // namespace dio

int main(int argc, char** argv) { return argc == 2 ? dio::stand_between(argv[1]) : 2; }
