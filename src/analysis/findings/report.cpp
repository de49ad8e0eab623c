#include "analysis/findings/report.h"

#include <sys/mman.h>

#include <algorithm>
#include <deque>
#include <mutex>
#include <utility>

#include "analysis/findings/call_sites.h"
#include "analysis/findings/detector.h"
#include "analysis/trace_facts.h"
#include "base/errors.h"
#include "base/text.h"

namespace dio {
namespace {

// Gathers one detector's findings in bounded memory, and groups those of many files by directory.
class Collector {
 public:
  Collector(std::string_view id, std::span<const Acceptance> accepted) : id_(id), accepted_(accepted) {}

  void add(Finding finding) {
    finding.id = id_;
    finding.accepted = std::ranges::any_of(accepted_, [&](const Acceptance& each) { return each.covers(finding); });
    std::erase_if(finding.evidence, std::logical_not{});
    if (!finding.evidence.empty() && std::ranges::none_of(finding.evidence, &EventRef::selected)) return;
    if (!finding.culprits.example && !finding.evidence.empty()) finding.culprits.example = finding.evidence.back();
    std::ranges::sort(finding.evidence, {},
                      [](const EventRef& event) { return std::tie(event.time_ns, event.sequence); });
    const auto repeats = std::ranges::unique(finding.evidence, {}, &EventRef::sequence);
    finding.evidence.erase(repeats.begin(), repeats.end());
    insert(std::move(finding), false);
    if (findings_.size() > kMaxHeld) shrink_to(kMaxHeld / 2);
  }

  std::vector<Finding> take() {
    while (group_siblings(kMinInGroup)) {
    }
    shrink_to(kMaxShown);
    std::vector<Finding> all;
    for (auto& [key, finding] : findings_) {
      if (finding.files == 1 && !finding.example.empty()) finding.path = std::exchange(finding.example, {});
      all.push_back(std::move(finding));
    }
    findings_.clear();
    return all;
  }

 private:
  using Key = std::tuple<bool, Severity, std::string, std::optional<Resource>>;  // accepted, severity, path, cause
  static constexpr size_t kMaxHeld = 1024;
  static constexpr size_t kMaxShown = 12;
  static constexpr size_t kMinInGroup = 4;

  static size_t depth_of(std::string_view path) {
    return path.size() <= 1 ? 0 : static_cast<size_t>(std::ranges::count(path, '/'));
  }

  // A merged finding keeps the text of the part that was worse at the time.
  void insert(Finding finding, bool other_files) {
    const auto cause = finding.wait ? std::optional(reason_of(*finding.wait).resource) : std::nullopt;
    const auto [entry, added] = findings_.try_emplace(Key{finding.accepted, finding.severity, finding.path, cause});
    Finding& held = entry->second;
    if (added) {
      held = std::move(finding);
      return;
    }
    const auto each = [](const Finding& some) {
      return std::tuple(some.bytes_at_risk / some.cases, some.time_ns / some.cases);
    };
    if (each(finding) > each(held)) std::swap(finding, held);
    held.bytes_at_risk += finding.bytes_at_risk;
    held.time_ns += finding.time_ns;
    held.cases += finding.cases;
    held.files = other_files ? held.files + finding.files : std::max(held.files, finding.files);
  }

  // Moves findings up to their directory where at least `min` of them share one, the deepest such ones only, so that a
  // group is as narrow as it can be. Returns whether any moved.
  bool group_siblings(size_t min) {
    const auto parent_key = [](const Key& key) {
      return Key{std::get<0>(key), std::get<1>(key), directory_of(std::get<2>(key)), std::get<3>(key)};
    };
    std::map<Key, size_t> siblings;
    for (const auto& [key, finding] : findings_) {
      if (depth_of(finding.path) != 0) ++siblings[parent_key(key)];
    }
    std::erase_if(siblings, [&](const auto& entry) { return entry.second < min; });
    size_t deepest = 0;
    for (const auto& [key, count] : siblings) deepest = std::max(deepest, depth_of(std::get<2>(key)));

    std::vector<Finding> moving;
    for (auto entry = findings_.begin(); entry != findings_.end();) {
      const bool moves = depth_of(entry->second.path) == deepest + 1 && siblings.contains(parent_key(entry->first));
      if (moves) moving.push_back(std::move(entry->second));
      entry = moves ? findings_.erase(entry) : std::next(entry);
    }
    for (Finding& finding : moving) {
      if (finding.example.empty()) finding.example = finding.path;
      finding.path = std::string(directory_of(finding.path));
      insert(std::move(finding), true);
    }
    return !moving.empty();
  }

