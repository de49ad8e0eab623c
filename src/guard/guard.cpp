#include "guard/guard.h"

#include <fmt/core.h>
#include <sys/prctl.h>

#include <algorithm>

#include "base/errors.h"
#include "guard/coverage.h"

namespace dio::guard {

using capture::RequestRule;

Result<> check_running_targets(const Policy& policy, const capture::Targets& targets) {
  if (targets.everything || !targets.names.empty() || !targets.threads.empty()) {
    return Error{.context = "-a, --comm and --tid cannot be guarded",
                 .hint = "use -p, --cgroup, --container or --pod, or give a command after --"};
  }
  if (policy.has_list) {
    return Error{.context = "lists apply only to a command that dio-trace starts",
                 .hint = "for running processes, write rules instead; or give a command after --"};
  }
  for (size_t index = 0; index < policy.rules.size(); ++index) {
    const auto gap = policy.rules[index].action != RuleAction::log ? gap_in_hooks(policy.rules[index]) : std::nullopt;
    if (gap) return Error{fmt::format("rule {} cannot guard a running process", index + 1), gap->context, gap->hint};
  }
  return {};
}

Result<std::unique_ptr<Guard>> Guard::prepare(Policy policy, capture::Options& options) {
  std::unique_ptr<Guard> guard(new Guard(std::move(policy), options.targets));
  if (!options.targets.any()) DIO_TRY(check_environment());
  DIO_TRY(guard->start_hooks());
  if (!options.targets.any()) DIO_TRY(guard->choose_rings());
  options.rules = guard->policy_.rules;
  options.report_denials = true;
  if (guard->hooks_) options.guard_maps = guard->hooks_->maps();
  return guard;
}

Guard::~Guard() {
  if (hooks_ && targets_.any()) hooks_->lift();
}

Result<> Guard::start_hooks() {
  const auto& rules = policy_.rules;
  if (std::ranges::any_of(rules, [](const RequestRule& rule) { return hooked_opcodes(rule).any(); })) {
    auto started = SecurityHooks::start(rules, targets_);
    if (started) {
      hooks_ = *std::move(started);
    } else {
      why_no_hooks_ = started.error();
    }
  }
  for (size_t index = 0; index < rules.size(); ++index) {
    const bool kills = rules[index].action == RuleAction::kill;
    if (why_no_hooks_ && (rules[index].needs_security_hooks() || (kills && targets_.any())))
      return Error{fmt::format("the policy's rule {} cannot be enforced", index + 1), why_no_hooks_->message(),
                   why_no_hooks_->hint};
    if (kills && (!hooks_ || gap_in_hooks(rules[index]))) kills_by_tracer_ = true;
  }
  return {};
}

// Only the maker of a ring can restrict it, or check its setup flags. It can also stop making them when a rule ends.
Result<> Guard::choose_rings() {
  DIO_ASSIGN(RingMaker maker, RingMaker::create(policy_));
  if (maker.restricts_requests() || policy_.has_setup_list || kills_by_tracer_) maker_ = std::move(maker);
  return {};
}

int Guard::confine(bool no_new_privs) const {
  if (no_new_privs && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) return -1;
  const int listener = install_filter(policy_, !maker_);
  // Without CAP_SYS_ADMIN, that is the price of a filter.
  return listener < 0 && errno == EACCES && !no_new_privs ? confine(true) : listener;
}

Result<> Guard::take_command(capture::Command& command) {
  constexpr std::string_view kOnlyOne =
      "the guard needs a seccomp listener, and a process can have only one: run it outside any other";
  DIO_ASSIGN(Fd notifications, with_hint(command.take_confinement(), kOnlyOne));
  if (maker_) {
    DIO_ASSIGN(listener_, Listener::start(*maker_, std::move(notifications)));
  }
  const auto pid = static_cast<uint32_t>(command.pid());
  return hooks_ ? hooks_->adopt({&pid, 1}) : Result<>();
}

Result<> Guard::adopt_running_targets() const {
  return hooks_ && targets_.any() ? hooks_->adopt(targets_.processes) : Result<>();
}

std::vector<Error> Guard::warnings() const {
  if (hooks_) return hooks_->warnings();
  if (!why_no_hooks_ || !kills_by_tracer_) return {};
  return {
      {"a rule that kills will not stop the request that it matches", why_no_hooks_->message(), why_no_hooks_->hint}};
}

}  // namespace dio::guard
