#include "harness/report.h"

#include <fmt/format.h>

#include "base/escape.h"
#include "base/units.h"

namespace dio::bench {
namespace {

constexpr std::string_view kRow = "  {:<12} {:>9} {:>8} {:>17} {:>13} {:>12} {:>11}\n";

std::string table_row(const Cost& cost) {
  return fmt::format(
      kRow, cost.tracer, format_duration(static_cast<uint64_t>(cost.elapsed_ns.median)),
      fmt::format("{:.2f}x", cost.ratio.median), fmt::format("{:.2f} to {:.2f}", cost.ratio.min, cost.ratio.max),
      cost.added_ns_per_call ? fmt::format("{:+.0f} ns", cost.added_ns_per_call->median) : "-",
      cost.events ? format_count(cost.events->kept) : "-", cost.events ? format_count(cost.events->lost) : "-");
}

using bench::to_json;

std::string to_json(const Cost& cost) {
  std::string json = fmt::format(R"({{"name":{},"elapsed_ns":{},"ratio":{})", json_name(cost.tracer),
                                 to_json(cost.elapsed_ns), to_json(cost.ratio));
  if (cost.added_ns_per_call) json += R"(,"added_ns_per_call":)" + to_json(*cost.added_ns_per_call);
  if (cost.events) json += fmt::format(R"(,"events":{},"lost":{})", cost.events->kept, cost.events->lost);
  return json + "}";
}

std::string to_json(const Comparison& comparison) {
  std::string json = fmt::format(R"({{"name":{},"operations":{},"rounds":{})", json_name(comparison.workload),
                                 comparison.operations, comparison.rounds);
  if (comparison.calls) json += fmt::format(R"(,"calls":{})", *comparison.calls);
  json += R"(,"tracers":[)";
  for (const Cost& cost : comparison.costs) json += (json.back() == '[' ? "" : ",") + to_json(cost);
  return json + "]}";
}

}  // namespace

std::string format_table(std::span<const Comparison> comparisons) {
  std::string table;
  for (const Comparison& comparison : comparisons) {
    table += fmt::format("{}: {}; {}, {}\n", comparison.workload, comparison.description,
                         format_count(comparison.operations, "operation"), format_count(comparison.rounds, "round"));
    table += fmt::format(kRow, "tracer", "time", "ratio", "range", "added a call", "events kept", "lost");
    for (const Cost& cost : comparison.costs) table += table_row(cost);
    table += '\n';
  }
  return table + "Times and ratios are medians of the rounds, and events are totals. A dash is not measured.\n";
}

std::string format_json(std::span<const Comparison> comparisons) {
  std::string json = R"({"workloads":[)";
  for (const Comparison& comparison : comparisons) json += (json.back() == '[' ? "" : ",") + to_json(comparison);
  return json + "]}\n";
}

}  // namespace dio::bench
