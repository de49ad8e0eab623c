// Stacks of programs as distributions ship them, and of other languages.
#include <fmt/core.h>

#include <filesystem>

#include "base/environment.h"
#include "fixture.h"
#include "model/stacks.h"

namespace dio::test {
namespace {

using testing::Contains;
using testing::ContainsRegex;
using testing::Each;
using testing::HasSubstr;
using testing::Not;

class Programs : public Stacks {
 protected:
  static std::string source(const std::string& name) { return source_path("tests/e2e/stacks/programs/" + name); }

  void build(const Words& command) const {
    const Finished built =
        run(command, folder.path(), {"GOCACHE=" + build_path("tests/go-cache"), "GOFLAGS=-buildvcs=false"});
    if (built.status != 0) throw std::runtime_error(built.err);
  }

  // Of this program's sampled stacks, those that were dropped included.
  void expect_whole_stacks(std::string_view program) const {
    double sampled = 0;
    double whole = 0;
    each_event([&](const Event& event) {
      if (event.stack_weight == 0 || event.thread->process_name != program) return;
      ++sampled;
      if (event.stack != nullptr && !event.stack->truncated) ++whole;
    });
    fmt::print("{} of {} stacks of {} are whole\n", whole, sampled, program);
    EXPECT_GT(sampled, 100);
    EXPECT_GE(whole / sampled, 0.95);
  }

  std::string site_of(const std::string& id) const {
    const Fields report = parse_fields(dio({"report", "--json"}).out);
    for (size_t index = 0; report.contains(fmt::format("findings.{}.id", index)); ++index) {
      const auto site = report.find(fmt::format("findings.{}.call_site.function", index));
      if (report.at(fmt::format("findings.{}.id", index)) == id && site != report.end()) return site->second;
    }
    return "";
  }

