#include "analysis/explore/file/block_cache.h"

#include <algorithm>

#include "base/errors.h"
#include "base/units.h"

namespace dio::explore {
namespace {

constexpr size_t kUsualEventBytes = 24;
constexpr size_t kMaxPassingBlocks = 32;

TraceState state_of(const TraceReader& reader) {
  TraceState state{.info = reader.info(), .health = reader.health()};
  state.growing = state.health.recording;
  int64_t first_ns = INT64_MAX;
  int64_t last_ns = INT64_MIN;
  for (const BlockInfo& block : reader.blocks()) {
    first_ns = std::min(first_ns, block.first_ns);
    last_ns = std::max(last_ns, block.last_ns);
  }
  state.set_range(first_ns, last_ns);
  return state;
}

}  // namespace

bool BlockCache::Slot::overlaps(const Selection& selection) const {
  return reaches(info.last_ns, selection.overlapping ? longest_ns_.load() : 0, selection.from_ns.value_or(INT64_MIN)) &&
         (!selection.to_ns || info.first_ns < *selection.to_ns);
}

BlockCache::BlockCache(TraceReader reader, size_t budget)
    : budget_(budget),
      reader_(std::move(reader)),
      ended_(reader_.health().ended),
      passing_(std::min<size_t>(budget / kMiB, kMaxPassingBlocks)) {
  list_blocks();
}

Result<TraceState> BlockCache::refresh() {
  if (!ended_) {
    const std::scoped_lock lock(reader_mutex_);
    DIO_TRY(reader_.refresh());
    list_blocks();
    ended_ = reader_.health().ended;
  }
  const std::shared_lock lock(reader_mutex_);
  return state_of(reader_);
}

void BlockCache::list_blocks() {
  HashMap<uint64_t, std::shared_ptr<Slot>> known;
  for (const auto before = slots(); const auto& slot : *before) known.emplace(slot->info.number, slot);
  auto now = std::make_shared<Slots>();
  for (const BlockInfo& block : reader_.blocks()) {
    const auto found = known.find(block.number);
    now->push_back(found != known.end() ? found->second : std::make_shared<Slot>(block));
  }
  std::ranges::sort(*now, {}, [](const auto& slot) { return slot->info.first_ns; });
  const std::scoped_lock lock(mutex_);
  slots_ = std::move(now);
}

std::shared_ptr<const BlockCache::Slots> BlockCache::slots() {
  const std::scoped_lock lock(mutex_);
  return slots_;
}

// A full dictionary goes with the last block that uses it, so a trace with ever new names takes no more than another.
std::shared_ptr<Dictionary> BlockCache::dictionary() {
  const std::scoped_lock lock(mutex_);
  if (!dictionary_ || (names_used_ > names_budget_ && dictionary_->bytes() > names_budget_ / 16))
    dictionary_ = std::make_shared<Dictionary>(names_used_);
  return dictionary_;
}

void BlockCache::make_room(const Selection& selection) {
  const auto all = slots();
  size_t needed = 0;
  for (const auto& slot : *all) {
    const std::unique_lock lock(slot->mutex_, std::try_to_lock);
    if (lock && !slot->kept_ && slot->overlaps(selection)) needed += slot->info.events * kUsualEventBytes;
  }
  for (const auto& slot : *all) {
    if (needed == 0 || (used_ + needed <= budget_ && names_used_ <= names_budget_)) return;
    const std::unique_lock lock(slot->mutex_, std::try_to_lock);
    if (lock && !slot->overlaps(selection)) slot->kept_.reset();
  }
}

Result<> BlockCache::read(const Slot& slot, Block& into) {
  const std::shared_lock lock(reader_mutex_);
  return reader_.read(slot.info, into);
}

Result<> BlockCache::each_sample(int64_t to_ns, const Explorer::SampleVisit& visit) {
  const std::shared_lock lock(reader_mutex_);
  for (const BlockInfo& block : reader_.sample_blocks()) {
    if (block.first_ns >= to_ns) continue;
    DIO_ASSIGN(const std::vector<Sample> samples, reader_.read_samples(block));
    std::ranges::for_each(samples, visit);
  }
  return {};
}

Result<std::shared_ptr<const PackedBlock>> BlockCache::packed(Slot& slot, Block& buffer) {
  const std::scoped_lock lock(slot.mutex_);
  if (auto shared = slot.in_use_.lock()) return shared;
  DIO_TRY(read(slot, buffer));
  if (buffer.events().empty()) return std::shared_ptr<const PackedBlock>();
  const std::shared_ptr<const PackedBlock> made(new PackedBlock(buffer, dictionary()),
                                                [this](const PackedBlock* block) {
                                                  used_ -= block->bytes();
                                                  delete block;
                                                });
  slot.in_use_ = made;
  slot.longest_ns_ = made->duration.max();
  used_ += made->bytes();
  const bool names_fit = names_used_ <= names_budget_;
  if (used_ <= budget_ && names_fit) {
    slot.kept_ = made;
  } else if (!passing_.empty()) {
    const std::scoped_lock passing_lock(mutex_);
    passing_[passed_++ % (names_fit ? passing_.size() : std::min<size_t>(passing_.size(), 2))] = made;
  }
  return made;
}

}  // namespace dio::explore
