// Calls fail because of the storage or a limit, and not because of what they named. Writes and syncs have their own.
#include <cerrno>

#include "analysis/findings/detector.h"
#include "analysis/findings/misalignment.h"
#include "model/names.h"

namespace dio::findings {
namespace {

struct Cause {
  int code;
  std::string_view advice;
};

constexpr std::string_view kNoRoom = "Free some space or inodes on that filesystem, or raise the quota.";
constexpr std::string_view kBroken = "Look at the kernel's log: the device or the filesystem is failing.";
constexpr auto kCauses = std::to_array<Cause>({
    {EIO, kBroken},
    {EUCLEAN, kBroken},
    {EBADMSG, kBroken},
    {ENOSPC, kNoRoom},
    {EDQUOT, kNoRoom},
    {ESTALE, "The file was replaced on its server. Open it again by its path."},
    {EMFILE, "Keep fewer files open at once, or raise ulimit -n."},
    {ENFILE, "Keep fewer files open at once, or raise fs.file-max."},
    {EDEADLK, "Take the locks in the same order in every process."},
    {ENOLCK, "Keep the locked file on a filesystem that supports locks."},
});

class FailedCalls final : public Detector {
 public:
  using Detector::Detector;

  void see(const Step& step) override {
    const Event& event = *step.event;
    if (step.ok || !event.failed() || !step.on_storage || !step.first || event.call->transfer == Transfer::copy) return;
    if (step.action == Action::write || step.action == Action::sync || step.action == Action::sync_all ||
        step.action == Action::close)
      return;
    const auto* cause = std::ranges::find(kCauses, -event.ret, &Cause::code);
    if (cause == kCauses.end() && event.find(Arg::alignment) == nullptr) return;
    if (is_within(step.path(), "/proc") || is_within(step.path(), "/sys")) return;
    Failures& failures =
        failures_.get(key_of(step.kind, static_cast<uint64_t>(event.ret)), step.path().size() + kNameBytes);
    if (failures.calls.count == 0)
      failures = {.call = event.call->name,
                  .error = event.ret,
                  .advice = cause != kCauses.end() ? cause->advice : "",
                  .process = step.process_label()};
    failures.calls.add(step);
    failures.common.add(step.path());
    failures.misalignment.add(event);
  }

 private:
  struct Failures {
    MatchedCalls calls;
    std::string_view call;
    int64_t error = 0;
    std::string_view advice;
    Misalignment misalignment;
    CommonPath common;
    std::string process;
  };

  void judge(const Failures& failures) {
    const Misalignment& misalignment = failures.misalignment;
    report({
        // Programs find the alignment out by trying a few sizes.
        .severity = misalignment && failures.calls.count < 8 ? Severity::info : Severity::warning,
        .path = failures.common.path,
        .message = fmt::format(
            "{} of {} failed with {}.{}", format_count(failures.calls.count, std::string(failures.call) + " call"),
            failures.process, error_name(failures.error), misalignment ? " " + misalignment.describe() : ""),
        .advice = misalignment ? misalignment.advice() : std::string(failures.advice),
        .evidence = failures.calls.evidence(),
        .figures = {{"calls", failures.calls.count}},
    });
  }

  Table<Failures> failures_{this, &FailedCalls::judge};  // by program, call and error
};

}  // namespace

DetectorSpec failed_calls() { return {.id = "failed-calls", .make = make_detector<FailedCalls>}; }

}  // namespace dio::findings
