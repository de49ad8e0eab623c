// What questions need of a block, in about 20 bytes an event.
#pragma once

#include <bit>
#include <cstring>
#include <memory>

#include "analysis/explore/file/dictionary.h"
#include "dio/reader.h"

namespace dio::explore {

// Numbers, each as its distance from the least, in as few bytes as the greatest needs.
class Column {
 public:
  // A copy of this in a loop stays in registers.
  struct View {
    const char* data = nullptr;
    size_t width = 0;
    uint64_t mask = 0;
    uint64_t least = 0;

    uint64_t operator[](size_t index) const {
      static_assert(std::endian::native == std::endian::little);
      uint64_t bits = 0;
      std::memcpy(&bits, data + index * width, sizeof bits);
      return least + (bits & mask);
    }
  };

  Column() = default;
  explicit Column(std::span<const uint64_t> numbers);

  View view() const { return view_; }
  uint64_t operator[](size_t index) const { return view_[index]; }
  uint64_t least() const { return view_.least; }
  uint64_t greatest() const { return greatest_; }
  size_t bytes() const { return bytes_; }

 private:
  std::unique_ptr<char[]> data_;
  size_t bytes_ = 0;
  uint64_t greatest_ = 0;
  View view_;
};

// What sums need to know of a kind of event.
struct Traits {
  bool failed = false;
  bool reads = false;
  bool writes = false;
  bool has_duration = false;
  bool has_offset = false;
};

// The sums of a whole block for each entry of a dimension, with which a ranking need not look at its events.
struct Subtotals {
  std::vector<uint32_t> examples;  // an event of each entry that has any
  std::vector<Cell> cells;
};

struct Columns {
  Columns(const Block& block, std::shared_ptr<Dictionary> names);

  size_t bytes() const;
  uint64_t sequence(size_t index) const { return sequence_less_index[index] + index; }
  Entry entry(Dimension dimension, size_t index) const { return entries[dimension][ids[dimension][index]]; }

  size_t size = 0;
  std::shared_ptr<Dictionary> dictionary;  // owns the entries
  std::array<std::vector<Entry>, kDimensions> entries;
  std::vector<Traits> traits;                    // beside entries[kKind]
  std::array<Column, kDimensions> ids;           // each event's place in `entries`
  std::array<Subtotals, kDimensions> subtotals;  // empty for a dimension with many entries
  Column time;
  Column duration;
  Column moved;  // Event::bytes
  Column disk_read;
  Column offset;
  Column sequence_less_index;  // the same for all events of a block as it was recorded, and then takes no room
};

}  // namespace dio::explore
