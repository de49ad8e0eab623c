// What a report says of the whole trace: its verdict, and what it cannot see.
#include <fmt/core.h>

#include <algorithm>

#include "analysis/findings/report.h"
#include "analysis/trace_facts.h"
#include "analysis/wait_output.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

namespace dio {
namespace {

std::string data_verdict(const Report& report) {
  const Finding* worst = nullptr;
  for (const Finding& finding : report.findings) {
    if (worst == nullptr && finding.is_about_data && (finding.severity != Severity::info || finding.bytes_at_risk != 0))
      worst = &finding;
  }
  if (worst == nullptr) {
    if (!report.withheld.empty()) return "The filter hides whether data is at risk.";
    return std::ranges::any_of(report.accepted, &Finding::is_about_data)
               ? "No data is at risk, apart from the accepted findings."
               : "No data is at risk.";
  }
  if (worst->severity == Severity::info)
    return "No data was lost. What could be is probably intended, and listed as info.";
  return fmt::format(
      "{}{}{} ({}).",
      worst->severity == Severity::error && worst->bytes_at_risk != 0 ? "Data was lost" : "Data is at risk",
      worst->path.empty() ? "" : " in ", worst->path, worst->id);
}

}  // namespace

std::vector<std::string> Report::verdict() const {
  std::vector<std::string> lines;
  if (!info.trigger.empty()) {
    const std::string event = info.trigger_event != 0 ? fmt::format(" (#{})", info.trigger_event) : "";
    lines.push_back(fmt::format("Trigger{}: {}", event, info.trigger));
  }
  lines.push_back(data_verdict(*this));
  // A thread sleeps between its tries at a lock, outside any call.
  uint64_t cost_ns = storage_ns + samples.all_threads.completion_ns;
  for (const Finding& finding : findings) cost_ns += finding.id == "lock-wait" ? finding.time_ns : 0;
  cost_ns += unfinished_ns;
  const double share = stats::share_of(cost_ns, elapsed_ns(span.from_ns, span.to_ns));
  const auto costliest = std::ranges::max_element(
      findings, {}, [](const Finding& each) { return each.severity != Severity::info ? each.time_ns : 0; });
  const bool has_warning =
      costliest != findings.end() && costliest->severity != Severity::info && costliest->time_ns != 0;
  const bool is_cpu = has_warning && costliest->wait && reason_of(*costliest->wait).resource == Resource::cpu;

  std::string& time =
      lines.emplace_back(fmt::format("{} {}",
                                     !gaps.has_every_call ? "The calls that are here took"
                                     : has_warning && costliest->wait == Wait::file_lock ? "Storage and file locks took"
                                                                                         : "Storage took",
                                     format_duration(cost_ns)));
  time += share > 1 ? fmt::format(", as much as {:.1f} threads for the whole run.", share)
                    : fmt::format(", {} of the run.", format_share(share));
  const bool is_small = share < 0.1 || cost_ns < 10 * kMillisecond;
  if (gaps.has_every_call && is_small && (!has_warning || is_cpu) && info.trigger_event == 0)
    time += " Storage is not the problem.";
  if (is_cpu)
    time += fmt::format(" Threads lost {} waiting {}.", format_duration(costliest->time_ns),
                        reason_of(*costliest->wait).phrase);

  // The whole is the threads' time, and a thread can wait for many requests at once.
  const auto describe_part = [&](uint64_t time_ns) {
    const bool overlaps = time_ns > cost_ns && samples.all_threads.completion_ns != 0;
    return format_duration(time_ns) + (overlaps ? ", summed over requests that overlap" : "");
  };
  if (has_warning && !is_cpu && costliest->time_ns >= largest_cost.time_ns / 2) {
    lines.push_back(fmt::format(
        "The largest part is {}{}{}: {}.", costliest->id == kTimeSpent ? costliest->activity : costliest->id,
        costliest->path.empty() ? "" : " on ", costliest->path, describe_part(costliest->time_ns)));
  } else if (largest_cost.time_ns != 0 && !is_small) {
    lines.push_back(fmt::format("The largest part is {}{}{}: {}.", largest_cost.activity,
                                largest_cost.path.empty() ? "" : " in ", largest_cost.path,
                                describe_part(largest_cost.time_ns)));
  }
  return lines;
}

std::string Report::time_verdict() const {
  const Sample& time = samples.all_threads;
  if (time.duration_ns == 0) return {};
  const uint64_t for_cpu = time.runnable_ns + time.cpu_limit_ns;
  std::string text =
      fmt::format("Threads ran for {}, and waited {} for a CPU and {} for storage", format_duration(time.running_ns),
                  format_duration(for_cpu), format_duration(time.storage_ns));
  text +=
      time.completion_ns != 0 ? fmt::format(", and {} for their requests.", format_duration(time.completion_ns)) : ".";
  const uint64_t active = stats::active_ns(time);
  if (active < 100 * kMillisecond) return text;
  // Cached I/O does not wait, so the time in calls counts too, and only a trace that has them all can give it.
  const uint64_t in_storage = std::max(time.storage_ns, storage_ns) + time.completion_ns;
  if (gaps.has_every_call && stats::share_of(in_storage, active) < 0.1) text += " This is not storage.";
  // Busy CPUs are beside the point where others were measured to hold the threads up at a device or a lock.
  const auto worst = std::ranges::find(findings, "contention", &Finding::id);
  const bool has_other_cause =
      worst != findings.end() && worst->wait && reason_of(*worst->wait).resource != Resource::cpu;
  if (has_other_cause || stats::share_of(for_cpu, active) < 1.0 / 3) return text;
  return text + (time.cpu_limit_ns > time.runnable_ns ? " Their cgroup's CPU quota held them back."
                                                      : " They were short of CPU.");
}

std::vector<std::string> Report::blind_spots() const {
  std::vector<std::string> spots;
  if (writable_mappings != 0) {
    spots.push_back(
        fmt::format("Stores to memory-mapped files make no system calls. The trace has {}, shared and writable.",
                    format_count(writable_mappings, "mapping")));
  }
  if (!has_waits && major_faults != 0)
    spots.push_back(fmt::format("Memory-mapped I/O makes no system calls. The trace has {}.",
                                format_count(major_faults, "major fault")));
  if (!has_waits && std::ranges::any_of(findings, &Finding::time_ns))
    spots.emplace_back("The trace has no waits, so it cannot say why a call was slow, or show contention.");
  if (stacks.stored == 0 && !findings.empty()) spots.emplace_back("No call has a stack, so no finding names its code.");
  if (stacks.dropped != 0 || stacks.truncated * 20 > stacks.stored)
    spots.push_back(fmt::format("Some stacks are incomplete: {}.", describe_stacks(stacks)));
  spots.insert(spots.end(), runtime_flags.begin(), runtime_flags.end());
  if (!gaps.reasons.empty()) spots.push_back("Findings may be missing, since " + join(gaps.reasons, ", and ") + ".");
  if (!withheld.empty()) {
    const std::vector<std::string> ids(withheld.begin(), withheld.end());
    spots.push_back("These checks did not run, since they need calls that the filter leaves out: " + join(ids, ", ") +
                    ".");
  }
  if (forgotten != 0) {
    spots.emplace_back(
        "There were too many files or threads to track to the end, so a problem whose events are far apart may be "
        "missed. Narrow the report with -P.");
  }
  return spots;
}

}  // namespace dio
