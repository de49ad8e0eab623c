// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Linux AIO has no tracepoints. Its requests are read from the arguments of io_submit, and end when they are reaped: by
// io_getevents, or straight from the context's ring in user memory, which shows at the context's next call.
#pragma once

#include "lib/requests.h"

#define MAX_AIO_BATCH 65536

// At the address that is the context's id, and followed by its events.
struct user_aio_ring {
  __u32 id;
  __u32 size;
  __u32 head;
  __u32 rest[5];
};

// For each struct kioctx, how far its ring is known to have been reaped.
MAP(aio_heads, LRU_HASH, 0, 4096, __u64, __u32);

// Clear of io_uring's keys, which are kernel addresses.
INLINE __u64 aio_key(__u64 context, __u64 iocb, __u64 data) { return mix(mix(mix(0, context), iocb), data) >> 1; }

// Whether some requests of the context have completed without being seen to.
INLINE bool has_unseen_completions(__u64 context) {
  const __u32* head = bpf_map_lookup_elem(&aio_heads, &context);
  return !head || !HAS_FIELD(mm_struct, ioctx_table) || *head != GET32(kioctx, context, tail);
}

struct aio_walk {
  struct task_state* state;
  __u64 now;
  __u32 from;
  __u32 size;
};

static long context_step(__u64 step, struct aio_walk* walk) {
  if (!HAS_FIELD(mm_struct, ioctx_table)) return 1;
  const struct call* call = &walk->state->call;
  const __u64 mm = GET64(task_struct, call->task, mm);
  const __u64 table = GET64(mm_struct, mm, ioctx_table);
  const __u64 index = walk->from + step;
  if (!table || index >= GET32(kioctx_table, table, nr)) return 1;
  const __u64 context = PEEK(__u64, table + OFFSET(kioctx_table, table) + index * 8);
  if (!context || GET64(kioctx, context, user_id) != call->record.args[0]) return 0;
  walk->state->aio_context = context;
  return 1;
}

// Reads one of io_submit's requests into the state. Returns its key, or 0 if it cannot be read.
INLINE __u64 read_iocb(struct task_state* state, __u64 index) {
  const void* pointer = (const void*)(state->call.record.args[2] + index * sizeof(__u64));
  __u64 address = 0;
  if (bpf_probe_read_user(&address, sizeof address, pointer)) return 0;
  if (bpf_probe_read_user(&state->iocb, sizeof state->iocb, (const void*)address)) return 0;
  return aio_key(state->aio_context, address, state->iocb.aio_data);
}

static long submit_step(__u64 step, struct aio_walk* walk) {
  struct task_state* state = walk->state;
  const struct iocb* iocb = &state->iocb;
  const __u64 key = read_iocb(state, state->iocbs_noted);
  if (!key) return 1;
  state->iocbs_noted++;
  struct request* stale = claim_stale_request(key);
  if (stale) end_simple_request(stale);
  const struct dio_plan* plan = plan_at(&settings.aio_plans[AT_MOST(iocb->aio_lio_opcode, DIO_AIO_OPCODES)]);
  struct request* request = plan->call ? draft_request(state, current_draft(), bpf_ktime_get_ns()) : 0;
  if (!request) return 0;
  set_plan(&request->call, plan);
  __u64* args = request->call.record.args;
  args[0] = (__s32)iocb->aio_fildes;
  args[1] = iocb->aio_buf;
  args[2] = iocb->aio_nbytes;
  args[3] = iocb->aio_offset;
  args[4] = (__u32)iocb->aio_rw_flags;
  args[DIO_USER_DATA] = iocb->aio_data;
  request->key = key;
  request->aio_context = state->aio_context;
  begin_simple_request(request);
  keep_simple_request(request);
  return 0;
}

static long withdraw_step(__u64 step, struct aio_walk* walk) {
  walk->state->iocbs_noted--;
  const __u64 key = read_iocb(walk->state, walk->state->iocbs_noted);
  struct request* request = request_at(key);
  if (request && claim_request(request)) delete_request(request);
  return 0;
}

