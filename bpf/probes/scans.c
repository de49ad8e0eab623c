// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The programs that the tracer runs itself: one that tells the others who it is, and a walk over all tasks, which
// marks running targets, or reports the calls in flight, the faults and the times of those marked.
#include "lib/aio.h"
#include "lib/faults.h"
#include "lib/thread_times.h"
#include "lib/waits.h"

SEC("raw_tp")
int identify_tracer(void* context) {
  const __u64 task = bpf_get_current_task();
  const __u64 pid = GET64(task_struct, task, thread_pid);
  control.pid_level = GET32(pid, pid, level);
  control.pid_namespace = GET64(upid, upid_at(pid, control.pid_level), ns);
  control.tracer_tgid = GET32(task_struct, task, tgid);
  control.clock_ns = bpf_ktime_get_ns();
  return 0;
}

// A task is found through its parent's mark, so the tracer repeats the walk until it marks no more.
CHECKED_ONCE __u32 mark_for(__u64 task) {
  if (!may_trace(task)) return UNTRACED;
  const __u64 parent = GET64(task_struct, task, real_parent);
  if (is_wanted(DIO_TARGET_PROCESS, visible_pid(task)) ||
      mark_of(GET32(task_struct, parent, pid)) == WITH_DESCENDANTS) {
    return WITH_DESCENDANTS;
  }
  const __u32 matched = targets_are_open() ? match_open_targets(task) : UNTRACED;
  return matched != WITH_DESCENDANTS && is_wanted(DIO_TARGET_THREAD, visible_tid(task)) ? THREAD_ONLY : matched;
}

// A task that is asleep when it is marked is taken to have left the CPU then.
INLINE void adopt_sleep(struct task_struct* task) {
  struct task_state* state = settings.follows_waits ? bpf_task_storage_get(&states, task, 0, 0) : 0;
  if (!state || !task->__state || state->sleeper.left_ns) return;
  state->sleeper.facts = facts_of_state(task);
  state->sleeper.kind = state->sleeper.facts & DIO_INTERRUPTIBLE ? DIO_ASLEEP : DIO_IN_STORAGE;
  state->sleeper.left_ns = state->sleeper.reported_ns;
}

INLINE void mark_if_wanted(struct task_struct* task, __u64 address) {
  const __u32 mark = mark_for(address);
  const __u32 before = mark_of(task->pid);
  if (mark <= before || task->flags & PF_EXITING) return;
  start_tracing(task, mark);
  if (!before) adopt_sleep(task);
  control.scan_count++;
  control.marked_ns = bpf_ktime_get_ns();
  if (ONCE(task->flags) & PF_EXITING) clear_mark(task->pid);  // its exit hook may have run meanwhile
}

#define COPY_STORAGE(map, task)                                                        \
  ({                                                                                   \
    typeof(*(map).value)* theirs = bpf_task_storage_get(&(map), task, 0, 0);           \
    typeof(theirs) ours = theirs ? STORAGE_OF(&(map), bpf_get_current_task_btf()) : 0; \
    if (ours) bpf_probe_read_kernel(ours, sizeof *ours, theirs);                       \
    ours != 0;                                                                         \
  })

// For a path whose page was not resident at entry. While the task looks it up, the kernel has a copy.
INLINE void read_path_in_lookup(struct call* call) {
  const __u64 lookup = GET64(task_struct, call->task, nameidata);
  struct text_buffer* text = lookup ? current_text_buffer(0) : 0;
  if (!text) return;
  const __u64 name = GET64(nameidata, lookup, name);
  const long size = bpf_probe_read_kernel_str(text->bytes, DIO_TEXT_BYTES, (const void*)GET64(filename, name, name));
  if (size <= 0) return;
  call->text_sizes[0] = size;
  call->is_absolute[0] = text->bytes[0] == '/';
}

// Makes a copy, since the task can go on at any moment. False if it is in no call that is old enough.
INLINE bool copy_call(struct task_struct* task, const struct task_state* theirs, struct call* call, __u64 now) {
  const __u64 began = ONCE(theirs->call.record.head.time_ns);
  if (!ONCE(theirs->call.active) || began + control.slow_ns > now) return false;
  bpf_probe_read_kernel(call, sizeof *call, &theirs->call);
  call->active = false;
  if (call->text_sizes[0] && !COPY_STORAGE(texts, task)) call->text_sizes[0] = 0;
  if (call->text_sizes[1] && !COPY_STORAGE(texts2, task)) call->text_sizes[1] = 0;
  if (call->files[0].described && !COPY_STORAGE(paths, task)) call->files[0].dentry = 0;
  if (call->files[1].described && !COPY_STORAGE(paths2, task)) call->files[1].dentry = 0;
  return ONCE(theirs->call.active) && ONCE(theirs->call.record.head.time_ns) == began;
}

