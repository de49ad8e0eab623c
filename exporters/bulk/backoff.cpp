#include "bulk/backoff.h"

#include <algorithm>

namespace dio::bulk {

Backoff::Backoff(const Options& options, uint64_t seed)
    : first_(to_ns(options.first_backoff)),
      longest_(to_ns(options.max_backoff)),
      deadline_(to_ns(options.deadline)),
      random_(seed) {}

void Backoff::progress() {
  pause_ = 0;
  give_up_at_ = kNever;
}

bool Backoff::fail(int64_t started, int64_t now) {
  if (now >= give_up_at_) return false;
  if (give_up_at_ == kNever && deadline_ != 0) give_up_at_ = now + deadline_;
  if (started < last_failure_) return true;  // requests that were in flight together fail as one
  last_failure_ = now;
  pause_ = std::min(std::max(pause_ * 2, first_), longest_);
  hold_until_ = std::min(now + std::uniform_int_distribution<int64_t>(pause_ / 2, pause_)(random_), give_up_at_);
  return true;
}

}  // namespace dio::bulk
