#include "capture/features.h"

#include <bpf/btf.h>
#include <linux/capability.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "base/errors.h"
#include "base/fd.h"

namespace dio::capture {
namespace {

using Btf = std::unique_ptr<btf, decltype(&btf__free)>;

std::optional<uint32_t> member_offset(const btf& types, const char* structure, std::string_view member) {
  const int id = btf__find_by_name_kind(&types, structure, BTF_KIND_STRUCT);
  if (id < 0) return std::nullopt;
  const btf_type* type = btf__type_by_id(&types, id);
  for (uint32_t index = 0; index < btf_vlen(type); ++index) {
    if (btf__name_by_offset(&types, btf_members(type)[index].name_off) == member)
      return btf_member_bit_offset(type, index) / 8;
  }
  return std::nullopt;
}

void find_btrfs(btf& kernel, Features& features) {
  constexpr const char* kModule = "/sys/kernel/btf/btrfs";
  const Btf module(access(kModule, R_OK) == 0 ? btf__parse_raw_split(kModule, &kernel) : nullptr, btf__free);
  const btf& types = module ? *module : kernel;
  const auto vfs_inode = member_offset(types, "btrfs_inode", "vfs_inode");
  const auto root = member_offset(types, "btrfs_inode", "root");
  const auto device = member_offset(types, "btrfs_root", "anon_dev");
  if (!vfs_inode || !root || !device) return;
  features.btrfs_vfs_inode = *vfs_inode;
  features.btrfs_root = *root;
  features.btrfs_device = *device;
}

const char* find_uring_submit(const btf& types) {
  const auto has = [&](const std::string& tracepoint) {
    return btf__find_by_name_kind(&types, ("btf_trace_io_uring_" + tracepoint).c_str(), BTF_KIND_TYPEDEF) > 0;
  };
  for (const char* needed : {"complete", "req_failed", "queue_async_work", "poll_arm", "cqe_overflow", "create"}) {
    if (!has(needed)) return nullptr;
  }
  if (has("submit_req")) return "io_uring_submit_req";
  return has("submit_sqe") ? "io_uring_submit_sqe" : nullptr;
}

bool in_user_namespace() {
  constexpr ino_t kFirstNamespace = 0xEFFFFFFD;  // the kernel's PROC_USER_INIT_INO
  struct stat status{};
  return stat("/proc/self/ns/user", &status) == 0 && status.st_ino != kFirstNamespace;
}

}  // namespace

Result<KernelTypes> KernelTypes::read() {
  constexpr const char* kKernel = "/sys/kernel/btf/vmlinux";
  const std::string no_btf = std::string("cannot read the kernel's type information (BTF) at ") + kKernel;
  const std::string fix =
      "use a kernel built with CONFIG_DEBUG_INFO_BTF=y, as most distributions' are; in a container, mount /sys";
  if (access(kKernel, R_OK) != 0) return os_error(errno, no_btf, fix);
  KernelTypes kernel;
  kernel.types_ = Btf(btf__parse_raw(kKernel), btf__free);
  if (!kernel.types_) return os_error(errno, no_btf, fix);
  return kernel;
}

// Not by uname, which an emulator answers for itself, as in an x86-64 container on an ARM machine.
Result<> KernelTypes::check_architecture() const {
  if (member_offset(*types_, "pt_regs", "orig_ax") && member_offset(*types_, "pt_regs", "r15")) return {};
  return Error{.context = "cannot trace on this machine",
               .cause = "its kernel is not for x86-64",
               .hint = "record on an x86-64 machine; the other commands work here"};
}

Result<> KernelTypes::check_essentials() const {
  // The newest of the things that the programs need.
  if (btf__find_by_name_kind(types_.get(), "bpf_dynptr", BTF_KIND_STRUCT) < 0 &&
      btf__find_by_name_kind(types_.get(), "bpf_dynptr_kern", BTF_KIND_STRUCT) < 0) {
    return Error{.context = "this kernel is too old to trace with",
                 .cause = "it lacks BPF dynamic pointers",
                 .hint = "use Linux 6.1 or later"};
  }
  if (btf__find_by_name_kind(types_.get(), "btf_trace_sys_enter", BTF_KIND_TYPEDEF) < 0) {
    return Error{.context = "this kernel has no system call tracepoints",
                 .hint = "use one built with CONFIG_FTRACE_SYSCALLS=y and CONFIG_BPF_EVENTS=y"};
  }
  return {};
}

Features KernelTypes::features() const {
  Features features{.direct_loads = btf__find_by_name_kind(types_.get(), "bpf_rdonly_cast", BTF_KIND_FUNC) > 0,
                    .disk_reads = member_offset(*types_, "task_io_accounting", "read_bytes").has_value()};
  features.uring_submit = find_uring_submit(*types_);
  find_btrfs(*types_, features);
  return features;
}

Result<Features> probe_features() {
  DIO_ASSIGN(const KernelTypes kernel, KernelTypes::read());
  DIO_TRY(kernel.check_architecture());
  DIO_TRY(kernel.check_essentials());
  DIO_TRY(check_lockdown());
  return kernel.features();
}

Result<> check_privilege() {
  if (in_user_namespace()) {
    return Error{.context = "cannot trace",
                 .cause = "this process is in a user namespace, whose capabilities do not count for BPF",
                 .hint = "record from the host, with --container or -p, or from a container that is not rootless",
                 .code = EPERM};
  }
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  if (syscall(SYS_capget, &header, sets.data()) != 0) return os_error(errno, "cannot read this process's capabilities");
  const auto has = [&](int capability) {
    return (sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability)) != 0;
  };
  if (has(CAP_SYS_ADMIN) || (has(CAP_BPF) && has(CAP_PERFMON))) return {};
  return Error{.context = "cannot trace",
               .cause = "recording needs root, or the capabilities CAP_BPF and CAP_PERFMON",
               .hint = "run it with sudo; add -u \"$USER\" to keep the command itself unprivileged",
               .code = EPERM};
}

Result<std::optional<std::string>> check_lockdown() {
  // "none [integrity] confidentiality"
  const auto modes = read_file("/sys/kernel/security/lockdown");
  const size_t open = modes ? modes->find('[') : std::string::npos;
  if (open == std::string::npos) return std::optional<std::string>();
  const std::string mode = modes->substr(open + 1, modes->find(']') - open - 1);
  if (mode != "confidentiality") return std::optional(mode);
  return Error{.context = "cannot trace",
               .cause = "kernel lockdown is in confidentiality mode, which keeps BPF from reading kernel memory",
               .hint = "boot with lockdown=integrity, which allows tracing",
               .code = EPERM};
}

}  // namespace dio::capture
