#include "analysis/findings/report.h"

#include <sys/mman.h>

#include <algorithm>
#include <bitset>
#include <deque>
#include <mutex>
#include <utility>

#include "analysis/findings/call_sites.h"
#include "analysis/findings/collector.h"
#include "analysis/wait_output.h"
#include "analysis/wait_story.h"
#include "base/errors.h"
#include "base/text.h"

namespace dio {
namespace {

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
    Running& running = running_.emplace_back(Running{spec, Collector(spec, options_.accepted)});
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
    if (selected && event.has(Event::kUnfinished)) report_.unfinished_ns += storage_time(event);
    if (event.sequence == report_.info.trigger_event && event.file != nullptr) trigger_path_ = event.file->path;
    const auto& by_action = selected ? for_selected_ : for_unselected_;
    for (Step& step : std::span(steps_).first(steps_of(event, steps_))) {
      step.selected = selected;
      state_.resolve(step);
      for (Detector* detector : by_action[static_cast<size_t>(step.action)]) detector->see(step);
      state_.apply(step);
      count_blind_spots(step);
      if (step.action == Action::sync) programs_that_sync_[slot_of(step.kind)] = true;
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
    context_.run_ns = elapsed_ns(report_.span.from_ns, report_.span.to_ns);
    std::vector<Finding> all;
    for (Running& running : running_) {
      running.detector->finish();
      for (Finding& finding : running.collector.take()) all.push_back(settle(running.spec, std::move(finding)));
    }
    for (const Finding& finding : all) {
      if (finding.id == kTimeSpent && finding.time_ns > report_.largest_cost.time_ns) report_.largest_cost = finding;
      if (!is_explained(finding, all)) (finding.accepted ? report_.accepted : report_.findings).push_back(finding);
    }
    std::ranges::sort(report_.findings, [&](const Finding& one, const Finding& other) {
      return nearness(one) != nearness(other) ? nearness(one) > nearness(other) : is_worse(one, other);
    });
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

  Finding settle(const DetectorSpec& spec, Finding finding) {
    finding.is_about_data = spec.is_about_data;
    finding.share = stats::share_of(finding.time_ns, context_.run_ns);
    if (spec.is_judged_by_time && !context_.is_costly(finding.time_ns)) finding.severity = Severity::info;
    if (finding.files >= spec.files_of_a_choice && programs_that_sync_[slot_of(finding.culprits.example.kind)])
      finding.severity = Severity::info;
    if (spec.is_judged_by_time && finding.time_ns != 0) {
      finding.advice += fmt::format(" That can save at most {} in calls{}.", format_duration(finding.time_ns),
                                    finding.share >= 0.01 && finding.share <= 1
                                        ? fmt::format(", {} of the run", format_share(finding.share))
                                        : "");
    }
    if (spec.relies_on_absence) finding.caveat = report_.gaps.caveat(spec.sees_unselected, finding.may_predate);
    finding.call_site = call_sites_.find(finding);
    return finding;
  }

  // To a snapshot's trigger.
  int nearness(const Finding& finding) const {
    if (std::ranges::count(finding.evidence, report_.info.trigger_event, &EventRef::sequence) != 0) return 2;
    return !trigger_path_.empty() && (finding.path == trigger_path_ || finding.example == trigger_path_) ? 1 : 0;
  }

  size_t slot_of(uint32_t kind) const { return program_of(kind) % programs_that_sync_.size(); }

  // A cost needs no finding of its own if another names most of it, and why.
  static bool is_explained(const Finding& cost, std::span<const Finding> all) {
    return cost.id == kTimeSpent && std::ranges::any_of(all, [&](const Finding& other) {
             return other.id != kTimeSpent && other.severity >= std::max(cost.severity, Severity::warning) &&
                    other.time_ns >= cost.time_ns / 2 &&
                    program_of(other.culprits.example.kind) == program_of(cost.culprits.example.kind) &&
                    (is_within(other.path, cost.path) || is_within(cost.path, other.path) ||
                     directory_of(cost.path) == directory_of(other.path));
           });
  }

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
  std::bitset<1 << 16> programs_that_sync_;
  std::string trigger_path_;
  bool saw_any_ = false;
  std::array<Step, 2> steps_;
};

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
    return !options.stop.stop_requested();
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
  std::vector<int64_t> times;
  for (const Finding& finding : report.findings) {
    for (const EventRef& event : finding.evidence) {
      wanted.push_back(event.sequence);
      times.push_back(event.time_ns);
    }
  }
  std::ranges::sort(wanted);
  std::ranges::sort(times);
  EvidenceLines lines;
  if (wanted.empty()) return lines;
  std::mutex lock;
  DIO_TRY(source.whole().each_batch_at(times, [&](size_t, const EventBatch& batch) {
    for (const Event& event : batch.events) {
      if (!std::ranges::binary_search(wanted, event.sequence)) continue;
      const std::scoped_lock held(lock);
      lines[event.sequence] = describe(event);
    }
  }));
  return lines;
}

}  // namespace dio
