// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What is known of each io_uring that traced tasks use.
#pragma once

#include "lib/state.h"
#include "lib/uring_types.h"

// Whether a ring with these setup flags holds completions back until the program enters it.
INLINE bool posts_only_when_asked(__u32 flags) {
  return flags & (IORING_SETUP_DEFER_TASKRUN | IORING_SETUP_IOPOLL) && !(flags & IORING_SETUP_SQPOLL);
}

INLINE __u64 registered_file(__u64 context, __u32 index) {
  const __u64 flag_bits = 7;
  if (HAS_FIELD(io_ring_ctx, nr_user_files)) {
    if (index >= GET32(io_ring_ctx, context, nr_user_files)) return 0;
    const __u64 files = GET64(io_ring_ctx, context, file_table.files);
    return PEEK(__u64, files + index * 8ULL) & ~flag_bits;
  }
  if (index >= GET32(io_ring_ctx___since_6_13, context, file_table.data.nr)) return 0;
  const __u64 nodes = GET64(io_ring_ctx___since_6_13, context, file_table.data.nodes);
  const __u64 node = PEEK(__u64, nodes + index * 8ULL);
  return GET64(io_rsrc_node, node, file_ptr) & ~flag_bits;
}

INLINE __u64 multishot_key(__u32 ring, __u64 user_data) { return mix(mix(0, ring), user_data) | 1; }

// By the address of the ring's context.
struct uring_info {
  __u64 number;  // from 1, in the order that they were first seen
  __u64 overflowed_ns;
  __u64 watched;  // a task is waiting that each completion wakes
};

MAP(uring_info, LRU_HASH, 0, 4096, __u64, struct uring_info);

__u64 rings_seen;
__u64 rings_created;  // on the whole machine

INLINE __u32 ring_number(__u64 context) {
  const struct uring_info* known = bpf_map_lookup_elem(&uring_info, &context);
  if (known) return known->number;
  const struct uring_info fresh = {.number = __sync_fetch_and_add(&rings_seen, 1) + 1};
  bpf_map_update_elem(&uring_info, &context, &fresh, BPF_NOEXIST);
  known = bpf_map_lookup_elem(&uring_info, &context);
  return known ? known->number : 0;
}

INLINE __u32 cached_ring_number(struct last_ring* last, __u64 context) {
  const __u64 created = ONCE(rings_created);
  if (last->context != context || last->created != created)
    *last = (struct last_ring){context, created, ring_number(context)};
  return last->number;
}

// The struct file of a ring that the task has registered, or 0.
INLINE __u64 registered_ring(__u64 task, __u32 index) {
  const __u32 max_registered_rings = 16;
  const __u64 uring_task = settings.registered_rings ? PEEK(__u64, task + settings.task_io_uring) : 0;
  return uring_task && index < max_registered_rings ? PEEK(__u64, uring_task + settings.registered_rings + index * 8ULL)
                                                    : 0;
}

// For a system call on a ring.
INLINE void note_ring(struct call* call) {
  const struct file_ref* ref = &call->files[0];
  const __u64 io_uring = 0x6e6972755f6f695b;  // "[io_urin"
  call->record.ring = 0;
  if (!ref->dentry || ref->magic != ANON_INODE_FS_MAGIC) return;
  const __u64 name = GET64(dentry, ref->dentry, d_name.name);
  if (PEEK(__u64, name) == io_uring) call->record.ring = ring_number(GET64(file, ref->file, private_data));
}

INLINE void end_ring_wait(struct ring_wait* wait) {
  const __u64 context = wait->context;
  struct uring_info* info = context ? bpf_map_lookup_elem(&uring_info, &context) : 0;
  if (info) info->watched = false;
  wait->context = 0;
}
