// Estimates how many distinct keys there are, in 256 bytes. It is a HyperLogLog, with a standard error of 7%.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

namespace dio::stats {

class DistinctCount {
 public:
  // All of its bits have to be random.
  void add(uint64_t hash) {
    uint8_t& rank = ranks_[hash % ranks_.size()];
    rank = std::max(rank, static_cast<uint8_t>(std::countl_zero(hash) + 1));
  }

  uint64_t estimate() const {
    const auto size = static_cast<double>(ranks_.size());
    double sum = 0;
    for (const uint8_t rank : ranks_) sum += std::ldexp(1, -rank);
    const auto empty = static_cast<double>(std::ranges::count(ranks_, 0));
    const double raw = 0.7183 * size * size / sum;
    return static_cast<uint64_t>(
        std::min(std::round(raw <= 2.5 * size && empty != 0 ? size * std::log(size / empty) : raw), 1e18));
  }

 private:
  std::array<uint8_t, 256> ranks_{};
};

}  // namespace dio::stats
