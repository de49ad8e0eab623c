// Where the time went, whether or not a pattern fits: each program's time by activity, directory and wait.
#include <fcntl.h>

#include "analysis/findings/detector.h"
#include "analysis/stats/directories.h"
#include "analysis/stats/distinct_count.h"
#include "analysis/stats/sample_totals.h"
#include "analysis/stats/top_table.h"
#include "analysis/wait_output.h"
#include "base/capped.h"

namespace dio::findings {
namespace {

enum class Activity : uint8_t { reading, writing, syncing, looking_up, changing, locking };

struct Words {
  std::string_view doing;
  std::string_view noun;  // of what it does that to
  std::string_view advice;
};
constexpr auto kWords = std::to_array<Words>({
    {"reading", "file",
     "Read less: look for what makes the program read these files, such as a cache or an index that is out of date."},
    {"writing", "file", "Write less, or in fewer and larger files."},
    {"syncing", "file",
     "Let one sync cover more work: commit in groups, in one transaction or from more clients at once. Or use a device "
     "that syncs faster."},
    {"looking up", "name", "Have the program visit fewer names, as by excluding the directories above."},
    {"creating, renaming and deleting", "name", "Use fewer files, or keep them from one run to the next."},
    {"locking", "file", "Take the lock less often, and hold it for less time."},
});
constexpr std::string_view kColdAdvice =
    "The files were not in the page cache. Read fewer of them at this point, load them beforehand, or keep them in "
    "fewer, larger files.";

// An open, and what follows on its descriptor, belong to what the file was opened for.
Activity activity_of(const Step& step) {
  using enum Action;
  const Event& event = *step.event;
  const bool is_directory = step.file != nullptr && step.file->type == FileType::dir;
  if (step.action == sync || step.action == sync_all || event.call->name == "sync_file_range") return Activity::syncing;
  if (event.transfer() != Transfer::none)
    return event.transfer() == Transfer::read ? Activity::reading : Activity::writing;
  if (lock_request(step)) return Activity::locking;
  if (step.action == rename || step.action == link || step.action == unlink) return Activity::changing;
  if (step.action == truncate || event.call->name == "fallocate") return Activity::writing;
  if (step.action == open) {
    if (!step.ok || is_directory) return Activity::looking_up;
    return (step.open_flags & (O_ACCMODE | O_CREAT)) == O_RDONLY ? Activity::reading : Activity::writing;
  }
  if (step.descriptor != nullptr && step.file_state != nullptr)
    return (step.descriptor->flags & O_ACCMODE) == O_RDONLY ? Activity::reading : Activity::writing;
  const std::string_view name = event.call->name;
  const bool asks = step.action == lookup || is_directory || name.find("get") != std::string_view::npos ||
                    name.find("stat") != std::string_view::npos || name.find("list") != std::string_view::npos;
  return asks || step.action != other ? Activity::looking_up : Activity::changing;
}

struct Time {
  uint64_t ns = 0;

  uint64_t weight() const { return ns; }
  void merge(const Time& other) { add_capped(ns, other.ns); }
};

class TimeSpent final : public Detector {
 public:
  using Detector::Detector;

  void see(const Step& step) override {
    const Event& event = *step.event;
    if (!step.on_storage || !step.first ||
        (step.file_state != nullptr ? step.file_state->synthetic : step.file == nullptr && step.fd))
      return;
    const Activity activity = activity_of(step);
    Cost* cost = cost_of(step, activity);
    uint64_t time_ns = event.has(Event::kUnfinished) && blocks_thread(*event.call) ? event.duration_ns : step.own_ns();
    // Requests overlap, so each counts only for the time that it adds.
    if (!blocks_thread(*event.call) && time_ns != 0) {
      time_ns = std::min(time_ns, elapsed_ns(cost->busy_until_ns, event.end_ns()));
      cost->busy_until_ns = std::max(cost->busy_until_ns, event.end_ns());
    }
    ++cost->calls;
    cost->tid = step.thread().tid;
    add_capped(cost->time_ns, time_ns);
    add_capped(cost->bytes, step.bytes);
    add_capped(cost->disk_bytes, event.disk_read_bytes);
    if (event.disk_read_bytes != 0) add_capped(cost->disk_ns, time_ns);
    if (has_waits(event) && blocks_thread(*event.call)) cost->waits.merge(waits_of(event));
    Call& call = cost->by_call[event.call->id % cost->by_call.size()];
    add_capped(call.time_ns, time_ns);
    if (time_ns >= call.max_ns)
      std::tie(call.max_ns, call.longest, call.name) = std::tuple(time_ns, step.ref(), event.call->name);
    if (!step.path().empty()) add_to_path(*cost, step, time_ns);
  }

