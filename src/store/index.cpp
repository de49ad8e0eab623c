#include "store/index.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "base/text.h"
#include "base/units.h"
#include "store/info_block.h"

namespace dio::store {

uint64_t Index::next_position() const {
  return entries_.empty() ? lap_start_ : entries_.back().position + entries_.back().size;
}

void Index::take(uint64_t position) {
  const BlockHeader& header = block_.header;
  circular_ = (header.flags & kCircular) != 0;
  if (header.kind == BlockKind::start || header.kind == BlockKind::end) {
    auto info = decode_info(block_);
    if (!info) return;
    if (!ended_) info_ = *std::move(info);
    ended_ = ended_ || header.kind == BlockKind::end;
  }
  if (header.kind == BlockKind::start) {
    lap_start_ = position + header.size();
    return;
  }
  if (header.number > newest_) {
    newest_ = header.number;
    lost_ = header.lost;
  }
  entries_.push_back(
      {{header.number, header.events_before, header.events, header.first_ns, header.last_ns, position, header.size()},
       header.kind});
  if (header.kind == BlockKind::in_flight && (!in_flight_ || in_flight_->number < header.number))
    in_flight_ = entries_.back();
}

Result<> Index::scan(const BlockFile& file, uint64_t from) {
  for (BlockFile::Search search{.from = from};;) {
    DIO_ASSIGN(const auto position, file.find(search, block_));
    if (!position) break;
    take(*position);
  }
  if (!std::ranges::is_sorted(entries_, {}, &Entry::number)) std::ranges::sort(entries_, {}, &Entry::number);
  entries_.erase(std::ranges::unique(entries_, {}, &Entry::number).begin(), entries_.end());
  return {};
}

// The next block of a circular file comes after the newest one, or where a lap starts. False if the writer has got
// too far ahead to follow.
Result<bool> Index::follow_circle(const BlockFile& file) {
  while (true) {
    const uint64_t after_newest = next_position();
    uint64_t position = after_newest;
    DIO_ASSIGN(bool found, file.read(position, block_));
    if (!found || block_.header.number <= newest_) {
      position = lap_start_;
      DIO_ASSIGN(found, file.read(position, block_));
      if (!found || block_.header.number <= newest_) return true;
    }
    if (block_.header.number != newest_ + 1) return false;
    const auto gone = [&](const Entry& old) {
      const bool cut_off = position != after_newest && old.position >= after_newest;
      return cut_off || (old.position >= position && old.position < position + block_.header.size());
    };
    while (!entries_.empty() && gone(entries_.front())) entries_.pop_front();
    take(position);
    if (newest_ != block_.header.number) return true;
  }
}

Result<> Index::update(const BlockFile& file) {
  // Asked first: if no one was writing then, what follows sees the last block.
  recording_ = file.being_written();
  if (ended_) return {};
  if (info_.id.empty()) info_.id = to_hex(bytes_of(file.id()));
  if (!circular_) return scan(file, next_position());
  if (recording_) {
    DIO_ASSIGN(const bool followed, follow_circle(file));
    // Before it ends the file, a flight recorder trims blocks that may be listed already.
    if (followed && !ended_) return {};
  }
  entries_.clear();
  forgotten_ = {};
  return scan(file, 0);
}

void Index::forget_before(uint64_t number) {
  for (bool is_oldest = true; entries_.size() > 1 && entries_.front().number < number; entries_.pop_front())
    count(entries_.front(), std::exchange(is_oldest, false), forgotten_);
}

void Index::count(const Entry& entry, bool is_oldest, Tally& tally) const {
  auto& [health, unknown, previous] = tally;
  if (entry.kind > BlockKind::late_names && unknown.size() < kMaxSkipped && unknown.insert(entry.kind).second)
    health.skipped.push_back(fmt::format("records of type {}", static_cast<int>(entry.kind)));
  const uint64_t missing = entry.events_before - std::min(entry.events_before, previous.events_after());
  if (circular_ && (is_oldest || entry.number == previous.number + 1)) {
    health.lost[Loss::overwritten] += missing;
  } else if (entry.number != previous.number + 1) {
    health.lost[Loss::damaged] += missing;
    health.damage.push_back(fmt::format("{} with {} missing before byte {}",
                                        format_count(entry.number - previous.number - 1, "block"),
                                        format_count(missing, "event"), entry.position));
  }
  if (entry.kind == BlockKind::events) health.events += entry.events;
  previous = entry;
}

TraceHealth Index::health(const BlockFile& file) const {
  Tally tally = forgotten_;
  TraceHealth& health = tally.health;
  health.ended = ended_;
  health.recording = recording_ && !ended_;
  std::ranges::transform(health.lost.counts, lost_.counts, health.lost.counts.begin(), std::plus());
  if (!file.header_intact()) health.damage.emplace_back("the file's header is damaged");
  if (lap_start_ == 0) health.damage.emplace_back("the first block, with the trace's name and command, is missing");
  for (bool is_oldest = true; const Entry& entry : entries_) count(entry, std::exchange(is_oldest, false), tally);
  const uint64_t readable = std::max<uint64_t>(next_position(), sizeof(FileHeader));
  if (!ended_ && !recording_ && !circular_ && file.size() > readable) {
    health.damage.push_back(fmt::format("the last {} of the file cannot be read", format_size(file.size() - readable)));
  }
  return health;
}

}  // namespace dio::store
