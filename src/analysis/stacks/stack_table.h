// Keeps each distinct stack once, after its block is gone.
#pragma once

#include <deque>
#include <string>
#include <unordered_set>
#include <vector>

#include "base/hash_map.h"
#include "dio/event.h"

namespace dio {

class StackTable {
 public:
  explicit StackTable(size_t max_bytes) : room_(max_bytes) {}
  StackTable(StackTable&&) = default;

  // A copy that lives as long as the table, and is the same for equal stacks. Null if there is no room for a new one.
  const Stack* keep(const Stack& stack);

 private:
  struct Kept {
    std::vector<Frame> frames;
    Stack stack;
  };

  std::string_view keep(std::string_view text);

  size_t room_;
  std::unordered_set<std::string> texts_;  // whose entries never move
  std::deque<Kept> kept_;
  HashMap<uint64_t, const Stack*> by_hash_;
};

}  // namespace dio
