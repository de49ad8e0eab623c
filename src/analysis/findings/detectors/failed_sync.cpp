// An fsync failed and the program went on. Linux marks the pages that it could not write as clean, so no later fsync
// writes them or fails for them.
#include <cerrno>

#include "analysis/findings/detector.h"
#include "model/names.h"

namespace dio::findings {
namespace {

class FailedSync final : public Detector {
 public:
  using Detector::Detector;

  void see(const Step& step) override {
    if (!failures_.empty()) {
      std::erase_if(failures_, [&](const Failure& failure) { return resolves(failure, step); });
    }
    const bool syncs = step.action == Action::sync || step.action == Action::sync_all;
    if (!syncs || !step.selected || !step.event->failed() || !step.on_storage) return;
    // These say that there was nothing to sync, or that the call never began.
    for (const int code : {EINVAL, EBADF, EINTR, ENOSYS, EOPNOTSUPP, ENOMEM, ECANCELED, EACCES, EPERM}) {
      if (step.failed_with(code)) return;
    }
    if (failures_.size() == kMaxFailures) {
      failures_.erase(failures_.begin());
      ++context.forgotten;
    }
    const FileState unknown;
    const FileState& state = step.file_state != nullptr ? *step.file_state : unknown;
    failures_.push_back({step.thread().pid, state.tag, std::string(step.path()), step.event->call->name,
                         step.event->ret, state.unsynced_bytes, state.last_write, step.ref(), step.process_label()});
  }

  void finish() override {
    if (!context.ended_well) return;
    for (const Failure& failure : failures_) report_case(failure, {}, "ended, and the command exited with status 0");
  }

 private:
  struct Failure {
    uint32_t pid;
    uint64_t tag;
    std::string path;
    std::string_view call;
    int64_t ret;
    uint64_t bytes;
    EventRef last_write;
    EventRef sync;
    std::string process;
  };
  static constexpr size_t kMaxFailures = 256;

  // A program that deletes or empties the file, or exits with an error, has noticed.
  bool resolves(const Failure& failure, const Step& step) {
    if (step.thread().pid != failure.pid) return false;
    if (step.action == Action::exit) {
      const Argument* code = step.event->find(Arg::exit_code);
      if (code != nullptr && code->number == 0) report_case(failure, step.ref(), "exited with status 0");
      return true;
    }
    const bool same = failure.tag != 0 ? step.file_state != nullptr && step.file_state->tag == failure.tag
                                       : step.action == Action::sync && step.path() == failure.path;
    if (!same) return false;
    if (step.action == Action::write) report_case(failure, step.ref(), "kept writing to the file");
    if (step.action == Action::sync)
      report_case(failure, step.ref(), "retried the sync, which cannot recover that data");
    if (step.action == Action::rename) report_case(failure, step.ref(), "renamed the file as if it were complete");
    return true;
  }

  void report_case(const Failure& failure, EventRef next, std::string_view what) {
    report({
        .severity = Severity::error,
        .path = failure.path,
        .message = fmt::format("{} failed with {}, so {} may not be on the device. {} then {}.", failure.call,
                               error_name(failure.ret),
                               failure.bytes != 0 ? format_count(failure.bytes, "written byte") : "what was written",
                               failure.process, what),
        .advice = "Treat a failed sync as the loss of all that was written since the last good one: write it again "
                  "from the program's own copy, or stop with an error.",
        .evidence = {failure.last_write, failure.sync, next},
        .bytes_at_risk = failure.bytes,
        .culprits = {failure.sync},
    });
  }

  std::vector<Failure> failures_;  // whose outcome is not known yet
};

}  // namespace

DetectorSpec failed_sync() {
  using enum Action;
  return {.id = "failed-sync",
          .actions = {sync, sync_all, write, rename, unlink, truncate, exit},
          .sees_unselected = true,
          .is_about_data = true,
          .make = make_detector<FailedSync>};
}

}  // namespace dio::findings
