// The last minute of a growing trace, in windows of time that leave out no call and share none.
#pragma once

#include <deque>

#include "analysis/live/in_flight.h"
#include "analysis/source.h"

namespace dio::live {

inline constexpr int64_t kRecentNs = 60 * kSecond;

// A call counts when it ends. One that reaches the file after its time has been shown counts in the next window.
class RecentTrace {
 public:
  explicit RecentTrace(TraceReader reader) : reader_(std::make_shared<TraceReader>(std::move(reader))) {}

  // Takes in what has been written, and moves the end of the windows to so long ago.
  Result<> refresh(int64_t lag_ns = kLagNs);

  const TraceReader& reader() const { return *reader_; }
  const InFlight& in_flight() const { return in_flight_; }
  // Windows begin at or after the first of these, and end just before the second.
  int64_t from_ns() const;
  int64_t until_ns() const { return until_ns_; }
  uint64_t first_block() const { return first_block_; }

  Result<> each_batch(int64_t from_ns, const Filter& filter, const std::function<void(const EventBatch&)>& visit) const;
  // Those that overlap the window.
  std::unique_ptr<EventSource> samples(int64_t from_ns) const;
  // The newest calls as a whole trace: at most about so many events and bytes. It forgets the rest.
  std::unique_ptr<EventSource> newest(uint64_t max_events, uint64_t max_bytes);

 private:
  // The calls of a block count from the first time on, and had ended by the second.
  struct Arrival {
    uint64_t number;
    int64_t floor_ns;
    mutable int64_t ceiling_ns;  // exact once the block has been read
  };

  void note_arrivals(int64_t now_ns);
  void forget_before(int64_t time_ns);

  std::shared_ptr<TraceReader> reader_;
  InFlight in_flight_;
  std::deque<Arrival> arrivals_;
  uint64_t next_number_ = 0;
  uint64_t first_block_ = 0;
  int64_t until_ns_ = INT64_MIN;
  int64_t whole_from_ns_ = INT64_MIN;  // calls that ended earlier may have been overwritten
};

}  // namespace dio::live
