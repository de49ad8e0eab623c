// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Chooses the calls that get a user stack. docs/stacks.md gives the rules.
//
// A call is either sure to be chosen, or is chosen at random with a probability that was settled before the draw. Its
// weight is the inverse of that, so weighted sums are unbiased whatever rhythm the calls have.
#pragma once

#include "lib/user_stack.h"

// A meter is a leaky bucket. Each level of it halves the probability, so the rate of stacks settles at that of the
// leak.
enum meter { BY_CALLS, BY_COST };
#define STACKS_PER_LEVEL_LOG 6
#define FASTEST_LEVEL_LOG 24  // of the nanoseconds that a level takes to drain
#define SLOWEST_LEVEL_LOG 29  // 119 stacks a second from each meter
#define MAX_LEVEL 30
#define FREE_STACKS 512
#define COST_UNIT_LOG 12  // at level 0, a call that costs this much is sure to be chosen

#define SLOW_NS 1000000
#define SURE_STACK_NS 5000000  // 200 a second
#define SECOND_NS 1000000000ULL
#define NEW_FILE_ROOM_NS SECOND_NS
#define FIRST_IN_PROGRAM 3

// Tasks race for these, which changes only how many stacks are taken.
static struct {
  __u64 levels[2];      // of the meters, when they were last read
  __u64 read_again_ns;  // since they fall with time
  __u64 sure_until_ns;  // the bucket of the calls that are sure to be chosen, as the time when it will be empty
  __u64 meters[2];      // the same, with the log of a level's time in the low bits
  __u64 metered_since_ns;
} sampler __attribute__((aligned(64)));

// The kinds of call that need no sure stack, on a file or in a thread.
#define SEEN_SLOTS 8192
__u64 seen_kinds[SEEN_SLOTS];
__u64 seen_in_program[SEEN_SLOTS];  // the low bits count

INLINE __u64* seen_slot(__u64 key) { return &seen_kinds[MASKED(key, SEEN_SLOTS - 1)]; }

INLINE void read_meters(__u64 now) {
  for (int which = BY_CALLS; which <= BY_COST; which++) {
    const __u64 meter = ONCE(sampler.meters[which]);
    sampler.levels[which] = AT_MOST(meter > now ? (meter - now) >> (meter & 63) : 0, MAX_LEVEL);
  }
  sampler.read_again_ns = now + (1 << FASTEST_LEVEL_LOG);
}

// The leak starts fast and slows with time, so that a run of any length gets enough stacks from each part of it.
CHECKED_ONCE int charge_meter(int which, __u64 now) {
  if (last_stack_id < FREE_STACKS) return 0;
  if (!sampler.metered_since_ns) sampler.metered_since_ns = now;
  __u64* meter = &sampler.meters[MASKED(which, 1)];
  __u64 log = *meter & 63 ?: FASTEST_LEVEL_LOG;
  __u64 filled = *meter > now ? *meter - now : 0;
  if (log < SLOWEST_LEVEL_LOG && now > sampler.metered_since_ns + (8ULL << log)) {
    log++;
    filled *= 2;
  }
  const __u64 stacks = 1 + last_stack_bytes / (DIO_STACK_BYTES / 4);  // deep ones count as several
  *meter = ((now + filled + (stacks << (log - STACKS_PER_LEVEL_LOG))) & ~63ULL) | log;
  return 0;
}

// As arithmetic, which spares the verifier a path for each bit.
INLINE __u64 log2_of(__u64 value) {
  __u64 log = 0;
  for (int width = 32; width; width /= 2) {
    const __u64 shift = (MASKED(0 - (value >> width), ~0ULL) >> 63) * width;
    value >>= shift;
    log += shift;
  }
  return log;
}

// The more a call matters, the fuller the bucket may be. So a call is passed over only in a flood of others that are as
// slow, or as new.
CHECKED_ONCE int is_sure(const struct candidate* call, __u64 backlog) {
  if (!call) return false;
  const __u64 in_program = call->in_program & ~7ULL;
  __u64* program_slot = &seen_in_program[MASKED(in_program >> 3, SEEN_SLOTS - 1)];
  const __u64 times = *program_slot - in_program < 8 ? *program_slot & 7 : 0;
  const bool is_new_on_file = *seen_slot(call->on_file) != call->on_file && !backlog;
  __u64 room = times < FIRST_IN_PROGRAM ? 6 * SECOND_NS : is_new_on_file ? NEW_FILE_ROOM_NS : 0;
  if (call->duration_ns >= SLOW_NS) room += (2 + log2_of(call->duration_ns / SLOW_NS)) * 2 * SECOND_NS;
  if (times >= FIRST_IN_PROGRAM) *seen_slot(call->in_thread) = call->in_thread;
  const __u64 until = sampler.sure_until_ns > call->now ? sampler.sure_until_ns : call->now;
  if (until - call->now >= room) return false;
  sampler.sure_until_ns = until + SURE_STACK_NS;
  *seen_slot(call->on_file) = call->on_file;
  if (times < FIRST_IN_PROGRAM) *program_slot = in_program + times + 1;
  return true;
}

