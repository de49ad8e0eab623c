// A finding: one thing that is wrong with a program's I/O, the events that show it, and what to change.
#pragma once

#include <memory>
#include <vector>

#include "analysis/state/step.h"
#include "dio/result.h"

namespace dio {

enum class Severity : uint8_t { info, warning, error };
std::string_view name_of(Severity severity);
std::optional<Severity> parse_severity(std::string_view name);

// A number of the message, for scripts.
struct Figure {
  std::string_view name;
  uint64_t value = 0;
};

// The calls whose code is to blame for a finding: those on its path that are of the same kind as an example.
struct Culprits {
  EventRef example;  // by default, the last of the evidence as the detector lists it
  uint64_t min_ns = 0;
  uint64_t max_size = UINT64_MAX;
  bool by_count = false;  // the fault is in repeating them, and one of them would be needed anyway
};

// The code behind most of a finding's cost.
struct CallSite {
  std::shared_ptr<const Stack> stack;  // the costliest that leads there
  const Frame* frame = nullptr;        // in it
  double share = 0;                    // of the cost of the culprits that have a stack
};

// Names in its texts are raw bytes: whoever shows them escapes them.
struct Finding {
  // A detector fills these.
  Severity severity = Severity::warning;
  std::string path;     // a file or a directory; empty if it is about none
  std::string message;  // whole sentences that need not repeat the path
  std::string advice;
  std::vector<EventRef> evidence;  // a few; in any order, and empty ones are dropped
  uint64_t bytes_at_risk = 0;
  uint64_t time_ns = 0;      // spent in the offending calls
  std::optional<Wait> wait;  // the measured cause
  std::vector<Figure> figures;
  std::vector<Interval> intervals;
  std::vector<std::pair<std::string, uint64_t>> directories;  // where its time went, in nanoseconds
  Culprits culprits;
  std::string_view activity;  // of time-spent: "syncing"
  bool may_predate = false;   // what a process did before the trace began could disprove it

  // A program's findings of one kind and cause are merged if they share a path, or are on several. Their harm adds up,
  // and the rest is that of the worst, whose path is then in `example`.
  std::string_view id;
  uint64_t cases = 1;
  uint64_t files = 1;
  std::string example;
  std::string caveat;  // why it may be wrong, if a gap in the trace can hide what would disprove it
  bool accepted = false;
  bool is_about_data = false;
  double share = 0;  // of the run, that its time is
  std::optional<CallSite> call_site;
};

// By severity, then bytes at risk, then time. Among info, time comes first.
bool is_worse(const Finding& one, const Finding& other);

// A finding that the user accepts: "ID", or "ID:PATH" for a file, a tree or a shell pattern.
struct Acceptance {
  std::string id;
  std::string path;

  static Result<Acceptance> parse(std::string_view text);
  bool covers(const Finding& finding) const;
};

}  // namespace dio
