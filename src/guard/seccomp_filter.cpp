// The seccomp filter. Written without libseccomp, whose 2.5 releases cannot ask for WAIT_KILLABLE_RECV.
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>

#include "guard/listener.h"
#include "kernel/abi.h"

namespace dio::guard {
namespace {

using Code = std::vector<sock_filter>;

constexpr uint32_t kX32Bit = DIO_X32_BIT;
constexpr uint32_t kRegisteredRingBit = 1U << 31;
constexpr uint32_t kRegisterRestrictions = 11;
constexpr uint32_t kRegisterBpfFilter = 37;

Code operator+(Code first, const Code& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Code load(uint32_t offset) { return {{BPF_LD | BPF_W | BPF_ABS, 0, 0, offset}}; }
// Its low half, which is all that the kernel reads of the arguments checked here.
Code load_argument(uint32_t index) { return load(offsetof(seccomp_data, args) + index * sizeof(uint64_t)); }
Code keep_bits(uint32_t mask) { return {{BPF_ALU | BPF_AND | BPF_K, 0, 0, mask}}; }
Code answer(uint32_t action) { return {{BPF_RET | BPF_K, 0, 0, action}}; }
Code allow() { return answer(SECCOMP_RET_ALLOW); }
Code refuse(uint32_t code) { return answer(SECCOMP_RET_ERRNO | code); }

// `body` has under 256 instructions, and always answers.
Code when(uint16_t test, uint32_t value, const Code& body) {
  return Code{{static_cast<uint16_t>(BPF_JMP | test | BPF_K), 0, static_cast<uint8_t>(body.size()), value}} + body;
}

// With a listener of its own, the command could answer for itself once the tracer is gone.
Code filter_seccomp() {
  return load_argument(1) + when(BPF_JSET, SECCOMP_FILTER_FLAG_NEW_LISTENER, refuse(EPERM)) + allow();
}

Code allow_only(const Set& operations) {
  Code code = load_argument(1) + keep_bits(~kRegisteredRingBit);
  for (uint32_t operation = 0; operation < operations.size(); ++operation) {
    if (operations[operation]) code = code + when(BPF_JEQ, operation, allow());
  }
  return code + refuse(EACCES);
}

// A ring's restrictions do not check an operation while the ring is disabled, nor one with the descriptor -1. A task's
// limits on its own future rings are refused, since the listener's rings would not keep them.
Code filter_register(const Set& allowed) {
  const Set ringless = Set(allowed).reset(kRegisterRestrictions).reset(kRegisterBpfFilter);
  return load_argument(0) + when(BPF_JEQ, UINT32_MAX, allow_only(ringless)) + allow_only(allowed);
}

// io_uring's calls have the same numbers everywhere.
Code filter_other_entry(uint32_t seccomp_number) {
  return when(BPF_JEQ, SYS_io_uring_setup, refuse(EPERM)) + when(BPF_JEQ, SYS_io_uring_enter, refuse(EPERM)) +
         when(BPF_JEQ, SYS_io_uring_register, refuse(EPERM)) + when(BPF_JEQ, seccomp_number, filter_seccomp()) +
         allow();
}

Code program_for(const Policy& policy, bool own_rings) {
  const Code number = load(offsetof(seccomp_data, nr));
  const Code native = number + when(BPF_JSET, kX32Bit, keep_bits(~kX32Bit) + filter_other_entry(SYS_seccomp)) +
                      when(BPF_JEQ, SYS_io_uring_setup, own_rings ? allow() : answer(SECCOMP_RET_USER_NOTIF)) +
                      when(BPF_JEQ, SYS_io_uring_register, filter_register(policy.allowed[kRegisterOperation])) +
                      when(BPF_JEQ, SYS_seccomp, filter_seccomp()) + allow();
  return load(offsetof(seccomp_data, arch)) + when(BPF_JEQ, DIO_AUDIT_ARCH, native) +
         when(BPF_JEQ, DIO_AUDIT_ARCH_32, number + filter_other_entry(DIO_SECCOMP_NUMBER_32)) +
         answer(SECCOMP_RET_KILL_PROCESS);
}

}  // namespace

int install_filter(const Policy& policy, bool own_rings) {
  Code code = program_for(policy, own_rings);
  const sock_fprog program{static_cast<uint16_t>(code.size()), code.data()};
  // WAIT_KILLABLE_RECV: a caller that a signal woke would have moved on by the time its memory is written.
  // SPEC_ALLOW: the command keeps the speculation settings, and so the speed, that it has without a filter.
  constexpr unsigned kFlags =
      SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV | SECCOMP_FILTER_FLAG_SPEC_ALLOW;
  return static_cast<int>(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, kFlags, &program));
}

}  // namespace dio::guard
