// Tiny runs of dio-bench with the real workloads and tracers. They check the harness, never a speed.
#include <simdjson.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "support/checks.h"
#include "support/process.h"

namespace dio::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

class Harness : public testing::Test {
 protected:
  Words command(const Words& options) const {
    return Words{build_path("bench/dio-bench"), "--directory", scratch.path()} + options;
  }

  // The first workload's results.
  simdjson::dom::element results(const Words& options) {
    const Finished finished = run(command(options + Words{"--json"}));
    EXPECT_EQ(finished.status, 0) << finished.err;
    return parser_.parse(finished.out)["workloads"].at(0);
  }

  void TearDown() override { EXPECT_TRUE(std::filesystem::is_empty(scratch.path())); }

  TempDir scratch;

 private:
  simdjson::dom::parser parser_;
};

uint64_t count_at(simdjson::dom::element root, std::string_view pointer) { return root.at_pointer(pointer); }

// Loading the programs, and looking at the tracer's memory, take some calls more.
auto about(uint64_t calls) { return testing::AllOf(testing::Ge(calls), testing::Lt(calls + 1600)); }

TEST_F(Harness, EveryTracerAccountsForEveryPread) {
  DIO_NEEDS(geteuid() == 0 && installed("strace") && installed("perf") && installed("bpftrace"),
            "root, strace, perf and bpftrace");
  const TempDir saved;
  const auto pread = results({"-w", "pread", "-n", "2000", "-r", "1", "--save", saved.path()});
  EXPECT_EQ(count_at(pread, "/calls"), 2000U);
  std::vector<std::string> names;
  for (const simdjson::dom::element tracer : pread["tracers"]) {
    const std::string& name = names.emplace_back(std::string_view(tracer["name"]));
    if (name == "none" || name == "floor") continue;
    SCOPED_TRACE(name);
    EXPECT_THAT(count_at(tracer, "/events") + count_at(tracer, "/lost"), about(2000));
    EXPECT_GT(count_at(tracer, "/cpu_ns"), 0U);
    EXPECT_GT(count_at(tracer, "/peak_bytes"), 1U << 20);
    if (name == "dio-trace" || name == "strace") {
      EXPECT_THAT(count_at(tracer, "/with_path"), about(2000));
    }
    EXPECT_THAT(get_file(saved / "results.svg"), HasSubstr(">" + name + "<"));
  }
  EXPECT_THAT(names,
              testing::ElementsAre("none", "dio-trace", "floor", "perf-record", "bpftrace", "perf-trace", "strace"));
}

TEST_F(Harness, EachWorkloadDoesTheOperationsAskedFor) {
  DIO_NEEDS(geteuid() == 0 && installed("fio") && installed("redis-server"), "root, fio and redis-server");
  for (const std::string workload : {"pread-all", "bystander", "redis", "fio-psync", "fio-uring", "device", "faults"}) {
    const auto figures = results({"-w", workload, "-t", "dio-trace", "-n", "4000", "-r", "1"});
    EXPECT_EQ(count_at(figures, "/operations"), 4000U) << workload;
    if (workload == "bystander") continue;
    EXPECT_GE(count_at(figures, "/tracers/1/events"), 4000U) << workload;
    EXPECT_GT(double{figures.at_pointer("/tracers/1/cpu_ratio/median")}, 0) << workload;
  }
  EXPECT_THAT(run(command({"-c", "uring", "-n", "8000", "-r", "1"})).out,
              ContainsRegex("io_uring read.*[0-9]x, 1 round"));
}

TEST_F(Harness, TakesACommandOfTheUsersOwn) {
  DIO_NEEDS(installed("strace"), "strace");
  const Finished finished = run(
      command({"--json", "-t", "strace", "-r", "1", "--", "dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=500"}));
  simdjson::dom::parser parser;
  EXPECT_THAT(count_at(parser.parse(finished.out), "/workloads/0/tracers/1/events"), about(1000)) << finished.err;
  EXPECT_THAT(run(command({"-t", "strace", "--", "sh", "-c", "exit 3"})).err, HasSubstr("exit status 3"));
}

TEST_F(Harness, ChecksGiveAVerdictForEachTarget) {
  DIO_NEEDS(geteuid() == 0, "root");
  const Finished finished =
      run(command({"-c", "flood,memory,stacks,start,summary,order,paths,sink", "-n", "300", "-r", "1"}));
  ASSERT_EQ(finished.status, 0) << finished.err;
  for (const char* line :
       {"met +every core.* 0 lost of", "ten times the events.*MiB, then", "ten times the files",
        "CPU on redis.* [0-9.]+% over", "ten times the processes", "bytes that stacks add", "undecided +record -- true",
        "undecided +summary", "report's rate.* [0-9.]+x", "memory of query on cpus.* [0-9.]+x",
        "html on 3,000 paths.* MiB", "undecided +export to a sink", "ns with libcurl"}) {
    EXPECT_THAT(finished.out, ContainsRegex(line));
  }
  EXPECT_THAT(run(command({"-c", "backend"})).err, HasSubstr("--es URL"));
}

