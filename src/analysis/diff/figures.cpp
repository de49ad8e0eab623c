#include "analysis/diff/figures.h"

#include <fmt/core.h>

#include "base/units.h"

namespace dio {

std::string format_as(Quantity quantity, uint64_t value) {
  if (quantity == Quantity::count || value == 0) return format_count(value);
  return quantity == Quantity::size ? format_size(value) : format_duration(value);
}

std::string format_growth(uint64_t before, uint64_t after) {
  if (before == after) return {};
  if (before == 0) return "new";
  if (after / before >= 10) return "x" + format_count(after / before);
  const double percent = 100 * static_cast<double>(distance(before, after)) / static_cast<double>(before);
  const char sign = after > before ? '+' : '-';
  // Rounding must not make something into nothing, nor nearly all into all.
  if (percent < 0.1) return fmt::format("{}<0.1%", sign);
  if (after != 0 && after < before && percent > 99.9) return "-99.9%";
  return fmt::format("{}{:.3g}%", sign, percent);
}

std::string format_step(Quantity quantity, uint64_t before, uint64_t after) {
  if (before == after) return format_as(quantity, before);
  return fmt::format("{} -> {}", format_as(quantity, before), format_as(quantity, after));
}

std::string format_change(Quantity quantity, uint64_t before, uint64_t after) {
  const std::string step = format_step(quantity, before, after);
  return before == after ? step : fmt::format("{} ({})", step, format_growth(before, after));
}

}  // namespace dio
