// What the running kernel offers, read from its BTF and never from its version, and whether we may use it.
#pragma once

#include <cstdint>

#include "dio/result.h"

namespace dio::capture {

struct Features {
  bool direct_loads = false;  // bpf_rdonly_cast, Linux 6.2
  bool disk_reads = false;    // CONFIG_TASK_IO_ACCOUNTING

  // Offsets that lead from an inode to its btrfs subvolume's device. All 0 if btrfs is not loaded.
  uint32_t btrfs_vfs_inode = 0;
  uint32_t btrfs_root = 0;
  uint32_t btrfs_device = 0;
};

// Fails if the kernel has no BTF, or lacks something that tracing cannot do without. Needs no privilege.
Result<Features> probe_features();

// Fails unless this process has CAP_BPF and CAP_PERFMON, or CAP_SYS_ADMIN.
Result<> check_privilege();

}  // namespace dio::capture
