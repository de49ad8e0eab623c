// Finds a block's events that a selection holds. Conditions are judged once for each kind, thread and file.
#pragma once

#include "analysis/explore/file/columns.h"

namespace dio::explore {

using Picks = std::span<const uint32_t>;  // events, by their places in a block

// For one thread at a time.
class Selector {
 public:
  explicit Selector(const Selection& selection);

  // What it returns lasts until the next call.
  Picks pick(const Columns& columns);

 private:
  struct Test {
    size_t index;                 // of the value in its entry
    std::vector<uint64_t> codes;  // sorted
    bool negated;
  };

  bool judge(Dimension dimension, std::span<const Entry> entries);
  template <class Predicate>
  void keep_if(Predicate keeps);

  Selection selection_;
  std::array<std::vector<Test>, kDimensions> tests_;
  std::vector<uint8_t> passes_;  // for each entry of a dimension
  std::vector<uint32_t> all_;
  std::vector<uint32_t> kept_;
  Picks picks_;
};

}  // namespace dio::explore
