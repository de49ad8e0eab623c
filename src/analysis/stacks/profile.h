// A trace's time, bytes or calls by stack. docs/stacks.md says how samples stand for the other calls.
#pragma once

#include <optional>

#include "analysis/explore/explorer.h"
#include "analysis/source.h"
#include "analysis/stacks/stack_table.h"
#include "analysis/stats/stack_counts.h"
#include "model/waits.h"

namespace dio {

enum class Measure : uint8_t { time, bytes, calls };
inline constexpr auto kMeasureNames = std::to_array<std::string_view>({"time", "bytes", "calls"});

struct Profile {
  struct Row {
    std::string process;
    const Stack* stack = nullptr;  // null for the calls that no stack stands for
    const Call* call = nullptr;
    std::optional<Wait> wait;  // by time; none for the time that the call ran
    uint64_t value = 0;
  };

  Measure measure = Measure::time;
  TraceInfo info;
  std::vector<Row> rows;  // they add up to the events' own total
  stats::StackCounts counts;
  std::vector<std::string_view> runtime_flags;  // as RuntimeFlags::missing
  StackTable stacks{size_t{256} << 20};
};

Result<Profile> make_profile(EventSource& source, Measure measure);
// This one has no `info`.
Result<Profile> make_profile(explore::Explorer& explorer, const explore::Selection& selection, Measure measure);

// What the row stands on in a flame graph, from the process to the wait.
struct Level {
  enum class Kind : uint8_t { process, program, runtime, unknown, call, wait };

  Kind kind;
  std::string name;              // raw bytes
  const Frame* frame = nullptr;  // may be null
};
std::vector<Level> levels_of(const Profile::Row& row);

}  // namespace dio
