#include "capture/stacks/process_files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/openat2.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "store/user_files.h"

namespace dio::capture {

Fd root_of_process(uint32_t pid) { return find_file(pid != 0 ? fmt::format("/proc/{}/root", pid) : "/"); }

Fd find_file(const std::string& path) { return Fd(open(path.c_str(), O_PATH | O_CLOEXEC)); }

Fd find_in_root(const Fd& root, const std::string& path) {
  const open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
  return Fd(static_cast<int>(syscall(SYS_openat2, root.get(), path.c_str(), &how, sizeof how)));
}

Fd open_found(const Fd& found, const std::function<bool(const struct stat&)>& is_right) {
  struct stat status{};
  if (fstat(found.get(), &status) != 0 || !S_ISREG(status.st_mode) || !is_right(status)) return {};
  return Fd(open(store::path_of(found).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
}

Fd detach_from_mount(Fd found) {
  // Nobody unmounts the root, and dropping a mount waits for an RCU grace period.
  const auto mount_of = [](int directory, const char* path) {
    struct statx status{};
    statx(directory, path, AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_MNT_ID, &status);
    return status.stx_mnt_id;
  };
  if (!found || mount_of(found.get(), "") == mount_of(AT_FDCWD, "/")) return found;
  Fd detached(open_tree(found.get(), "", AT_EMPTY_PATH | OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC));
  return detached ? std::move(detached) : std::move(found);
}

}  // namespace dio::capture
