// What a detector remembers, in bounded memory.
#pragma once

#include <cstdint>
#include <functional>
#include <unordered_map>
#include <utility>

namespace dio {

// Holds the values that were used most lately, in two generations: when the young one is full, the old one is retired
// and the young one takes its place. So a value stays where it is for at least one more `get` after its last use.
template <class Value>
class RecentTable {
 public:
  static constexpr size_t kGenerationBytes = size_t{8} << 20;

  // `forgotten` counts the values that were retired for lack of room. `retire` must not use this table.
  explicit RecentTable(uint64_t& forgotten, std::function<void(Value&)> retire = {})
      : forgotten_(forgotten), retire_(std::move(retire)) {}

  // Null if there is none.
  Value* find(uint64_t key) {
    if (last_ != nullptr && key == last_key_) return last_;
    auto found = young_.find(key);
    if (found == young_.end()) {
      auto node = old_.extract(key);
      if (node.empty()) return nullptr;
      make_room(node.mapped().bytes);
      found = young_.insert(std::move(node)).position;
    }
    last_key_ = key;
    return last_ = &found->second.value;
  }

  // Makes the value if there is none. `heap_bytes` is what it will own, such as a path.
  Value& get(uint64_t key, size_t heap_bytes = 0) {
    if (Value* known = find(key)) return *known;
    const size_t bytes = sizeof(Entry) + kNodeBytes + heap_bytes;
    make_room(bytes);
    Entry& entry = young_[key];
    entry.bytes = bytes;
    last_key_ = key;
    return *(last_ = &entry.value);
  }

  // Without retiring it.
  void erase(uint64_t key) {
    if (key == last_key_) last_ = nullptr;
    if (const auto node = young_.extract(key)) {
      young_bytes_ -= node.mapped().bytes;
    } else {
      old_.erase(key);
    }
  }

  void retire_all() {
    retire(old_);
    retire(young_);
    young_bytes_ = 0;
    last_ = nullptr;
  }

 private:
  static constexpr size_t kNodeBytes = 48;  // the key, links, a bucket, and what the allocator adds
  struct Entry {
    Value value{};
    size_t bytes = 0;
  };
  using Generation = std::unordered_map<uint64_t, Entry>;

  void make_room(size_t bytes) {
    if (young_bytes_ + bytes > kGenerationBytes) {
      forgotten_ += old_.size();
      retire(old_);
      std::swap(young_, old_);
      young_bytes_ = 0;
    }
    young_bytes_ += bytes;
  }

  void retire(Generation& generation) {
    if (retire_) {
      for (auto& [key, entry] : generation) retire_(entry.value);
    }
    generation.clear();
  }

  uint64_t& forgotten_;
  std::function<void(Value&)> retire_;
  Generation young_;
  Generation old_;
  size_t young_bytes_ = 0;
  uint64_t last_key_ = 0;
  Value* last_ = nullptr;  // in `young_`
};

}  // namespace dio
