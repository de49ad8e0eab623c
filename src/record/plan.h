// What to record and where it goes, and the checks that help to choose that.
#pragma once

#include "analysis/findings/report.h"
#include "capture/command.h"
#include "capture/options.h"
#include "elastic/export/export.h"
#include "guard/policy.h"
#include "record/triggers.h"
#include "store/writer.h"

namespace dio::record {

// Automatic snapshots may take so many times the size of their flight recorder.
inline constexpr uint64_t kDefaultSnapshots = 4;

struct ListenAddress {
  std::string host = "127.0.0.1";
  uint16_t port = 0;  // 0 for any free one
};

struct Plan {
  std::vector<std::string> command;     // may be empty, if `capture` has targets
  std::optional<capture::User> user;    // to run it as
  std::optional<guard::Policy> policy;  // to enforce on it, or else on the targets
  capture::Options capture;
  store::WriterOptions output;
  bool saves_trace = true;  // otherwise the events go through a temporary file, and `output.path` is not used
  bool in_memory = false;   // that temporary file is on no disk
  TraceInfo info;           // the session adds the command, and a name if there is none
  std::optional<elastic::ExportOptions> export_options;  // to export while recording; its path is not used
  int64_t duration_ns = 0;                               // 0 for no limit
  TriggerOptions triggers;
  ReportOptions report;          // for the findings that are triggers
  uint64_t snapshot_budget = 0;  // 0 for the default
  std::optional<ListenAddress> metrics;
};

// From the program, the time and a random part. It can be part of an index's name.
std::string default_name(std::span<const std::string> command);

// These ask the kernel and not /proc, which can belong to another PID namespace.
enum class ProcessState : uint8_t { running, exited, thread, missing };
ProcessState process_state(pid_t id);
bool thread_exists(pid_t id);

// Writing the trace to the filesystem being measured can slow the traced calls. Paths can show that beforehand.
bool shares_filesystem(const std::string& trace_path, std::span<const std::string> traced_paths);
// Afterwards a bounded sample of the trace shows it. A little I/O does not count.
bool shared_filesystem_was_busy(const std::string& trace_path);

}  // namespace dio::record
