// What each tracer costs a workload, worked out from the samples.
#pragma once

#include "harness/measure.h"
#include "harness/statistics.h"

namespace dio::bench {

struct Cost {
  std::string_view tracer;
  size_t rounds = 0;
  Spread elapsed_ns;                // for as many operations as the untraced run had
  Spread ratio;                     // to the untraced run
  std::optional<Spread> cpu_ratio;  // the same for the program's CPU time, which is steadier
  std::optional<Spread> added_ns_per_call;
  std::optional<EventCounts> events;   // summed over the rounds, so that a loss in any of them shows
  std::optional<Footprint> footprint;  // the median processor time, and the most memory
};

struct Comparison {
  std::string_view workload;
  std::string_view description;
  uint64_t operations = 0;
  size_t rounds = 0;
  // Storage calls in a run, by the workload's own count or else by that of the first tracer that has one.
  std::optional<uint64_t> calls;
  std::vector<Cost> costs;
};

std::optional<EventCounts> events_of(const Series& series);

// `series` is as measure() gives it: the baseline first, and at least one round.
Comparison compare(const Workload& workload, std::span<const Series> series);

}  // namespace dio::bench
