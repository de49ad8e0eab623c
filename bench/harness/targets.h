// What the project holds itself to, and whether a measurement meets it.
#pragma once

#include "harness/measure.h"

namespace dio::bench {

struct Verdict {
  enum class Outcome : uint8_t { met, missed, undecided, reported };

  std::string what;
  std::string target;
  std::string measured;
  Outcome outcome = Outcome::reported;
};
std::string_view name_of(Verdict::Outcome outcome);
inline Verdict::Outcome met_if(bool met) { return met ? Verdict::Outcome::met : Verdict::Outcome::missed; }

// A figure from each round against a bound. It is undecided while the median's confidence interval holds the bound.
struct Bound {
  double value;
  bool at_most;
  std::string (*format)(double);
};
Verdict judge(std::string what, const std::vector<double>& rounds, const Bound& bound);
std::string as_ratio(double ratio);

// The targets that these series bear on.
std::vector<Verdict> judge_workload(std::string_view workload, std::span<const Series> series);
// The tracers of which more rounds could decide a target.
std::vector<std::string_view> tracers_undecided(std::string_view workload, std::span<const Series> series);

}  // namespace dio::bench
