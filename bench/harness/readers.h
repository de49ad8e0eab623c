// How fast the commands that read a trace are, on a real recording of a workload.
#pragma once

#include "harness/measure.h"
#include "harness/statistics.h"

namespace dio::bench {

struct ReaderCost {
  std::string_view name;
  Spread elapsed_ns;
  Spread ratio;  // to the first reader, which is summary
  uint64_t peak_bytes = 0;
};

struct Reading {
  std::string_view workload;
  uint64_t events = 0;
  std::vector<ReaderCost> readers;
};

// Records the workload once, and then runs the readers in turn, round after round. The plan's tracers play no part.
Result<Reading> measure_readers(const Workload& workload, const Plan& plan);

std::string format_table(std::span<const Reading> readings);
std::string format_json(std::span<const Reading> readings);

// Runs a command of dio-trace on a trace, and discards what it prints.
Result<Usage> run_reader(std::string_view name, const std::string& trace, const Run& run);

}  // namespace dio::bench
