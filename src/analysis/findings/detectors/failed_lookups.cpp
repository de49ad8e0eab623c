// A process keeps looking up files that do not exist.
#include <fcntl.h>
#include <cerrno>

#include "analysis/findings/detector.h"

namespace dio::findings {
namespace {

// It counts by process, so the few dozen misses of each program's loader and locale never add up.
class FailedLookups final : public Detector {
 public:
  using Detector::Detector;

  void see(const Step& step) override {
    const bool looks = step.action == Action::open || step.action == Action::lookup;
    if (looks && (step.failed_with(ENOENT) || step.failed_with(ENOTDIR))) return miss(step);
    if (!step.ok || step.action == Action::lookup) return;
    const bool creates = step.action == Action::open    ? (step.open_flags & O_CREAT) != 0
                         : step.action == Action::other ? step.event->call->category == Category::directory
                                                        : true;
    if (creates) excuse(step, step.event->file2 != nullptr ? step.event->file2->path : step.path());
  }

 private:
  // A program that waits for a file by a timer wastes too little to report.
  static constexpr uint64_t kPauseNs = 50 * kMillisecond;

  struct Misses {
    MatchedCalls all;
    uint64_t blamed = 0;
    CommonPath common;
    std::string process;
    bool enotdir = false;  // some failed with that, and not with ENOENT
  };
  // One last component, in whichever directories.
  struct Name {
    uint64_t key = 0;
    uint64_t rank = 0;  // its count, and that of the names whose place it took
    MatchedCalls calls;
    CommonPath common;
    std::string text;
  };
  struct Process {
    Misses misses;
    uint64_t max_in_directory = 0;
    std::array<Name, 4> names;  // the most missed
  };

  // A recently missed name. The key is its last component, since the open that creates it has its links resolved.
  struct Missed {
    uint64_t name = 0;
    uint64_t directory = 0;
    uint64_t blamed = 0;
  };

  static uint64_t name_key(const Step& step, std::string_view path) {
    return key_of(key_of(path.substr(path.rfind('/') + 1)), step.thread().pid);
  }
  static uint64_t directory_key(const Step& step, std::string_view path) {
    return key_of(key_of(directory_of(path)), step.thread().pid);
  }

  void miss(const Step& step) {
    const std::string_view path = step.path();
    // Processes come and go under whoever lists /proc.
    if (path.empty() || is_within(path, "/proc") || is_within(path, "/sys")) return;
    Process& process = processes_.get(step.thread().pid, 5 * path.size());
    const uint64_t key = directory_key(step, path);
    Misses& directory = directories_.get(key, path.size());
    const uint64_t blame = process.misses.all.count == 0 || process.misses.all.is_followed_by(step, kPauseNs) ? 1 : 0;
    for (Misses* misses : {&process.misses, &directory}) {
      misses->all.add(step);
      misses->common.add(path);
      misses->blamed += blame;
      misses->enotdir = misses->enotdir || step.failed_with(ENOTDIR);
      if (misses->blamed >= min_count_ && misses->process.empty()) misses->process = step.process_label();
    }
    const uint64_t name = name_key(step, path);
    count_name(process, name, step);
    Missed& missed = missed_[name % missed_.size()];
    if (missed.name != name || missed.directory != key) missed = {.name = name, .directory = key};
    // Only a lookup or two before creating a file is excused, not a wait for it.
    missed.blamed = std::min<uint64_t>(missed.blamed + blame, 3);
    process.max_in_directory = std::max(process.max_in_directory, directory.blamed);
  }

  static void count_name(Process& process, uint64_t key, const Step& step) {
    Name& name = *std::ranges::min_element(process.names, {},
                                           [&](const Name& each) { return std::pair(each.key != key, each.rank); });
    if (name.key != key) name = {.key = key, .rank = name.rank};
    ++name.rank;
    name.calls.add(step);
    // Most names are missed only once, and then cost no copy.
    if (name.calls.count == 2) name.text = step.path().substr(step.path().rfind('/') + 1);
    if (name.calls.count >= 2) name.common.add(step.path());
  }

  // cp and git make sure that a name is free before they take it.
  void excuse(const Step& step, std::string_view path) {
    const uint64_t name = name_key(step, path);
    Missed& missed = missed_[name % missed_.size()];
    if (missed.name != name) return;
    const uint64_t excused = std::exchange(missed.blamed, 0);
    Process* process = processes_.find(step.thread().pid);
    for (Misses* misses : {process != nullptr ? &process->misses : nullptr, directories_.find(missed.directory)}) {
      if (misses != nullptr) misses->blamed -= std::min(misses->blamed, excused);
    }
  }

  void judge_directory(const Misses& misses) {
    if (misses.blamed < min_count_) return;
    if (misses.common.several) {
      report_case(misses, "names in this directory",
                  "List the directory once and look names up in memory, or take it off the search path.");
    } else {
      report_case(misses, "this path",
                  "Remember that it is missing, or wait for it with inotify instead of asking again.");
    }
  }

  void judge_process(const Process& process) {
    if (process.max_in_directory >= min_count_ || process.misses.blamed < 2 * min_count_) return;
    const Name& name = *std::ranges::max_element(process.names, {}, [](const Name& each) { return each.calls.count; });
    if (!is_share(name.calls.count, process.misses.all.count, 50) || name.text.empty()) {
      return report_case(process.misses, "names in several directories below this one",
                         "Shorten the search path, and put first the directories where most names are found.");
    }
    Misses bulk = process.misses;
    std::tie(bulk.all, bulk.common) = std::tie(name.calls, name.common);
    report_case(bulk, name.text + " in directories below this one",
                "The program looks for this name in each directory that it visits. Have it remember where the name is "
                "missing, turn off what needs it, or give it fewer directories.");
  }

  void report_case(const Misses& misses, std::string_view what, std::string advice) {
    const MatchedCalls& all = misses.all;
    report({
        .path = misses.common.path,
        .message = fmt::format("{} of {} by {} failed with {} in {}. The failed calls took {}.",
                               format_count(all.count, "lookup"), what, misses.process,
                               misses.enotdir ? "ENOENT or ENOTDIR" : "ENOENT", format_duration(all.span_ns()),
                               format_duration(all.time_ns)),
        .advice = std::move(advice),
        .evidence = {all.previous, all.last},  // the first are the loader's
        .time_ns = all.time_ns,
        .figures = {{"lookups", all.count}},
    });
  }

  const uint64_t min_count_ = threshold("failed-lookups-count", 1);
  Table<Misses> directories_{this, &FailedLookups::judge_directory};  // by directory and process
  Table<Process> processes_{this, &FailedLookups::judge_process};     // by pid
  std::array<Missed, 4096> missed_{};
};

}  // namespace

DetectorSpec failed_lookups() {
  using enum Action;
  // With -Z it cannot see which names were then made.
  return {.id = "failed-lookups",
          .actions = {open, lookup, rename, link, other},
          .relies_on_absence = true,
          .is_judged_by_time = true,
          .thresholds = {{"failed-lookups-count", Threshold::Unit::count, "500",
                          "how many lookups of a process must fail in one directory; twice as many over several"}},
          .make = make_detector<FailedLookups>};
}

}  // namespace dio::findings