  // Files that are spread over a tree meet higher up.
  void shrink_to(size_t max) {
    while (findings_.size() > max && (group_siblings(kMinInGroup) || group_siblings(2) || group_siblings(1))) {
    }
  }

  std::string_view id_;
  std::span<const Acceptance> accepted_;
  std::map<Key, Finding> findings_;
};

// Takes each event through the state model and the detectors.
class Analyzer {
 public:
  Analyzer(Report& report, const ReportOptions& options, DeviceModel& devices)
      : report_(report), options_(options), context_{state_, devices, report_.forgotten, report_.info.start_ns} {}

  Result<> add(const DetectorSpec& spec) {
    for (const Threshold& threshold : spec.thresholds) {
      DIO_ASSIGN(const uint64_t default_value, threshold.parse(threshold.default_value));
      const auto given = options_.thresholds.find(threshold.name);
      context_.thresholds[threshold.name] = given != options_.thresholds.end() ? given->second : default_value;
    }
    Running& running = running_.emplace_back(Running{spec, Collector(spec.id, options_.accepted)});
    running.detector = spec.make(context_, std::bind_front(&Collector::add, &running.collector));
    for (size_t action = 0; action < kActions; ++action) {
      if (!spec.actions.empty() && std::ranges::count(spec.actions, static_cast<Action>(action)) == 0) continue;
      for_selected_[action].push_back(running.detector.get());
      if (spec.sees_unselected) for_unselected_[action].push_back(running.detector.get());
    }
    return {};
  }

  void see(const Event& event, bool selected) {
    if (!std::exchange(saw_any_, true)) report_.span.from_ns = event.time_ns;
    if (selected && report_.events++ == 0) report_.selected.from_ns = event.time_ns;
    if (selected) report_.selected.to_ns = event.time_ns;
    report_.span.to_ns = context_.now_ns = event.time_ns;
    if (selected && event.stack_weight != 0) call_sites_.add(event);
    const auto& by_action = selected ? for_selected_ : for_unselected_;
    for (Step& step : std::span(steps_).first(steps_of(event, steps_))) {
      step.selected = selected;
      state_.resolve(step);
      for (Detector* detector : by_action[static_cast<size_t>(step.action)]) detector->see(step);
      state_.apply(step);
      count_blind_spots(step);
    }
  }

  void see(const Sample& sample) {
    for (const Running& running : running_) running.detector->see_sample(sample);
  }

  void finish(int64_t end_ns) {
    const TraceGaps& gaps = report_.gaps;
    context_.now_ns = gaps.has_the_end ? INT64_MAX : end_ns;
    context_.all_ended = gaps.has_the_end && report_.info.targets.empty();
    context_.ended_well = context_.all_ended && report_.info.exit_status == 0 && !gaps.hides_calls;
    const std::string caveat = "This may be wrong, since " + join(gaps.reasons, ", and ") + ".";
    for (Running& running : running_) {
      running.detector->finish();
      for (Finding& finding : running.collector.take()) {
        if (running.spec.relies_on_absence && !gaps.reasons.empty()) finding.caveat = caveat;
        finding.call_site = call_sites_.find(finding);
        (finding.accepted ? report_.accepted : report_.findings).push_back(std::move(finding));
      }
    }
    std::ranges::sort(report_.findings, is_worse);
    std::ranges::sort(report_.accepted, is_worse);
    report_.stacks = call_sites_.counts();
    report_.runtime_flags = call_sites_.missing_runtime_flags();
    report_.threads = state_.threads(report_.span);
    report_.thread_count = report_.threads.size();
    for (const ThreadTime& thread : report_.threads) report_.storage_ns += thread.storage_ns;
    report_.threads.resize(std::min(report_.threads.size(), options_.threads));
    report_.threads.shrink_to_fit();
  }

