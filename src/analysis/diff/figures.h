// The figures of a call that a diff compares. The text, the JSON and the rules of a gate all read this one table.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace dio {

struct CallFigures {
  uint64_t count = 0;
  uint64_t errors = 0;
  uint64_t bytes = 0;
  uint64_t p50_ns = 0;
  uint64_t p99_ns = 0;
  uint64_t max_ns = 0;
  uint64_t total_ns = 0;
};

enum class Quantity : uint8_t { count, size, time };

struct Metric {
  std::string_view name;   // in a rule
  std::string_view field;  // in JSON
  Quantity quantity = Quantity::count;
  uint64_t CallFigures::* member = nullptr;
};

inline constexpr auto kMetrics = std::to_array<Metric>({{"count", "count", Quantity::count, &CallFigures::count},
                                                        {"errors", "errors", Quantity::count, &CallFigures::errors},
                                                        {"bytes", "bytes", Quantity::size, &CallFigures::bytes},
                                                        {"p50", "p50_ns", Quantity::time, &CallFigures::p50_ns},
                                                        {"p99", "p99_ns", Quantity::time, &CallFigures::p99_ns},
                                                        {"max", "max_ns", Quantity::time, &CallFigures::max_ns},
                                                        {"time", "total_ns", Quantity::time, &CallFigures::total_ns}});

inline uint64_t distance(uint64_t one, uint64_t other) { return one > other ? one - other : other - one; }

std::string format_as(Quantity quantity, uint64_t value);
std::string format_growth(uint64_t before, uint64_t after);  // "+12.5%", "x40", "new"; empty if they are equal
std::string format_step(Quantity quantity, uint64_t before, uint64_t after);    // "8 -> 9", or "8" if they are equal
std::string format_change(Quantity quantity, uint64_t before, uint64_t after);  // "8 -> 9 (+12.5%)"

}  // namespace dio
