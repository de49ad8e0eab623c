// Which blocks a trace file holds, and from that, what it lacks.
#pragma once

#include <deque>
#include <optional>
#include <set>

#include "dio/reader.h"
#include "store/block_file.h"

namespace dio::store {

class Index {
 public:
  struct Entry : BlockInfo {
    BlockKind kind;

    uint64_t events_after() const { return events_before + (kind == BlockKind::events ? events : 0); }
  };

  // Takes in the blocks written since the last call.
  Result<> update(const BlockFile& file);
  // The newest entry always stays.
  void forget_before(uint64_t number);

  const std::deque<Entry>& entries() const { return entries_; }         // by number, without the start block
  const std::optional<Entry>& in_flight() const { return in_flight_; }  // the newest of its kind
  const TraceInfo& info() const { return info_; }
  TraceHealth health(const BlockFile& file) const;
  bool circular() const { return circular_; }

 private:
  // What a run of entries holds and lacks.
  struct Tally {
    TraceHealth health;
    std::set<BlockKind> unknown;
    Entry previous{{}, BlockKind::start};
  };

  void count(const Entry& entry, bool is_oldest, Tally& tally) const;
  Result<> scan(const BlockFile& file, uint64_t from);
  Result<bool> follow_circle(const BlockFile& file);
  void take(uint64_t position);
  uint64_t next_position() const;

  SealedBlock block_;
  std::deque<Entry> entries_;
  std::optional<Entry> in_flight_;
  Tally forgotten_;
  TraceInfo info_;
  Losses lost_;  // the totals of the newest block
  uint64_t newest_ = 0;
  uint64_t lap_start_ = 0;  // where the start block ends; 0 if it has not been found
  bool circular_ = false;
  bool ended_ = false;
  bool recording_ = false;
};

}  // namespace dio::store