TEST(Parts, EachRunsOnInputThatItAccepts) {
  const Finished finished = run({build_path("bench/dio-bench-parts"), "--benchmark_min_time=0.001"});
  ASSERT_EQ(finished.status, 0) << finished.err;
  EXPECT_THAT(finished.out,
              ContainsRegex("ring_decoding.*block_encoding.*block_reading.*json_enc.*bulk_ass.*reply_parsing"));
}

TEST_F(Harness, DioTraceKeepsEveryRequestOfTheRingWorkloads) {
  DIO_NEEDS(geteuid() == 0 && std::filesystem::exists(build_path("dio-trace")), "root and a built dio-trace");
  for (const char* workload : {"uring-copy", "uring-nop"}) {
    const auto ring = results({"-w", workload, "-t", "dio-trace,dio-guard,dio-guard-only", "-n", "1000", "-r", "1"});
    EXPECT_EQ(count_at(ring, "/calls"), 1000U);
    for (const char* events : {"/tracers/1/events", "/tracers/2/events"}) {
      EXPECT_THAT(count_at(ring, events), about(1000)) << workload;
    }
  }
}

TEST_F(Harness, ReadersAreMeasuredOnARealRecording) {
  DIO_NEEDS(geteuid() == 0 && std::filesystem::exists(build_path("dio-trace")), "root and a built dio-trace");
  const auto files = results({"--readers", "-w", "files", "-n", "900", "-r", "1"});
  EXPECT_THAT(count_at(files, "/events"), about(900));
  EXPECT_EQ(std::string_view(files.at_pointer("/readers/1/name")), "report");
  EXPECT_GT(count_at(files, "/readers/1/peak_bytes"), 1U << 20);
}

TEST_F(Harness, RocksdbDoesTheOperationsAskedFor) {
  DIO_NEEDS(installed("strace") && installed("db_bench"), "strace and db_bench");
  const auto rocksdb = results({"-w", "rocksdb", "-t", "strace", "-n", "1600", "-r", "1"});
  EXPECT_EQ(count_at(rocksdb, "/operations"), 1600U);
  EXPECT_EQ(count_at(rocksdb, "/calls"), count_at(rocksdb, "/tracers/1/events"));
}

TEST_F(Harness, InterleavesPerfWithTheBaseline) {
  DIO_NEEDS(geteuid() == 0 && run({"perf", "--version"}).status == 0, "root and perf");
  const Finished finished = run(command({"-w", "pread", "-t", "perf-record", "-n", "1000", "-r", "2"}));
  ASSERT_EQ(finished.status, 0) << finished.err;
  EXPECT_THAT(finished.err, ContainsRegex("1, none.*1, perf-record.*2, perf-record.*2, none"));
  EXPECT_THAT(finished.out, ContainsRegex("perf-record .*[0-9]x "));
}

TEST_F(Harness, AFailedTracerGivesAnErrorAndNoFigures) {
  const Finished finished = run(command({"-w", "pread", "-t", "dio-trace", "-n", "10", "--dio-trace", "false"}));
  EXPECT_EQ(finished.status, 1);
  EXPECT_THAT(finished.err, HasSubstr("pread with tracer dio-trace: false failed: exit status 1"));
  EXPECT_EQ(finished.out, "");
}

TEST_F(Harness, RefusesBadOptions) {
  EXPECT_THAT(run(command({"-t", "ltrace"})).err, HasSubstr("ltrace not in {dio-trace,"));
  EXPECT_THAT(run(command({"-r", "0"})).err, HasSubstr("--rounds"));
  EXPECT_THAT(run(command({"-n", "0"})).err, HasSubstr("--operations"));
}

TEST_F(Harness, AnInterruptLeavesNoFiles) {
  Process harness(command({"-w", "pread", "-n", "1000000000000"}));
  ASSERT_TRUE(eventually([&] { return !std::filesystem::is_empty(scratch.path()); }));
  ASSERT_TRUE(eventually([&] {
    harness.signal(SIGINT);
    return !harness.running();
  }));
  EXPECT_THAT(harness.wait().err, HasSubstr("interrupted"));
}

}  // namespace
}  // namespace dio::test
