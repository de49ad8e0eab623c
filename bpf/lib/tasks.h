// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Who makes a call, and whether it is traced. A thread's description is kept with the task and refreshed now and then.
#pragma once

#include "lib/state.h"
#include "lib/task_fields.h"

// A change of name or user shows at once. A new title, parent or cgroup takes up to this long, except in a task's
// first calls, which is when servers set their titles.
#define IDENTITY_TTL_NS 2000000
#define FIRST_CALLS 64

INLINE __u64 upid_at(__u64 pid, __u64 level) {
  return pid + OFFSET(pid, numbers) + level * bpf_core_type_size(struct upid);
}

// A thread's id in the tracer's PID namespace, or 0 if it has none there.
INLINE __u32 visible_tid(__u64 task) {
  const __u64 pid = GET64(task_struct, task, thread_pid);
  if (GET32(pid, pid, level) < control.pid_level) return 0;
  const __u64 entry = upid_at(pid, control.pid_level);
  return GET64(upid, entry, ns) == control.pid_namespace ? GET32(upid, entry, nr) : 0;
}

INLINE __u32 visible_pid(__u64 task) { return visible_tid(GET64(task_struct, task, group_leader)); }

INLINE void read_cgroup(struct identity* identity) {
  const long container_id_length = 64;
  char* name = identity->thread.cgroup;
  __u64 node = cgroup_node(identity->task);
  identity->thread.cgroup_id = GET64(kernfs_node, node, id);
  const long room = sizeof identity->thread.cgroup;
  const char* source = 0;
  long length = 0;
  for (int level = 0; level < MAX_CGROUP_DEPTH && node && length <= container_id_length; level++) {
    source = (const char*)GET64(kernfs_node, node, name);
    length = bpf_probe_read_kernel_str(name, room, source);
    node = cgroup_parent(node);
  }
  // The id comes last, so a name that does not fit keeps its tail. Names have at most 255 bytes.
  for (int step = 1; step <= 10 && length == room; step++) {
    length = bpf_probe_read_kernel_str(name, room, source + 16L * step);
  }
  if (length <= container_id_length) name[0] = 0;
}

// Keeps the old title if the memory is gone, as it is when a task exits.
INLINE void read_title(struct identity* identity) {
  const __u64 mm = GET64(task_struct, identity->task, mm);
  const void* title = (const void*)GET64(mm_struct, mm, arg_start);
  __builtin_memset(identity->new_title, 0, sizeof identity->new_title);
  if (bpf_probe_read_user_str(identity->new_title, sizeof identity->new_title, title) <= 0) return;
  __builtin_memcpy(__builtin_assume_aligned(identity->thread.title, 8), identity->new_title,
                   sizeof identity->new_title);
}

INLINE void read_name(char* name, __u64 task) {
  ((__u64*)name)[0] = PEEK(__u64, task + OFFSET(task_struct, comm));
  ((__u64*)name)[1] = PEEK(__u64, task + OFFSET(task_struct, comm) + 8);
}

CHECKED_ONCE int refresh_identity(struct identity* identity, __u64 task, __u64 now) {
  if (!identity) return 0;
  struct dio_thread* thread = &identity->thread;
  const __u64 leader = GET64(task_struct, task, group_leader);
  identity->task = task;
  identity->cred = GET64(task_struct, task, cred);
  identity->fresh_until = identity->refreshes++ < FIRST_CALLS ? 0 : now + IDENTITY_TTL_NS;
  thread->tid = visible_tid(task);
  thread->pid = visible_tid(leader);
  thread->parent_pid = visible_pid(GET64(task_struct, leader, real_parent));
  thread->uid = GET32(cred, identity->cred, euid);
  read_name(thread->name, task);
  read_name(thread->process_name, leader);
  if (task == bpf_get_current_task()) read_title(identity);
  const __u64 cgroups = GET64(task_struct, task, cgroups);
  if (cgroups != identity->cgroups) read_cgroup(identity);
  identity->cgroups = cgroups;

  __u64 key = 0;
  for (unsigned i = 0; i < sizeof identity->words / 8; i++) key = mix(key, identity->words[i]);
  identity->key = key | 1ULL << 63;
  return 0;
}

INLINE bool is_fresh(const struct identity* identity, const struct task_struct* task, __u64 now) {
  const __u64* known = (const __u64*)identity->thread.name;
  const __u64* name = (const __u64*)task->comm;
  return now < identity->fresh_until && identity->cred == (__u64)task->cred && known[0] == name[0] &&
         known[1] == name[1];
}

INLINE __u32 seccomp_mode(__u64 task) {
  return HAS_FIELD(task_struct, seccomp.mode) ? GET32(task_struct, task, seccomp.mode) : 0;
}

// Which tasks are traced. Each has two bits in a table by its kernel-wide id: testing them takes no helper call, and
// setting them takes no allocation, so no task is ever missed for lack of memory.

enum mark {
  UNTRACED,
  IN_CGROUP,  // checked again at each call, since tasks move
  THREAD_ONLY,
  WITH_DESCENDANTS,
};

