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
  // The arguments must outlive it. Until `load`, all goes to the indexes with the trace's name.
  Router(const ExportOptions& options, bulk::Client& client, const std::string& name, const IndexOwner& owner)
      : options_(options), client_(client), name_(name), owner_(owner), id_(owner.trace_id) {}

  // Makes the first part, for a name that is free.
  Result<> begin(const Follower& trace);
  Result<> load();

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
  uint64_t newest_first_block() const { return has_parts() ? parts_.back().first_block : 0; }

 private:
  using Clock = std::chrono::steady_clock;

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
  std::optional<Clock::time_point> failing_since_;  // or since the recording ended
  bool warned_of_size_ = false;
};

}  // namespace dio::elastic
