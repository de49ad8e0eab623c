// dio-trace check: what this machine supports, and the fix for what it doesn't.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/errors.h"
#include "base/escape.h"
#include "base/json.h"
#include "base/text.h"
#include "bulk/http/loop.h"
#include "capture/cgroups.h"
#include "capture/features.h"
#include "capture/programs.h"
#include "cli/command.h"
#include "cli/output/console.h"
#include "guard/security_hooks.h"
#include "kernel/abi.h"

namespace dio::cli {
namespace {

// An error keeps recording from working. A warning costs one feature.
enum class Status : uint8_t { ok, warning, error, skipped };

std::string_view name_of(Status status) {
  return std::to_array<std::string_view>({"ok", "warning", "error", "skipped"})[static_cast<size_t>(status)];
}

struct Check {
  std::string_view id;
  Status status = Status::ok;
  std::string message;
  std::string hint;
};
using Checks = std::vector<Check>;

template <class T>
Check required(std::string_view id, const Result<T>& result, std::string if_good) {
  if (result) return {id, Status::ok, std::move(if_good)};
  return {id, Status::error, result.error().message(), result.error().hint};
}

bool can_record(const Checks& checks) { return std::ranges::count(checks, Status::error, &Check::status) == 0; }

Checks check_kernel() {
  const auto kernel = capture::KernelTypes::read();
  Checks checks{required("btf", kernel, "the kernel provides BTF type information")};
  if (!kernel) {
    for (const char* id : {"architecture", "kernel", "disk_reads", "uring_hooks"})
      checks.push_back({id, Status::skipped, "needs BTF"});
    return checks;
  }
  const capture::Features features = kernel->features();
  checks.push_back(required("architecture", kernel->check_architecture(), DIO_ARCH_NAME));
  checks.push_back(required("kernel", kernel->check_essentials(),
                            features.direct_loads ? "has every feature that tracing uses"
                                                  : "has every required feature; overhead is lower from Linux 6.2"));
  checks.push_back(features.disk_reads
                       ? Check{"disk_reads", Status::ok, "page-cache hits can be distinguished from disk reads"}
                       : Check{"disk_reads", Status::warning, "events will have no dio.disk_read_bytes",
                               "use a kernel built with CONFIG_TASK_IO_ACCOUNTING=y"});
  checks.push_back(features.uring_submit != nullptr
                       ? Check{"uring_hooks", Status::ok, "io_uring requests can be traced"}
                       : Check{"uring_hooks", Status::warning, "io_uring requests will not be in traces",
                               "use a kernel built with CONFIG_IO_URING=y"});
  return checks;
}

Check check_lockdown() {
  const auto mode = capture::check_lockdown();
  if (mode && !*mode) return {"lockdown", Status::skipped, "/sys/kernel/security/lockdown cannot be read"};
  return required("lockdown", mode, mode ? fmt::format("mode '{}' allows tracing", mode->value_or("")) : "");
}

// Attaches nothing, so no process is traced.
Check check_programs(const Checks& so_far) {
  if (!can_record(so_far)) return {"programs", Status::skipped, "not loaded, because of the errors above"};
  return required("programs", capture::Programs::load({}), "the kernel accepts dio-trace's BPF programs");
}

// Its programs are attached for a moment, with no rule and no task to guard.
Check check_bpf_lsm(const Checks& so_far) {
  if (!can_record(so_far)) return {"bpf_lsm", Status::skipped, "not tried, because of the errors above"};
  const Result<> available = guard::check_security_hooks();
  if (available) return {"bpf_lsm", Status::ok, "a policy's rules can deny requests"};
  return {"bpf_lsm", Status::warning, available.error().message() + "; a policy's rules can only log or kill",
          available.error().hint};
}

Check check_cgroups() {
  if (capture::find_cgroup("/")) return {"cgroup_v2", Status::ok, "--cgroup, --container and --pod can be used"};
  return {"cgroup_v2", Status::warning,
          "--cgroup, --container and --pod cannot be used: no cgroup v2 hierarchy is mounted",
          "mount one at /sys/fs/cgroup, or name the processes with -p"};
}

Check check_io_uring() {
  constexpr unsigned kEntries = 8;
  bulk::Loop loop;
  auto ring = loop.open();
  if (ring) ring = loop.add_ring(kEntries);
  if (ring) return {"io_uring", Status::ok, "export can use it"};
  return {"io_uring", Status::warning, ring.error().message() + "; export will use libcurl alone", ring.error().hint};
}

Checks check_machine() {
  Checks checks = check_kernel();
  checks.push_back(check_lockdown());
  checks.push_back(required("privilege", capture::check_privilege(), "this process has the capabilities to record"));
  checks.push_back(check_programs(checks));
  checks.push_back(check_bpf_lsm(checks));
  checks.push_back(check_cgroups());
  checks.push_back(check_io_uring());
  return checks;
}

std::string as_text(const Checks& checks) {
  std::string text;
  const auto add_line = [&](std::string_view status, std::string_view id, std::string_view words) {
    text += fmt::format("{:<9}{:<14}{}\n", status, id, printable(words));
  };
  for (const Check& check : checks) {
    // The kernel's reason for refusing a program takes several lines.
    const auto lines = split(trim(check.message), '\n');
    for (size_t line = 0; line < lines.size(); ++line)
      add_line(line == 0 ? name_of(check.status) : "", line == 0 ? check.id : "", lines[line]);
    if (!check.hint.empty()) add_line("", "", "hint: " + check.hint);
  }
  return text + (can_record(checks) ? "\nRecording can work here.\n"
                                    : "\nRecording cannot work until the errors are fixed.\n");
}

std::string as_json(const Checks& checks) {
  const auto check_json = [](const Check& check) {
    return Json{{"id", check.id},
                {"status", name_of(check.status)},
                {"message", check.message},
                {"hint", Json::nonempty(check.hint)}};
  };
  return Json{{"can_record", can_record(checks)}, {"checks", Json::array(checks, check_json)}}.str() + "\n";
}

Result<int> run(const Settings& settings) {
  const Checks checks = check_machine();
  DIO_TRY(print(settings.is_on("json") ? as_json(checks) : as_text(checks)));
  return can_record(checks) ? 0 : kFailed;
}

}  // namespace

Command check_command() {
  return {.name = "check",
          .summary = "Check what this machine supports, and how to fix what it does not.",
          .groups = {{"Output", {{"json", 0, "", "print one JSON document"}}}},
          .max_operands = 0,
          .run = run};
}

}  // namespace dio::cli
