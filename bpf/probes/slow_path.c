// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The program that makes the less frequent events, which hooks reach by a tail call with their own arguments. The
// verifier checks all that a program calls, anew for each program. Sharing this one keeps start-up short.
#include "lib/requests.h"

INLINE void run_uring_job(struct task_state* state, enum job job, const __u64* arguments) {
  if (job == JOB_URING_END) {
    end_claimed_request(arguments[1]);
  } else if (job == JOB_URING_OVERFLOW) {
    const struct io_uring_cqe cqe = {.user_data = arguments[1], .res = arguments[2]};
    send_bare_completion(state, settings.overflow_call, ring_number(arguments[0]), &cqe);
  } else if (job == JOB_URING_MULTISHOT) {
    struct io_uring_cqe cqe = {.user_data = arguments[2]};
    if (settings.completion_is_struct) {
      bpf_probe_read_kernel(&cqe, sizeof cqe, (const void*)arguments[2]);
    } else {
      cqe.res = arguments[3];
      cqe.flags = arguments[4];
    }
    report_multishot(state, arguments[0], &cqe);
  } else if (job == JOB_URING_REFUSAL) {
    if (draft_in_task(state, arguments[1], arguments[0])) submit_draft(state, arguments[2]);
  } else if (job == JOB_URING_DRAFT || draft_in_task(state, arguments[0], 0)) {
    submit_draft(state, 0);
  }
}

SEC("raw_tp")
int slow_path(const __u64* arguments) {
  struct task_state* state = bpf_task_storage_get(&states, bpf_get_current_task_btf(), 0, 0);
  if (!state) {
    count_loss(DIO_NO_MEMORY);
    // This fails, as the slot does not exist. From Linux 6.13 a program that has no tail call gets one stack per CPU,
    // which hooks that interrupt or preempt each other would share.
    bpf_tail_call((void*)arguments, &tail_calls, 1);
    return 0;
  }
  const enum job job = state->jobs & 0xff;
  state->jobs >>= 8;
  switch (job) {
    case JOB_FORK: return report_fork(state, arguments[0]);
    case JOB_EXEC: return report_exec(state, arguments[2]);
    case JOB_TASK_EXIT: return report_task_exit(state);
    case JOB_RELEASE: return report_release(state);
    case JOB_FAULT: return follows_faults() ? replace_fault(state, arguments) : 0;
    case JOB_SWEEP:
      bpf_for_each_map_elem(&request_slots, sweep_step, 0, 0);
      bpf_for_each_map_elem(&requests, sweep_step, 0, 0);
      break;
    default:
      if (settings.hooks_uring) run_uring_job(state, job, arguments);
  }
  return 0;
}
