// Running a workload under each tracer in turn, round after round.
#pragma once

#include <functional>

#include "harness/tracers.h"
#include "harness/workloads.h"

namespace dio::bench {

// What a tracer's own process takes. Its work inside the workload's calls shows in the workload's time instead.
struct Footprint {
  int64_t cpu_ns = 0;       // from its start to its end
  uint64_t peak_bytes = 0;  // resident, and in BPF maps
  double stack_cores = 0;   // that dio-trace used for unwinding while the workload ran
};

struct Sample {
  Timing timing;
  double cpu_ns = 0;  // of the traced program, from its start to its end; 0 if there is none
  std::optional<EventCounts> events;
  std::optional<Footprint> footprint;

  double cpu_for_operation() const { return cpu_ns / static_cast<double>(timing.operations); }
  double ns_for_operation() const { return timing.elapsed_ns / static_cast<double>(timing.operations); }
};

// Every series starts with the first round, and some end before others.
struct Series {
  std::string_view tracer;
  std::vector<Sample> rounds;
};

struct Plan {
  Setup setup;
  std::vector<Tracer> tracers;
  std::optional<uint64_t> operations;  // in place of each default size, and the same for every tracer
  std::optional<size_t> rounds;        // exactly so many; otherwise as many as the targets need
  int64_t patience_ns = 0;             // how long a workload's further rounds may take
  std::function<void(const std::string&)> on_progress;
};

// Prepares the workload and runs it once.
Result<Sample> take_sample(const Workload& workload, const Tracer& tracer, Run& run);

// A series for each of the plan's tracers, after one for the untraced baseline.
Result<std::vector<Series>> measure(const Workload& workload, const Plan& plan);

}  // namespace dio::bench
