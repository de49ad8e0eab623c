#include "capture/cgroups.h"

#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/errors.h"
#include "base/escape.h"

namespace dio::capture {

// A cgroup's id is its directory's inode number.
std::optional<uint64_t> cgroup_at(const std::string& directory) {
  struct statfs filesystem{};
  struct stat status{};
  if (statfs(directory.c_str(), &filesystem) != 0 || filesystem.f_type != CGROUP2_SUPER_MAGIC) return std::nullopt;
  if (stat(directory.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) return std::nullopt;
  return status.st_ino;
}

Result<std::string> cgroup_hierarchy() {
  for (const char* root : {"/sys/fs/cgroup", "/sys/fs/cgroup/unified"}) {
    if (cgroup_at(root)) return std::string(root);
  }
  return Error{.context = "cannot look up cgroups",
               .cause = "no cgroup v2 hierarchy is mounted at /sys/fs/cgroup",
               .hint = "mount one, or name the processes with -p"};
}

std::string_view container_id_in(std::string_view cgroup_name) {
  constexpr size_t kLength = 64;
  if (cgroup_name.ends_with(".scope")) cgroup_name.remove_suffix(std::string_view(".scope").size());
  if (cgroup_name.size() < kLength) return {};
  const std::string_view id = cgroup_name.substr(cgroup_name.size() - kLength);
  const std::string_view runtime = cgroup_name.substr(0, cgroup_name.size() - kLength);
  if (id.find_first_not_of("0123456789abcdef") != std::string_view::npos) return {};
  // conmon watches a container from outside it.
  if (runtime.ends_with("conmon-")) return {};
  return runtime.empty() || runtime.ends_with('-') || runtime.ends_with(':') ? id : std::string_view{};
}

Result<uint64_t> find_cgroup(const std::string& path) {
  if (const auto id = cgroup_at(path)) return *id;
  DIO_ASSIGN(const std::string root, cgroup_hierarchy());
  if (const auto id = cgroup_at(root + "/" + path); id && !path.empty()) return *id;
  return Error{.context = fmt::format("there is no cgroup '{}' in {}", printable(path), root),
               .hint = "give the path after '0::' in /proc/PID/cgroup"};
}

}  // namespace dio::capture
