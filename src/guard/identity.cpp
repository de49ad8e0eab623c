#include "guard/identity.h"

#include <fmt/core.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <sstream>

#include "base/errors.h"
#include "base/fd.h"
#include "base/units.h"

namespace dio::guard {
namespace {

// The numbers that follow `label` at the start of a line.
std::vector<uint64_t> numbers_after(const std::string& text, const std::string& label) {
  std::vector<uint64_t> numbers;
  const size_t found = text.find("\n" + label);
  if (found == std::string::npos) return numbers;
  const size_t start = found + 1 + label.size();
  std::istringstream line(text.substr(start, text.find('\n', start) - start));
  for (uint64_t number = 0; line >> number;) numbers.push_back(number);
  return numbers;
}

struct Job {
  const Identity& identity;
  const std::function<int()>& work;
  bool changes_groups;
  int result = EINTR;  // stays if the process is killed
};

// By raw calls, as the C library's would change every thread of the tracer. The saved ids and permitted capabilities
// stay, which keeps that user from attaching to this process and so reaching the tracer's memory.
bool assume(const Identity& identity, bool changes_groups) {
  rlimit limit{};
  if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0) return false;
  limit.rlim_cur = std::min(identity.lockable_bytes, limit.rlim_max);
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> capabilities{};
  if (setrlimit(RLIMIT_MEMLOCK, &limit) != 0 ||
      (changes_groups && syscall(SYS_setgroups, identity.groups.size(), identity.groups.data()) != 0) ||
      syscall(SYS_setresgid, identity.gid, identity.effective_gid, -1) != 0 ||
      syscall(SYS_setresuid, identity.uid, identity.effective_uid, -1) != 0 ||
      syscall(SYS_capget, &header, capabilities.data()) != 0)
    return false;
  for (__user_cap_data_struct& half : capabilities) half.effective = 0;
  return syscall(SYS_capset, &header, capabilities.data()) == 0;
}

int do_job(void* argument) {
  Job& job = *static_cast<Job*>(argument);
  job.result = assume(job.identity, job.changes_groups) ? job.work() : EPERM;
  return 0;
}

std::vector<gid_t> own_groups() {
  std::vector<gid_t> groups(static_cast<size_t>(std::max(getgroups(0, nullptr), 0)));
  if (getgroups(static_cast<int>(groups.size()), groups.data()) < 0) groups.clear();
  return groups;
}

}  // namespace

Result<Identity> identity_of(pid_t thread) {
  DIO_ASSIGN(const std::string status, read_file(fmt::format("/proc/{}/status", thread)));
  DIO_ASSIGN(const std::string limits, read_file(fmt::format("/proc/{}/limits", thread)));
  const auto uids = numbers_after(status, "Uid:");
  const auto gids = numbers_after(status, "Gid:");
  const auto groups = numbers_after(status, "Groups:");
  const auto lockable = numbers_after(limits, "Max locked memory");  // none for "unlimited"
  if (uids.size() < 2 || gids.size() < 2) return os_error(ESRCH, fmt::format("cannot read the ids of {}", thread));
  return Identity{.uid = static_cast<uid_t>(uids[0]),
                  .effective_uid = static_cast<uid_t>(uids[1]),
                  .gid = static_cast<gid_t>(gids[0]),
                  .effective_gid = static_cast<gid_t>(gids[1]),
                  .groups = {groups.begin(), groups.end()},
                  .lockable_bytes = lockable.empty() ? RLIM_INFINITY : lockable[0]};
}

// A process and not a thread, because that user may signal whatever has their id, and must not get to end the tracer.
int run_as(const Identity& identity, const std::function<int()>& work) {
  Job job{.identity = identity, .work = work, .changes_groups = identity.groups != own_groups()};
  std::vector<std::max_align_t> stack(256 * kKiB / sizeof(std::max_align_t));
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const pid_t pid = clone(do_job, stack.data() + stack.size(), CLONE_VM | CLONE_FILES, &job);
  if (pid < 0) job.result = errno;
  int status = 0;
  while (pid > 0 && waitpid(pid, &status, __WALL | WUNTRACED) == pid && WIFSTOPPED(status)) kill(pid, SIGKILL);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return job.result;
}

}  // namespace dio::guard
