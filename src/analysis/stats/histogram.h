// A histogram of durations. Merging loses nothing, so parts of a trace can be counted apart.
#pragma once

#include <algorithm>
#include <bit>
#include <boost/container/flat_map.hpp>
#include <cstdint>
#include <vector>

namespace dio {

// Each power of two has 64 buckets, so it takes at most 30 KiB.
class Histogram {
 public:
  // How far a quantile can be from the true one, as a share of that: under 0.8%. Values below 128 are exact.
  static constexpr double kRelativeError = 1.0 / 128;

  void add(uint64_t value, uint64_t times = 1) {
    const size_t bucket = bucket_of(value);
    if (bucket >= buckets_.size()) [[unlikely]]
      buckets_.resize(bucket + 1);
    buckets_[bucket] += times;
    count_ += times;
    min_ = std::min(min_, value);
    max_ = std::max(max_, value);
  }
  void merge(const Histogram& other);

  uint64_t count() const { return count_; }
  uint64_t max() const { return max_; }  // exact
  // The least value that `share` of all values do not exceed; 0 if there are none.
  uint64_t quantile(double share) const;

  bool operator==(const Histogram&) const = default;

 private:
  friend struct SparseHistogram;
  static constexpr unsigned kBits = 6;

  static size_t bucket_of(uint64_t value) {
    const unsigned shift = static_cast<unsigned>(std::bit_width(value >> (kBits + 1)));
    return (size_t{shift} << kBits) + (value >> shift);
  }
  static uint64_t middle_of(size_t bucket);

  std::vector<uint64_t> buckets_;
  uint64_t count_ = 0;
  uint64_t min_ = UINT64_MAX;
  uint64_t max_ = 0;
};

// The same buckets for many small groups: slower to add to, and only as large as the buckets that it uses.
struct SparseHistogram {
  boost::container::flat_map<uint64_t, uint64_t> counts;  // by bucket

  void add(uint64_t value) { ++counts[Histogram::bucket_of(value)]; }
  void merge(const SparseHistogram& other);
  // `max` is the greatest value.
  uint64_t quantile(double share, uint64_t max) const;
};

}  // namespace dio
