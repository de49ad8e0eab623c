// Every unsettled document, in batches from oldest to newest, within a fixed amount of memory.
#pragma once

#include <cstdint>
#include <list>
#include <optional>

#include "bulk/batch.h"
#include "dio/bulk.h"

namespace dio::bulk {

class Backlog {
 public:
  struct Entry {
    Batch batch;
    int64_t ready_at = 0;  // when it is old enough to send
    bool open = true;      // still takes documents
    bool in_flight = false;
    uint64_t unsent_from = 0;  // documents before this position have been sent before
  };
  enum class Added : uint8_t { kNoRoom, kToOpenBatch, kToNewBatch };

  explicit Backlog(const Options& options) : options_(options) {}

  Added add(uint64_t position, const Document& document);
  // Makes the open batch ready, whatever its age.
  void seal();
  // The oldest batch that is not in flight, ready or not. Null if there is none.
  Entry* next();
  // Takes a batch back from flight, and frees it if it is empty.
  void land(Entry& entry);

  bool empty() const { return entries_.empty(); }
  std::optional<uint64_t> first_position() const;
  size_t bytes() const { return bytes_; }

 private:
  const Options& options_;
  std::list<Entry> entries_;
  std::list<Entry> spare_;
  size_t bytes_ = 0;
};

}  // namespace dio::bulk
