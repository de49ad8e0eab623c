// Why a call was off the CPU. An event holds its waits as its last arguments, so one that never waited holds nothing.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "model/parameters.h"

namespace dio {

enum class Wait : uint8_t {
  cpu,
  cpu_limit,
  device_read,
  device_write,
  device_flush,
  writeback,
  dirty_limit,
  journal,
  inode_lock,
  file_lock,
  memory,
  io_limit,
  server,
  peer,
  worker,
  completion,
  other,
};

// What a wait is for, more broadly.
enum class Resource : uint8_t { cpu, device, lock, kernel, elsewhere };

struct WaitReason {
  Wait id;
  Arg argument;
  Resource resource;
  std::string_view phrase;  // after "waited 5 ms"
  std::string_view advice;

  constexpr std::string_view name() const { return parameter(argument).name; }
};

// Indexed by Wait.
inline constexpr auto kWaitReasons = std::to_array<WaitReason>({
    {Wait::cpu, Arg::wait_cpu, Resource::cpu, "for a CPU",
     "Give the program more CPUs or a higher priority, or run less beside it."},
    {Wait::cpu_limit, Arg::wait_cpu_limit, Resource::cpu, "for its cgroup's CPU quota",
     "Raise the cgroup's CPU limit (cpu.max), or use fewer threads."},
    {Wait::device_read, Arg::wait_device_read, Resource::device, "for the device to read",
     "Read ahead, keep more of the file in memory, or move it to a faster or less busy device."},
    {Wait::device_write, Arg::wait_device_write, Resource::device, "for the device to write",
     "Make the writes asynchronous, or move the file to a faster or less busy device."},
    {Wait::device_flush, Arg::wait_device_flush, Resource::device, "for the device to flush its cache",
     "Sync less often, or move the file to a device whose cache survives a power loss."},
    {Wait::writeback, Arg::wait_writeback, Resource::device, "for its pages to be written",
     "Leave less to write at once by starting writeback early with sync_file_range, or move the file to a faster or "
     "less busy device."},
    {Wait::dirty_limit, Arg::wait_dirty_limit, Resource::device, "at the limit on dirty pages",
     "Write more slowly, stop what else is filling the page cache, or move the file to a faster device."},
    {Wait::journal, Arg::wait_journal, Resource::device, "for the filesystem's journal",
     "Sync less often, preallocate the file and use fdatasync, or give it a filesystem of its own."},
    {Wait::inode_lock, Arg::wait_inode_lock, Resource::lock, "for the inode's lock",
     "Give each thread its own file or directory, or make the holder's calls smaller."},
    {Wait::file_lock, Arg::wait_file_lock, Resource::lock, "for a file lock",
     "Have the holder do less while it holds the lock."},
    {Wait::memory, Arg::wait_memory, Resource::kernel, "for memory to be reclaimed",
     "Raise the memory limit, or leave fewer dirty pages to reclaim."},
    {Wait::io_limit, Arg::wait_io_limit, Resource::kernel, "for its cgroup's I/O limit",
     "Raise the cgroup's I/O limit (io.max), or do less I/O in that cgroup."},
    {Wait::server, Arg::wait_server, Resource::kernel, "for the filesystem's server",
     "Look at the server and the way to it, or move the file to a local filesystem."},
    {Wait::peer, Arg::wait_peer, Resource::elsewhere, "for the other end", "Look at the program at the other end."},
    {Wait::worker, Arg::wait_worker, Resource::kernel, "for an io_uring worker",
     "Allow more workers with IORING_REGISTER_IOWQ_MAX_WORKERS. Buffered writes to one file run one at a time."},
    {Wait::completion, Arg::wait_completion, Resource::elsewhere, "for its requests to complete",
     "Look at the requests, which have their own waits."},
    {Wait::other, Arg::wait_other, Resource::kernel, "for something else",
     "Look up the kernel function that it slept in, which explain shows."},
});
constexpr const WaitReason& reason_of(Wait wait) { return kWaitReasons[static_cast<size_t>(wait)]; }

constexpr bool is_about_waits(Arg id) { return id >= Arg::wait_cpu && id <= Arg::blocker_name; }
inline bool has_waits(const Event& event) { return !event.args.empty() && is_about_waits(event.args.back().id); }

// Nanoseconds by reason. Sums stop at the maximum.
struct Waits {
  std::array<uint64_t, kWaitReasons.size()> ns{};

  uint64_t& operator[](Wait wait) { return ns[static_cast<size_t>(wait)]; }
  uint64_t operator[](Wait wait) const { return ns[static_cast<size_t>(wait)]; }
  void merge(const Waits& other);
  uint64_t total() const;
  uint64_t total(Resource resource) const;
  // The longest, if there is any.
  std::optional<Wait> main() const;

  bool operator==(const Waits&) const = default;
};

Waits waits_of(const Event& event);
// The rest of its duration.
uint64_t running_ns(const Event& event);

// "writer (tid 12)", or nothing if the event names no blocker.
std::string blocker_of(const Event& event);

}  // namespace dio
