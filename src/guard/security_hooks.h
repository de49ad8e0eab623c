// A policy's rules in the kernel's security hooks: the programs of bpf/guard.bpf.c, attached and pinned.
#pragma once

#include <memory>
#include <span>

#include "guard/anchors.h"
#include "guard/pins.h"

namespace dio::guard {

// Loads and attaches the programs with no rule, to see whether this kernel runs them.
Result<> check_security_hooks();

class SecurityHooks {
 public:
  // Guards nothing until `adopt`. This forks, so call it before starting any thread.
  static Result<std::unique_ptr<SecurityHooks>> start(std::span<const capture::RequestRule> rules,
                                                      const capture::Targets& targets);

  // Guards these processes and those in the targets' cgroups, with their threads and descendants.
  Result<> adopt(std::span<const uint32_t> processes) const;
  // Without this, the rules hold until the last guarded task has ended.
  void lift() const { pins_.remove(); }

  capture::GuardMaps maps() const;
  const std::vector<Error>& warnings() const { return anchors_.warnings(); }

 private:
  SecurityHooks(std::shared_ptr<dio_lsm> skeleton, Anchors anchors, Pins pins)
      : skeleton_(std::move(skeleton)), anchors_(std::move(anchors)), pins_(std::move(pins)) {}
  Result<> walk_tasks(uint32_t process) const;

  std::shared_ptr<dio_lsm> skeleton_;
  Anchors anchors_;
  Pins pins_;
};

}  // namespace dio::guard
