#include "analysis/trace_facts.h"

#include <fmt/format.h>

#include "analysis/text_table.h"
#include "base/units.h"

namespace dio {
namespace {

constexpr size_t kLabelWidth = 10;

}  // namespace

void add_fact(std::string& out, std::string_view label, std::string_view value) {
  if (!value.empty()) append_wrapped(out, fmt::format("{:{}}", label, kLabelWidth), value);
}

void add_subject(std::string& out, const TraceInfo& info) {
  std::string command;
  for (const std::string& each : info.command) command += (command.empty() ? "" : " ") + shell_word(each);
  add_fact(out, "Trace", printable(info.name));
  add_fact(out, "Command", shorten(command, 2 * (kPageWidth - 2 * kLabelWidth)));
  add_fact(out, "Targets", printable(info.targets));
  add_fact(out, "Filter", printable(info.filter));
}

void add_losses(std::string& out, const TraceHealth& health) {
  if (!health.skipped.empty())
    out += fmt::format("\nSKIPPED, since a newer dio-trace wrote it: {}\n", fmt::join(health.skipped, "; "));
  const uint64_t lost = health.lost.total();
  if (lost == 0) return;
  const double share =
      100 * static_cast<double>(lost) / (static_cast<double>(lost) + static_cast<double>(health.events));
  const std::string percent = share < 0.001 ? "under 0.001" : fmt::format("{:.3g}", share);
  out += fmt::format("\nLOST EVENTS: {} ({}% of all), which the figures here leave out\n", format_count(lost), percent);
  const size_t width = format_count(lost).size();
  for (const LossCause& cause : loss_causes()) {
    if (health.lost[cause.id] == 0) continue;
    out += fmt::format("  {:>{}}  {}: {}\n  {:{}}  hint: {}\n", format_count(health.lost[cause.id]), width, cause.name,
                       cause.meaning, "", width, cause.advice);
  }
}

std::string call_name(const Call& call) { return call_name(name_of(call.source), call.name); }

std::string call_name(std::string_view source, std::string_view name) {
  return source == name_of(Source::syscall) ? std::string(name) : fmt::format("{}:{}", source, name);
}

// A title that is only the program's path adds nothing to the name, which the kernel cuts to 15 bytes.
std::string task_name(std::string_view name, std::string_view title) {
  const bool plain = title.empty() || title.substr(title.rfind('/') + 1) == name;
  return plain ? printable(name) : printable(fmt::format("{} ({})", name, title));
}

std::string describe_stacks(const stats::StackCounts& stacks) {
  if (stacks.stored + stacks.dropped == 0) return {};
  return fmt::format("{} stored, {} of them truncated; {} dropped", format_count(stacks.stored),
                     format_count(stacks.truncated), format_count(stacks.dropped));
}

Json figures_json(const stats::Figures& figures) {
  return {{"events", figures.count},
          {"errors", figures.errors},
          {"reads", figures.reads},
          {"writes", figures.writes},
          {"bytes_read", figures.read_bytes},
          {"bytes_written", figures.written_bytes},
          {"disk_read_bytes", figures.disk_read_bytes},
          {"total_ns", figures.total_ns}};
}

Json stacks_json(const stats::StackCounts& stacks) {
  return {{"stored", stacks.stored}, {"truncated", stacks.truncated}, {"dropped", stacks.dropped}};
}

Json trace_json(const TraceInfo& info) {
  return {{"id", Json::nonempty(info.id)},
          {"name", Json::nonempty(info.name)},
          {"host", Json::nonempty(info.host)},
          {"kernel", Json::nonempty(info.kernel)},
          {"architecture", Json::nonempty(info.architecture)},
          {"tracer_version", Json::nonempty(info.tracer_version)},
          {"targets", Json::nonempty(info.targets)},
          {"filter", Json::nonempty(info.filter)},
          {"command", Json::array(info.command).only_if(!info.command.empty())},
          {"start", Json::timestamp(info.start_ns)},
          {"end", Json::timestamp(info.end_ns)},
          {"stop_reason", Json::nonempty(info.stop_reason)},
          {"trigger", Json::nonempty(info.trigger)},
          {"trigger_event", Json(info.trigger_event).only_if(info.trigger_event != 0)},
          {"exit_status", info.exit_status},
          {"ring_bytes", Json(info.ring_bytes).only_if(info.end_ns != 0)}};
}

Json losses_json(const Losses& lost) {
  Json by_cause = Json::object();
  Json explained = Json::array();
  for (const LossCause& cause : loss_causes()) {
    const uint64_t count = lost[cause.id];
    if (count == 0) continue;
    by_cause.add(cause.name, count);
    explained.push({{"cause", cause.name}, {"count", count}, {"meaning", cause.meaning}, {"advice", cause.advice}});
  }
  return {{"lost", lost.total()}, {"lost_by_cause", by_cause}, {"losses", explained}};
}

}  // namespace dio
