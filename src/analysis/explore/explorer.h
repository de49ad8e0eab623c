// The questions that the viewer asks of a trace: filter, group, time bucket, metric, and a page of events. A trace file
// answers them (file_explorer.h), and so does a backend (exporters/elastic), with the same counts and sums.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/stats/dimensions.h"
#include "analysis/stats/figures.h"
#include "dio/result.h"
#include "dio/sample.h"
#include "dio/trace.h"
#include "model/waits.h"

namespace dio::explore {

using stats::Dimension;
using stats::Figures;
using stats::Metric;

struct Condition {
  Dimension dimension{};
  std::vector<std::string> values;  // any of these
  bool negated = false;             // or none of them
};

// Some rows of a grouping.
struct Rows {
  std::vector<Dimension> group;
  std::vector<std::vector<std::string>> keys;

  bool involves_files() const;
};

// All of its parts must hold. Of a call on two files, those about a file must all hold for one of them.
struct Selection {
  std::optional<int64_t> from_ns;  // entry times: from this one, and before that one
  std::optional<int64_t> to_ns;
  std::vector<Condition> where;
  std::string path_within;  // a file or a tree
  std::string path_contains;
  uint64_t min_latency_ns = 0;
  std::vector<uint64_t> sequences;  // empty for any
  std::vector<Condition> file;      // about a file; one of them is enough
  std::vector<Rows> except;
  std::optional<Wait> waited;
  std::optional<int64_t> offset_from;  // from this one, and before that one
  std::optional<int64_t> offset_to;
  bool overlapping = false;  // also the calls that began earlier and still ran at from_ns; not for an Aggregation

  bool involves_files() const;
};

struct Aggregation {
  Selection selection;
  std::vector<Dimension> group;
  int64_t bucket_ns = 0;  // 0 for no series; buckets start at its multiples, counted from the Unix epoch
  uint64_t offset_step = 1;
  Metric order = Metric::count;  // rows are ranked by it, greatest first, and then by key
  size_t limit = 10;             // rows
  bool percentiles = false;
  bool offsets = false;     // for Figures::max_offset
  bool first = false;       // for Row::first_ns
  bool waits = false;       // for those of the total and its buckets
  uint64_t path_depth = 0;  // paths are grouped as cut_path leaves them

  bool involves_files() const;
  // Whether its rows need no more than the sums that rank them.
  bool is_plain_ranking() const { return bucket_ns == 0 && !percentiles && !first; }
};

struct Bucket {
  int64_t from_ns = 0;
  Figures figures;
  Waits waits;

  bool operator==(const Bucket&) const = default;
};

struct Row {
  std::vector<std::string> key;  // a value for each dimension of the group
  Figures figures;
  std::vector<Bucket> series;  // in order, without the empty ones
  Waits waits;
  std::optional<int64_t> first_ns;  // the earliest entry

  bool operator==(const Row&) const = default;
};

// Whether `one` comes before `other` in a table that is ranked by `metric`.
bool ranks_before(const Row& one, const Row& other, Metric metric);

struct Table {
  Row total;              // of all that is selected, with no key
  std::vector<Row> rows;  // none without a group
  bool more = false;      // rows past the limit were left out
  std::string note;       // if the answer is not exact, a sentence on why
};

struct EventPage {
  enum class Order : uint8_t {
    time,     // then by sequence
    latency,  // longest first, then by sequence; only events with a duration
  };
  // The last event of the page before: its time or its duration, as the order says, and its sequence.
  struct Cursor {
    int64_t value = 0;
    uint64_t sequence = 0;
  };

  Selection selection;
  Order order = Order::time;
  std::optional<Cursor> after;
  size_t limit = 100;
};

// Limits on a question, which `check` enforces.
inline constexpr size_t kMaxGroupDimensions = 5;
inline constexpr size_t kMaxRows = 1000;
inline constexpr size_t kMaxBuckets = 2000;
inline constexpr size_t kMaxCells = 50'000;  // rows times buckets
inline constexpr size_t kMaxConditions = 32;
inline constexpr size_t kMaxValues = 256;  // of a condition, of sequences, and of Rows
inline constexpr size_t kMaxPageEvents = 5000;

// An error with the code EINVAL, which blames the question.
Error refusal(std::string context, std::string hint);
// These return such errors. A series needs both ends of its time range.
Result<> check(const Selection& selection);
Result<> check(const Aggregation& aggregation);
Result<> check(const EventPage& page);

// Whether something that began at `start_ns` had not begun before `time_ns`, or went on past it.
inline bool reaches(int64_t start_ns, uint64_t duration_ns, int64_t time_ns) {
  return start_ns >= time_ns || duration_ns > static_cast<uint64_t>(time_ns) - static_cast<uint64_t>(start_ns);
}

struct TraceState {
  TraceInfo info;
  TraceHealth health;
  int64_t from_ns = 0;  // every event began at or after this, and before that
  int64_t to_ns = 0;
  bool growing = false;  // asking again later can give more
  bool rollups_only = false;
  std::string note;  // what a backend lacks of the trace, if anything

  // From `info`, `health` and the earliest and latest entry times, which are out of order if there are no events.
  void set_range(int64_t first_ns, int64_t last_ns);
};

// Any thread may call these, also at once. A question has passed `check`.
class Explorer {
 public:
  virtual ~Explorer() = default;

  // Also takes in what has been recorded since it was last called.
  virtual Result<TraceState> state() = 0;
  virtual Result<Table> aggregate(const Aggregation& aggregation) = 0;
  virtual Result<> each_event(const EventPage& page, const std::function<void(const Event&)>& visit) = 0;
  // All the selected events, in any order, and maybe from several threads at once.
  using BatchVisit = std::function<void(std::span<const Event>)>;
  virtual Result<> each_batch(const Selection& selection, const BatchVisit& visit) = 0;
  // The samples that overlap a range of time, in the trace's order.
  using SampleVisit = std::function<void(const Sample&)>;
  virtual Result<> each_sample(int64_t from_ns, int64_t to_ns, bool of_threads_too, const SampleVisit& visit) = 0;
};

}  // namespace dio::explore
