// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The hooks on every system call's entry and exit, and on the release of a file, which can come after the exit.
#include "lib/aio.h"
#include "lib/faults.h"

// The time that a thread loses to releasing a file, as when it drops the last reference to a large deleted one. The
// kernel does that as task work, after the exit hook, except for close from Linux 6.6 on. The only tracepoint at its
// end is the one for freeing the file's memory, so the call's event waits for that.

// The objects whose freeing a task awaits. Every other free of the machine leaves the hook after one load.
#define AWAITED_SLOTS 4096
__u64 awaited[AWAITED_SLOTS];

INLINE __u64* awaited_slot(__u64 object) { return &awaited[MASKED(mix(0, object), AWAITED_SLOTS - 1)]; }

#define MAX_TASK_WORKS (1 << 20)

// Works run in the order of their list, so the last file there is the last to be released.
static long work_step(__u64 step, struct task_state** context) {
  struct task_state* state = *context;
  const __u64 work = state->address;
  if (!work) return 1;
  state->address = GET64(callback_head, work, next);
  __u64 file = work;
  if (HAS_FIELD(file, f_rcuhead)) {
    file -= OFFSET(file, f_rcuhead);
  } else {
    file -= OFFSET(file___since_6_8, f_task_work);
  }
  const __u64 inode = GET64(file, file, f_inode);
  const __u64 dentry = GET64(file, file, f_path.dentry);
  if (inode && GET64(dentry, dentry, d_inode) == inode) state->releasing = file;
  return 0;
}

// For the current task's call, at its exit. True if its event has to wait.
CHECKED_ONCE int await_release(struct task_state* state) {
  if (!state) return false;
  struct call* call = &state->call;
  state->address = GET64(task_struct, call->task, task_works);
  if (!state->address || call->record.head.flags & DIO_NO_ENTRY || call->plan.traits & DIO_SILENT) return false;
  state->releasing = 0;
  struct task_state* context = state;
  bpf_loop(MAX_TASK_WORKS, work_step, &context, 0);
  if (!state->releasing) return false;
  // Older kernels free the file itself only after a grace period, and its security blob at once.
  if (HAS_FIELD(file, f_rcuhead))
    state->releasing = HAS_FIELD(file, f_security) ? GET64(file, state->releasing, f_security) : 0;
  if (!state->releasing || __sync_val_compare_and_swap(awaited_slot(state->releasing), 0, state->releasing)) {
    call->record.head.flags |= DIO_DURATION_UNCERTAIN;
    return false;
  }
  call->record.head.flags |= DIO_RELEASING;
  ONCE(call->active) = true;
  return true;
}

// An io_uring completion can run as task work too, and use the task's path buffers.
INLINE void drop_if_overwritten(struct file_ref* ref, int which) {
  const struct path_buffer* path = ref->described ? current_path_buffer(which) : 0;
  if (path && path->key != ref->key) ref->dentry = 0;
}

SEC("raw_tp/kmem_cache_free")
int on_free(const __u64* arguments) {
  const __u64 object = arguments[1];
  if (ONCE(*awaited_slot(object)) != object || !object) return 0;
  ONCE(*awaited_slot(object)) = 0;
  struct task_state* state = bpf_task_storage_get(&states, bpf_get_current_task_btf(), 0, 0);
  if (!state || state->releasing != object) return 0;
  struct call* call = &state->call;
  if (!call->active || !(call->record.head.flags & DIO_RELEASING)) return 0;
  ONCE(call->active) = false;
  call->record.head.duration_ns = bpf_ktime_get_ns() - call->record.head.time_ns;
  jump_to_slow_path(arguments, JOB_RELEASE);
  return 0;
}

JOB report_release(struct task_state* state) {
  drop_if_overwritten(&state->call.files[0], 0);
  drop_if_overwritten(&state->call.files[1], 1);
  end_call(state);
  return 0;
}

// The reads and writes that a task has completed.
INLINE __u64 transfers_of(const struct task_struct* task) {
  return HAS_FIELD(task_io_accounting, syscr) ? task->ioac.syscr + task->ioac.syscw : 0;
}

SEC("tp_btf/sys_enter")
int BPF_PROG(on_enter, struct pt_regs* regs, long number) {
  struct task_struct* task = bpf_get_current_task_btf();
  if (!targets_are_open() && !mark_of(task->pid)) return 0;
  if (is_foreign_call(task, number)) {
    if (current_mark(task->pid)) count_loss(DIO_UNSUPPORTED_ABI);
    return 0;
  }
  const struct dio_plan* plan = plan_for(regs, number);
  if (!plan || (targets_are_open() && !current_mark(task->pid))) return 0;
  struct task_state* state = STORAGE_OF(&states, task);
  if (!state) return 0;  // the exit counts it, if it fares no better

  struct call* call = &state->call;
  if (call->active) count_loss(DIO_MISSED_EXIT);
  ONCE(call->active) = false;
  init_call(call, plan, regs, bpf_get_current_task());
  if (call->plan.traits & DIO_ONE_FD) {
    resolve_fd(call, &call->files[0], STORE_ADDRESS(state->address, task->files), call->record.head.fd);
  } else {
    begin_call(call);
    if (settings.follows_aio && call->plan.traits & (DIO_SUBMITS | DIO_REAPS)) begin_aio(state);
  }
  call->number = number;
  call->read_bytes = disk_bytes_read(task);
  call->transfers = transfers_of(task);

  // The clock is read last here and first at exit, which keeps the tracer's own work out of the latency.
  __u64 now = bpf_ktime_get_ns();
  if (!is_fresh(&state->identity, task, now)) {
    refresh_identity(&state->identity, call->task, now);
    now = bpf_ktime_get_ns();
  }
  ONCE(call->record.head.time_ns) = now;
  ONCE(call->active) = true;
  return 0;
}

