#include "capture/programs.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <fmt/core.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <future>
#include <numeric>
#include <span>

#include "base/clock.h"
#include "base/errors.h"
#include "base/units.h"
#include "capture/kernel_settings.h"
#include "capture/loader.h"

// They use the types of kernel/abi.h.
#include "dio_direct.skel.h"
#include "dio_probing.skel.h"

namespace dio::capture {
namespace {

// It is emptied after each step of a scan, so that it never fills: a task's records take at most 18 KiB.
constexpr uint32_t kScanRingBytes = 512 * kKiB;

// Room for what a ContainerWatcher adds.
constexpr size_t kMaxContainers = 1024;
constexpr size_t kMaxVolumePaths = 1024;

// The two builds have the same maps, programs and globals, so one skeleton serves both. Types are relocated against
// `btf_path`, if that is not null.
Result<std::shared_ptr<dio_direct>> open_skeleton(bool direct_loads, const char* btf_path) {
  // The skeleton's own destroy function calls free.
  auto* empty = static_cast<dio_direct*>(calloc(1, sizeof(dio_direct)));
  if (empty == nullptr) throw std::bad_alloc();
  std::shared_ptr<dio_direct> skeleton(empty, dio_direct__destroy);
  int problem = dio_direct__create_skeleton(empty);
  if (problem == 0) {
    if (!direct_loads) empty->skeleton->data = dio_probing__elf_bytes(&empty->skeleton->data_sz);
    const bpf_object_open_opts options{.sz = sizeof options, .btf_custom_path = btf_path};
    problem = bpf_object__open_skeleton(empty->skeleton, &options);
  }
  if (problem != 0) return kernel_refused(-problem, "cannot open the embedded BPF programs");
  return skeleton;
}

// For an object that loads no program. Searching the kernel's types would take it some 30 ms.
Result<Fd> make_empty_btf() {
  const std::unique_ptr<btf, decltype(&btf__free)> empty(btf__new_empty(), btf__free);
  uint32_t size = 0;
  const void* bytes = empty ? btf__raw_data(empty.get(), &size) : nullptr;
  Fd file(memfd_create("btf", MFD_CLOEXEC));
  if (bytes == nullptr || !file) return kernel_refused(errno, "cannot open the embedded BPF programs");
  DIO_TRY(write_all(file.get(), {static_cast<const char*>(bytes), size}));
  return file;
}

// Hooks are listed in the order that they are attached: what ends a thing comes before what begins it.
std::vector<bpf_program*> uring_hooks_of(const dio_direct& skeleton) {
  const auto& all = skeleton.progs;
  return {all.on_uring_create, all.on_uring_complete, all.on_uring_overflow, all.on_uring_cancel, all.on_uring_wait,
          all.on_uring_worker, all.on_uring_poll,     all.on_uring_refusal,  all.on_uring_submit};
}

// on_new_task has to run after on_fork.
std::vector<bpf_program*> wait_hooks_of(const dio_direct& skeleton) {
  const auto& all = skeleton.progs;
  return {all.on_new_task, all.on_lock_taken, all.on_lock_wait, all.on_waking, all.on_switch, all.on_dirty, all.on_bio};
}

// At most one is loaded.
std::vector<bpf_program*> fault_hooks_of(const dio_direct& skeleton) {
  const auto& all = skeleton.progs;
  return {all.on_page_fault, all.on_fault_entry, all.on_fault_probe};
}

// Those that are loaded.
std::vector<bpf_program*> hooks_of(const dio_direct& skeleton) {
  const auto& all = skeleton.progs;
  std::vector<bpf_program*> hooks = {all.on_free, all.on_direct_io_end, all.on_task_exit, all.on_exec,
                                     all.on_fork, all.on_exit,          all.on_enter};
  std::ranges::copy(uring_hooks_of(skeleton), std::back_inserter(hooks));
  std::ranges::copy(wait_hooks_of(skeleton), std::back_inserter(hooks));
  std::ranges::copy(fault_hooks_of(skeleton), std::back_inserter(hooks));
  std::erase_if(hooks, std::not_fn(bpf_program__autoload));
  return hooks;
}

}  // namespace

Result<std::unique_ptr<Programs>> Programs::load(const Options& options) {
  std::unique_ptr<Programs> programs(new Programs);
  DIO_TRY(programs->open(options));
  malloc_trim(0);  // libbpf has just freed the kernel's BTF
  DIO_TRY(programs->make_rings());
  DIO_TRY(programs->identify_tracer());
  return programs;
}

Result<> Programs::open(const Options& options) {
  collect_libbpf_warnings();
  DIO_ASSIGN(const Features features, probe_features());
  DIO_TRY(check_privilege());
  DIO_ASSIGN(const std::vector<int> online, online_cpus());
  DIO_ASSIGN(layout_, lay_out_rings(online, options.buffer_bytes));
  DIO_ASSIGN(const KernelSettings settings, make_settings(options, features, layout_));
  uring_submit_ = options.uring_hooks ? features.uring_submit : nullptr;
  DIO_ASSIGN(const Fd no_types, make_empty_btf());
  DIO_ASSIGN(skeleton_, open_skeleton(features.direct_loads && options.direct_loads,
                                      fmt::format("/proc/self/fd/{}", no_types.get()).c_str()));
  skeleton_->rodata->settings = settings.constants;
  has_running_targets_ = options.targets.any();
  DIO_TRY(choose_programs(options, features, settings));

  auto& maps = skeleton_->maps;
  bpf_map__set_max_entries(maps.ring_tables, static_cast<uint32_t>(layout_.rings() + 1));
  bpf_map__set_max_entries(
      maps.wanted,
      static_cast<uint32_t>(settings.wanted.size() + (options.targets.names_containers() ? kMaxContainers : 1)));
  bpf_map__set_max_entries(
      maps.path_filters,
      static_cast<uint32_t>(settings.path_filters.size() + (options.filter.paths.empty() ? 1 : kMaxVolumePaths)));
  guarded_cgroups_ = options.guard_maps.cgroups;
  if (options.guard_maps.matches >= 0 && bpf_map__reuse_fd(maps.guard_matches, options.guard_maps.matches) != 0)
    return kernel_refused(errno, "cannot share a BPF map");
  if (options.stacks != StackMode::off) {
    bpf_map__set_max_entries(maps.mapping_ring, 512 * kKiB);
    bpf_map__set_max_entries(maps.stack_ring, options.stacks == StackMode::all ? 64 * kMiB : 4 * kMiB);
  }
  DIO_TRY(load_on_two_threads(features.direct_loads && options.direct_loads));
  DIO_TRY(fill(maps.tail_calls, std::map<uint32_t, int>{{0, bpf_program__fd(skeleton_->progs.slow_path)}}));
  DIO_TRY(fill(maps.wanted, settings.wanted));
  return fill(maps.path_filters, settings.path_filters);
}

// Start-up is mostly the verifier, and libbpf loads an object's programs one by one. So the skeleton loads only the
// maps, and two more objects share those and divide the programs.
Result<> Programs::load_on_two_threads(bool direct_loads) {
  const auto& all = skeleton_->progs;
  const std::array second_half = {all.slow_path, all.scan, all.on_uring_submit, all.on_uring_complete,
                                  all.on_bio};  // as long as the rest
  const std::span programs(skeleton_->skeleton->progs, static_cast<size_t>(skeleton_->skeleton->prog_cnt));
  for (auto& half : halves_) {
    // Naming the BTF keeps libbpf from searching modules for io_uring's types, which would take CAP_SYS_ADMIN.
    DIO_ASSIGN(half, open_skeleton(direct_loads, uring_submit_ == nullptr ? kKernelBtf : nullptr));
    half->rodata->settings = skeleton_->rodata->settings;
  }
  for (size_t index = 0; index < programs.size(); ++index) {
    bpf_program*& program = *programs[index].prog;
    const auto half = static_cast<size_t>(std::ranges::count(second_half, program));
    const auto copy_in = [&](size_t which) { return *halves_[which]->skeleton->progs[index].prog; };
    bpf_program__set_autoload(copy_in(half), bpf_program__autoload(program));
    bpf_program__set_autoload(copy_in(1 - half), false);
    bpf_program__set_autoload(std::exchange(program, copy_in(half)), false);
  }
  DIO_TRY(load_skeleton(*skeleton_->skeleton));
  for (const auto& half : halves_) {
    for (bpf_map* map = nullptr; (map = bpf_object__next_map(half->obj, map)) != nullptr;) {
      const int made = bpf_object__find_map_fd_by_name(skeleton_->obj, bpf_map__name(map));
      if (const int problem = bpf_map__reuse_fd(map, made)) return kernel_refused(-problem, "cannot share a BPF map");
    }
  }
  auto second = std::async(std::launch::async, [&] { return load_skeleton(*halves_[1]->skeleton); });
  DIO_TRY(load_skeleton(*halves_[0]->skeleton));
  return second.get();
}

// A program that is not needed is not loaded, which spares its time in the verifier and its cost to bystanders.
Result<> Programs::choose_programs(const Options& options, const Features& features, const KernelSettings& settings) {
  const bool available = uring_submit_ != nullptr;
  if (!available && (options.report_denials || !options.rules.empty())) {
    return Error{.context = "cannot watch io_uring requests for the policy",
                 .cause = "this kernel lacks io_uring's tracepoints",
                 .hint = "use a kernel built with CONFIG_IO_URING=y"};
  }
  if (!available && settings.follows_requests) {
    warnings_.push_back(
        {.context = "io_uring requests will not be in the trace",
         .cause = "this kernel lacks io_uring's tracepoints",
         .hint = "system calls are traced as usual; -e '!%io_uring' leaves requests out without this warning"});
  }
  const bool follows = available && settings.follows_requests;
  auto& programs = skeleton_->progs;
  for (bpf_program* program : uring_hooks_of(*skeleton_)) {
    const bool shows_denials = program == programs.on_uring_refusal || program == programs.on_uring_create;
    bpf_program__set_autoload(program, follows || (shows_denials && options.report_denials));
  }
  skeleton_->rodata->settings.hooks_uring = follows || options.report_denials;
  const bool keeps_requests = follows || settings.constants.follows_aio != 0;
  bpf_program__set_autoload(programs.sweep, keeps_requests);
  bpf_program__set_autoload(programs.on_direct_io_end, keeps_requests && features.direct_io_ends);
  bpf_program__set_autoload(programs.on_free, settings.follows_releases);
  if (!keeps_requests) bpf_map__set_max_entries(skeleton_->maps.request_slots, 1);

  const bool follows_waits = settings.constants.follows_waits != 0;
  for (bpf_program* program : wait_hooks_of(*skeleton_)) {
    const std::string section = bpf_program__section_name(program);
    bpf_program__set_autoload(
        program, follows_waits && features.wait_tracepoints.contains(section.substr(section.find('/') + 1)));
  }
  for (bpf_program* program : fault_hooks_of(*skeleton_)) {
    bpf_program__set_autoload(program, settings.constants.process_calls[DIO_PAGE_FAULT] != 0 &&
                                           bpf_program__section_name(program) == features.fault_hook);
  }
  bpf_program__set_autoload(programs.copy_hung_stacks, options.stacks != StackMode::off);
  bpf_program__set_autoload(programs.name_stack, follows_waits);
  return {};
}

Result<> Programs::make_rings() {
  std::vector<uint32_t> indexes(layout_.rings() + 1);
  std::iota(indexes.begin(), indexes.end(), 0);
  std::vector<int> descriptors;
  for (const uint32_t index : indexes) {
    const uint32_t size = index < layout_.rings() ? layout_.ring_bytes : kScanRingBytes;
    rings_.emplace_back(bpf_map_create(BPF_MAP_TYPE_RINGBUF, "dio_ring", 0, 0, size, nullptr));
    if (!rings_.back()) return kernel_refused(errno, "cannot make a ring buffer of " + format_size(size));
    descriptors.push_back(rings_.back().get());
  }
  // All at once, since each update of a map of maps can wait for an RCU grace period.
  auto count = static_cast<uint32_t>(indexes.size());
  if (bpf_map_update_batch(bpf_map__fd(skeleton_->maps.rings), indexes.data(), descriptors.data(), &count, nullptr) !=
      0) {
    return kernel_refused(errno, "cannot hand the ring buffers to the kernel");
  }
  return {};
}

Result<> Programs::identify_tracer() {
  constexpr int kTries = 5;
  int64_t tightest = INT64_MAX;
  for (int attempt = 0; attempt < kTries; ++attempt) {
    const int64_t before = monotonic_ns();
    DIO_TRY(run_program(skeleton_->progs.identify_tracer));
    const int64_t after = monotonic_ns();
    if (after - before >= tightest) continue;
    tightest = after - before;
    const auto kernel = static_cast<int64_t>(skeleton_->bss->control.clock_ns);
    clock_shift_ns_ = kernel >= before && kernel <= after ? 0 : kernel - std::midpoint(before, after);
  }
  return {};
}

Result<> Programs::attach() {
  skeleton_->links.scan = bpf_program__attach(skeleton_->progs.scan);
  if (skeleton_->links.scan == nullptr) return kernel_refused(errno, "cannot attach to iter/task");
  for (bpf_program* program : hooks_of(*skeleton_)) {
    const bool is_submit = program == skeleton_->progs.on_uring_submit;
    const std::string name = is_submit ? uring_submit_ : bpf_program__section_name(program);
    bpf_link* link =
        is_submit ? bpf_program__attach_raw_tracepoint(program, uring_submit_) : bpf_program__attach(program);
    if (link != nullptr) {
      links_.emplace_back(link, bpf_link__destroy);
    } else if (program == skeleton_->progs.on_fault_probe) {
      warnings_.push_back(
          os_error(errno, "page faults will not be in the trace: cannot attach to " + name,
                   "a kprobe can take CAP_SYS_ADMIN; --no-waits leaves faults out without this warning"));
    } else {
      return kernel_refused(errno, "cannot attach to " + name);
    }
  }
  return has_running_targets_ ? mark_targets() : Result<>();
}

Result<> Programs::follow(uint32_t pid) {
  const uint64_t key = target_key(DIO_TARGET_PROCESS, pid);
  DIO_TRY(fill(skeleton_->maps.wanted, {{key, 1}}));
  auto marked = mark_targets();
  bpf_map_delete_elem(bpf_map__fd(skeleton_->maps.wanted), &key);
  return marked;
}

Result<> Programs::follow_cgroup(uint64_t id) {
  const uint8_t present = 1;
  if ((guarded_cgroups_ < 0 || bpf_map_update_elem(guarded_cgroups_, &id, &present, BPF_ANY) == 0) &&
      fill(skeleton_->maps.wanted, {{target_key(DIO_TARGET_CGROUP, id), 1}})) {
    return {};
  }
  return Error{.context = fmt::format("a container was not traced, since at most {} can be at once", kMaxContainers),
               .hint = "name a cgroup above them with --cgroup, or use -a"};
}

void Programs::forget_cgroup(uint64_t id) {
  const uint64_t key = target_key(DIO_TARGET_CGROUP, id);
  if (guarded_cgroups_ >= 0) bpf_map_delete_elem(guarded_cgroups_, &id);
  bpf_map_delete_elem(bpf_map__fd(skeleton_->maps.wanted), &key);
}

Result<> Programs::include_path(const std::string& path) {
  DIO_ASSIGN(const uint64_t key, path_filter_key(path));
  uint32_t verdicts = 0;
  bpf_map_lookup_elem(bpf_map__fd(skeleton_->maps.path_filters), &key, &verdicts);
  if (fill(skeleton_->maps.path_filters, std::map<uint64_t, uint32_t>{{key, verdicts | DIO_INCLUDED}})) return {};
  return Error{.context = fmt::format("a volume was not traced, since -P can stand for at most {} paths in containers",
                                      kMaxVolumePaths),
               .hint = "give -P a path that holds fewer volumes"};
}

Result<> Programs::mark_targets() {
  for (bool found_more = true; found_more;) {
    DIO_ASSIGN(const int64_t marked, walk_tasks(DIO_SCAN_MARK, [] {}));
    found_more = marked != 0;
  }
  return {};
}

void Programs::detach() {
  __atomic_store_n(&skeleton_->bss->control.detaching, 1, __ATOMIC_SEQ_CST);
  while (!links_.empty()) links_.pop_back();
}

void Programs::await_exec(pid_t pid) {
  __atomic_store_n(&skeleton_->bss->control.launch_pid, static_cast<uint32_t>(pid), __ATOMIC_SEQ_CST);
}

Result<int64_t> Programs::scan(uint64_t slow_ns, const std::function<void()>& drain) {
  skeleton_->bss->control.slow_ns = slow_ns;
  return walk_tasks(DIO_SCAN_REPORT, drain);
}

Result<> Programs::sweep(uint64_t slow_ns, bool finishing, const std::function<void()>& drain) {
  if (!bpf_program__autoload(skeleton_->progs.sweep)) return {};
  dio_control& control = skeleton_->bss->control;
  control.slow_ns = slow_ns;
  control.scan = finishing ? DIO_SCAN_FINISH : DIO_SCAN_REPORT;
  do {
    control.scan_count = 0;
    DIO_TRY(run_program(skeleton_->progs.sweep));
    drain();
    if (!finishing) control.scan = DIO_SCAN_CONTINUE;
  } while (control.scan_count != 0);
  return {};
}

Result<int64_t> Programs::walk_tasks(uint32_t purpose, const std::function<void()>& drain) {
  dio_control& control = skeleton_->bss->control;
  control.scan = purpose;
  control.scan_count = 0;
  DIO_TRY(iterate(skeleton_->links.scan, drain));
  return int64_t{control.scan_count};
}

Result<> Programs::copy_hung_stacks(const std::function<void()>& drain) {
  skeleton_->links.copy_hung_stacks = bpf_program__attach(skeleton_->progs.copy_hung_stacks);
  return iterate(skeleton_->links.copy_hung_stacks, drain);
}

int Programs::mapping_ring() const { return bpf_map__fd(skeleton_->maps.mapping_ring); }
int Programs::stack_ring() const { return bpf_map__fd(skeleton_->maps.stack_ring); }
uint32_t Programs::stack_ring_bytes() const { return bpf_map__max_entries(skeleton_->maps.stack_ring); }

void Programs::ignore_children_of(pid_t thread) {
  __atomic_store_n(&skeleton_->bss->control.unwinder_parent, static_cast<uint32_t>(thread), __ATOMIC_SEQ_CST);
}

int64_t Programs::live_tasks() const { return __atomic_load_n(&skeleton_->bss->control.live, __ATOMIC_ACQUIRE); }

std::vector<std::string> Programs::name_stack(uint64_t key) {
  const std::scoped_lock lock(naming_);
  std::vector<std::string> functions;
  if (!run_program(skeleton_->progs.name_stack, key)) return functions;
  for (const char* frame : skeleton_->bss->stack_names.frames) {
    // Without the compiler's suffix and the module. A frame that has no name comes as its address.
    const std::string_view name(frame, std::strcspn(frame, ". "));
    if (!name.empty() && !name.starts_with("0x")) functions.emplace_back(name);
  }
  return functions;
}

std::optional<Programs::DeviceMaps> Programs::device_maps() const {
  if (!bpf_program__autoload(skeleton_->progs.on_bio)) return std::nullopt;
  const auto& maps = skeleton_->maps;
  return DeviceMaps{bpf_map__fd(maps.traffic), bpf_map__fd(maps.owner_names), bpf_map__fd(maps.mounted)};
}

Losses Programs::losses() const {
  constexpr std::array<Loss, DIO_LOSSES> kCauses = {Loss::ring_full, Loss::no_memory, Loss::missed_exit,
                                                    Loss::unsupported_abi};
  Losses lost;
  std::vector<uint64_t> per_cpu(static_cast<size_t>(libbpf_num_possible_cpus()));
  for (uint32_t cause = 0; cause < kCauses.size(); ++cause) {
    if (bpf_map_lookup_elem(bpf_map__fd(skeleton_->maps.losses), &cause, per_cpu.data()) != 0) continue;
    lost[kCauses[cause]] = std::accumulate(per_cpu.begin(), per_cpu.end(), uint64_t{0});
  }
  for (const bpf_program* program : hooks_of(*skeleton_)) {
    // Interrupts nest in these. A miss of the first that matters is a missed exit, and of the second a flagged time.
    if (program == skeleton_->progs.on_free || program == skeleton_->progs.on_direct_io_end) continue;
    // A miss of these leaves a wait unexplained.
    if (std::ranges::count(wait_hooks_of(*skeleton_), program) != 0) continue;
    bpf_prog_info info{};
    uint32_t size = sizeof info;
    if (bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size) == 0)
      lost[Loss::skipped_hooks] += info.recursion_misses;
  }
  return lost;
}

}  // namespace dio::capture
