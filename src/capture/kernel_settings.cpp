#include "capture/kernel_settings.h"

#include <asm/unistd.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/errors.h"
#include "base/escape.h"
#include "base/text.h"

namespace dio::capture {
namespace {

static_assert(DIO_TYPE_FILE == static_cast<int>(FileType::file) && DIO_TYPE_OTHER == static_cast<int>(FileType::other));
static_assert(DIO_TEXT_BYTES == kMaxContentBytes);

constexpr auto kNumbers = std::to_array<std::pair<std::string_view, uint32_t>>({
#include "syscall_numbers.inc"
});

constexpr auto kTraits = std::to_array<std::pair<Trait, dio_trait>>({{kOpens, DIO_OPENS},
                                                                     {kAccepts, DIO_ACCEPTS},
                                                                     {kReplaces, DIO_REPLACES},
                                                                     {kUsesPosition, DIO_USES_POSITION},
                                                                     {kMaps, DIO_MAPS},
                                                                     {kOnRing, DIO_ON_RING},
                                                                     {kSubmits, DIO_SUBMITS},
                                                                     {kReaps, DIO_REAPS},
                                                                     {kFollows, DIO_FOLLOWS},
                                                                     {kOnlyFailures, DIO_ONLY_FAILURES},
                                                                     {kOnlyFiles, DIO_ONLY_FILES},
                                                                     {kCloses, DIO_CLOSES}});

// The bit of this argument that is the call's dio_plan.flag, or 0.
uint32_t flag_in(const CallSpec& call, Arg arg) {
  constexpr uint32_t kOpenTreeClone = 1;
  constexpr uint32_t kEnterRegisteredRing = 0x10;
  constexpr uint32_t kRegisterUseRegisteredRing = 1U << 31;
  switch (arg) {
    case Arg::open_tree_flags: return kOpenTreeClone;
    case Arg::enter_flags: return kEnterRegisteredRing;
    case Arg::register_operation: return kRegisterUseRegisteredRing;
    case Arg::at_flags:
      if (call.has(kFollows)) return AT_SYMLINK_NOFOLLOW;
      return call.action == Action::link ? AT_SYMLINK_FOLLOW : 0;
    default: return 0;
  }
}

void add_slot(dio_plan& plan, const CallSpec& call, uint8_t position) {
  const Slot& slot = call.slots[position];
  const auto data = [&](dio_data kind) {
    plan.data = position;
    plan.data_kind = kind;
  };
  const auto extra = [&](dio_extra kind) {
    plan.extra = position;
    plan.extra_kind = kind;
  };
  switch (slot.role) {
    case Role::fd:
    case Role::dirfd: plan.fd[0] = position; break;
    case Role::fd2:
    case Role::dirfd2: plan.fd[1] = position; break;
    case Role::path: plan.path[0] = position; break;
    case Role::path2: plan.path[1] = position; break;
    case Role::offset:
    case Role::offset_pointer: plan.offset[0] = position; break;
    case Role::offset_pointer2: plan.offset[1] = position; break;
    case Role::size:
    case Role::int_size: plan.size = position; break;
    case Role::buffer: data(DIO_DATA_BUFFER); break;
    case Role::iovecs: data(DIO_DATA_IOVECS); break;
    case Role::message: data(DIO_DATA_MESSAGE); [[fallthrough]];
    case Role::messages: extra(DIO_EXTRA_MESSAGE); break;
    case Role::text: extra(DIO_EXTRA_STRING); break;
    case Role::ring_parameters: extra(DIO_EXTRA_RING_PARAMETERS); break;
    case Role::open_how: extra(DIO_EXTRA_OPEN_HOW); break;
    case Role::fcntl_argument: extra(DIO_EXTRA_LOCK); break;
    case Role::ioctl_argument: extra(DIO_EXTRA_CLONE); break;
    case Role::range_pointer: extra(DIO_EXTRA_RANGE); break;
    case Role::fd_pair: extra(DIO_EXTRA_FD_PAIR); break;
    case Role::address_in: extra(DIO_EXTRA_ADDRESS_IN); break;
    case Role::address_out: extra(DIO_EXTRA_ADDRESS_OUT); break;
    case Role::mapped_address: plan.mapped = position; break;
    case Role::value:
      if (slot.arg == Arg::rw_flags) plan.rw_flags = position;
      if (const uint32_t flag = flag_in(call, slot.arg)) {
        plan.flag = flag;
        plan.flags = position;
      }
      break;
    case Role::unused:
    case Role::create_mode: break;
  }
}

dio_plan make_plan(const CallSpec& call, const Privacy& privacy) {
  constexpr uint8_t kNone = DIO_NO_ARG;
  dio_plan plan{.call = static_cast<uint16_t>(call.id + 1),
                .flags = kNone,
                .mapped = kNone,
                .fd = {kNone, kNone},
                .path = {kNone, kNone},
                .offset = {kNone, kNone},
                .size = kNone,
                .rw_flags = kNone,
                .data = kNone,
                .extra = kNone};
  for (size_t position = 0; position < call.slots.size(); ++position)
    add_slot(plan, call, static_cast<uint8_t>(position));
  for (const auto& [trait, bit] : kTraits) {
    if (call.has(trait)) plan.traits |= bit;
  }
  if (call.transfer == Transfer::read) plan.traits |= DIO_READS;
  if (call.transfer == Transfer::write) plan.traits |= DIO_WRITES;
  if (call.transfer == Transfer::copy) plan.traits |= DIO_COPIES;

  const bool has_texts = plan.path[0] != kNone || plan.path[1] != kNone || plan.extra_kind != DIO_EXTRA_NONE;
  const bool changes_fds = (call.traits & (kReplaces | kOnRing | kOpens | kAccepts)) != 0;
  if (has_texts || changes_fds || plan.fd[1] != kNone || plan.mapped != kNone) return plan;
  plan.traits |= DIO_SIMPLE;
  const bool reads_data = plan.data_kind > (privacy.content_bytes != 0 ? DIO_DATA_NONE : DIO_DATA_BUFFER);
  if (plan.fd[0] != kNone && !reads_data) {
    plan.traits |= DIO_ONE_FD;
    if (call.position_of(Role::value) < 0) plan.traits |= DIO_BRIEF;
  }
  return plan;
}

void choose_uring_call(const CallSpec& call, const dio_plan& plan, KernelSettings& settings) {
  dio_settings& constants = settings.constants;
  const bool wanted = (plan.traits & DIO_SILENT) == 0;
  settings.follows_requests = settings.follows_requests || wanted;
  if (call.opcode >= 0) {
    constants.uring_plans[call.opcode] = plan;
    constants.uring_opcodes = static_cast<uint8_t>(call.opcode + 1);
  } else if (call.name == "unknown") {  // it follows the opcodes in the table
    std::ranges::fill(std::span(constants.uring_plans).subspan(constants.uring_opcodes), plan);
  } else if (wanted) {
    (call.name == "multishot" ? constants.multishot_call : constants.overflow_call) = plan.call;
  }
}

void choose_calls(const Options& options, KernelSettings& settings) {
  constexpr std::array<Action, DIO_PROCESS_EVENTS> kProcessEvents = {Action::fork, Action::exec, Action::exit,
                                                                     Action::major_faults, Action::fault};
  const CallSet wanted = options.filter.calls.empty() ? calls_in(kStorage) : options.filter.calls;
  dio_settings& constants = settings.constants;
  const auto wants = [&](Source source) {
    return std::ranges::any_of(calls(), [&](const Call& call) { return call.source == source && wanted[call.id]; });
  };
  constants.follows_aio = wants(Source::aio);
  const bool follows_uring = wants(Source::io_uring);
  for (const CallSpec& call : calls()) {
    dio_plan plan = make_plan(call, options.privacy);
    if (!wanted[call.id]) plan.traits |= DIO_SILENT;
    // What a task does in io_uring_enter tells whether a completion is posted as soon as it is ready.
    const bool carries_requests = (constants.follows_aio != 0 && (call.has(kSubmits) || call.has(kReaps))) ||
                                  (follows_uring && call.has(kOnRing) && call.action == Action::wait);
    settings.follows_releases = settings.follows_releases || (wanted[call.id] && call.has(kCloses));
    if (call.source == Source::io_uring) {
      choose_uring_call(call, plan, settings);
    } else if (!wanted[call.id] && !carries_requests) {
      continue;
    } else if (call.source == Source::aio) {
      constants.aio_plans[call.opcode] = plan;
    } else if (call.source == Source::process || call.source == Source::fault) {
      constants.process_calls[std::ranges::find(kProcessEvents, call.action) - kProcessEvents.begin()] = plan.call;
    } else if (const auto number = syscall_number(call.name)) {
      constants.plans[*number] = plan;
    }
  }
}

Result<> choose_targets(const Targets& targets, KernelSettings& settings) {
  const auto want = [&](uint64_t kind, const auto& ids) {
    for (const uint64_t id : ids) settings.wanted[target_key(kind, id)] = 1;
  };
  want(DIO_TARGET_PROCESS, targets.processes);
  want(DIO_TARGET_THREAD, targets.threads);
  want(DIO_TARGET_CGROUP, targets.cgroups);
  dio_settings& constants = settings.constants;
  constants.everything = targets.everything ? 1 : 0;
  constants.by_cgroup = !targets.cgroups.empty() || targets.names_containers();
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

Result<> add_path_filters(const std::vector<std::string>& paths, uint32_t verdict, KernelSettings& settings) {
  for (const std::string& path : paths) {
    DIO_ASSIGN(const uint64_t key, path_filter_key(path));
    settings.path_filters[key] |= verdict;
    settings.constants.path_verdicts |= verdict & (DIO_INCLUDED | DIO_EXCLUDED);
  }
  return {};
}

Result<> add_rules(const std::vector<RequestRule>& rules, KernelSettings& settings) {
  static_assert(DIO_MAX_RULES == kMaxRequestRules);
  if (rules.size() > kMaxRequestRules) {
    return Error{.context = fmt::format("there can be at most {} rules", kMaxRequestRules),
                 .hint = "give one rule several opcodes"};
  }
  dio_settings& constants = settings.constants;
  for (const RequestRule& rule : rules) {
    settings.follows_requests = true;
    const unsigned index = constants.rule_count++;
    if (rule.needs_security_hooks()) continue;
    if (!rule.path.empty()) {
      DIO_TRY(add_path_filters({rule.path}, 1U << (DIO_FIRST_RULE_BIT + index), settings));
      constants.path_rules |= 1U << index;
    }
    if (rule.action == RuleAction::kill) constants.killing_rules |= 1U << index;
    dio_rule& row = constants.rules[index];
    row = {.min_length = rule.min_length,
           .max_length = rule.max_length,
           .fd = rule.fd.value_or(0),
           .flags = rule.flags,
           .linked = rule.linked_after.any(),
           .has_fd = rule.fd.has_value(),
           .invalid_fd = rule.invalid_fd};
    for (size_t opcode = 0; opcode < rule.opcodes.size(); ++opcode) {
      const uint64_t bit = uint64_t{1} << opcode % 64;
      if (rule.opcodes.none() || rule.opcodes[opcode]) row.opcodes[opcode / 64] |= bit;
      if (rule.linked_after[opcode]) row.linked_after[opcode / 64] |= bit;
    }
  }
  return {};
}

}  // namespace

std::optional<uint32_t> syscall_number(std::string_view name) {
  if (const CallSpec* call = find_call(name); call != nullptr && call->number >= 0) return call->number;
  for (const auto& [known, number] : kNumbers) {
    if (known == name) return number;
  }
  return std::nullopt;
}

Result<uint64_t> path_filter_key(const std::string& path) {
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
  return uint64_t{DIO_PATH_HASH_END(hash)};
}

Result<KernelSettings> make_settings(const Options& options, const Features& features, const RingLayout& layout) {
  KernelSettings settings;
  dio_settings& constants = settings.constants;
  choose_calls(options, settings);
  DIO_TRY(add_rules(options.rules, settings));
  constants.report_denials = options.report_denials;
  DIO_TRY(choose_targets(options.targets, settings));
  DIO_TRY(add_path_filters(options.filter.paths, DIO_INCLUDED, settings));
  DIO_TRY(add_path_filters(options.filter.excluded_paths, DIO_EXCLUDED, settings));
  constants.failed_only = options.filter.failed_only ? 1 : 0;
  constants.file_types = options.filter.file_types;
  constants.min_latency_ns = options.filter.min_latency_ns;
  constants.content_bytes = std::min(options.privacy.content_bytes, kMaxContentBytes);

  for (int cpu = 0; cpu < DIO_MAX_CPUS; ++cpu) constants.ring_of_cpu[cpu] = static_cast<uint8_t>(layout.ring_of(cpu));
  constants.scan_ring = static_cast<uint32_t>(layout.rings());
  constants.page_bytes = static_cast<uint32_t>(getpagesize());
  constants.wake_bytes = layout.ring_bytes / 8;

  constants.btrfs_vfs_inode = features.btrfs_vfs_inode;
  constants.btrfs_root = features.btrfs_root;
  constants.btrfs_device = features.btrfs_device;
  constants.mounted_flag = features.mounted_flag;
  constants.task_io_uring = features.task_io_uring;
  constants.registered_rings = features.registered_rings;
  constants.completion_is_struct = features.completion_is_struct;
  constants.throttling = std::bit_cast<dio_throttling>(features.throttling);

  constants.follows_waits = options.waits && features.wait_tracepoints.contains("sched_switch");
  static_assert(DIO_STACKS_ALL == static_cast<int>(StackMode::all));
  constants.stacks = static_cast<uint8_t>(options.stacks);
  constants.names_neighbours = options.neighbours;
  if (constants.follows_waits == 0 || features.fault_hook.empty()) constants.process_calls[DIO_PAGE_FAULT] = 0;
  return settings;
}

}  // namespace dio::capture
