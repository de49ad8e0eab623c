// A summary for people.
#include <fmt/core.h>

#include "analysis/summary/summary.h"
#include "analysis/text_table.h"
#include "analysis/trace_facts.h"
#include "analysis/wait_output.h"
#include "base/clock.h"
#include "base/escape.h"
#include "base/units.h"

namespace dio {
namespace {

using enum TextTable::Kind;

// In a table, a dash lets the figures that matter stand out.
std::string count_cell(uint64_t count) { return count == 0 ? "-" : format_count(count); }
std::string size_cell(uint64_t bytes) { return bytes == 0 ? "-" : format_size(bytes); }
std::string time_cell(uint64_t ns) { return ns == 0 ? "-" : format_duration(ns); }

std::string state_of(const TraceHealth& health) {
  if (health.recording) return "still recording";
  if (!health.ended) return "INCOMPLETE: the recording was cut off before its end";
  return health.damage.empty() ? "complete" : "INCOMPLETE: part of it is damaged or missing";
}

std::string time_of(const Summary& summary) {
  const TraceInfo& info = summary.info;
  // The events stand in for a time that the trace lacks, unless they are only some of them.
  const int64_t start = info.start_ns != 0 || summary.narrowed ? info.start_ns : summary.first_ns;
  const int64_t end = info.end_ns != 0 || summary.narrowed ? info.end_ns : summary.last_ns;
  if (start == 0) return {};
  const std::string stamp = format_timestamp(start);
  std::string text = fmt::format("{} {} UTC", stamp.substr(0, 10), stamp.substr(11, 8));
  if (end > start) text += ", for " + format_duration(static_cast<uint64_t>(end) - static_cast<uint64_t>(start));
  return text;
}

std::string events_of(const Summary& summary) {
  std::string text = summary.events == 0 ? "no events" : format_count(summary.events, "event");
  if (summary.narrowed) text += " selected out of " + format_count(summary.health.events);
  const uint64_t lost = summary.health.lost.total();
  text += lost == 0 ? ", none lost" : fmt::format(", {} LOST", format_count(lost));
  if (const uint64_t pathless = summary.events_on_files - summary.events_on_files_with_path; pathless != 0) {
    text += fmt::format("; {} on files without a whole path", format_count(pathless));
  }
  return text;
}

void add_facts(std::string& out, const Summary& summary) {
  const TraceInfo& info = summary.info;
  add_subject(out, info);
  add_fact(out, "Trigger", printable(info.trigger));
  add_fact(out, "Host", printable(info.kernel.empty() ? info.host : info.host + ", kernel " + info.kernel));
  add_fact(out, "Started", time_of(summary));
  std::string state = state_of(summary.health);
  if (info.exit_status) state += fmt::format("; the command exited with status {}", *info.exit_status);
  add_fact(out, "State", state);
  add_fact(out, "Stopped", printable(info.stop_reason));
  constexpr size_t kMaxDamage = 5;
  const std::vector<std::string>& damage = summary.health.damage;
  for (size_t at = 0; at < std::min(damage.size(), kMaxDamage); ++at) add_fact(out, "Damage", damage[at]);
  if (damage.size() > kMaxDamage)
    add_fact(out, "Damage", "and " + format_count(damage.size() - kMaxDamage, "more gap"));
  add_fact(out, "Events", events_of(summary));
  add_fact(out, "Stacks", describe_stacks(summary.stacks));
  if (info.ring_bytes != 0) add_fact(out, "Captured", format_size(info.ring_bytes) + " from the kernel's ring buffers");
}

template <class Row>
void add_ranking(std::string& out, std::string_view title, const Ranking<Row>& ranking, const TextTable& table,
                 std::string (*format_error)(uint64_t) = format_duration) {
  if (ranking.top.empty()) return;
  (out += '\n') += title;
  if (ranking.approximate) {
    out += fmt::format(" (approximate: too many to hold, so each may be up to {} short)", format_error(ranking.error));
  } else if (ranking.count > ranking.top.size()) {
    out += fmt::format(" (top {} of {})", ranking.top.size(), format_count(ranking.count));
  }
  table.append_to(out += '\n');
}

void add_in_flight(std::string& out, const Ranking<CallInFlight>& calls, size_t width) {
  TextTable table({{"running"}, {"call", word}, {"tid"}, {"thread", word}, {"file", name}}, width);
  for (const CallInFlight& each : calls.top) {
    table.add({format_duration(each.duration_ns), call_name(*each.call), std::to_string(each.tid),
               shorten(printable(each.thread_name), 20), printable(each.file)});
  }
  add_ranking(out, "Calls in flight for over a second", calls, table);
}

void add_calls(std::string& out, const std::vector<CallSummary>& calls) {
  if (calls.empty()) return;
  TextTable table({{"call", name}, {"count"}, {"errors"}, {"bytes"}, {"p50"}, {"p99"}, {"max"}, {"time"}});
  for (const auto& [call, sums] : calls) {
    table.add({call_name(*call), format_count(sums.count), count_cell(sums.errors), size_cell(sums.bytes),
               time_cell(sums.p50_ns), time_cell(sums.p99_ns), time_cell(sums.max_ns), time_cell(sums.total_ns)});
  }
  table.append_to(out += "\nCalls, by time\n");
}

void add_files(std::string& out, std::string_view title, const Ranking<FileSummary>& files, size_t width) {
  TextTable table({{"time"}, {"calls"}, {"reads"}, {"read"}, {"disk"}, {"writes"}, {"written"}, {"path", name}}, width);
  for (const auto& [path, sums] : files.top) {
    table.add({time_cell(sums.total_ns), format_count(sums.count), count_cell(sums.reads), size_cell(sums.read_bytes),
               size_cell(sums.disk_read_bytes), count_cell(sums.writes), size_cell(sums.written_bytes),
               printable(path)});
  }
  add_ranking(out, title, files, table);
}

void add_tasks(std::string& out, const Ranking<TaskSummary>& tasks, bool threads) {
  TextTable table(
      {{"time"}, {"calls"}, {"errors"}, {"read"}, {"disk"}, {"written"}, {threads ? "tid" : "pid"}, {"name", name}});
  for (const TaskSummary& task : tasks.top) {
    const stats::Figures& sums = task.figures;
    table.add({time_cell(sums.total_ns), format_count(sums.count), count_cell(sums.errors), size_cell(sums.read_bytes),
               size_cell(sums.disk_read_bytes), size_cell(sums.written_bytes),
               std::to_string(threads ? task.tid : task.pid),
               threads ? printable(task.name) : task_name(task.name, task.title)});
  }
  add_ranking(out, threads ? "Threads, by time" : "Processes, by time", tasks, table);
}

void add_faults(std::string& out, const Ranking<TaskSummary>& processes) {
  TextTable table({{"faults"}, {"pid"}, {"name", name}});
  for (const TaskSummary& task : processes.top) {
    table.add({format_count(task.major_faults), std::to_string(task.pid), task_name(task.name, task.title)});
  }
  add_ranking(out, "Major page faults", processes, table, format_count);
}

}  // namespace

std::string summary_text(const Summary& summary, size_t width) {
  std::string out;
  add_facts(out, summary);
  add_losses(out, summary.health);
  add_in_flight(out, summary.in_flight, width);
  add_calls(out, summary.calls);
  add_waits(out, summary.waits, summary.total.total_ns);
  if (summary.io_uring) out += uring_text(*summary.io_uring);
  add_files(out, "Files, by time", summary.files, width);
  add_files(out, "Directories with all below them, by time", summary.directories, width);
  add_tasks(out, summary.processes, false);
  // With one thread in each process, it would be the same table again.
  if (summary.threads.approximate || summary.threads.count != summary.processes.count) {
    add_tasks(out, summary.threads, true);
  }
  add_thread_times(out, summary.samples.threads);
  add_faults(out, summary.major_faults);
  add_devices(out, summary.samples.devices);
  add_device_users(out, summary.samples.device_users);
  return out;
}

}  // namespace dio
