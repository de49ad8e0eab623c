// Notices the programs whose own code a runtime hides from their stacks, for lack of a flag.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/hash_map.h"
#include "dio/event.h"

namespace dio {

class RuntimeFlags {
 public:
  // `stack` is the event's, from a StackTable.
  void add(const Event& event, const Stack& stack);
  // As missing_runtime_flag. Even with its flags a runtime starts up without names, so this goes by most of a program's
  // time in calls.
  std::vector<std::string_view> missing() const;

 private:
  struct Program {
    double named_ns = 0;
    std::map<std::string_view, double> unnamed_ns;  // by the flag
  };

  HashMap<const Stack*, std::pair<bool, std::string_view>> verdicts_;  // whether it has a call site, and the flag
  std::map<std::string, Program, std::less<>> programs_;
};

}  // namespace dio
