// What a trace says about itself: where it came from, and what it lacks.
#pragma once

#include <array>
#include <cstdint>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dio {

struct TraceInfo {
  std::string id;  // 32 random hexadecimal digits
  std::string name;
  std::string host;
  std::string kernel;
  std::string tracer_version;
  std::vector<std::string> command;  // empty when only running processes were traced
  std::string targets;               // the options that chose running processes; their earlier calls are not here
  std::string filter;                // the options that left events out; empty for the default set of calls
  int64_t start_ns = 0;

  // Known once the recording has ended.
  int64_t end_ns = 0;
  std::optional<int> exit_status;  // the command's, as a shell gives it
  std::string stop_reason;         // why recording ended before its targets did, if it did
  uint64_t ring_bytes = 0;         // all that the kernel handed over

  std::string architecture;  // "x86_64"; empty in format 1, which only that recorded

  // Of a snapshot: why it was saved, and the sequence of the event that caused that, or 0.
  std::string trigger;
  uint64_t trigger_event = 0;

  bool operator==(const TraceInfo&) const = default;
};

// Why events are missing. The values are stored in trace files: add to them, never renumber.
enum class Loss : uint8_t {
  ring_full,
  no_memory,
  missed_exit,
  skipped_hooks,
  unsupported_abi,
  no_space,
  overwritten,
  damaged,
  malformed_record,
};

struct LossCause {
  Loss id;
  std::string_view name;
  std::string_view meaning;
  std::string_view advice;
};
const std::vector<LossCause>& loss_causes();

struct Losses {
  std::array<uint64_t, 16> counts{};

  uint64_t& operator[](Loss cause) { return counts[static_cast<size_t>(cause)]; }
  uint64_t operator[](Loss cause) const { return counts[static_cast<size_t>(cause)]; }
  uint64_t total() const { return std::accumulate(counts.begin(), counts.end(), uint64_t{0}); }

  bool operator==(const Losses&) const = default;
};

struct TraceHealth {
  bool ended = false;      // the recording was closed in good order
  bool recording = false;  // a tracer is still writing
  uint64_t events = 0;     // that can be read
  Losses lost;
  std::vector<std::string> damage;   // a sentence for each part of the file that cannot be read
  std::vector<std::string> skipped;  // what a newer release wrote and this one does not know, in the blocks read so far

  bool complete() const { return ended && damage.empty(); }
};

}  // namespace dio
