#include "guard/listener.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <filesystem>

#include "base/errors.h"

namespace dio::guard {

Result<> check_environment() {
  namespace fs = std::filesystem;
  std::error_code problem;
  // Callers are looked up in /proc by the ids that they have in this namespace.
  if (fs::read_symlink("/proc/self", problem) != std::to_string(getpid())) {
    return Error{.context = "the guard needs the /proc of its own PID namespace",
                 .hint = "mount it, as 'unshare --mount-proc' does"};
  }
  const fs::directory_iterator descriptors("/proc/self/fd", problem);
  if (problem) return os_error(problem.value(), "cannot look for inherited rings in /proc/self/fd");
  for (const fs::directory_entry& entry : descriptors) {
    if (fs::read_symlink(entry, problem) != "anon_inode:[io_uring]") continue;
    const std::string number = entry.path().filename();
    return Error{.context = fmt::format("descriptor {} is an io_uring, which the command would inherit", number),
                 .cause = "the policy cannot be applied to it",
                 .hint = fmt::format("close it first, as {}<&- does in a shell", number)};
  }
  return {};
}

Result<std::unique_ptr<Listener>> Listener::start(RingMaker maker, Fd notifications) {
  Fd stop(eventfd(0, EFD_CLOEXEC));
  if (!stop) return os_error(errno, "cannot start the guard", "check the limits that ulimit -a shows");
  return std::unique_ptr<Listener>(new Listener(std::move(maker), std::move(notifications), std::move(stop)));
}

Listener::Listener(RingMaker maker, Fd notifications, Fd stop)
    : maker_(std::move(maker)),
      notifications_(std::move(notifications)),
      stop_(std::move(stop)),
      thread_([this] { serve(); }) {}

Listener::~Listener() {
  eventfd_write(stop_.get(), 1);
  thread_.join();
}

void Listener::serve() const {
  while (true) {
    std::array<pollfd, 2> sources{{{stop_.get(), POLLIN, 0}, {notifications_.get(), POLLIN, 0}}};
    if (poll(sources.data(), sources.size(), -1) < 0) continue;
    // A hang-up says that no process is left under the filter.
    if (sources[0].revents != 0 || (sources[1].revents & POLLHUP) != 0) return;
    seccomp_notif call{};
    if ((sources[1].revents & POLLIN) == 0 || ioctl(notifications_.get(), SECCOMP_IOCTL_NOTIF_RECV, &call) != 0)
      continue;
    const Result<> sent = send_ring(call);
    if (sent) continue;
    seccomp_notif_resp refusal{.id = call.id, .error = sent.error().code != 0 ? -sent.error().code : -EPERM};
    ioctl(notifications_.get(), SECCOMP_IOCTL_NOTIF_SEND, &refusal);  // fails only if the caller has died
  }
}

Result<> Listener::send_ring(const seccomp_notif& call) const {
  const Fd memory(open(fmt::format("/proc/{}/mem", call.pid).c_str(), O_RDWR | O_CLOEXEC));
  if (!memory) return os_error(EPERM, "cannot open the caller's memory");
  DIO_ASSIGN(const Identity caller, identity_of(static_cast<pid_t>(call.pid)));
  // If it still waits, its id has not gone to another task, so both of those are its own. The descriptor stays bound to
  // that memory whatever becomes of the id.
  if (ioctl(notifications_.get(), SECCOMP_IOCTL_NOTIF_ID_VALID, &call.id) != 0)
    return os_error(errno, "the caller has exited");

  // Read once: what is checked is what the kernel gets, whatever other threads write meanwhile.
  io_uring_params parameters{};
  const auto address = static_cast<off_t>(call.data.args[1]);
  if (pread(memory.get(), &parameters, sizeof parameters, address) != sizeof parameters)
    return os_error(EFAULT, "cannot read the parameters");
  DIO_ASSIGN(const Fd ring, maker_.make(caller, static_cast<uint32_t>(call.data.args[0]), parameters));
  if (pwrite(memory.get(), &parameters, sizeof parameters, address) != sizeof parameters)
    return os_error(EFAULT, "cannot write the parameters");

  seccomp_notif_addfd reply{.id = call.id,
                            .flags = SECCOMP_ADDFD_FLAG_SEND,
                            .srcfd = static_cast<uint32_t>(ring.get()),
                            .newfd_flags = O_CLOEXEC};
  if (ioctl(notifications_.get(), SECCOMP_IOCTL_NOTIF_ADDFD, &reply) < 0)
    return os_error(errno, "cannot send the ring to the caller");
  return {};
}

}  // namespace dio::guard
