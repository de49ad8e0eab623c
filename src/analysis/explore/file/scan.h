// One question's passes over a trace, on several threads. All of its passes see the same blocks.
#pragma once

#include "analysis/explore/file/block_cache.h"
#include "analysis/explore/file/selector.h"

namespace dio::explore {

class Scan {
 public:
  // A block's selected events, of which there is at least one.
  struct Batch {
    size_t worker;
    const BlockCache::Slot& slot;
    const PackedBlock& block;
    Picks picks;
    std::span<const TwoFileCall> two_file_calls;  // these are among the picks instead if files play no part
  };
  using Skip = std::function<bool(size_t worker, const BlockInfo&)>;

  Scan(BlockCache& cache, bool involves_files);

  size_t workers() const { return buffers_.size(); }
  // What a worker may take for its tables.
  size_t worker_bytes() const { return cache_.budget() / 16; }
  // Whether a block was gone when its turn came.
  bool missed_some() const { return missed_some_; }

  // Visits the selected events. Blocks are begun by their earliest time, and not read if `skip` says so.
  Result<> run(const Selection& selection, const std::function<void(const Batch&)>& visit, const Skip& skip = {});
  // During its visit, all the whole events of a batch's block; none if that has just been overwritten.
  Result<std::span<const Event>> decode(const Batch& batch);
  // Visits these blocks' whole events.
  Result<> read(std::span<const BlockCache::Slot* const> slots,
                const std::function<void(size_t index, std::span<const Event>)>& visit);

 private:
  BlockCache& cache_;
  bool involves_files_;
  std::shared_ptr<const BlockCache::Slots> slots_;
  std::vector<Block> buffers_;
  std::atomic<bool> missed_some_ = false;
};

}  // namespace dio::explore
