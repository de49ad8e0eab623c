// The programs that are traced, a row for each. They time themselves, which leaves out a tracer's start and end.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "harness/run.h"

namespace dio::bench {

struct Timing {
  double elapsed_ns = 0;
  uint64_t operations = 0;
  std::optional<uint64_t> calls;  // storage calls of one thread in that time, if the workload knows
};

struct Workload {
  std::string_view name;
  std::string_view description;
  uint64_t default_operations = 0;
  Words (*prepare)(const Run&) = nullptr;  // if any: run first, untraced
  Words (*command)(const Run&) = nullptr;  // what is traced; if none, the tracer has an idle process
  Words (*driver)(const Run&) = nullptr;   // if any: runs untraced beside it, prints the time, and ends the run
  std::optional<Timing> (*read_timing)(std::string_view output) = nullptr;  // if none, it is timed from start to end
  bool linear = true;        // its time is in proportion to its operations, so slow tracers can make do with fewer
  bool mixed_calls = false;  // many of its system calls are not on storage, so a tracer gains by a filter
};

std::span<const Workload> workloads();
const Workload& find_workload(std::string_view name);  // which has to be one
const Workload& own_command();                         // Setup::command

// Preads on every core, for the run's operations or for this long.
Words flood_command(const Run& run, int seconds);

}  // namespace dio::bench
