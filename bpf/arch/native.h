// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Includes the one header that holds all that is specific to the CPU architecture. Each has constants, which user space
// shares, and then the same functions for the kernel programs. x86_64.h says what they mean.
#pragma once

#if defined(__x86_64__) || defined(DIO_TARGET_x86_64)
#include "x86_64.h"
#elif defined(__aarch64__) || defined(DIO_TARGET_aarch64)
#include "arm64.h"
#else
#error "dio-trace runs on x86-64 and arm64"
#endif
