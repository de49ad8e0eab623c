// A block's events in order of time, decoded or packed into small pieces.
#pragma once

#include <deque>
#include <vector>

#include "dio/reader.h"
#include "store/format.h"

namespace dio::store {

// A time and a sequence, as one number that compares without a branch.
__extension__ using Moment = __int128;
constexpr Moment moment_at(int64_t time_ns, uint64_t sequence) { return Moment{time_ns} << 64 | sequence; }
inline Moment moment_of(const Event* event) { return moment_at(event->time_ns, event->sequence); }

struct SortedBlock {
  Block block;
  std::vector<const Event*> events;

  void sort();     // sets `events` from the block
  size_t bytes();  // that it takes up
};

// Each piece is a block in itself, which takes about a twentieth of its decoded size. `events` are some of `source`'s.
std::deque<SealedBlock> pack(const Block& source, EventRun events);

}  // namespace dio::store
