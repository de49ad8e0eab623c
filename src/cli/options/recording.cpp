#include "cli/options/recording.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>

#include "base/errors.h"
#include "base/escape.h"
#include "base/text.h"
#include "capture/cgroups.h"
#include "capture/cpus.h"
#include "cli/options/arguments.h"
#include "cli/options/backend.h"
#include "cli/options/filters.h"
#include "cli/options/findings.h"
#include "guard/guard.h"
#include "record/metrics_server.h"
#include "store/user_files.h"

namespace dio::cli {
namespace {

Result<> check_thread(pid_t id) {
  if (record::thread_exists(id)) return {};
  return Error{.context = fmt::format("there is no thread {}", id), .hint = "'ps -eL' lists the running ones"};
}

Result<> check_process(pid_t id) {
  using enum record::ProcessState;
  const record::ProcessState state = record::process_state(id);
  if (state == running) return {};
  if (state == thread) {
    return Error{.context = fmt::format("{} is a thread, not a process", id),
                 .hint = fmt::format("trace it alone with --tid {}", id)};
  }
  return Error{
      .context = state == exited ? fmt::format("process {} has exited", id) : fmt::format("there is no process {}", id),
      .hint = "'ps -e' lists the running ones"};
}

Result<std::vector<uint32_t>> read_running(const Settings& settings, std::string_view option,
                                           Result<> (*check)(pid_t)) {
  DIO_ASSIGN(std::vector<uint32_t> ids, read_ids(settings, option));
  for (const uint32_t id : ids) {
    if (static_cast<pid_t>(id) == getpid()) {
      return Error{.context = fmt::format("'{}' is not the id of another process or thread", id),
                   .hint = "dio-trace cannot trace itself; give another id, or a name with --comm"};
    }
    DIO_TRY(check(static_cast<pid_t>(id)));
  }
  return ids;
}

Result<capture::Targets> read_targets(const Settings& settings) {
  capture::Targets targets{.names = settings.list("comm"), .everything = settings.is_on("all")};
  DIO_ASSIGN(targets.processes, settings.blame("pid", read_running(settings, "pid", check_process)));
  DIO_ASSIGN(targets.threads, settings.blame("tid", read_running(settings, "tid", check_thread)));
  for (const std::string& path : settings.list("cgroup")) {
    DIO_ASSIGN(targets.cgroups.emplace_back(), settings.blame("cgroup", capture::find_cgroup(path)));
  }
  targets.containers = settings.list("container");
  targets.pods = settings.list("pod");
  for (const std::string& pod : targets.pods) {
    const auto names = split(pod, '/');
    if (names.size() != 2 || names[0].empty() || names[1].empty()) {
      return settings.error("pod", fmt::format("'{}' is not a namespace and a pod", printable(pod)),
                            "give both, as in default/db-0; kubectl get pods -A lists them");
    }
  }
  return targets;
}

Result<uint64_t> read_limit(const Settings& settings, std::string_view option) {
  DIO_ASSIGN(const uint64_t size, settings.size(option));
  if (!settings.has(option) || size >= store::kSmallestLimit) return size;
  return settings.error(option, format_size(size) + " is too small for a trace", "give at least 1MiB");
}

Result<store::WriterOptions> read_output(const Settings& settings) {
  store::WriterOptions output{.path = settings.text("output", kDefaultTracePath), .owner = store::sudo_user()};
  DIO_ASSIGN(output.max_size, read_limit(settings, "max-size"));
  DIO_ASSIGN(output.keep, read_limit(settings, "keep"));
  if (settings.has("min-free")) {
    DIO_ASSIGN(output.min_free, settings.size("min-free"));
  }
  if (output.keep != 0 && output.max_size != 0) {
    return settings.error("max-size", "--keep and --max-size cannot be used together",
                          "--keep already limits the file's size; remove --max-size");
  }
  return output;
}

bool is_null_device(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISCHR(status.st_mode) && status.st_rdev == makedev(1, 3);
}

Result<capture::Privacy> read_privacy(const Settings& settings) {
  capture::Privacy privacy{.hash_content = settings.text("content") == "hash",
                           .mask_secrets = !settings.is_on("show-secrets")};
  const auto bytes = privacy.hash_content ? Result<uint64_t>(capture::kMaxContentBytes) : settings.size("content");
  if (!bytes || *bytes > capture::kMaxContentBytes) {
    return settings.error("content",
                          fmt::format("cannot keep '{}' of each read and write", printable(settings.text("content"))),
                          fmt::format("give 'hash', or a number of bytes up to {}", capture::kMaxContentBytes));
  }
  privacy.content_bytes = static_cast<uint32_t>(*bytes);
  return privacy;
}

Result<std::vector<int>> read_consumer_cpus(const Settings& settings, const std::vector<int>& online) {
  if (!settings.has("consumer-cpus")) return std::vector<int>{};
  DIO_ASSIGN(std::vector<int> cpus, capture::parse_cpu_list(settings.text("consumer-cpus")));
  for (const int cpu : cpus) {
    if (!std::ranges::binary_search(online, cpu)) {
      return Error{.context = fmt::format("CPU {} is not online", cpu),
                   .hint = "choose from /sys/devices/system/cpu/online"};
    }
  }
  return cpus;
}

bool is_turned_off(const Settings& settings, std::string_view option) {
  return settings.text(option) == "false" || std::ranges::count(settings.undone, option) != 0;
}

Error needs_trace_file(const Settings& settings, std::string_view option) {
  return settings.error(option, "this needs a trace file, and the output is /dev/null",
                        "name a file with -o; --keep SIZE bounds it");
}

Result<capture::Options> read_capture(const Settings& settings) {
  capture::Options options{.direct_loads = !settings.is_on("probe-reads")};
  options.waits = !is_turned_off(settings, "waits");
  options.neighbours = settings.is_on("neighbours");
  if (options.neighbours && !options.waits)
    return settings.error("neighbours", "devices are not recorded with --no-waits", "remove one of the two");
  using enum capture::StackMode;
  DIO_ASSIGN(const size_t stacks, settings.choice("stacks", "a way to take stacks", {"sampled", "off", "all"}));
  options.stacks = std::array{sampled, off, all}[stacks];
  options.unwinder = {"/proc/self/exe", std::string(kUnwinderOption)};
  DIO_ASSIGN(options.targets, read_targets(settings));
  DIO_ASSIGN(options.filter, recording_filter(settings));
  DIO_ASSIGN(options.privacy, read_privacy(settings));
  DIO_ASSIGN(options.buffer_bytes, settings.size("buffer"));
  DIO_ASSIGN(const std::vector<int> online, capture::online_cpus());
  DIO_TRY(settings.blame("buffer", capture::lay_out_rings(online, options.buffer_bytes)));
  DIO_ASSIGN(options.consumer_cpus, settings.blame("consumer-cpus", read_consumer_cpus(settings, online)));
  return options;
}

Result<> add_triggers(const Settings& settings, record::Plan& plan) {
  for (const char* option : {"snapshot-on", "snapshot-errors"}) {
    if (!settings.has(option) || settings.text(option) == "false") continue;
    if (!settings.has("keep"))
      return settings.error(option, "only a flight recorder saves snapshots", "add --keep SIZE");
    if (!plan.saves_trace) return needs_trace_file(settings, option);
  }
  DIO_ASSIGN(plan.triggers.slow_ns, settings.duration("snapshot-on"));
  DIO_ASSIGN(const size_t calls, settings.choice("snapshot-calls", "a set of calls", {"storage", "all"}));
  plan.triggers.all_calls = calls == 1;
  plan.triggers.errors =
      settings.is_on("snapshot-errors") || (settings.has("snapshot-on") && !is_turned_off(settings, "snapshot-errors"));
  DIO_ASSIGN(plan.report, read_report_options(settings));
  plan.report.filter.clear();
  DIO_ASSIGN(plan.snapshot_budget, settings.size("snapshot-budget"));
  if (!settings.has("snapshot-budget") || plan.snapshot_budget >= plan.output.keep) return {};
  return settings.error("snapshot-budget", "not even one snapshot would fit", "give at least the size of --keep");
}

Result<> add_policy(const Settings& settings, record::Plan& plan) {
  const capture::Targets& targets = plan.capture.targets;
  if (plan.command.empty() != targets.any()) {
    return settings.error("guard", "a policy is for either a command or running processes",
                          "give a command after --, or -p, --cgroup, --container or --pod");
  }
  DIO_ASSIGN(guard::Policy policy, guard::read_policy(settings.text("guard")));
  if (targets.any()) DIO_TRY(settings.blame("guard", guard::check_running_targets(policy, targets)));
  const auto outlasts_it = [](const capture::RequestRule& rule) { return rule.action == RuleAction::deny; };
  if (!targets.any() && plan.duration_ns != 0 && !std::ranges::all_of(policy.rules, outlasts_it)) {
    return settings.error("duration", "the policy's rules would end with the recording",
                          "remove it; --keep SIZE bounds the trace without ending it");
  }
  plan.policy = std::move(policy);
  return {};
}

// Root can take over the tracer, so no policy can restrict it.
Result<capture::User> user_to_guard() {
  const auto caller = store::sudo_user();
  if (caller && caller->uid != 0) return capture::find_user(std::to_string(caller->uid));
  return Error{.context = "the command would run as root, which can bypass any policy",
               .hint = "choose its user with -u USER; -u root runs it as root anyway"};
}

}  // namespace

OptionGroup target_options() {
  return {"Targets, which can be combined",
          {
              {"pid", 'p', "PIDS", "running processes, with their threads and descendants", true},
              {"tid", 0, "TIDS", "single running threads", true},
              {"comm", 0, "NAME", "every process with this name, now or later, with its descendants", true},
              {"cgroup", 0, "PATH", "every process in this cgroup or below it", true},
              {"container", 0, "NAME", "every process in the container with this name or id, now or later", true},
              {"pod", 0, "NAMESPACE/NAME", "every process in this Kubernetes pod, now or later", true},
              {"all", 'a', "", "the whole machine"},
          }};
}

std::vector<OptionGroup> record_options() {
  return {
      {"The command",
       {
           {"user", 'u', "USER", "run it as this user (default with --guard: the user who ran sudo)"},
           {"guard", 0, "POLICY", "restrict its use of io_uring, or the targets', to the policy in this TOML file"},
           {"follow-forks", 'f', "", "follow its threads and children (always on)"},
       }},
      target_options(),
      recording_filter_options(),
      {"The trace",
       {
           {"output", 'o', "FILE",
            "the file to write (default trace.dio); an existing trace is moved to FILE.old; /dev/null saves none"},
           {"name", 0, "NAME", "its name (default: the program, the time and a random part)"},
           {"duration", 0, "TIME", "stop recording after this long; a command continues untraced"},
           {"max-size", 0, "SIZE", "stop recording when the file is this large"},
           {"min-free", 0, "SIZE",
            "stop recording when its filesystem has only this much free (default 5%, at most 128MiB)"},
           {"content", 0, "hash|BYTES",
            "record a hash of the first 4096 bytes of each read and write, or the first BYTES themselves"},
           {"waits", 0, "",
            "record waits, page faults, threads' times and devices (the default); --no-waits attaches none of their "
            "hooks"},
           {"stacks", 0, "off|sampled|all",
            "which calls get a user stack: sampled (the default) takes slow calls, first failures and a weighted "
            "sample of the rest"},
           {"neighbours", 0, "",
            "also name the untraced processes that use the same devices, which watches the whole machine"},
           {"show-secrets", 0, "", "do not mask what looks like a password or token in command lines"},
       }},
      {"The flight recorder",
       {
           {"keep", 0, "SIZE", "run as a flight recorder: keep only the newest SIZE, and save a snapshot on SIGUSR1"},
           {"snapshot-on", 0, "TIME",
            "also save one when a call on storage takes this long or is stuck for this long, and on an error finding"},
           {"snapshot-calls", 0, "storage|all", "all also counts calls that wait for a pipe, a socket or a terminal"},
           {"snapshot-errors", 0, "", "save one on an error finding (the default with --snapshot-on)"},
           {"accept", 0, "ID[:PATH]", "save none for this finding, on any file or on this file, tree or pattern", true},
           {"snapshot-budget", 0, "SIZE",
            "delete the oldest automatic snapshots beyond this size (default: 4 times --keep)"},
       }},
      backend_options(),
      export_options(),
      {"The tracer",
       {
           {"print", 0, "", "also print each event on standard error as it is recorded"},
           {"metrics", 0, "[HOST:]PORT", "serve Prometheus metrics, on 127.0.0.1 unless a host is given"},
           {"quiet", 'q', "", "print only errors and losses"},
           {"buffer", 0, "SIZE", "memory for all ring buffers together (default 16MiB a CPU, at most 256MiB)"},
           {"consumer-cpus", 0, "LIST", "run the threads that drain the rings on these CPUs, such as 0,2-3"},
           {"probe-reads", 0, "", "read kernel memory with bpf_probe_read_kernel, as on Linux 6.1; slower"},
       }},
  };
}

Result<record::Plan> read_plan(const Settings& settings) {
  record::Plan plan{.command = settings.operands};
  DIO_ASSIGN(plan.capture, read_capture(settings));
  DIO_ASSIGN(plan.output, read_output(settings));
  plan.saves_trace = !is_null_device(plan.output.path);
  if (settings.has("es") && !plan.saves_trace) return needs_trace_file(settings, "es");
  DIO_TRY(add_triggers(settings, plan));
  if (settings.has("metrics")) {
    plan.metrics = record::parse_listen_address(settings.text("metrics"));
    if (!plan.metrics)
      return settings.invalid("metrics", "an address", "give a port such as 9464, or HOST:PORT such as 0.0.0.0:9464");
  }
  DIO_ASSIGN(plan.duration_ns, settings.duration("duration"));
  if (settings.has("guard")) DIO_TRY(add_policy(settings, plan));
  if (plan.command.empty() && !plan.capture.targets.any()) {
    return Error{.context = "there is nothing to trace",
                 .hint = "give a command, as in 'sudo dio-trace record -- ls', or a running process with -p PID"};
  }
  if (settings.has("user")) {
    if (plan.command.empty()) {
      return settings.error("user", "there is no command to run as that user", "remove it, or add --no-user");
    }
    DIO_ASSIGN(plan.user, settings.blame("user", capture::find_user(settings.text("user"))));
  } else if (plan.policy && !plan.command.empty() && geteuid() == 0) {
    DIO_ASSIGN(plan.user, settings.blame("guard", user_to_guard()));
  }
  plan.info = {.name = settings.text("name", record::default_name(plan.command)),
               .tracer_version = std::string(version()),
               .targets = describe_options(settings, target_options()),
               .filter = describe_options(settings, recording_filter_options())};
  if (plan.info.name.empty() || plan.info.name.size() > elastic::kMaxTraceNameLength) {
    return settings.error("name", fmt::format("a name has from 1 to {} bytes", elastic::kMaxTraceNameLength),
                          "give a shorter one, or none");
  }
  if (settings.has("es")) {
    DIO_TRY(settings.blame("name", elastic::check_trace_name(plan.info.name)));
    DIO_ASSIGN(plan.export_options, read_export_options(settings, {.path = plan.output.path, .name = plan.info.name}));
  }
  return plan;
}

}  // namespace dio::cli
