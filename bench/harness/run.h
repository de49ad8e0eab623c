// One run of a workload: its settings, its scratch folder, and the commands started for it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "dio/result.h"

namespace dio::bench {

using Words = std::vector<std::string>;

struct Programs {
  std::string dio_trace;
  std::string preads;
  std::string files;
  std::string uring;
  std::string policy;  // for dio-trace's guard
};

struct Run {
  Programs programs;
  std::string folder;  // empty at the start, and removed at the end
  uint64_t operations = 0;
};

struct Usage {
  int64_t elapsed_ns = 0;
  uint64_t peak_bytes = 0;  // resident
};

// Runs `command` to its end and returns its standard output. Any status but 0 is an error that quotes the command's
// last words. So is a signal that the caller handles, which is passed on to the command.
Result<std::string> output_of(const Words& command, const Run& run, Usage* usage = nullptr);

}  // namespace dio::bench
