#include "analysis/stats/histogram.h"

#include <cmath>

namespace dio {
namespace {

uint64_t rank_of(double share, uint64_t count) {
  return std::max<uint64_t>(static_cast<uint64_t>(std::ceil(share * static_cast<double>(count))), 1);
}

}  // namespace

uint64_t Histogram::middle_of(size_t bucket) {
  const size_t shift = std::max<size_t>(bucket >> kBits, 1) - 1;
  return ((bucket - (shift << kBits)) << shift) + (uint64_t{1} << shift) / 2;
}

void Histogram::merge(const Histogram& other) {
  buckets_.resize(std::max(buckets_.size(), other.buckets_.size()));
  for (size_t bucket = 0; bucket < other.buckets_.size(); ++bucket) buckets_[bucket] += other.buckets_[bucket];
  count_ += other.count_;
  min_ = std::min(min_, other.min_);
  max_ = std::max(max_, other.max_);
}

uint64_t Histogram::quantile(double share) const {
  const uint64_t rank = rank_of(share, count_);
  if (rank >= count_) return max_;
  size_t bucket = 0;
  for (uint64_t seen = buckets_[0]; seen < rank;) seen += buckets_[++bucket];
  return std::clamp(middle_of(bucket), min_, max_);
}

void SparseHistogram::merge(const SparseHistogram& other) {
  for (const auto& [bucket, count] : other.counts) counts[bucket] += count;
}

uint64_t SparseHistogram::quantile(double share, uint64_t max) const {
  uint64_t all = 0;
  for (const auto& [bucket, count] : counts) all += count;
  const uint64_t rank = rank_of(share, all);
  if (rank >= all) return max;
  auto entry = counts.begin();
  for (uint64_t seen = entry->second; seen < rank;) seen += (++entry)->second;
  return std::min(Histogram::middle_of(entry->first), max);
}

}  // namespace dio
