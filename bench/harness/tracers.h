// The tracers that are compared, a row for each. All of them write to a file, and see only the workload.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "harness/run.h"

namespace dio::bench {

// Storage calls over the whole life of the workload, its untimed start included.
struct EventCounts {
  uint64_t kept = 0;
  uint64_t lost = 0;
};

struct Tracer {
  std::string_view name;
  Words (*prefix)(const Run&) = nullptr;               // what goes before the workload's command
  Result<EventCounts> (*count)(const Run&) = nullptr;  // if any: reads the tracer's output afterwards
};

// The baseline, which is part of every comparison and is not among tracers().
const Tracer& untraced();
std::span<const Tracer> tracers();  // dio-trace with its default settings is the first

std::string trace_path(const Run& run);  // where each of them writes

}  // namespace dio::bench
