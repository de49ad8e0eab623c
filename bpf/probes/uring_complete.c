// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The hooks on the progress and completion of requests. A completion can be posted long after the request's work ended:
// after the rest of its batch has run, or when the program next asks for completions.
#include "lib/aio.h"
#include "lib/chains.h"
#include "lib/rules.h"

// The end of direct I/O to a file on ext4, XFS or btrfs, from Linux 6.4 on, often in an interrupt. Both io_uring's
// request and AIO's begin with their struct kiocb.
SEC("raw_tp/iomap_dio_complete")
int on_direct_io_end(const __u64* arguments) {
  const __u64 kiocb = arguments[0];
  struct request* request = request_at(kiocb);
  if (!request && settings.follows_aio && HAS_FIELD(mm_struct, ioctx_table)) {
    request = request_at(aio_key(GET64(aio_kiocb, kiocb, ki_ctx), GET64(aio_kiocb, kiocb, ki_res.obj),
                                 GET64(aio_kiocb, kiocb, ki_res.data)));
  }
  if (!request || request->ring_flags & IORING_SETUP_IOPOLL) return 0;
  // Linux 6.6 to 6.18 leave this step of a write to the submitter, who takes it when posting the completion.
  if (HAS_FIELD(kiocb, dio_complete) && request->context && request->call.plan.traits & DIO_WRITES &&
      request->owner == (__u32)bpf_get_current_pid_tgid()) {
    return 0;
  }
  request->done_ns = bpf_ktime_get_ns();
  return 0;
}

SEC("raw_tp/io_uring_cqring_wait")
int on_uring_wait(const __u64* arguments) {
  struct task_struct* task = bpf_get_current_task_btf();
  struct task_state* state = mark_of(task->pid) ? bpf_task_storage_get(&states, task, 0, 0) : 0;
  if (!state) return 0;
  state->submitting = 0;
  const __u64 context = arguments[0];
  const bool wakes_on_each = (int)arguments[1] <= 1 || !posts_only_when_asked(GET32(io_ring_ctx, context, flags));
  state->ring_wait = (struct ring_wait){.context = context, .switches = task->nvcsw, .wakes_on_each = wakes_on_each};
  struct uring_info* info = bpf_map_lookup_elem(&uring_info, &context);
  if (info) info->watched = wakes_on_each;
  return 0;
}

// The rest of a chain runs in the worker that its head went to, without being queued.
INLINE bool is_uring_worker(void) {
  const __u64 task = bpf_get_current_task();
  const __u64 iou_wrk = 0x2d6b72772d756f69;  // "iou-wrk-", where the SQPOLL thread is "iou-sqp-"
  return GET32(task_struct, task, flags) & PF_IO_WORKER && PEEK(__u64, task + OFFSET(task_struct, comm)) == iou_wrk;
}

#define MAX_TICK_NS 10000000
// Task work that was held up by a system call runs within this of the call's exit.
#define AFTER_CALL_NS 50000

// How long a completion that the current task is posting could have been ready.
INLINE __u64 posting_uncertainty(const struct request* request, __u64 now) {
  struct task_struct* task = bpf_get_current_task_btf();
  const struct task_state* state = request->done_ns ? 0 : bpf_task_storage_get(&states, task, 0, 0);
  if (!state || is_uring_worker()) return 0;
  const struct dio_record* call = &state->call.record.head;
  const __u64 began = request->turn_ns ? request->turn_ns : request->call.record.head.time_ns;
  if (state->call.active && state->call.plan.traits & DIO_ON_RING) {
    const struct ring_wait* wait = &state->ring_wait;
    if (wait->context == request->context && wait->switches != task->nvcsw) return wait->wakes_on_each ? 0 : ~0ULL;
    if (began >= state->submitted_ns && state->submitted_ns >= call->time_ns) return 0;  // nothing has run since
  }
  if (posts_only_when_asked(request->ring_flags)) return ~0ULL;
  // Any other ring interrupts its task, except inside a system call; a cooperative one waits for the next interrupt.
  if (state->call.active || now - (call->time_ns + call->duration_ns) < AFTER_CALL_NS) return now - call->time_ns;
  return request->ring_flags & IORING_SETUP_COOP_TASKRUN ? MAX_TICK_NS : 0;
}

