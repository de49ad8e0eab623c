// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Which rules' paths hold a file. The walk goes up to the root of the file's own filesystem, also past the top of a
// bind mount, and then on from where that is mounted.
#pragma once

#include "guard/tasks.h"

MAP(anchors, HASH, BPF_F_NO_PREALLOC, DIO_MAX_GUARDED_FILES, struct dio_inode_id, struct dio_anchor);
// So that a path still counts when it is made, or made anew, after the start.
MAP(entry_names, HASH, BPF_F_NO_PREALLOC, DIO_MAX_GUARDED_FILES, struct dio_entry_name, __u32);

#define MAX_WALK_STEPS 8192

INLINE struct dio_inode_id inode_id_of(__u64 dentry) {
  const __u64 inode = GET64(dentry, dentry, d_inode);
  const __u64 filesystem = GET64(dentry, dentry, d_sb);
  return (struct dio_inode_id){GET64(inode, inode, i_ino), GET32(super_block, filesystem, s_dev),
                               GET32(inode, inode, i_generation)};
}

SEC("raw_tp")
int identify_file(const __u64* arguments) {
  const __u64 file = file_of_fd(bpf_get_current_task(), arguments[0]);
  control.inode = inode_id_of(GET64(file, file, f_path.dentry));
  control.tracer_tgid = bpf_get_current_pid_tgid() >> 32;
  return 0;
}

static long walk_step(__u64 step, struct guarded_task** context) {
  struct guarded_task* walk = *context;
  const __u64 dentry = walk->dentry;
  struct dio_entry_name key;
  key.directory = inode_id_of(dentry);
  const struct dio_anchor* anchor = bpf_map_lookup_elem(&anchors, &key.directory);
  if (anchor) walk->found |= anchor->rules;
  if (anchor && anchor->has_names && walk->child) {
    __builtin_memset(key.name, 0, sizeof key.name);
    bpf_probe_read_kernel_str(key.name, sizeof key.name, (const void*)GET64(dentry, walk->child, d_name.name));
    const __u32* rules = bpf_map_lookup_elem(&entry_names, &key);
    if (rules) walk->found |= *rules;
  }
  walk->child = dentry;
  walk->dentry = GET64(dentry, dentry, d_parent);
  if (walk->dentry != dentry) return 0;
  const __u64 parent = GET64(mount, walk->mount, mnt_parent);
  walk->child = 0;
  walk->dentry = walk->mount && parent != walk->mount ? GET64(mount, walk->mount, mnt_mountpoint) : 0;
  walk->mount = parent;
  return walk->dentry == 0;
}

// Those of the rules with `path` or `outside` that one of the hook's files meets. A pipe, socket or memfd meets none,
// and a file too deep to judge meets all.
CHECKED_ONCE __u32 rules_by_file(struct guarded_task* task, int which) {
  if (!task) return 0;
  const __u64 side = MASKED(which, 1);
  task->dentry = task->dentries[side];
  task->mount = task->mounts[side] ? task->mounts[side] - OFFSET(mount, mnt) : 0;
  const __u64 internal = -EINVAL;  // MNT_NS_INTERNAL
  if (!task->dentry || GET64(mount, task->mount, mnt_ns) == internal) return 0;
  task->child = 0;
  task->found = 0;
  struct guarded_task* context = task;
  bpf_loop(MAX_WALK_STEPS, walk_step, &context, 0);
  if (task->dentry) return settings.path_rules | settings.outside_rules;
  return task->found ^ settings.outside_rules;
}

// A hard link takes the rules of its first file along, whoever of the guarded makes it. False if there is no room.
CHECKED_ONCE int follow_link(struct guarded_task* task) {
  const __u32 stopping = settings.path_rules & (settings.denying_rules | settings.killing_rules);
  if (!task || !stopping) return true;
  const __u32 left_behind = rules_by_file(task, 0) & ~rules_by_file(task, 1) & stopping;
  if (!left_behind) return true;
  const struct dio_inode_id id = inode_id_of(task->dentries[0]);
  const struct dio_anchor none = {};
  bpf_map_update_elem(&anchors, &id, &none, BPF_NOEXIST);
  struct dio_anchor* anchor = bpf_map_lookup_elem(&anchors, &id);
  if (anchor) __sync_fetch_and_or(&anchor->rules, left_behind);
  return anchor != 0;
}
