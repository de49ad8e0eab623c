#include "analysis/explore/file/scan.h"

#include "analysis/workers.h"
#include "base/errors.h"

namespace dio::explore {
namespace {

// Each worker has tables of its own, and several questions come at once.
constexpr size_t kMaxWorkers = 4;

}  // namespace

Scan::Scan(BlockCache& cache, bool involves_files)
    : cache_(cache),
      involves_files_(involves_files),
      slots_(cache.slots()),
      buffers_(workers_for(slots_->size(), kMaxWorkers)) {}

Result<> Scan::run(const Selection& selection, const std::function<void(const Batch&)>& visit, const Skip& skip) {
  std::vector<BlockCache::Slot*> wanted;
  for (const auto& slot : *slots_) {
    if (slot->overlaps(selection)) wanted.push_back(slot.get());
  }
  std::vector<Selector> selectors(workers(), Selector(selection, involves_files_));
  return share_out(wanted.size(), workers(), [&](size_t worker, size_t index) -> Result<> {
    BlockCache::Slot& slot = *wanted[index];
    if (skip && skip(worker, slot.info)) return {};
    DIO_ASSIGN(const auto block, cache_.packed(slot, buffers_[worker]));
    if (!block) {
      missed_some_ = true;
      return {};
    }
    Selector& selector = selectors[worker];
    const Picks picks = selector.pick(*block);
    if (!picks.empty() || !selector.two_file_calls.empty())
      visit({worker, slot, *block, picks, selector.two_file_calls});
    return {};
  });
}

Result<std::span<const Event>> Scan::decode(const Batch& batch) {
  DIO_TRY(cache_.read(batch.slot, buffers_[batch.worker]));
  return buffers_[batch.worker].events();
}

Result<> Scan::read(std::span<const BlockCache::Slot* const> slots,
                    const std::function<void(size_t, std::span<const Event>)>& visit) {
  return share_out(slots.size(), workers(), [&](size_t worker, size_t index) -> Result<> {
    DIO_TRY(cache_.read(*slots[index], buffers_[worker]));
    visit(index, buffers_[worker].events());
    return {};
  });
}

}  // namespace dio::explore
