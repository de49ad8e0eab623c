// A report as text and as JSON. docs/findings.md lists the fields.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/findings/report.h"
#include "analysis/text_table.h"
#include "analysis/trace_facts.h"
#include "analysis/wait_output.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "model/sample_fields.h"
#include "model/stacks.h"

namespace dio {
namespace {

constexpr std::string_view kIndent = "    ";

std::string count_findings(const Report& report) {
  std::vector<std::string> counts;
  for (const Severity severity : {Severity::error, Severity::warning, Severity::info}) {
    const auto count = static_cast<uint64_t>(std::ranges::count(report.findings, severity, &Finding::severity));
    if (count == 0) continue;
    counts.push_back(severity == Severity::info ? format_count(count) + " info"
                                                : format_count(count, name_of(severity)));
  }
  if (counts.empty()) counts.emplace_back("none");
  if (!report.accepted.empty()) counts.push_back(format_count(report.accepted.size()) + " accepted");
  return join(counts, ", ");
}

std::string harm_of(const Finding& finding) {
  std::vector<std::string> parts;
  if (finding.files > 1) parts.push_back(format_count(finding.files, "file"));
  if (finding.cases > finding.files) parts.push_back(format_count(finding.cases, "case"));
  if (finding.bytes_at_risk != 0) parts.push_back(format_size(finding.bytes_at_risk) + " at risk");
  if (finding.time_ns != 0) parts.push_back(format_duration(finding.time_ns) + " spent");
  return parts.empty() ? "" : fmt::format("  ({})", join(parts, ", "));
}

std::string heading_of(const Finding& finding) {
  const std::string harm = harm_of(finding);
  const std::string lead = fmt::format("{} {}", name_of(finding.severity), finding.id);
  if (finding.path.empty()) return lead + harm + '\n';
  return fmt::format("{}  {}{}\n", lead, printable(finding.path), harm);
}

// A site is often a helper that many share, so two of its callers follow.
void add_call_site(std::string& out, const CallSite& site) {
  constexpr size_t kCallers = 2;
  out += fmt::format("{}Code: {}", kIndent, printable(describe_frame(*site.frame)));
  if (site.share < 0.95) out += fmt::format(", for {:.0f}% of it", 100 * site.share);
  out += '\n';
  const auto callers = site.stack->frames.subspan(static_cast<size_t>(site.frame - site.stack->frames.data()) + 1);
  size_t shown = 0;
  for (const Frame& caller : callers) {
    if (!is_runtime(caller) && !caller.function.empty() && shown++ < kCallers)
      out += fmt::format("{}      from {}\n", kIndent, printable(describe_frame(caller)));
  }
}

void add_finding(std::string& out, const Finding& finding, const EvidenceLines& evidence) {
  (out += '\n') += heading_of(finding);
  if (!finding.example.empty()) out += fmt::format("{}The worst is {}:\n", kIndent, printable(finding.example));
  append_wrapped(out, kIndent, printable(finding.message));
  if (!finding.caveat.empty()) append_wrapped(out, kIndent, printable(finding.caveat));
  for (const auto& [path, time_ns] : finding.directories)
    out += fmt::format("{}{:>9}  {}\n", kIndent, format_duration(time_ns), printable(path));
  if (finding.call_site) add_call_site(out, *finding.call_site);
  append_wrapped(out, fmt::format("{}Fix: ", kIndent), printable(finding.advice));
  for (const EventRef& event : finding.evidence) {
    if (const auto line = evidence.find(event.sequence); line != evidence.end()) {
      out += fmt::format("{}  #{} {}", kIndent, event.sequence, line->second);
    }
  }
}

void add_threads(std::string& out, const Report& report) {
  if (report.threads.empty()) return;
  TextTable table({{"share"}, {"time"}, {"calls"}, {"tid"}, {"name", TextTable::Kind::name}});
  for (const ThreadTime& thread : report.threads) {
    table.add({fmt::format("{:.1f}%", 100 * thread.share()), format_duration(thread.storage_ns),
               format_count(thread.calls), std::to_string(thread.tid),
               thread.tid == thread.pid ? task_name(thread.name, thread.title) : printable(thread.name)});
  }
  out += "\nThreads' time in storage calls, without waits for pipes, sockets and CPUs";
  if (report.thread_count > report.threads.size()) {
    out += fmt::format(" (top {} of {})", report.threads.size(), format_count(report.thread_count));
  }
  table.append_to(out += '\n');
}

Json interval_json(const Interval& interval) {
  return {{"from", Json::timestamp(interval.from_ns)}, {"to", Json::timestamp(interval.to_ns)}};
}

Json thread_json(const ThreadTime& thread) {
  return {{"pid", thread.pid},
          {"tid", thread.tid},
          {"name", Json::nonempty(thread.name)},
          {"title", Json::nonempty(thread.title)},
          {"calls", thread.calls},
          {"storage_ns", thread.storage_ns},
          {"traced_ns", thread.traced_ns},
          {"share", std::round(thread.share() * 1e4) / 1e4}};
}

// A count of 0 means nothing if the recording's filter left those events out.
Json count_json(uint64_t count, bool complete) { return complete || count != 0 ? Json(count) : Json(nullptr); }

Json directory_json(const std::pair<std::string, uint64_t>& part) {
  return {{"path", part.first}, {"time_ns", part.second}};
}

Json to_json(const Finding& finding) {
  Json figures = Json::object();
  for (const Figure& figure : finding.figures) figures.add(figure.name, figure.value);
  const std::vector<EventRef>& evidence = finding.evidence;
  const std::optional<CallSite>& site = finding.call_site;
  return {{"id", finding.id},
          {"severity", name_of(finding.severity)},
          {"path", finding.path},
          {"message", Json::nonempty(finding.message)},
          {"advice", Json::nonempty(finding.advice)},
          {"caveat", Json::nonempty(finding.caveat)},
          {"evidence", Json::array(evidence, &EventRef::sequence)},
          {"first_event", Json::timestamp(evidence.empty() ? 0 : evidence.front().time_ns)},
          {"last_event", Json::timestamp(evidence.empty() ? 0 : evidence.back().time_ns)},
          {"bytes_at_risk", finding.bytes_at_risk},
          {"time_ns", finding.time_ns},
          {"share", std::round(finding.share * 1e4) / 1e4},
          {"directories", Json::array(finding.directories, directory_json).only_if(!finding.directories.empty())},
          {"wait", finding.wait ? Json(reason_of(*finding.wait).name()) : Json()},
          {"call_site", site ? frame_json(*site->frame).add("share", std::round(site->share * 1e4) / 1e4) : Json()},
          {"stack", site ? frames_json(*site->stack) : Json()},
          {"cases", finding.cases},
          {"files", finding.files},
          {"example", Json::nonempty(finding.example)},
          {"figures", figures},
          {"intervals", Json::array(finding.intervals, interval_json).only_if(!finding.intervals.empty())}};
}

}  // namespace

std::string report_text(const Report& report, const EvidenceLines& evidence) {
  std::string out;
  const std::string selected =
      report.events < report.health.events ? " selected out of " + format_count(report.health.events) : "";
  if (report.events == 0) {
    out = "no events" + selected + '\n';
    add_losses(out, report.health);
    return out;
  }
  std::string_view label = "Verdict";
  for (const std::string& line : report.verdict()) add_fact(out, std::exchange(label, ""), printable(line));
  add_subject(out += '\n', report.info);
  const uint64_t lost = report.health.lost.total();
  add_fact(out, "Events",
           fmt::format(
               "{}{} in {}, {}", format_count(report.events), selected,
               format_duration(static_cast<uint64_t>(report.span.to_ns) - static_cast<uint64_t>(report.span.from_ns)),
               lost == 0 ? "none lost" : format_count(lost) + " LOST"));
  add_fact(out, "Threads", report.time_verdict());
  add_fact(out, "Findings", count_findings(report));
  add_losses(out, report.health);
  for (const Finding& finding : report.findings) add_finding(out, finding, evidence);
  if (!report.accepted.empty()) out += "\nAccepted\n";
  for (const Finding& finding : report.accepted) out += "  " + heading_of(finding);
  add_threads(out, report);
  add_thread_times(out, report.samples.threads);
  add_devices(out, report.samples.devices);
  const std::vector<std::string> spots = report.blind_spots();
  if (!spots.empty()) out += "\nBlind spots\n";
  for (const std::string& spot : spots) append_wrapped(out, "  - ", printable(spot));
  return out;
}

std::string finding_json(const Finding& finding) { return to_json(finding).str(); }

std::string report_json(const Report& report) {
  Json out{{"trace", trace_json(report.info)}, {"complete", report.health.complete()}, {"events", report.events}};
  out.merge(losses_json(report.health.lost));
  out.merge({{"verdict", Json::array(report.verdict())},
             {"findings", Json::array(report.findings, to_json)},
             {"accepted", Json::array(report.accepted, to_json)},
             {"withheld", Json::array(report.withheld)},
             {"threads", Json::array(report.threads, thread_json)},
             {"thread_count", report.thread_count},
             {"time_verdict", Json::nonempty(report.time_verdict())},
             {"thread_times", Json::array(report.samples.threads, sample_json)},
             {"devices", Json::array(report.samples.devices, device_json)},
             {"stacks", stacks_json(report.stacks)},
             {"blind_spots", Json::array(report.blind_spots())},
             {"mappings", count_json(report.mappings, report.gaps.has_every_mmap)},
             {"major_faults", count_json(report.major_faults, report.gaps.has_every_fault)}});
  return out.str() + '\n';
}

}  // namespace dio
