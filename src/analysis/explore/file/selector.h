// Finds a block's events that a selection holds. Conditions are judged once for each kind, thread and file.
#pragma once

#include "analysis/explore/file/packed_block.h"

namespace dio::explore {

using Picks = std::span<const uint32_t>;  // events, by their rising indexes in a block

// A call on two files. Each is an index in the block's entries, and absent if the selection leaves that file out.
struct TwoFileCall {
  uint32_t event;
  std::optional<uint64_t> first;
  std::optional<uint64_t> second;
};

class Selector {
 public:
  Selector(const Selection& selection, bool involves_files);

  // What it returns and `two_file_calls` last until the next call.
  Picks pick(const PackedBlock& block);

  std::vector<TwoFileCall> two_file_calls;

 private:
  struct Test {
    explicit Test(const Condition& condition);
    bool holds(Entry entry) const;

    size_t index;                  // of the value in its entry
    std::vector<uint64_t> hashes;  // sorted
    bool negated;
  };
  struct Exception {
    std::vector<Location> group;
    HashSet<uint64_t> keys;
  };

  void keep_in_time(const PackedBlock& block);
  void keep_by_numbers(const PackedBlock& block);
  bool judge(Scope scope, std::span<const Entry> entries);
  bool is_excepted(const PackedBlock& block, size_t event, uint64_t file) const;
  void take_two_file_calls(const PackedBlock& block, bool judged);
  template <class Predicate>
  void keep_if(Predicate keeps);

  Selection selection_;
  bool involves_files_;
  std::array<std::vector<Test>, kScopes> tests_;
  std::vector<Test> file_tests_;  // of Selection::file
  std::vector<Exception> exceptions_;
  std::vector<uint8_t> passes_;  // for each entry of a scope
  std::vector<uint32_t> all_;
  std::vector<uint32_t> kept_;
  Picks picks_;
};

}  // namespace dio::explore
