// The advisory locks on one file: those of fcntl and of flock.
#pragma once

#include <functional>
#include <vector>

#include "analysis/state/step.h"

namespace dio {

struct LockRange {
  // A POSIX lock belongs to its process, and the others to an open file. Those of flock conflict only with each other.
  enum class Kind : uint8_t { posix, open_file, flock };
  enum class Mode : uint8_t { unlock, shared, exclusive };

  Kind kind = Kind::posix;
  Mode mode = Mode::unlock;
  uint64_t from = 0;
  uint64_t to = UINT64_MAX;

  bool overlaps(const LockRange& other) const;
  bool conflicts_with(const LockRange& other) const;
  bool operator==(const LockRange&) const = default;
};

// What the step asks for, whether or not it gets it.
std::optional<LockRange> lock_request(const Step& step);

struct Lock {
  LockRange range;
  uint32_t pid = 0;
  int32_t fd = 0;
  uint64_t descriptor = 0;  // its id
  EventRef taken;
  int64_t since_ns = 0;
  std::string process;  // its name
};

class FileLocks {
 public:
  // These are for steps that succeeded.
  void apply(const Step& step, const LockRange& request);
  void close(const Step& step);
  // Releases the locks of the processes for which `exit_ns` is not 0.
  void release_exited(const std::function<int64_t(uint32_t pid)>& exit_ns);

  std::span<const Lock> held() const { return held_; }
  // The oldest lock that is in the way of the step's request. May be null.
  const Lock* holder(const Step& step, const LockRange& request) const;
  // The longest that the process is known to have held a lock by then.
  uint64_t longest_hold(uint32_t pid, int64_t now_ns) const;

 private:
  void note_release(const Lock& lock, int64_t now_ns);

  std::vector<Lock> held_;
  std::array<std::pair<uint32_t, uint64_t>, 4> longest_{};  // pids, and the longest of their holds that have ended
};

}  // namespace dio
