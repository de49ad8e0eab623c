// A process opens and closes one file again and again, where it could keep it open.
#include <fcntl.h>

#include "analysis/findings/detector.h"

namespace dio::findings {
namespace {

// It goes by a file's tag, so a journal or a lock file that is recreated each time does not count.
class ReopenChurn final : public Detector {
 public:
  using Detector::Detector;

  void see(const Step& step) override {
    if (!step.ok || !on_real_file(step)) return;
    const uint64_t key = key_of(step.file_state->tag, step.thread().pid);
    Use* known = uses_.find(key);
    if (step.action == Action::close) {
      if (known != nullptr) known->closes.add(step);
      return;
    }
    const uint64_t flags = step.open_flags;
    if (known == nullptr) {
      FirstOpen& first = firsts_[key % firsts_.size()];
      if (first.key != key) {
        first = {key, flags};
        return first.open.add(step);
      }
      known = &uses_.get(key, kNameBytes);
      known->opens = first.open;
      known->count(first.flags);
      first = {};
    }
    Use& use = *known;
    use.count(flags);
    use.opens.add(step);
    if (use.opens.count != std::min(min_count_, min_appends_)) return;
    use.path = step.path();
    use.process = step.process_label();
  }

 private:
  struct Use {
    MatchedCalls opens;
    MatchedCalls closes;
    uint64_t to_append = 0;
    std::string path;
    std::string process;

    void count(uint64_t flags) { to_append += (flags & O_APPEND) != 0 ? 1 : 0; }
  };
  // Most files are opened once, so a first open gets only a slot that another may take.
  struct FirstOpen {
    uint64_t key = 0;
    uint64_t flags = 0;
    MatchedCalls open;
  };

  void judge(const Use& use) {
    const uint64_t opens = use.opens.count;
    // Opens without closes are reported by fd-leak.
    if ((opens < min_count_ && use.to_append < min_appends_) || !is_share(use.closes.count, opens, 50)) return;
    const bool is_log = is_share(use.to_append, opens, 50);
    const uint64_t time_ns = use.opens.time_ns + use.closes.time_ns;
    report({
        .path = use.path,
        .message =
            fmt::format("{} opened this file {} times in {}{}, and closed it again. The opens and closes took {}.",
                        use.process, format_count(opens), format_duration(use.opens.span_ns()),
                        is_log ? " to append to it" : "", format_duration(time_ns)),
        .advice = is_log ? "Keep the log open, and open it again only when it is rotated, as on SIGHUP."
                         : "Open the file once and keep the descriptor; pread and pwrite need no position.",
        .evidence = {use.opens.previous, use.closes.previous, use.opens.last, use.closes.last},
        .time_ns = time_ns,
        .figures = {{"opens", opens}},
        .culprits = {.example = use.opens.last, .by_count = true},
    });
  }

  const uint64_t min_count_ = threshold("reopen-churn-count", 2);
  const uint64_t min_appends_ = threshold("reopen-churn-appends", 2);
  std::array<FirstOpen, 8191> firsts_{};
  Table<Use> uses_{this, &ReopenChurn::judge};  // by tag and process
};

}  // namespace

DetectorSpec reopen_churn() {
  using enum Threshold::Unit;
  return {.id = "reopen-churn",
          .actions = {Action::open, Action::close},
          .is_judged_by_time = true,
          .thresholds = {{"reopen-churn-count", count, "50", "how often a process must open one file"},
                         {"reopen-churn-appends", count, "10", "how many opens with O_APPEND are enough"}},
          .make = make_detector<ReopenChurn>};
}

}  // namespace dio::findings