 private:
  struct Running {
    const DetectorSpec& spec;
    Collector collector;
    std::unique_ptr<Detector> detector;
  };

  void count_blind_spots(const Step& step) {
    if (step.action == Action::major_faults) report_.major_faults += step.number(Arg::count);
    if (step.action != Action::map || !step.ok) return;
    ++report_.mappings;
    if ((step.number(Arg::protection) & PROT_WRITE) != 0 && (step.number(Arg::map_flags) & MAP_SHARED) != 0) {
      ++report_.writable_mappings;
    }
  }

  Report& report_;
  const ReportOptions& options_;
  StateModel state_{report_.forgotten};
  DetectorContext context_;
  CallSites call_sites_;
  std::deque<Running> running_;  // a deque, since detectors point to their collectors
  std::array<std::vector<Detector*>, kActions> for_selected_;
  std::array<std::vector<Detector*>, kActions> for_unselected_;
  bool saw_any_ = false;
  std::array<Step, 2> steps_;
};

// Of something that the recording's filter may have left out.
std::string describe_count(uint64_t count, std::string_view noun, bool complete) {
  if (complete) return format_count(count, noun);
  return count != 0 ? "at least " + format_count(count, noun) : fmt::format("no record of {}s", noun);
}

}  // namespace

Result<Report> make_report(EventSource& source, const ReportOptions& options) {
  Report report{.info = source.info()};
  DIO_ASSIGN(const std::vector<Sample> first_samples, source.whole().samples()());
  report.has_waits = !first_samples.empty();
  DeviceModel devices(source.whole().samples());
  Analyzer analyzer(report, options, devices);
  const Filter& filter = source.filter();
  const bool hides_calls = find_gaps(report.info, source.health(), filter, options.filter).hides_calls;
  for (const DetectorSpec& spec : detectors()) {
    if (spec.relies_on_absence && hides_calls) {
      report.withheld.push_back(spec.id);
    } else {
      DIO_TRY(analyzer.add(spec));
    }
  }
  DIO_TRY(source.whole().each_in_time_order([&](const Event& event) {
    report.has_waits |= has_waits(event);
    analyzer.see(event, source.selects(event));
    return true;
  }));
  DIO_TRY(devices.status());
  DIO_TRY(source.each_sample([&](const Sample& sample) { analyzer.see(sample); }));
  DIO_ASSIGN(report.samples, stats::total_samples(source, StateModel::kMaxThreads));
  report.samples.device_users.clear();
  report.samples.threads.resize(std::min(report.samples.threads.size(), options.threads));

  report.health = source.health();
  report.gaps = find_gaps(report.info, report.health, filter, options.filter);
  if (report.health.lost[Loss::overwritten] == 0) {
    if (report.info.start_ns != 0) report.span.from_ns = report.info.start_ns;
    report.span.to_ns = std::max({report.span.to_ns, report.span.from_ns, report.info.end_ns});
  }
  const int64_t end_ns = report.span.to_ns;
  report.span.from_ns =
      std::clamp(filter.from_ns.value_or(INT64_MIN), report.span.from_ns, std::max(report.span.from_ns, end_ns));
  report.span.to_ns = std::max(report.span.from_ns, std::min(filter.to_ns.value_or(end_ns), end_ns));
  analyzer.finish(end_ns);
  return report;
}

Result<EvidenceLines> describe_evidence(EventSource& source, const Report& report,
                                        const std::function<std::string(const Event&)>& describe) {
  std::vector<uint64_t> wanted;
  for (const Finding& finding : report.findings) {
    for (const EventRef& event : finding.evidence) wanted.push_back(event.sequence);
  }
  std::ranges::sort(wanted);
  EvidenceLines lines;
  if (wanted.empty()) return lines;
  std::mutex lock;
  DIO_TRY(source.whole().each_batch([&](size_t, const EventBatch& batch) {
    for (const Event& event : batch.events) {
      if (!std::ranges::binary_search(wanted, event.sequence)) continue;
      const std::scoped_lock held(lock);
      lines[event.sequence] = describe(event);
    }
  }));
  return lines;
}

std::string Report::time_verdict() const {
  const Sample& time = samples.all_threads;
  if (time.duration_ns == 0) return {};
  const uint64_t for_cpu = time.runnable_ns + time.cpu_limit_ns;
  std::string text =
      fmt::format("Threads ran for {}, and waited {} for a CPU and {} for storage", format_duration(time.running_ns),
                  format_duration(for_cpu), format_duration(time.storage_ns));
  text +=
      time.completion_ns != 0 ? fmt::format(", and {} for their requests.", format_duration(time.completion_ns)) : ".";
  const uint64_t active = stats::active_ns(time);
  if (active < 100 * kMillisecond) return text;
  // Cached I/O does not wait, so the time in calls counts too, and only a trace that has them all can give it.
  const uint64_t in_storage = std::max(time.storage_ns, storage_ns) + time.completion_ns;
  if (gaps.has_every_call && stats::share_of(in_storage, active) < 0.1) text += " This is not storage.";
  // Busy CPUs are beside the point where others were measured to hold the threads up at a device or a lock.
  const auto worst = std::ranges::find(findings, "contention", &Finding::id);
  const bool has_other_cause =
      worst != findings.end() && worst->wait && reason_of(*worst->wait).resource != Resource::cpu;
  if (has_other_cause || stats::share_of(for_cpu, active) < 1.0 / 3) return text;
  return text + (time.cpu_limit_ns > time.runnable_ns ? " Their cgroup's CPU quota held them back."
                                                      : " They were short of CPU.");
}

std::vector<std::string> Report::blind_spots() const {
  std::vector<std::string> spots;
  std::string mapped = has_waits ? "Memory-mapped I/O shows only when a page fault has to wait. "
                                 : "Memory-mapped I/O makes no system calls. ";
  mapped += fmt::format("The trace has {} of files", describe_count(mappings, "mapping", gaps.has_every_mmap));
  if (writable_mappings != 0)
    mapped += fmt::format(", {} of them shared and writable,", format_count(writable_mappings));
  spots.push_back(fmt::format("{} and {}.", mapped, describe_count(major_faults, "major fault", gaps.has_every_fault)));
  if (!has_waits)
    spots.emplace_back("The trace has no waits, so it cannot say why a call was slow, or show contention.");
  if (stacks.stored == 0 && !findings.empty()) spots.emplace_back("No call has a stack, so no finding names its code.");
  if (stacks.dropped != 0 || stacks.truncated * 20 > stacks.stored)
    spots.push_back(fmt::format("Some stacks are incomplete: {}.", describe_stacks(stacks)));
  spots.insert(spots.end(), runtime_flags.begin(), runtime_flags.end());
  if (!gaps.reasons.empty()) spots.push_back("Findings may be missing, since " + join(gaps.reasons, ", and ") + ".");
  if (!withheld.empty()) {
    const std::vector<std::string> ids(withheld.begin(), withheld.end());
    spots.push_back("These checks did not run, since they need calls that the filter leaves out: " + join(ids, ", ") +
                    ".");
  }
  if (forgotten != 0) {
    spots.emplace_back(
        "There were too many files or threads to track to the end, so a problem whose events are far apart may be "
        "missed. Narrow the report with -P.");
  }
  return spots;
}

}  // namespace dio
