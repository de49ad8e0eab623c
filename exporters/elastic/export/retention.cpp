#include "elastic/export/retention.h"

#include "elastic/catalog/removal.h"

namespace dio::elastic {

void Retention::step(const std::array<Feed, 2>& feeds) {
  const Clock::time_point now = Clock::now();
  if (options_.retention_ns == 0 || now < next_parts_) return;
  next_parts_ = now + std::chrono::seconds(1);
  for (size_t feed = 0; feed < feeds.size(); ++feed) {
    if (feeds[feed].client.counters().settled_prefix < submitted_[feed]) return;
  }
  const Result<> expired = router_.expire(submitted_before_);
  if (!expired) next_parts_ = now + std::chrono::seconds(30);
  note(expired);
  submitted_before_ = std::min({feeds[0].position, feeds[1].position, router_.newest_first_block()});
  for (size_t feed = 0; feed < feeds.size(); ++feed) submitted_[feed] = feeds[feed].client.counters().submitted;
  if (now < next_traces_) return;
  next_traces_ =
      now + std::min<Clock::duration>(std::chrono::nanoseconds(options_.retention_ns), std::chrono::hours(1));
  note(remove_expired_traces(client_, name_));
}

void Retention::finish() {
  if (options_.retention_ns == 0) return;
  note(router_.expire(UINT64_MAX));
  if (next_traces_ == Clock::time_point()) note(remove_expired_traces(client_, name_));
}

void Retention::note(const Result<>& outcome) {
  if (outcome || std::exchange(last_error_, outcome.error().message()) == outcome.error().message()) return;
  options_.notify({"retention: " + outcome.error().context, outcome.error().cause, outcome.error().hint});
}

}  // namespace dio::elastic
