// The kernel programs, loaded. Nothing is pinned, so all of it leaves the kernel with this object or its process.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "base/fd.h"
#include "capture/cpus.h"
#include "capture/options.h"
#include "dio/trace.h"

struct bpf_link;
struct dio_direct;

namespace dio::capture {

struct Features;
struct KernelSettings;

class Programs {
 public:
  static Result<std::unique_ptr<Programs>> load(const Options& options);

  // Starts the hooks, and marks the running targets.
  Result<> attach();
  void detach();
  // Traces a running process, with its threads and descendants.
  Result<> follow(uint32_t pid);
  // These three may be called from another thread. A cgroup's tasks are traced from their next call.
  Result<> follow_cgroup(uint64_t id);
  void forget_cgroup(uint64_t id);
  Result<> include_path(const std::string& path);  // as if -P had named it too
  // Traces this process from its next exec on, or with 0, no longer waits for that.
  void await_exec(pid_t pid);

  // Has the kernel report major faults, and calls in flight for `slow_ns` or more, to the scan ring, which `drain`
  // must empty each time that it is called. Returns how many traced tasks are alive.
  Result<int64_t> scan(uint64_t slow_ns, const std::function<void()>& drain);
  // The same for asynchronous requests. Those whose end will not be seen become events, and with `finishing` all do.
  Result<> sweep(uint64_t slow_ns, bool finishing, const std::function<void()>& drain);

  // Copies the stacks of the tasks that are in a call, for the last scan. `drain` must empty the ring of stacks.
  Result<> copy_hung_stacks(const std::function<void()>& drain);

  // About events that were wanted, and that this kernel cannot show.
  const std::vector<Error>& warnings() const { return warnings_; }

  // The maps of bpf/probes/devices.c, if it is loaded.
  struct DeviceMaps {
    int traffic;
    int owner_names;
    int mounted;
  };
  std::optional<DeviceMaps> device_maps() const;

  const RingLayout& layout() const { return layout_; }
  int ring(size_t index) const { return rings_[index].get(); }
  int scan_ring() const { return rings_.back().get(); }
  int mapping_ring() const;
  int stack_ring() const;
  uint32_t stack_ring_bytes() const;
  // The kernel's monotonic clock minus this process's, which differ in a time namespace.
  int64_t clock_shift_ns() const { return clock_shift_ns_; }

  // Any thread may call these.
  void ignore_children_of(pid_t thread);  // of this process; they are never traced
  int64_t live_tasks() const;
  Losses losses() const;
  // The functions of a sleep's kernel stack, innermost first.
  std::vector<std::string> name_stack(uint64_t key);

 private:
  Programs() = default;
  Result<> open(const Options& options);
  Result<> choose_programs(const Options& options, const Features& features, const KernelSettings& settings);
  Result<> load_on_two_threads(bool direct_loads);
  Result<> make_rings();
  Result<> identify_tracer();
  Result<> mark_targets();
  Result<int64_t> walk_tasks(uint32_t purpose, const std::function<void()>& drain);

  std::array<std::shared_ptr<dio_direct>, 2> halves_;  // they own the programs that the skeleton points to
  std::shared_ptr<dio_direct> skeleton_;
  std::vector<std::shared_ptr<bpf_link>> links_;  // of the hooks
  const char* uring_submit_ = nullptr;            // as in Features
  std::mutex naming_;
  RingLayout layout_;
  std::vector<Fd> rings_;
  bool has_running_targets_ = false;
  int guarded_cgroups_ = -1;
  std::vector<Error> warnings_;
  int64_t clock_shift_ns_ = 0;
};

}  // namespace dio::capture
