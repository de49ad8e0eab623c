// What a recorded run asked of io_uring, and the narrowest policy that allows it.
#pragma once

#include <set>

#include "guard/policy.h"

namespace dio::guard {

class Usage {
 public:
  void add(const Event& event);
  void add(const Usage& other);

  // The text of a policy file. Its rule on directories is a comment unless `limits_directories`.
  std::string policy(bool limits_directories) const;
  // A sentence for each reason why the run may go differently under that policy.
  std::vector<std::string> warnings() const;

 private:
  void add_file(const File* file);
  std::vector<std::string> directories() const;

  Demands used_;
  Set not_denied_;  // the opcodes with any result other than EACCES
  bool saw_setup_ = false;
  std::set<std::string, std::less<>> places_;  // directories, and single devices
  std::set<std::string, std::less<>> made_;    // directories that the run made
};

}  // namespace dio::guard
