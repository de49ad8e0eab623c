// One question's passes over a trace, on several threads. All of its passes see the same blocks.
#pragma once

#include "analysis/explore/file/block_cache.h"
#include "analysis/explore/file/selector.h"

namespace dio::explore {

class Scan {
 public:
  struct Batch {
    size_t worker;
    const BlockCache::Slot& slot;
    const Columns& columns;
    Picks picks;  // never empty
  };
  using Skip = std::function<bool(size_t worker, const BlockInfo&)>;

  explicit Scan(BlockCache& cache);

  size_t workers() const { return buffers_.size(); }
  // What a worker may take for its tables.
  size_t worker_bytes() const { return cache_.budget() / 8; }
  // Whether a block was gone when its turn came.
  bool missed_some() const { return missed_some_; }

  // Visits the selected events. Blocks are begun by their earliest time, and not read if `skip` says so.
  Result<> run(const Selection& selection, const std::function<void(const Batch&)>& visit, const Skip& skip = {});
  // Visits these blocks' whole events.
  Result<> read(std::span<const BlockCache::Slot* const> slots,
                const std::function<void(size_t index, std::span<const Event>)>& visit);

 private:
  BlockCache& cache_;
  std::shared_ptr<const BlockCache::Slots> slots_;
  std::vector<Block> buffers_;
  std::atomic<bool> missed_some_ = false;
};

}  // namespace dio::explore
