#include "harness/measure.h"

#include <fmt/format.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "base/errors.h"
#include "base/escape.h"

namespace dio::bench {

Result<Sample> take_sample(const Workload& workload, const Tracer& tracer, const Run& run) {
  if (workload.prepare) DIO_TRY(output_of(workload.prepare(run), run));

  Words command = tracer.prefix(run);
  for (std::string& word : workload.command(run)) command.push_back(std::move(word));
  DIO_ASSIGN(const std::string output, output_of(command, run));

  const auto timing = workload.read_timing(output);
  if (!timing) return Error{.context = "the workload printed no time"};
  Sample sample{.timing = *timing};
  if (tracer.count) {
    DIO_ASSIGN(sample.events, tracer.count(run));
  }
  return sample;
}

Result<> in_new_folder(const Workload& workload, const Plan& plan, const std::function<Result<>(const Run&)>& body) {
  Run run{.programs = plan.programs,
          .folder = plan.scratch + "/dio-bench.XXXXXX",
          .operations = plan.operations.value_or(workload.default_operations)};
  if (mkdtemp(run.folder.data()) == nullptr) {
    return os_error(errno, "cannot make a folder in " + printable(plan.scratch), "choose another with --directory");
  }
  auto done = body(run);
  std::error_code problem;
  std::filesystem::remove_all(run.folder, problem);
  if (done && problem) return os_error(problem.value(), "cannot remove " + printable(run.folder));
  return done;
}

Result<std::vector<Series>> measure(const Workload& workload, const Plan& plan) {
  std::vector<Tracer> turns = plan.tracers;
  turns.insert(turns.begin(), untraced());
  std::vector<Series> series(turns.size());

  for (size_t round = 0; round < plan.rounds; ++round) {
    for (size_t turn = 0; turn < turns.size(); ++turn) {
      // Each round starts one further on, so that no tracer is always first or last.
      const size_t index = (round + turn) % turns.size();
      const Tracer& tracer = turns[index];
      Sample sample;
      const auto taken = in_new_folder(workload, plan, [&](const Run& run) -> Result<> {
        DIO_ASSIGN(sample, take_sample(workload, tracer, run));
        return {};
      });
      if (!taken) {
        Error error = taken.error();
        error.context = fmt::format("{} with tracer {}: {}", workload.name, tracer.name, error.context);
        return error;
      }
      series[index].tracer = tracer.name;
      series[index].rounds.push_back(sample);
      if (plan.on_sample) plan.on_sample(tracer.name, round, sample);
    }
  }
  return series;
}

}  // namespace dio::bench
