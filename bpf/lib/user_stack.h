// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Copies a task's registers and the top of its user stack, for the unwinder.
#pragma once

#include "lib/mappings.h"

struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
  __uint(max_entries, 4096);
} stack_ring SEC(".maps");

__u32 last_stack_id;
__u32 last_stack_bytes;

#define STACK_CHUNK 2048

INLINE long read_memory(void* to, __u32 size, __u64 from, struct task_struct* task, bool is_own) {
  return is_own ? bpf_probe_read_user(to, size, (const void*)from)
                : bpf_copy_from_user_task(to, size, (const void*)from, task, 0);
}

// Neither of the first two addresses can lie inside the live part of a stack. A goroutine starts with its stack's
// bounds.
INLINE __u64 bytes_to_top(struct task_struct* task, const struct pt_regs* regs, __u64 from, bool is_own) {
  __u64 size = task->mm->start_stack - from;
  if (thread_pointer(task) - from < size) size = thread_pointer(task) - from;
  if (size <= DIO_STACK_BYTES) return size;
  __u64 bounds[2];
  read_memory(bounds, sizeof bounds, goroutine_pointer(regs), task, is_own);
  const __u64 room = bounds[1] - bounds[0];
  const bool is_goroutine =
      stack_pointer(regs) - bounds[0] < room && !(room & (room - 1)) && !(bounds[0] % STACK_CHUNK);
  return is_goroutine ? bounds[1] - from : size;
}

// Returns the copy's id, or 0 if there was no room. `address` is the task's. Another task's takes a sleepable program.
INLINE __u32 copy_stack(struct task_struct* task, __u64 address, bool is_own) {
  const struct pt_regs* regs = (const struct pt_regs*)bpf_task_pt_regs(task);
  const __u64 from = lowest_stack_address(regs) & ~(STACK_CHUNK - 1ULL);
  __u64 size = bytes_to_top(task, regs, from, is_own);
  const bool has_top = size <= 16 * DIO_STACK_BYTES;
  size = AT_MOST(size, DIO_STACK_BYTES);
  size = (size + STACK_CHUNK - 1) & ~(STACK_CHUNK - 1ULL);

  struct bpf_dynptr out;
  bpf_ringbuf_reserve_dynptr(&stack_ring, sizeof(struct dio_stack_record) + size, 0, &out);
  struct dio_stack_record* record = bpf_dynptr_data(&out, 0, sizeof *record);
  const __u64 space = space_of(task);
  if (!record || (sent_spaces[space_slot(task)] != space && !send_mappings(address, space))) {
    bpf_ringbuf_discard_dynptr(&out, BPF_RB_NO_WAKEUP);
    return 0;
  }
  const __u32 id = __sync_fetch_and_add(&last_stack_id, 1) + 1;
  record->id = id;
  record->size = last_stack_bytes = size;
  record->space = space;
  record->address = from;
  record->initial_sp = task->mm->start_stack;
  read_registers(regs, record->registers);
#pragma nounroll
  for (__u64 at = 0; at < DIO_STACK_BYTES; at += STACK_CHUNK) {
    void* chunk = bpf_dynptr_data(&out, sizeof *record + at, STACK_CHUNK);
    if (!chunk) break;
    // A gap below a known top is a buffer that was never touched.
    if (read_memory(chunk, STACK_CHUNK, from + at, task, is_own) == 0 || has_top || !at) continue;
    record->size = at;
    break;
  }
  // The reader runs on a timer, and is woken each time that a quarter of the ring has filled.
  const __u64 step = bpf_ringbuf_query(&stack_ring, BPF_RB_RING_SIZE) / 4;
  const bool wakes = bpf_ringbuf_query(&stack_ring, BPF_RB_AVAIL_DATA) % step < sizeof *record + size;
  bpf_ringbuf_submit_dynptr(&out, wakes ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
  return id;
}
