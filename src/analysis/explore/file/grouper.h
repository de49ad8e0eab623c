// Finds the group of each event of a block.
#pragma once

#include "analysis/explore/file/selector.h"

namespace dio::explore {

// A group's key is a hash of its values. For one thread at a time.
class Grouper {
 public:
  explicit Grouper(const Aggregation& aggregation);

  std::optional<Dimension> only_dimension() const { return only_; }

  // A place for each pick, which lasts until the next call: the one that `index` has for its group's key, or else what
  // `place_new` gives for the key and the event.
  std::span<const uint32_t> places(const Columns& columns, Picks picks, const KeyIndex& index,
                                   const std::function<uint32_t(uint64_t key, size_t event)>& place_new);

  // An event's value for one field of the group. It lasts until the next call.
  std::string_view text(const Columns& columns, size_t event, size_t position);

 private:
  struct Part {
    size_t index;  // of the value in its entry
    uint64_t salt;
  };

  uint64_t key_of(Dimension dimension, Entry entry) const;
  void find_keys(const Columns& columns, Picks picks);

  std::vector<Field> fields_;
  uint64_t offset_step_;
  bool by_offset_ = false;
  std::array<std::vector<Part>, kDimensions> parts_;
  std::optional<Dimension> only_;  // set if the key follows from one dimension
  std::vector<uint64_t> entry_keys_;
  std::vector<uint32_t> entry_places_;
  std::vector<uint64_t> keys_;
  std::vector<uint32_t> places_;
  std::string offset_text_;
};

}  // namespace dio::explore
