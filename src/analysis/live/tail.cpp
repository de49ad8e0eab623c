#include "analysis/live/tail.h"

#include <algorithm>

#include "base/errors.h"

namespace dio::live {

std::span<const BlockInfo> Tail::ahead() const {
  return {std::ranges::lower_bound(reader_.blocks(), next_number_, {}, &BlockInfo::number), reader_.blocks().end()};
}

void Tail::skip() {
  if (ahead().empty()) return;
  next_event_ = ahead().back().events_before + ahead().back().events;
  next_number_ = ahead().back().number + 1;
}

Result<> Tail::advance(size_t max_blocks) {
  // Listing takes time in proportion to the backlog.
  if (ahead().size() <= max_blocks) {
    reader_.forget_before(ahead().empty() ? UINT64_MAX : next_number_);
    DIO_TRY(reader_.refresh());
  }
  const std::span<const BlockInfo> fresh = ahead();
  held_ = std::min(fresh.size(), max_blocks);
  blocks_.resize(std::max(blocks_.size(), held_));
  for (size_t index = 0; index < held_; ++index) {
    const BlockInfo& block = fresh[index];
    DIO_TRY(reader_.read(block, blocks_[index]));
    missed_ += block.events_before - std::min(block.events_before, next_event_) + block.events -
               blocks_[index].events().size();
    next_event_ = block.events_before + block.events;
    next_number_ = block.number + 1;
    bytes_ += block.size;
  }
  backlog_ = held_ == fresh.size() ? 0 : fresh.back().events_before + fresh.back().events - next_event_;
  return backlog_ == 0 ? in_flight_.read(reader_) : Result<>();
}

std::vector<const Event*> Tail::in_time_order() const {
  std::vector<const Event*> events;
  for (const Block& block : blocks()) {
    for (const Event& event : block.events()) events.push_back(&event);
  }
  std::ranges::sort(events, {}, [](const Event* event) { return std::pair(event->time_ns, event->sequence); });
  return events;
}

}  // namespace dio::live
