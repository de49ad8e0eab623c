// SPDX-License-Identifier: MIT OR GPL-2.0-only
// A walk over the kept requests, which the tracer runs with each scan. It gives up those whose end will not be seen,
// and reports the others that are slow.
#pragma once

#include "requests.h"

// The walk stops when the scan ring is this full, and is run again once it has been emptied.
#define SWEEP_BYTES (256 << 10)

INLINE bool ended_unseen(const struct request* request) {
  const __u64 context = request->context;
  const struct ring_facts* facts = context ? bpf_map_lookup_elem(&ring_facts, &context) : 0;
  return request->call.record.request_flags & IOSQE_CQE_SKIP_SUCCESS ||
         (facts && facts->overflowed_ns > request->call.record.head.time_ns) ||
         (!mark_of(request->owner) && !mark_of(request->owner_process));
}

static long sweep_step(void* map, const __u64* key, struct request* request, void* context) {
  const __u32 index = settings.scan_ring;
  void* ring = bpf_map_lookup_elem(&rings, &index);
  const __u64 began = request->call.record.head.time_ns;
  const __u64 now = bpf_ktime_get_ns();
  if (!ring || began + control.slow_ns > now) return 0;
  const __u64 filled = bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA);
  const bool unseen = ended_unseen(request);
  if (unseen || control.scan == DIO_SCAN_FINISH) {
    control.scan_count = filled > SWEEP_BYTES;
    if (filled > SWEEP_BYTES) return 1;
    if (!claim_request(request)) return 0;
    request->call.record.head.flags |= unseen ? DIO_UNSEEN : DIO_UNFINISHED;
    if (!unseen) request->call.record.head.duration_ns = now - began;
    end_request(request, index);
    return 0;
  }
  // A copy, since the request goes on. Of very many in flight, those that fit in a first walk are named.
  struct request* copy = control.scan == DIO_SCAN_REPORT && filled <= SWEEP_BYTES / 2
                             ? STORAGE_OF(&drafts, bpf_get_current_task_btf())
                             : 0;
  if (!copy) return 0;
  bpf_probe_read_kernel(copy, sizeof *copy, request);
  if (!ONCE(request->pending) || !unstash(copy)) return 0;
  copy->call.record.head.flags |= DIO_UNFINISHED;
  copy->call.record.head.duration_ns = now - began;
  send_request(copy, index);
  return 0;
}

SEC("raw_tp")
int sweep(void* context) {
  bpf_for_each_map_elem(&requests, sweep_step, 0, 0);
  return 0;
}
