// The boxes of a flame graph: a profile's rows, merged level by level.
#pragma once

#include <map>

#include "analysis/stacks/profile.h"

namespace dio {

struct FlameNode {
  Level::Kind kind = Level::Kind::process;
  std::array<uint64_t, 2> totals{};  // before, and now
  std::array<uint64_t, 2> own{};
  const Frame* frame = nullptr;  // that of its largest row
  uint64_t largest_row = 0;
  double width = 0;
  std::map<std::string, FlameNode> children;
};

// It points into the profiles. `before` may be null.
FlameNode flame_tree(const Profile& profile, const Profile* before);

}  // namespace dio
