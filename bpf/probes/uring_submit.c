// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The hooks on the submission of io_uring requests. Tracepoints' arguments are taken by position, as only the first few
// are the same in every kernel.
#include "lib/chains.h"
#include "lib/rules.h"

// The tracepoint has no SQE, but the ring's head has only just passed it, and the program may not reuse it yet. That
// spares knowing each opcode's own struct in each kernel. A 128-byte entry among 64-byte ones is two back.
INLINE __u64 find_sqe(__u64 kernel_request, __u64 context) {
  const __u32 mask = GET32(io_ring_ctx, context, sq_entries) - 1;
  const __u64 order = GET64(io_ring_ctx, context, sq_array);
  const __u64 size = sizeof(struct io_uring_sqe) << (GET32(io_ring_ctx, context, flags) & IORING_SETUP_SQE128 ? 1 : 0);
  const __u8 opcode = PEEK(__u8, kernel_request + OFFSET(io_kiocb, opcode));
  for (__u32 back = 1; back <= 2; back++) {
    const __u64 position = (GET32(io_ring_ctx, context, cached_sq_head) - back) & mask;
    const __u64 index = order ? PEEK(__u32, order + position * 4) & mask : position;
    const __u64 sqe = GET64(io_ring_ctx, context, sq_sqes) + index * size;
    if (PEEK(__u8, sqe) == opcode &&
        PEEK(__u64, sqe + offsetof(struct io_uring_sqe, user_data)) == GET64(io_kiocb, kernel_request, cqe.user_data)) {
      return sqe;
    }
  }
  return 0;
}

// Lays a submission out as src/model/requests.cpp describes.
INLINE void decode_sqe(struct task_state* state, struct request* request, const struct io_uring_sqe* sqe) {
  struct dio_long_record* record = &request->call.record;
  const struct dio_plan* plan = &request->call.plan;
  record->ring = cached_ring_number(&state->last_ring, request->context);
  record->args[DIO_USER_DATA] = GET64(io_kiocb, request->key, cqe.user_data);
  record->args[0] = request->opcode < settings.uring_opcodes ? (__u64)sqe->fd : request->opcode;
  record->args[1] = sqe->addr;
  record->args[2] = plan->extra_kind == DIO_EXTRA_ADDRESS_IN ? sqe->off : sqe->len;
  // From Linux 6.11 on these have a length of 64 bits, in a field that used to be 0.
  if (request->opcode == IORING_OP_FADVISE && sqe->addr) record->args[2] = sqe->addr;
  if (request->opcode == IORING_OP_MADVISE && sqe->off) record->args[2] = sqe->off;
  record->args[3] = sqe->off;
  record->args[4] = (__u32)sqe->rw_flags;
  record->args[5] = plan->path[0] == 5 ? sqe->addr3 : sqe->file_index;
  record->request_flags = sqe->flags;
  record->mode = request->opcode == IORING_OP_POLL_ADD ? DIO_POLL : DIO_INLINE;

  // A copy's `fd` is its second file, and a close names a registered file as an open does, from 1.
  const int own = plan->traits & DIO_COPIES ? 1 : 0;
  if (sqe->flags & IOSQE_FIXED_FILE && plan->fd[0] != DIO_NO_ARG && plan->path[0] == DIO_NO_ARG) {
    request->registered |= 1 << own;
    *(own ? &request->held_files[1] : &request->held_files[0]) = registered_file(request->context, sqe->fd);
  }
  if (plan->traits & DIO_COPIES ? (__u32)sqe->rw_flags & SPLICE_F_FD_IN_FIXED
                                : plan->traits & DIO_REPLACES && sqe->file_index) {
    if (!own) record->args[0] = sqe->file_index - 1;
    request->registered |= 1;
    request->held_files[0] = registered_file(request->context, own ? sqe->file_index : sqe->file_index - 1);
  }
  record->registered = request->registered & 1;
}

// Whether a request can complete more than once.
INLINE bool is_multishot(const struct io_uring_sqe* sqe) {
  const __u32 bundle = 0x10;
  const __u32 timeout_multishot = 0x40;
  switch (sqe->opcode) {
    case IORING_OP_POLL_ADD: return sqe->len & IORING_POLL_ADD_MULTI;
    case IORING_OP_ACCEPT: return sqe->ioprio & IORING_ACCEPT_MULTISHOT;
    case IORING_OP_TIMEOUT: return (__u32)sqe->rw_flags & timeout_multishot;
    case IORING_OP_SEND: return sqe->ioprio & bundle;
    case IORING_OP_RECV:
    case IORING_OP_RECVMSG:
    case IORING_OP_RECV_ZC: return sqe->ioprio & IORING_RECV_MULTISHOT;
    default: return sqe->opcode == IORING_OP_READ_MULTISHOT;
  }
}

INLINE void add_multishot(struct request* request) {
  const __u64 key = multishot_key(request->call.record.ring, request->call.record.args[DIO_USER_DATA]);
  const struct multishot first = {.key = request->key, .count = 1};
  struct multishot* known = bpf_map_lookup_elem(&multishots, &key);
  if (known) {
    known->key = 0;
    __sync_fetch_and_add(&known->count, 1);
  }
  if (known || bpf_map_update_elem(&multishots, &key, &first, BPF_NOEXIST) == 0) request->multishot = key;
}