#define PID_LIMIT (1 << 22)
__u32 marks[PID_LIMIT / 16];

MAP(wanted, HASH, 0, 1, __u64, __u8);

INLINE __u32* mark_word(__u32 id) { return &marks[MASKED(id / 16, PID_LIMIT / 16 - 1)]; }
INLINE __u32 mark_of(__u32 id) { return *mark_word(id) >> id % 16 * 2 & 3; }

// The task keeps the greater of its mark and this one. True if it was untraced until now.
INLINE bool add_mark(__u32 id, __u32 mark) {
  const __u32 shift = id % 16 * 2;
  const __u32 before = __sync_fetch_and_or(mark_word(id), mark << shift) >> shift & 3;
  // The bits of these two together would read as WITH_DESCENDANTS.
  if ((before == IN_CGROUP && mark == THREAD_ONLY) || (before == THREAD_ONLY && mark == IN_CGROUP))
    __sync_fetch_and_and(mark_word(id), ~((__u32)IN_CGROUP << shift));
  if (before == UNTRACED) __sync_fetch_and_add(&control.live, 1);
  return before == UNTRACED;
}

INLINE void clear_mark(__u32 id) {
  if (__sync_fetch_and_and(mark_word(id), ~(3U << id % 16 * 2)) >> id % 16 * 2 & 3) {
    __sync_fetch_and_add(&control.live, -1);
  }
}

INLINE bool is_wanted(__u64 kind, __u64 id) {
  const __u64 key = kind << 56 | id;
  return bpf_map_lookup_elem(&wanted, &key);
}

// Whether any task can become a target at any time.
INLINE bool targets_are_open(void) { return settings.everything || settings.by_cgroup || settings.name_count; }

INLINE bool has_wanted_name(__u64 task) {
  const __u64 low = PEEK(__u64, task + OFFSET(task_struct, comm));
  const __u64 high = PEEK(__u64, task + OFFSET(task_struct, comm) + 8);
  for (int i = 0; i < DIO_MAX_NAMES && i < settings.name_count; i++) {
    if ((low & settings.name_masks[i][0]) == settings.names[i][0] &&
        (high & settings.name_masks[i][1]) == settings.names[i][1]) {
      return true;
    }
  }
  return false;
}

INLINE bool is_in_wanted_cgroup(__u64 task) {
  __u64 node = cgroup_node(task);
  for (int level = 0; level < MAX_CGROUP_DEPTH && node; level++) {
    if (is_wanted(DIO_TARGET_CGROUP, GET64(kernfs_node, node, id))) return true;
    node = cgroup_parent(node);
  }
  return false;
}

// The tracer or its unwinder.
INLINE bool is_tracer(__u64 task) {
  if (GET32(task_struct, task, tgid) == control.tracer_tgid) return true;
  const __u64 parent = GET64(task_struct, task, real_parent);
  return settings.stacks && GET32(task_struct, parent, tgid) == control.tracer_tgid &&
         visible_tid(parent) == control.unwinder_parent;
}

// The tracer, its command before the exec, and tasks outside its PID namespace are never traced.
INLINE bool may_trace(__u64 task) {
  if (is_tracer(task) || GET32(task_struct, task, flags) & PF_KTHREAD) return false;
  const __u32 pid = visible_pid(task);
  return pid != 0 && pid != ONCE(control.launch_pid);
}

// The mark that the open targets give a task.
CHECKED_ONCE __u32 match_open_targets(__u64 task) {
  __u32 mark = UNTRACED;
  if (settings.everything || (settings.name_count && has_wanted_name(GET64(task_struct, task, group_leader)))) {
    mark = WITH_DESCENDANTS;
  } else if (settings.by_cgroup && is_in_wanted_cgroup(task)) {
    mark = IN_CGROUP;
  }
  return mark && may_trace(task) ? mark : UNTRACED;
}

// The scheduler's hooks cannot allocate, so a task whose waits are followed gets its state in advance.
INLINE struct sleeper* start_sleeper(struct task_struct* task) {
  struct task_state* state = settings.follows_waits ? STORAGE_OF(&states, task) : 0;
  if (!state) return 0;
  __builtin_memset(&state->sleeper, 0, sizeof state->sleeper);
  state->sleeper.reported_ns = bpf_ktime_get_ns();
  return &state->sleeper;
}

// A task's major faults from before it became a target are not the trace's.
INLINE void start_tracing(struct task_struct* task, __u32 mark) {
  if (!mark_of(task->pid)) start_sleeper(task);
  if (!add_mark(task->pid, mark) || !task->maj_flt) return;
  struct task_state* state = STORAGE_OF(&states, task);
  if (state) state->faults_reported = task->maj_flt;
}

// The current task's mark, brought up to date.
INLINE __u32 current_mark(__u32 id) {
  const __u32 mark = mark_of(id);
  if (!targets_are_open() || mark > IN_CGROUP) return mark;
  const __u32 matched = match_open_targets(bpf_get_current_task());
  if (matched == UNTRACED && mark) clear_mark(id);
  if (matched > mark) start_tracing(bpf_get_current_task_btf(), matched);
  return matched;
}
