// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What is known of each io_uring that traced tasks use, by the address of its context.
#pragma once

#include "state.h"

struct ring_facts {
  __u64 number;  // from 1, in the order that they were first seen
  __u64 overflowed_ns;
};

struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, 4096);
  __type(key, __u64);
  __type(value, struct ring_facts);
} ring_facts SEC(".maps");

__u64 rings_seen;

INLINE __u32 ring_number(__u64 context) {
  const struct ring_facts* known = bpf_map_lookup_elem(&ring_facts, &context);
  if (known) return known->number;
  const struct ring_facts fresh = {.number = __sync_fetch_and_add(&rings_seen, 1) + 1};
  bpf_map_update_elem(&ring_facts, &context, &fresh, BPF_NOEXIST);
  known = bpf_map_lookup_elem(&ring_facts, &context);
  return known ? known->number : 0;
}

// For a system call on a ring. Its "descriptor" can be an index among the task's registered rings, and then names
// some other file, which is dropped.
INLINE void note_ring(struct call* call) {
  struct target* target = &call->targets[0];
  const __u64 io_uring = 0x6e6972755f6f695b;  // "[io_urin"
  call->record.ring = 0;
  if (!target->dentry) return;
  const __u64 name = GET64(dentry, target->dentry, d_name.name);
  if (target->magic == ANON_INODE_MAGIC && PEEK(__u64, name) == io_uring) {
    call->record.ring = ring_number(GET64(file, target->file, private_data));
  } else if (call->record.head.ret >= 0) {
    target->dentry = 0;
  }
}