SEC("raw_tp/io_uring_queue_async_work")
int on_uring_worker(const __u64* arguments) {
  struct request* request = request_at(arguments[0]);
  if (!request) return 0;
  struct dio_long_record* record = &request->call.record;
  if (settings.follows_waits) {
    request->queued_ns = bpf_ktime_get_ns();
    if (record->mode == DIO_POLL) record->threadless_wait = request->queued_ns - record->head.time_ns;
  }
  record->mode = DIO_WORKER;
  request->done_ns = 0;  // of a first attempt
  request->bio_ns = 0;
  return 0;
}

SEC("raw_tp/io_uring_poll_arm")
int on_uring_poll(const __u64* arguments) {
  struct request* request = request_at(arguments[0]);
  if (request && request->call.record.mode == DIO_INLINE) request->call.record.mode = DIO_POLL;
  return 0;
}

// The file that an open, socket or accept made, as a descriptor or in the ring's table.
INLINE void note_new_file(struct request* request, __s32 result) {
  struct dio_long_record* record = &request->call.record;
  const __u32 wanted_slot = record->args[5];
  const __u32 slot = wanted_slot == IORING_FILE_INDEX_ALLOC ? result : wanted_slot - 1;
  const __u64 file = wanted_slot ? registered_file(request->context, slot) : file_of_fd(request->call.task, result);
  if (request->call.plan.traits & DIO_ACCEPTS) {
    request->held_files[1] = file;
    return;
  }
  request->held_files[0] = file;
  record->registered = wanted_slot != 0;
  if (wanted_slot) record->head.fd = slot;
}

// An event for a completion that has no request to go with it.
JOB send_bare_completion(struct task_state* state, __u16 kind, __u32 ring, const struct io_uring_cqe* cqe) {
  const __u64 now = bpf_ktime_get_ns();
  struct request* request = kind ? draft_request(state, current_draft(), now) : 0;
  if (!request) return 0;
  struct call* call = &request->call;
  __builtin_memset(&call->plan, 0, sizeof call->plan);
  call->plan.call = kind;
  reset_call(call, bpf_get_current_task());
  call->record.head.flags = DIO_NO_ENTRY | (cqe->flags & IORING_CQE_F_MORE ? DIO_MORE : 0);
  call->record.head.time_ns = now;
  call->record.head.cpu = bpf_get_smp_processor_id();
  call->record.head.ret = cqe->res;
  call->record.args[DIO_USER_DATA] = cqe->user_data;
  call->record.ring = ring;
  return send_request(request, current_ring());
}

// Each completion of a multishot request is an event, which runs from the one before.
JOB report_multishot(struct task_state* state, __u64 context, const struct io_uring_cqe* cqe) {
  if (!(cqe->flags & IORING_CQE_F_MORE)) return 0;  // a message from another ring
  const __u32 ring = ring_number(context);
  const __u64 key = multishot_key(ring, cqe->user_data);
  const struct multishot* multishot = bpf_map_lookup_elem(&multishots, &key);
  struct request* request = multishot ? request_at(multishot->key) : 0;
  if (!request) return send_bare_completion(state, settings.multishot_call, ring, cqe);
  struct request* copy = copy_request(request);
  if (!copy) {
    count_loss(DIO_NO_MEMORY);
    return 0;
  }
  const __u64 now = bpf_ktime_get_ns();
  request->call.record.head.time_ns = now;
  set_result(copy, cqe->res, now, posting_uncertainty(copy, now));
  copy->call.record.head.flags |= DIO_MORE;
  copy->call.record.head.cpu = bpf_get_smp_processor_id();
  if (cqe->res >= 0 && copy->call.plan.traits & DIO_ACCEPTS) note_new_file(copy, cqe->res);
  finalize_request(copy);
  return send_request(copy, current_ring());
}

INLINE bool is_simple_request(const struct request* request) {
  const struct call* call = &request->call;
  return !call->text_sizes[0] && !call->text_sizes[1] && !call->files[0].described && !call->files[1].described &&
         !request->multishot;
}

INLINE void settle_waits(struct request* request, bool in_worker, __u64 now) {
  struct task_state* state = bpf_task_storage_get(&states, bpf_get_current_task_btf(), 0, 0);
  if (!state) return;
  // A buffered read that ended while it was being submitted only started readahead.
  if (!request->call.record.direct && (request->ended_inline || state->submitting == request->key)) request->bio_ns = 0;
  if (!in_worker) return;
  note_worker(request, &state->sleeper);
  state->sleeper.seen_ns = now;
}

