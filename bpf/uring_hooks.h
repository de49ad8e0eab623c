// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The hooks on io_uring's tracepoints. Their arguments are taken by position, as only the first few are the same in
// every kernel.
#pragma once

#include "rules.h"
#include "uring_types.h"

INLINE __u64 registered_file(__u64 context, __u32 index) {
  const __u64 flag_bits = 7;
  if (HAS_FIELD(io_ring_ctx, nr_user_files)) {
    if (index >= GET32(io_ring_ctx, context, nr_user_files)) return 0;
    const __u64 files = GET64(io_ring_ctx, context, file_table.files);
    return PEEK(__u64, files + index * 8ULL) & ~flag_bits;
  }
  if (index >= GET32(io_ring_ctx___since_6_13, context, file_table.data.nr)) return 0;
  const __u64 nodes = GET64(io_ring_ctx___since_6_13, context, file_table.data.nodes);
  const __u64 node = PEEK(__u64, nodes + index * 8ULL);
  return GET64(io_rsrc_node, node, file_ptr) & ~flag_bits;
}

// The tracepoint has no SQE, but the ring's head has only just passed it, and the program may not reuse it yet. That
// spares knowing each opcode's own struct in each kernel. A 128-byte entry among 64-byte ones is two back.
INLINE __u64 find_submission(__u64 kernel_request, __u64 context) {
  const __u32 mask = GET32(io_ring_ctx, context, sq_entries) - 1;
  const __u64 order = GET64(io_ring_ctx, context, sq_array);
  const __u64 size = sizeof(struct submission) << (GET32(io_ring_ctx, context, flags) & IORING_SETUP_SQE128 ? 1 : 0);
  const __u8 opcode = PEEK(__u8, kernel_request + OFFSET(io_kiocb, opcode));
  for (__u32 back = 1; back <= 2; back++) {
    const __u64 place = (GET32(io_ring_ctx, context, cached_sq_head) - back) & mask;
    const __u64 entry =
        GET64(io_ring_ctx, context, sq_sqes) + (order ? PEEK(__u32, order + place * 4) & mask : place) * size;
    if (PEEK(__u8, entry) == opcode &&
        PEEK(__u64, entry + offsetof(struct submission, user_data)) == GET64(io_kiocb, kernel_request, cqe.user_data)) {
      return entry;
    }
  }
  return 0;
}

INLINE const struct dio_plan* uring_plan(__u8 opcode) {
  const struct dio_plan* plan = (const struct dio_plan*)&settings.uring_plans[AT_MOST(opcode, DIO_URING_OPCODES)];
  PIN(plan);
  return plan;
}

// Lays a submission out as src/model/requests.cpp describes.
INLINE void take_submission(struct request* request, const struct submission* entry) {
  struct dio_long_record* record = &request->call.record;
  const struct dio_plan* plan = &request->call.plan;
  record->args[0] = request->opcode < settings.uring_opcodes ? (__u64)entry->fd : request->opcode;
  record->args[1] = entry->address;
  record->args[2] = plan->extra_kind == DIO_EXTRA_ADDRESS_IN ? entry->offset : entry->length;
  record->args[3] = entry->offset;
  record->args[4] = entry->opcode_flags;
  record->args[5] = plan->path[0] == 5 ? entry->address3 : entry->file_index;
  record->request_flags = entry->flags;
  record->mode = request->opcode == IORING_OP_POLL_ADD ? DIO_POLL : DIO_INLINE;

  // A copy's `fd` is its second file, and a close names a registered file as an open does, from 1.
  const int own = plan->traits & DIO_COPIES ? 1 : 0;
  if (entry->flags & IOSQE_FIXED_FILE && plan->fd[0] != DIO_NO_ARG && plan->path[0] == DIO_NO_ARG) {
    request->registered |= 1 << own;
    *(own ? &request->files[1] : &request->files[0]) = registered_file(request->context, entry->fd);
  }
  if (plan->traits & DIO_COPIES ? entry->opcode_flags & SPLICE_F_FD_IN_FIXED
                                : plan->traits & DIO_REPLACES && entry->file_index) {
    if (!own) record->args[0] = entry->file_index - 1;
    request->registered |= 1;
    request->files[0] = registered_file(request->context, own ? entry->file_index : entry->file_index - 1);
  }
  record->registered = request->registered & 1;
}

