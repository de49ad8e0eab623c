// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The kernel side of dio-trace. It is compiled twice, with DIO_DIRECT_LOADS 1 and 0, for kernels with and without
// bpf_rdonly_cast.
#include "process_hooks.h"
#include "scans.h"
#include "sweep.h"
#include "syscall_hooks.h"
#include "uring_hooks.h"

char program_license[] SEC("license") = "Dual MIT/GPL";
