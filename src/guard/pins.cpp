#include "guard/pins.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>

#include "base/errors.h"

namespace dio::guard {
namespace {

namespace fs = std::filesystem;

constexpr const char* kMountPoint = "/sys/fs/bpf";
constexpr std::string_view kPrefix = "dio-trace-guard-";
constexpr useconds_t kCheckEveryUs = 200'000;

Error cannot_pin(int code) {
  return os_error(code, fmt::format("cannot pin the rules in {}, where they would outlive the tracer", kMountPoint),
                  "run it with sudo; in a container, mount the host's /sys/fs/bpf");
}

// Nothing if the map is not pinned there.
std::optional<bool> guards_a_task(const fs::path& directory) {
  const Fd tasks(bpf_obj_get((directory / "tasks").c_str()));
  uint64_t task = 0;
  if (!tasks) return errno == ENOENT ? std::nullopt : std::optional(true);
  return bpf_map_get_next_key(tasks.get(), nullptr, &task) == 0 || errno != ENOENT;
}

void remove_directory(const fs::path& directory) {
  std::error_code ignored;
  fs::remove_all(directory, ignored);
}

Fd lock(const fs::path& directory) {
  Fd held(open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return flock(held.get(), LOCK_EX | LOCK_NB) == 0 ? std::move(held) : Fd();
}

// Those whose keepers were killed.
void remove_leftovers() {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(kMountPoint, ignored)) {
    if (entry.path().filename().string().starts_with(kPrefix) && guards_a_task(entry) == false && lock(entry))
      remove_directory(entry);
  }
}

[[noreturn]] void keep(const std::string& directory, int lifeline, int held) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  setsid();
  prctl(PR_SET_NAME, "dio-guard");
  if (chdir("/") != 0 || dup2(lifeline, 0) < 0 || dup2(held, 1) < 0) _exit(1);
  closefrom(2);
  char unused = 0;
  TEMP_FAILURE_RETRY(read(0, &unused, 1));
  while (guards_a_task(directory).value_or(false)) usleep(kCheckEveryUs);
  remove_directory(directory);
  _exit(0);
}

}  // namespace

Result<Pins> Pins::create(int tasks) {
  struct statfs filesystem{};
  if ((statfs(kMountPoint, &filesystem) != 0 || filesystem.f_type != BPF_FS_MAGIC) &&
      mount("bpf", kMountPoint, "bpf", MS_NOSUID | MS_NODEV | MS_NOEXEC, "mode=700") != 0) {
    return cannot_pin(errno);
  }
  remove_leftovers();
  std::string directory = fmt::format("{}/{}{}-XXXXXX", kMountPoint, kPrefix, getpid());
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return cannot_pin(errno);
  const Fd keepers_end(ends[0]);
  Fd lifeline(ends[1]);
  if (mkdtemp(directory.data()) == nullptr) return cannot_pin(errno);
  const Fd held = lock(directory);
  Pins pins(directory, std::move(lifeline));
  const pid_t keeper = held && pins.add(tasks, "tasks") ? fork() : -1;
  if (keeper == 0) keep(directory, keepers_end.get(), held.get());
  if (keeper > 0) return pins;
  const int code = errno;
  pins.remove();
  return cannot_pin(code);
}

Result<> Pins::add(int object, const std::string& name) const {
  if (bpf_obj_pin(object, (directory_ + "/" + name).c_str()) != 0) return cannot_pin(errno);
  return {};
}

void Pins::remove() const { remove_directory(directory_); }

}  // namespace dio::guard
