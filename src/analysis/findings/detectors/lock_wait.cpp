// A thread tries a lock again and again, and sleeps in between. No call is slow, so the time shows only as the gaps.
#include <fcntl.h>
#include <cerrno>

#include "analysis/findings/detector.h"

namespace dio::findings {
namespace {

// A lock is a range of a file, or a name that only one process can create.
class LockWait final : public Detector {
 public:
  using Detector::Detector;

  void see(const Step& step) override {
    if (step.action == Action::write || step.action == Action::sync) {
      // A thread that gets work done is not waiting.
      if (step.on_storage) tries_.erase(step.thread().tid);
      return;
    }
    const auto range = step.file_state != nullptr ? lock_request(step) : std::nullopt;
    const bool creates =
        step.action == Action::link || (step.open_flags & O_EXCL) != 0 || step.event->call->name.starts_with("mkdir");
    if (range ? range->mode == LockRange::Mode::unlock : !creates) return;
    const std::string_view path =
        step.action == Action::link && step.event->file2 != nullptr ? step.event->file2->path : step.path();
    const uint64_t file = path_key(step, path);
    const uint64_t lock = range ? key_of(key_of(file, range->from), static_cast<uint64_t>(range->mode)) : file;
    const bool refused = range ? step.failed_with(EAGAIN) || step.failed_with(EACCES) : step.failed_with(EEXIST);

    Try* last = tries_.find(step.thread().tid);
    if (last != nullptr && last->lock == lock && elapsed_ns(last->refusal.time_ns, step.event->time_ns) < kMaxPauseNs)
      add_gap(*last, step, path, file);
    if (refused) {
      const Lock* holder = range && step.file_state->locks ? step.file_state->locks->holder(step, *range) : nullptr;
      const uint64_t waited_ns = last != nullptr && last->lock == lock ? last->waited_ns : 0;
      tries_.get(step.thread().tid) = {lock,
                                       step.ref(),
                                       waited_ns,
                                       holder != nullptr ? holder->pid : 0,
                                       holder != nullptr ? holder->taken : EventRef(),
                                       holder != nullptr ? holder->process : ""};
    } else if (last != nullptr && (last->lock == lock || !range)) {
      tries_.erase(step.thread().tid);
    }
  }

 private:
  static constexpr uint64_t kMaxPauseNs = 1500 * kMillisecond;

  // A thread's last refusal.
  struct Try {
    uint64_t lock = 0;
    EventRef refusal;
    uint64_t waited_ns = 0;  // for this lock so far
    uint32_t holder = 0;
    EventRef taken;
    std::string holder_name;
  };

  struct Waiting {
    uint64_t time_ns = 0;
    uint64_t tries = 0;
    uint64_t unconfirmed_ns = 0;  // for a name that was never seen to come free
    uint64_t unconfirmed_tries = 0;
    Try longest;
    EventRef end;  // of the longest
    bool ended_well = false;
    uint64_t held_ns = 0;
    std::string path;
    std::string process;
  };

  // mkdir -p is refused again and again too, but never gets the name.
  void add_gap(Try& last, const Step& step, std::string_view path, uint64_t file) {
    const uint64_t gap_ns = elapsed_ns(last.refusal.time_ns, step.event->time_ns);
    last.waited_ns += gap_ns;
    Waiting& waiting = waiting_.get(key_of(file, step.thread().pid), path.size() + kNameBytes);
    waiting.unconfirmed_ns += gap_ns;
    ++waiting.unconfirmed_tries;
    if (step.ok || !step.failed_with(EEXIST) || (step.open_flags & O_EXCL) != 0) {
      waiting.time_ns += std::exchange(waiting.unconfirmed_ns, 0);
      waiting.tries += std::exchange(waiting.unconfirmed_tries, 0);
    }
    if (last.waited_ns <= waiting.longest.waited_ns) return;
    if (waiting.path.empty()) std::tie(waiting.path, waiting.process) = std::pair(path, step.process_label());
    // The holder can let go between the refusal and its event.
    const Try known = waiting.longest;
    waiting.longest = last;
    if (last.holder == 0 && known.lock == last.lock)
      std::tie(waiting.longest.holder, waiting.longest.taken, waiting.longest.holder_name) =
          std::tie(known.holder, known.taken, known.holder_name);
    waiting.end = step.ref();
    waiting.ended_well = step.ok;
    if (step.file_state != nullptr && step.file_state->locks)
      waiting.held_ns = step.file_state->locks->longest_hold(waiting.longest.holder, step.event->time_ns);
  }

  void judge(const Waiting& waiting) {
    if (waiting.time_ns < min_ns_) return;
    const Try& longest = waiting.longest;
    const std::string holder =
        longest.holder == 0 ? "The trace does not show who held it."
                            : fmt::format("{} (pid {}) held it, for {}{}.", longest.holder_name, longest.holder,
                                          waiting.ended_well ? "" : "at least ", format_duration(waiting.held_ns));
    report({
        .path = waiting.path,
        .message = fmt::format("{} waited {} for a lock on this file, sleeping between {}{}. {}", waiting.process,
                               format_duration(waiting.time_ns), format_count(waiting.tries, "refused call"),
                               waiting.ended_well ? "" : ", and did not get it", holder),
        .advice = "Have the holder do less while it holds the lock, as with shorter transactions, or give all the "
                  "writing to one process.",
        .evidence = {longest.taken, longest.refusal, waiting.end},
        .time_ns = waiting.time_ns,
        .wait = Wait::file_lock,
        .figures = {{"tries", waiting.tries},
                    {"max_ns", longest.waited_ns},
                    {"holder_pid", longest.holder},
                    {"held_ns", longest.holder != 0 ? waiting.held_ns : 0}},
        .culprits = {longest.refusal},
    });
  }

  const uint64_t min_ns_ = threshold("lock-wait-time", 1);
  RecentTable<Try> tries_{context.forgotten};       // by tid
  Table<Waiting> waiting_{this, &LockWait::judge};  // by file and process
};

}  // namespace

DetectorSpec lock_wait() {
  using enum Action;
  return {.id = "lock-wait",
          .actions = {lock, fcntl, open, link, other, write, sync},
          .relies_on_absence = true,
          .thresholds = {{"lock-wait-time", Threshold::Unit::duration, "100ms",
                          "how long a process must keep trying a file's locks"}},
          .make = make_detector<LockWait>};
}

}  // namespace dio::findings
