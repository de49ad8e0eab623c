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

// Prepares the workload and runs it once.
Result<Sample> take_sample(const Workload& workload, const Tracer& tracer, const Run& run);
// Each run has a new folder, so that none pays for writing back the files of the one before.
Result<> in_new_folder(const Workload& workload, const Plan& plan, const std::function<Result<>(const Run&)>& body);

// A series for each of the plan's tracers, after one for the untraced baseline.
Result<std::vector<Series>> measure(const Workload& workload, const Plan& plan);

}  // namespace dio::bench
