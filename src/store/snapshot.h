// Copies the recent part of a growing trace into a trace of its own. The copy has a new id. The events that it lacks
// count as overwritten, and the calls in flight become unfinished events.
#pragma once

#include "store/writer.h"

namespace dio::store {

struct SnapshotOptions {
  WriterOptions output;
  std::string name_suffix;
  std::string trigger;
  // The event that caused it, if one did: its entry time, and its thread unless that is 0.
  int64_t trigger_ns = 0;
  uint32_t trigger_tid = 0;
};

// Both return how many events the copy holds. This one takes all that a flight recorder has.
Result<uint64_t> save_snapshot(Window window, const SnapshotOptions& options);
// The calls that ended at or after a time, from the block with this number on.
Result<uint64_t> save_recent(const std::string& path, uint64_t first_block, int64_t from_ns,
                             const SnapshotOptions& options);

// Of the trace at `path`, read from its first block alone. Empty if it has none, or is no trace.
std::string trigger_of(const std::string& path);

}  // namespace dio::store
