#include "harness/measure.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>

#include "base/clock.h"
#include "base/errors.h"
#include "base/units.h"
#include "harness/targets.h"

namespace dio::bench {
namespace {

constexpr size_t kMinRounds = 3;
constexpr size_t kRoundsForAVerdict = 6;
constexpr size_t kSlowRounds = 2;  // a ratio of ten needs little precision

// Returns what the workload printed. programs/shim.cpp describes the files.
Result<std::string> run_traced(const Workload& workload, const Tracer& tracer, const Run& run, Usage& usage) {
  std::string words;
  for (const std::string& word : workload.command ? workload.command(run) : Words{}) (words += word) += '\0';
  DIO_TRY(put_file(run.folder + "/command", words));
  if (workload.driver) DIO_TRY(put_file(run.folder + "/driven", ""));
  DIO_ASSIGN(Job traced,
             Job::start(tracer.command(run, {run.setup.helper("dio-bench-shim"), run.folder}), run, "traced"));

  std::optional<std::string> driver_said;
  if (workload.driver) {
    DIO_ASSIGN(const bool ready, traced.await_file(run.folder + "/ready"));
    if (ready) {
      DIO_ASSIGN(driver_said, output_of(workload.driver(run), run));
    }
    DIO_TRY(put_file(run.folder + "/release", ""));
  }
  bool interrupted = false;
  if (tracer.ships) {
    // The backlog no longer costs the workload anything, and would take minutes.
    DIO_ASSIGN(interrupted, traced.await_file(run.folder + "/usage"));
    usleep(500'000);
    traced.signal(SIGINT);
  }
  DIO_ASSIGN(const std::string said, traced.finish(&usage, interrupted));
  if (tracer.ships)
    DIO_TRY(output_of({run.setup.dio_trace, "delete", "--force", shipped_name(run), "--es", run.setup.backend}, run));
  return driver_said.value_or(said);
}

Result<Sample> sample_of(const Workload& workload, const Tracer& tracer, const Plan& plan) {
  const uint64_t usual = workload.default_operations / (workload.linear && workload.command ? tracer.slowness : 1);
  Sample sample;
  auto taken = in_new_folder(plan.setup, plan.operations.value_or(usual), [&](Run& run) -> Result<> {
    DIO_ASSIGN(sample, take_sample(workload, tracer, run));
    return {};
  });
  if (taken) return sample;
  Error error = taken.error();
  error.context = fmt::format("{} with tracer {}: {}", workload.name, tracer.name, error.context);
  return error;
}

}  // namespace

Result<Sample> take_sample(const Workload& workload, const Tracer& tracer, Run& run) {
  run.mixed_calls = workload.mixed_calls;
  if (workload.prepare) DIO_TRY(output_of(workload.prepare(run), run));
  Usage all;
  DIO_ASSIGN(const std::string output, run_traced(workload, tracer, run, all));

  Usage own;
  int64_t stack_cpu_ns = 0;
  // Not every tracer passes on the status of its command.
  if (!(std::ifstream(run.folder + "/usage") >> own.elapsed_ns >> own.peak_bytes >> stack_cpu_ns >> own.cpu_ns)) {
    return Error{.context = "the workload failed"};
  }
  const auto timing = workload.read_timing ? workload.read_timing(output)
                                           : Timing{.elapsed_ns = static_cast<double>(own.elapsed_ns), .operations = 1};
  if (!timing) return Error{.context = "the workload printed no time"};
  Sample sample{.timing = *timing};
  if (workload.command) sample.cpu_ns = static_cast<double>(own.cpu_ns);
  if (tracer.name != untraced().name)
    sample.footprint = {all.cpu_ns, own.peak_bytes,
                        static_cast<double>(stack_cpu_ns) / static_cast<double>(own.elapsed_ns)};
  if (tracer.count && workload.command) {
    DIO_ASSIGN(sample.events, tracer.count(run));
    sample.events->bytes = std::filesystem::file_size(run.trace());
  }
  return sample;
}

Result<std::vector<Series>> measure(const Workload& workload, const Plan& plan) {
  std::vector<Tracer> turns = plan.tracers;
  turns.insert(turns.begin(), untraced());
  std::vector<Series> series(turns.size());
  for (size_t index = 0; index < turns.size(); ++index) series[index].tracer = turns[index].name;

  int64_t until_ns = 0;
  for (size_t round = 0; round < plan.rounds.value_or(SIZE_MAX); ++round) {
    const bool further = !plan.rounds && round >= kMinRounds;
    if (round == kMinRounds) until_ns = monotonic_ns() + plan.patience_ns;
    const auto undecided = further ? tracers_undecided(workload.name, series) : std::vector<std::string_view>{};
    if (further && (undecided.empty() || (round >= kRoundsForAVerdict && monotonic_ns() >= until_ns))) break;

    for (size_t turn = 0; turn < turns.size(); ++turn) {
      // Every other round goes backwards, which cancels a drift, and each pair starts one further on.
      const size_t index = (round / 2 + (round % 2 == 0 ? turn : turns.size() - 1 - turn)) % turns.size();
      const Tracer& tracer = turns[index];
      const bool is_slow = tracer.slowness > 1 || tracer.ships;
      if (!plan.rounds && is_slow && round >= kSlowRounds) continue;
      if (further && index != 0 && std::ranges::count(undecided, tracer.name) == 0) continue;
      if (series[index].rounds.size() < round) continue;  // once left out, it could no longer be paired by round
      DIO_ASSIGN(const Sample sample, sample_of(workload, tracer, plan));
      series[index].rounds.push_back(sample);
      if (!plan.on_progress) continue;
      plan.on_progress(fmt::format("{}, round {}, {}: {}", workload.name, round + 1, tracer.name,
                                   format_duration(static_cast<uint64_t>(sample.timing.elapsed_ns))));
    }
  }
  return series;
}

}  // namespace dio::bench
