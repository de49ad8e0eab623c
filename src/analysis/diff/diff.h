// What changed from one trace, A, to another, B. docs/diff.md describes it.
#pragma once

#include "analysis/diff/rule.h"
#include "analysis/explore/explorer.h"
#include "analysis/findings/report.h"
#include "analysis/summary/summary.h"
#include "base/json.h"

namespace dio {

struct DiffSide {
  TraceInfo info;
  TraceHealth health;
  TraceGaps gaps;
  uint64_t duration_ns = 0;
  stats::Figures total;
  stats::WaitTotals waits;
  std::vector<Sample> devices;
  Sample thread_time;     // of all threads
  uint64_t accepted = 0;  // findings, which are not compared
  std::vector<std::string_view> withheld;
};

// Of a call, a folded path or another group of events.
struct Change {
  std::string name;
  stats::Figures before;
  stats::Figures after;
  bool changed = false;  // by more than the noise of a clock
};

// In the order shown. `unverified` is absent from B, which could not have shown it for sure.
enum class FindingStatus : uint8_t { added, remains, unverified, gone };
std::string_view name_of(FindingStatus status);

struct FindingChange {
  FindingStatus status = FindingStatus::remains;
  std::string_view id;
  std::string path;  // folded
  // Each is the worst of the findings that match, with the harm of them all.
  std::optional<Finding> before;
  std::optional<Finding> after;
  std::string doubt;  // a sentence on why its absence from one trace proves nothing

  const Finding& latest() const { return after ? *after : before.value(); }
};

struct Diff {
  DiffSide before;
  DiffSide after;
  bool folded = true;
  std::vector<std::string> notes;  // whole sentences on what makes the two hard to compare; raw bytes
  std::vector<FindingChange> findings;
  std::vector<Change> calls;  // all of them, biggest change first
  std::vector<Change> files;  // the biggest changes
  uint64_t files_changed = 0;
  uint64_t files_unchanged = 0;
  bool files_approximate = false;
  std::vector<Verdict> verdicts;  // one for each rule

  bool has_losses() const { return before.gaps.has_losses || after.gaps.has_losses; }
};

struct DiffOptions {
  ReportOptions report;
  std::vector<Rule> rules;
  bool fold = true;
  size_t top = 10;                                  // rows of files
  size_t table_size = SummaryOptions{}.table_size;  // folded paths held at once for each trace
};

// Reads each trace twice, in memory that does not grow with them.
Result<Diff> make_diff(EventSource& before, EventSource& after, const DiffOptions& options = {});

// The same comparison from an explorer's answers, for the viewer: of some events, and by any one dimension.
struct Comparison {
  Change total;
  std::vector<Change> rows;  // all of them, biggest change first
  std::vector<std::string> notes;
};
struct ComparedTrace {
  explore::Explorer& explorer;
  explore::Selection selection;
};
Result<Comparison> compare(const ComparedTrace& before, const ComparedTrace& after, stats::Dimension dimension);

// Pairs findings by id and path. One that stands for a directory takes in those of its id below it.
std::vector<FindingChange> match_findings(const Report& before, const Report& after, bool fold);

Json finding_change_json(const FindingChange& row);
// Both end with a newline.
std::string diff_text(const Diff& diff);
std::string diff_json(const Diff& diff);

}  // namespace dio
