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

TEST_F(Harness, StraceSeesEveryPread) {
  DIO_NEEDS(installed("strace"), "strace");
  const auto pread = results({"-w", "pread", "-t", "strace", "-n", "1000", "-r", "2"});
  EXPECT_EQ(count_at(pread, "/calls"), 1000U);
  EXPECT_EQ(count_at(pread, "/rounds"), 2U);
  // Loading the program takes a few calls more.
  EXPECT_THAT(count_at(pread, "/tracers/1/events"), testing::AllOf(testing::Ge(2000U), testing::Lt(2400U)));
}

TEST_F(Harness, DioTraceKeepsEveryPread) {
  DIO_NEEDS(geteuid() == 0 && std::filesystem::exists(build_path("dio-trace")), "root and a built dio-trace");
  const auto pread = results({"-w", "pread", "-t", "dio-trace", "-n", "1000", "-r", "2"});
  EXPECT_THAT(count_at(pread, "/tracers/1/events"), testing::AllOf(testing::Ge(2000U), testing::Lt(2400U)));
  EXPECT_EQ(count_at(pread, "/tracers/1/lost"), 0U);
}

TEST_F(Harness, DioTraceKeepsEveryRequestOfTheRingWorkloads) {
  DIO_NEEDS(geteuid() == 0 && std::filesystem::exists(build_path("dio-trace")), "root and a built dio-trace");
  for (const char* workload : {"uring-copy", "uring-nop"}) {
    const auto ring = results({"-w", workload, "-t", "dio-trace,dio-guard,dio-guard-only", "-n", "1000", "-r", "1"});
    EXPECT_EQ(count_at(ring, "/calls"), 1000U);
    for (const char* events : {"/tracers/1/events", "/tracers/2/events"}) {
      EXPECT_THAT(count_at(ring, events), testing::AllOf(testing::Ge(1000U), testing::Lt(1400U))) << workload;
    }
  }
}

TEST_F(Harness, ReadersAreMeasuredOnARealRecording) {
  DIO_NEEDS(geteuid() == 0 && std::filesystem::exists(build_path("dio-trace")), "root and a built dio-trace");
  const auto files = results({"--readers", "-w", "files", "-n", "900", "-r", "1"});
  EXPECT_THAT(count_at(files, "/events"), testing::AllOf(testing::Ge(900U), testing::Lt(1200U)));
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
  EXPECT_THAT(finished.err, ContainsRegex("1 of 2, none.*1 of 2, perf-record.*2 of 2, perf-record.*2 of 2, none"));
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
