// Decides when a flight recorder saves a snapshot by itself.
#pragma once

#include <mutex>

#include "analysis/findings/finding.h"
#include "analysis/live/tail.h"

namespace dio::record {

struct TriggerOptions {
  uint64_t slow_ns = 0;    // 0 for none
  bool all_calls = false;  // also those that wait for input
  bool errors = false;
};

struct Trigger {
  std::string text;     // whole sentences, in raw bytes
  int64_t time_ns = 0;  // of its event, as store::SnapshotOptions has them
  uint32_t tid = 0;
};

// Any thread may call it. Times of `now_ns` are monotonic.
class Triggers {
 public:
  Triggers(TriggerOptions options, uint64_t keep) : options_(options), keep_(keep) {}

  void see(const live::Tail& tail, int64_t now_ns);
  void see(const Finding& finding, int64_t now_ns);
  // The worst since the last one, once it is time to save it. With `last_chance` none is postponed.
  std::optional<Trigger> take_due(int64_t now_ns, bool last_chance);

 private:
  struct Pending {
    Trigger trigger;
    uint64_t weight = 0;
    bool is_stuck = false;
    uint64_t bytes = 0;    // that had been written before it
    int64_t first_ns = 0;  // when the first of those that it stands for came
    int64_t last_ns = 0;   // the same, or when a call was last seen to be stuck
  };

  void see(const Event& call, uint64_t time_ns, int64_t now_ns);
  void offer(Trigger trigger, uint64_t weight, int64_t now_ns);

  TriggerOptions options_;
  uint64_t keep_;
  std::mutex mutex_;
  std::optional<Pending> pending_;
  uint64_t bytes_ = 0;
  int64_t covered_ns_ = INT64_MIN;  // the wall time of the last snapshot
  std::optional<int64_t> saved_ns_;
  int64_t interval_ns_ = 0;
};

}  // namespace dio::record
