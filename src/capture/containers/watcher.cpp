#include "capture/containers/watcher.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>

#include "base/errors.h"
#include "capture/cgroups.h"
#include "capture/programs.h"
#include "model/containers.h"

namespace dio::capture {
namespace {

constexpr size_t kMaxRemoved = 256;

Error cannot_watch() {
  return os_error(errno, "cannot watch for new containers",
                  "raise fs.inotify.max_user_watches and fs.inotify.max_user_instances with sysctl");
}

}  // namespace

ContainerWatcher::ContainerWatcher(Programs& programs, const Options& options)
    : programs_(programs), paths_(options.filter.paths), has_targets_(options.targets.names_containers()) {}

Result<std::unique_ptr<ContainerWatcher>> ContainerWatcher::start(Programs& programs, const Options& options) {
  std::unique_ptr<ContainerWatcher> watcher(new ContainerWatcher(programs, options));
  if (watcher->has_targets_) {
    DIO_TRY(watcher->open(options.targets));
  } else if (!watcher->runtimes_.any_is_installed() || !watcher->open(options.targets)) {
    watcher.reset();  // events still get a container's id from the kernel
  }
  return watcher;
}

Result<> ContainerWatcher::open(const Targets& targets) {
  DIO_ASSIGN(hierarchy_, cgroup_hierarchy());
  changes_.reset(inotify_init1(IN_CLOEXEC | IN_NONBLOCK));
  stop_.reset(changes_ ? eventfd(0, EFD_CLOEXEC) : -1);
  if (!stop_) return cannot_watch();
  const std::vector<Cgroup> found = add_tree("", nullptr);
  std::vector<Container> running;
  running.reserve(found.size());
  for (const Cgroup& cgroup : found) running.push_back(*cgroup.container);
  DIO_ASSIGN(selection_, ContainerSelection::make(targets, running));
  follow(found);
  thread_ = std::thread([this] {
    become_capture_thread("dio-containers", {});
    std::array<pollfd, 2> sources{{{.fd = stop_.get(), .events = POLLIN}, {.fd = changes_.get(), .events = POLLIN}}};
    while (poll(sources.data(), sources.size(), -1) < 0 || sources[0].revents == 0) read_changes();
  });
  return {};
}

ContainerWatcher::~ContainerWatcher() {
  if (!thread_.joinable()) return;
  eventfd_write(stop_.get(), 1);
  thread_.join();
}

// Returns the containers' own cgroups that were not known. A folder is watched before it is listed, so none is missed.
std::vector<ContainerWatcher::Cgroup> ContainerWatcher::add_tree(const std::string& path,
                                                                 const std::shared_ptr<const Container>& around) {
  std::vector<Cgroup> found;
  std::vector<Cgroup> pending{{.path = path, .container = around}};
  while (!pending.empty()) {
    Cgroup cgroup = std::move(pending.back());
    pending.pop_back();
    const std::string folder = hierarchy_ + cgroup.path;
    const int watch = inotify_add_watch(changes_.get(), folder.c_str(), IN_CREATE | IN_DELETE | IN_ONLYDIR);
    if (watch < 0 && errno != ENOENT) check(cannot_watch());
    cgroup.id = cgroup_at(folder).value_or(0);
    if (const auto known = watched_.find(watch); known != watched_.end()) {
      cgroup = known->second;
    } else if (cgroup.id != 0) {
      if (auto container = runtimes_.container_at(cgroup.path)) {
        cgroup.container = std::make_shared<const Container>(*std::move(container));
        cgroup.is_own = true;
        found.push_back(cgroup);
      }
      if (watch >= 0) watched_.emplace(watch, cgroup);
      const std::scoped_lock lock(mutex_);
      if (cgroup.container) by_cgroup_[cgroup.id] = cgroup.container;
    }
    std::error_code gone;
    for (std::filesystem::directory_iterator entry(folder, gone), end; entry != end; entry.increment(gone)) {
      if (entry->is_directory(gone))
        pending.push_back(
            {.path = cgroup.path + "/" + entry->path().filename().string(), .container = cgroup.container});
    }
  }
  return found;
}

void ContainerWatcher::follow(const std::vector<Cgroup>& found) {
  for (const Cgroup& cgroup : found) {
    for (const std::string& path : paths_) {
      for (const std::string& inside : paths_inside(cgroup.container->volumes, path)) {
        has_widened_paths_ = true;
        check(programs_.include_path(inside));
      }
    }
    if (selection_.holds(*cgroup.container)) check(programs_.follow_cgroup(cgroup.id));
  }
}

// The kernel keeps the watch of a removed cgroup, and with it the inode.
void ContainerWatcher::forget(const std::string& path) {
  const std::optional<uint64_t> successor = cgroup_at(hierarchy_ + path);
  erase_if(watched_, [&](const auto& entry) {
    const Cgroup& cgroup = entry.second;
    if (cgroup.path != path || cgroup.id == successor) return false;
    inotify_rm_watch(changes_.get(), entry.first);
    if (cgroup.is_own) programs_.forget_cgroup(cgroup.id);
    if (cgroup.container) removed_.push_back(cgroup.id);
    return true;
  });
  const std::scoped_lock lock(mutex_);
  for (; removed_.size() > kMaxRemoved; removed_.pop_front()) by_cgroup_.erase(removed_.front());
}

void ContainerWatcher::read_changes() {
  std::array<char, 4096> bytes;
  const ssize_t size = read(changes_.get(), bytes.data(), bytes.size());
  inotify_event change;
  for (ssize_t at = 0; at < size; at += static_cast<ssize_t>(sizeof change + change.len)) {
    std::memcpy(&change, &bytes[at], sizeof change);
    if ((change.mask & IN_Q_OVERFLOW) != 0) follow(add_tree("", nullptr));
    const auto found = watched_.find(change.wd);
    if (found == watched_.end() || (change.mask & IN_ISDIR) == 0 || change.len == 0) continue;
    const Cgroup parent = found->second;
    const std::string path = parent.path + "/" + &bytes[at + sizeof change];
    (change.mask & IN_CREATE) != 0 ? follow(add_tree(path, parent.container)) : forget(path);
  }
}

void ContainerWatcher::check(const Result<>& result) {
  const std::scoped_lock lock(mutex_);
  if (!result && !failure_ && (has_targets_ || !paths_.empty())) failure_ = result.error();
}

std::shared_ptr<const Container> ContainerWatcher::container_in(uint64_t cgroup) const {
  const std::scoped_lock lock(mutex_);
  const auto found = by_cgroup_.find(cgroup);
  return found != by_cgroup_.end() ? found->second : nullptr;
}

std::optional<Error> ContainerWatcher::failure() const {
  const std::scoped_lock lock(mutex_);
  return failure_;
}

}  // namespace dio::capture
