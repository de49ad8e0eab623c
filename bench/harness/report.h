// Comparisons as a table for people and as JSON for programs.
#pragma once

#include "harness/comparison.h"

namespace dio::bench {

std::string format_table(std::span<const Comparison> comparisons);
// One line. A figure that was not measured is absent.
std::string format_json(std::span<const Comparison> comparisons);

}  // namespace dio::bench
