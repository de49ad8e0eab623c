#include "capture/cgroups.h"

#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <filesystem>
#include <map>
#include <optional>
#include <vector>

#include "base/errors.h"
#include "base/escape.h"

namespace dio::capture {
namespace {

namespace fs = std::filesystem;

// A cgroup's id is its directory's inode number.
std::optional<uint64_t> cgroup_at(const std::string& path) {
  struct statfs filesystem{};
  struct stat status{};
  if (statfs(path.c_str(), &filesystem) != 0 || filesystem.f_type != CGROUP2_SUPER_MAGIC) return std::nullopt;
  if (stat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) return std::nullopt;
  return status.st_ino;
}

Result<std::string> hierarchy() {
  for (const char* root : {"/sys/fs/cgroup", "/sys/fs/cgroup/unified"}) {
    if (cgroup_at(root)) return std::string(root);
  }
  return Error{.context = "cannot look up cgroups",
               .cause = "no cgroup v2 hierarchy is mounted at /sys/fs/cgroup",
               .hint = "mount one, or name the processes with -p"};
}

}  // namespace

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
  DIO_ASSIGN(const std::string root, hierarchy());
  if (const auto id = cgroup_at(root + "/" + path); id && !path.empty()) return *id;
  return Error{.context = fmt::format("there is no cgroup '{}' in {}", printable(path), root),
               .hint = "give the path after '0::' in /proc/PID/cgroup"};
}

Result<uint64_t> find_container(std::string_view id) {
  DIO_ASSIGN(const std::string root, hierarchy());
  std::map<std::string, uint64_t> found;
  std::vector<fs::path> pending{root};
  // Not a recursive iterator, which gives up when a cgroup goes away under it.
  while (!pending.empty()) {
    const fs::path directory = std::move(pending.back());
    pending.pop_back();
    const std::string name = directory.filename();
    const std::string_view whole = container_id_in(name);
    if (const auto cgroup = cgroup_at(directory); cgroup && !id.empty() && whole.starts_with(id)) {
      found.emplace(whole, *cgroup);
      continue;
    }
    std::error_code gone;
    for (fs::directory_iterator entry(directory, gone), end; entry != end; entry.increment(gone)) {
      if (entry->is_directory(gone)) pending.push_back(entry->path());
    }
  }
  if (found.size() == 1) return found.begin()->second;
  if (found.empty()) {
    return Error{.context = fmt::format("no running container has an id that starts with '{}'", printable(id)),
                 .hint = "give its id, not its name, as docker ps, podman ps or crictl ps shows it"};
  }
  return Error{.context = fmt::format("{} containers have ids that start with '{}'", found.size(), printable(id)),
               .hint = "give more of the id"};
}

}  // namespace dio::capture
