// Says which index each block's documents go to. It begins the trace's parts as they are needed, and drops those that
// retention has run out on.
#pragma once

#include <chrono>

#include "elastic/catalog/parts.h"
#include "elastic/export/export.h"
#include "elastic/export/follower.h"

namespace dio::elastic {

class Router {
 public:
  // The arguments must outlive it. Until `open`, all goes to the indexes with the trace's name.
  Router(const ExportOptions& options, bulk::Client& client, const std::string& name, const IndexOwner& owner)
      : options_(options), client_(client), name_(name), owner_(owner), id_(owner.trace_id) {}

  // Makes the first part, for a name that is free.
  Result<> begin(const Follower& trace);
  // Also restores a part of which someone has deleted one index, since its documents would go to another and double.
  Result<> open();
  // An error if the trace has been deleted since. It asks the server now and then, or with `at_once` for certain.
  Result<> check_still_there(bool at_once);

  bool has_parts() const { return !parts_.empty(); }
  // The first that is left.
  Part oldest() const { return has_parts() ? parts_.front() : Part(); }
  // What documents' ids are made of.
  const std::string& id() const { return id_; }

  // For a block that `trace` has just handed out. Nothing while the backend cannot make its part: ask again.
  Result<std::optional<std::string>> index_for(Detail holds, const Follower& trace, uint64_t block_number);
  void refresh_seldom();
  // Drops the parts that are old enough, if they end before this block.
  Result<> expire(uint64_t settled_before);
  // The events that were stored in the parts that are gone.
  uint64_t expired() const { return expired_; }
  // Without a filter, all before the oldest part count. With one, only an earlier export can say how many it kept.
  void note_expired(uint64_t earlier) {
    expired_ = options_.filter.empty() ? oldest().events_before : std::min(earlier, oldest().events_before);
  }
  uint64_t newest_first_block() const { return has_parts() ? parts_.back().first_block : 0; }

 private:
  using Clock = std::chrono::steady_clock;

  Result<> load();
  Error gone() const;
  Part limited(Part part) const;
  Result<> examine(const Follower& trace, uint64_t through);

  const ExportOptions& options_;
  bulk::Client& client_;
  const std::string& name_;
  const IndexOwner& owner_;
  std::string id_;
  std::vector<Part> parts_;
  uint64_t examined_ = 0;  // no block up to this one begins a part that is not there
  int64_t latest_ns_ = 0;  // of those blocks
  Clock::time_point retry_;
  Clock::time_point checked_ = Clock::now();
  std::optional<Clock::time_point> failing_since_;  // or since the recording ended
  uint64_t expired_ = 0;
  std::optional<uint64_t> oldest_events_;
  bool warned_of_size_ = false;
};

}  // namespace dio::elastic
