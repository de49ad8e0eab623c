// A trace at a glance: its calls, files, threads and losses.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/source.h"
#include "analysis/stats/sample_totals.h"
#include "analysis/stats/stack_counts.h"
#include "analysis/stats/wait_totals.h"
#include "analysis/summary/uring.h"
#include "analysis/text_table.h"

namespace dio {

struct CallSummary {
  const Call* call = nullptr;
  stats::Figures figures;
};

// All that happened under one stats::file_name, even if it named several files in turn.
struct FileSummary {
  std::string path;
  stats::Figures figures;
};

// A thread, or a whole process, under the last names that it had.
struct TaskSummary {
  uint32_t pid = 0;
  uint32_t tid = 0;  // 0 for a process
  std::string name;
  std::string title;
  stats::Figures figures;
  uint64_t major_faults = 0;
};

// A call that had been running for over a second when it was last seen.
struct CallInFlight {
  const Call* call = nullptr;
  uint32_t pid = 0;
  uint32_t tid = 0;
  std::string thread_name;
  std::string file;  // its path, or what it is; may be empty
  int64_t time_ns = 0;
  uint64_t duration_ns = 0;
};

template <class Row>
struct Ranking {
  std::vector<Row> top;
  uint64_t count = 0;        // of all, listed or not; a lower bound if approximate
  bool approximate = false;  // there were too many to hold, so figures may be too low
  uint64_t error = 0;        // by how much at most, in the figure that they are ranked by
};

struct Summary {
  TraceInfo info;
  TraceHealth health;
  bool narrowed = false;  // the figures are of some of the trace's events only
  uint64_t events = 0;
  stats::Figures total;
  int64_t first_ns = 0;  // the earliest and latest entry
  int64_t last_ns = 0;
  uint64_t events_on_files = 0;            // on regular files
  uint64_t events_on_files_with_path = 0;  // those of them that have a whole path

  // These are ranked by time spent in calls.
  std::vector<CallSummary> calls;
  Ranking<FileSummary> files;
  Ranking<FileSummary> directories;  // each with all that is below it
  Ranking<TaskSummary> processes;
  Ranking<TaskSummary> threads;

  Ranking<TaskSummary> major_faults;  // processes, by their faults
  Ranking<CallInFlight> in_flight;    // longest first

  stats::StackCounts stacks;
  stats::WaitTotals waits;
  stats::SampleTotals samples;  // all devices, and the top users and threads

  std::optional<UringSummary> io_uring;  // if any event is of a ring
};

struct SummaryOptions {
  size_t top = 10;            // rows in each ranking
  size_t table_size = 32768;  // files, threads or processes held at once by each worker
  // Files are summed under what this makes of their paths, if it is set.
  std::string (*file_key)(std::string_view path) = nullptr;
};

// Memory depends on the options, and not on the trace.
Result<Summary> summarize(EventSource& source, const SummaryOptions& options = {});

// Both end with a newline. Paths are shortened only if a table would not fit `width`.
std::string summary_text(const Summary& summary, size_t width = kPageWidth);
std::string summary_json(const Summary& summary);

}  // namespace dio
