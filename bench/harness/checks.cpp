#include "harness/checks.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/clock.h"
#include "base/errors.h"
#include "base/units.h"

namespace dio::bench {
namespace {

Result<Sample> record(const Plan& plan, const Workload& workload, uint64_t operations,
                      std::string_view tracer = "dio-trace") {
  Sample sample;
  DIO_TRY(in_new_folder(plan.setup, operations, [&](Run& run) -> Result<> {
    DIO_ASSIGN(sample, take_sample(workload, tracer == untraced().name ? untraced() : find_tracer(tracer), run));
    return {};
  }));
  return sample;
}

Result<Verdicts> check_flood(const Plan& plan) {
  Workload flood = find_workload("pread-all");
  flood.command = [](const Run& run) { return flood_command(run, 60); };
  DIO_ASSIGN(const Sample sample, record(plan, flood, plan.operations.value_or(UINT64_MAX)));
  const EventCounts& events = *sample.events;
  return Verdicts{
      {"every core calling flat out for " + format_duration(static_cast<uint64_t>(sample.timing.elapsed_ns)),
       "none lost", fmt::format("{} lost of {}", format_count(events.lost), format_count(events.kept + events.lost)),
       met_if(events.lost == 0)}};
}

Verdict judge_memory(std::string_view what, const Sample& few, const Sample& many) {
  const uint64_t before = few.footprint->peak_bytes;
  const uint64_t after = many.footprint->peak_bytes;
  return {fmt::format("tracer's memory, and with ten times the {}", what), "at most 96 MiB, within 5%",
          fmt::format("{}, then {}", format_size(before), format_size(after)),
          met_if(std::max(before, after) <= 96 * kMiB && after <= before + before / 20)};
}

// Each pair differs in one thing: the files are compared at the same number of events.
Result<Verdicts> check_memory(const Plan& plan) {
  const uint64_t operations = plan.operations.value_or(1'000'000);
  DIO_ASSIGN(const Sample few_events, record(plan, find_workload("pread-all"), operations));
  DIO_ASSIGN(const Sample many_events, record(plan, find_workload("pread-all"), 10 * operations));
  Workload tenth = find_workload("files");
  tenth.command = [](const Run& run) {
    Words command = find_workload("files").command(run);
    command.emplace_back("10000");
    return command;
  };
  DIO_ASSIGN(const Sample few_files, record(plan, tenth, operations));
  DIO_ASSIGN(const Sample many_files, record(plan, find_workload("files"), operations));
  return Verdicts{judge_memory("events", few_events, many_events), judge_memory("files", few_files, many_files)};
}

constexpr Workload kProcesses{.name = "processes", .command = [](const Run& run) {
                                return Words{"sh", "-c", R"(for each in $(seq "$0"); do cat /dev/null; done)",
                                             std::to_string(run.operations)};
                              }};

Verdict judge_unwinding(std::string_view workload, const Sample& sample) {
  const double cores = sample.footprint->stack_cores;
  return {fmt::format("unwinding's CPU on {}", workload), "at most 1% of a core",
          fmt::format("{:.2f}% over {}", 100 * cores, format_duration(static_cast<uint64_t>(sample.timing.elapsed_ns))),
          met_if(cores <= 0.01)};
}

// The runs are long, since the first second of any has most of its stacks and loads its binaries.
Result<Verdicts> check_stacks(const Plan& plan) {
  constexpr auto kSizes = std::to_array<std::pair<std::string_view, uint64_t>>({{"pread", 10'000'000},
                                                                                {"pread-all", 10'000'000},
                                                                                {"files", 4'500'000},
                                                                                {"rocksdb", 2'000'000},
                                                                                {"redis", 800'000},
                                                                                {"fio-psync", 6'000'000},
                                                                                {"fio-uring", 6'000'000},
                                                                                {"uring-copy", 1'000'000},
                                                                                {"uring-nop", 10'000'000}});
  Verdicts verdicts;
  for (const auto& [name, operations] : kSizes) {
    DIO_ASSIGN(const Sample sample, record(plan, find_workload(name), plan.operations.value_or(operations)));
    verdicts.push_back(judge_unwinding(name, sample));
  }
  const uint64_t processes = plan.operations ? *plan.operations / 100 + 10 : 20'000;
  DIO_ASSIGN(const Sample few, record(plan, kProcesses, processes / 10));
  DIO_ASSIGN(const Sample many, record(plan, kProcesses, processes));
  verdicts.push_back(judge_unwinding(format_count(processes) + " short processes", many));
  verdicts.push_back(judge_memory("processes", few, many));

  double added = 0;
  const Workload& rocksdb = find_workload("rocksdb");
  for (const std::string_view tracer : {"dio-no-stacks", "dio-trace"}) {
    DIO_ASSIGN(const Sample sample,
               record(plan, rocksdb, plan.operations.value_or(rocksdb.default_operations), tracer));
    added = static_cast<double>(sample.events->bytes) / static_cast<double>(sample.events->kept) - added;
  }
  verdicts.push_back(
      {"bytes that stacks add to an event of rocksdb", "at most 1", fmt::format("{:.2f}", added), met_if(added <= 1)});
  return verdicts;
}

Result<std::vector<double>> time_rounds(const Words& command, const Run& run, size_t rounds) {
  std::vector<double> times(rounds);
  for (double& time : times) {
    Usage usage;
    DIO_TRY(output_of(command, run, &usage));
    time = static_cast<double>(usage.elapsed_ns);
  }
  return times;
}

Result<Verdicts> check_start(const Plan& plan) {
  Verdicts verdicts;
  DIO_TRY(in_new_folder(plan.setup, 0, [&](const Run& run) -> Result<> {
    DIO_ASSIGN(const auto times,
               time_rounds(find_tracer("dio-trace").command(run, {"true"}), run, plan.rounds.value_or(21)));
    const auto as_time = [](double ns) { return format_duration(static_cast<uint64_t>(ns)); };
    verdicts.push_back(judge("record -- true", times, {150 * kMillisecond, true, as_time}));
    return {};
  }));
  return verdicts;
}

Result<Verdicts> check_uring(const Plan& plan) {
  std::vector<double> ratios(plan.rounds.value_or(7));
  for (double& ratio : ratios) {
    std::array<double, 2> added{};
    for (size_t index = 0; const char* name : {"fio-uring", "pread"}) {
      const Workload& workload = find_workload(name);
      for (const std::string_view tracer : {untraced().name, std::string_view("dio-trace")}) {
        DIO_ASSIGN(const Sample sample,
                   record(plan, workload, plan.operations.value_or(workload.default_operations), tracer));
        added[index] = sample.ns_for_operation() - added[index];
      }
      ++index;
    }
    ratio = added[0] / added[1];
  }
  return Verdicts{judge("time added to a cached io_uring read, against a pread's", ratios, {1, true, as_ratio})};
}

constexpr std::array kChecks = {
    Check{"flood", "every core makes preads for 60 s, with default buffers", check_flood},
    Check{"memory", "the tracer's memory with ten times the events, and the files", check_memory},
    Check{"stacks", "what sampling stacks costs in CPU, memory and trace size", check_stacks},
    Check{"start", "record -- true", check_start},
    Check{"uring", "a cached io_uring read beside a pread", check_uring},
    Check{"summary", "summary, report and query on 10,000,000 events", check_summary},
    Check{"order", "the readers on traces with long calls, and with 256 busy CPUs", check_order},
    Check{"paths", "report --html on 2,000,000 distinct paths, and on ten times as many", check_paths},
    Check{"sink", "export to a server that discards, through io_uring and through libcurl", check_sink},
    Check{"backend", "export to a real backend, against sending the same requests from memory", check_backend, true},
};

}  // namespace

std::span<const Check> checks() { return kChecks; }

std::string as_rate(double per_second) { return format_count(static_cast<uint64_t>(per_second / 1000) * 1000) + "/s"; }

Result<Verdicts> with_recording(const Plan& plan, uint64_t preads,
                                const std::function<Result<Verdicts>(const Run&, uint64_t)>& body) {
  Verdicts verdicts;
  DIO_TRY(in_new_folder(plan.setup, plan.operations.value_or(preads), [&](Run& run) -> Result<> {
    DIO_ASSIGN(const Sample sample, take_sample(find_workload("pread"), find_tracer("dio-trace"), run));
    DIO_ASSIGN(verdicts, body(run, sample.events->kept));
    return {};
  }));
  return verdicts;
}

}  // namespace dio::bench
