// What a policy would have done to a recorded run, judged by the trace's own paths, sizes and addresses.
#pragma once

#include <map>

#include "guard/policy.h"

namespace dio::guard {

class DryRun {
 public:
  explicit DryRun(Policy policy);

  // In order of time.
  void add(const Event& event);

  // A line for each action, reason and call, with a count and the first file or address.
  std::string report() const;
  uint64_t stopped() const { return stopped_; }  // denied or killed

 private:
  struct Tally {
    uint64_t count = 0;
    std::string example;
  };

  void note(const Event& event, RuleAction action, std::string reason, std::string_view example);

  Policy policy_;
  std::vector<Set> opcodes_;            // to which each rule applies
  std::map<uint64_t, Set> last_links_;  // by ring: the opcode of its last request, if that links to the next
  std::map<std::tuple<RuleAction, std::string, std::string_view>, Tally, std::greater<>> tallies_;
  uint64_t judged_ = 0;
  uint64_t stopped_ = 0;
};

}  // namespace dio::guard
