// A function at an address, and where in its source that is.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace dio::unwind {

struct SourceFrame {
  std::string function;
  std::string file;
  uint64_t line = 0;
};

// Those that are inlined at one address, innermost first, and then the function that holds them.
using SourceFrames = std::vector<SourceFrame>;

inline constexpr size_t kMaxInlinedFrames = 32;

}  // namespace dio::unwind