// `refusal` is the error of a request that failed in preparation, or 0.
INLINE void on_submission(const void* kernel_pointer, const void* entry_pointer, int refusal) {
  if (!current_mark(bpf_get_current_task_btf()->pid)) return;
  __u64 addresses[2];
  const void* pointers[2] = {kernel_pointer, entry_pointer};
  bpf_probe_read_kernel(addresses, sizeof addresses, pointers);  // as plain numbers
  const __u64 key = addresses[0];
  retire_earlier(key);

  const __u8 opcode = PEEK(__u8, refusal ? addresses[1] : key + OFFSET(io_kiocb, opcode));
  const struct dio_plan* plan = uring_plan(opcode);
  const bool denied = settings.report_denials && refusal == -EACCES;
  if (plan->traits & DIO_SILENT && !settings.rule_count && !denied) return;
  struct request* request = draft_request();
  if (!request) return;
  __builtin_memcpy(&request->call.plan, __builtin_assume_aligned(plan, 8), sizeof *plan);
  request->key = key;
  request->opcode = opcode;
  request->context = GET64(io_kiocb, key, ctx);
  request->call.record.args[DIO_USER_DATA] = GET64(io_kiocb, key, cqe.user_data);
  request->call.record.ring = ring_number(request->context);

  // Only a program that rewrites an entry while submitting it can hide it. It then has no file and no arguments.
  struct submission* entry = (struct submission*)request->submission;
  if (bpf_probe_read_kernel(entry, sizeof *entry,
                            (const void*)(refusal ? addresses[1] : find_submission(key, request->context))))
    entry->fd = -1;
  take_submission(request, entry);
  if (!begin_request(request)) return count_loss(DIO_NO_MEMORY);

  if (settings.rule_count) {
    const __u64 last = GET64(io_ring_ctx, request->context, submit_state.link.last);
    const int previous =
        GET64(io_ring_ctx, request->context, submit_state.link.head) ? PEEK(__u8, last + OFFSET(io_kiocb, opcode)) : -1;
    const __u64 buffers = opcode == IORING_OP_PROVIDE_BUFFERS ? (__u32)entry->fd : 1;
    apply_rules(request, request->call.record.head.size * buffers, previous);
  }
  if (refusal) {
    request->forced |= denied;
    set_result(request, refusal);
    request->call.record.head.cpu = bpf_get_smp_processor_id();
    send_request(request, own_ring());
  } else if (request->forced || !(plan->traits & DIO_SILENT)) {
    keep_draft(entry->flags & IOSQE_CQE_SKIP_SUCCESS);
  }
}

// Until Linux 6.3 the tracepoint is io_uring_submit_sqe, which the loader sees to.
SEC("tp_btf/io_uring_submit_req")
int on_uring_submit(const void** arguments) {
  on_submission(arguments[0], 0, 0);
  return 0;
}

// It fires in place of the submit tracepoint. The completion that follows finds no request.
SEC("tp_btf/io_uring_req_failed")
int on_uring_refusal(const void** arguments) {
  const int error = (long)arguments[2];
  if (error) on_submission(arguments[1], arguments[0], error);
  return 0;
}

INLINE struct request* request_at(const void* pointer) { return bpf_map_lookup_elem(&requests, &pointer); }

SEC("tp_btf/io_uring_queue_async_work")
int on_uring_worker(const void** arguments) {
  struct request* request = request_at(arguments[0]);
  if (request) request->call.record.mode = DIO_WORKER;
  return 0;
}

SEC("tp_btf/io_uring_poll_arm")
int on_uring_poll(const void** arguments) {
  struct request* request = request_at(arguments[0]);
  if (request && request->call.record.mode == DIO_INLINE) request->call.record.mode = DIO_POLL;
  return 0;
}

// The rest of a chain runs in the worker that its head went to, without being queued.
INLINE bool is_uring_worker(void) {
  const __u64 task = bpf_get_current_task();
  const __u64 iou_wrk = 0x2d6b72772d756f69;  // "iou-wrk-", where the SQPOLL thread is "iou-sqp-"
  return GET32(task_struct, task, flags) & PF_IO_WORKER && PEEK(__u64, task + OFFSET(task_struct, comm)) == iou_wrk;
}

