// An event of a block whose stack is still with the unwinder.
#pragma once

#include "kernel/abi.h"

namespace dio::capture {

struct PendingStack {
  __u32 event;  // its index in the block
  dio_stack_ref stack;
};

}  // namespace dio::capture
