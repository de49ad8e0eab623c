#include "capture/kernel_settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "base/errors.h"
#include "base/escape.h"
#include "base/text.h"
#include "capture/plans.h"

namespace dio::capture {
namespace {

static_assert(DIO_TYPE_FILE == static_cast<int>(FileType::file) && DIO_TYPE_OTHER == static_cast<int>(FileType::other));
static_assert(DIO_TEXT_BYTES == kMostContentBytes);

void choose_calls(const Options& options, dio_settings& settings) {
  constexpr std::array<std::string_view, DIO_PROCESS_EVENTS> kProcessEvents = {"fork", "exec", "exit", "major_faults"};
  const CallSet wanted = options.filter.calls.empty() ? calls_in(kStorage) : options.filter.calls;
  for (const CallSpec& call : calls()) {
    if (!wanted[call.id]) continue;
    if (call.source == Source::process) {
      settings.process_calls[std::ranges::find(kProcessEvents, call.name) - kProcessEvents.begin()] = call.id + 1;
    } else if (const auto number = syscall_number(call.name)) {
      settings.plans[*number] = make_plan(call, options.privacy);
    }
  }
}

Result<> choose_targets(const Targets& targets, KernelSettings& settings) {
  const auto want = [&](uint64_t kind, const auto& ids) {
    for (const uint64_t id : ids) settings.wanted[kind << 56 | id] = 1;
  };
  want(DIO_TARGET_PROCESS, targets.processes);
  want(DIO_TARGET_THREAD, targets.threads);
  want(DIO_TARGET_CGROUP, targets.cgroups);
  dio_settings& constants = settings.constants;
  constants.everything = targets.everything ? 1 : 0;
  constants.by_cgroup = targets.cgroups.empty() ? 0 : 1;
  if (targets.names.size() > DIO_MAX_NAMES) {
    return Error{.context = fmt::format("--comm takes at most {} names", DIO_MAX_NAMES),
                 .hint = "use --cgroup or -a for more"};
  }
  for (const std::string& name : targets.names) {
    // The kernel cuts every name to this, so a longer one still finds its process.
    const size_t length = std::min(name.size(), sizeof constants.names[0] - 1);
    std::memcpy(constants.names[constants.name_count], name.data(), length);
    std::memset(constants.name_masks[constants.name_count++], 0xff, length + 1);
  }
  return {};
}

Result<> add_path_filters(const std::vector<std::string>& paths, dio_verdict verdict, KernelSettings& settings) {
  for (const std::string& path : paths) {
    if (std::ranges::count(path, '/') > DIO_MAX_FILTER_DEPTH) {
      return Error{.context = "cannot filter by " + printable(path),
                   .cause = fmt::format("it is more than {} directories deep", DIO_MAX_FILTER_DEPTH),
                   .hint = "name a directory above it"};
    }
    uint64_t hash = DIO_PATH_HASH_START;
    for (const char byte : path == "/" ? std::string_view{} : path) {
      if (byte == '/') hash = DIO_PATH_HASH_END(hash);
      hash = DIO_PATH_HASH_STEP(hash, byte);
    }
    settings.path_filters[DIO_PATH_HASH_END(hash)] |= verdict;
    settings.constants.path_verdicts |= verdict;
  }
  return {};
}

}  // namespace

Result<KernelSettings> make_settings(const Options& options, const Features& features, const RingLayout& layout) {
  KernelSettings settings;
  dio_settings& constants = settings.constants;
  choose_calls(options, constants);
  DIO_TRY(choose_targets(options.targets, settings));
  DIO_TRY(add_path_filters(options.filter.paths, DIO_INCLUDED, settings));
  DIO_TRY(add_path_filters(options.filter.excluded_paths, DIO_EXCLUDED, settings));
  constants.failed_only = options.filter.failed_only ? 1 : 0;
  constants.file_types = options.filter.file_types;
  constants.min_latency_ns = options.filter.min_latency_ns;
  constants.content_bytes = std::min(options.privacy.content_bytes, kMostContentBytes);

  for (int cpu = 0; cpu < DIO_MAX_CPUS; ++cpu) constants.ring_of_cpu[cpu] = static_cast<uint8_t>(layout.ring_of(cpu));
  constants.scan_ring = static_cast<uint32_t>(layout.rings());
  constants.wake_bytes = layout.ring_bytes / 8;

  constants.btrfs_vfs_inode = features.btrfs_vfs_inode;
  constants.btrfs_root = features.btrfs_root;
  constants.btrfs_device = features.btrfs_device;
  return settings;
}

}  // namespace dio::capture
