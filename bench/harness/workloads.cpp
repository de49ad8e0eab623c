#include "harness/workloads.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <array>
#include <thread>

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
  return {run.setup.helper("dio-bench-preads"), run.folder + "/blocks", std::to_string(run.operations)};
}

Words all_cores_command(const Run& run) { return flood_command(run, 1'000'000); }

Words switches_command(const Run& run) {
  return {run.setup.helper("dio-bench-switches"), std::to_string(run.operations)};
}

Words files_make(const Run& run) {
  return {run.setup.helper("dio-bench-files"), "make", run.folder, std::to_string(run.operations)};
}

Words files_command(const Run& run) {
  return {run.setup.helper("dio-bench-files"), "visit", run.folder, std::to_string(run.operations)};
}

Words uring_copy_command(const Run& run) {
  return {run.setup.helper("dio-bench-uring"), "copy", std::to_string(run.operations), run.folder};
}

Words uring_nop_command(const Run& run) {
  return {run.setup.helper("dio-bench-uring"), "nop", std::to_string(run.operations)};
}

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

Words redis_command(const Run& run) {
  return {"redis-server", "--port", "0", "--unixsocket", run.folder + "/socket", "--dir", run.folder, "--appendonly",
          "yes",          "--save", ""};
}

Words redis_driver(const Run& run) {
  constexpr const char* kScript = R"(for try in $(seq 600); do [ -S "$0" ] || sleep 0.05; done; echo "$1 requests";)"
                                  R"(exec redis-benchmark -s "$0" -n "$1" -r 100000 -t set --csv)";
  return {"sh", "-c", kScript, run.folder + "/socket", std::to_string(run.operations)};
}

// "1000 requests", a heading, and then "SET","81300.81",...
std::optional<Timing> redis_timing(std::string_view output) {
  constexpr std::string_view kRow = R"("SET",")";
  const auto requests = number_before(" requests", output);
  const size_t row = output.find(kRow);
  const double rate = row == std::string_view::npos
                          ? 0
                          : std::strtod(std::string(output.substr(row + kRow.size(), 20)).c_str(), nullptr);
  if (!requests || !(rate > 0)) return std::nullopt;
  return Timing{.elapsed_ns = static_cast<double>(*requests) / rate * kSecond, .operations = *requests};
}

Words fio_fill(const Run& run) {
  return {"dd", "if=/dev/zero", "of=" + run.folder + "/data", "bs=1M", "count=64", "conv=fsync"};
}

Words fio_command(const Run& run, const Words& engine) {
  Words command = {"fio",
                   "--name=job",
                   "--filename=" + run.folder + "/data",
                   "--rw=randread",
                   "--bs=4k",
                   "--norandommap",
                   "--invalidate=0",
                   "--gtod_reduce=1",
                   "--output-format=json",
                   fmt::format("--io_size={}", run.operations * 4 * kKiB)};
  command.insert(command.end(), engine.begin(), engine.end());
  return command;
}

Words fio_psync_command(const Run& run) { return fio_command(run, {"--ioengine=psync"}); }

Words fio_device_command(const Run& run) { return fio_command(run, {"--ioengine=psync", "--direct=1"}); }

Words fio_faults_command(const Run& run) {
  return fio_command(run, {"--ioengine=mmap", "--invalidate=1", "--norandommap=0"});
}

Words fio_uring_command(const Run& run) {
  return fio_command(run, {"--ioengine=io_uring", "--iodepth=16", "--iodepth_batch=16", "--iodepth_batch_complete=16"});
}

std::optional<Timing> fio_timing(std::string_view output) {
  simdjson::dom::parser parser;
  const auto read = parser.parse(std::string(output)).at_pointer("/jobs/0/read");
  uint64_t reads = 0;
  uint64_t ms = 0;
  if (read["total_ios"].get(reads) != simdjson::SUCCESS || read["runtime"].get(ms) != simdjson::SUCCESS || ms == 0)
    return std::nullopt;
  return Timing{.elapsed_ns = static_cast<double>(ms * kMillisecond), .operations = reads, .calls = reads};
}

