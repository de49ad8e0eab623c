// Finds the group of each event of a block. A group's key is a hash of its values. For one thread at a time.
#pragma once

#include "analysis/explore/file/scan.h"
#include "model/paths.h"

namespace dio::explore {

class Grouper {
 public:
  explicit Grouper(const Aggregation& aggregation) : asked_(aggregation) {
    for (uint64_t position = 0; const Dimension dimension : asked_.group) {
      by_offset_ = by_offset_ || dimension == Dimension::offset;
      if (dimension == Dimension::offset) continue;
      const auto [scope, index] = locate(dimension);
      parts_[scope].push_back({index, mix(++position), depth_of(dimension)});
      if (parts_[scope].size() == asked_.group.size()) only_ = scope;
    }
  }

  // Set if the key follows from one scope.
  std::optional<Scope> only_scope() const { return only_; }

  // The methods below are about this block. Their `file` is an index in its entries.
  void start(const PackedBlock& block) {
    block_ = &block;
    for (size_t scope = 0; scope < kScopes; ++scope) {
      if (parts_[scope].empty()) continue;
      entry_keys_[scope].assign(block.entries[scope].size(), 0);
      for (const Part& part : parts_[scope]) {
        uint64_t* key = entry_keys_[scope].data();
        for (const Entry entry : block.entries[scope]) {
          const Value& value = entry[part.index];
          *key++ += mix((part.depth == 0 ? value.hash : hash_of(cut_path(value.text, part.depth))) + part.salt);
        }
      }
    }
  }

  // For each pick, the group that `known` has for its key, or else what `find(key, event, file)` gives. It lasts until
  // the next call.
  template <class Find>
  std::span<const uint32_t> groups(Picks picks, const ByHash<uint32_t>& known, Find find) {
    const auto group_of = [&](uint64_t key, size_t event) {
      const auto found = known.find(key);
      return found != known.end() ? found->second : find(key, event, block_->ids[kFile][event]);
    };
    groups_.resize(picks.size());
    uint32_t* out = groups_.data();
    if (!only_) {
      find_keys(picks);
      for (const uint64_t* key = keys_.data(); const uint32_t event : picks) *out++ = group_of(*key++, event);
      return groups_;
    }
    entry_groups_.assign(entry_keys_[*only_].size(), kUnknown);
    for (const PackedArray::View ids = block_->ids[*only_].view(); const uint32_t event : picks) {
      uint32_t& group = entry_groups_[ids[event]];
      if (group == kUnknown) group = group_of(entry_keys_[*only_][ids[event]], event);
      *out++ = group;
    }
    return groups_;
  }

  // It lasts until the next call.
  std::string_view value_of(Dimension dimension, size_t event, uint64_t file) {
    if (dimension != Dimension::offset) {
      const auto [scope, index] = locate(dimension);
      const Entry entry = block_->entries[scope][scope == kFile ? file : block_->ids[scope][event]];
      return cut_path(entry[index].text, depth_of(dimension));
    }
    if (!block_->kind(event).has_offset) return {};
    offset_text_ = block_->offset[event] <= INT64_MAX ? "" : "-";
    return offset_text_ += std::to_string(rounded_magnitude(event));
  }

  // Calls `add(key, file, figures, repeated)` for each share of the call, as stats::credit does.
  template <class Add>
  void credit(const TwoFileCall& call, Add add) {
    find_keys({&call.event, 1});
    const auto key = [&](std::optional<uint64_t> file) -> std::optional<uint64_t> {
      if (!file) return {};
      return parts_[kFile].empty()
                 ? keys_[0]
                 : keys_[0] - entry_keys_[kFile][block_->ids[kFile][call.event]] + entry_keys_[kFile][*file];
    };
    const std::optional<uint64_t> first = key(call.first);
    Figures whole;
    Adder(*block_, asked_.offsets).add(whole, call.event);
    stats::credit(whole, first, key(call.second), [&](uint64_t group, const Figures& share, bool repeated) {
      add(group, (group == first ? call.first : call.second).value_or(0), share, repeated);
    });
  }

 private:
  static constexpr uint32_t kUnknown = UINT32_MAX;
  static constexpr uint64_t kNoOffset = 0x9e3779b97f4a7c15;  // as far from any real offset's hash as another hash is

  struct Part {
    size_t index;  // of the value in its entry
    uint64_t salt;
    size_t depth;
  };

  size_t depth_of(Dimension dimension) const { return dimension == Dimension::path ? asked_.path_depth : 0; }

  // A key is the sum of its parts.
  void find_keys(Picks picks) {
    keys_.assign(picks.size(), 0);
    for (size_t scope = 0; scope < kScopes; ++scope) {
      if (parts_[scope].empty()) continue;
      const PackedArray::View ids = block_->ids[scope].view();
      for (size_t index = 0; index < picks.size(); ++index) keys_[index] += entry_keys_[scope][ids[picks[index]]];
    }
    for (size_t index = 0; by_offset_ && index < picks.size(); ++index) {
      const uint32_t event = picks[index];
      const uint64_t hash = mix(mix(rounded_magnitude(event)) + (block_->offset[event] >> 63));
      keys_[index] += block_->kind(event).has_offset ? hash : kNoOffset;
    }
  }

  // Offsets are signed, as in the event document. This is the distance from 0 of the multiple at or below one.
  uint64_t rounded_magnitude(size_t event) const {
    const uint64_t offset = block_->offset[event];
    const uint64_t step = asked_.offset_step;
    return offset <= INT64_MAX ? offset / step * step : (~offset / step + 1) * step;
  }

  const Aggregation& asked_;
  bool by_offset_ = false;
  std::array<std::vector<Part>, kScopes> parts_;
  std::optional<Scope> only_;
  const PackedBlock* block_ = nullptr;
  std::array<std::vector<uint64_t>, kScopes> entry_keys_;
  std::vector<uint32_t> entry_groups_;
  std::vector<uint64_t> keys_;
  std::vector<uint32_t> groups_;
  std::string offset_text_;
};

}  // namespace dio::explore
