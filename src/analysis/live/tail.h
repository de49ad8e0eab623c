// Follows a growing trace, and hands over each event once, in memory that does not grow with it.
#pragma once

#include "analysis/live/in_flight.h"

namespace dio::live {

class Tail {
 public:
  explicit Tail(TraceReader reader) : reader_(std::move(reader)) {}

  const TraceReader& reader() const { return reader_; }
  // Passes over what the file holds now.
  void skip();
  // Reads the next few blocks, if there are any. It never waits.
  Result<> advance(size_t max_blocks);

  // These are as of the last advance.
  std::span<const Block> blocks() const { return std::span(blocks_).first(held_); }
  std::vector<const Event*> in_time_order() const;
  // Null until it has caught up, since the events of these calls could be among those that it has not read.
  const InFlight* in_flight() const { return backlog_ == 0 ? &in_flight_ : nullptr; }
  uint64_t backlog() const { return backlog_; }  // events
  uint64_t missed() const { return missed_; }    // those that were overwritten before they were read
  uint64_t bytes() const { return bytes_; }      // of the blocks read so far

 private:
  std::span<const BlockInfo> ahead() const;

  TraceReader reader_;
  std::vector<Block> blocks_;
  size_t held_ = 0;
  InFlight in_flight_;
  uint64_t next_number_ = 0;
  uint64_t next_event_ = 0;
  uint64_t backlog_ = 0;
  uint64_t missed_ = 0;
  uint64_t bytes_ = 0;
};

}  // namespace dio::live
