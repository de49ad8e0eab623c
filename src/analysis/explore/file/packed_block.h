// What questions need of a block, in about 20 bytes an event. The values of dimensions are in a dictionary that blocks
// share, with an entry for each kind of call, thread and file.
#pragma once

#include <atomic>
#include <bit>
#include <cstring>
#include <memory>
#include <memory_resource>
#include <mutex>

#include "analysis/explore/explorer.h"
#include "base/hash_map.h"
#include "dio/reader.h"

namespace dio::explore {

using stats::kFile, stats::kKind, stats::kScopes, stats::kThread, stats::mix, stats::Scope;

// Values, entries and groups are told apart by 64-bit hashes. Among ten million, two are alike once in 300,000 traces.
uint64_t hash_of(std::string_view text);
struct AlreadyHashed {
  using is_avalanching = void;
  size_t operator()(uint64_t hash) const { return hash; }
};
template <class T>
using ByHash = HashMap<uint64_t, T, AlreadyHashed>;
inline constexpr size_t kBytesForKey = 32;  // in such a map, on average

struct Value {
  uint64_t hash = 0;
  std::string_view text;
};
using Entry = const Value*;  // one for each dimension of its scope

// Where a dimension's value is. Not for the offset.
struct Location {
  Scope scope;
  size_t index;
};
Location locate(Dimension dimension);

// Entries last as long as the dictionary. Any thread may call its methods.
class Dictionary {
 public:
  // Its size is part of `used` for as long as it lives.
  explicit Dictionary(std::atomic<size_t>& used) : used_(used) {}
  ~Dictionary() { used_ -= bytes_; }

  size_t bytes() const { return bytes_; }
  // An entry for each key. A new one takes its values from the event that `example` gives for the key's index.
  std::vector<Entry> intern(Scope scope, std::span<const uint64_t> keys, const std::function<Event(size_t)>& example);

 private:
  Entry make_entry(Scope scope, const Event& example);

  std::atomic<size_t>& used_;
  std::atomic<size_t> bytes_ = 0;
  std::mutex mutex_;
  std::array<ByHash<Entry>, kScopes> entries_;
  std::pmr::monotonic_buffer_resource memory_;
  std::string scratch_;
};

// Numbers, each as its distance from the minimum, in as few bytes as the maximum needs.
class PackedArray {
 public:
  // A copy of this in a loop stays in registers.
  struct View {
    const char* data = nullptr;
    size_t width = 0;
    uint64_t mask = 0;
    uint64_t min = 0;

    uint64_t operator[](size_t index) const {
      static_assert(std::endian::native == std::endian::little);
      uint64_t bits = 0;
      std::memcpy(&bits, data + index * width, sizeof bits);
      return min + (bits & mask);
    }
  };

  PackedArray() = default;
  explicit PackedArray(std::span<const uint64_t> numbers);

  View view() const { return view_; }
  uint64_t operator[](size_t index) const { return view_[index]; }
  uint64_t min() const { return view_.min; }
  uint64_t max() const { return max_; }
  size_t bytes() const { return bytes_; }

 private:
  std::unique_ptr<char[]> data_;
  size_t bytes_ = 0;
  uint64_t max_ = 0;
  View view_;
};

struct PackedBlock {
  struct Kind {
    stats::Outcome outcome;
    bool has_duration = false;
    bool has_offset = false;
  };
  // The figures of each entry of a scope, with which a ranking need not look at the block's events. Those by file leave
  // out the calls on two files.
  struct EntrySums {
    size_t events = 0;               // in all of them; 0 for a scope with many entries
    std::vector<uint32_t> examples;  // an event of each entry that has any
    std::vector<Figures> figures;
  };

  struct Waited {
    uint32_t event;
    Wait reason;
    uint64_t ns;
  };

  PackedBlock(const Block& block, std::shared_ptr<Dictionary> names);

  size_t bytes() const;
  uint64_t sequence(size_t event) const { return sequence_less_index[event] + event; }
  const Kind& kind(size_t event) const { return kinds[ids[kKind][event]]; }

  size_t size = 0;
  std::shared_ptr<Dictionary> dictionary;           // owns the entries
  std::array<std::vector<Entry>, kScopes> entries;  // the first of the files stands for none
  std::vector<Kind> kinds;                          // beside entries[kKind]
  std::array<PackedArray, kScopes> ids;             // each event's index in `entries`
  std::array<EntrySums, kScopes> sums;
  PackedArray second_file;  // one more than its index in `entries`, or 0 for a call that does not have two
  PackedArray time;
  PackedArray duration;
  PackedArray moved;  // Event::bytes
  PackedArray disk_read;
  PackedArray offset;
  PackedArray sequence_less_index;  // the same for all events of a block as it was recorded, and then takes no room
  std::vector<Waited> waits;        // by event
};

// Adds a block's events to figures.
class Adder {
 public:
  Adder(const PackedBlock& block, bool offsets)
      : block_(block),
        kind_ids_(block.ids[kKind].view()),
        durations_(block.duration.view()),
        moved_(block.moved.view()),
        kinds_(block.kinds.data()),
        rare_(offsets || block.disk_read.max() != 0),
        offsets_(offsets) {}

  bool is_timed(size_t event) const { return kinds_[kind_ids_[event]].outcome.timed; }
  uint64_t duration(size_t event) const { return durations_[event]; }

  [[gnu::always_inline]] void add(Figures& figures, size_t event) const {
    const stats::Outcome outcome = kinds_[kind_ids_[event]].outcome;
    if (!rare_) return figures.add(outcome, durations_[event], moved_[event], 0);
    figures.add(outcome, durations_[event], moved_[event], block_.disk_read[event]);
    const uint64_t offset = offsets_ ? block_.offset[event] : 0;
    if (offset <= INT64_MAX) figures.max_offset = std::max(figures.max_offset, offset);
  }

 private:
  const PackedBlock& block_;
  PackedArray::View kind_ids_;
  PackedArray::View durations_;
  PackedArray::View moved_;
  const PackedBlock::Kind* kinds_;
  bool rare_;  // most blocks have no use for the last two arrays
  bool offsets_;
};

}  // namespace dio::explore
