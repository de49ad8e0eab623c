// Paths as text.
#pragma once

#include <string>
#include <string_view>

namespace dio {

// The longest path that an event holds, which is the longest that Linux takes as an argument.
inline constexpr size_t kMaxPathLength = 4095;

// Sets `out` to `given` as seen from `directory`, which has no symbolic links. Empty and "." components go, and a
// leading ".." climbs `directory`. A later ".." stays, since what precedes it may be a link. The kernel's path filter
// (bpf/lib/filters.h) reads paths the same way.
void join_path(std::string& out, std::string_view directory, std::string_view given);

// Whether `path` is `tree` or lies below it: /data holds /data/x and not /database.
bool is_within(std::string_view path, std::string_view tree);

// "/data" for "/data/x", and "/" for "/data" and "/". Empty for text without a slash.
std::string_view directory_of(std::string_view path);

// A path's first `depth` components, with a final slash if it has more: "/data/" for "/data/x" and 1. Any other text,
// and any path if `depth` is 0, stays whole.
std::string_view cut_path(std::string_view path, size_t depth);

}  // namespace dio
