#include "capture/features.h"

#include <bpf/btf.h>
#include <linux/capability.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "base/errors.h"
#include "base/fd.h"
#include "kernel/abi.h"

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

std::optional<uint32_t> enum_value(const btf& types, const char* enumeration, std::string_view name) {
  const int id = btf__find_by_name_kind(&types, enumeration, BTF_KIND_ENUM);
  if (id < 0) return std::nullopt;
  const btf_type* type = btf__type_by_id(&types, id);
  for (const auto& constant : std::span(btf_enum(type), btf_vlen(type))) {
    if (btf__name_by_offset(&types, constant.name_off) == name) return static_cast<uint32_t>(constant.val);
  }
  return std::nullopt;
}

// How many arguments a tracepoint has, or 0 if the kernel lacks it.
uint32_t tracepoint_arguments(const btf& types, const std::string& name) {
  const int id = btf__find_by_name_kind(&types, ("btf_trace_" + name).c_str(), BTF_KIND_TYPEDEF);
  if (id < 0) return 0;
  const btf_type* pointer = btf__type_by_id(&types, btf__type_by_id(&types, id)->type);
  return btf_vlen(btf__type_by_id(&types, pointer->type)) - 1U;  // the first is the probe's own data
}

void find_uring(const btf& types, Features& features) {
  const auto arguments = [&](const std::string& name) { return tracepoint_arguments(types, "io_uring_" + name); };
  features.task_io_uring = member_offset(types, "task_struct", "io_uring").value_or(0);
  features.registered_rings = member_offset(types, "io_uring_task", "registered_rings").value_or(0);
  features.completion_is_struct = arguments("complete") == 3;
  for (const char* needed : {"complete", "req_failed", "queue_async_work", "poll_arm", "cqe_overflow", "create",
                             "fail_link", "cqring_wait"}) {
    if (arguments(needed) == 0) return;
  }
  if (arguments("submit_sqe") != 0) features.uring_submit = "io_uring_submit_sqe";
  if (arguments("submit_req") != 0) features.uring_submit = "io_uring_submit_req";
}

bool has_function(const btf& types, const char* name) {
  return btf__find_by_name_kind(&types, name, BTF_KIND_FUNC) > 0;
}

// arm64 has fentry from Linux 6.4. A kprobe traps, which costs every page fault of the machine far more.
std::string_view find_fault_hook(const btf& types) {
  if constexpr (DIO_HAS_FAULT_TRACEPOINT)
    return tracepoint_arguments(types, "page_fault_user") != 0 ? "raw_tp/page_fault_user" : "";
  if (has_function(types, "register_ftrace_direct")) return "fentry/handle_mm_fault";
  return has_function(types, "register_kprobe") ? "kprobe/handle_mm_fault" : "";
}

void find_waits(const btf& types, Features& features) {
  for (const char* name : {"sched_switch", "sched_waking", "task_newtask", "contention_begin", "contention_end",
                           "block_bio_queue", "writeback_dirty_folio"}) {
    if (tracepoint_arguments(types, name) != 0) features.wait_tracepoints.insert(name);
  }
  features.fault_hook = find_fault_hook(types);
  const auto lists = member_offset(types, "throtl_service_queue", "queued");
  const std::array offsets = {
      enum_value(types, "cgroup_subsys_id", "io_cgrp_id"), member_offset(types, "blkcg", "blkg_list"),
      member_offset(types, "blkcg_gq", "blkcg_node"),      member_offset(types, "blkcg_gq", "q"),
      member_offset(types, "blkcg_gq", "parent"),          member_offset(types, "blkcg_gq", "pd"),
      member_offset(types, "request_queue", "td"),         member_offset(types, "throtl_grp", "td"),
      member_offset(types, "throtl_grp", "service_queue")};
  if (!lists || std::ranges::any_of(offsets, std::logical_not{})) return;
  std::ranges::transform(offsets, features.throttling.begin(), [](const auto& offset) { return offset.value_or(0); });
  features.throttling.back() += *lists;
}

bool in_user_namespace() {
  constexpr ino_t kFirstNamespace = 0xEFFFFFFD;  // the kernel's PROC_USER_INIT_INO
  struct stat status{};
  return stat("/proc/self/ns/user", &status) == 0 && status.st_ino != kFirstNamespace;
}

}  // namespace

Result<KernelTypes> KernelTypes::read() {
  const std::string no_btf = std::string("cannot read the kernel's type information (BTF) at ") + kKernelBtf;
  const std::string fix =
      "use a kernel built with CONFIG_DEBUG_INFO_BTF=y, as most distributions' are; in a container, mount /sys";
  if (access(kKernelBtf, R_OK) != 0) return os_error(errno, no_btf, fix);
  KernelTypes kernel;
  kernel.types_ = Btf(btf__parse_raw(kKernelBtf), btf__free);
  if (!kernel.types_) return os_error(errno, no_btf, fix);
  return kernel;
}

// Not by uname, which an emulator answers for itself, as in an x86-64 container on an ARM machine.
Result<> KernelTypes::check_architecture() const {
  if (member_offset(*types_, "pt_regs", DIO_ARCH_MARK) && member_offset(*types_, "pt_regs", DIO_ARCH_MARK2)) return {};
  return Error{.context = "cannot trace on this machine",
               .cause = "this dio-trace is for " DIO_ARCH_NAME ", and the kernel is not",
               .hint = "record with the build for the kernel's architecture; the other commands work as they are"};
}

Result<> KernelTypes::check_essentials() const {
  // The newest of the things that the programs need.
  if (btf__find_by_name_kind(types_.get(), "bpf_dynptr", BTF_KIND_STRUCT) < 0 &&
      btf__find_by_name_kind(types_.get(), "bpf_dynptr_kern", BTF_KIND_STRUCT) < 0) {
    return Error{.context = "this kernel is too old to trace with",
                 .cause = "it lacks BPF dynamic pointers",
                 .hint = "use Linux 6.1 or later"};
  }
  if (tracepoint_arguments(*types_, "sys_enter") == 0) {
    return Error{.context = "this kernel has no system call tracepoints",
                 .hint = "use one built with CONFIG_FTRACE_SYSCALLS=y and CONFIG_BPF_EVENTS=y"};
  }
  return {};
}

bool KernelTypes::has_function(const char* name) const { return capture::has_function(*types_, name); }

Features KernelTypes::features() const {
  Features features{.direct_loads = has_function("bpf_rdonly_cast"),
                    .disk_reads = member_offset(*types_, "task_io_accounting", "read_bytes").has_value()};
  features.direct_io_ends = tracepoint_arguments(*types_, "iomap_dio_complete") != 0;
  features.mounted_flag = enum_value(*types_, "dentry_flags", "DCACHE_MOUNTED").value_or(features.mounted_flag);
  find_uring(*types_, features);
  find_waits(*types_, features);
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
