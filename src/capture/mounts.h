// The tracer's own table of mounts. A stat could hang on the very filesystem that is being looked into.
#pragma once

#include <vector>

#include "capture/disks.h"

namespace dio::capture {

struct Mount {
  uint64_t id = 0;
  Device device;
  std::string path;
  std::string filesystem;
};

// Empty if /proc is not there.
std::vector<Mount> read_mounts();
// The innermost. May be null.
const Mount* mount_holding(const std::vector<Mount>& mounts, std::string_view path);

}  // namespace dio::capture
