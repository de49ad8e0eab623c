#include "harness/statistics.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <numeric>

namespace dio::bench {
namespace {

template <class Compare>
Spread paired(std::span<const double> samples, std::span<const double> baseline, Compare compare) {
  std::vector<double> results(std::min(samples.size(), baseline.size()));
  for (size_t round = 0; round < results.size(); ++round) results[round] = compare(samples[round], baseline[round]);
  return spread_of(std::move(results));
}

}  // namespace

std::string to_json(const Spread& spread) {
  return fmt::format(R"({{"median":{},"min":{},"max":{}}})", spread.median, spread.min, spread.max);
}

Spread spread_of(std::vector<double> samples) {
  if (samples.empty()) return {};
  std::ranges::sort(samples);
  const size_t count = samples.size();
  return {.median = std::midpoint(samples[(count - 1) / 2], samples[count / 2]),
          .min = samples.front(),
          .max = samples.back()};
}

Spread paired_ratio(std::span<const double> samples, std::span<const double> baseline) {
  return paired(samples, baseline, std::divides{});
}

Spread paired_difference(std::span<const double> samples, std::span<const double> baseline) {
  return paired(samples, baseline, std::minus{});
}

}  // namespace dio::bench