// The kernel can skip a hook while another task is preempted inside it. If it skipped an exit and the next entry, the
// saved call is not this one: its registers differ, or the task has completed more than one transfer since.
INLINE bool is_same_call(const struct call* call, const struct task_struct* task, const struct pt_regs* regs,
                         __u64 number) {
  if (call->number != number || !has_arguments(regs, call->record.args)) return false;
  if (!(call->plan.traits & (DIO_READS | DIO_WRITES)) || transfers_of(task) - call->transfers <= 1) return true;
  // eCryptfs counts its own transfers to the filesystem beneath.
  const __u64 sb = GET64(inode, call->files[0].inode, i_sb);
  return GET64(super_block, sb, s_magic) == ECRYPTFS_SUPER_MAGIC;
}

// The kernel notes the calls that a task's seccomp filters allow whatever their arguments.
INLINE bool is_always_allowed(__u64 task, __u64 number) {
  if (!HAS_FIELD(seccomp_filter, cache.allow_native)) return false;
  const __u64 filter = GET64(task_struct, task, seccomp.filter);
  return PEEK(__u64, filter + OFFSET(seccomp_filter, cache.allow_native) + number / 64 * 8) >> number % 64 & 1;
}

// The record's flags for a call whose exit came without an entry, as when seccomp keeps it from running: that acts
// before the entry hook. `state` still holds the task's previous call.
INLINE __u32 seccomp_verdict(const struct task_state* state, const struct pt_regs* regs, __s64 ret) {
  const __u64 task = bpf_get_current_task();
  const __u32 mode = seccomp_mode(task);
  if (!mode) return 0;
  const bool signalled = GET64(task_struct, task, pending.signal) >> (SIGSYS - 1) & 1;
  if (mode == SECCOMP_MODE_DEAD || (signalled && ret == rolled_back_result(regs))) return DIO_NOT_RUN | DIO_NO_RESULT;
  const bool traced_at_entry = state->call.task || GET64(task_struct, task, start_time) > control.marked_ns;
  return traced_at_entry && !control.detaching && !is_always_allowed(task, call_number(regs)) ? DIO_NOT_RUN : 0;
}

INLINE bool is_being_killed(__u64 task) { return GET64(task_struct, task, pending.signal) >> (SIGKILL - 1) & 1; }

SEC("tp_btf/sys_exit")
int BPF_PROG(on_exit, struct pt_regs* regs, long ret) {
  struct task_struct* task = bpf_get_current_task_btf();
  if (!mark_of(task->pid)) return 0;
  const long number = call_number(regs);
  if (settings.stacks && maps_code(regs, number)) note_new_code(task);
  const struct dio_plan* plan = plan_for(regs, number);
  if (!plan || is_foreign_call(task, number)) return 0;
  const __u64 now = bpf_ktime_get_ns();
  struct task_state* state = STORAGE_OF(&states, task);
  if (!state) {
    count_loss(DIO_NO_MEMORY);
    return 0;
  }

  struct call* call = &state->call;
  struct dio_record* head = &call->record.head;
  const bool was_active = call->active;
  ONCE(call->active) = false;
  if (was_active && is_same_call(call, task, regs, number)) {
    head->ret = ret;
    head->duration_ns = now - head->time_ns;
  } else {
    if (was_active) count_loss(DIO_MISSED_EXIT);
    if (plan->traits & DIO_ONLY_FAILURES && ret == 0) return 0;
    init_call_at_exit(state, plan, regs, ret, seccomp_verdict(state, regs, ret));
  }
  if (ret < 0 && (ret == -EINTR || is_restart(ret)) && is_being_killed(call->task)) {
    head->flags |= DIO_UNFINISHED;
    head->ret = 0;
  }
  if (!(call->plan.traits & DIO_ONE_FD)) {
    if (settings.follows_aio && call->plan.traits & (DIO_SUBMITS | DIO_REAPS)) finish_aio(state);
    if (call->plan.traits & DIO_ON_RING) {
      end_ring_wait(&state->ring_wait);
      state->submitting = 0;
    }
    if (call->plan.mapped != DIO_NO_ARG) begin_call(call);
    if (call->plan.traits & DIO_CLOSES && await_release(state)) return 0;
  }
  head->cpu = bpf_get_smp_processor_id();
  if (passes_result_filters(head)) {
    if (call->plan.traits & DIO_ONE_FD) {
      finish_one_fd(state, task, ring_of(head->cpu));
    } else {
      finish_call(state, ring_of(head->cpu));
    }
  }
  if (follows_faults() && state->fault.pending) report_own_fault(state);
  return 0;
}