// Ends the request of the event at `address`, unless it is a later one with the same key.
INLINE long reap(const struct aio_walk* walk, __u64 address) {
  struct io_event event;
  if (bpf_probe_read_user(&event, sizeof event, (const void*)address)) return 0;
  struct request* request = request_at(aio_key(walk->state->aio_context, event.obj, event.data));
  if (!request || request->call.record.head.time_ns > walk->now || !claim_request(request)) return 0;
  set_result(request, event.res, walk->now, ~0ULL);
  end_simple_request(request);
  return 0;
}

static long returned_step(__u64 step, struct aio_walk* walk) {
  return reap(walk, walk->state->call.record.args[3] + step * sizeof(struct io_event));
}

static long ring_step(__u64 step, struct aio_walk* walk) {
  const __u64 events = walk->state->call.record.args[0] + sizeof(struct user_aio_ring);
  return reap(walk, events + (walk->from + step) % walk->size * sizeof(struct io_event));
}

// Finds the call's context, and returns how many events have left its ring since the last look, from `walk->from` on.
// A ring that cannot be read has not been touched, and its head is 0.
INLINE __u32 count_reaped(struct aio_walk* walk) {
  struct task_state* state = walk->state;
  const struct user_aio_ring* ring = (const struct user_aio_ring*)state->call.record.args[0];
  bpf_probe_read_user(&walk->from, sizeof walk->from, &ring->id);
  state->aio_context = 0;
  bpf_loop(MAX_AIO_BATCH, context_step, walk, 0);
  const __u64 context = state->aio_context;
  if (!context) return 0;
  __u32* known = bpf_map_lookup_elem(&aio_heads, &context);
  walk->from = known ? ONCE(*known) : 0;
  walk->now = bpf_ktime_get_ns();
  __u32 head;
  bpf_probe_read_user(&head, sizeof head, &ring->head);
  bpf_probe_read_user(&walk->size, sizeof walk->size, &ring->size);
  if (!known) bpf_map_update_elem(&aio_heads, &context, &head, BPF_NOEXIST);
  if (!known || __sync_val_compare_and_swap(known, walk->from, head) != walk->from || !walk->size) return 0;
  return (head + walk->size - walk->from % walk->size) % walk->size;
}

// At entry, since another thread can reap a request before io_submit returns.
INLINE void begin_aio(struct task_state* state) {
  const struct call* call = &state->call;
  struct aio_walk walk = {.state = state};
  bpf_loop(count_reaped(&walk), ring_step, &walk, 0);
  state->iocbs_noted = 0;
  if (call->plan.traits & DIO_SUBMITS && state->aio_context && (__s64)call->record.args[1] > 0)
    bpf_loop(AT_MOST(call->record.args[1], MAX_AIO_BATCH), submit_step, &walk, 0);
}

// The result of io_submit says how many it took. Any whose memory was not resident at entry is so now.
INLINE void finish_aio(struct task_state* state) {
  const struct call* call = &state->call;
  const struct dio_record* head = &call->record.head;
  const __u64 count = head->ret > 0 && !(head->flags & DIO_NOT_RUN) ? AT_MOST(head->ret, MAX_AIO_BATCH) : 0;
  struct aio_walk walk = {.state = state};
  if (head->flags & DIO_NO_ENTRY) state->iocbs_noted = 0;
  if (head->flags & DIO_NO_ENTRY || call->plan.traits & DIO_REAPS) count_reaped(&walk);
  if (call->plan.traits & DIO_REAPS) {
    bpf_loop(count, returned_step, &walk, 0);
  } else if (count > state->iocbs_noted) {
    bpf_loop(count - state->iocbs_noted, submit_step, &walk, 0);
  } else {
    bpf_loop(state->iocbs_noted - count, withdraw_step, &walk, 0);
  }
}
