#include "harness/targets.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/units.h"
#include "harness/comparison.h"

namespace dio::bench {
namespace {

constexpr std::string_view kOurs = "dio-trace";

// What `ours` adds, over what `other` adds, or the program's whole time under each.
struct RatioTarget {
  std::string_view workload;
  std::string_view what;
  std::string_view other;
  double most;
  bool is_whole = false;
  double (Sample::*measure)() const = &Sample::ns_for_operation;
  std::string_view ours = kOurs;
};
constexpr std::array kRatios = {
    RatioTarget{"pread", "time added to a cached pread, against the floor's", "floor", 1.8},
    RatioTarget{"pread", "time added to a cached pread, against perf record's", "perf-record", 0.4},
    RatioTarget{"bystander", "time added to a bystander's call, against the floor's", "floor", 1.3},
    RatioTarget{"switches", "time added to a bystander's context switch, against the floor's", "floor", 1.3},
    RatioTarget{"files", "time added over 100,000 files, against perf record's", "perf-record", 0.5},
    RatioTarget{"rocksdb", "db_bench's time, against the floor's", "floor", 1.03, true},
    RatioTarget{"rocksdb", "db_bench's CPU time, against the floor's", "floor", 1.03, true, &Sample::cpu_for_operation},
    RatioTarget{"uring-copy", "a copy's time under a guard alone", "none", 1.078, true, &Sample::ns_for_operation,
                "dio-guard-only"},
};

const Series* series_of(std::span<const Series> series, std::string_view tracer) {
  const auto found = std::ranges::find(series, tracer, &Series::tracer);
  return found != series.end() ? &*found : nullptr;
}

std::optional<Verdict> judge_ratio(const RatioTarget& target, std::string_view workload,
                                   std::span<const Series> series) {
  const Series* ours = series_of(series, target.ours);
  const Series* other = series_of(series, target.other);
  if (target.workload != workload || ours == nullptr || other == nullptr) return std::nullopt;
  std::vector<double> ratios(std::min(ours->rounds.size(), other->rounds.size()));
  for (size_t round = 0; round < ratios.size(); ++round) {
    const auto of = [&](const Series& one) { return (one.rounds[round].*target.measure)(); };
    const double base = target.is_whole ? 0 : of(series[0]);
    const double added = of(*other) - base;
    // Where noise hides what the other adds, the round counts against us.
    ratios[round] = added > 0 ? (of(*ours) - base) / added : 99;
  }
  return judge(std::string(target.what), ratios, {target.most, true, as_ratio});
}

}  // namespace

std::string_view name_of(Verdict::Outcome outcome) {
  constexpr std::array<std::string_view, 4> kNames = {"met", "missed", "undecided", "reported"};
  return kNames[static_cast<size_t>(outcome)];
}

std::string as_ratio(double ratio) { return fmt::format("{:.2f}x", ratio); }

Verdict judge(std::string what, const std::vector<double>& rounds, const Bound& bound) {
  Verdict verdict{.what = std::move(what),
                  .target = (bound.at_most ? "at most " : "at least ") + bound.format(bound.value),
                  .measured = bound.format(spread_of(rounds).median),
                  .outcome = Verdict::Outcome::undecided};
  const auto interval = confidence_of(rounds);
  if (interval)
    verdict.measured += fmt::format(" ({} to {})", bound.format(interval->low), bound.format(interval->high));
  verdict.measured += ", " + format_count(rounds.size(), "round");
  const auto holds = [&](double value) { return bound.at_most ? value <= bound.value : value >= bound.value; };
  if (interval && holds(interval->low) == holds(interval->high)) verdict.outcome = met_if(holds(interval->low));
  return verdict;
}

std::vector<Verdict> judge_workload(std::string_view workload, std::span<const Series> series) {
  std::vector<Verdict> verdicts;
  for (const RatioTarget& target : kRatios) {
    if (auto verdict = judge_ratio(target, workload, series)) verdicts.push_back(*std::move(verdict));
  }
  const Series* ours = series_of(series, kOurs);
  const auto events = workload == "rocksdb" && ours != nullptr ? events_of(*ours) : std::nullopt;
  if (!events) return verdicts;
  const uint64_t pathless = events->on_files - events->with_path;
  verdicts.push_back({"db_bench's events", "none lost, all paths",
                      fmt::format("{} lost and {} without a path, of {}", format_count(events->lost),
                                  format_count(pathless), format_count(events->kept + events->lost)),
                      met_if(events->lost == 0 && pathless == 0)});
  const double each = static_cast<double>(events->bytes) / static_cast<double>(events->kept);
  verdicts.push_back(
      {"trace file on db_bench", "at most 8 B an event", fmt::format("{:.1f} B", each), met_if(each <= 8)});
  return verdicts;
}

std::vector<std::string_view> tracers_undecided(std::string_view workload, std::span<const Series> series) {
  std::vector<std::string_view> names;
  for (const RatioTarget& target : kRatios) {
    const auto verdict = judge_ratio(target, workload, series);
    if (verdict && verdict->outcome == Verdict::Outcome::undecided)
      names.insert(names.end(), {target.ours, target.other});
  }
  return names;
}

}  // namespace dio::bench
