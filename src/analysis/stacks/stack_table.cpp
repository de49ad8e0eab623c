#include "analysis/stacks/stack_table.h"

#include "analysis/state/step.h"

namespace dio {

std::string_view StackTable::keep(std::string_view text) {
  const auto [entry, fresh] = texts_.emplace(text);
  if (fresh) room_ -= std::min(room_, 2 * sizeof(std::string) + text.size());
  return *entry;
}

const Stack* StackTable::keep(const Stack& stack) {
  uint64_t hash = stack.truncated ? 1 : 0;
  for (const Frame& frame : stack.frames) {
    for (const std::string_view text : {frame.function, frame.module, frame.file}) hash = key_of(hash, key_of(text));
    hash = key_of(key_of(hash, frame.line), frame.address);
  }
  if (const auto known = by_hash_.find(hash); known != by_hash_.end()) return known->second;
  if (room_ == 0) return nullptr;
  Kept& kept = kept_.emplace_back();
  kept.frames.reserve(stack.frames.size());
  for (const Frame& frame : stack.frames)
    kept.frames.push_back({keep(frame.function), keep(frame.module), keep(frame.file), frame.line, 0, frame.address});
  kept.stack = {kept.frames, stack.truncated};
  room_ -= std::min(room_, 2 * sizeof(Kept) + kept.frames.size() * sizeof(Frame));
  return by_hash_[hash] = &kept.stack;
}

}  // namespace dio
