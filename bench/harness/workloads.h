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
  std::optional<uint64_t> calls;  // storage calls in that time, if the workload knows
};

struct Workload {
  std::string_view name;
  std::string_view description;
  uint64_t default_operations = 0;
  Words (*prepare)(const Run&) = nullptr;  // if any: run first, untraced
  Words (*command)(const Run&) = nullptr;
  std::optional<Timing> (*read_timing)(std::string_view output) = nullptr;
};

std::span<const Workload> workloads();

}  // namespace dio::bench
