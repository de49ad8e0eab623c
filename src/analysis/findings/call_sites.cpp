#include "analysis/findings/call_sites.h"

#include <bit>
#include <map>

#include "model/paths.h"
#include "model/stacks.h"
#include "model/waits.h"

namespace dio {
namespace {

std::string_view path_of(const File* file) { return file != nullptr ? file->path : std::string_view(); }

struct Site {
  double cost = 0;
  const Stack* costliest = nullptr;
  double stack_cost = 0;
};

}  // namespace

void CallSites::add(const Event& event) {
  counts_.add(event);
  const Stack* stack = event.stack != nullptr ? stacks_->keep(*event.stack) : nullptr;
  if (stack == nullptr) return;
  flags_.add(event, *stack);
  const std::string_view path = path_of(event.file);
  const std::string_view path2 = path_of(event.file2);
  uint64_t key = key_of(reinterpret_cast<uintptr_t>(stack), kind_of(event));
  for (const uint64_t part :
       {key_of(path), key_of(path2), uint64_t{std::bit_floor(event.duration_ns)}, uint64_t{std::bit_floor(event.size)}})
    key = key_of(key, part);
  Calls& calls = calls_.get(key, path.size() + path2.size());
  if (calls.stack == nullptr) calls = {stack, kind_of(event), std::string(path), std::string(path2)};
  calls.max_ns = std::max(calls.max_ns, event.duration_ns);
  calls.min_size = std::min(calls.min_size, event.size);
  calls.count += event.stack_weight;
  calls.time_ns += static_cast<double>(event.duration_ns) * event.stack_weight;
  if (has_waits(event))
    calls.cpu_wait_ns +=
        static_cast<double>(std::min(waits_of(event).total(Resource::cpu), event.duration_ns)) * event.stack_weight;
  calls.bytes += static_cast<double>(event.bytes()) * event.stack_weight;
}

std::optional<CallSite> CallSites::find(const Finding& finding) {
  const Culprits& culprits = finding.culprits;
  std::vector<std::pair<const Stack*, double>> costs;
  HashMap<const Stack*, size_t> indexes;
  // Any call can be preempted, which says nothing about its code.
  const bool is_about_cpu = finding.wait && reason_of(*finding.wait).resource == Resource::cpu;
  const auto time_of = [&](const Calls& calls) { return calls.time_ns - (is_about_cpu ? 0 : calls.cpu_wait_ns); };
  calls_.for_each([&](const Calls& calls) {
    if (calls.kind != culprits.example.kind || calls.max_ns < culprits.min_ns || calls.min_size > culprits.max_size)
      return;
    if (!finding.path.empty() && !is_within(calls.path, finding.path) && !is_within(calls.path2, finding.path)) return;
    const size_t index = indexes.try_emplace(calls.stack, costs.size()).first->second;
    if (index == costs.size()) costs.emplace_back(calls.stack, 0);
    costs[index].second += calls.count + (culprits.by_count ? 0 : finding.time_ns != 0 ? time_of(calls) : calls.bytes);
  });

  // A stack that never leaves the runtime has no site, and can still be the costliest.
  std::map<std::string, Site> sites;
  double total = 0;
  for (const auto& [stack, cost] : costs) {
    const Frame* frame = call_site(*stack);
    Site& site = sites[frame != nullptr ? describe_frame(*frame) : ""];
    site.cost += cost;
    total += cost;
    if (cost > site.stack_cost) std::tie(site.costliest, site.stack_cost) = std::pair(stack, cost);
  }
  const auto most = std::ranges::max_element(sites, {}, [](const auto& entry) { return entry.second.cost; });
  if (most == sites.end() || most->first.empty()) return std::nullopt;
  const Site& site = most->second;
  return CallSite{{stacks_, site.costliest}, call_site(*site.costliest), site.cost / total};
}

}  // namespace dio
