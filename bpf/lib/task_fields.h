// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The ways from a task to its files and its cgroups.
#pragma once

#include "lib/peek.h"

#define MAX_CGROUP_DEPTH 24

INLINE __u64 fd_table_lookup(__u64 files, __u32 fd) {
  const __u64 table = GET64(files_struct, files, fdt);
  if (fd >= GET32(fdtable, table, max_fds)) return 0;
  const __u64 array = GET64(fdtable, table, fd);
  return PEEK(__u64, array + fd * 8ULL);
}

INLINE __u64 file_of_fd(__u64 task, __u32 fd) { return fd_table_lookup(GET64(task_struct, task, files), fd); }

// In the unified hierarchy.
INLINE __u64 cgroup_node(__u64 task) {
  const __u64 set = GET64(task_struct, task, cgroups);
  const __u64 group = GET64(css_set, set, dfl_cgrp);
  return GET64(cgroup, group, kn);
}

INLINE __u64 cgroup_parent(__u64 node) {
  if (HAS_FIELD(kernfs_node, parent)) return GET64(kernfs_node, node, parent);
  return GET64(kernfs_node___since_6_15, node, __parent);
}
