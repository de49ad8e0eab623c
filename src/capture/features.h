// What the running kernel offers, read from its BTF and never from its version, and whether we may use it.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "dio/result.h"

struct btf;

namespace dio::capture {

inline constexpr const char* kKernelBtf = "/sys/kernel/btf/vmlinux";

struct Features {
  bool direct_loads = false;    // bpf_rdonly_cast, Linux 6.2
  bool disk_reads = false;      // CONFIG_TASK_IO_ACCOUNTING
  bool direct_io_ends = false;  // the tracepoint iomap_dio_complete, Linux 6.4

  // DCACHE_MOUNTED, which is in the BTF since Linux 6.15 gave it another value.
  uint32_t mounted_flag = 0x10000;

  // The tracepoint for io_uring submissions, which changed its name in Linux 6.4. Null if any that is needed is
  // missing.
  const char* uring_submit = nullptr;
  bool completion_is_struct = false;  // io_uring_complete passes the CQE and not its fields, Linux 6.13
  // Offsets that lead from a task to the rings that it has registered. Both 0 without io_uring.
  uint32_t task_io_uring = 0;
  uint32_t registered_rings = 0;

  std::set<std::string> wait_tracepoints;  // those of them that it has
  std::string_view fault_hook;             // the section of the program that sees page faults begin; may be empty
  std::array<uint32_t, 9> throttling{};    // struct dio_throttling

  // Offsets that lead from an inode to its btrfs subvolume's device. All 0 if btrfs is not loaded.
  uint32_t btrfs_vfs_inode = 0;
  uint32_t btrfs_root = 0;
  uint32_t btrfs_device = 0;
};

// The steps of probe_features, for a caller that reports on each.
class KernelTypes {
 public:
  static Result<KernelTypes> read();

  Result<> check_architecture() const;
  Result<> check_essentials() const;
  Features features() const;
  bool has_function(const char* name) const;

 private:
  std::shared_ptr<btf> types_;
};

// Fails if the kernel has no BTF, is locked down, or lacks something that tracing needs. Takes no privilege.
Result<Features> probe_features();

// Fails unless this process has CAP_BPF and CAP_PERFMON, or CAP_SYS_ADMIN, in the machine's own user namespace.
Result<> check_privilege();

// Fails if kernel lockdown forbids tracing. Gives the mode, or nothing where the kernel does not tell.
Result<std::optional<std::string>> check_lockdown();

}  // namespace dio::capture
