// Closing any descriptor of a file releases all the process's POSIX locks on it, also those taken through another.
#include "analysis/findings/detector.h"

namespace dio::findings {
namespace {

class DroppedLock final : public Detector {
 public:
  using Detector::Detector;

  void see(const Step& step) override {
    if (!step.ok || step.file_state == nullptr || !step.file_state->locks) return;
    if (Drop* drop = drops_.find(step.file_state->tag)) {
      follow(*drop, step);
      if (drop->is_over && !drop->is_meant_to_hold) drops_.erase(step.file_state->tag);
    } else if (step.action == Action::close) {
      close(step);
    }
  }

 private:
  struct Drop {
    std::vector<Lock> locks;
    EventRef close;
    EventRef taken;  // by another process, which is `taker`
    // A process that closes all its descriptors, one after the other, is done with its locks.
    bool is_meant_to_hold = false;
    bool is_over = false;  // the process no longer takes itself for the holder
    std::string path;
    std::string process;
    std::string taker;
  };

  void close(const Step& step) {
    Drop drop{.close = step.ref()};
    for (const Lock& lock : step.file_state->locks->held()) {
      if (lock.range.kind != LockRange::Kind::posix || lock.pid != step.thread().pid || lock.fd == step.fd ||
          !is_open(lock))
        continue;
      drop.locks.push_back(lock);
      drop.is_meant_to_hold |= step.descriptor != nullptr && step.descriptor->opened.time_ns > lock.taken.time_ns;
    }
    if (drop.locks.empty()) return;
    std::tie(drop.path, drop.process) = std::pair(step.path(), step.process_label());
    drops_.get(step.file_state->tag, step.path().size() + drop.locks.size() * sizeof(Lock)) = drop;
  }

  bool is_open(const Lock& lock) const { return context.state.descriptor_id(lock.pid, lock.fd) == lock.descriptor; }

  void follow(Drop& drop, const Step& step) const {
    const Lock& first = drop.locks.front();
    drop.is_over = drop.is_over || !is_open(first);
    if (drop.is_over) return;
    const auto request = lock_request(step);
    const auto any = [&](auto test) {
      return request && std::ranges::any_of(drop.locks, [&](const Lock& lock) { return (lock.range.*test)(*request); });
    };
    if (step.thread().pid == first.pid) {
      drop.is_meant_to_hold |= step.action != Action::close;
      drop.is_over = any(&LockRange::overlaps) || (step.action == Action::close && step.fd == first.fd);
    } else if (!drop.taken && any(&LockRange::conflicts_with)) {
      drop.is_meant_to_hold = true;
      drop.taken = step.ref();
      drop.taker = step.process_label();
    }
  }

  void judge(const Drop& drop) {
    report({
        .severity = drop.taken ? Severity::error : Severity::warning,
        .path = drop.path,
        .message = fmt::format(
            "{} held {} on this file, and closed another descriptor of it. That close dropped its locks.{}",
            drop.process, format_count(drop.locks.size(), "POSIX lock"),
            drop.taken ? fmt::format(" {} then took a conflicting lock, so both acted as the holder.", drop.taker)
                       : ""),
        .advice = "Use the one descriptor for all access to a locked file, or take the locks with F_OFD_SETLK, which "
                  "another close leaves alone.",
        .evidence = {drop.locks.front().taken, drop.close, drop.taken},
        .figures = {{"locks", drop.locks.size()}},
        .culprits = {drop.close},
    });
  }

  Table<Drop> drops_{this, &DroppedLock::judge};  // by tag
};

}  // namespace

DetectorSpec dropped_lock() {
  using enum Action;
  return {.id = "dropped-lock",
          .actions = {read, write, sync, close, fcntl},
          .relies_on_absence = true,
          .sees_unselected = true,
          .is_about_data = true,
          .make = make_detector<DroppedLock>};
}

}  // namespace dio::findings