  void see_sample(const Sample& sample) override {
    for (auto& [key, cost] : costs_) {
      if (sample.kind != Sample::Kind::thread || sample.tid != cost->tid) continue;
      add_capped(cost->sampled_ns, sample.duration_ns);
      add_capped(cost->asleep_ns, sample.asleep_ns);
    }
  }

  void finish() override {
    std::vector<const Cost*> ranked;
    for (const auto& [key, cost] : costs_) ranked.push_back(cost.get());
    std::ranges::sort(ranked, std::greater(),
                      [](const Cost* cost) { return std::tie(cost->time_ns, cost->program, cost->activity); });
    for (const Cost* cost : std::span(ranked).first(std::min(ranked.size(), kMaxReported))) {
      if (cost->time_ns != 0 && context.is_costly(cost->time_ns)) judge(*cost);
    }
  }

 private:
  static constexpr size_t kMaxCosts = 256;
  static constexpr size_t kMaxReported = 3;
  static constexpr uint64_t kManySyncs = 500;

  struct Call {
    uint64_t time_ns = 0;
    uint64_t max_ns = 0;
    EventRef longest;
    std::string_view name;
  };

  // Of one program and activity.
  struct Cost {
    std::string program;
    Activity activity{};
    uint64_t calls = 0;
    uint64_t time_ns = 0;
    uint64_t bytes = 0;
    uint64_t disk_bytes = 0;
    uint64_t disk_ns = 0;  // of the calls that read from the device
    int64_t busy_until_ns = 0;
    uint32_t tid = 0;         // of the last call
    uint64_t sampled_ns = 0;  // of that thread
    uint64_t asleep_ns = 0;
    Waits waits;
    std::array<Call, 251> by_call;
    stats::DistinctCount paths;
    TopTable<std::string, Time> directories{4096};
    // Most calls are on the file of the one before, or at least in its directory, which spares the table.
    std::string path;
    std::string directory;
    uint64_t pending_ns = 0;  // of that directory
    // A majority vote by time. `lead_ns` is at most the file's time.
    std::string main_file;
    uint64_t lead_ns = 0;
    bool is_on_main_file = false;

    void settle() {
      if (!directory.empty()) directories[directory].merge({std::exchange(pending_ns, 0)});
    }
  };

  // When there are too many programs, a new one takes the place of the one that has cost least.
  Cost* cost_of(const Step& step, Activity activity) {
    const uint64_t key = uint64_t{program_of(step.kind)} << 8 | (1 + static_cast<uint64_t>(activity));
    if (std::exchange(last_key_, key) == key) return last_cost_;
    if (const auto known = costs_.find(key); known != costs_.end()) return last_cost_ = known->second.get();
    if (costs_.size() == kMaxCosts)
      costs_.erase(std::ranges::min_element(costs_, {}, [](const auto& entry) { return entry.second->time_ns; }));
    return last_cost_ =
               (costs_[key] = std::make_unique<Cost>(Cost{std::string(step.thread().process_name), activity})).get();
  }

  static void add_to_path(Cost& cost, const Step& step, uint64_t time_ns) {
    if (cost.path != step.path()) {
      cost.path = step.path();
      cost.paths.add(key_of(cost.path));
      cost.is_on_main_file = cost.path == cost.main_file;
      if (const std::string_view directory = stats::directory_for(*step.file); directory != cost.directory) {
        cost.settle();
        cost.directory = directory;
      }
    }
    add_capped(cost.pending_ns, time_ns);
    if (cost.is_on_main_file) return add_capped(cost.lead_ns, time_ns);
    cost.is_on_main_file = time_ns > cost.lead_ns;
    cost.lead_ns = cost.is_on_main_file ? time_ns - cost.lead_ns : cost.lead_ns - time_ns;
    if (cost.is_on_main_file) cost.main_file = cost.path;
  }

