// A trace file's packed blocks, of which as many are kept as a budget allows. Any thread may call its methods.
#pragma once

#include <shared_mutex>

#include "analysis/explore/file/packed_block.h"

namespace dio::explore {

class BlockCache {
 public:
  class Slot {
   public:
    explicit Slot(const BlockInfo& block) : info(block) {}

    bool overlaps(const Selection& selection) const;

    const BlockInfo info;

   private:
    friend BlockCache;
    std::mutex mutex_;  // held while decoding, so that a second question waits for the first one's result
    std::atomic<uint64_t> longest_ns_ = UINT64_MAX;  // of its calls, once it has been decoded
    std::shared_ptr<const PackedBlock> kept_;
    std::weak_ptr<const PackedBlock> in_use_;
  };
  using Slots = std::vector<std::shared_ptr<Slot>>;

  BlockCache(TraceReader reader, size_t budget);

  size_t budget() const { return budget_; }

  // Takes in what has been written since.
  Result<TraceState> refresh();
  // The blocks as of the last refresh, by their earliest time. A later refresh does not change the list.
  std::shared_ptr<const Slots> slots();

  // Drops blocks that lie outside a range of time, if those within it need the room. Nothing else is ever dropped:
  // a scan of more than fits would drop each block just before the next scan came to it.
  void make_room(const Selection& selection);

  // Null for a block that has been overwritten. `buffer` is only for decoding in.
  Result<std::shared_ptr<const PackedBlock>> packed(Slot& slot, Block& buffer);
  Result<> read(const Slot& slot, Block& into);
  // All that begin before `to_ns`, and some later ones.
  Result<> each_sample(int64_t to_ns, const Explorer::SampleVisit& visit);

 private:
  void list_blocks();
  std::shared_ptr<Dictionary> dictionary();

  const size_t budget_;
  const size_t names_budget_ = budget_ / 10;
  // These count what is alive.
  std::atomic<size_t> used_ = 0;        // by blocks
  std::atomic<size_t> names_used_ = 0;  // by dictionaries
  std::shared_mutex reader_mutex_;
  TraceReader reader_;
  std::atomic<bool> ended_;
  std::mutex mutex_;  // for all below
  // The latest blocks that did not fit. Questions that run together find them here, and so stay in step.
  std::vector<std::shared_ptr<const PackedBlock>> passing_;
  size_t passed_ = 0;
  std::shared_ptr<Dictionary> dictionary_;
  std::shared_ptr<const Slots> slots_ = std::make_shared<Slots>();
};

}  // namespace dio::explore
