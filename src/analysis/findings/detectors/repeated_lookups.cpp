// A process looks the same names up, or lists the same directories, again and again.
#include "analysis/findings/detector.h"
#include "analysis/stats/distinct_count.h"

namespace dio::findings {
namespace {

class RepeatedLookups final : public Detector {
 public:
  using Detector::Detector;

  void see(const Step& step) override {
    const bool lists = step.action == Action::other && step.event->call->name.starts_with("getdents");
    // stat on a descriptor looks no name up.
    if (!step.ok ||
        (!lists && (step.action != Action::lookup || step.file == nullptr || step.file->type != FileType::unknown)))
      return;
    const std::string_view path = step.path();
    if (path.empty() || is_within(path, "/proc") || is_within(path, "/sys")) return;
    Walk& walk = walks_.get(step.thread().pid, 2 * kNameBytes);
    walk.calls.add(step);
    if (lists && step.event->ret != 0) return;
    walk.names.add(key_of(path));
    // The first are the runtime's, from all over the machine.
    if (++walk.visits > min_count_ / 2) walk.common.add(path);
    if (walk.visits == min_count_) walk.process = step.process_label();
  }

 private:
  struct Walk {
    MatchedCalls calls;
    uint64_t visits = 0;  // a listing counts once
    stats::DistinctCount names;
    CommonPath common;
    std::string process;
  };

  void judge(const Walk& walk) {
    const uint64_t names = std::max<uint64_t>(walk.names.estimate(), 1);
    if (walk.visits < min_count_ || walk.visits / names < min_times_) return;
    report({
        .path = walk.common.path,
        .message = fmt::format("{} looked up or listed about {} {} times, which is {} times each. That took {}.",
                               walk.process, format_count(names, "name"), format_count(walk.visits),
                               format_count(walk.visits / names), format_duration(walk.calls.time_ns)),
        .advice = "Walk the files once and keep the result up to date, in the program or with inotify.",
        .evidence = {walk.calls.previous, walk.calls.last},
        .time_ns = walk.calls.time_ns - walk.calls.time_ns / (walk.visits / names),
        .figures = {{"lookups", walk.visits}, {"names", names}},
    });
  }

  const uint64_t min_count_ = threshold("repeated-lookups-count", 1);
  const uint64_t min_times_ = threshold("repeated-lookups-times", 2);
  Table<Walk> walks_{this, &RepeatedLookups::judge};  // by pid
};

}  // namespace

DetectorSpec repeated_lookups() {
  using enum Threshold::Unit;
  return {.id = "repeated-lookups",
          .actions = {Action::lookup, Action::other},
          .is_judged_by_time = true,
          .thresholds = {{"repeated-lookups-count", count, "5000",
                          "how many lookups and listings of a process must succeed"},
                         {"repeated-lookups-times", count, "10", "how many of them each name must get on average"}},
          .make = make_detector<RepeatedLookups>};
}

}  // namespace dio::findings
