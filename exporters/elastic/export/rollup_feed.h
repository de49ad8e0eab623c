// Feeds a trace's rollups and samples to a client of their own, so that they never wait in line behind events.
#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "elastic/export/export.h"
#include "elastic/export/rollup.h"
#include "elastic/export/router.h"

namespace dio::elastic {

class RollupFeed {
 public:
  // Of events.
  struct Counts {
    uint64_t summed = 0;
    uint64_t filtered_out = 0;
  };

  RollupFeed(const ExportOptions& options, Follower& trace, bulk::Client& client, Router& router,
             const std::string& name);

  // Before the first step. Of what comes before the part, `expired` events were delivered and the rest filtered out.
  void begin_at(const Part& oldest, uint64_t expired);
  // Submits the rest of one block at most, and never waits. False if there was nothing to do, or no room.
  Result<bool> step();
  void note_acknowledged();
  bool caught_up() const { return trace_.caught_up() && !trace_.has_samples() && next_ == documents_.size(); }
  // The first block with a document that is not submitted.
  uint64_t position() const {
    return std::min(trace_.position(), next_ == documents_.size() ? UINT64_MAX : block_number_);
  }
  // Whether the backend is slow to take rollups, so that holding events back may help.
  bool late() const;
  // Of the blocks whose rollups are all settled, as last noted.
  const Counts& settled() const { return settled_; }

 private:
  using Clock = std::chrono::steady_clock;
  struct Mark {
    uint64_t position;  // in the client, after the block's last rollup
    Clock::time_point made;
    Counts counts;
  };

  Result<> read_block();
  Result<> read_samples();
  Result<Credit> credit_in_index();

  const ExportOptions& options_;
  Follower& trace_;
  bulk::Client& client_;
  Router& router_;
  TraceInfo info_;
  std::optional<Credit> credit_;  // unknown until it makes a difference
  uint64_t block_number_ = 0;
  std::vector<std::string> documents_;  // of that block; empty for one that is left out
  size_t next_ = 0;
  std::deque<Mark> marks_;
  Counts read_;
  Counts settled_;
};

}  // namespace dio::elastic
