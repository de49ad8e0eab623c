// The targets of the commands that read a trace.
#include <fmt/format.h>

#include "base/clock.h"
#include "base/errors.h"
#include "base/units.h"
#include "harness/checks.h"
#include "harness/readers.h"

namespace dio::bench {
namespace {

Result<std::string> make_trace(const char* shape, uint64_t events, const Run& run) {
  const std::string path = fmt::format("{}/{}-{}", run.folder, shape, events);
  DIO_TRY(output_of({run.setup.helper("dio-bench-traces"), shape, path, std::to_string(events)}, run));
  return path;
}

double ratio_of(auto part, auto whole) { return static_cast<double>(part) / static_cast<double>(whole); }

}  // namespace

Result<Verdicts> check_summary(const Plan& plan) {
  return with_recording(plan, 10'000'000, [&](const Run& run, uint64_t events) -> Result<Verdicts> {
    std::vector<double> rates;
    std::vector<double> reports;
    std::vector<double> queries;
    while (rates.size() < plan.rounds.value_or(7)) {
      DIO_ASSIGN(const Usage summary, run_reader("summary", run.trace(), run));
      DIO_ASSIGN(const Usage report, run_reader("report", run.trace(), run));
      DIO_ASSIGN(const Usage query, run_reader("query", run.trace(), run));
      rates.push_back(ratio_of(events, summary.elapsed_ns) * kSecond);
      reports.push_back(ratio_of(summary.elapsed_ns, report.elapsed_ns));
      queries.push_back(ratio_of(summary.elapsed_ns, query.elapsed_ns));
    }
    Verdicts verdicts;
    verdicts.push_back(judge("summary, in events", rates, {10'000'000, false, as_rate}));
    verdicts.push_back(judge("report's rate, against summary's", reports, {0.33, false, as_ratio}));
    verdicts.push_back(judge("the rate of a query with GROUP BY, against summary's", queries, {0.33, false, as_ratio}));
    return verdicts;
  });
}

Result<Verdicts> check_order(const Plan& plan) {
  constexpr std::array kShapes = {"plain", "idle-requests", "blocked-threads", "cpus"};
  Verdicts verdicts;
  DIO_TRY(in_new_folder(plan.setup, plan.operations.value_or(10'000'000), [&](const Run& run) -> Result<> {
    std::array<std::string, kShapes.size()> traces;
    for (size_t shape = 0; shape < kShapes.size(); ++shape) {
      DIO_ASSIGN(traces[shape], make_trace(kShapes[shape], run.operations, run));
    }
    for (const char* reader : {"show", "report", "query"}) {
      std::array<std::vector<double>, kShapes.size()> times;
      std::array<Usage, kShapes.size()> usages;
      for (size_t turn = 0; turn < plan.rounds.value_or(6) * kShapes.size(); ++turn) {
        const size_t shape = turn % kShapes.size();
        DIO_ASSIGN(usages[shape], run_reader(reader, traces[shape], run));
        times[shape].push_back(ratio_of(usages[shape].elapsed_ns, usages[0].elapsed_ns));
      }
      for (size_t shape = 1; shape < kShapes.size(); ++shape) {
        const std::string what = fmt::format("{} on {}, against a plain trace", reader, kShapes[shape]);
        const double memory = ratio_of(usages[shape].peak_bytes, usages[0].peak_bytes);
        verdicts.push_back(judge("time of " + what, times[shape], {1.5, true, as_ratio}));
        verdicts.push_back({"memory of " + what, "at most 1.50x", as_ratio(memory), met_if(memory <= 1.5)});
      }
    }
    return {};
  }));
  return verdicts;
}

Result<Verdicts> check_paths(const Plan& plan) {
  Verdicts verdicts;
  for (const uint64_t times : {1U, 10U}) {
    const auto measured =
        in_new_folder(plan.setup, times * plan.operations.value_or(2'000'000), [&](const Run& run) -> Result<> {
          DIO_ASSIGN(const std::string trace, make_trace("paths", run.operations, run));
          Usage usage;
          DIO_TRY(output_of({plan.setup.dio_trace, "report", trace, "--html", run.folder + "/page.html"}, run, &usage));
          verdicts.push_back({"memory of report --html on " + format_count(run.operations, "path"), "at most 256 MiB",
                              fmt::format("{}, in {}", format_size(usage.peak_bytes),
                                          format_duration(static_cast<uint64_t>(usage.elapsed_ns))),
                              met_if(usage.peak_bytes <= 256 * kMiB)});
          return {};
        });
    DIO_TRY(measured);
  }
  return verdicts;
}

}  // namespace dio::bench
