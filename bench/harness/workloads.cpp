#include "harness/workloads.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

namespace dio::bench {
namespace {

constexpr uint64_t kRocksdbClients = 8;

// 1000 from "... 1000 ops/sec ...". Nothing for 0, which no ratio can be made from.
std::optional<uint64_t> number_before(std::string_view unit, std::string_view text) {
  const size_t end = text.find(unit);
  if (end == std::string_view::npos) return std::nullopt;
  const std::string_view before = text.substr(0, end);
  const auto number = parse_integer<uint64_t>(before.substr(before.find_last_of(" \n") + 1));
  return number == 0U ? std::nullopt : number;
}

Words preads_command(const Run& run) {
  return {run.programs.preads, run.folder + "/blocks", std::to_string(run.operations)};
}

Words files_make(const Run& run) { return {run.programs.files, "make", run.folder, std::to_string(run.operations)}; }

Words files_command(const Run& run) { return {run.programs.files, "visit", run.folder, std::to_string(run.operations)}; }

Words uring_copy_command(const Run& run) {
  return {run.programs.uring, "copy", std::to_string(run.operations), run.folder};
}

Words uring_nop_command(const Run& run) { return {run.programs.uring, "nop", std::to_string(run.operations)}; }

std::optional<Timing> calls_timing(std::string_view output) {
  const auto calls = number_before(" calls", output);
  const auto elapsed = number_before(" ns", output);
  if (!calls || !elapsed) return std::nullopt;
  return Timing{.elapsed_ns = static_cast<double>(*elapsed), .operations = *calls, .calls = calls};
}

// In an empty database, most reads would find nothing and touch no file.
Words rocksdb_fill(const Run& run) {
  return {"db_bench", "--benchmarks=fillseq,flush", "--db=" + run.folder + "/db",
          fmt::format("--num={}", run.operations), "--disable_wal=1"};
}

Words rocksdb_command(const Run& run) {
  const uint64_t each = std::max<uint64_t>(1, run.operations / kRocksdbClients);
  return {"db_bench", "--benchmarks=readrandomwriterandom", "--db=" + run.folder + "/db", "--use_existing_db=1",
          fmt::format("--num={}", run.operations), fmt::format("--threads={}", kRocksdbClients),
          // The larger of these two is each client's number of operations, of both kinds together.
          fmt::format("--reads={}", each), fmt::format("--writes={}", each), "--readwritepercent=50",
          "--max_background_compactions=7", "--max_background_flushes=1", "--seed=1"};
}

// "readrandomwriterandom : 9.8 micros/op 810000 ops/sec 1.235 seconds 1000000 operations; ...". The rate has more
// digits than the seconds.
std::optional<Timing> rocksdb_timing(std::string_view output) {
  for (const std::string_view line : split(output, '\n')) {
    if (!line.starts_with("readrandomwriterandom")) continue;
    const auto rate = number_before(" ops/sec", line);
    const auto operations = number_before(" operations", line);
    if (!rate || !operations) continue;
    return Timing{.elapsed_ns = static_cast<double>(*operations) / static_cast<double>(*rate) * kSecond,
                  .operations = *operations};
  }
  return std::nullopt;
}

constexpr std::array kWorkloads = {
    Workload{.name = "pread",
             .description = "cached 4 KiB preads on one thread",
             .default_operations = 5'000'000,
             .command = preads_command,
             .read_timing = calls_timing},
    Workload{.name = "files",
             .description = "open, stat and close over 100,000 files",
             .default_operations = 1'500'000,
             .prepare = files_make,
             .command = files_command,
             .read_timing = calls_timing},
    Workload{.name = "rocksdb",
             .description = "db_bench readrandomwriterandom, 8 clients, half reads",
             .default_operations = 1'000'000,
             .prepare = rocksdb_fill,
             .command = rocksdb_command,
             .read_timing = rocksdb_timing},
    Workload{.name = "uring-copy",
             .description = "a cached 64 MiB file copied over and over through io_uring, in 32 KiB requests",
             .default_operations = 100'000,
             .command = uring_copy_command,
             .read_timing = calls_timing},
    Workload{.name = "uring-nop",
             .description = "io_uring NOPs, 32 to a system call",
             .default_operations = 1'000'000,
             .command = uring_nop_command,
             .read_timing = calls_timing},
};

}  // namespace

std::span<const Workload> workloads() { return kWorkloads; }

}  // namespace dio::bench