SEC("raw_tp/io_uring_complete")
int on_uring_complete(const __u64* arguments) {
  const __u64 key = arguments[1];
  if (!key) {
    if (mark_of(bpf_get_current_task_btf()->pid)) jump_to_slow_path(arguments, JOB_URING_MULTISHOT);
    return 0;
  }
  struct request* request = request_at(key);
  if (!request) {
    // It can be one that the filters leave out, in a chain with others that they do not.
    if (mark_of(bpf_get_current_task_btf()->pid)) advance_chain(key, 0, bpf_ktime_get_ns());
    return 0;
  }
  struct call* call = &request->call;
  // The address can be in use again, by a zero-copy notification or by a task that is not traced.
  if (GET64(io_kiocb, key, ctx) != request->context || PEEK(__u8, key + OFFSET(io_kiocb, opcode)) != request->opcode ||
      GET64(io_kiocb, key, cqe.user_data) != call->record.args[DIO_USER_DATA] || !claim_request(request)) {
    return 0;
  }
  const __s32 result = GET32(io_kiocb, key, cqe.res);
  const __u64 now = bpf_ktime_get_ns();
  // The first of a batch to be posted dates the end of its last.
  if (request->ended_inline &&
      GET64(io_ring_ctx, request->context, submit_state.compl_reqs.first) == key + OFFSET(io_kiocb, comp_list)) {
    note_inline_end(request->context, now);
  }
  const bool in_worker = is_uring_worker();
  if (in_worker) call->record.mode = DIO_WORKER;
  if (settings.follows_waits && (in_worker || request->bio_ns)) settle_waits(request, in_worker, now);
  set_result(request, result, now, posting_uncertainty(request, now));

  // A linked request gets its file when its turn comes, perhaps from an open before it in the chain.
  const bool holds_its_file =
      call->plan.fd[0] == 0 && call->plan.path[0] == DIO_NO_ARG && !(call->plan.traits & DIO_REPLACES);
  const __u64 file = holds_its_file ? GET64(io_kiocb, key, file) : 0;
  const struct file_ref* ref = &call->files[0];
  if (file && (request->openers[0] || (!ref->described && (file != ref->file || !ref->dentry))))
    attach_file(request, 0, file);
  if (request->offset_open && file && result >= 0) {
    call->record.head.offset = GET64(kiocb, key, ki_pos) - result;
    // Not every driver of direct I/O advances the position.
    if (!call->record.direct) call->record.head.flags &= ~DIO_OFFSET_UNCERTAIN;
  }
  if (result >= 0 && call->plan.traits & (DIO_OPENS | DIO_ACCEPTS)) note_new_file(request, result);
  advance_chain(key, request->held_files[0] | request->held_files[1], now);
  if (is_simple_request(request) && !(settings.path_rules && request->open_rules)) {
    end_simple_request(request);
    return 0;
  }
  jump_to_slow_path(arguments, JOB_URING_END);
  drop_stashes(request);
  delete_request(request);
  return 0;
}

JOB end_claimed_request(__u64 key) {
  struct request* request = request_at(key);
  if (!request || !restore_request(request)) return 0;
  if (settings.path_rules) apply_path_rules(request);
  send_request(request, current_ring());
  delete_request(request);
  return 0;
}

SEC("raw_tp/io_uring_cqe_overflow")
int on_uring_overflow(const __u64* arguments) {
  const __u64 context = arguments[0];
  struct uring_info* info = bpf_map_lookup_elem(&uring_info, &context);
  if (!info) return 0;
  info->overflowed_ns = bpf_ktime_get_ns();
  if (settings.overflow_call && mark_of(bpf_get_current_task_btf()->pid))
    jump_to_slow_path(arguments, JOB_URING_OVERFLOW);
  return 0;
}

// A new ring can have the address of one that is gone.
SEC("raw_tp/io_uring_create")
int on_uring_create(const __u64* arguments) {
  const __u64 context = arguments[1];
  bpf_map_delete_elem(&uring_info, &context);
  __sync_fetch_and_add(&rings_created, 1);
  return 0;
}

// When a request with IOSQE_CQE_SKIP_SUCCESS fails, this is the only sign of the end of those that follow it.
SEC("raw_tp/io_uring_fail_link")
int on_uring_cancel(const __u64* arguments) {
  struct request* request = request_at(arguments[1]);
  if (!request) return 0;
  request->done_ns = bpf_ktime_get_ns();
  request->cancelled = true;
  return 0;
}
