#include "harness/comparison.h"

#include <algorithm>

namespace dio::bench {
namespace {

std::vector<double> times_of(const Series& series, uint64_t operations) {
  std::vector<double> times;
  times.reserve(series.rounds.size());
  for (const Sample& sample : series.rounds)
    times.push_back(sample.ns_for_operation() * static_cast<double>(operations));
  return times;
}

std::vector<double> cpu_of(const Series& series) {
  std::vector<double> times(series.rounds.size());
  std::ranges::transform(series.rounds, times.begin(), &Sample::cpu_for_operation);
  return times;
}

std::optional<Footprint> footprint_of(const Series& series) {
  std::vector<double> cpu_ns;
  uint64_t peak_bytes = 0;
  for (const Sample& sample : series.rounds) {
    if (!sample.footprint) return std::nullopt;
    cpu_ns.push_back(static_cast<double>(sample.footprint->cpu_ns));
    peak_bytes = std::max(peak_bytes, sample.footprint->peak_bytes);
  }
  return Footprint{static_cast<int64_t>(spread_of(cpu_ns).median), peak_bytes};
}

std::optional<uint64_t> calls_in_a_run(std::span<const Series> series) {
  if (const auto known = series.front().rounds.front().timing.calls) return known;
  for (const Series& one : series) {
    const EventCounts events = events_of(one).value_or(EventCounts{});
    const uint64_t shorter_by = series.front().rounds.front().timing.operations / one.rounds.front().timing.operations;
    if (const uint64_t calls = (events.kept + events.lost) * shorter_by / one.rounds.size(); calls > 0) return calls;
  }
  return std::nullopt;
}

Spread divided(const Spread& spread, double by) {
  return {.median = spread.median / by, .min = spread.min / by, .max = spread.max / by};
}

}  // namespace

std::optional<EventCounts> events_of(const Series& series) {
  EventCounts total;
  for (const Sample& sample : series.rounds) {
    if (!sample.events) return std::nullopt;
    for (const auto count : {&EventCounts::kept, &EventCounts::lost, &EventCounts::on_files, &EventCounts::with_path,
                             &EventCounts::bytes}) {
      total.*count += (*sample.events).*count;
    }
  }
  return total;
}

Comparison compare(const Workload& workload, std::span<const Series> series) {
  const uint64_t operations = series.front().rounds.front().timing.operations;
  const std::vector<double> baseline = times_of(series.front(), operations);
  Comparison comparison{.workload = workload.name,
                        .description = workload.description,
                        .operations = operations,
                        .rounds = baseline.size(),
                        .calls = calls_in_a_run(series)};
  for (const Series& one : series) {
    const std::vector<double> times = times_of(one, operations);
    Cost cost{.tracer = one.tracer,
              .rounds = times.size(),
              .elapsed_ns = spread_of(times),
              .ratio = paired_ratio(times, baseline),
              .events = events_of(one),
              .footprint = footprint_of(one)};
    if (one.rounds.front().cpu_ns != 0) cost.cpu_ratio = paired_ratio(cpu_of(one), cpu_of(series.front()));
    if (comparison.calls) {
      cost.added_ns_per_call = divided(paired_difference(times, baseline), static_cast<double>(*comparison.calls));
    }
    comparison.costs.push_back(cost);
  }
  return comparison;
}

}  // namespace dio::bench
