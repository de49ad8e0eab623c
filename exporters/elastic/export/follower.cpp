#include "elastic/export/follower.h"

#include <algorithm>

#include "base/errors.h"

namespace dio::elastic {

Follower::Follower(TraceReader reader, bool with_samples) : reader_(std::move(reader)), with_samples_(with_samples) {
  list_blocks();
}

Result<> Follower::refresh() {
  if (!recording_) return {};
  // The router looks back at blocks that had no documents.
  constexpr uint64_t kBlocksKept = 4096;
  reader_.forget_before(std::max(std::min(position(), next_number_), kBlocksKept) - kBlocksKept);
  ahead_ = {};
  DIO_TRY(reader_.refresh());
  list_blocks();
  return {};
}

Result<std::span<const Event>> Follower::next() {
  const BlockInfo info = ahead_.front();
  DIO_TRY(reader_.read(info, block_));
  // An exporter that lags reads back what the tracer has dropped from the page cache.
  constexpr uint64_t kBlocksInCache = 32;
  if (recording_ && info.number % kBlocksInCache == 0) reader_.leave_cache(info);
  ahead_ = ahead_.subspan(1);
  events_ahead_ -= info.events;
  passed_ += block_.events().size();
  miss(info.events_before - std::min(info.events_before, next_event_) + (block_.events().empty() ? info.events : 0));
  next_number_ = info.number + 1;
  next_event_ = info.events_before + info.events;
  return block_.events();
}

std::span<const BlockInfo> Follower::samples_ahead() const {
  const std::span<const BlockInfo> blocks = reader_.sample_blocks();
  return {std::ranges::lower_bound(blocks, next_sample_number_, {}, &BlockInfo::number), blocks.end()};
}

Result<std::vector<Sample>> Follower::next_samples() {
  const BlockInfo& info = samples_ahead().front();
  next_sample_number_ = info.number + 1;
  return reader_.read_samples(info);
}

bool Follower::skip(uint64_t events) {
  const auto last =
      std::ranges::find(ahead_, events, [](const BlockInfo& block) { return block.events_before + block.events; });
  if (last == ahead_.end()) return false;
  next_number_ = last->number + 1;
  next_event_ = passed_ = events;
  list_blocks();
  return true;
}

void Follower::skip_to(uint64_t number, uint64_t events) {
  next_number_ = next_sample_number_ = number;
  next_event_ = passed_ = events;
  list_blocks();
}

uint64_t Follower::position() const {
  const uint64_t of_events = caught_up() ? UINT64_MAX : ahead_.front().number;
  return with_samples_ && has_samples() ? std::min(of_events, samples_ahead().front().number) : of_events;
}

void Follower::list_blocks() {
  recording_ = reader_.health().recording;
  const std::span<const BlockInfo> blocks = reader_.blocks();
  ahead_ = {std::ranges::lower_bound(blocks, next_number_, {}, &BlockInfo::number), blocks.end()};
  events_ahead_ = 0;
  for (const BlockInfo& block : ahead_) events_ahead_ += block.events;
}

// In a file that overwrites nothing, a gap is damage, which is the trace's loss and not the export's.
void Follower::miss(uint64_t events) {
  if (events == 0 || (overwritten_ == 0 && reader_.health().lost[Loss::overwritten] == 0)) return;
  overwritten_ += events;
  passed_ += events;
}

}  // namespace dio::elastic
