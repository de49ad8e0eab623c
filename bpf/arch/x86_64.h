// SPDX-License-Identifier: MIT OR GPL-2.0-only
// All that is specific to the CPU architecture: where a call's number and arguments are, how a fault looks, and
// what unwinding starts from.
#pragma once

#include "abi.h"
#include "lib/peek.h"

struct pt_regs {
  unsigned long di, si, dx, r10, r8, r9, ax, orig_ax, ip, cx, bx, bp, sp, r11, r12, r13, r14, r15;
} __attribute__((preserve_access_index));

INLINE long call_number(const struct pt_regs* regs) { return (long)regs->orig_ax; }

// Of another task: the result register holds this from a call's entry until it returns.
INLINE bool is_inside_call(const struct pt_regs* regs) { return (long)regs->ax == -ENOSYS; }

// A call leaves these registers alone, so they can be read at its exit too.
INLINE void read_arguments(const struct pt_regs* regs, __u64* args) {
  args[0] = regs->di;
  args[1] = regs->si;
  args[2] = regs->dx;
  args[3] = regs->r10;
  args[4] = regs->r8;
  args[5] = regs->r9;
}

INLINE bool has_arguments(const struct pt_regs* regs, const __u64* args) {
  return ((args[0] ^ regs->di) | (args[1] ^ regs->si) | (args[2] ^ regs->dx) | (args[3] ^ regs->r10)) == 0;
}

INLINE bool maps_no_file(const struct pt_regs* regs) { return regs->r10 & MAP_ANONYMOUS; }

INLINE bool maps_code(const struct pt_regs* regs, long number) {
  const long mmap = 9;
  return number == mmap && regs->dx & PROT_EXEC && !maps_no_file(regs);
}

INLINE void read_registers(const struct pt_regs* regs, __u64* in_dwarf_order) {
  __u64* out = in_dwarf_order;
  out[0] = regs->ax, out[1] = regs->dx, out[2] = regs->cx, out[3] = regs->bx;
  out[4] = regs->si, out[5] = regs->di, out[6] = regs->bp, out[7] = regs->sp;
  out[8] = regs->r8, out[9] = regs->r9, out[10] = regs->r10, out[11] = regs->r11;
  out[12] = regs->r12, out[13] = regs->r13, out[14] = regs->r14, out[15] = regs->r15;
  out[16] = regs->ip;
}

// A function that calls no other keeps data in the 128 bytes below its stack pointer.
INLINE __u64 lowest_stack_address(const struct pt_regs* regs) { return regs->sp - 128; }

// C libraries put what this points to just above a thread's stack.
INLINE __u64 thread_pointer(const struct task_struct* task) { return task->thread.fsbase; }

// Go keeps the running goroutine here.
INLINE __u64 goroutine_pointer(const struct pt_regs* regs) { return regs->r14; }

// i386 and x32 calls have numbers of their own. Even a 64-bit program can make one, with int 0x80.
INLINE bool is_foreign_call(const struct task_struct* task, long number) {
  const __u32 ts_compat = 0x2;
  const long x32_bit = 0x40000000;
  return (task->thread_info.status & ts_compat) || (number & ~(long)(DIO_SYSCALLS * 2 - 1)) == x32_bit;
}

#define PAGE_BYTES 4096ULL

INLINE bool is_write_fault(__u64 error_code) { return error_code & 2; }

// Whether the task came from user space by a fault or an interrupt.
INLINE bool entered_by_exception(const struct pt_regs* regs) { return (long)regs->orig_ax == -1; }

// Whether a hook runs for the current task, and not for an interrupt. `context` lies on the stack that is in use, and
// an interrupt has its own unless it came from user space. Kernel threads also run deferred interrupt work.
INLINE bool runs_for_task(struct task_struct* task, __u64 context) {
  const __u64 max_stack_bytes = 4 * PAGE_BYTES;
  return context - GET64(task_struct, bpf_get_current_task(), stack) < max_stack_bytes && !(task->flags & PF_KTHREAD) &&
         !entered_by_exception((const struct pt_regs*)bpf_task_pt_regs(task));
}
