// The stacks of a block's events. They are unwound after the block is sealed, so they follow its payload in a zstd
// frame of the kind that decompressors skip.
#pragma once

#include <span>
#include <vector>

#include "model/stacks.h"
#include "store/compression.h"
#include "store/dictionary.h"

namespace dio::store {

class StackWriter {
 public:
  // A stack's number in the block, or 0 if there is no room for it.
  uint32_t intern(const Stack& stack);
  // For events in rising order of their index in the block. A stack of 0 is one that was dropped.
  void add(uint32_t event, uint32_t weight, uint32_t stack);

  // Drops the stacks that would take it past about `bytes`.
  void limit_to(uint64_t bytes) { max_bytes_ = std::min(max_bytes_, bytes); }
  // Whether it is time for another block, before any stack has to be dropped.
  bool full() const { return frame_count_ > kMaxBlockFrames / 2 || bytes() > max_bytes_ / 2; }

  // Adds all to a sealed block, and starts afresh.
  void append_to(SealedBlock& block, Compressor& compressor);

 private:
  size_t bytes() const { return texts_.bytes().size() + frames_.bytes().size() + stacks_.bytes().size(); }
  uint32_t intern(const Frame& frame);

  uint64_t max_bytes_ = kMaxBlockBytes / 4;
  Dictionary texts_;
  Dictionary frames_;
  Dictionary stacks_;
  ByteWriter events_;
  uint32_t next_event_ = 0;
  size_t frame_count_ = 0;
};

// The section as bytes. What is found is still compressed.
void append_stack_section(std::span<const std::string_view> pieces, Compressor& compressor, SealedBlock& block);
std::optional<SealedBlock> find_stack_section(const SealedBlock& block);

struct BlockStacks {
  std::string raw;  // what the names point into
  std::vector<Frame> frames;
  std::vector<Stack> stacks;
};

// Points the block's events to their stacks. False if those are malformed.
bool read_stacks(const SealedBlock& block, Decompressor& decompressor, std::span<Event> events, BlockStacks& into);

}  // namespace dio::store