// Returns its weight, or 0 if it is not chosen.
CHECKED_ONCE __u32 choose_call(const struct candidate* call) {
  const struct task_struct* task = bpf_get_current_task_btf();
  if (!call || task->flags & (PF_IO_WORKER | PF_EXITING)) return 0;
  // While the unwinder is behind, stacks thin out before any has to be dropped.
  const __u64 eighths =
      8 * bpf_ringbuf_query(&stack_ring, BPF_RB_AVAIL_DATA) / bpf_ringbuf_query(&stack_ring, BPF_RB_RING_SIZE);
  const __u64 backlog = eighths > 3 ? eighths - 3 : 0;
  // These are the levels that may_be_chosen let the call through by. Newer ones would skew its probability.
  const __u64 by_calls = 1ULL << sampler.levels[BY_CALLS];
  const __u64 by_cost = (1ULL << (sampler.levels[BY_COST] + COST_UNIT_LOG)) / (call->cost + 1) ?: 1;
  const __u64 metered = by_cost < by_calls ? by_cost : by_calls;
  const bool sure = settings.stacks == DIO_STACKS_ALL || is_sure(call, backlog);
  const __u64 weight = sure ? 1 : AT_MOST(metered << 3 * backlog, 1U << 31);
  const bool chosen = call->draw * weight >> 32 == 0;
  if (chosen && !sure && by_calls == metered) charge_meter(BY_CALLS, call->now);
  if (chosen && !sure && by_cost == metered) charge_meter(BY_COST, call->now);
  if (chosen || call->now >= sampler.read_again_ns) read_meters(call->now);
  return chosen ? weight : 0;
}

CHECKED_ONCE int take_stack(const struct candidate* call, struct dio_stack_ref* stack) {
  if (!stack) return false;
  stack->weight = choose_call(call);
  if (!stack->weight) return false;
  stack->id = copy_stack(bpf_get_current_task_btf(), bpf_get_current_task(), true);
  return true;
}

// A hash of the entry time, whose nanoseconds are noise.
INLINE __u64 draw_for(__u64 entry_ns) { return entry_ns * 0x9e3779b97f4a7c15ULL >> 32; }

// Most calls end here, with no function call. It passes all that choose_call could choose.
INLINE bool may_be_chosen(const struct candidate* call) {
  return settings.stacks == DIO_STACKS_ALL || call->duration_ns >= SLOW_NS || call->now >= sampler.read_again_ns ||
         call->draw << sampler.levels[BY_CALLS] >> 32 == 0 ||
         call->draw << sampler.levels[BY_COST] >> (33 - COST_UNIT_LOG) <= call->cost ||
         *seen_slot(call->in_thread) != call->in_thread ||
         (sampler.sure_until_ns < call->now + NEW_FILE_ROOM_NS && *seen_slot(call->on_file) != call->on_file);
}

INLINE bool sample_sized(struct call* call, const struct identity* identity, __u64 bytes) {
  const struct dio_record* head = &call->record.head;
  const struct file_ref* file = &call->files[0];
  // A wait for a peer is mostly idleness.
  const __u32 with_peers = 1 << DIO_TYPE_SOCKET | 1 << DIO_TYPE_PIPE | 1 << DIO_TYPE_CHAR | 1 << DIO_TYPE_OTHER;
  const __u64 duration_ns = head->duration_ns >> (with_peers >> file->type & 1) * 4;
  const __u64 kind = (head->ret & head->ret >> 63) * 521 + head->call;  // a prime over the number of calls
  const struct candidate quick = {.now = head->time_ns + head->duration_ns,
                                  .duration_ns = duration_ns,
                                  .cost = duration_ns + bytes / 2,
                                  .draw = draw_for(head->time_ns),
                                  .on_file = (file->dentry ? file->key : 0) + kind,
                                  .in_thread = identity->key + kind};
  if (__builtin_expect(!may_be_chosen(&quick), true)) return false;
  struct task_state* state = bpf_task_storage_get(&states, bpf_get_current_task_btf(), 0, 0);
  if (!state) return false;
  state->candidate = quick;
  state->candidate.in_program = mix(*(const __u64*)identity->thread.process_name, mix(0, kind));
  return take_stack(&state->candidate, &call->record.stack);
}

// These are for the current task. True if the call was chosen.

INLINE bool sample_call(struct call* call, const struct identity* identity) {
  const __s64 ret = call->record.head.ret;
  const bool moved = call->plan.traits & (DIO_READS | DIO_WRITES | DIO_COPIES) && ret > 0;
  return settings.stacks && sample_sized(call, identity, moved ? ret : 0);
}

// As it is submitted, when its duration and result are not known.
INLINE bool sample_request(struct call* call, const struct identity* identity) {
  return settings.stacks && sample_sized(call, identity, (__u32)call->record.head.size);
}

// As it first leaves the CPU, since its event is made when the registers have changed. It counts as a slow call.
CHECKED_ONCE int sample_fault(struct fault* fault) {
  if (!settings.stacks || !fault) return false;
  const struct candidate candidate = {
      .now = fault->began_ns, .duration_ns = SLOW_NS, .cost = SLOW_NS, .draw = draw_for(fault->began_ns)};
  return take_stack(&candidate, &fault->stack);
}
