// Looks up one value in a bbolt database, which is how containerd keeps its containers. It takes no lock, since the
// daemon holds that for as long as it runs. A commit writes new pages, so the last committed tree stays readable.
#pragma once

#include <initializer_list>
#include <string>

#include "base/fd.h"

namespace dio::capture {

// `path` is buckets, and then a key. Empty if it is missing, or the file is malformed.
std::string read_bolt_value(const Fd& file, std::initializer_list<std::string_view> path);

}  // namespace dio::capture
