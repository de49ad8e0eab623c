// Feeds a trace's events to a client at a bounded rate, and knows from where a later export could go on.
#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <future>
#include <span>
#include <string>
#include <vector>

#include "elastic/export/export.h"
#include "elastic/export/router.h"
#include "formats/json.h"

namespace dio::elastic {

// The events with sequences 1 to `events` fill whole blocks. `delivered` are stored, and the filter left out the rest.
struct ResumePoint {
  uint64_t events = 0;
  uint64_t delivered = 0;
};

class EventFeed {
 public:
  EventFeed(const ExportOptions& options, Follower& trace, bulk::Client& client, Router& router,
            const std::string& name);

  // Before the first step. Does nothing unless a block of this file ends at `point`.
  void resume(const ResumePoint& point);
  // Before that. What comes before the part was delivered, and has expired.
  void begin_at(const Part& oldest, uint64_t expired);
  // Submits the rest of one block at most, and never waits. False if there was nothing to do, or no room.
  Result<bool> step();
  void note_acknowledged();
  bool caught_up() const { return trace_.caught_up() && rest_.empty(); }

  // The first block with an event that is not submitted.
  uint64_t position() const { return rest_.empty() ? trace_.position() : trace_.block_number(); }

  uint64_t filtered_out() const { return filtered_out_; }
  const ResumePoint& resumed() const { return resumed_; }
  const ResumePoint& reached() const { return reached_; }  // as last noted

 private:
  using Clock = std::chrono::steady_clock;

  // The documents of some of a block's events, which another thread makes while earlier ones are sent.
  struct Slice {
    JsonEncoder encoder;
    std::span<const Event> events;
    std::string documents;
    std::vector<size_t> ends;  // of each event's document, which is empty if the filter leaves it out
    std::future<void> encoded;
  };
  static constexpr size_t kSlices = 3;

  void encode_next_in(Slice& slice);
  std::string_view next_document();
  uint64_t allowance();

  const ExportOptions& options_;
  Follower& trace_;
  bulk::Client& client_;
  Router& router_;
  std::string id_;
  std::span<const Event> rest_;
  std::span<const Event> unencoded_;  // the end of that
  std::deque<Slice> slices_;
  size_t current_ = 0;
  uint64_t filtered_out_ = 0;

  double credit_ = 1;  // documents that the rate allows now
  Clock::time_point credited_ = Clock::now();

  ResumePoint resumed_;
  ResumePoint passed_;
  ResumePoint reached_;
  std::deque<ResumePoint> block_ends_;  // not yet acknowledged
  bool unbroken_ = true;                // no event so far is missing or rejected
};

}  // namespace dio::elastic
