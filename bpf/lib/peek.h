// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Reading kernel memory. Kernel addresses are plain numbers throughout, so they can be hashed, stored and passed to
// functions that the verifier checks only once. A bad address reads as 0. That guard takes a dozen instructions, so the
// hot path reads the current task through its typed pointer, which needs none.
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "lib/kernel_types.h"

#define INLINE static __always_inline
// Not static, so that the verifier checks it once, apart from its callers. Its pointer arguments may then be null.
#define CHECKED_ONCE __noinline
// A part of probes/slow_path.c. Each has its own frame, so that they do not add up to one that is too large.
#define JOB static __noinline int

#define MAP(name, kind, flags, entries, key_type, value_type) \
  struct {                                                    \
    __uint(type, BPF_MAP_TYPE_##kind);                        \
    __uint(map_flags, flags);                                 \
    __uint(max_entries, entries);                             \
    __type(key, key_type);                                    \
    __type(value, value_type);                                \
  } name SEC(".maps")

#if DIO_DIRECT_LOADS
// Linux 6.2. The verifier turns the call into nothing, and the load into one that survives a fault. The type only has
// to begin with a number.
extern void* bpf_rdonly_cast(const void* address, __u32 type) __ksym;
#define PEEK(type, address) \
  (*(const volatile type*)bpf_rdonly_cast((const void*)(address), bpf_core_type_id_kernel(struct timespec64)))
#else
#define PEEK(type, address)                                                \
  ({                                                                       \
    type peeked;                                                           \
    bpf_probe_read_kernel(&peeked, sizeof peeked, (const void*)(address)); \
    peeked;                                                                \
  })
#endif

#define OFFSET(type, field) ((__u64)__builtin_preserve_field_info(((struct type*)0)->field, BPF_FIELD_BYTE_OFFSET))
#define HAS_FIELD(type, field) __builtin_preserve_field_info(((struct type*)0)->field, BPF_FIELD_EXISTS)
#define GET64(type, address, field) PEEK(__u64, (address) + OFFSET(type, field))
#define GET32(type, address, field) PEEK(__u32, (address) + OFFSET(type, field))
#define GET16(type, address, field) PEEK(__u16, (address) + OFFSET(type, field))

// Makes the compiler use this very register after a bounds check, which is the one that the verifier knows about.
#define PIN(variable) asm volatile("" : "+r"(variable))
#define AT_MOST(value, limit)                 \
  ({                                          \
    __u64 bounded = (value);                  \
    PIN(bounded);                             \
    if (bounded > (limit)) bounded = (limit); \
    PIN(bounded);                             \
    bounded;                                  \
  })
#define MASKED(value, mask) \
  ({                        \
    __u64 masked = (value); \
    PIN(masked);            \
    masked&(mask);          \
  })
#define ONCE(variable) (*(volatile typeof(variable)*)&(variable))

// Stores a pointer that the verifier tracks. What is read back from a map is a plain number.
#define STORE_ADDRESS(variable, pointer) \
  ({                                     \
    ONCE(variable) = (__u64)(pointer);   \
    ONCE(variable);                      \
  })

// The number, from 1, of the first of some rules that are given as bits.
INLINE __u8 first_rule(__u32 rules) {
  const __u32 lowest = rules & -rules;
  return 1 + !!(lowest & 0xaaaaaaaa) + 2 * !!(lowest & 0xcccccccc) + 4 * !!(lowest & 0xf0f0f0f0) +
         8 * !!(lowest & 0xff00ff00) + 16 * !!(lowest & 0xffff0000);
}

INLINE __u64 mix(__u64 hash, __u64 value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
  return hash ^ hash >> 32;
}
