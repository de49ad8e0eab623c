#include "analysis/wait_story.h"

#include <fmt/core.h>

#include "analysis/state/state_model.h"
#include "analysis/stats/wait_totals.h"
#include "base/text.h"
#include "base/units.h"

namespace dio {

std::optional<Wait> main_wait(const Event& event) {
  const Waits waits = waits_of(event);
  const auto main = waits.main();
  return main && waits[*main] >= running_ns(event) ? main : std::nullopt;
}

uint64_t storage_time(const Event& event) {
  std::array<Step, 2> steps;
  steps_of(event, steps);
  if (!steps[0].on_storage || (event.file != nullptr && is_synthetic(*event.file))) return 0;
  const uint64_t time_ns = working_time(event);
  return time_ns - std::min(time_ns, has_waits(event) ? waits_of(event).total(Resource::elsewhere) : 0);
}

std::string describe_waits(const Event& event) {
  stats::WaitTotals waits;
  waits.add(waits_of(event));
  std::vector<std::string> parts;
  for (const Wait wait : waits.ranked()) {
    if (parts.empty() || waits.time[wait] >= event.duration_ns / 10)
      parts.push_back(fmt::format("{} {}", format_duration(waits.time[wait]), reason_of(wait).phrase));
  }
  if (parts.empty()) return {};
  std::string text = "It waited " + join(parts, " and ");
  const Argument* site = event.find(Arg::wait_site);
  if (site != nullptr && reason_of(waits.ranked().front()).resource != Resource::cpu)
    text += fmt::format(", in {}", site->text);
  if (const std::string blocker = blocker_of(event); !blocker.empty())
    text += fmt::format(", until {} released a lock", blocker);
  if (!main_wait(event) && event.call->source != Source::io_uring)
    text += fmt::format(", and ran for {}", format_duration(running_ns(event)));
  return text + ".";
}

}  // namespace dio
