// SPDX-License-Identifier: MIT OR GPL-2.0-only
// All that is specific to arm64.
#pragma once

#define DIO_ARCH_NAME "arm64"
#define DIO_ARCH_MARK "orig_x0"
#define DIO_ARCH_MARK2 "syscallno"

// O_DIRECTORY, O_NOFOLLOW, O_DIRECT and O_LARGEFILE.
#define DIO_OWN_OPEN_FLAGS {0x4000, 0x10000}, {0x8000, 0x20000}, {0x10000, 0x4000}, {0x20000, 0x8000}

#define DIO_AUDIT_ARCH AUDIT_ARCH_AARCH64
#define DIO_AUDIT_ARCH_32 AUDIT_ARCH_ARM
#define DIO_SECCOMP_NUMBER_32 383
#define DIO_X32_BIT 0

#define DIO_HAS_FAULT_TRACEPOINT 0
#define DIO_FAULT_WRITES 0

#define DIO_REGISTERS 33
#define DIO_FRAME_POINTER 29
#define DIO_STACK_POINTER 31
#define DIO_PROGRAM_COUNTER 32
#define DIO_LINK_REGISTER 30
#define DIO_CODE_ADDRESS_MASK ((1ULL << 48) - 1)
// In struct rt_sigframe: uc.uc_mcontext.regs, and the header of the FPSIMD record that follows them.
#define DIO_SIGNAL_REGISTERS_AT 312
#define DIO_SIGNAL_MAGIC_AT 592
#define DIO_SIGNAL_MAGIC 0x46508001

#ifdef __bpf__
#include <asm/unistd.h>

#include "lib/peek.h"

struct pt_regs {
  __u64 regs[31], sp, pc, orig_x0;
  __s32 syscallno;
} __attribute__((preserve_access_index));
struct thread_struct {
  struct {
    unsigned long tp_value;
  } __attribute__((preserve_access_index)) uw;
} __attribute__((preserve_access_index));
struct thread_info___own {
  unsigned long flags;
} __attribute__((preserve_access_index));
struct task_struct___own {
  struct thread_struct thread;
  struct thread_info___own thread_info;
} __attribute__((preserve_access_index));

INLINE long call_number(const struct pt_regs* regs) { return regs->syscallno; }

// The result replaces the first argument. After a result that equals it, this is wrong until the next interrupt.
INLINE bool is_inside_call(const struct pt_regs* regs) { return regs->regs[0] == regs->orig_x0; }

INLINE long rolled_back_result(const struct pt_regs* regs) { return (long)regs->orig_x0; }

INLINE void read_arguments(const struct pt_regs* regs, __u64* args) {
  args[0] = regs->orig_x0;
  args[1] = regs->regs[1];
  args[2] = regs->regs[2];
  args[3] = regs->regs[3];
  args[4] = regs->regs[4];
  args[5] = regs->regs[5];
}

INLINE bool has_arguments(const struct pt_regs* regs, const __u64* args) {
  return ((args[0] ^ regs->orig_x0) | (args[1] ^ regs->regs[1]) | (args[2] ^ regs->regs[2]) |
          (args[3] ^ regs->regs[3])) == 0;
}

INLINE bool maps_no_file(const struct pt_regs* regs) { return regs->regs[3] & MAP_ANONYMOUS; }

INLINE bool maps_code(const struct pt_regs* regs, long number) {
  return number == __NR_mmap && regs->regs[2] & PROT_EXEC && !maps_no_file(regs);
}

// The kernel has them in that order.
INLINE void read_registers(const struct pt_regs* regs, __u64* in_dwarf_order) {
  bpf_probe_read_kernel(in_dwarf_order, DIO_REGISTERS * sizeof(__u64), regs);
}

INLINE __u64 program_counter(const struct pt_regs* regs) { return regs->pc; }
INLINE __u64 stack_pointer(const struct pt_regs* regs) { return regs->sp; }
INLINE __u64 lowest_stack_address(const struct pt_regs* regs) { return regs->sp; }

// As of the task's creation or its last context switch.
INLINE __u64 thread_pointer(const struct task_struct* task) {
  return ((const struct task_struct___own*)task)->thread.uw.tp_value;
}

INLINE __u64 goroutine_pointer(const struct pt_regs* regs) { return regs->regs[28]; }

INLINE bool is_foreign_call(const struct task_struct* task, long number) {
  const __u64 tif_32bit = 1 << 22;
  return ((const struct task_struct___own*)task)->thread_info.flags & tif_32bit;
}

// 4, 16 or 64 KiB, as the kernel was built.
#define PAGE_BYTES ((__u64)settings.page_bytes)
#define KERNEL_STACK_BYTES (PAGE_BYTES > 16384 ? PAGE_BYTES : 16384)

INLINE bool entered_by_exception(const struct pt_regs* regs) { return regs->syscallno == -1; }
#endif
