// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Which tasks are guarded, and which request each is executing. Task storage is not used, since before Linux 6.2 a
// lookup there fails while a preempted task is in the middle of another.
#pragma once

#include "guard/abi.h"
#include "lib/task_fields.h"
#include "lib/uring_types.h"

const volatile struct dio_guard_settings settings;
struct dio_guard_control control;

struct guarded_task {
  __u64 request;       // that it is issuing, or 0
  __u64 request_slot;  // where its stack holds that address for as long as it does
  __u64 frame;         // of the hook that is running
  __u64 size;          // of the last message
  // What that hook is asked about.
  __u64 dentries[2];
  __u64 mounts[2];  // struct vfsmount, or 0 if the hook does not tell
  __u64 address[2];
  __u16 port;
  __u8 has_address;
  __u8 in_syscall;  // other than io_uring_enter
  __u8 sends_iovecs;
  // A walk up from a file. It is kept here, since the verifier would follow each value of a number on the stack.
  __u32 found;
  __u64 dentry;
  __u64 child;
  __u64 mount;  // struct mount
};

MAP(tasks, HASH, 0, DIO_MAX_GUARDED_TASKS, __u64, struct guarded_task);
MAP(cgroups, HASH, 0, DIO_MAX_GUARDED_CGROUPS, __u64, __u8);

static const struct guarded_task new_task;
static const struct guarded_task running_task = {.in_syscall = true};

INLINE struct guarded_task* guarded_task_at(__u64 task) { return bpf_map_lookup_elem(&tasks, &task); }

CHECKED_ONCE int is_in_guarded_cgroup(__u64 task) {
  __u64 node = cgroup_node(task);
  for (int level = 0; level < MAX_CGROUP_DEPTH && node; level++) {
    const __u64 id = GET64(kernfs_node, node, id);
    if (bpf_map_lookup_elem(&cgroups, &id)) return true;
    node = cgroup_parent(node);
  }
  return false;
}

CHECKED_ONCE int adopt(__u64 task) {
  if (GET32(task_struct, task, tgid) == control.tracer_tgid) return 0;
  const bool makes_syscalls = !(GET32(task_struct, task, flags) & PF_IO_WORKER);
  const long problem = bpf_map_update_elem(&tasks, &task, makes_syscalls ? &running_task : &new_task, BPF_NOEXIST);
  if (!problem) control.adopted = true;
  if (problem == -E2BIG) control.overflowed = true;
  return problem == -E2BIG;
}

// Null if it is not guarded. One that enters a guarded cgroup and finds no room is killed.
INLINE struct guarded_task* current_guarded_task(void) {
  const __u64 task = bpf_get_current_task();
  struct guarded_task* known = guarded_task_at(task);
  if (known || !settings.by_cgroup || !is_in_guarded_cgroup(task)) return known;
  if (adopt(task)) bpf_send_signal(SIGKILL);
  return guarded_task_at(task);
}

INLINE __u64 argument_at(const __u64* arguments, int index) { return PEEK(__u64, arguments + index); }

// Threads, io_uring's workers and its SQPOLL thread are all born here.
SEC("lsm/task_alloc")
int on_task_alloc(const __u64* arguments) {
  const __u64 child = argument_at(arguments, 0);
  if (!current_guarded_task()) return 0;
  if (bpf_map_update_elem(&tasks, &child, &new_task, BPF_ANY)) return -EAGAIN;
  return 0;
}

SEC("lsm/task_free")
int on_task_free(const __u64* arguments) {
  const __u64 task = argument_at(arguments, 0);
  if (guarded_task_at(task)) bpf_map_delete_elem(&tasks, &task);
  return 0;
}

SEC("iter/task")
int adopt_tasks(const __u64* context) {
  const __u64 task = GET64(bpf_iter__task, (__u64)context, task);
  if (!task) return 0;
  if (control.takes_all || guarded_task_at(GET64(task_struct, task, group_leader)) ||
      guarded_task_at(GET64(task_struct, task, real_parent)) || (settings.by_cgroup && is_in_guarded_cgroup(task))) {
    adopt(task);
  }
  return 0;
}

SEC("raw_tp/sys_enter")
int on_syscall(const __u64* arguments) {
  const __u32 io_uring_enter = 426;  // everywhere, and x32 adds a high bit
  struct guarded_task* task = current_guarded_task();
  if (!task) return 0;
  task->request = 0;
  task->in_syscall = (__u16)arguments[1] != io_uring_enter;
  return 0;
}

// Requests that waited run after this, on the way out of any system call.
SEC("raw_tp/sys_exit")
int on_syscall_exit(const __u64* arguments) {
  struct guarded_task* task = guarded_task_at(bpf_get_current_task());
  if (task) task->in_syscall = false;
  return 0;
}

INLINE int begin_issue(const __u64* arguments) {
  struct guarded_task* task = current_guarded_task();
  if (!task) return 0;
  const __u64 request = argument_at(arguments, 0);
  task->request = request;
  ONCE(task->request_slot) = (__u64)arguments;
  if (!HAS_FIELD(io_async_rw, s)) return 0;
  const __u8 opcode = PEEK(__u8, request + OFFSET(io_kiocb, opcode));
  if (opcode == IORING_OP_READV || opcode == IORING_OP_WRITEV) task->sends_iovecs = true;
  return 0;
}

INLINE int end_issue(void) {
  struct guarded_task* task = guarded_task_at(bpf_get_current_task());
  if (task) task->request = 0;
  return 0;
}

SEC("fentry/io_issue_sqe")
int on_issue(const __u64* arguments) { return begin_issue(arguments); }
SEC("fexit/io_issue_sqe")
int on_issue_end(const __u64* arguments) { return end_issue(); }
// Newer kernels issue a multishot request again without io_issue_sqe.
SEC("fentry/io_poll_issue")
int on_reissue(const __u64* arguments) { return begin_issue(arguments); }
SEC("fexit/io_poll_issue")
int on_reissue_end(const __u64* arguments) { return end_issue(); }

// The request that the current task is executing, or 0 if there is none or it is not known. The kernel skips an fentry
// or fexit program while a preempted task is inside it, so a note counts only if the stack still bears it out.
INLINE __u64 current_request(const struct guarded_task* task) {
  const __u64 self = bpf_get_current_task();
  const __u64 working_on = GET32(task_struct, self, flags) & PF_IO_WORKER ? request_of_worker(self) : 0;
  if (working_on) return working_on;
  return task->request_slot > task->frame && PEEK(__u64, task->request_slot) == task->request ? task->request : 0;
}
