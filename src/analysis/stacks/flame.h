// A profile as a flame graph, in three formats. With `before`, each shows the change from that profile.
#pragma once

#include "analysis/stacks/profile.h"

namespace dio {

// A line for each stack: its levels joined by semicolons, and its value, after that of `before`.
std::string flame_folded(const Profile& profile, const Profile* before);
std::string flame_svg(const Profile& profile, const Profile* before);
// Compressed, with the values of `before` negated and labelled as `pprof -diff_base` does it.
std::string flame_pprof(const Profile& profile, const Profile* before);

}  // namespace dio
