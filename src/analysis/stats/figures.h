// The statistics engine's one definition of what events add up to. Every count, sum and percentile that dio-trace shows
// is a member of Figures.
//
// - Every event counts: also one that is unfinished or restarted, and each completion of a multishot request.
// - An error is a failure. A restart is not one.
// - Reads and writes are the calls that succeeded. A copy is one of each, and its bytes count once in `bytes`. A clone
//   shares blocks and moves no data, so it is neither.
// - Only a call that was seen from entry to return has a time. How long an unfinished one had run depends on when the
//   trace ended.
// - A page fault is a read or a write of one page.
// - A call on two files counts for both, and once for a group that holds both. It reads the first and writes the
//   second.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "analysis/stats/histogram.h"
#include "base/capped.h"
#include "dio/event.h"

namespace dio::stats {

// Which figures an event adds to.
struct Outcome {
  bool failed = false;
  bool timed = false;
  bool read = false;
  bool wrote = false;
  bool fault = false;
};

inline Outcome outcome_of(const Event& event) {
  const Transfer transfer = event.transfer();
  const bool succeeded = event.has(Event::kHasResult) && event.ret >= 0 && !event.has(Event::kNotRun);
  return {.failed = event.failed(),
          .timed = event.has(Event::kHasDuration) && !event.has(Event::kUnfinished),
          .read = succeeded && (transfer == Transfer::read || transfer == Transfer::copy),
          .wrote = succeeded && (transfer == Transfer::write || transfer == Transfer::copy),
          .fault = event.call->source == Source::fault};
}

struct Figures {
  uint64_t count = 0;
  uint64_t errors = 0;
  uint64_t reads = 0;
  uint64_t writes = 0;
  uint64_t bytes = 0;
  uint64_t read_bytes = 0;
  uint64_t written_bytes = 0;
  uint64_t disk_read_bytes = 0;
  uint64_t total_ns = 0;
  uint64_t max_ns = 0;
  uint64_t faults = 0;
  uint64_t max_offset = 0;  // of those that are not negative; only where it is asked for
  // These come from a Distribution, and do not merge.
  uint64_t p50_ns = 0;
  uint64_t p90_ns = 0;
  uint64_t p99_ns = 0;

  [[gnu::always_inline]] void add(Outcome outcome, uint64_t duration_ns, uint64_t moved, uint64_t from_disk) {
    ++count;
    if (outcome.failed) ++errors;
    if (outcome.fault) ++faults;
    if (outcome.timed) {
      add_capped(total_ns, duration_ns);
      max_ns = std::max(max_ns, duration_ns);
    }
    if (from_disk != 0) add_capped(disk_read_bytes, from_disk);
    if (!outcome.read && !outcome.wrote) return;
    add_capped(bytes, moved);
    if (outcome.read) {
      ++reads;
      add_capped(read_bytes, moved);
    }
    if (outcome.wrote) {
      ++writes;
      add_capped(written_bytes, moved);
    }
  }
  [[gnu::always_inline]] void add(const Event& event, Outcome outcome) {
    add(outcome, event.duration_ns, event.bytes(), event.disk_read_bytes);
  }
  void merge(const Figures& other);

  bool operator==(const Figures&) const = default;
};

// The figures that add up.
inline constexpr std::array kSums = {
    &Figures::count,      &Figures::errors,        &Figures::reads,           &Figures::writes,   &Figures::bytes,
    &Figures::read_bytes, &Figures::written_bytes, &Figures::disk_read_bytes, &Figures::total_ns, &Figures::faults};

// Figures, and the durations behind their percentiles.
struct Distribution {
  Figures sums;
  Histogram durations;

  void add(const Event& event, Outcome outcome) {
    sums.add(event, outcome);
    if (outcome.timed) durations.add(event.duration_ns);
  }
  void merge(const Distribution& other);
  Figures figures() const;
};

// A figure that groups can be ranked by. Those before the percentiles merge.
enum class Metric : uint8_t {
  count,
  errors,
  bytes,
  read_bytes,
  written_bytes,
  disk_read_bytes,
  total_ns,
  max_ns,
  faults,
  p50_ns,
  p90_ns,
  p99_ns
};
inline constexpr auto kMetricNames =
    std::to_array<std::string_view>({"count", "errors", "bytes", "read_bytes", "written_bytes", "disk_read_bytes",
                                     "total_ns", "max_ns", "faults", "p50_ns", "p90_ns", "p99_ns"});
inline constexpr std::array kMetricMembers = {&Figures::count,      &Figures::errors,        &Figures::bytes,
                                              &Figures::read_bytes, &Figures::written_bytes, &Figures::disk_read_bytes,
                                              &Figures::total_ns,   &Figures::max_ns,        &Figures::faults,
                                              &Figures::p50_ns,     &Figures::p90_ns,        &Figures::p99_ns};
inline constexpr auto kMergingMetrics = static_cast<size_t>(Metric::p50_ns);
inline constexpr std::array kPercentiles = {std::pair(&Figures::p50_ns, 0.5), std::pair(&Figures::p90_ns, 0.9),
                                            std::pair(&Figures::p99_ns, 0.99)};
constexpr bool is_percentile(Metric metric) { return metric >= Metric::p50_ns; }
inline uint64_t value_of(const Figures& figures, Metric metric) {
  return figures.*kMetricMembers[static_cast<size_t>(metric)];
}

// What a file is listed under: its path, or the label of a regular file that has none, as from O_TMPFILE. Pipes and
// sockets have no name here, since time spent on them is mostly waiting for the other end.
inline std::string_view file_name(const File* file) {
  if (file == nullptr) return {};
  return file->path.empty() && file->type == FileType::file ? file->label : file->path;
}

// A copy has a second file even if that is unknown, so that its source is never taken to be written.
inline bool has_two_files(const Event& event) {
  if (event.call->transfer == Transfer::copy) return true;
  return event.file2 != nullptr && (!event.file2->path.empty() || event.file2->type != FileType::unknown);
}

// The figures of calls on two files, in parts. The first two add up to the whole.
struct FileShares {
  Figures first;
  Figures written;   // to the second file
  Figures repeated;  // what the second file has in common with the first
};
FileShares split(const Figures& calls);

// Credits calls on two files to those files' groups, which are absent for a file that is not selected. It calls
// `add(group, figures, repeated)`, where `repeated` says that a total over all groups has these figures already.
template <class Group, class Add>
void credit(const Figures& calls, const std::optional<Group>& first, const std::optional<Group>& second, Add add) {
  if (first && first == second) return add(*first, calls, false);
  const FileShares shares = split(calls);
  if (first) add(*first, shares.first, false);
  if (!second) return;
  add(*second, shares.written, false);
  add(*second, shares.repeated, first.has_value());
}

}  // namespace dio::stats
