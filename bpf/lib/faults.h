// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Page faults on mapped files. Each is noted when it begins, and looked at only if it sleeps or starts I/O.
#pragma once

#include "lib/calls.h"

INLINE bool follows_faults(void) { return settings.process_calls[DIO_PAGE_FAULT]; }

INLINE void begin_fault(struct fault* fault, __u64 address, bool writes) {
  struct task_struct* task = bpf_get_current_task_btf();
  fault->address = address;
  fault->ip = program_counter((const struct pt_regs*)bpf_task_pt_regs(task));
  fault->writes = writes;
  fault->major_faults = task->maj_flt;
  fault->read_bytes = disk_bytes_read(task);
  fault->began_ns = bpf_ktime_get_ns();
}

// The kernel counts a major fault as it ends.
INLINE bool may_be_in_fault(const struct fault* fault, struct task_struct* task) {
  const struct pt_regs* regs = (const struct pt_regs*)bpf_task_pt_regs(task);
  return fault->ip && program_counter(regs) == fault->ip && entered_by_exception(regs) &&
         task->maj_flt == fault->major_faults;
}

static long resolve_fault(struct task_struct* task, struct vm_area_struct* mapping, struct fault** context) {
  struct fault* fault = *context;
  const __u64 area = STORE_ADDRESS(fault->file.file, mapping);
  set_mapped_file(&fault->file, area);
  const __u64 start = GET64(vm_area_struct, area, vm_start);
  fault->offset = (fault->address & ~(PAGE_BYTES - 1)) - start + GET64(vm_area_struct, area, vm_pgoff) * PAGE_BYTES;
  // A write to a private mapping only reads the file.
  if (!(GET64(vm_area_struct, area, vm_flags) & VM_SHARED)) fault->writes = false;
  fault->resolved = true;
  return 0;
}

// For a task that is in its fault, which has slept or started I/O. False if the fault is not on a file. The mapping
// cannot be looked at while another thread changes the address space, so each call tries again.
INLINE bool follow_fault(struct fault* fault, struct task_struct* task, __u64 now) {
  if (!fault->pending) {
    fault->resolved = false;
    fault->blocked = false;
    fault->switched = false;
    __builtin_memset(&fault->ended_ns, 0, sizeof *fault - offsetof(struct fault, ended_ns));
  }
  struct fault* context = fault;
  if (!fault->resolved) bpf_find_vma(task, fault->address, resolve_fault, &context, 0);
  fault->ended_ns = now;
  fault->disk_read_bytes = disk_bytes_read(task) - fault->read_bytes;
  const bool on_file = !fault->resolved || fault->file.file;
  if (!on_file) fault->ip = 0;
  ONCE(fault->pending) = on_file;
  return on_file;
}

INLINE bool claim_fault(struct fault* fault) { return __sync_lock_test_and_set(&fault->pending, false); }

// Makes an event of `state->fault`, which is `task`'s or a copy of it. False if it is none.
CHECKED_ONCE int report_fault(struct task_state* state, __u64 task, int hangs, __u32 ring) {
  if (!state) return false;
  struct fault* fault = &state->fault;
  fault->ip = 0;
  const bool is_major = GET64(task_struct, task, maj_flt) != fault->major_faults;
  if ((!is_major && !fault->blocked) || !begin_process_event(&state->call, DIO_PAGE_FAULT, task)) return false;
  struct call* call = &state->call;
  struct dio_record* head = &call->record.head;
  // If the I/O was done before the task could sleep, only its start was seen.
  head->flags = DIO_HAS_SIZE | (fault->switched ? DIO_WAITED : DIO_DURATION_UNCERTAIN) | (hangs ? DIO_UNFINISHED : 0) |
                (fault->resolved ? DIO_HAS_OFFSET : 0) | (fault->disk_read_bytes ? DIO_HAS_DISK_READ : 0);
  head->time_ns = fault->began_ns;
  head->duration_ns = fault->ended_ns - fault->began_ns;
  head->size = PAGE_BYTES;
  head->ret = hangs ? 0 : PAGE_BYTES;
  head->offset = fault->offset;
  head->disk_read_bytes = fault->disk_read_bytes;
  call->record.args[0] = fault->address;
  call->record.args[1] = fault->writes && fault->resolved;
  call->record.stack = fault->stack;
  call->files[0] = fault->file;
  identify(&call->files[0], task);
  finish_process_event(state, ring);
  return true;
}

INLINE void report_own_fault(struct task_state* state) {
  if (claim_fault(&state->fault)) report_fault(state, bpf_get_current_task(), false, current_ring());
}
