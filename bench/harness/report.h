// Results as a table for people, as JSON for scripts, and as a chart.
#pragma once

#include "harness/comparison.h"
#include "harness/targets.h"

namespace dio::bench {

std::string format_table(std::span<const Comparison> comparisons, std::span<const Verdict> verdicts = {});
std::string format_json(std::span<const Comparison> comparisons, std::span<const Verdict> verdicts = {});
std::string format_chart(std::span<const Comparison> comparisons);  // SVG

}  // namespace dio::bench
