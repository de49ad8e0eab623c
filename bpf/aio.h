// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Linux AIO has no tracepoints. Its requests are read from the arguments of io_submit, and end when they are reaped.
#pragma once

#include "requests.h"

#define MAX_AIO_BATCH 65536

struct user_io_event {
  __u64 data;
  __u64 iocb;
  __s64 result;
  __s64 result2;
};

// Clear of io_uring's keys, which are kernel addresses.
INLINE __u64 aio_key(const struct call* call, __u64 iocb, __u64 data) {
  return mix(mix(mix(bpf_get_current_pid_tgid() >> 32, call->record.args[0]), iocb), data) >> 1;
}

// Reads one of io_submit's requests into the call. Returns its key, or 0 if it cannot be read.
INLINE __u64 read_iocb(struct call* call, __u64 index) {
  struct user_iocb* iocb = &call->iocb;
  __u64 address = 0;
  if (bpf_probe_read_user(&address, sizeof address, (const void*)(call->record.args[2] + index * sizeof address)) ||
      bpf_probe_read_user(iocb, sizeof *iocb, (const void*)address)) {
    return 0;
  }
  return aio_key(call, address, iocb->data);
}

static long submit_step(__u64 step, struct call** context) {
  struct call* call = *context;
  const struct user_iocb* iocb = &call->iocb;
  const __u64 key = read_iocb(call, call->iocbs_noted);
  if (!key) return 1;
  call->iocbs_noted++;
  retire_earlier(key);
  const struct dio_plan* plan = (const struct dio_plan*)&settings.aio_plans[AT_MOST(iocb->opcode, DIO_AIO_OPCODES)];
  PIN(plan);
  struct request* request = plan->call ? draft_request() : 0;
  if (!request) return 0;
  __builtin_memcpy(&request->call.plan, __builtin_assume_aligned(plan, 8), sizeof *plan);
  __u64* args = request->call.record.args;
  args[0] = iocb->fd;
  args[1] = iocb->buffer;
  args[2] = iocb->size;
  args[3] = iocb->offset;
  args[4] = iocb->rw_flags;
  args[DIO_USER_DATA] = iocb->data;
  request->key = key;
  if (begin_request(request)) {
    keep_draft(false);
  } else {
    count_loss(DIO_NO_MEMORY);
  }
  return 0;
}

static long withdraw_step(__u64 step, struct call** context) {
  struct call* call = *context;
  const __u64 key = read_iocb(call, --call->iocbs_noted);
  struct request* request = bpf_map_lookup_elem(&requests, &key);
  if (!request || !claim_request(request)) return 0;
  forget_request(request);
  bpf_map_delete_elem(&requests, &key);
  return 0;
}

static long reap_step(__u64 step, struct call** context) {
  const struct call* call = *context;
  struct user_io_event event;
  if (bpf_probe_read_user(&event, sizeof event, (const void*)(call->record.args[3] + step * sizeof event))) return 1;
  const __u64 key = aio_key(call, event.iocb, event.data);
  struct request* request = bpf_map_lookup_elem(&requests, &key);
  if (!request || !claim_request(request)) return 0;
  set_result(request, event.result);
  end_request(request, own_ring());
  return 0;
}

// At entry, since another thread can reap a request before io_submit returns.
INLINE void begin_aio(struct call* call) {
  call->iocbs_noted = 0;
  if ((__s64)call->record.args[1] > 0) bpf_loop(AT_MOST(call->record.args[1], MAX_AIO_BATCH), submit_step, &call, 0);
}

// The result of io_submit says how many it took. Any whose memory was not resident at entry is so now.
INLINE void finish_aio(struct call* call) {
  const __u64 count = call->record.head.ret > 0 ? AT_MOST(call->record.head.ret, MAX_AIO_BATCH) : 0;
  if (call->record.head.flags & DIO_NO_ENTRY) call->iocbs_noted = 0;
  if (call->plan.traits & DIO_REAPS) {
    bpf_loop(count, reap_step, &call, 0);
  } else if (count > call->iocbs_noted) {
    bpf_loop(count - call->iocbs_noted, submit_step, &call, 0);
  } else {
    bpf_loop(call->iocbs_noted - count, withdraw_step, &call, 0);
  }
}
