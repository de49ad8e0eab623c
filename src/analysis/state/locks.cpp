#include "analysis/state/locks.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>

#include "analysis/state/state_model.h"

namespace dio {
namespace {

using Kind = LockRange::Kind;
using Mode = LockRange::Mode;

constexpr size_t kMaxLocks = 32;  // on a file; the oldest go

bool is_own(const Lock& lock, const Step& step, Kind kind) {
  return lock.range.kind == kind && lock.pid == step.thread().pid && (kind == Kind::posix || lock.fd == step.fd);
}

}  // namespace

bool LockRange::overlaps(const LockRange& other) const {
  return (kind == Kind::flock) == (other.kind == Kind::flock) && from < other.to && other.from < to;
}

bool LockRange::conflicts_with(const LockRange& other) const {
  return overlaps(other) && std::min(mode, other.mode) != Mode::unlock && std::max(mode, other.mode) == Mode::exclusive;
}

std::optional<LockRange> lock_request(const Step& step) {
  if (step.action == Action::lock) {
    const uint64_t operation = step.number(Arg::flock_operation);
    return LockRange{Kind::flock, (operation & LOCK_EX) != 0   ? Mode::exclusive
                                  : (operation & LOCK_SH) != 0 ? Mode::shared
                                                               : Mode::unlock};
  }
  const Argument* type = step.action == Action::fcntl ? step.event->find(Arg::lock_type) : nullptr;
  const uint64_t command = type != nullptr ? step.number(Arg::fcntl_command) : F_GETLK;
  if (command == F_GETLK || command == F_OFD_GETLK) return std::nullopt;
  LockRange range{command == F_SETLK || command == F_SETLKW ? Kind::posix : Kind::open_file,
                  type->number == F_WRLCK   ? Mode::exclusive
                  : type->number == F_RDLCK ? Mode::shared
                                            : Mode::unlock};
  // A range that counts from the position or the end is taken for the whole file.
  if (step.number(Arg::whence) != SEEK_SET) return range;
  const uint64_t start = step.number(Arg::lock_start);
  const uint64_t length = step.number(Arg::length);
  range.from = length == 0 ? start : std::min(start, start + length);
  if (length != 0) range.to = std::max(start, start + length);
  return range;
}

void FileLocks::note_release(const Lock& lock, int64_t now_ns) {
  const uint64_t held_ns = elapsed_ns(lock.since_ns, now_ns);
  auto* entry = std::ranges::min_element(
      longest_, {}, [&](const auto& each) { return std::pair(each.first != lock.pid, each.second); });
  if (held_ns > entry->second) *entry = {lock.pid, held_ns};
}

// A new lock replaces what its owner had in that range. An upgrade is still the same hold.
void FileLocks::apply(const Step& step, const LockRange& request) {
  Lock lock{request,
            step.thread().pid,
            step.fd.value_or(0),
            step.descriptor != nullptr ? step.descriptor->id : 0,
            step.ref(),
            step.event->end_ns(),
            std::string(step.thread().process_name)};
  std::vector<Lock> remains;
  std::erase_if(held_, [&](const Lock& old) {
    if (!is_own(old, step, request.kind) || !old.range.overlaps(request)) return false;
    if (old.range.from < request.from) remains.emplace_back(old).range.to = request.from;
    if (old.range.to > request.to) remains.emplace_back(old).range.from = request.to;
    note_release(old, step.event->time_ns);
    lock.since_ns = std::min(lock.since_ns, old.since_ns);
    return true;
  });
  std::ranges::move(remains, std::back_inserter(held_));
  if (request.mode != Mode::unlock) held_.push_back(std::move(lock));
  if (held_.size() > kMaxLocks) held_.erase(held_.begin(), held_.end() - kMaxLocks);
}

void FileLocks::close(const Step& step) {
  std::erase_if(held_, [&](const Lock& lock) {
    const bool goes = is_own(lock, step, lock.range.kind);
    if (goes) note_release(lock, step.event->time_ns);
    return goes;
  });
}

void FileLocks::release_exited(const std::function<int64_t(uint32_t)>& exit_ns) {
  std::erase_if(held_, [&](const Lock& lock) {
    const int64_t ended_ns = exit_ns(lock.pid);
    if (ended_ns != 0) note_release(lock, ended_ns);
    return ended_ns != 0;
  });
}

const Lock* FileLocks::holder(const Step& step, const LockRange& request) const {
  const Lock* oldest = nullptr;
  for (const Lock& lock : held_) {
    if (is_own(lock, step, request.kind) || !lock.range.conflicts_with(request)) continue;
    if (oldest == nullptr || lock.since_ns < oldest->since_ns) oldest = &lock;
  }
  return oldest;
}

uint64_t FileLocks::longest_hold(uint32_t pid, int64_t now_ns) const {
  uint64_t longest = 0;
  for (const auto& [whose, held_ns] : longest_) longest = std::max(longest, whose == pid ? held_ns : 0);
  for (const Lock& lock : held_) longest = std::max(longest, lock.pid == pid ? elapsed_ns(lock.since_ns, now_ns) : 0);
  return longest;
}

}  // namespace dio
