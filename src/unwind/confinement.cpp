#include "unwind/confinement.h"

#include <grp.h>
#include <linux/audit.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <tuple>
#include <vector>

#include "base/units.h"
#include "kernel/abi.h"

namespace dio::unwind {
namespace {

constexpr uid_t kNobody = 65534;

constexpr auto kAllowedCalls = std::to_array<uint32_t>(
    {SYS_recvmsg, SYS_sendmsg, SYS_read, SYS_pread64, SYS_fstat, SYS_newfstatat, SYS_close, SYS_brk, SYS_mmap,
     SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_futex, SYS_setitimer, SYS_exit_group});

bool restrict_calls() {
  constexpr uint32_t kRefuse = SECCOMP_RET_ERRNO | EPERM;
  std::vector<sock_filter> code = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, arch)),
                                   BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, DIO_AUDIT_ARCH, 1, 0),
                                   BPF_STMT(BPF_RET | BPF_K, kRefuse),
                                   BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
  for (const uint32_t call : kAllowedCalls) {
    code.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1));
    code.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  }
  code.push_back(BPF_STMT(BPF_RET | BPF_K, kRefuse));
  const sock_fprog program{static_cast<unsigned short>(code.size()), code.data()};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

}  // namespace

bool confine_process() {
  closefrom(STDOUT_FILENO);
  // Root may lack the capabilities for this, as in a container. The filter then leaves its id of no use.
  if (geteuid() == 0) std::ignore = setgroups(0, nullptr) == 0 && setgid(kNobody) == 0 && setuid(kNobody) == 0;
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
  const rlimit memory{2 * kGiB, 2 * kGiB};
  setrlimit(RLIMIT_DATA, &memory);
#endif
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  const std::array<__user_cap_data_struct, 2> none{};
  // It holds copies of stacks, so it leaves no core dump, and no other process of its user can read it.
  return syscall(SYS_capset, &header, none.data()) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0 && chdir("/") == 0 &&
         restrict_calls();
}

}  // namespace dio::unwind
