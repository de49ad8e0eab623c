// Finds which of many ranges of addresses holds one.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace dio::unwind {

// `ranges` have a `start` and an `end`, and are sorted by the first. Of those with one start, the last counts.
template <class Range>
const Range* range_at(const std::vector<Range>& ranges, uint64_t address) {
  const auto after = std::ranges::upper_bound(ranges, address, {}, &Range::start);
  return after != ranges.begin() && address < std::prev(after)->end ? &*std::prev(after) : nullptr;
}

}  // namespace dio::unwind
