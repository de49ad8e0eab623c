// A process moves a file's data a few bytes at a time, where a buffer would do it in far fewer calls.
#include "analysis/findings/detector.h"

namespace dio::findings {
namespace {

class SmallIo final : public Detector {
 public:
  using Detector::Detector;

  void see(const Step& step) override {
    if (!step.ok || !on_real_file(step)) return;
    const bool moves = step.action == Action::read || step.action == Action::write;
    if (moves && step.bytes == 0) return;
    const bool small = moves && requested_bytes(step) < size_;
    const uint64_t key = key_of(step.file_state->tag, step.thread().pid);
    Use* use = small ? &uses_.get(key, kNameBytes) : uses_.find(key);
    if (use == nullptr) return;
    if (!moves) {
      // A buffer would have had to be emptied here too.
      use->reads.in_run = use->writes.in_run = false;
      return;
    }
    Flow& flow = step.action == Action::read ? use->reads : use->writes;
    ++flow.calls;
    if (small && flow.in_run && flow.small.is_followed_by(step, kPauseNs)) {
      flow.adjacent += !step.has_offset || step.offset == flow.end ? 1 : 0;
      if (++flow.in_runs == min_count_)
        std::tie(use->path, use->process) = std::pair(step.path(), step.process_label());
    }
    if (small) flow.small.add(step);
    flow.in_run = small;
    flow.end = step.end();
  }

 private:
  // Nobody wants a log's line held back until the next one comes, some time later.
  static constexpr uint64_t kPauseNs = 10 * kMillisecond;

  struct Flow {
    MatchedCalls small;
    uint64_t calls = 0;     // of any size, since the first small one
    uint64_t in_runs = 0;   // small ones that came straight after another
    uint64_t adjacent = 0;  // those of them that began where it ended
    uint64_t end = 0;
    bool in_run = false;
  };
  struct Use {
    Flow reads;
    Flow writes;
    std::string path;
    std::string process;
  };

  void judge(const Use& use) {
    judge(use, use.reads, "read");
    judge(use, use.writes, "write");
  }

  void judge(const Use& use, const Flow& flow, std::string_view call) {
    const MatchedCalls& small = flow.small;
    // Small headers between large pages are part of the file's format.
    if (flow.in_runs < min_count_ || !is_share(small.count, flow.calls, 75)) return;
    const bool in_order = is_share(flow.adjacent, flow.in_runs, 50);
    report({
        .severity = in_order ? Severity::warning : Severity::info,
        .path = use.path,
        .message = fmt::format(
            "{} made {} of {} on average, which took {} to transfer {}. {}", use.process,
            format_count(small.count, call), format_count(small.bytes / small.count, "byte"),
            format_duration(small.time_ns), format_size(small.bytes),
            in_order ? "Most were sequential." : "Most were not sequential, so a plain buffer would not merge them."),
        .advice = !in_order        ? "Keep the busy parts of the file in memory, or map it."
                  : call == "read" ? "Read through a buffer of 64 KiB or so, as fread and BufferedReader do."
                                   : "Put more into each write. If the records can wait, collect them in a buffer of "
                                     "64 KiB or so. If each is a commit, as in a database's log, a buffer would break "
                                     "that promise: commit several at once, in a batch or a transaction.",
        .evidence = small.evidence(),
        .time_ns = small.time_ns,
        .figures = {{"calls", small.count}, {"bytes", small.bytes}},
        .culprits = {.max_size = size_ - 1},
    });
  }

  const uint64_t size_ = threshold("small-io-size");
  const uint64_t min_count_ = threshold("small-io-count", 1);
  Table<Use> uses_{this, &SmallIo::judge};  // by tag and process
};

}  // namespace

DetectorSpec small_io() {
  using enum Action;
  return {.id = "small-io",
          .actions = {read, write, sync, close},
          .relies_on_absence = true,
          .is_judged_by_time = true,
          .thresholds = {{"small-io-size", Threshold::Unit::size, "512", "a read or write of less than this is small"},
                         {"small-io-count", Threshold::Unit::count, "500",
                          "how many small calls of a process on a file must come straight after another"}},
          .make = make_detector<SmallIo>};
}

}  // namespace dio::findings
