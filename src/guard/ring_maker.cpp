#include "guard/ring_maker.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "base/errors.h"

namespace dio::guard {
namespace {

using Restrictions = std::vector<io_uring_restriction>;

int set_up_disabled(uint32_t entries, io_uring_params& parameters) {
  parameters.flags |= IORING_SETUP_R_DISABLED;
  const long ring = syscall(SYS_io_uring_setup, entries, &parameters);
  parameters.flags &= ~IORING_SETUP_R_DISABLED;
  return static_cast<int>(ring);
}

bool register_with(const Fd& ring, unsigned operation, const void* argument, size_t count) {
  return syscall(SYS_io_uring_register, ring.get(), operation, argument, count) == 0;
}

bool impose(const Fd& ring, const Restrictions& restrictions) {
  return register_with(ring, IORING_REGISTER_RESTRICTIONS, restrictions.data(), restrictions.size());
}

io_uring_restriction restriction(uint16_t type, size_t value) {
  io_uring_restriction entry{.opcode = type};
  entry.sqe_op = static_cast<uint8_t>(value);  // every type keeps its value in this byte
  return entry;
}

Error cannot_enforce(int code) {
  return os_error(code, "cannot make a restricted io_uring, so the policy cannot be enforced",
                  "see whether a seccomp profile, kernel.io_uring_disabled or ulimit -l blocks io_uring");
}

}  // namespace

Result<RingMaker> RingMaker::create(const Policy& policy) {
  io_uring_params parameters{};
  const Fd trial(set_up_disabled(1, parameters));
  io_uring_probe probe{};
  if (!trial || !register_with(trial, IORING_REGISTER_PROBE, &probe, 0)) return cannot_enforce(errno);

  // Newer kernels restrict requests, or register operations, only if the list has an entry of that sort. The flags are
  // one for requests. Enabling, which does nothing to a ring that is enabled, is one for operations.
  Restrictions list{restriction(IORING_RESTRICTION_SQE_FLAGS_ALLOWED, policy.allowed[kRequestFlag].to_ulong()),
                    restriction(IORING_RESTRICTION_REGISTER_OP, IORING_REGISTER_ENABLE_RINGS)};
  for (size_t opcode = 0; opcode <= probe.last_op; ++opcode) {
    if (policy.allowed[kOpcode][opcode]) list.push_back(restriction(IORING_RESTRICTION_SQE_OP, opcode));
  }
  const size_t certain = list.size();
  for (size_t operation = 0; operation < Set().size(); ++operation) {
    if (policy.allowed[kRegisterOperation][operation])
      list.push_back(restriction(IORING_RESTRICTION_REGISTER_OP, operation));
  }
  // A kernel refuses a list that names an operation newer than itself, and has no way to ask for its last.
  while (!impose(trial, list)) {
    if (errno != EINVAL || list.size() == certain) return cannot_enforce(errno);
    list.pop_back();
  }
  return RingMaker(std::move(list), static_cast<uint32_t>(policy.allowed[kSetupFlag].to_ulong()));
}

Result<Fd> RingMaker::make(const Identity& caller, uint32_t entries, io_uring_params& parameters) const {
  if ((parameters.flags & ~setup_flags_) != 0) return os_error(EINVAL, "a set-up flag is refused");
  Fd ring;
  const int problem = run_as(caller, [&] {
    ring.reset(set_up_disabled(entries, parameters));
    return ring ? 0 : errno;
  });
  if (problem != 0) return os_error(problem, "cannot make a ring");
  if (!impose(ring, restrictions_) || !register_with(ring, IORING_REGISTER_ENABLE_RINGS, nullptr, 0))
    return cannot_enforce(errno);
  return ring;
}

}  // namespace dio::guard
