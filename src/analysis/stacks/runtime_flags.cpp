#include "analysis/stacks/runtime_flags.h"

#include <algorithm>

#include "model/stacks.h"

namespace dio {

void RuntimeFlags::add(const Event& event, const Stack& stack) {
  constexpr size_t kMaxPrograms = 1024;
  const auto [verdict, fresh] = verdicts_.try_emplace(&stack);
  if (fresh) verdict->second = {call_site(stack) != nullptr, missing_runtime_flag(stack)};
  const auto [has_site, flag] = verdict->second;
  const std::string name(event.thread->process_name);
  if (programs_.size() == kMaxPrograms && !programs_.contains(name)) return;
  const double time_ns = static_cast<double>(event.duration_ns) * event.stack_weight;
  if (has_site) programs_[name].named_ns += time_ns;
  if (!flag.empty()) programs_[name].unnamed_ns[flag] += time_ns;
}

std::vector<std::string_view> RuntimeFlags::missing() const {
  std::vector<std::string_view> flags;
  for (const auto& [name, program] : programs_) {
    const auto most = std::ranges::max_element(program.unnamed_ns, {}, [](const auto& entry) { return entry.second; });
    if (most != program.unnamed_ns.end() && most->second > program.named_ns &&
        std::ranges::count(flags, most->first) == 0)
      flags.push_back(most->first);
  }
  return flags;
}

}  // namespace dio
