// A descriptor is used after it was closed, or for what it was not opened for.
#include <cerrno>

#include "analysis/findings/detector.h"

namespace dio::findings {
namespace {

// The loader and the C library open and close these on their own, mostly before main.
bool is_runtime_file(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  const auto has = [&](std::string_view part) { return path.find(part) != std::string_view::npos; };
  return name.ends_with(".so") || name.find(".so.") != std::string_view::npos || name == "locale.alias" ||
         name == "localtime" || name.starts_with("ld-musl-") || has("/lib/locale/") || has("/share/locale/") ||
         has("/gconv/") || has("/share/zoneinfo/") || path == "/proc/filesystems";
}

// Programs ask fcntl, fstat and the like whether a descriptor is open, so their EBADF is not a bug.
class BadFd final : public Detector {
 public:
  using Detector::Detector;

  void see(const Step& step) override {
    if (!step.fd || !step.first) return;
    if (step.action == Action::close) return close(step);
    if (step.failed_with(EBADF) && step.event->call->transfer != Transfer::copy) misuse(step);
  }

 private:
  // Closing a whole range of numbers before an exec is normal, so a failed close is judged at the thread's next close.
  struct FailedClose {
    int64_t fd = 0;
    std::unique_ptr<Finding> finding;  // may be null
  };

  void close(const Step& step) {
    const uint32_t tid = step.thread().tid;
    const FailedClose* previous = failed_.find(tid);
    const bool in_range = previous != nullptr && std::abs(*step.fd - previous->fd) == 1;
    if (previous != nullptr && !in_range) judge(*previous);
    failed_.erase(tid);
    if (!step.failed_with(EBADF)) return;
    FailedClose& failed = failed_.get(tid, sizeof(Finding));
    failed.fd = *step.fd;
    if (const DescriptorState* earlier = in_range ? nullptr : earlier_close(step)) {
      if (is_precaution(step, *earlier)) return;
      failed.finding = std::make_unique<Finding>(double_close(step, *earlier));
    }
  }

  // The descriptor, if the running program itself closed it. Programs close a number that they may have inherited as a
  // precaution, and know nothing of its other uses.
  static const DescriptorState* earlier_close(const Step& step) {
    const DescriptorState* descriptor = step.descriptor;
    return descriptor != nullptr && descriptor->closed && !is_runtime_file(descriptor->path) ? descriptor : nullptr;
  }

  // Start-up code of any runtime reads files through the lowest free number, and programs close that in case they have
  // inherited it. They do so once.
  bool is_precaution(const Step& step, const DescriptorState& earlier) {
    constexpr int kLowestFree = 3;
    return step.fd == kLowestFree && earlier.read_only && !std::exchange(took_precaution_.get(step.thread().pid), true);
  }

  void judge(const FailedClose& failed) {
    if (failed.finding) report(*failed.finding);
  }

  static Finding double_close(const Step& step, const DescriptorState& earlier) {
    return {
        // Shells do this with their pipes, and have no other thread to harm.
        .severity = earlier.path.empty() ? Severity::info : Severity::warning,
        .path = earlier.path,
        .message = fmt::format("{} closed descriptor {} twice. If the number had been reused in between, the second "
                               "close would have closed another file.",
                               step.process_label(), step.event->fd),
        .advice = "Give each descriptor one owner, and set it to -1 when it is closed.",
        .evidence = {earlier.closed, step.ref()},
    };
  }

  void misuse(const Step& step) {
    const Event& event = *step.event;
    const bool is_open = step.file != nullptr;
    const DescriptorState* earlier = is_open ? nullptr : earlier_close(step);
    const uint64_t dropped = step.action == Action::write ? event.size : 0;
    const std::string_view state = is_open              ? "was not opened for that"
                                   : earlier != nullptr ? "it had closed"
                                                        : "was not open";
    report({
        .severity = dropped != 0 ? Severity::error : Severity::warning,
        .path = earlier != nullptr ? earlier->path : std::string(step.path()),
        .message =
            fmt::format("{} called {} on descriptor {}, which {}, and got EBADF.{}", step.process_label(),
                        event.call->name, event.fd, state,
                        dropped != 0 ? fmt::format(" The write of {} was lost.", format_count(dropped, "byte")) : ""),
        .advice = is_open ? "Open the file with the access that its calls need, and check their results."
                  : event.fd < 0
                      ? "Check the result of the open before using it."
                      : "Stop using a descriptor once it is closed: its number can be reused for another file.",
        .evidence = {earlier != nullptr ? earlier->closed : EventRef{}, step.ref()},
        .bytes_at_risk = dropped,
    });
  }

  RecentTable<bool> took_precaution_{context.forgotten};  // by pid
  Table<FailedClose> failed_{this, &BadFd::judge};        // by tid, if its last close failed
};

}  // namespace

DetectorSpec bad_fd() {
  using enum Action;
  return {.id = "bad-fd",
          .actions = {read, write, sync, truncate, close},
          .sees_unselected = true,
          .is_about_data = true,
          .make = make_detector<BadFd>};
}

}  // namespace dio::findings
