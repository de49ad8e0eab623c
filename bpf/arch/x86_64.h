// SPDX-License-Identifier: MIT OR GPL-2.0-only
// All that is specific to x86-64.
#pragma once

#define DIO_ARCH_NAME "x86-64"
#define DIO_ARCH_MARK "orig_ax"  // a member of struct pt_regs that only its 64-bit kernel has, beside DIO_ARCH_MARK2
#define DIO_ARCH_MARK2 "r15"

// The flags of open whose values are not Linux's generic ones, as pairs of this architecture's and the generic.
#define DIO_OWN_OPEN_FLAGS

// For seccomp. The 32-bit entry has numbers of its own, and so has a call whose number has DIO_X32_BIT.
#define DIO_AUDIT_ARCH AUDIT_ARCH_X86_64
#define DIO_AUDIT_ARCH_32 AUDIT_ARCH_I386
#define DIO_SECCOMP_NUMBER_32 354
#define DIO_X32_BIT 0x40000000

// Whether the tracepoint page_fault_user exists, with the write bit where DIO_FAULT_WRITES has it.
#define DIO_HAS_FAULT_TRACEPOINT 1
#define DIO_FAULT_WRITES 2

// Registers, as DWARF numbers them.
#define DIO_REGISTERS 17
#define DIO_FRAME_POINTER 6
#define DIO_STACK_POINTER 7
#define DIO_PROGRAM_COUNTER 16
#define DIO_LINK_REGISTER DIO_PROGRAM_COUNTER  // where a return address is, if a call does not push it
#define DIO_CODE_ADDRESS_MASK (~0ULL)          // the other bits of a return address can hold a signature
// Where a signal's frame has the registers, in DWARF's order, and a magic number. 0 if unwind tables describe it.
#define DIO_SIGNAL_REGISTERS_AT 0
#define DIO_SIGNAL_MAGIC_AT 0
#define DIO_SIGNAL_MAGIC 0

#ifdef __bpf__
#include <asm/unistd.h>

#include "lib/peek.h"

struct pt_regs {
  unsigned long di, si, dx, r10, r8, r9, ax, orig_ax, ip, cx, bx, bp, sp, r11, r12, r13, r14, r15;
} __attribute__((preserve_access_index));
struct thread_struct {
  unsigned long fsbase;
} __attribute__((preserve_access_index));
struct thread_info___own {
  __u32 status;
} __attribute__((preserve_access_index));
struct task_struct___own {
  struct thread_struct thread;
  struct thread_info___own thread_info;
} __attribute__((preserve_access_index));

INLINE long call_number(const struct pt_regs* regs) { return (long)regs->orig_ax; }

// Of another task: the result register holds this from a call's entry until it returns.
INLINE bool is_inside_call(const struct pt_regs* regs) { return (long)regs->ax == -ENOSYS; }

// What seccomp leaves as the result when it traps or kills a call.
INLINE long rolled_back_result(const struct pt_regs* regs) { return (long)regs->orig_ax; }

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
  return number == __NR_mmap && regs->dx & PROT_EXEC && !maps_no_file(regs);
}

INLINE void read_registers(const struct pt_regs* regs, __u64* in_dwarf_order) {
  __u64* out = in_dwarf_order;
  out[0] = regs->ax, out[1] = regs->dx, out[2] = regs->cx, out[3] = regs->bx;
  out[4] = regs->si, out[5] = regs->di, out[6] = regs->bp, out[7] = regs->sp;
  out[8] = regs->r8, out[9] = regs->r9, out[10] = regs->r10, out[11] = regs->r11;
  out[12] = regs->r12, out[13] = regs->r13, out[14] = regs->r14, out[15] = regs->r15;
  out[16] = regs->ip;
}

INLINE __u64 program_counter(const struct pt_regs* regs) { return regs->ip; }
INLINE __u64 stack_pointer(const struct pt_regs* regs) { return regs->sp; }

// A function that calls no other keeps data in the 128 bytes below its stack pointer.
INLINE __u64 lowest_stack_address(const struct pt_regs* regs) { return regs->sp - 128; }

// C libraries put what this points to just above a thread's stack.
INLINE __u64 thread_pointer(const struct task_struct* task) {
  return ((const struct task_struct___own*)task)->thread.fsbase;
}

// Go keeps the running goroutine here.
INLINE __u64 goroutine_pointer(const struct pt_regs* regs) { return regs->r14; }

// i386 and x32 calls have numbers of their own. Even a 64-bit program can make one, with int 0x80.
INLINE bool is_foreign_call(const struct task_struct* task, long number) {
  const __u32 ts_compat = 0x2;
  const __u32 status = ((const struct task_struct___own*)task)->thread_info.status;
  return (status & ts_compat) || (number & ~1023L) == DIO_X32_BIT;
}

#define PAGE_BYTES 4096ULL
#define KERNEL_STACK_BYTES (4 * PAGE_BYTES)

// Whether the task came from user space by a fault or an interrupt.
INLINE bool entered_by_exception(const struct pt_regs* regs) { return (long)regs->orig_ax == -1; }

#endif