  std::string report() const { return dio({"report", "--json"}).out; }
};

TEST_F(Programs, RocksDb) {
  DIO_NEEDS(installed("db_bench"), "db_bench");
  record({"db_bench", "--benchmarks=fillrandom,flush,readrandom", "--num=50000", "--threads=2", "--db=db"});
  expect_whole_stacks("db_bench");
  EXPECT_GT(sum_under(folded("calls"), "rocksdb::DBImpl::WriteToWAL"), 10'000);
}

TEST_F(Programs, RedisNamesItsLoggingFunction) {
  DIO_NEEDS(installed("redis-server"), "redis-server");
  record({source_path("examples/cases/redis")});
  expect_whole_stacks("redis-server");
  EXPECT_EQ(site_of("reopen-churn"), "serverLogRaw");
  EXPECT_THAT(dio({"report"}).out, ContainsRegex("Code: serverLogRaw [^\n]*\n +from _serverLog "));
}

TEST_F(Programs, PostgreSql) {
  DIO_NEEDS(std::filesystem::exists("/usr/lib/postgresql"), "postgresql");
  const Finished finished = run({source_path("examples/cases/postgres"), tracer, "1", "2"}, folder.path());
  ASSERT_EQ(finished.status, 0) << finished.err;
  std::filesystem::rename(folder / "postgres.dio", folder / "trace.dio");
  expect_whole_stacks("postgres");
  EXPECT_GT(sum_under(folded("calls"), "XLogFlush"), 0);
}

TEST_F(Programs, GoNamesItsOwnMethodsAlsoWhenStripped) {
  DIO_NEEDS(installed("go"), "Go");
  for (const char* flag : {"-ldflags=", "-ldflags=-s -w", "-buildmode=pie"}) {
    build({"go", "build", flag, "-o", "journal", source("journal.go")});
    record({"./journal"});
    expect_whole_stacks("journal");
    EXPECT_THAT(
        stacks_of("write"),
        Each(ContainsRegex("main.{10,12}put [^<]*journal.go:8. < main.{10,12}Append [^<]*journal.go:11. < main.main ")))
        << flag;
    EXPECT_EQ(site_of("small-io"), "main.(*Journal).put");
  }
}

TEST_F(Programs, GoToolPprofReadsTheProfileWithOurTotals) {
  DIO_NEEDS(installed("go"), "Go");
  record({callers, "rare"});
  for (const auto& [measure, unit] : {std::pair("time", "ns"), {"bytes", "B"}, {"calls", ""}}) {
    ASSERT_EQ(dio({"flame", "--by", measure, "--format", "pprof", "-o", "profile"}).status, 0);
    const Finished top = run({"go", "tool", "pprof", "-top", "-nodefraction=0",
                              fmt::format("-unit={}", *unit != 0 ? unit : "count"), "profile"},
                             folder.path(), {"GOCACHE=" + build_path("tests/go-cache")});
    const auto lines = folded(measure);
    EXPECT_THAT(top.out, HasSubstr(fmt::format("100% of {}{} total", sum_under(lines, "stack_callers"), unit)))
        << top.err;
    EXPECT_THAT(top.out, ContainsRegex(fmt::format(" {}{} +[0-9.]+% +caller_b\n", sum_under(lines, "caller_b"), unit)));
  }
}

TEST_F(Programs, RustNamesItsOwnMethodInEitherMangling) {
  DIO_NEEDS(installed("rustc"), "rustc");
  for (const Words& flags : {Words{"-g"}, Words{"-Csymbol-mangling-version=v0"}}) {
    build(Words{"rustc", "-O", "-o", "journal", source("journal.rs")} + flags);
    record({"./journal"});
    EXPECT_THAT(site_of("small-io"), testing::MatchesRegex("<?journal::Journal>?::append"));
  }
}

class Runtimes : public Programs {
 protected:
  // A runtime leaves it in /tmp.
  void remove_map() const {
    std::filesystem::remove(fmt::format("/tmp/perf-{}.map", std::stoi(get_file(folder / "pid"))));
  }
};

TEST_F(Runtimes, JavaNamesItsOwnMethodOrTheReportSaysHow) {
  DIO_NEEDS(installed("javac"), "a JDK");
  build({"javac", "-d", ".", source("Journal.java")});
  record({"java", "Journal"});
  EXPECT_THAT(report(), HasSubstr("-XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit"));
  // The map is written only at exit, when the stacks are already stored.
  record({"sh", "-c", R"(echo $$ > pid; exec "$@")", "sh", "java", "-XX:+PreserveFramePointer",
          "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit", "-Xbatch", "Journal"});
  remove_map();
  EXPECT_THAT(site_of("small-io"), HasSubstr("Journal."));
  EXPECT_GT(sum_under(folded("calls"), "void Journal.append(java.io.FileOutputStream)"), 1000);
  EXPECT_THAT(report(), Not(HasSubstr("To see Java")));
}

TEST_F(Runtimes, NodeNamesItsOwnFunctionOrTheReportSaysHow) {
  DIO_NEEDS(installed("node"), "Node");
  copy_in(source("journal.js"), "journal.mjs");
  record({"node", "journal.mjs"});
  EXPECT_THAT(report(), HasSubstr("--perf-basic-prof --interpreted-frames-native-stack"));
  record({"sh", "-c", R"(echo $$ > pid; exec "$@")", "sh", "node", "--perf-basic-prof",
          "--interpreted-frames-native-stack", "journal.mjs"});
  remove_map();
  EXPECT_THAT(stacks_of("write"), Contains(ContainsRegex("appendLine [^<]*journal.mjs:4")));
  EXPECT_THAT(report(), Not(HasSubstr("To see JavaScript")));
}

TEST_F(Runtimes, PythonNamesItsOwnFunctionOrTheReportSaysHow) {
  const std::string python = getenv_or("DIO_TEST_PYTHON");
  DIO_NEEDS(!python.empty(), "Python 3.12 or later in DIO_TEST_PYTHON");
  record({python, source("journal.py")});
  EXPECT_THAT(report(), HasSubstr("-X perf"));
  // As in a container, where its pid is another.
  record({"unshare", "--pid", "--fork", "sh", "-c", R"("$@" & echo $! > pid; wait)", "sh", python, "-X", "perf",
          source("journal.py")});
  remove_map();
  EXPECT_EQ(site_of("small-io"), "py::append_line:" + source("journal.py"));
  EXPECT_THAT(report(), Not(HasSubstr("To see Python")));
}

}  // namespace
}  // namespace dio::test
