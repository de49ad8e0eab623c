#include "analysis/stats/figures.h"

#include <utility>

namespace dio::stats {

void Figures::merge(const Figures& other) {
#pragma GCC unroll 16
  for (const auto sum : kSums) add_capped(this->*sum, other.*sum);
  max_ns = std::max(max_ns, other.max_ns);
  max_offset = std::max(max_offset, other.max_offset);
}

void Distribution::merge(const Distribution& other) {
  sums.merge(other.sums);
  durations.merge(other.durations);
}

Figures Distribution::figures() const {
  Figures figures = sums;
  for (const auto& [member, share] : kPercentiles) figures.*member = durations.quantile(share);
  return figures;
}

FileShares split(const Figures& calls) {
  FileShares shares{.first = calls};
  shares.written.writes = std::exchange(shares.first.writes, 0);
  shares.written.written_bytes = std::exchange(shares.first.written_bytes, 0);
  shares.repeated = shares.first;
  shares.repeated.reads = shares.repeated.read_bytes = shares.repeated.disk_read_bytes = 0;
  return shares;
}

}  // namespace dio::stats