constexpr std::array kWorkloads = {
    Workload{.name = "pread",
             .description = "cached 4 KiB preads on one thread",
             .default_operations = 1'000'000,
             .command = preads_command,
             .read_timing = calls_timing},
    Workload{.name = "pread-all",
             .description = "the same on every core",
             .default_operations = 1'000'000,
             .command = all_cores_command,
             .read_timing = calls_timing},
    Workload{.name = "bystander",
             .description = "the same on one thread, untraced, while the tracer follows an idle process",
             .default_operations = 1'000'000,
             .driver = preads_command,
             .read_timing = calls_timing},
    Workload{.name = "switches",
             .description = "context switches between two untraced threads, while the tracer follows an idle process",
             .default_operations = 300'000,
             .driver = switches_command,
             .read_timing = calls_timing},
    Workload{.name = "files",
             .description = "open, stat and close over 100,000 files",
             .default_operations = 900'000,
             .prepare = files_make,
             .command = files_command,
             .read_timing = calls_timing},
    Workload{.name = "rocksdb",
             .description = "db_bench readrandomwriterandom, 8 clients, half reads",
             .default_operations = 1'000'000,
             .prepare = rocksdb_fill,
             .command = rocksdb_command,
             .read_timing = rocksdb_timing,
             .linear = false,
             .mixed_calls = true},
    Workload{.name = "redis",
             .description = "Redis with an append-only file, under redis-benchmark's SETs; only the server is traced",
             .default_operations = 100'000,
             .command = redis_command,
             .driver = redis_driver,
             .read_timing = redis_timing,
             .mixed_calls = true},
    Workload{.name = "fio-psync",
             .description = "fio, cached random 4 KiB reads with pread",
             .default_operations = 500'000,
             .prepare = fio_fill,
             .command = fio_psync_command,
             .read_timing = fio_timing},
    Workload{.name = "fio-uring",
             .description = "the same through io_uring, 16 to a system call",
             .default_operations = 500'000,
             .prepare = fio_fill,
             .command = fio_uring_command,
             .read_timing = fio_timing,
             .linear = false},
    Workload{.name = "device",
             .description = "fio, direct random 4 KiB reads, each of which sleeps on the device",
             .default_operations = 20'000,
             .prepare = fio_fill,
             .command = fio_device_command,
             .read_timing = fio_timing,
             .linear = false},
    Workload{.name = "faults",
             .description = "fio, a major fault on each page of a cold mapped file",
             .default_operations = 16'384,
             .prepare = fio_fill,
             .command = fio_faults_command,
             .read_timing = fio_timing,
             .linear = false},
    Workload{.name = "uring-copy",
             .description = "a cached 64 MiB file copied over and over through io_uring, in 32 KiB requests",
             .default_operations = 100'000,
             .command = uring_copy_command,
             .read_timing = calls_timing,
             .linear = false},
    Workload{.name = "uring-nop",
             .description = "io_uring NOPs, 32 to a system call",
             .default_operations = 1'000'000,
             .command = uring_nop_command,
             .read_timing = calls_timing,
             .linear = false},
};

}  // namespace

std::span<const Workload> workloads() { return kWorkloads; }

const Workload& find_workload(std::string_view name) { return *std::ranges::find(kWorkloads, name, &Workload::name); }

const Workload& own_command() {
  static constexpr Workload kOwn{.name = "command",
                                 .description = "your own, from its start to its end",
                                 .default_operations = 1,
                                 .command = [](const Run& run) { return run.setup.command; },
                                 .linear = false,
                                 .mixed_calls = true};
  return kOwn;
}

Words flood_command(const Run& run, int seconds) {
  Words command = preads_command(run);
  command.push_back(std::to_string(std::max(std::thread::hardware_concurrency(), 1U)));
  command.push_back(std::to_string(seconds));
  return command;
}

}  // namespace dio::bench
