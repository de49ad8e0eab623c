#include "guard/ring_maker.h"

#include <fmt/core.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <functional>
#include <sstream>

#include "base/errors.h"
#include "base/units.h"

namespace dio::guard {
namespace {

using Restrictions = std::vector<io_uring_restriction>;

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
bool switch_to(const Identity& identity, bool changes_groups) {
  rlimit limit{};
  if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0) return false;
  limit.rlim_cur = std::min(identity.memlock_limit, limit.rlim_max);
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
  job.result = switch_to(job.identity, job.changes_groups) ? job.work() : EPERM;
  return 0;
}

std::vector<gid_t> own_groups() {
  std::vector<gid_t> groups(static_cast<size_t>(std::max(getgroups(0, nullptr), 0)));
  if (getgroups(static_cast<int>(groups.size()), groups.data()) < 0) groups.clear();
  return groups;
}

// Runs `work` with those ids and no capability in effect, and returns its result: 0 or an errno value. It runs in a
// process that shares this one's memory and descriptors, so it may only make system calls.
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

int set_up_disabled(uint32_t entries, io_uring_params& parameters) {
  parameters.flags |= IORING_SETUP_R_DISABLED;
  const long ring = syscall(SYS_io_uring_setup, entries, &parameters);
  parameters.flags &= ~IORING_SETUP_R_DISABLED;
  return static_cast<int>(ring);
}

bool register_with(const Fd& ring, unsigned operation, const void* argument, size_t count) {
  return syscall(SYS_io_uring_register, ring.get(), operation, argument, count) == 0;
}

bool apply_restrictions(const Fd& ring, const Restrictions& restrictions) {
  return register_with(ring, IORING_REGISTER_RESTRICTIONS, restrictions.data(), restrictions.size());
}

io_uring_restriction restriction(uint16_t type, size_t value) {
  io_uring_restriction entry{.opcode = type};
  entry.sqe_op = static_cast<uint8_t>(value);  // every type keeps its value in this byte
  return entry;
}

Error cannot_enforce(int code) {
  return os_error(
      code, "cannot make a restricted io_uring, so the policy cannot be enforced",
      "see whether another guard, a seccomp profile, kernel.io_uring_disabled or ulimit -l blocks io_uring");
}

}  // namespace

Result<Identity> identity_of(pid_t thread) {
  DIO_ASSIGN(const std::string status, read_file(fmt::format("/proc/{}/status", thread)));
  DIO_ASSIGN(const std::string limits, read_file(fmt::format("/proc/{}/limits", thread)));
  const auto uids = numbers_after(status, "Uid:");
  const auto gids = numbers_after(status, "Gid:");
  const auto groups = numbers_after(status, "Groups:");
  const auto memlock = numbers_after(limits, "Max locked memory");  // none for "unlimited"
  if (uids.size() < 2 || gids.size() < 2) return os_error(ESRCH, fmt::format("cannot read the ids of {}", thread));
  return Identity{.uid = static_cast<uid_t>(uids[0]),
                  .effective_uid = static_cast<uid_t>(uids[1]),
                  .gid = static_cast<gid_t>(gids[0]),
                  .effective_gid = static_cast<gid_t>(gids[1]),
                  .groups = {groups.begin(), groups.end()},
                  .memlock_limit = memlock.empty() ? RLIM_INFINITY : memlock[0]};
}

Result<RingMaker> RingMaker::create(const Policy& policy) {
  io_uring_params parameters{};
  const Fd trial(set_up_disabled(1, parameters));
  io_uring_probe probe{};
  if (!trial || !register_with(trial, IORING_REGISTER_PROBE, &probe, 0)) return cannot_enforce(errno);

  // Newer kernels restrict requests, or register operations, only if the list has an entry of that sort. The flags are
  // one for requests. Enabling, which does nothing to a ring that is enabled, is one for operations.
  Restrictions list{restriction(IORING_RESTRICTION_SQE_FLAGS_ALLOWED, policy.allowed[kRequestFlag].to_ulong()),
                    restriction(IORING_RESTRICTION_REGISTER_OP, IORING_REGISTER_ENABLE_RINGS)};
  bool restricts_requests = policy.allowed[kRequestFlag] != supported(kRequestFlag);
  for (size_t opcode = 0; opcode <= probe.last_op; ++opcode) {
    if (policy.allowed[kOpcode][opcode]) list.push_back(restriction(IORING_RESTRICTION_SQE_OP, opcode));
    if (!policy.allowed[kOpcode][opcode]) restricts_requests = true;
  }
  const size_t certain = list.size();
  for (size_t operation = 0; operation < Set().size(); ++operation) {
    if (policy.allowed[kRegisterOperation][operation])
      list.push_back(restriction(IORING_RESTRICTION_REGISTER_OP, operation));
  }
  // A kernel refuses a list that names an operation newer than itself, and has no way to ask for its last.
  while (!apply_restrictions(trial, list)) {
    if (errno != EINVAL || list.size() == certain) return cannot_enforce(errno);
    list.pop_back();
  }
  return RingMaker(std::move(list), static_cast<uint32_t>(policy.allowed[kSetupFlag].to_ulong()), restricts_requests);
}

Result<Fd> RingMaker::make(const Identity& caller, uint32_t entries, io_uring_params& parameters) const {
  if ((parameters.flags & ~setup_flags_) != 0) return os_error(EINVAL, "a setup flag is refused");
  Fd ring;
  const int problem = run_as(caller, [&] {
    ring.reset(set_up_disabled(entries, parameters));
    return ring ? 0 : errno;
  });
  if (problem != 0) return os_error(problem, "cannot make a ring");
  if (!apply_restrictions(ring, restrictions_) || !register_with(ring, IORING_REGISTER_ENABLE_RINGS, nullptr, 0))
    return cannot_enforce(errno);
  return ring;
}

}  // namespace dio::guard
