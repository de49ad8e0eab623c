// What a recorded run asked of io_uring, and the narrowest policy that allows it.
#pragma once

#include "dio/event.h"
#include "guard/policy.h"

namespace dio::guard {

class Needs {
 public:
  void add(const Event& event);
  void add(const Needs& other);

  // The text of a policy file.
  std::string policy() const;
  // A sentence for each reason why the run may go differently under that policy.
  std::vector<std::string> doubts() const;

 private:
  std::array<Set, kKinds.size()> used_;
  Set not_refused_;  // the opcodes that ever ended otherwise than with EACCES
  bool saw_setup_ = false;
};

}  // namespace dio::guard
