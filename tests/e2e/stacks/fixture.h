// Records programs with the real dio-trace, and reads their stacks back.
#pragma once

#include <functional>

#include "analysis/source.h"
#include "support/cli/fixture.h"

namespace dio::test {

class Stacks : public Recording {
 protected:
  Finished record(const Words& command, const Words& options = {}, const Words& environment = {}) const;
  void each_event(const std::function<void(const Event&)>& visit) const;
  // The stacks of the calls with this name, each as its frames read, innermost first, with " < " between them.
  Words stacks_of(std::string_view call) const;
  // The lines of `flame --format folded`, and their values.
  std::map<std::string, uint64_t> folded(const std::string& measure) const;
  // Copies a program into the scratch folder.
  std::string copy_in(const std::string& program, const std::string& name) const;

  const std::string callers = build_path("tests/bin/stack_callers");
};

// Of the lines that have this frame.
uint64_t sum_under(const std::map<std::string, uint64_t>& lines, const std::string& frame);

}  // namespace dio::test
