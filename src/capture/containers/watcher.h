// Follows the machine's cgroups on a thread of its own, and so knows each container from when its cgroup is made. That
// is after the runtime has written its files, and before it starts the container's program.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>

#include "base/fd.h"
#include "base/hash_map.h"
#include "capture/containers/selection.h"

namespace dio::capture {

class Programs;

class ContainerWatcher {
 public:
  // Has `programs` trace the containers that the options name, and pass the volumes that their paths name. Null if no
  // container is named, and the machine can have none.
  static Result<std::unique_ptr<ContainerWatcher>> start(Programs& programs, const Options& options);
  ~ContainerWatcher();

  // These may be called from any thread. Null for a cgroup that is in no container.
  std::shared_ptr<const Container> container_in(uint64_t cgroup) const;
  // Whether the kernel passes a path for the sake of one container's volume, and so in the others too.
  const std::atomic<bool>& has_widened_paths() const { return has_widened_paths_; }

  const std::vector<Error>& warnings() const { return selection_.warnings(); }
  // The first thing that may have kept a named container out of the trace.
  std::optional<Error> failure() const;

 private:
  struct Cgroup {
    std::string path;  // in the hierarchy; empty for its root
    uint64_t id = 0;
    std::shared_ptr<const Container> container;  // also for one below the container's own
    bool is_own = false;
  };

  ContainerWatcher(Programs& programs, const Options& options);
  Result<> open(const Targets& targets);
  std::vector<Cgroup> add_tree(const std::string& path, const std::shared_ptr<const Container>& around);
  void follow(const std::vector<Cgroup>& found);
  void forget(const std::string& path);
  void read_changes();
  void check(const Result<>& result);

  Programs& programs_;
  std::vector<std::string> paths_;
  bool has_targets_;
  Runtimes runtimes_;
  ContainerSelection selection_;
  std::string hierarchy_;
  Fd changes_;
  Fd stop_;
  HashMap<int, Cgroup> watched_;
  std::deque<uint64_t> removed_;  // cgroups whose events can still be in a ring
  std::atomic<bool> has_widened_paths_ = false;

  mutable std::mutex mutex_;
  HashMap<uint64_t, std::shared_ptr<const Container>> by_cgroup_;
  std::optional<Error> failure_;
  std::thread thread_;
};

}  // namespace dio::capture
