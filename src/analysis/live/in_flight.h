// The calls that a growing trace has in flight now.
#pragma once

#include <set>
#include <vector>

#include "base/clock.h"
#include "dio/reader.h"

namespace dio::live {

// A call is in the file this long after it has ended, unless the tracer is held up.
inline constexpr int64_t kLagNs = kSecond;

class InFlight {
 public:
  // There are none once the recording is over.
  Result<> read(const TraceReader& reader);

  // As the tracer last noted them, when each had run for over a second.
  std::span<const Event> calls() const { return is_recording_ ? block_.events() : std::span<const Event>(); }
  const Block& block() const { return block_; }
  // Those that the read before did not have.
  std::span<const Event* const> fresh() const { return fresh_; }
  // Those that wait for storage or a lock, and not for input. The oldest is first.
  std::vector<const Event*> stuck() const;
  // How long it has certainly run by now.
  uint64_t age_ns(const Event& call) const;

 private:
  Block block_;
  bool is_recording_ = false;
  int64_t read_ns_ = 0;
  std::set<std::pair<uint32_t, int64_t>> known_;  // threads and entry times
  std::vector<const Event*> fresh_;
};

// "fsync of /data/wal by db (tid 12)", in raw bytes.
std::string describe_call(const Event& call);

}  // namespace dio::live
