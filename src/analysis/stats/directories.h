// Totals by directory, each of which holds all that is below it, as du gives them.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "dio/event.h"
#include "model/paths.h"

namespace dio::stats {

// Where a file's calls count. Empty if it has no path.
inline std::string_view directory_for(const File& file) {
  return file.type == FileType::dir ? file.path : directory_of(file.path);
}

// A Row has weight() and merge(const Row&).
template <class Row>
class DirectoryTree {
 public:
  struct Node {
    Row total;
    uint64_t own = 0;  // the weight of the files that are directly in it
    std::vector<const std::pair<const std::string, Node>*> children;
  };
  using Entry = std::pair<const std::string, Node>;

  void add(std::string_view directory, const Row& row) {
    if (!directory.starts_with('/')) return;
    const Entry* added = nullptr;
    for (size_t depth = 0;; directory = directory_of(directory), ++depth) {
      // So that forged paths cannot fill memory, the rest goes to the directories that are known.
      if (nodes_.size() >= kMaxNodes && directory != "/" && !nodes_.contains(directory)) continue;
      const auto [entry, fresh] = nodes_.try_emplace(std::string(directory));
      entry->second.total.merge(row);
      if (depth == 0) entry->second.own += row.weight();
      if (added != nullptr) entry->second.children.push_back(added);
      added = fresh ? &*entry : nullptr;
      if (directory == "/") return;
    }
  }

  // Heaviest first, without those that only lead to one other.
  std::vector<const Entry*> ranked() const {
    std::vector<const Entry*> all;
    for (const Entry& entry : nodes_) {
      if (entry.second.children.size() != 1 || entry.second.own != 0) all.push_back(&entry);
    }
    return sorted(std::move(all));
  }

  // Directories that do not overlap, heaviest first. Each is as deep as it can be while it still stands out.
  std::vector<const Entry*> parts(size_t count) const {
    if (nodes_.empty()) return {};
    const uint64_t notable = weight_of(&*nodes_.begin()) / 20;
    std::vector<const Entry*> found;
    for (std::vector open{&*nodes_.begin()}; !open.empty();) {
      const Entry* entry = open.back();
      open.pop_back();
      uint64_t in_children = 0;
      const size_t before = open.size();
      for (const Entry* child : entry->second.children) {
        if (weight_of(child) <= notable) continue;
        open.push_back(child);
        in_children += weight_of(child);
      }
      if (in_children > weight_of(entry) / 2) continue;
      open.resize(before);
      found.push_back(entry);
    }
    found = sorted(std::move(found));
    found.resize(std::min(found.size(), count));
    return found;
  }

  // The deepest directory that holds nine tenths of the weight. May be null.
  const Entry* bulk() const {
    const Entry* deepest = nullptr;
    for (const Entry& entry : nodes_) {
      if (weight_of(&entry) > weight_of(&*nodes_.begin()) / 10 * 9) deepest = &entry;
    }
    return deepest;
  }

 private:
  static constexpr size_t kMaxNodes = size_t{1} << 16;

  static uint64_t weight_of(const Entry* entry) { return entry->second.total.weight(); }
  static std::vector<const Entry*> sorted(std::vector<const Entry*> entries) {
    std::ranges::sort(entries, [](const Entry* one, const Entry* other) {
      return weight_of(one) != weight_of(other) ? weight_of(one) > weight_of(other) : one->first < other->first;
    });
    return entries;
  }

  std::map<std::string, Node, std::less<>> nodes_;  // the root is the first
};

}  // namespace dio::stats