  void judge(Cost cost) {
    cost.settle();
    stats::DirectoryTree<Time> tree;
    for (const auto& [directory, time] : cost.directories.top(cost.directories.size())) tree.add(directory, time);
    const bool is_one_file = cost.lead_ns > cost.time_ns / 10 * 8;
    const Call& call = *std::ranges::max_element(cost.by_call, {}, &Call::time_ns);
    cost.waits[Wait::cpu] = cost.waits[Wait::cpu_limit] = 0;
    const auto wait = cost.waits.total() >= cost.time_ns / 3 ? cost.waits.main() : std::nullopt;
    // These waits are no part of doing the work.
    const bool is_held_up =
        wait && (reason_of(*wait).resource == Resource::lock || *wait == Wait::io_limit || *wait == Wait::memory);
    // A fast or virtual device can answer before the thread sleeps, which leaves no wait.
    const bool is_cold = (wait == Wait::device_read || cost.disk_ns >= cost.time_ns / 3) &&
                         (cost.activity == Activity::reading || cost.activity == Activity::looking_up);
    const Words& words = kWords[static_cast<size_t>(cost.activity)];
    const uint64_t paths = cost.paths.estimate();
    // A server commits when a client asks, and sleeps in between. A thread that never sleeps sets its own pace.
    const bool commits_in_a_loop = cost.activity == Activity::syncing && cost.calls >= kManySyncs &&
                                   cost.calls / 50 >= paths && cost.time_ns >= context.run_ns / 4 &&
                                   cost.asleep_ns < cost.sampled_ns / 50;

    Finding finding{
        .severity =
            (is_held_up && cost.time_ns >= kSecond / 2) || commits_in_a_loop ? Severity::warning : Severity::info,
        .path = is_one_file              ? cost.main_file
                : tree.bulk() != nullptr ? tree.bulk()->first
                                         : "",
        .message = fmt::format("{} spent {} {} {}, in {}. The {} calls took {} of that.", cost.program,
                               format_duration(cost.time_ns), words.doing,
                               is_one_file ? "this " + std::string(words.noun)
                                           : (paths > 20 ? "about " : "") + format_count(paths, words.noun),
                               format_count(cost.calls, "call"), call.name,
                               format_share(stats::share_of(call.time_ns, cost.time_ns))),
        .advice = std::string(is_held_up || wait == Wait::dirty_limit || wait == Wait::server ? reason_of(*wait).advice
                              : is_cold                                                       ? kColdAdvice
                                                                                              : words.advice),
        .evidence = {call.longest},
        .time_ns = cost.time_ns,
        .wait = wait,
        .figures = {{"calls", cost.calls},
                    {"paths", paths},
                    {"bytes", cost.bytes},
                    {"disk_read_bytes", cost.disk_bytes}},
        .activity = words.doing};
    if (commits_in_a_loop) finding.message += " It went from one commit to the next without waiting for input.";
    if (cost.bytes != 0) finding.message += fmt::format(" It moved {}.", format_size(cost.bytes));
    if (cost.disk_bytes != 0) finding.message += fmt::format(" {} came from the device.", format_size(cost.disk_bytes));
    if (wait && wait != Wait::other)
      finding.message += fmt::format(" It waited {} {}.", format_duration(cost.waits[*wait]), reason_of(*wait).phrase);
    constexpr size_t kMaxParts = 6;
    for (const auto* part : tree.parts(is_one_file ? 0 : kMaxParts))
      finding.directories.emplace_back(part->first, part->second.total.ns);
    if (finding.directories.size() == 1 && finding.directories[0].first == finding.path) finding.directories.clear();
    report(std::move(finding));
  }

  HashMap<uint64_t, std::unique_ptr<Cost>> costs_;
  uint64_t last_key_ = 0;
  Cost* last_cost_ = nullptr;
};

}  // namespace

DetectorSpec time_spent() {
  using enum Threshold::Unit;
  return {.id = "time-spent",
          .is_judged_by_time = true,
          .files_to_merge = 0,
          .thresholds = {{"time-spent-share", percent, "10%",
                          "the share of the run that a cost must reach, also to make another finding a warning"},
                         {"time-spent-min", duration, "5ms", "by how much it must exceed that share"}},
          .make = make_detector<TimeSpent>};
}

}  // namespace dio::findings