// A task that has not been seen to enter a call, and is in one, has been in it since before it was marked. That is
// often why someone attaches. Its time counts from then.
INLINE bool adopt_call(struct task_struct* task, __u64 address, struct call* call, __u64 now) {
  const struct pt_regs* regs = (const struct pt_regs*)bpf_task_pt_regs(task);
  const long number = call_number(regs);
  const struct dio_plan* plan = plan_for(regs, number);
  if (!plan || !is_inside_call(regs) || is_foreign_call(task, number) || task->flags & PF_IO_WORKER) return false;
  if (!control.marked_ns || task->start_time > control.marked_ns || control.marked_ns + control.slow_ns > now)
    return false;
  init_call(call, plan, regs, address);
  call->record.head.time_ns = control.marked_ns;
  call->read_bytes = disk_bytes_read(task);
  if (call->plan.traits & DIO_ONLY_FILES) return false;  // another task's mappings are not looked at
  if (call->plan.traits & DIO_REPLACES) return true;
  begin_file(call, 0);
  begin_file(call, 1);
  return true;
}

// Adds the time for which a task has been off the CPU so far. `ours->sleeper` is a copy of the task's.
INLINE void add_present_wait(struct task_struct* task, struct task_state* ours, struct dio_waits* waits, __u64 now) {
  if (ours->sleeper.left_ns) add_wait(waits, &ours->sleeper, sleep_key(task, &ours->sleeper, now), now);
}

INLINE bool report_call(struct task_struct* task, const struct task_state* theirs, struct task_state* ours) {
  struct call* call = &ours->call;
  const __u64 now = bpf_ktime_get_ns();
  const bool saw_entry = theirs && theirs->call.task;
  if (saw_entry) {
    if (!copy_call(task, theirs, call, now)) return false;
  } else {
    if (!adopt_call(task, ours->address, call, now)) return false;
    refresh_identity(&ours->identity, ours->address, now);
  }
  if (!call->text_sizes[0] && call->plan.path[0] != DIO_NO_ARG && call->plan.path[1] == DIO_NO_ARG)
    read_path_in_lookup(call);
  call->record.head.flags |= DIO_UNFINISHED;
  call->record.head.ret = 0;
  call->record.head.duration_ns = now - call->record.head.time_ns;
  call->record.head.cpu = task->thread_info.cpu;
  if (!passes_result_filters(&call->record.head)) return false;
  if (settings.follows_waits && theirs) {
    bpf_probe_read_kernel(&ours->waits, sizeof ours->waits, call->record.head.flags & DIO_WAITED ? &theirs->waits : 0);
    add_present_wait(task, ours, &ours->waits, now);
    call->record.head.flags |= DIO_WAITED;
  }
  if (theirs && theirs->last_stack_ns >= call->record.head.time_ns) call->record.stack = theirs->last_stack;
  if (!finalize_call(call)) return true;
  if (!saw_entry) call->record.head.flags |= DIO_NO_ENTRY;
  send_long(call, &ours->identity, &ours->waits, settings.scan_ring);
  return true;
}

// A fault that has not waited for this long is over.
#define FAULT_OVER_NS 100000000

// For a fault that hangs, or one after which its task has not reached a hook.
INLINE bool report_other_fault(struct task_struct* task, struct task_state* theirs, struct task_state* ours) {
  struct fault* fault = &ours->fault;
  if (!ONCE(theirs->fault.pending)) return false;
  bpf_probe_read_kernel(fault, sizeof *fault, &theirs->fault);
  const __u64 now = bpf_ktime_get_ns();
  const bool hangs = ours->sleeper.left_ns && ours->sleeper.in_fault;
  if (hangs) {
    if (fault->began_ns + control.slow_ns > now) return false;
    add_present_wait(task, ours, &fault->waits, now);
    fault->ended_ns = now;
    fault->switched = true;
  } else if ((!control.detaching && fault->ended_ns + FAULT_OVER_NS > now) || !claim_fault(&theirs->fault) ||
             ONCE(theirs->fault.began_ns) != fault->began_ns) {
    return false;
  }
  return report_fault(ours, ours->address, hangs, settings.scan_ring);
}

SEC("iter/task")
int scan(struct bpf_iter__task* context) {
  struct task_struct* task = context->task;
  if (!task || (control.scan != DIO_SCAN_MARK && !mark_of(task->pid))) return 0;
  struct task_state* ours = STORAGE_OF(&states, bpf_get_current_task_btf());
  if (!ours) return 0;
  const __u64 address = STORE_ADDRESS(ours->address, task);
  if (control.scan == DIO_SCAN_MARK) {
    mark_if_wanted(task, address);
    return 0;
  }
  if (task->flags & PF_EXITING) return 0;
  control.scan_count++;
  struct task_state* theirs =
      bpf_task_storage_get(&states, task, 0, task->maj_flt ? BPF_LOCAL_STORAGE_GET_F_CREATE : 0);
  bpf_probe_read_kernel(&ours->identity, sizeof ours->identity, theirs ? &theirs->identity : 0);  // or zeros
  if (settings.follows_waits)
    bpf_probe_read_kernel(&ours->sleeper, sizeof ours->sleeper, theirs ? &theirs->sleeper : 0);
  __u32 reported = report_call(task, theirs, ours);
  if (theirs) {
    if (follows_faults()) reported |= report_other_fault(task, theirs, ours);
    reported |= report_major_faults(ours, theirs, address, settings.scan_ring);
    if (settings.follows_waits && has_new_times(&ours->sleeper))
      reported |= report_times(ours, &theirs->sleeper, address, settings.scan_ring);
  }
  // A byte for each task with a record. The tracer reads a few at a time and empties the ring in between.
  const char byte = 0;
  if (reported) bpf_seq_write(context->meta->seq, &byte, sizeof byte);
  return 0;
}

