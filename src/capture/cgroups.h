// Cgroups and the containers that they stand for, in the unified hierarchy.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "dio/result.h"

namespace dio::capture {

// The container id in one cgroup's name, as Docker, containerd, CRI-O and Podman write it. Empty if there is none.
std::string_view container_id_in(std::string_view cgroup_name);

// The id of a cgroup, given as a directory or as /proc/PID/cgroup writes it.
Result<uint64_t> find_cgroup(const std::string& path);
// The same for a directory alone. Nothing if it is no cgroup.
std::optional<uint64_t> cgroup_at(const std::string& directory);
// Where the hierarchy is mounted.
Result<std::string> cgroup_hierarchy();

}  // namespace dio::capture
