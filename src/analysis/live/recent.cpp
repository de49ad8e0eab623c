#include "analysis/live/recent.h"

#include <algorithm>
#include <ranges>

#include "base/errors.h"

namespace dio::live {
namespace {

// A block says when its calls began. Of one that was written long ago, the next few tell by when they had ended.
constexpr size_t kBlocksOutOfOrder = 16;

}  // namespace

void RecentTrace::note_arrivals(int64_t now_ns) {
  const std::span<const BlockInfo> blocks = reader_->blocks();
  const bool is_first = until_ns_ == INT64_MIN;
  int64_t latest_ns = INT64_MIN;
  for (size_t index = 0; index < blocks.size(); ++index) {
    if (blocks[index].number < next_number_) continue;
    const bool is_old = is_first && index + kBlocksOutOfOrder < blocks.size();
    if (is_old) latest_ns = std::max({latest_ns, blocks[index].last_ns, blocks[index + kBlocksOutOfOrder].last_ns});
    arrivals_.push_back({blocks[index].number, until_ns_, is_old ? latest_ns : now_ns});
    next_number_ = blocks[index].number + 1;
  }
  const uint64_t oldest = blocks.empty() ? UINT64_MAX : blocks.front().number;
  for (; !arrivals_.empty() && arrivals_.front().number < oldest; arrivals_.pop_front())
    whole_from_ns_ = std::max(whole_from_ns_, arrivals_.front().ceiling_ns);
  if (is_first && !blocks.empty() && blocks.front().events_before != 0) whole_from_ns_ = blocks.front().first_ns;
}

void RecentTrace::forget_before(int64_t time_ns) {
  while (!arrivals_.empty() && arrivals_.front().ceiling_ns < time_ns) arrivals_.pop_front();
  const std::span<const BlockInfo> samples = reader_->sample_blocks();
  const auto sample =
      std::ranges::find_if(samples, [&](const BlockInfo& block) { return block.last_ns >= time_ns - kLagNs; });
  const uint64_t first = std::min(arrivals_.empty() ? UINT64_MAX : arrivals_.front().number,
                                  sample == samples.end() ? UINT64_MAX : sample->number);
  first_block_ = first != UINT64_MAX ? first : next_number_;
  reader_->forget_before(first);
}

Result<> RecentTrace::refresh(int64_t lag_ns) {
  const int64_t began_ns = wall_ns();
  DIO_TRY(reader_->refresh());
  int64_t end_ns = began_ns - lag_ns;
  if (!reader_->health().recording) {
    end_ns = std::max(reader_->info().start_ns, reader_->info().end_ns);
    for (const BlockInfo& block : reader_->blocks()) end_ns = std::max(end_ns, block.last_ns);
    end_ns = std::clamp(end_ns, kRecentNs, INT64_MAX - 2) + 1;
  }
  note_arrivals(std::max(wall_ns(), end_ns));
  // A call that has just come late needs a moment to count in.
  const bool has_late = !arrivals_.empty() && arrivals_.back().floor_ns == until_ns_;
  until_ns_ = std::max(end_ns, until_ns_ + (has_late ? 1 : 0));
  forget_before(until_ns_ - kRecentNs);
  return in_flight_.read(*reader_);
}

int64_t RecentTrace::from_ns() const {
  return std::min(std::max({until_ns_ - kRecentNs, reader_->info().start_ns, whole_from_ns_}), until_ns_);
}

Result<> RecentTrace::each_batch(int64_t from_ns, const Filter& filter,
                                 const std::function<void(const EventBatch&)>& visit) const {
  const bool is_over = !reader_->health().recording;
  Block block;
  std::vector<Event> kept;
  for (const Arrival& arrival : arrivals_) {
    const auto info = std::ranges::lower_bound(reader_->blocks(), arrival.number, {}, &BlockInfo::number);
    if (arrival.ceiling_ns < from_ns || info == reader_->blocks().end() || info->number != arrival.number ||
        info->first_ns >= until_ns_)
      continue;
    DIO_TRY(reader_->read(*info, block));
    kept.clear();
    if (!block.events().empty()) arrival.ceiling_ns = arrival.floor_ns;
    std::ranges::copy_if(block.events(), std::back_inserter(kept), [&](const Event& event) {
      const int64_t counts_ns = std::max(event.end_ns(), arrival.floor_ns);
      arrival.ceiling_ns = std::max(arrival.ceiling_ns, counts_ns);
      return counts_ns >= from_ns && (counts_ns < until_ns_ || is_over) && filter.matches(event);
    });
    visit({kept, block.threads(), block.files()});
  }
  return {};
}

std::unique_ptr<EventSource> RecentTrace::samples(int64_t from_ns) const {
  return narrow(excerpt(reader_, 0, 0), {.from_ns = from_ns, .to_ns = until_ns_});
}

std::unique_ptr<EventSource> RecentTrace::newest(uint64_t max_events, uint64_t max_bytes) {
  uint64_t events = 0;
  uint64_t bytes = 0;
  for (const BlockInfo& block : std::views::reverse(reader_->blocks())) {
    events += block.events;
    bytes += block.size;
    if (events <= max_events && bytes <= max_bytes) continue;
    whole_from_ns_ = std::max(whole_from_ns_, block.last_ns);
    while (!arrivals_.empty() && arrivals_.front().number <= block.number) arrivals_.pop_front();
    reader_->forget_before(block.number + 1);
    break;
  }
  return excerpt(reader_, from_ns(), reader_->health().recording ? until_ns_ : INT64_MAX);
}

}  // namespace dio::live
