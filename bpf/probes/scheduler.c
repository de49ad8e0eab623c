// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The hooks that follow traced tasks off the CPU and back, and charge that time to the call, page fault or io_uring
// request that they are in. A call that never leaves the CPU meets none of them.
#include "lib/faults.h"
#include "lib/requests.h"
#include "lib/thread_times.h"

INLINE struct task_state* traced_state(struct task_struct* task) {
  return mark_of(task->pid) ? bpf_task_storage_get(&states, task, 0, 0) : 0;
}

// It runs after on_fork, which has marked the task.
SEC("tp_btf/task_newtask")
int BPF_PROG(on_new_task, struct task_struct* task) {
  struct sleeper* sleeper = mark_of(task->pid) ? start_sleeper(task) : 0;
  if (sleeper) sleeper->left_ns = sleeper->reported_ns;
  return 0;
}

SEC("raw_tp/page_fault_user")
int on_page_fault(const __u64* arguments) {
  struct task_state* state = traced_state(bpf_get_current_task_btf());
  if (!state) return 0;
  if (state->fault.pending) jump_to_slow_path(arguments, JOB_FAULT);
  state->fault.pending = false;
  begin_fault(&state->fault, arguments[0], arguments[2] & DIO_FAULT_WRITES);
  return 0;
}

JOB replace_fault(struct task_state* state, const __u64* arguments) {
  report_own_fault(state);
  begin_fault(&state->fault, arguments[0], arguments[2] & DIO_FAULT_WRITES);
  return 0;
}

// Where that tracepoint is missing, one of the next two takes its place. They cannot reach the slow path, which is
// another type of program. The kernel calls the function again after it has waited with the address space unlocked.
INLINE int enter_fault_handler(__u64 address, __u32 flags) {
  if ((flags & (FAULT_FLAG_USER | FAULT_FLAG_TRIED)) != FAULT_FLAG_USER) return 0;
  struct task_struct* task = bpf_get_current_task_btf();
  struct task_state* state = traced_state(task);
  if (!state) return 0;
  if (state->fault.pending) report_own_fault(state);
  begin_fault(&state->fault, address, flags & FAULT_FLAG_WRITE);
  return 0;
}

SEC("fentry/handle_mm_fault")
int on_fault_entry(const __u64* arguments) { return enter_fault_handler(arguments[1], arguments[2]); }

// Only for arm64, whose saved registers begin with the arguments.
SEC("kprobe/handle_mm_fault")
int on_fault_probe(const __u64* registers) { return enter_fault_handler(registers[1], registers[2]); }

SEC("raw_tp/contention_begin")
int on_lock_wait(const __u64* arguments) {
  const __u32 id = bpf_get_current_task_btf()->pid;
  if (!(arguments[1] & LCB_F_SPIN) && mark_of(id)) *lock_wait_of(id) = (struct lock_wait){arguments[0], id};
  return 0;
}

SEC("raw_tp/contention_end")
int on_lock_taken(const __u64* arguments) {
  const __u32 id = bpf_get_current_task_btf()->pid;
  struct lock_wait* wait = lock_wait_of(id);
  if (wait->lock == arguments[0] && wait->id == id) wait->lock = 0;
  return 0;
}

// Whether a task that is runnable is held back by its cgroup's quota. From Linux 6.18 on the kernel stops single tasks,
// as they return to user space.
INLINE bool is_throttled(const struct task_struct* task) {
  if (HAS_FIELD(task_struct, throttled)) return task->throttled;
  return HAS_FIELD(cfs_rq, throttle_count) && task->se.cfs_rq->throttle_count;
}

// Also notes when the worker took it up.
INLINE struct request* request_in_worker(struct task_struct* task, struct task_state* state, __u64 now) {
  if (!settings.hooks_uring || !(task->flags & PF_IO_WORKER)) return 0;
  const __u64 key = request_of_worker(STORE_ADDRESS(state->address, task));
  struct request* request = key ? request_at(key) : 0;
  if (request && state->sleeper.seen_ns) note_worker(request, &state->sleeper);
  state->sleeper.seen_ns = now;
  return request;
}

// For the current task, which is going to sleep in a call or fault that began then. Returns the file's type, or 0.
CHECKED_ONCE int add_io_facts(struct sleeper* sleeper, const struct file_ref* ref, __u64 began_ns) {
  if (!sleeper || !ref) return 0;
  if (sleeper->bio_ns >= began_ns) sleeper->facts |= sleeper->bio_fact;
  if (!ref->dentry) return 0;
  const __u8 type = type_of(ref->inode, magic_of(ref->inode));
  if (sleeper->facts & DIO_IOWAIT)
    sleeper->facts |= throttling_facts(bpf_get_current_task(), block_device_of(ref, type));
  return type;
}

CHECKED_ONCE int note_sleep_in_call(struct sleeper* sleeper, const struct call* call) {
  if (!sleeper || !call) return 0;
  const int type = add_io_facts(sleeper, &call->files[0], call->record.head.time_ns);
  const bool has_path = call->plan.path[0] != DIO_NO_ARG;
  const bool on_storage = has_path || type == DIO_TYPE_FILE || type == DIO_TYPE_DIR || type == DIO_TYPE_BLOCK;
  // An open can be waiting for the other end of a FIFO, and a copy for a socket.
  const bool may_be_idle = sleeper->facts & DIO_INTERRUPTIBLE && call->plan.traits & (DIO_OPENS | DIO_COPIES);
  if (on_storage && !may_be_idle) sleeper->kind = DIO_IN_STORAGE;
  if (call->plan.traits & (DIO_ON_RING | DIO_REAPS) && sleeper->facts & DIO_INTERRUPTIBLE)
    sleeper->kind = DIO_ON_REQUESTS;
  return 0;
}

