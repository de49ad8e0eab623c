// Looks at the traced tasks now and then, for what no hook reports: calls that have not returned, faults and times.
#pragma once

#include "capture/consumer.h"
#include "capture/programs.h"
#include "dio/reader.h"

namespace dio::capture {

class Scanner {
 public:
  static Result<std::unique_ptr<Scanner>> open(Programs& programs, const Options& options, SharedState& shared,
                                               Spool& spool);

  // Notes in the trace which calls have been in flight for over a second. Returns how many traced tasks are alive.
  Result<int64_t> scan_slow_calls();
  // Has the next scan note them even if they are the same.
  void note_again() { note_due_ = 0; }
  // For when the hooks are gone: every call in flight becomes an unfinished event.
  Result<> finish();

  std::span<const Event> in_flight() const { return in_flight_.events(); }
  uint64_t events() const { return events_; }
  uint64_t ring_bytes() const { return ring_->bytes(); }

 private:
  Scanner(Programs& programs, const Options& options, SharedState& shared, Spool& spool)
      : programs_(programs), shared_(shared), spool_(spool), decoder_(options.privacy, options.filter, shared.hooks) {}
  Result<int64_t> scan(uint64_t slow_ns);
  void take(std::string_view record);
  void seal_events();
  Result<> publish_in_flight();

  Programs& programs_;
  SharedState& shared_;
  Spool& spool_;
  std::unique_ptr<Ring> ring_;
  RingDecoder decoder_;
  store::BlockBuilder event_block_;
  store::BlockBuilder in_flight_block_;
  const store::BlockBuilder* last_block_ = nullptr;
  bool finishing_ = false;
  uint64_t events_ = 0;
  Block in_flight_;
  uint64_t noted_signature_ = 0;
  int64_t note_due_ = 0;
};

}  // namespace dio::capture
