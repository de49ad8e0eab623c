#include "guard/security_hooks.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <fmt/core.h>

#include <cstring>

#include "base/errors.h"
#include "capture/features.h"
#include "capture/loader.h"
#include "guard/coverage.h"
#include "kernel/guard/abi.h"

// It uses the types of kernel/guard/abi.h.
#include "dio_lsm.skel.h"

namespace dio::guard {
namespace {

using capture::kernel_refused;
using capture::RequestRule;

Error no_hooks(std::string cause, std::string hint) {
  return {.context = "BPF LSM is not available", .cause = std::move(cause), .hint = std::move(hint)};
}

dio_guard_settings settings_for(std::span<const RequestRule> rules) {
  dio_guard_settings settings{};
  for (const RequestRule& rule : rules) {
    const uint32_t bit = 1U << settings.rule_count;
    dio_guard_rule& row = settings.rules[settings.rule_count++];
    row = {.min_length = rule.min_length, .max_length = rule.max_length, .port = htons(rule.port)};
    if (rule.network) {
      std::memcpy(row.network, rule.network->address.data(), sizeof row.network);
      std::memcpy(row.netmask, rule.network->mask.data(), sizeof row.netmask);
    }
    const Set opcodes = hooked_opcodes(rule);
    if (opcodes.none()) continue;
    for (size_t opcode = 0; opcode < opcodes.size(); ++opcode)
      settings.rules_of_opcode[opcode] |= opcodes[opcode] ? bit : 0;
    if (!rule.path.empty()) settings.path_rules |= bit;
    if (!rule.outside.empty()) settings.outside_rules |= bit;
    if (rule.has_address()) settings.address_rules |= bit;
    if (rule.action == RuleAction::kill) settings.killing_rules |= bit;
    if (rule.action == RuleAction::deny) settings.denying_rules |= bit;
  }
  return settings;
}

std::span<const bpf_prog_skeleton> programs_of(const dio_lsm& skeleton) {
  return {skeleton.skeleton->progs, static_cast<size_t>(skeleton.skeleton->prog_cnt)};
}

Result<> check_kernel(const capture::KernelTypes& kernel) {
  for (const char* hook : {"bpf_lsm_path_unlink", "bpf_lsm_socket_connect", "io_issue_sqe"}) {
    if (kernel.has_function(hook)) continue;
    return no_hooks(fmt::format("this kernel lacks {}", hook),
                    "use one with CONFIG_BPF_LSM, CONFIG_SECURITY_PATH and CONFIG_SECURITY_NETWORK, such as Debian's");
  }
  // It came with the change that stopped the kernel from skipping an LSM program while a preempted task is inside it.
  if (kernel.has_function("__bpf_prog_enter_recur")) return {};
  return no_hooks("this kernel can skip its programs", "use a current Linux 6.1, or a later one");
}

Result<std::shared_ptr<dio_lsm>> attach(const dio_guard_settings& settings) {
  DIO_ASSIGN(const capture::KernelTypes kernel, capture::KernelTypes::read());
  DIO_TRY(check_kernel(kernel));
  DIO_TRY(capture::check_privilege());
  capture::collect_libbpf_warnings();
  std::shared_ptr<dio_lsm> skeleton(dio_lsm__open(), dio_lsm__destroy);
  if (!skeleton) return kernel_refused(errno, "cannot open the embedded BPF programs");
  skeleton->rodata->settings = settings;
  const auto& programs = skeleton->progs;
  // Linux 6.2 added these. Before it, other hooks see all that they do.
  bpf_program__set_autoload(programs.on_file_truncate, kernel.has_function("bpf_lsm_file_truncate"));
  for (bpf_program* program : {programs.on_inode_get_acl, programs.on_inode_set_acl})
    bpf_program__set_autoload(program, kernel.has_function("bpf_lsm_inode_set_acl"));
  bpf_program__set_autoattach(programs.adopt_tasks, false);
  if (const Result<> loaded = capture::load_skeleton(*skeleton->skeleton); !loaded) {
    if (loaded.error().code != EPERM) return loaded.error();
    return no_hooks("this kernel refuses LSM programs", "use a kernel and a security policy that allow them");
  }
  if (const int problem = dio_lsm__attach(skeleton.get())) {
    return no_hooks("its programs cannot be attached: " + os_error(-problem, "").cause,
                    "use a kernel with CONFIG_DYNAMIC_FTRACE_WITH_DIRECT_CALLS, which arm64 has from Linux 6.4");
  }
  fcntl(bpf_map__fd(skeleton->maps.tasks), F_GETFD);
  if (skeleton->bss->control.hooks_run == 0)
    return no_hooks("this kernel was booted without it", "add bpf to the list lsm= on its command line");
  bpf_link__destroy(std::exchange(skeleton->links.on_trial, nullptr));
  return skeleton;
}

}  // namespace

Result<> check_security_hooks() {
  DIO_TRY(attach({}));
  return {};
}

Result<std::unique_ptr<SecurityHooks>> SecurityHooks::start(std::span<const RequestRule> rules,
                                                            const capture::Targets& targets) {
  dio_guard_settings settings = settings_for(rules);
  settings.by_cgroup = targets.open() ? 1 : 0;
  DIO_ASSIGN(std::shared_ptr<dio_lsm> skeleton, attach(settings));
  const int tasks = bpf_map__fd(skeleton->maps.tasks);
  DIO_TRY(capture::run_program(skeleton->progs.identify_file, static_cast<uint64_t>(tasks)));  // and the tracer
  Anchors anchors(*skeleton);
  for (size_t index = 0; index < rules.size(); ++index) {
    if (hooked_opcodes(rules[index]).any()) DIO_TRY(anchors.add(rules[index], 1U << index));
  }
  DIO_ASSIGN(Pins pins, Pins::create(tasks));
  for (const bpf_prog_skeleton& program : programs_of(*skeleton)) {
    if (*program.link != nullptr) DIO_TRY(pins.add(bpf_link__fd(*program.link), program.name));
  }
  for (const uint64_t cgroup : targets.cgroups) DIO_TRY(capture::fill(skeleton->maps.cgroups, {{cgroup, 1}}));
  return std::unique_ptr<SecurityHooks>(new SecurityHooks(std::move(skeleton), std::move(anchors), std::move(pins)));
}

// The threads of one process, or with 0, every task that belongs to one that is guarded.
Result<> SecurityHooks::walk_tasks(uint32_t process) const {
  bpf_iter_link_info only{};
  only.task.pid = process;
  const bpf_iter_attach_opts options{.sz = sizeof options, .link_info = &only, .link_info_len = sizeof only};
  const std::shared_ptr<bpf_link> iterator(bpf_program__attach_iter(skeleton_->progs.adopt_tasks, &options),
                                           bpf_link__destroy);
  skeleton_->bss->control.takes_all = process != 0 ? 1 : 0;
  return capture::iterate(iterator.get(), [] {});
}

Result<> SecurityHooks::adopt(std::span<const uint32_t> processes) const {
  dio_guard_control& control = skeleton_->bss->control;
  for (const uint32_t process : processes) DIO_TRY(walk_tasks(process));
  do {
    control.adopted = 0;
    DIO_TRY(walk_tasks(0));
  } while (control.adopted != 0);
  if (control.overflowed == 0) return {};
  return Error{.context = fmt::format("at most {} threads can be guarded", DIO_MAX_GUARDED_TASKS),
               .hint = "name fewer processes"};
}

capture::GuardMaps SecurityHooks::maps() const {
  return {bpf_map__fd(skeleton_->maps.guard_matches), bpf_map__fd(skeleton_->maps.cgroups)};
}

}  // namespace dio::guard
