// Single calls on storage that blocked their thread for a long time, or never returned.
#include <fcntl.h>

#include "analysis/findings/detector.h"
#include "analysis/wait_story.h"

namespace dio::findings {
namespace {

class SlowCalls final : public Detector {
 public:
  using Detector::Detector;

  void see(const Step& step) override {
    const Event& event = *step.event;
    const uint64_t time_ns = working_time(event);
    if (time_ns < slow_ns_ || !step.first || !step.on_storage || may_be_idle(step)) return;
    if ((time_ns - slow_ns_) / kNsPerByte < step.bytes + context.state.bytes_to_sync(step)) return;

    const auto wait = !has_waits(event) && asks_for_lock(step) ? Wait::file_lock : main_wait(event);
    if (wait == Wait::peer) return;
    const uint64_t cause = wait ? 1 + static_cast<uint64_t>(reason_of(*wait).resource) : 0;
    Stalls& stalls = stalls_.get(key_of(key_of(step.path()), cause), step.path().size() + kCauseBytes);
    stalls.calls.add(step);
    stalls.time_ns += time_ns;
    stalls.unfinished += event.has(Event::kUnfinished) ? 1 : 0;
    if (time_ns <= stalls.max_ns) return;
    stalls.max_ns = time_ns;
    stalls.longest = step.ref();
    stalls.longest_returned = !event.has(Event::kUnfinished);
    stalls.call = event.call;
    stalls.wait = wait;
    diagnose(step, stalls);
    // The kind of a file is known only once it is open.
    stalls.may_be_fifo = step.action == Action::open && !step.ok && wait.value_or(Wait::other) == Wait::other;
    stalls.path = step.path();
    stalls.process = step.process_label();
  }

 private:
  // A call that has much to move may take the time of that at 50 MB/s.
  static constexpr uint64_t kNsPerByte = 20;
  static constexpr size_t kCauseBytes = 640;

  struct Stalls {
    MatchedCalls calls;
    uint64_t time_ns = 0;  // with that of unfinished calls
    uint64_t unfinished = 0;
    uint64_t max_ns = 0;
    EventRef longest;
    const Call* call = nullptr;
    bool longest_returned = false;
    std::optional<Wait> wait;
    std::string cause;
    std::string advice;
    bool may_be_fifo = false;
    std::string path;
    std::string process;
  };

  // A read of /proc/kmsg blocks until there is a message.
  static bool may_be_idle(const Step& step) {
    return step.file != nullptr ? is_synthetic(*step.file) : step.fd.has_value();
  }

  // For a trace without waits.
  static bool asks_for_lock(const Step& step) {
    const uint64_t command = step.number(Arg::fcntl_command);
    return step.action == Action::lock || command == F_SETLKW || command == F_OFD_SETLKW;
  }

  void diagnose(const Step& step, Stalls& stalls) const {
    const Event& event = *step.event;
    const std::optional<Wait> wait = stalls.wait;
    stalls.cause = has_waits(event) ? describe_waits(event)
                   : wait           ? "It asked for a lock that was held elsewhere."
                                    : "";
    DeviceUsage usage;
    if (wait && reason_of(*wait).resource == Resource::device)
      usage.add(context.devices.most_shared(event, step.thread_state->group), step.thread());
    if (usage.load.duration_ns != 0) stalls.cause += " " + usage.describe();
    stalls.advice = wait ? usage.advice(*wait) : "Move the call off any thread that has to respond quickly.";
    const FileLocks* locks = step.file_state != nullptr ? step.file_state->locks.get() : nullptr;
    const auto blocker = static_cast<uint32_t>(step.number(Arg::blocker_pid));
    if (wait == Wait::file_lock && locks != nullptr && blocker != 0 && locks->held().empty() &&
        locks->longest_hold(blocker, event.time_ns) == 0) {
      stalls.cause += " That process never took the lock: it inherited the descriptor from one that did.";
      stalls.advice = "Unless it is meant to hold the lock, open the file with O_CLOEXEC. " + stalls.advice;
    }
  }

  static std::string message(const Stalls& stalls) {
    std::string text = fmt::format("{} spent {} in one {}{}{}.", stalls.process, format_duration(stalls.max_ns),
                                   stalls.call->name, blocks_thread(*stalls.call) ? "" : " request",
                                   stalls.longest_returned ? "" : ", and the call never returned");
    if (!stalls.cause.empty()) text += " " + stalls.cause;
    if (stalls.calls.count > 1) {
      text += fmt::format(" It was the longest of {} such calls, which took {} in total.",
                          format_count(stalls.calls.count), format_duration(stalls.time_ns));
    }
    if (stalls.wait == Wait::file_lock) text += " This is a lock wait, not slow storage.";
    if (stalls.wait && reason_of(*stalls.wait).resource == Resource::cpu) text += " This is not storage.";
    if (stalls.may_be_fifo) text += " If the path is a FIFO, it was only waiting for the other end.";
    return text;
  }

  void judge(const Stalls& stalls) {
    const bool is_costly = !stalls.may_be_fifo && (stalls.time_ns >= total_ns_ || stalls.unfinished != 0);
    report({
        .severity = is_costly ? Severity::warning : Severity::info,
        .path = stalls.path,
        .message = message(stalls),
        .advice =
            fmt::format("{} For the whole story: dio-trace explain FILE {}", stalls.advice, stalls.longest.sequence),
        .evidence = {stalls.calls.first, stalls.longest, stalls.calls.last},
        .time_ns = stalls.time_ns,
        .wait = stalls.wait,
        .figures = {{"calls", stalls.calls.count},
                    {"max_ns", stalls.max_ns},
                    {"unfinished", stalls.unfinished},
                    {"lock_waits", stalls.wait == Wait::file_lock ? stalls.calls.count : 0}},
        .culprits = {.example = stalls.longest, .min_ns = slow_ns_},
    });
  }

  const uint64_t slow_ns_ = threshold("slow-calls-time", 1);
  const uint64_t total_ns_ = threshold("slow-calls-total");
  Table<Stalls> stalls_{this, &SlowCalls::judge};  // by path and cause
};

}  // namespace

DetectorSpec slow_calls() {
  using enum Threshold::Unit;
  return {.id = "slow-calls",
          .thresholds = {{"slow-calls-time", duration, "100ms", "a call that takes this long is slow"},
                         {"slow-calls-total", duration, "1s",
                          "how long a file's slow calls must take in total for a warning"}},
          .make = make_detector<SlowCalls>};
}

}  // namespace dio::findings
