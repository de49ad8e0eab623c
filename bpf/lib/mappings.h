// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Tells user space which files a process has mapped as code. /proc cannot, since the process may be gone
// before anyone looks. They are sent with the process's first stack, and again only after it has mapped more.
#pragma once

#include "lib/files.h"
#include "lib/tasks.h"

struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
  __uint(max_entries, 4096);
} mapping_ring SEC(".maps");

// By process id. Processes that share a slot only repeat themselves.
__u32 code_versions[DIO_SPACE_SLOTS];
__u64 sent_spaces[DIO_SPACE_SLOTS];

INLINE __u64 space_slot(const struct task_struct* task) { return MASKED(task->tgid, DIO_SPACE_SLOTS - 1); }
INLINE void note_new_code(const struct task_struct* task) { __sync_fetch_and_add(&code_versions[space_slot(task)], 1); }

INLINE __u64 space_of(const struct task_struct* task) {
  const __u64 process = mix(task->group_leader->start_time, (__u64)task->tgid << 32 | (__u32)task->self_exec_id);
  // The mmap of a thread that is not traced goes unseen.
  const __u64 pages = mark_of(task->pid) == THREAD_ONLY ? task->mm->exec_vm : 0;
  return mix(process, pages << 32 | code_versions[space_slot(task)]);
}

// A walk over the maple tree of an address space. No helper lists mappings before Linux 6.7, and this takes no lock, so
// it works in the scheduler's hooks. Those cannot allocate, so it belongs to a CPU, and a task claims it.
struct mapping_walk {
  struct path_buffer path;  // the record takes the place of its slack
  struct dio_mapping_record record;
  struct file_ref file;
  __u64 task;
  __u64 mm;
  __u64 node;  // with its type in the low bits; 0 to start from the root
  __u64 slot;
  __u64 node_end;  // the last address that the node covers
  __u64 next;      // the first address that has not been visited
  __u32 claimed;
  __u32 failed;
  char unused[DIO_TEXT_BYTES];
};
MAP(mapping_walks, PERCPU_ARRAY, 0, 1, __u32, struct mapping_walk);

INLINE __u64 modification_time(__u64 inode) {
  if (HAS_FIELD(inode___since_6_11, i_mtime_sec))
    return mix(GET64(inode___since_6_11, inode, i_mtime_sec), GET32(inode___since_6_11, inode, i_mtime_nsec));
  const __u64 time =
      inode + (HAS_FIELD(inode, i_mtime) ? OFFSET(inode, i_mtime) : OFFSET(inode___since_6_7, __i_mtime));
  return mix(GET64(timespec64, time, tv_sec), GET64(timespec64, time, tv_nsec));
}

// User space is woken only for a file that is new to it, which it has to open before that is deleted.
#define SENT_FILE_SLOTS 1024
__u64 sent_files[SENT_FILE_SLOTS];

INLINE void send_mapping(struct mapping_walk* state, __u64 area) {
  struct dio_mapping_record* record = &state->record;
  struct path_buffer* path = &state->path;
  struct file_ref* file = &state->file;
  set_mapped_file(file, area);
  if (!file->dentry) return;
  file->magic = magic_of(file->inode);
  file->type = DIO_TYPE_FILE;
  walk(path, file, state->task);
  read_inode(path, file);
  record->start = GET64(vm_area_struct, area, vm_start);
  record->end = GET64(vm_area_struct, area, vm_end);
  record->offset = GET64(vm_area_struct, area, vm_pgoff) * PAGE_BYTES;
  record->file_size = GET64(inode, file->inode, i_size);
  record->file_version = modification_time(file->inode);
  __builtin_memcpy(__builtin_assume_aligned(path->slack, 8), record, sizeof *record);

  const __u64 key = mix(file->inode, record->file_version);
  const bool is_new = __sync_lock_test_and_set(&sent_files[MASKED(key, SENT_FILE_SLOTS - 1)], key) != key;
  const __u64 start = AT_MOST(path->start, DIO_TEXT_BYTES);
  const __u64 size = AT_MOST(DIO_TEXT_BYTES - start, DIO_TEXT_BYTES) + sizeof path->file + sizeof *record;
  // The verifier takes the start and the size to be unrelated, so the value has room for the greatest of both.
  if (bpf_ringbuf_output(&mapping_ring, &path->bytes[start], size, is_new ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP))
    state->failed = true;
}

// Looks at one slot of a node. A pivot is the last address of its slot. The last slot has none, nor has one that ends
// where its node does.
static long mapping_step(__u64 step, struct mapping_walk** context) {
  struct mapping_walk* state = *context;
  if (!state->node) {
    state->node = GET64(mm_struct, state->mm, mm_mt.ma_root);
    state->node_end = ~0ULL;
    state->slot = 0;
  }
  const __u64 type = state->node >> 3 & 15;
  const __u64 node = state->node & ~0xffULL;
  const __u64 pivots = node + OFFSET(maple_range_64, pivot);
  const __u64 slots = node + (type == MAPLE_ARANGE_64 ? OFFSET(maple_arange_64, slot) : OFFSET(maple_range_64, slot));
  const __u64 at = state->slot++ * 8;
  __u64 last = pivots + at < slots ? PEEK(__u64, pivots + at) : 0;
  if (!last) last = state->node_end;
  if (last < state->next) return 0;
  const __u64 entry = PEEK(__u64, slots + at);
  if (type != MAPLE_LEAF_64) {
    state->node = entry;
    state->node_end = last;
    state->slot = 0;
    return !entry;
  }
  if (entry && GET64(vm_area_struct, entry, vm_flags) & VM_EXEC && GET64(vm_area_struct, entry, vm_mm) == state->mm)
    send_mapping(state, entry);
  state->next = last + 1;
  if (last >= state->node_end) state->node = 0;
  return !state->next || state->failed;
}

// Enough for the kernel's default limit of 65,530 mappings.
#define MAX_MAPPING_STEPS (1 << 18)

// Apart, so that its frame is not under the walk's.
CHECKED_ONCE int begin_mapping_walk(struct mapping_walk* state, __u64 task, __u64 space) {
  if (!state) return 0;
  const __u64 leader = GET64(task_struct, task, group_leader);
  const __u64 pid = GET64(task_struct, leader, thread_pid);
  struct dio_mapping_record* record = &state->record;
  record->space = space;
  record->started_ns = GET64(task_struct, leader, start_time);
  record->slot = GET32(task_struct, task, tgid) % DIO_SPACE_SLOTS;
  record->pid = visible_tid(leader);
  record->parent_pid = visible_pid(GET64(task_struct, leader, real_parent));
  record->own_pid = GET32(upid, upid_at(pid, GET32(pid, pid, level)), nr);
  record->uid = GET32(cred, GET64(task_struct, task, cred), euid);
  state->task = task;
  state->mm = GET64(task_struct, task, mm);
  state->node = 0;
  state->next = 0;
  state->failed = false;
  return 0;
}

// False if they could not all be sent.
INLINE bool send_mappings(__u64 task, __u64 space) {
  const __u32 only = 0;
  struct mapping_walk* state = bpf_map_lookup_elem(&mapping_walks, &only);
  if (!state || __sync_lock_test_and_set(&state->claimed, true)) return false;
  begin_mapping_walk(state, task, space);
  struct mapping_walk* context = state;
  bpf_loop(MAX_MAPPING_STEPS, mapping_step, &context, 0);
  const bool sent = !state->failed;
  if (sent) sent_spaces[MASKED(state->record.slot, DIO_SPACE_SLOTS - 1)] = state->record.space;
  ONCE(state->claimed) = false;
  return sent;
}
