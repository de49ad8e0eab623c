// Follows a copy of a stack from frame to frame.
#pragma once

#include "unwind/binary.h"
#include "unwind/channel.h"

namespace dio::unwind {

struct Walk {
  std::vector<Place> places;  // innermost first
  bool truncated = true;
};

// `mappings` are sorted. `binary_of` gives null for one that cannot be read.
void walk_stack(const StackCopy& stack, Registers registers, const std::vector<Mapping>& mappings,
                const std::function<Binary*(uint64_t)>& binary_of, Walk& walk);

}  // namespace dio::unwind