// `preempted` is true only if the task was in the kernel.
INLINE void leave_cpu(struct task_struct* task, struct task_state* state, bool preempted, __u64 now) {
  struct sleeper* sleeper = &state->sleeper;
  struct fault* fault = &state->fault;
  const bool sleeps = !preempted && task->__state;
  const struct request* request = request_in_worker(task, state, now);
  sleeper->in_fault = follows_faults() && (sleeps || (preempted && fault->pending)) && may_be_in_fault(fault, task) &&
                      follow_fault(fault, task, now);
  if (sleeper->in_fault && !fault->switched) sample_fault(fault);
  sleeper->kind = DIO_RUNNABLE;
  sleeper->throttled = !sleeps && is_throttled(task);
  if (sleeps) {
    sleeper->facts = facts_of_state(task) | lock_facts(task->pid);
    sleeper->kind = sleeper->facts & DIO_IOWAIT || sleeper->in_fault ? DIO_IN_STORAGE : DIO_ASLEEP;
    if (sleeper->in_fault) {
      add_io_facts(sleeper, &fault->file, fault->began_ns);
      if (!(sleeper->facts & (DIO_ON_LOCK | DIO_INTERRUPTIBLE))) fault->blocked = true;
    } else if (request) {
      note_sleep_in_call(sleeper, &request->call);
    } else if (state->call.active) {
      note_sleep_in_call(sleeper, &state->call);
    }
  }
  ONCE(sleeper->left_ns) = now;
}

const struct dio_waits no_waits;

// Where the present wait belongs, if anywhere.
INLINE struct dio_waits* waits_of(struct task_struct* task, struct task_state* state, struct request* request,
                                  __u64 now) {
  if (request) {
    struct dio_record* head = &request->call.record.head;
    if (!(head->flags & DIO_WAITED) && bpf_map_update_elem(&request_waits, &request->key, &no_waits, BPF_ANY)) return 0;
    head->flags |= DIO_WAITED;
    return bpf_map_lookup_elem(&request_waits, &request->key);
  }
  if (follows_faults() && state->sleeper.in_fault) {
    if (!follow_fault(&state->fault, task, now)) return 0;
    state->fault.switched = true;
    return &state->fault.waits;
  }
  if (!state->call.active) return 0;
  if (!(state->call.record.head.flags & DIO_WAITED)) __builtin_memset(&state->waits, 0, sizeof state->waits);
  state->call.record.head.flags |= DIO_WAITED;
  return &state->waits;
}

INLINE void return_to_cpu(struct task_struct* task, struct task_state* state, __u64 now) {
  struct sleeper* sleeper = &state->sleeper;
  struct request* request = request_in_worker(task, state, now);
  if (sleeper->left_ns) {
    struct dio_waits* waits = waits_of(task, state, request, now);
    if (waits) add_wait(waits, sleeper, sleep_key(task, sleeper, now), now);
    add_times(sleeper->times, sleeper, now);
  }
  ONCE(sleeper->left_ns) = 0;
  sleeper->woken_ns = 0;
  sleeper->waker.tid = 0;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, bool preempted, struct task_struct* previous, struct task_struct* next) {
  if (!(mark_of(previous->pid) | mark_of(next->pid))) return 0;
  const __u64 now = bpf_ktime_get_ns();
  struct task_state* state = traced_state(previous);
  if (state) leave_cpu(previous, state, preempted, now);
  state = traced_state(next);
  if (state) return_to_cpu(next, state, now);
  return 0;
}

// Whether a hook runs for the current task, and not for an interrupt. `context` lies on the stack that is in use, and
// an interrupt has its own unless it came from user space. Kernel threads also run deferred interrupt work.
INLINE bool runs_for_task(struct task_struct* task, __u64 context) {
  return context - GET64(task_struct, bpf_get_current_task(), stack) < KERNEL_STACK_BYTES &&
         !(task->flags & PF_KTHREAD) && !entered_by_exception((const struct pt_regs*)bpf_task_pt_regs(task));
}

SEC("tp_btf/sched_waking")
int BPF_PROG(on_waking, struct task_struct* task) {
  struct task_state* state = traced_state(task);
  if (!state) return 0;
  struct sleeper* sleeper = &state->sleeper;
  sleeper->woken_ns = bpf_ktime_get_ns();
  sleeper->throttled = is_throttled(task);
  sleeper->waker.tid = 0;
  if (!sleeper->left_ns || sleeper->kind != DIO_IN_STORAGE || sleeper->facts & DIO_IOWAIT) return 0;
  // When an interrupt or a timer wakes a task, the current task is whichever was interrupted.
  const __u64 context = STORE_ADDRESS(sleeper->context, ctx);
  if (!runs_for_task(bpf_get_current_task_btf(), context)) return 0;
  const __u64 waker = bpf_get_current_task();
  sleeper->waker.pid = visible_pid(waker);
  sleeper->waker.tid = visible_tid(waker);
  read_name(sleeper->waker.name, waker);
  return 0;
}

// The tracer runs this for each stack that is new to it. Unlike /proc/kallsyms it needs no further privilege, and knows
// the modules that are loaded later.
struct dio_stack_names stack_names;

SEC("raw_tp")
int name_stack(const __u64* arguments) {
  const __u64 key = arguments[0];
  const struct stack* stack = bpf_map_lookup_elem(&stacks, &key);
  for (int frame = 0; frame < DIO_FRAMES; frame++) {
    char* name = stack_names.frames[frame];
    name[0] = 0;
    if (stack && stack->frames[frame]) BPF_SNPRINTF(name, DIO_FRAME_NAME, "%ps", stack->frames[frame]);
  }
  return 0;
}
