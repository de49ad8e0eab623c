// Adding events up. A sum that would overflow stays at the greatest number.
#pragma once

#include <algorithm>

#include "analysis/explore/file/columns.h"

namespace dio::explore {

inline void add_capped(uint64_t& sum, uint64_t more) {
  const uint64_t wrapped = sum + more;
  sum = wrapped < more ? UINT64_MAX : wrapped;
}

// All but the percentiles.
inline void merge(Cell& cell, const Cell& other) {
  for (const auto sum : {&Cell::count, &Cell::errors, &Cell::bytes, &Cell::read_bytes, &Cell::written_bytes,
                         &Cell::disk_read_bytes, &Cell::total_ns}) {
    add_capped(cell.*sum, other.*sum);
  }
  cell.max_ns = std::max(cell.max_ns, other.max_ns);
  cell.max_offset = std::max(cell.max_offset, other.max_offset);
}

// Adds a block's events to cells.
class Adder {
 public:
  Adder(const Columns& columns, bool offsets)
      : columns_(columns),
        kinds_(columns.ids[kKind].view()),
        durations_(columns.duration.view()),
        traits_(columns.traits.data()),
        moved_(columns.moved.greatest() != 0),
        rare_(offsets || columns.disk_read.greatest() != 0),
        offsets_(offsets) {}

  const Traits& traits(size_t index) const { return traits_[kinds_[index]]; }
  uint64_t duration(size_t index) const { return durations_[index]; }

  [[gnu::always_inline]] void add(Cell& cell, size_t index) const {
    const Traits kind = traits(index);
    const uint64_t took = duration(index);
    ++cell.count;
    cell.errors += kind.failed ? 1 : 0;
    add_capped(cell.total_ns, took);
    cell.max_ns = std::max(cell.max_ns, took);
    if (moved_) {
      const uint64_t bytes = columns_.moved[index];
      add_capped(cell.bytes, bytes);
      add_capped(cell.read_bytes, bytes * kind.reads);
      add_capped(cell.written_bytes, bytes * kind.writes);
    }
    if (!rare_) return;
    add_capped(cell.disk_read_bytes, columns_.disk_read[index]);
    const uint64_t offset = offsets_ ? columns_.offset[index] : 0;
    if (offset <= INT64_MAX) cell.max_offset = std::max(cell.max_offset, offset);
  }

 private:
  const Columns& columns_;
  Column::View kinds_;
  Column::View durations_;
  const Traits* traits_;
  bool moved_;
  bool rare_;  // most blocks have no use for the last two columns
  bool offsets_;
};

}  // namespace dio::explore
