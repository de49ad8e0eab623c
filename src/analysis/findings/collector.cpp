#include "analysis/findings/collector.h"

#include "base/capped.h"

namespace dio {
namespace {

constexpr size_t kMaxHabits = 64;  // further programs share one
constexpr size_t kMaxCountedPaths = 4096;
constexpr uint32_t kAnyProgram = UINT32_MAX;

// It keeps the text of the part that is worse for each of its cases.
void merge(Finding& held, Finding more) {
  const auto each = [](const Finding& some) {
    return std::tuple(some.bytes_at_risk / some.cases, some.time_ns / some.cases);
  };
  if (each(more) > each(held)) std::swap(more, held);
  add_capped(held.bytes_at_risk, more.bytes_at_risk);
  add_capped(held.time_ns, more.time_ns);
  held.cases += more.cases;
  held.files = std::max(held.files, more.files);
}

}  // namespace

void Collector::add(Finding finding) {
  finding.id = spec_.id;
  finding.accepted = std::ranges::any_of(accepted_, [&](const Acceptance& each) { return each.covers(finding); });
  std::erase_if(finding.evidence, std::logical_not{});
  if (!finding.evidence.empty() && std::ranges::none_of(finding.evidence, &EventRef::selected)) return;
  if (!finding.culprits.example && !finding.evidence.empty()) finding.culprits.example = finding.evidence.back();
  std::ranges::sort(finding.evidence, {},
                    [](const EventRef& event) { return std::tie(event.time_ns, event.sequence); });
  const auto repeats = std::ranges::unique(finding.evidence, {}, &EventRef::sequence);
  finding.evidence.erase(repeats.begin(), repeats.end());

  const auto cause = finding.wait ? std::optional(reason_of(*finding.wait).resource) : std::nullopt;
  Key key{finding.accepted, finding.severity, cause, program_of(finding.culprits.example.kind),
          key_of(std::string_view(finding.path).substr(0, finding.path.find('/', 1)))};
  if (habits_.size() >= kMaxHabits && !habits_.contains(key))
    key = {finding.accepted, finding.severity, cause, kAnyProgram, 0};
  add_to(habits_[key], std::move(finding));
}

void Collector::add_to(Habit& habit, Finding finding) const {
  habit.common.add(finding.path);
  const uint64_t path = key_of(finding.path);
  const bool is_new =
      habit.paths.size() < kMaxCountedPaths ? habit.paths.insert(path).second : !habit.paths.contains(path);
  if (habit.merged) {
    merge(*habit.merged, std::move(finding));
    habit.merged->files += is_new ? 1 : 0;
    return;
  }
  const auto same = std::ranges::find(habit.apart, finding.path, &Finding::path);
  if (same != habit.apart.end() && spec_.files_to_merge != 0) return merge(*same, std::move(finding));
  habit.apart.push_back(std::move(finding));
  if (habit.apart.size() != spec_.files_to_merge) return;
  habit.merged = habit.apart.front();
  for (Finding& other : std::span(habit.apart).subspan(1)) merge(*habit.merged, std::move(other));
  habit.merged->files = habit.apart.size();
  habit.apart.clear();
}

std::vector<Finding> Collector::take() {
  std::vector<Finding> all;
  for (auto& [key, habit] : std::exchange(habits_, {})) {
    std::ranges::move(habit.apart, std::back_inserter(all));
    if (!habit.merged) continue;
    Finding& merged = all.emplace_back(*std::move(habit.merged));
    merged.example = std::exchange(merged.path, habit.common.path);
  }
  return all;
}

}  // namespace dio
