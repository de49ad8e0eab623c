// The targets that are no comparison of tracers, each with a measurement of its own.
#pragma once

#include "harness/targets.h"

namespace dio::bench {

using Verdicts = std::vector<Verdict>;

struct Check {
  std::string_view name;
  std::string_view description;
  Result<Verdicts> (*run)(const Plan& plan);
  bool ships = false;  // it needs a backend
};

std::span<const Check> checks();

// Records so many preads, or as many as the plan says, and hands over the run with the number of its events.
Result<Verdicts> with_recording(const Plan& plan, uint64_t preads,
                                const std::function<Result<Verdicts>(const Run&, uint64_t events)>& body);
std::string as_rate(double per_second);

Result<Verdicts> check_summary(const Plan& plan);
Result<Verdicts> check_order(const Plan& plan);
Result<Verdicts> check_paths(const Plan& plan);
Result<Verdicts> check_sink(const Plan& plan);
Result<Verdicts> check_backend(const Plan& plan);

}  // namespace dio::bench
