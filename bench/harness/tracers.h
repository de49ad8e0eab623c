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
  // Of the calls on a descriptor, or for dio-trace on a regular file, those that name its path.
  uint64_t on_files = 0;
  uint64_t with_path = 0;
  uint64_t bytes = 0;  // of the tracer's output
};

struct Tracer {
  std::string_view name;
  std::string_view program;                            // that has to be installed, if any
  Words (*command)(const Run&, const Words& traced);   // the words of `traced` have no spaces
  Result<EventCounts> (*count)(const Run&) = nullptr;  // if any: reads the tracer's output afterwards
  unsigned slowness = 1;  // over 1: it is given so many times fewer operations, and fewer rounds
  bool usual = true;      // it runs unless others are named
  bool ships = false;     // it needs a backend, and is interrupted once the workload has ended
};

// The baseline, which is part of every comparison and is not among tracers().
const Tracer& untraced();
std::span<const Tracer> tracers();
const Tracer& find_tracer(std::string_view name);  // which has to be one

// What the trace that a run ships is called on the backend.
std::string shipped_name(const Run& run);

}  // namespace dio::bench
