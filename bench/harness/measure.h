// Running a workload under each tracer in turn, round after round.
#pragma once

#include <functional>

#include "harness/tracers.h"
#include "harness/workloads.h"

namespace dio::bench {

struct Sample {
  Timing timing;
  std::optional<EventCounts> events;
};

struct Series {
  std::string_view tracer;
  std::vector<Sample> rounds;
};

struct Plan {
  Programs programs;
  std::string scratch;  // an existing folder, on the file system to measure
  std::vector<Tracer> tracers;
  std::optional<uint64_t> operations;  // in place of the workload's default
  size_t rounds = 1;
  std::function<void(std::string_view tracer, size_t round, const Sample&)> on_sample;
};

// A series for each of the plan's tracers, after one for the untraced baseline.
Result<std::vector<Series>> measure(const Workload& workload, const Plan& plan);

}  // namespace dio::bench
