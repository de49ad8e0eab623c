// Finds the code behind each finding, from the stacks of the calls that are like its evidence.
#pragma once

#include "analysis/findings/finding.h"
#include "analysis/stacks/runtime_flags.h"
#include "analysis/stacks/stack_table.h"
#include "analysis/state/recent_table.h"
#include "analysis/stats/stack_counts.h"

namespace dio {

// In memory that does not grow with the trace.
class CallSites {
 public:
  void add(const Event& event);
  std::optional<CallSite> find(const Finding& finding);

  const stats::StackCounts& counts() const { return counts_; }
  std::vector<std::string_view> missing_runtime_flags() const { return flags_.missing(); }

 private:
  // Sampled calls with one stack, kind and path, whose durations and sizes are each within a factor of two.
  struct Calls {
    const Stack* stack = nullptr;
    uint32_t kind = 0;
    std::string path;
    std::string path2;
    uint64_t max_ns = 0;
    uint64_t min_size = UINT64_MAX;
    double count = 0;  // weighted, as are the next three
    double time_ns = 0;
    double cpu_wait_ns = 0;
    double bytes = 0;
  };

  std::shared_ptr<StackTable> stacks_ = std::make_shared<StackTable>(size_t{16} << 20);
  uint64_t forgotten_ = 0;
  RecentTable<Calls> calls_{forgotten_};
  stats::StackCounts counts_;
  RuntimeFlags flags_;
};

}  // namespace dio
