#include "harness/readers.h"

#include <fmt/format.h>

#include <array>

#include "base/clock.h"
#include "base/errors.h"
#include "base/units.h"

namespace dio::bench {
namespace {

constexpr auto kReaders = std::to_array<std::string_view>({"summary", "report", "query"});

Result<Reading> read_in_turns(const Workload& workload, const Plan& plan, Run& run) {
  DIO_ASSIGN(const Sample recorded, take_sample(workload, find_tracer("dio-trace"), run));
  if (!recorded.events)
    return Error{.context = fmt::format("{} is not traced, so it has nothing to read", workload.name)};
  Reading reading{.workload = workload.name, .events = recorded.events->kept};
  reading.readers.resize(kReaders.size());
  std::vector<std::vector<double>> times(kReaders.size());
  for (size_t round = 0; round < plan.rounds.value_or(3); ++round) {
    for (size_t index = 0; index < kReaders.size(); ++index) {
      DIO_ASSIGN(const Usage usage, run_reader(kReaders[index], run.trace(), run));
      times[index].push_back(static_cast<double>(usage.elapsed_ns));
      ReaderCost& cost = reading.readers[index];
      cost = {kReaders[index], spread_of(times[index]), paired_ratio(times[index], times[0]),
              std::max(cost.peak_bytes, usage.peak_bytes)};
    }
  }
  return reading;
}

uint64_t rate_of(const Reading& reading, const ReaderCost& cost) {
  return static_cast<uint64_t>(static_cast<double>(reading.events) * kSecond / cost.elapsed_ns.median);
}

}  // namespace

Result<Usage> run_reader(std::string_view name, const std::string& trace, const Run& run) {
  Words command = {"sh", "-c", R"(exec "$@" >/dev/null)", "sh", run.setup.dio_trace, std::string(name), trace};
  if (name == "query") command.emplace_back("select call, count(*), sum(bytes) from events group by call");
  Usage usage;
  DIO_TRY(output_of(command, run, &usage));
  return usage;
}

Result<Reading> measure_readers(const Workload& workload, const Plan& plan) {
  Reading reading;
  DIO_TRY(in_new_folder(plan.setup, plan.operations.value_or(workload.default_operations), [&](Run& run) -> Result<> {
    DIO_ASSIGN(reading, read_in_turns(workload, plan, run));
    return {};
  }));
  return reading;
}

std::string format_table(std::span<const Reading> readings) {
  constexpr std::string_view kRow = "  {:<14} {:>9} {:>10} {:>16} {:>12}\n";
  std::string table;
  for (const Reading& reading : readings) {
    table += fmt::format("{}: {}\n", reading.workload, format_count(reading.events, "event"));
    table += fmt::format(kRow, "reader", "time", "to summary", "events a second", "peak memory");
    for (const ReaderCost& cost : reading.readers) {
      table += fmt::format(kRow, cost.name, format_duration(static_cast<uint64_t>(cost.elapsed_ns.median)),
                           fmt::format("{:.2f}x", cost.ratio.median), format_count(rate_of(reading, cost)),
                           format_size(cost.peak_bytes));
    }
    table += '\n';
  }
  return table + "Times are medians of the rounds, from a command's start to its end.\n";
}

std::string format_json(std::span<const Reading> readings) {
  const auto workload_json = [](const Reading& reading) -> Json {
    const auto cost_json = [&](const ReaderCost& cost) -> Json {
      return {{"name", cost.name},
              {"elapsed_ns", spread_json(cost.elapsed_ns)},
              {"ratio", spread_json(cost.ratio)},
              {"events_per_second", rate_of(reading, cost)},
              {"peak_bytes", cost.peak_bytes}};
    };
    return {
        {"name", reading.workload}, {"events", reading.events}, {"readers", Json::array(reading.readers, cost_json)}};
  };
  return Json{{"workloads", Json::array(readings, workload_json)}}.str() + '\n';
}

}  // namespace dio::bench
