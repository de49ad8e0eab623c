#include "store/sorted_block.h"

#include <algorithm>

#include "store/block_builder.h"
#include "store/block_decoder.h"

namespace dio::store {

// Events are stored as they end, so most are in order already.
void SortedBlock::sort() {
  events.clear();
  events.reserve(block.events().size());
  std::vector<const Event*> early;
  for (const Event& event : block.events())
    (events.empty() || moment_of(events.back()) < moment_of(&event) ? events : early).push_back(&event);
  std::ranges::sort(early, {}, moment_of);
  auto in_order = events.end();
  events.resize(block.events().size());
  for (auto place = events.end(); !early.empty();) {
    if (in_order != events.begin() && moment_of(in_order[-1]) > moment_of(early.back())) {
      *--place = *--in_order;
    } else {
      *--place = early.back();
      early.pop_back();
    }
  }
}

// Even a block of one event has its buffers, and a forged one can have megabytes beside it.
size_t SortedBlock::bytes() {
  const Block::Storage& held = block.storage();
  return sizeof held + held.sealed.payload.capacity() + held.raw.capacity() +
         held.events.capacity() * (sizeof(Event) + sizeof(void*)) + held.files.capacity() * sizeof(File) +
         held.threads.capacity() * sizeof(Thread) + held.arguments.size() * sizeof(Argument) +
         held.stacks.raw.capacity() + held.stacks.frames.capacity() * sizeof(Frame);
}

std::deque<SealedBlock> pack(const Block& source, EventRun events) {
  constexpr uint32_t kPieceEvents = 128;
  std::deque<SealedBlock> pieces;
  BlockBuilder piece(true);
  // For each thread and file of the source: the last piece that had it, from 1, and its index there.
  std::vector<std::pair<size_t, uint32_t>> threads(source.threads().size());
  std::vector<std::pair<size_t, uint32_t>> files(source.files().size());
  const auto index_of = [&](const auto* entry, auto all, auto& known) -> uint32_t {
    if (entry == nullptr) return 0;
    auto& [number, index] = known[static_cast<size_t>(entry - all.data())];
    if (std::exchange(number, pieces.size() + 1) != pieces.size() + 1) index = piece.intern(*entry);
    return index;
  };
  for (const Event* event : events) {
    if (event->stack_weight != 0) {
      piece.add(*event);
    } else {
      piece.add(*event, {index_of(event->thread, source.threads(), threads),
                         index_of(event->file, source.files(), files), index_of(event->file2, source.files(), files)});
    }
    if (piece.size() == kPieceEvents || piece.full() || event == events.back()) pieces.push_back(piece.seal());
  }
  return pieces;
}

}  // namespace dio::store
