// Two processes each take themselves for the holder of one lock, and the earlier goes on writing.
#include "analysis/findings/detector.h"

namespace dio::findings {
namespace {

class DoubleLock final : public Detector {
 public:
  using Detector::Detector;

  void see(const Step& step) override {
    if (!step.ok || step.file_state == nullptr) return;
    if (step.action == Action::write) return any_rival_ ? write(step) : void();
    const auto request = lock_request(step);
    if (!request || request->mode == LockRange::Mode::unlock) return;
    uint64_t& latest = tags_.get(path_key(step, step.path()));
    for (const uint64_t tag : {step.file_state->tag, std::exchange(latest, step.file_state->tag)}) {
      const FileState* file = context.state.file(tag);
      const Lock* lock = file != nullptr && file->locks ? file->locks->holder(step, *request) : nullptr;
      if (lock == nullptr || lock->pid == step.thread().pid) continue;
      rivals_.get(lock->pid, step.path().size() + kNameBytes) = {tag,
                                                                 tag != step.file_state->tag,
                                                                 lock->taken,
                                                                 step.ref(),
                                                                 step.event->end_ns(),
                                                                 std::string(step.path()),
                                                                 step.process_label()};
      any_rival_ = true;
    }
  }

 private:
  // A call that waits for a lock is seen at its entry, so it proves nothing until it has returned.
  struct Rival {
    uint64_t tag = 0;  // of the file that the earlier holder locked
    bool on_new_file = false;
    EventRef earlier;
    EventRef taken;
    int64_t holds_from_ns = 0;
    std::string path;
    std::string process;
  };

  void write(const Step& step) {
    const uint32_t pid = step.thread().pid;
    const Rival* rival = rivals_.find(pid);
    if (rival == nullptr || step.event->time_ns <= rival->holds_from_ns) return;
    const FileState* file = context.state.file(rival->tag);
    const auto is_kept = [&](const Lock& lock) {
      return lock.taken.sequence == rival->earlier.sequence &&
             context.state.descriptor_id(pid, lock.fd) == lock.descriptor;
    };
    if (file != nullptr && file->locks && std::ranges::any_of(file->locks->held(), is_kept)) {
      report({
          .severity = Severity::error,
          .path = rival->path,
          .message = fmt::format(
              "{} got this lock while {} had not let go of it, and the latter went on to write {}. {}", rival->process,
              step.process_label(), step.path(),
              rival->on_new_file ? "The file had been deleted or replaced, so they locked two different files."
                                 : "A process that inherits the descriptor shares its lock, and can also release it."),
          .advice = rival->on_new_file ? "Never delete a lock file. If it has to be, check after locking that the path "
                                         "still leads to the locked file."
                                       : "Have each process open the lock file for itself, and have a child close an "
                                         "inherited descriptor without unlocking it.",
          .evidence = {rival->earlier, rival->taken, step.ref()},
          .culprits = {rival->earlier},
      });
    }
    rivals_.erase(pid);
  }

  bool any_rival_ = false;
  RecentTable<uint64_t> tags_{context.forgotten};  // of the file that was last locked at each path_key
  RecentTable<Rival> rivals_{context.forgotten};   // by the earlier holder's pid
};

}  // namespace

DetectorSpec double_lock() {
  using enum Action;
  return {.id = "double-lock",
          .actions = {lock, fcntl, write},
          .relies_on_absence = true,
          .sees_unselected = true,
          .is_about_data = true,
          .make = make_detector<DoubleLock>};
}

}  // namespace dio::findings
