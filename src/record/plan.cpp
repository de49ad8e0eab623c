#include "record/plan.h"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <poll.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <filesystem>
#include <random>

#include "base/clock.h"
#include "capture/mounts.h"
#include "model/calls.h"
#include "store/block_decoder.h"
#include "store/block_file.h"

namespace dio::record {
namespace {

using capture::Device;

// Events have the device of the filesystem itself. On btrfs and overlayfs stat gives another, and the mount has it.
std::optional<Device> device_of(const std::string& path) {
  struct statx status{};
  if (statx(AT_FDCWD, path.c_str(), AT_STATX_DONT_SYNC, STATX_MNT_ID, &status) != 0) return std::nullopt;
  for (const capture::Mount& mount : capture::read_mounts()) {
    if (mount.id == status.stx_mnt_id) return mount.device;
  }
  return Device{status.stx_dev_major, status.stx_dev_minor};
}

// Reads that the page cache served do not compete with the trace file, so they do not count.
struct Load {
  uint64_t bytes = 0;
  uint64_t syncs = 0;

  void add(const Event& event, Device device, uint64_t weight) {
    const auto is_there = [&](const File* file) {
      return file != nullptr && file->type == FileType::file &&
             Device{file->device_major, file->device_minor} == device;
    };
    if (event.call->transfer == Transfer::copy && is_there(event.file2)) bytes += weight * event.bytes();
    if (!is_there(event.file)) return;
    bytes += weight * (event.transfer() == Transfer::write ? event.bytes() : event.disk_read_bytes);
    if (spec_of(*event.call).has(kSyncs)) syncs += weight;
  }
};

}  // namespace

std::string default_name(std::span<const std::string> command) {
  constexpr size_t kMaxProgramLength = 32;
  const std::string program =
      command.empty() ? "trace" : elastic::legal_trace_name(std::filesystem::path(command[0]).filename().string());
  return fmt::format("{}-{:%Y%m%d-%H%M%S}-{:04x}", program.substr(0, kMaxProgramLength),
                     fmt::gmtime(wall_ns() / kSecond), std::random_device()() & 0xffff);
}

bool thread_exists(pid_t id) { return sched_getscheduler(id) >= 0; }

ProcessState process_state(pid_t id) {
  const Fd process(static_cast<int>(syscall(SYS_pidfd_open, id, 0)));
  pollfd exited{.fd = process.get(), .events = POLLIN};
  if (process && poll(&exited, 1, 0) > 0) return ProcessState::exited;
  if (process || errno == ENOSYS || errno == EPERM) return ProcessState::running;
  return thread_exists(id) ? ProcessState::thread : ProcessState::missing;
}

bool shares_filesystem(const std::string& trace_path, std::span<const std::string> traced_paths) {
  const auto ours = device_of(trace_path);
  for (std::filesystem::path path : traced_paths) {
    // A path that does not exist yet will be on the filesystem of its nearest ancestor.
    while (!device_of(path) && path.has_relative_path()) path = path.parent_path();
    if (ours && device_of(path) == ours) return true;
  }
  return false;
}

bool shared_filesystem_was_busy(const std::string& trace_path) {
  constexpr size_t kSampledBlocks = 32;
  constexpr uint64_t kManySyncs = 10;
  const auto ours = device_of(trace_path);
  // Not a TraceReader, which would read the whole file back into the page cache.
  const auto file = store::BlockFile::open(trace_path);
  if (!ours || !file) return false;
  const uint64_t stride = file->size() / kSampledBlocks;
  Load load;
  Block block;
  store::SealedBlock& sealed = block.storage().sealed;
  for (store::BlockFile::Search search;;) {
    const auto position = file->find(search, sealed);
    if (!position || !*position) break;
    const bool has_events = sealed.header.kind == store::BlockKind::events && store::decode_block(block.storage());
    const uint64_t weight = has_events ? std::max<uint64_t>(stride / sealed.header.size(), 1) : 1;
    search.from = **position + weight * sealed.header.size();
    if (!has_events) continue;
    for (const Event& event : block.events()) load.add(event, *ours, weight);
  }
  file->leave_cache(file->size());  // read-ahead has brought in much more than the samples
  return load.bytes >= kMiB || load.syncs >= kManySyncs;
}

}  // namespace dio::record
