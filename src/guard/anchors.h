// The files and directories that rules' paths stand for, by inode, as bpf/guard/paths.h looks them up.
#pragma once

#include <vector>

#include "base/fd.h"
#include "capture/options.h"

struct dio_lsm;

namespace dio::guard {

class Anchors {
 public:
  explicit Anchors(const dio_lsm& skeleton) : skeleton_(&skeleton) {}

  // `bit` stands for the rule.
  Result<> add(const capture::RequestRule& rule, uint32_t bit);
  // About hard links that may have been missed.
  const std::vector<Error>& warnings() const { return warnings_; }

 private:
  Result<> add_path(const std::string& path, uint32_t bit);
  Result<> add_inode(const Fd& file, uint32_t bit, bool has_names) const;
  void add_hard_links(const std::string& directory, uint32_t bit);

  const dio_lsm* skeleton_;
  std::vector<Fd> held_;  // some filesystems renumber an inode that leaves the cache
  std::vector<Error> warnings_;
};

}  // namespace dio::guard
