// dio-trace policy: the narrowest policy that a recorded run needed, or what another would have done to it.
#include <fmt/core.h>

#include "analysis/source.h"
#include "base/errors.h"
#include "base/escape.h"
#include "cli/command.h"
#include "cli/output/console.h"
#include "guard/dry_run.h"
#include "guard/usage.h"

namespace dio::cli {
namespace {

void warn_of_unseen_requests(const EventSource& source) {
  const TraceInfo& info = source.info();
  const TraceHealth health = source.health();
  const auto warn = [](std::string_view why) { say(fmt::format("{}, so the run may have needed more", why)); };
  warn_of_gaps(health);
  if (!health.complete() || health.lost.total() != 0 || !info.stop_reason.empty())
    warn("part of the run is missing from the trace");
  if (!info.filter.empty()) warn("the trace was recorded with " + printable(info.filter));
  if (!info.targets.empty()) warn("the trace is of processes that were already running");
}

Result<int> propose(EventSource& source, bool limits_directories) {
  std::vector<guard::Usage> parts(source.workers());
  DIO_TRY(source.each_batch([&](size_t worker, const EventBatch& batch) {
    for (const Event& event : batch.events) parts[worker].add(event);
  }));
  guard::Usage usage;
  DIO_TRY(source.each_in_flight([&](const Event& event) { usage.add(event); }));
  for (const guard::Usage& part : parts) usage.add(part);
  DIO_TRY(print(usage.policy(limits_directories)));
  warn_of_unseen_requests(source);
  for (const std::string& sentence : usage.warnings()) say(sentence);
  return 0;
}

Result<int> try_out(EventSource& source, const std::string& path) {
  DIO_ASSIGN(guard::Policy policy, guard::read_policy(path));
  guard::DryRun dry_run(std::move(policy));
  DIO_TRY(source.each_in_time_order([&](const Event& event) {
    dry_run.add(event);
    return true;
  }));
  DIO_TRY(source.each_in_flight([&](const Event& event) { dry_run.add(event); }));
  DIO_TRY(print(dry_run.report()));
  warn_of_unseen_requests(source);
  return dry_run.stopped() != 0 ? kGateFailed : 0;
}

Result<int> run(const Settings& settings) {
  DIO_ASSIGN(const auto source, open_trace(settings.trace_path()));
  return settings.has("dry-run") ? try_out(*source, settings.text("dry-run"))
                                 : propose(*source, settings.is_on("directories"));
}

}  // namespace

Command policy_command() {
  return {.name = "policy",
          .operands = "[FILE]",
          .summary = "Print the narrowest io_uring policy that a recorded run needed, for record --guard.",
          .groups = {{"Options",
                      {{"directories", 0, "", "also deny requests outside the directories that the run used"},
                       {"dry-run", 0, "POLICY",
                        "instead, report what this policy would have stopped; exit with 3 if anything"}}}},
          .run = run};
}

}  // namespace dio::cli