// Runs before the last scan, since a call that hangs never reaches the hook that would take its stack.
SEC("iter.s/task")
int copy_hung_stacks(struct bpf_iter__task* context) {
  struct task_struct* task = context->task;
  if (!task || !mark_of(task->pid) || !task->__state || task->flags & (PF_EXITING | PF_IO_WORKER)) return 0;
  const struct pt_regs* regs = (const struct pt_regs*)bpf_task_pt_regs(task);
  if (!plan_for(regs, call_number(regs)) || !is_inside_call(regs)) return 0;
  struct task_state* state = STORAGE_OF(&states, task);
  if (!state) return 0;
  const __u64 address = STORE_ADDRESS(state->address, task);
  // Reading takes the address space's lock, and whatever holds the task up may hold that.
  const __u64 lock = GET64(task_struct, address, mm) + OFFSET(mm_struct, mmap_lock);
  state->last_stack_ns = bpf_ktime_get_ns();
  state->last_stack.id = PEEK(__u64, lock) & RWSEM_WRITER_OR_WAITERS ? 0 : copy_stack(task, address, false);
  state->last_stack.weight = 1;
  const char byte = 0;
  bpf_seq_write(context->meta->seq, &byte, sizeof byte);
  return 0;
}

// A walk over the kept requests, which the tracer runs with each scan. It gives up those whose end will not be seen,
// and reports the others that are slow.

// The walk stops when the scan ring is this full, and is run again once it has been emptied.
#define SWEEP_BYTES (256 << 10)

enum progress { RUNNING, NOT_KNOWN_TO_RUN, ENDED_UNSEEN };

INLINE enum progress progress_of(const struct request* request) {
  const __u64 context = request->context;
  const struct uring_info* info = context ? bpf_map_lookup_elem(&uring_info, &context) : 0;
  if (request->cancelled || (!mark_of(request->owner) && !mark_of(request->owner_process)) ||
      (request->call.record.request_flags & IOSQE_CQE_SKIP_SUCCESS && !request->awaits_turn) ||
      (info && info->overflowed_ns > request->call.record.head.time_ns)) {
    return ENDED_UNSEEN;
  }
  if (request->done_ns || request->awaits_turn) return NOT_KNOWN_TO_RUN;
  if (!context) return has_unseen_completions(request->aio_context) ? NOT_KNOWN_TO_RUN : RUNNING;
  return posts_only_when_asked(request->ring_flags) && !(info && info->watched) ? NOT_KNOWN_TO_RUN : RUNNING;
}

// True if the walk has to stop.
CHECKED_ONCE int sweep_request(struct request* request) {
  if (!request) return 0;
  const __u32 index = settings.scan_ring;
  void* ring = bpf_map_lookup_elem(&rings, &index);
  const __u64 began = request->call.record.head.time_ns;
  const __u64 now = bpf_ktime_get_ns();
  if (!ring || began + control.slow_ns > now) return 0;
  const __u64 filled = bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA);
  const enum progress progress = progress_of(request);
  if (progress == ENDED_UNSEEN || control.scan == DIO_SCAN_FINISH) {
    control.scan_count = filled > SWEEP_BYTES;
    if (filled > SWEEP_BYTES) return 1;
    if (!claim_request(request)) return 0;
    if (progress == ENDED_UNSEEN || request->done_ns || (progress != RUNNING && !request->context)) {
      set_unseen(request);
    } else {
      request->call.record.head.flags |= DIO_UNFINISHED | (progress == RUNNING ? 0 : DIO_DURATION_UNCERTAIN);
      set_end(request, now);
    }
    end_request(request, index);
    return 0;
  }
  // Of very many in flight, those that fit in a first walk are named.
  if (progress != RUNNING || control.scan != DIO_SCAN_REPORT || filled > SWEEP_BYTES / 2) return 0;
  struct request* copy = copy_request(request);
  if (!copy) return 0;
  copy->call.record.head.flags |= DIO_UNFINISHED;
  set_end(copy, now);
  finalize_request(copy);
  send_request(copy, index);
  return 0;
}

static long sweep_step(void* map, const void* key, struct request* request, void* context) {
  return ONCE(request->pending) ? MASKED(sweep_request(request), 1) : 0;
}

SEC("raw_tp")
int sweep(const __u64* arguments) {
  jump_to_slow_path(arguments, JOB_SWEEP);
  return 0;
}