// Starts a draft from the kernel's request at `key`. `address` is that of its SQE, or 0 if that has to be
// found.
INLINE struct request* draft_submission(struct task_state* state, struct request* draft, __u64 key, __u64 address,
                                        __u64 now) {
  const __u64 context = GET64(io_kiocb, key, ctx);
  note_inline_end(context, now);
  struct request* request = draft_request(state, draft, now);
  if (!request || !state) return 0;
  state->submitted_ns = now;
  state->submitting = key;
  request->key = key;
  request->context = context;
  request->ring_flags = GET32(io_ring_ctx, context, flags);
  request->opcode = PEEK(__u8, address ? address : key + OFFSET(io_kiocb, opcode));
  set_plan(&request->call, plan_at(&settings.uring_plans[AT_MOST(request->opcode, DIO_URING_OPCODES)]));

  // Only a program that rewrites an entry while submitting it can hide it. It then has no file and no arguments.
  struct io_uring_sqe* sqe = &request->sqe;
  if (!address) address = find_sqe(key, context);
  if (bpf_probe_read_kernel(sqe, sizeof *sqe, (const void*)address)) sqe->fd = -1;

  struct chain* chain = &state->chain;
  if (!GET64(io_ring_ctx, context, submit_state.link.head)) {
    chain->open_count = 0;
    chain->posts = 0;
  }
  request->awaits_turn = chain->posts && sqe->opcode != IORING_OP_LINK_TIMEOUT;
  if (!(sqe->flags & IOSQE_CQE_SKIP_SUCCESS)) chain->posts = true;
  return request;
}

// Whether a draft is wanted, or other requests and completions depend on it.
INLINE bool is_needed(const struct request* request) {
  const struct dio_plan* plan = &request->call.plan;
  return !(plan->traits & DIO_SILENT) || slot_opened_by(plan, &request->sqe) || is_multishot(&request->sqe);
}

INLINE bool is_simple_draft(const struct request* request, const struct chain* chain) {
  return request->call.plan.traits & DIO_SIMPLE && !chain->open_count &&
         !(request->sqe.flags & IOSQE_CQE_SKIP_SUCCESS) && !is_multishot(&request->sqe);
}

// The tracepoint is io_uring_submit_sqe until Linux 6.3, so the loader names it.
SEC("raw_tp")
int on_uring_submit(const __u64* arguments) {
  struct task_struct* task = bpf_get_current_task_btf();
  if (!current_mark(task->pid)) return 0;
  const __u64 key = arguments[0];
  struct task_state* state = STORAGE_OF(&states, task);
  struct request* slot = state && !settings.rule_count && !hashed_request_at(key) ? reserve_slot(key) : 0;
  if (!slot || !state) {
    jump_to_slow_path(arguments, JOB_URING_SUBMIT);
    return 0;
  }
  // Most requests are simple, and are drafted where they will stay.
  draft_submission(state, slot, key, 0, bpf_ktime_get_ns());
  if (!is_needed(slot)) {
    ONCE(slot->slot_key) = 0;
  } else if (is_simple_draft(slot, &state->chain)) {
    decode_sqe(state, slot, &slot->sqe);
    begin_simple_request(slot);
    if (!(slot->call.plan.traits & DIO_SILENT)) sample_request(&slot->call, &slot->identity);
    publish_slot(slot);
  } else {
    struct request* draft = current_draft();
    if (draft) bpf_probe_read_kernel(draft, sizeof *draft, slot);
    ONCE(slot->slot_key) = 0;
    if (draft) jump_to_slow_path(arguments, JOB_URING_DRAFT);
    if (!draft) count_loss(DIO_NO_MEMORY);
  }
  return 0;
}

// For a request that failed in preparation, this fires instead of the submit tracepoint. The completion that follows
// finds no request.
SEC("raw_tp/io_uring_req_failed")
int on_uring_refusal(const __u64* arguments) {
  const int error = arguments[2];
  if (error && current_mark(bpf_get_current_task_btf()->pid)) jump_to_slow_path(arguments, JOB_URING_REFUSAL);
  return 0;
}

CHECKED_ONCE int draft_in_task(struct task_state* state, __u64 key, __u64 sqe) {
  return settings.hooks_uring && draft_submission(state, current_draft(), key, sqe, bpf_ktime_get_ns()) != 0;
}

// Keeps the task's draft, or with `refusal`, the error of its preparation, makes its event.
CHECKED_ONCE int submit_draft(struct task_state* state, int refusal) {
  if (!settings.hooks_uring || !state) return 0;
  struct request* request = current_draft();
  if (!request) return 0;
  struct request* stale = claim_stale_request(request->key);
  if (stale) end_request(stale, current_ring());
  const bool needed = is_needed(request);
  const bool denied = settings.report_denials && refusal == -EACCES;
  if (!needed && !settings.rule_count && !denied) return 0;

  const struct io_uring_sqe* sqe = &request->sqe;
  decode_sqe(state, request, sqe);
  if (!begin_request(request)) {
    count_loss(DIO_NO_MEMORY);
    return 0;
  }
  join_chain(request, &state->chain, sqe);
  if (settings.rule_count) apply_rules(request, refusal != 0);
  if (refusal) {
    request->call.record.forced |= denied;
    set_result(request, refusal, bpf_ktime_get_ns(), 0);
    request->call.record.head.cpu = bpf_get_smp_processor_id();
    finalize_request(request);
    send_request(request, current_ring());
  } else if (needed || settings.rule_count) {
    if (is_multishot(sqe)) add_multishot(request);
    keep_request(request);
  }
  return 0;
}
