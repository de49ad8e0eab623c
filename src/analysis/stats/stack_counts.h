// How many of some events' stacks are whole, and how many are not.
#pragma once

#include "dio/event.h"

namespace dio::stats {

struct StackCounts {
  uint64_t stored = 0;
  uint64_t truncated = 0;  // of those
  uint64_t dropped = 0;

  void add(const Event& event) {
    if (event.stack_weight == 0) return;
    ++(event.stack != nullptr ? stored : dropped);
    if (event.stack != nullptr && event.stack->truncated) ++truncated;
  }
  void merge(const StackCounts& other) {
    stored += other.stored;
    truncated += other.truncated;
    dropped += other.dropped;
  }
};

}  // namespace dio::stats
