#include "harness/report.h"

#include <fmt/format.h>

#include "base/escape.h"
#include "base/json.h"
#include "base/units.h"

namespace dio::bench {
namespace {

constexpr std::string_view kRow =
    "  {:<14} {:>6} {:>8} {:>7} {:>15} {:>7} {:>12} {:>8} {:>9} {:>11} {:>10} {:>6} {:>7}\n";

double share(uint64_t part, uint64_t whole) { return static_cast<double>(part) / static_cast<double>(whole); }

std::string table_row(const Cost& cost) {
  const auto& [events, own] = std::tie(cost.events, cost.footprint);
  return fmt::format(
      kRow, cost.tracer, cost.rounds, format_duration(static_cast<uint64_t>(cost.elapsed_ns.median)),
      as_ratio(cost.ratio.median), fmt::format("{:.2f} to {:.2f}", cost.ratio.min, cost.ratio.max),
      cost.cpu_ratio ? as_ratio(cost.cpu_ratio->median) : "-",
      cost.added_ns_per_call ? fmt::format("{:+.0f} ns", cost.added_ns_per_call->median) : "-",
      own ? format_duration(static_cast<uint64_t>(own->cpu_ns)) : "-", own ? format_size(own->peak_bytes) : "-",
      events ? format_count(events->kept) : "-", events ? format_count(events->lost) : "-",
      // Rounded down, so that 100% is all.
      events && events->on_files != 0 ? fmt::format("{}%", 100 * events->with_path / events->on_files) : "-",
      events && events->kept != 0 ? fmt::format("{:.1f}", share(events->bytes, events->kept)) : "-");
}

Json cost_json(const Cost& cost) {
  Json json{{"name", cost.tracer},
            {"rounds", cost.rounds},
            {"elapsed_ns", spread_json(cost.elapsed_ns)},
            {"ratio", spread_json(cost.ratio)}};
  if (cost.cpu_ratio) json.add("cpu_ratio", spread_json(*cost.cpu_ratio));
  if (cost.added_ns_per_call) json.add("added_ns_per_call", spread_json(*cost.added_ns_per_call));
  if (const auto& own = cost.footprint) json.merge({{"cpu_ns", own->cpu_ns}, {"peak_bytes", own->peak_bytes}});
  if (const auto& events = cost.events) {
    json.merge({{"events", events->kept},
                {"lost", events->lost},
                {"on_files", events->on_files},
                {"with_path", events->with_path},
                {"bytes", events->bytes}});
  }
  return json;
}

Json comparison_json(const Comparison& comparison) {
  return {{"name", comparison.workload},
          {"operations", comparison.operations},
          {"rounds", comparison.rounds},
          {"calls", comparison.calls},
          {"tracers", Json::array(comparison.costs, cost_json)}};
}

Json verdict_json(const Verdict& verdict) {
  return {{"what", verdict.what},
          {"target", verdict.target},
          {"measured", verdict.measured},
          {"outcome", name_of(verdict.outcome)}};
}

}  // namespace

std::string format_table(std::span<const Comparison> comparisons, std::span<const Verdict> verdicts) {
  std::string table;
  for (const Comparison& comparison : comparisons) {
    table += fmt::format("{}: {}; {}\n", comparison.workload, comparison.description,
                         format_count(comparison.operations, "operation"));
    table += fmt::format(kRow, "tracer", "rounds", "time", "ratio", "range", "by CPU", "added a call", "own CPU",
                         "memory", "events kept", "lost", "paths", "B/event");
    for (const Cost& cost : comparison.costs) table += table_row(cost);
    table += '\n';
  }
  if (!comparisons.empty())
    table += "Times and ratios are medians of the rounds, and events are totals. A dash is not measured.\n";
  if (!verdicts.empty()) table += "\nTargets, with the 95% confidence interval of a median in brackets\n";
  for (const Verdict& verdict : verdicts) {
    table += fmt::format("  {:<10} {}{}{}: {}\n", name_of(verdict.outcome), verdict.what,
                         verdict.target.empty() ? "" : ", ", verdict.target, verdict.measured);
  }
  return table;
}

std::string format_json(std::span<const Comparison> comparisons, std::span<const Verdict> verdicts) {
  const Json json{{"workloads", Json::array(comparisons, comparison_json)},
                  {"targets", Json::array(verdicts, verdict_json)}};
  return json.str() + '\n';
}

}  // namespace dio::bench
