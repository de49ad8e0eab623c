// Enforces a policy, by the means that it and this kernel call for. The steps are in the order of the functions.
#pragma once

#include "capture/command.h"
#include "guard/listener.h"
#include "guard/security_hooks.h"

namespace dio::guard {

// Fails unless the policy can be applied to these targets, which are already running.
Result<> check_running_targets(const Policy& policy, const capture::Targets& targets);

class Guard {
 public:
  // For a command, or else for the targets of `options`, to which it adds what the recording needs. Fails if the policy
  // cannot be enforced. This forks, so call it before starting any thread.
  static Result<std::unique_ptr<Guard>> prepare(Policy policy, capture::Options& options);
  // Running targets go free. A command does not.
  ~Guard();

  // A capture::Command::Confinement. With `no_new_privs`, set-user-ID programs gain nothing.
  int confine(bool no_new_privs) const;
  Result<> take_command(capture::Command& command);
  // Once the recording has started.
  Result<> adopt_running_targets() const;
  std::vector<Error> warnings() const;

  // Whether only the tracer's programs apply some rule that kills, which then cannot outlast the recording.
  bool kills_by_tracer() const { return kills_by_tracer_; }
  void refuse_new_rings() { listener_.reset(); }

 private:
  Guard(Policy policy, capture::Targets targets) : policy_(std::move(policy)), targets_(std::move(targets)) {}
  Result<> start_hooks();
  Result<> choose_rings();

  Policy policy_;
  capture::Targets targets_;
  std::unique_ptr<SecurityHooks> hooks_;  // may be null
  std::optional<Error> why_no_hooks_;     // if the rules would have gained by them
  std::optional<RingMaker> maker_;        // none if the command makes its own rings
  std::unique_ptr<Listener> listener_;
  bool kills_by_tracer_ = false;
};

}  // namespace dio::guard
