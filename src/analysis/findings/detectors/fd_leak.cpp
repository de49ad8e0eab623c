// A process opens files, stops using them, and never closes them.
#include <cerrno>

#include "analysis/findings/detector.h"

namespace dio::findings {
namespace {

class FdLeak final : public Detector {
 public:
  using Detector::Detector;

  void see(const Step& step) override {
    const ProcessState& process = *step.process;
    if (process.first_emfile) return;
    if (step.action != Action::open) return judge(process, Severity::warning);
    // It may close them all on its way out, so this is the time to count.
    if (step.selected && step.failed_with(EMFILE)) judge(process, Severity::error, step.ref());
  }

  void finish() override {
    context.state.processes().for_each([&](const ProcessState& process) {
      if (!process.first_emfile) judge(process, context.all_ended ? Severity::warning : Severity::info);
    });
  }

 private:
  void judge(const ProcessState& process, Severity severity, EventRef emfile = {}) {
    size_t held = 0;
    std::vector<const DescriptorState*> idle;
    for (const auto& [fd, descriptor] : process.descriptors) {
      if (!descriptor.open || !descriptor.opened || !descriptor.opened.selected || descriptor.path.empty()) continue;
      ++held;
      if (descriptor.opens_at_last_use < process.opens) idle.push_back(&descriptor);
    }
    // Running out needs no threshold, since the limit can be lower than it.
    if (idle.empty() || idle.size() < (emfile ? held / 2 : min_count_)) return;
    std::ranges::sort(idle, {}, [](const DescriptorState* each) { return each->opened.time_ns; });

    const auto [file, on_file] = most_common(idle, [](std::string_view path) { return path; });
    const bool one_file = 2 * on_file > idle.size();
    const auto [path, on_path] = one_file ? std::pair(file, on_file) : most_common(idle, directory_of);
    // No cache of open files holds one of them many times.
    if (one_file) severity = std::max(severity, Severity::warning);
    const auto reused = static_cast<uint64_t>(std::ranges::count_if(idle, &DescriptorState::reused));
    const bool is_cache = !one_file && !emfile && is_share(reused, idle.size(), 10);
    if (is_cache) severity = Severity::info;
    report({
        .severity = severity,
        .path = std::string(path),
        .message = fmt::format("{} left {} open that it had stopped using, {} of them {}.{}", process.label,
                               format_count(idle.size(), "descriptor"), format_count(on_path),
                               one_file ? "on this file" : "in this directory",
                               emfile                       ? " An open then failed with EMFILE."
                               : is_cache                   ? " It came back to some, so they are probably a cache."
                               : severity == Severity::info ? " Its exit is not in the trace, so they may be a cache."
                                                            : ""),
        .advice = "Close each descriptor when its work is done, on error paths too. If they are a cache, bound it "
                  "well below ulimit -n.",
        .evidence = {idle.front()->opened, idle[idle.size() / 2]->opened, idle.back()->opened, emfile},
        .figures = {{"descriptors", idle.size()}},
        .culprits = {idle.back()->opened},
    });
  }

  static std::pair<std::string_view, uint64_t> most_common(const std::vector<const DescriptorState*>& descriptors,
                                                           std::string_view (*key)(std::string_view)) {
    std::map<std::string_view, uint64_t> counts;
    for (const DescriptorState* each : descriptors) ++counts[key(each->path)];
    return *std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
  }

  const uint64_t min_count_ = threshold("fd-leak-count");
};

}  // namespace

DetectorSpec fd_leak() {
  return {.id = "fd-leak",
          .actions = {Action::open, Action::exec, Action::exit},
          .relies_on_absence = true,
          .sees_unselected = true,
          .thresholds = {{"fd-leak-count", Threshold::Unit::count, "32",
                          "how many descriptors must be left open and unused"}},
          .make = make_detector<FdLeak>};
}

}  // namespace dio::findings
