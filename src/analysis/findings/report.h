// What is wrong with a program's I/O. docs/findings.md describes each finding.
#pragma once

#include <map>
#include <stop_token>

#include "analysis/findings/finding.h"
#include "analysis/source.h"
#include "analysis/state/state_model.h"
#include "analysis/stats/sample_totals.h"
#include "analysis/stats/stack_counts.h"

namespace dio {

// What a trace lacks, which matters to a finding that relies on the absence of an event.
struct TraceGaps {
  std::vector<std::string> reasons;  // each reads "the trace ...", without a full stop
  bool hides_calls = false;          // a filter leaves out whole kinds of call, so absence means nothing
  bool has_every_call = true;        // no filter or loss takes any away
  bool has_losses = false;           // events are missing that nobody chose to leave out

  // Those of the reasons that can hide what would disprove a finding.
  std::vector<std::string> holes;     // anywhere
  std::vector<std::string> outcomes;  // only of what happened to a file later, or to another file
  std::string late_start;

  // A whole sentence, or nothing, for a finding that relies on the absence of an event.
  std::string caveat(bool follows_files, bool may_predate) const;

  // What the trace holds, whatever narrows this reading.
  CallSet recorded;            // the calls that it can have events of
  bool has_every_mmap = true;  // as far as its filter goes
  bool has_every_fault = true;
  bool has_the_end = true;  // of its command
};

// `filter` narrows this reading, and `options` are its words, for messages.
TraceGaps find_gaps(const TraceInfo& info, const TraceHealth& health, const Filter& filter, std::string_view options);

struct ReportOptions {
  std::map<std::string_view, uint64_t> thresholds;  // those that differ from their default
  std::vector<Acceptance> accepted;
  std::string filter;  // the options that narrow the source, for messages
  size_t threads = 10;
  std::stop_token stop;  // ends the reading early, and makes the report useless
};

inline constexpr std::string_view kTimeSpent = "time-spent";

struct Report {
  TraceInfo info;
  TraceHealth health;
  TraceGaps gaps;
  uint64_t events = 0;  // that are selected
  Interval span;        // of the trace, within --from and --to
  Interval selected;    // from the first selected event to the last

  std::vector<Finding> findings;  // worst first, after those on a snapshot's trigger
  std::vector<Finding> accepted;
  Finding largest_cost;                    // of time-spent, also if another finding explains it
  bool has_waits = false;                  // whatever is selected
  std::vector<std::string_view> withheld;  // the detectors that did not run, since a filter hides calls that they need

  stats::StackCounts stacks;
  std::vector<std::string_view> runtime_flags;  // as RuntimeFlags::missing

  std::vector<ThreadTime> threads;
  uint64_t thread_count = 0;
  uint64_t storage_ns = 0;      // of them all
  uint64_t unfinished_ns = 0;   // in calls on storage that never returned, which that leaves out
  stats::SampleTotals samples;  // the devices, and the busiest threads

  // These three are of the whole trace.
  uint64_t mappings = 0;  // of files
  uint64_t writable_mappings = 0;
  uint64_t major_faults = 0;
  uint64_t forgotten = 0;  // records that were evicted for lack of memory

  // A few lines: a snapshot's trigger, whether data is at risk, what storage cost, and the largest part of that.
  std::vector<std::string> verdict() const;
  // Whole sentences on where the threads' time went, if the trace has that.
  std::string time_verdict() const;
  // Whole sentences on what this report cannot see.
  std::vector<std::string> blind_spots() const;
};

// One pass in order of time, in memory that does not grow with the trace.
Result<Report> make_report(EventSource& source, const ReportOptions& options = {});

// The findings' evidence, as `describe` formats each event, by sequence. This takes a second, quicker pass.
using EvidenceLines = std::map<uint64_t, std::string>;
Result<EvidenceLines> describe_evidence(EventSource& source, const Report& report,
                                        const std::function<std::string(const Event&)>& describe);

// Both end with a newline.
std::string report_text(const Report& report, const EvidenceLines& evidence);
std::string report_json(const Report& report);
std::string finding_json(const Finding& finding);

}  // namespace dio
