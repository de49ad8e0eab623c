#include "harness/comparison.h"

namespace dio::bench {
namespace {

std::vector<double> times_of(const Series& series) {
  std::vector<double> times;
  times.reserve(series.rounds.size());
  for (const Sample& sample : series.rounds) times.push_back(sample.timing.elapsed_ns);
  return times;
}

std::optional<EventCounts> events_of(const Series& series) {
  EventCounts total;
  for (const Sample& sample : series.rounds) {
    if (!sample.events) return std::nullopt;
    total.kept += sample.events->kept;
    total.lost += sample.events->lost;
  }
  return total;
}

std::optional<uint64_t> calls_in_a_run(std::span<const Series> series) {
  if (const auto known = series.front().rounds.front().timing.calls) return known;
  for (const Series& one : series) {
    const EventCounts events = events_of(one).value_or(EventCounts{});
    if (const uint64_t calls = (events.kept + events.lost) / one.rounds.size(); calls > 0) return calls;
  }
  return std::nullopt;
}

Spread divided(const Spread& spread, double by) {
  return {.median = spread.median / by, .min = spread.min / by, .max = spread.max / by};
}

}  // namespace

Comparison compare(const Workload& workload, std::span<const Series> series) {
  const std::vector<double> baseline = times_of(series.front());
  Comparison comparison{.workload = workload.name,
                        .description = workload.description,
                        .operations = series.front().rounds.front().timing.operations,
                        .rounds = baseline.size(),
                        .calls = calls_in_a_run(series)};
  for (const Series& one : series) {
    const std::vector<double> times = times_of(one);
    Cost cost{.tracer = one.tracer,
              .elapsed_ns = spread_of(times),
              .ratio = paired_ratio(times, baseline),
              .events = events_of(one)};
    if (comparison.calls) {
      cost.added_ns_per_call = divided(paired_difference(times, baseline), static_cast<double>(*comparison.calls));
    }
    comparison.costs.push_back(cost);
  }
  return comparison;
}

}  // namespace dio::bench
