// Data is deleted before it has been passed on: its next home is not durable yet, or it was about to be moved.
#include <fcntl.h>
#include <cerrno>

#include "analysis/findings/detector.h"

namespace dio::findings {
namespace {

class EarlyDelete final : public Detector {
 public:
  using Detector::Detector;

  void see(const Step& step) override {
    if (step.action == Action::rename && step.failed_with(ENOENT)) return miss_source(step);
    if (!step.ok || step.file_state == nullptr || !step.file_state->durable) return;
    const FileState& state = *step.file_state;
    if (step.action == Action::open && (step.open_flags & (O_CREAT | O_APPEND)) == O_CREAT) {
      processes_.get(step.thread().pid).output = {state.tag, step.event->time_ns};
    } else if (step.action == Action::unlink || (step.first && state.is_emptied_by(step))) {
      handovers_.erase(state.tag);
      drop(step);
    }
  }

 private:
  static constexpr uint64_t kMinLogBytes = 512;

  struct Process {
    std::pair<uint64_t, int64_t> output;  // the tag of the file that it created last, and when
    uint64_t deleted = 0;                 // the path_key of the last log that it deleted
    uint64_t deleted_bytes = 0;
    EventRef deletion;
  };

  struct Handover {
    uint64_t tag = 0;  // of the new file
    EventRef drop;
    std::string log;
    std::string process;
  };

  // A file that is synced again and again is a log, whose records are meant to survive a crash.
  void drop(const Step& step) {
    const FileState& log = *step.file_state;
    if (!log.last_write) return;
    Process& process = processes_.get(step.thread().pid);
    if (step.action == Action::unlink && log.is_log)
      std::tie(process.deleted, process.deleted_bytes, process.deletion) =
          std::tuple(path_key(step, step.path()), log.size, step.ref());
    const auto [tag, created_ns] = process.output;
    const FileState* output = context.state.file(tag);
    if (log.syncs < 2 || log.size < kMinLogBytes || output == nullptr || tag == log.tag ||
        created_ns < log.last_write.time_ns)
      return;
    if (output->unsynced_bytes >= log.size / 4)
      handovers_.get(tag, step.path().size() + kNameBytes) = {tag, step.ref(), std::string(step.path()),
                                                              step.process_label()};
  }

  void miss_source(const Step& step) {
    const Process* process = processes_.find(step.thread().pid);
    if (process == nullptr || process->deleted != path_key(step, step.path()) ||
        elapsed_ns(process->deletion.time_ns, step.event->time_ns) > uint64_t{kSecond})
      return;
    report({
        .severity = Severity::error,
        .path = std::string(step.path()),
        .message = fmt::format("{} deleted this file of {}, and then tried to rename it, which failed.",
                               step.process_label(), format_count(process->deleted_bytes, "byte")),
        .advice = "Delete nothing first: a rename replaces its destination.",
        .evidence = {process->deletion, step.ref()},
        .bytes_at_risk = process->deleted_bytes,
        .culprits = {process->deletion},
    });
  }

  // A file that was still being written is other work.
  void judge(const Handover& handover) {
    const FileState* output = context.state.file(handover.tag);
    if (output == nullptr || output->last_write.time_ns > handover.drop.time_ns) return;
    report({
        .path = output->path,
        .message = fmt::format("{} wrote this file, and before syncing it discarded {}, which it had kept synced. A "
                               "crash in between loses both.",
                               handover.process, handover.log),
        .advice = "Sync the new file and its directory before the old one is emptied or deleted.",
        .evidence = {output->last_write, handover.drop},
        .bytes_at_risk = output->size,
    });
  }

  RecentTable<Process> processes_{context.forgotten};     // by pid
  Table<Handover> handovers_{this, &EarlyDelete::judge};  // by the new file's tag
};

}  // namespace

DetectorSpec early_delete() {
  using enum Action;
  return {.id = "early-delete",
          .actions = {open, truncate, unlink, rename},
          .relies_on_absence = true,
          .sees_unselected = true,
          .is_about_data = true,
          .make = make_detector<EarlyDelete>};
}

}  // namespace dio::findings
