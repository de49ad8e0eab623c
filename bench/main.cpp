// dio-bench: runs workloads untraced and under several tracers, interleaved, and prints what each tracer costs.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdlib>
#include <filesystem>

#include "base/errors.h"
#include "base/units.h"
#include "harness/readers.h"
#include "harness/report.h"

namespace dio::bench {
namespace {

constexpr int64_t kMostOperations = 1'000'000'000'000;
constexpr int kMostRounds = 10'000;

template <class Row>
Words names_of(std::span<const Row> rows) {
  Words names;
  for (const Row& row : rows) names.emplace_back(row.name);
  return names;
}

template <class Row>
std::vector<Row> rows_named(const Words& names, std::span<const Row> rows) {
  std::vector<Row> chosen;
  for (const Row& row : rows) {
    if (std::ranges::count(names, row.name) > 0) chosen.push_back(row);
  }
  return chosen;
}

template <class Row>
void add_choice(CLI::App& app, const std::string& flags, const std::string& help, Words& chosen,
                std::span<const Row> rows) {
  chosen = names_of(rows);
  app.add_option(flags, chosen, help)->delimiter(',')->check(CLI::IsMember(names_of(rows)));
}

std::string describe_workloads() {
  std::string text = "Workloads, with their default sizes:\n";
  for (const Workload& row : workloads()) {
    text += fmt::format("  {:<12}{} ({})\n", row.name, row.description, format_count(row.default_operations));
  }
  return text + "\nstrace takes minutes a round at these sizes. The other tracers need root.";
}

// A handler that does nothing breaks the wait for a command, and the harness then removes its files before it exits.
void end_tidily_on_signals() {
  struct sigaction action = {};
  action.sa_handler = [](int) {};
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) sigaction(number, &action, nullptr);
}

Result<std::string> read_all(std::span<const Workload> chosen, const Plan& plan, bool json) {
  std::vector<Reading> readings;
  for (const Workload& workload : chosen) {
    DIO_ASSIGN(readings.emplace_back(), measure_readers(workload, plan));
  }
  return json ? format_json(readings) : format_table(readings);
}

Result<std::string> compare_all(std::span<const Workload> chosen, Plan plan, bool json) {
  std::vector<Comparison> comparisons;
  for (const Workload& workload : chosen) {
    plan.on_sample = [&](std::string_view tracer, size_t round, const Sample& sample) {
      fmt::print(stderr, "{}, round {} of {}, {}: {}\n", workload.name, round + 1, plan.rounds, tracer,
                 format_duration(static_cast<uint64_t>(sample.timing.elapsed_ns)));
    };
    DIO_ASSIGN(const auto series, measure(workload, plan));
    comparisons.push_back(compare(workload, series));
  }
  return json ? format_json(comparisons) : format_table(comparisons);
}

int run_harness(int argc, char** argv) {
  const auto here = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  const char* temporary = std::getenv("TMPDIR");
  Plan plan{.programs = {.dio_trace = here.parent_path() / "dio-trace",
                         .preads = here / "dio-bench-preads",
                         .files = here / "dio-bench-files",
.uring = here / "dio-bench-uring",
                         .policy = here / "deny.toml"},
            .scratch = temporary != nullptr && *temporary != '\0' ? temporary : "/tmp",
            .rounds = 3};
  Words workload_names;
  Words tracer_names;
  bool json = false;
  bool readers = false;

  CLI::App app("Measures how much tracers slow a program down.", "dio-bench");
  app.footer(describe_workloads());
  add_choice(app, "-w,--workloads", "What to run (default: all)", workload_names, workloads());
  add_choice(app, "-t,--tracers", "What to compare with an untraced run (default: all)", tracer_names, tracers());
  app.add_option("-n,--operations", plan.operations, "Size of a run")->check(CLI::Range(int64_t{1}, kMostOperations));
  app.add_option("-r,--rounds", plan.rounds, "Runs under each tracer")
      ->check(CLI::Range(1, kMostRounds))
      ->capture_default_str();
  app.add_option("-d,--directory", plan.scratch, "Where data and traces go for the time of a run")
      ->capture_default_str();
  app.add_option("--dio-trace", plan.programs.dio_trace, "Another dio-trace than this build's");
  app.add_flag("--readers", readers, "Measure the commands that read each workload's trace, in place of tracers");
  app.add_flag("--json", json, "Print JSON instead of a table");
  CLI11_PARSE(app, argc, argv);
  plan.tracers = rows_named(tracer_names, tracers());

  end_tidily_on_signals();
  const std::vector<Workload> chosen = rows_named(workload_names, workloads());
  const auto results = readers ? read_all(chosen, plan, json) : compare_all(chosen, plan, json);
  if (!results) {
    fmt::print(stderr, "dio-bench: {}\n", results.error().message());
    if (!results.error().hint.empty()) fmt::print(stderr, "  hint: {}\n", results.error().hint);
    return 1;
  }
  fmt::print("{}", *results);
  return 0;
}

}  // namespace
}  // namespace dio::bench

int main(int argc, char** argv) { return dio::bench::run_harness(argc, argv); }