// The file that an open, socket or accept made, as a descriptor or in the ring's table.
INLINE void note_new_file(struct request* request, __s32 result) {
  struct dio_long_record* record = &request->call.record;
  const __u32 wanted_slot = record->args[5];
  const __u32 slot = wanted_slot == IORING_FILE_INDEX_ALLOC ? result : wanted_slot - 1;
  const __u64 file = wanted_slot ? registered_file(request->context, slot) : file_of_fd(request->call.task, result);
  if (request->call.plan.traits & DIO_ACCEPTS) {
    request->files[1] = file;
    return;
  }
  request->files[0] = file;
  record->registered = wanted_slot != 0;
  if (wanted_slot) record->head.fd = slot;
}

// Multishot and auxiliary completions come without a request, and so find none.
SEC("tp_btf/io_uring_complete")
int on_uring_complete(const void** arguments) {
  struct request* request = request_at(arguments[1]);
  if (!request) return 0;
  struct call* call = &request->call;
  const __u64 key = request->key;
  // The address can be in use again, by a zero-copy notification or by a task that is not traced.
  if (GET64(io_kiocb, key, ctx) != request->context || PEEK(__u8, key + OFFSET(io_kiocb, opcode)) != request->opcode ||
      GET64(io_kiocb, key, cqe.user_data) != call->record.args[DIO_USER_DATA] || !claim_request(request)) {
    return 0;
  }
  const __s32 result = GET32(io_kiocb, key, cqe.res);
  set_result(request, result);
  if (is_uring_worker()) call->record.mode = DIO_WORKER;

  // A linked request gets its file when its turn comes, perhaps from an open before it in the chain.
  const bool holds_its_file =
      call->plan.fd[0] == 0 && call->plan.path[0] == DIO_NO_ARG && !(call->plan.traits & DIO_REPLACES);
  const __u64 file = holds_its_file ? GET64(io_kiocb, key, file) : 0;
  if (file && !call->targets[0].described && (file != call->targets[0].file || !call->targets[0].dentry)) {
    aim_at_held_file(call, 0, file);
    identify(&call->targets[0], call->task);
    place_request(request);
  }
  if (request->offset_open && file && result >= 0) {
    call->record.head.offset = GET64(kiocb, key, ki_pos) - result;
    // Not every driver of direct I/O advances the position.
    if (!call->record.direct) call->record.head.flags &= ~DIO_OFFSET_UNCERTAIN;
  }
  if (result >= 0 && call->plan.traits & (DIO_OPENS | DIO_ACCEPTS)) note_new_file(request, result);
  end_request(request, own_ring());
  return 0;
}

SEC("tp_btf/io_uring_cqe_overflow")
int on_uring_overflow(const __u64* arguments) {
  const __u64 context = arguments[0];
  struct ring_facts* facts = bpf_map_lookup_elem(&ring_facts, &context);
  if (!facts) return 0;
  facts->overflowed_ns = bpf_ktime_get_ns();
  if (!settings.overflow_call || !mark_of(bpf_get_current_task_btf()->pid)) return 0;
  struct request* notice = draft_request();
  if (!notice) return 0;
  struct call* call = &notice->call;
  __builtin_memset(&call->plan, 0, sizeof call->plan);
  call->plan.call = settings.overflow_call;
  reset_call(call, bpf_get_current_task());
  call->record.head.flags = DIO_NO_ENTRY;
  call->record.head.time_ns = facts->overflowed_ns;
  call->record.head.cpu = bpf_get_smp_processor_id();
  call->record.head.ret = (__s32)arguments[2];
  call->record.args[DIO_USER_DATA] = arguments[1];
  call->record.ring = facts->number;
  return send_request(notice, own_ring());
}

// A new ring can have the address of one that is gone.
SEC("tp_btf/io_uring_create")
int on_uring_create(const __u64* arguments) {
  const __u64 context = arguments[1];
  bpf_map_delete_elem(&ring_facts, &context);
  return 0;
}
