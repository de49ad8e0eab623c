// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The rules of a guard policy that log or kill, as far as tracepoints can apply them. guard.bpf.c has those that stop a
// request.
#pragma once

#include "lib/requests.h"

INLINE bool has_opcode(const volatile __u64* set, __u32 opcode) {
  return set[MASKED(opcode / 64, 3)] >> opcode % 64 & 1;
}

// All but the path. `previous` is the opcode of the request before it in its chain, or -1.
CHECKED_ONCE int matches_rule(const struct request* request, __u32 index, __u64 length, int previous) {
  if (!request) return false;
  const volatile struct dio_rule* rule = &settings.rules[AT_MOST(index, DIO_MAX_RULES - 1)];
  const struct call* call = &request->call;
  const bool has_fd = call->plan.fd[0] != DIO_NO_ARG && call->plan.path[0] == DIO_NO_ARG;
  if (!has_opcode(rule->opcodes, request->opcode) || (call->record.request_flags & rule->flags) != rule->flags)
    return false;
  if (rule->linked && (previous < 0 || !has_opcode(rule->linked_after, previous))) return false;
  if (length < rule->min_length || length > rule->max_length) return false;
  const bool registered = call->record.registered;
  if (rule->has_fd && (call->plan.fd[0] == DIO_NO_ARG || registered || call->record.head.fd != rule->fd)) return false;
  // An earlier request of its chain may be about to fill an empty slot.
  return !rule->invalid_fd || (has_fd && !call->files[0].dentry && !(registered && previous >= 0));
}

// A bit for each rule whose path holds one of the request's files.
INLINE __u32 rules_by_path(struct call* call) {
  __u32 found = 0;
  for (int which = 0; which < 2; which++) {
    if (has_file(call, which)) found |= match_file(call, which);
  }
  return found >> DIO_FIRST_RULE_BIT;
}

// `matched` has a bit for each rule.
CHECKED_ONCE int act_on_rules(struct request* request, __u32 matched) {
  if (!request) return 0;
  struct dio_long_record* record = &request->call.record;
  const __u32 killing = matched & settings.killing_rules;
  if (killing ? record->action == DIO_KILL : !matched || record->rule) return 0;
  record->rule = first_rule(killing ? killing : matched);
  record->action = killing ? DIO_KILL : DIO_LOG;
  record->forced = true;
  // Another process can post a completion, if it shares the ring.
  if (killing && request->owner_process == bpf_get_current_pid_tgid() >> 32) bpf_send_signal(SIGKILL);
  return 0;
}

// For a request that is being submitted. Its paths count as given, and as far as the dentry cache resolves them.
CHECKED_ONCE int apply_rules(struct request* request, bool was_refused) {
  if (!settings.hooks_uring || !request) return 0;
  struct call* call = &request->call;
  const __u64 key = request->key;
  bpf_map_delete_elem(&guard_matches, &key);
  const bool linked = GET64(io_ring_ctx, request->context, submit_state.link.head);
  const __u64 last = GET64(io_ring_ctx, request->context, submit_state.link.last);
  const int previous = linked ? PEEK(__u8, last + OFFSET(io_kiocb, opcode)) : -1;
  const __u64 buffers = request->opcode == IORING_OP_PROVIDE_BUFFERS ? (__u32)request->sqe.fd : 1;
  const __u64 given = call->record.head.size * buffers;
  const __u64 length = was_refused ? given : prepared_length(key, request->opcode, given);
  for (__u32 index = 0; index < DIO_MAX_RULES && index < settings.rule_count; index++) {
    if (matches_rule(request, index, length, previous)) ONCE(request->open_rules) |= 1U << index;
  }
  if (!(request->open_rules & settings.path_rules)) return act_on_rules(request, request->open_rules);
  __u32 by_path = rules_by_path(call);
  for (int which = 0; which < 2; which++) {
    if (resolve_path(call, which)) request->inode_ids[which] = inode_id(&call->files[which]);
  }
  by_path |= rules_by_path(call);
  return act_on_rules(request, request->open_rules & (by_path | ~settings.path_rules));
}

// For a finalized request, whose files are now those that the kernel used.
CHECKED_ONCE int apply_path_rules(struct request* request) {
  if (!request || !(request->open_rules & settings.path_rules)) return 0;
  return act_on_rules(request, request->open_rules & rules_by_path(&request->call));
}
