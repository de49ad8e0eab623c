// A busy ring gets one request per system call, which is what io_uring is there to avoid.
#include <linux/io_uring.h>

#include "analysis/findings/detector.h"

namespace dio::findings {
namespace {

class UringUnbatched final : public Detector {
 public:
  using Detector::Detector;

  void see(const Step& step) override {
    const Event& event = *step.event;
    const bool on_ring = spec_of(*event.call).has(kOnRing);
    if (on_ring && step.action == Action::wait) return enter(step);
    // With SQPOLL a kernel thread submits, and the result of io_uring_enter only repeats its argument. That thread's
    // name shows it when the ring is older than the trace.
    const bool polled = on_ring && step.action == Action::open
                            ? (step.number(Arg::setup_flags) & IORING_SETUP_SQPOLL) != 0
                            : event.call->source == Source::io_uring && step.thread().name.starts_with("iou-sqp");
    if (polled) rings_.get(step.number(Arg::ring)).polled = true;
  }

 private:
  // A request that comes later than this had nothing to be batched with.
  static constexpr uint64_t kPauseNs = 5 * kMillisecond;

  struct Ring {
    MatchedCalls singles;
    uint64_t quick = 0;
    uint64_t submitted = 0;
    bool polled = false;
    std::string process;
  };

  void enter(const Step& step) {
    const Event& event = *step.event;
    if (event.ret <= 0) return;
    Ring& ring = rings_.get(step.number(Arg::ring), kNameBytes);
    ring.polled = ring.polled || (step.number(Arg::enter_flags) & (IORING_ENTER_SQ_WAKEUP | IORING_ENTER_SQ_WAIT)) != 0;
    ring.submitted += static_cast<uint64_t>(event.ret);
    if (event.ret != 1) return;
    // From entry to entry, since a call that also waits can idle for any time.
    const uint64_t since = static_cast<uint64_t>(event.time_ns) - static_cast<uint64_t>(ring.singles.last.time_ns);
    if ((ring.singles.count == 0 || since < kPauseNs) && ++ring.quick == min_count_)
      ring.process = step.process_label();
    ring.singles.add(step);
  }

  void judge(const Ring& ring) {
    if (ring.polled || ring.quick < min_count_ || !is_share(ring.singles.count, ring.submitted, share_)) return;
    report({
        .message = fmt::format("{} submitted {} of a ring's {} with an io_uring_enter each, in {}. That is no fewer "
                               "system calls than plain reads and writes need.",
                               ring.process, format_count(ring.singles.count), format_count(ring.submitted, "request"),
                               format_duration(ring.singles.span_ns())),
        .advice = "Prepare all the requests that are ready, and then call io_uring_submit once. If each depends on the "
                  "last, chain them with IOSQE_IO_LINK or use plain system calls.",
        .evidence = ring.singles.evidence(),
        .time_ns = ring.singles.time_ns,
        .figures = {{"single_submits", ring.singles.count}, {"requests", ring.submitted}},
    });
  }

  const uint64_t min_count_ = threshold("uring-unbatched-count", 1);
  const uint64_t share_ = threshold("uring-unbatched-share");
  Table<Ring> rings_{this, &UringUnbatched::judge};
};

}  // namespace

DetectorSpec uring_unbatched() {
  using enum Threshold::Unit;
  return {.id = "uring-unbatched",
          .relies_on_absence = true,
          .is_judged_by_time = true,
          .thresholds = {{"uring-unbatched-count", count, "100",
                          "how many requests a ring must get one at a time, in quick succession"},
                         {"uring-unbatched-share", percent, "90%", "what share of its requests must come alone"}},
          .make = make_detector<UringUnbatched>};
}

}  // namespace dio::findings
