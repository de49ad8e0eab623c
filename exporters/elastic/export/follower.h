// Hands out the blocks of a trace file once each and in order, while a tracer may be appending or overwriting them.
#pragma once

#include <cstdint>
#include <span>

#include "dio/reader.h"

namespace dio::elastic {

class Follower {
 public:
  // Only `with_samples` does it keep those for next_samples().
  explicit Follower(TraceReader reader, bool with_samples = true);

  const TraceInfo& info() const { return reader_.info(); }
  const TraceReader& reader() const { return reader_; }
  TraceHealth health() const { return reader_.health(); }
  bool recording() const { return recording_; }  // as of the last refresh
  bool caught_up() const { return ahead_.empty(); }
  uint64_t events() const { return passed_ + events_ahead_; }  // handed out, overwritten, or still to come
  uint64_t overwritten() const { return overwritten_; }

  // Takes in what has been written since. The events from next() stay valid.
  Result<> refresh();
  // The next block's events, valid until the next call; none if it is gone. Only when not caught up.
  Result<std::span<const Event>> next();
  uint64_t block_number() const { return next_number_ - 1; }  // of the block that next() gave
  // The next block of samples. Only if it has_samples.
  bool has_samples() const { return !samples_ahead().empty(); }
  Result<std::vector<Sample>> next_samples();
  uint64_t sample_block_number() const { return next_sample_number_ - 1; }
  // Passes over the trace's first `events`, before any next(). False, with nothing done, if no block ends there.
  bool skip(uint64_t events);
  // Passes over all before the block with this number, which `events` come before.
  void skip_to(uint64_t number, uint64_t events);
  // All blocks before this one have been handed out.
  uint64_t position() const;

 private:
  std::span<const BlockInfo> samples_ahead() const;
  void list_blocks();
  void miss(uint64_t events);

  TraceReader reader_;
  bool with_samples_;
  Block block_;
  std::span<const BlockInfo> ahead_;
  bool recording_ = true;
  uint64_t next_number_ = 0;
  uint64_t next_sample_number_ = 0;
  uint64_t next_event_ = 0;  // the events_before of a block that follows without a gap
  uint64_t passed_ = 0;
  uint64_t events_ahead_ = 0;
  uint64_t overwritten_ = 0;
};

}  // namespace dio::elastic
