// Where real programs' time goes, as the report tells it.
#include "fixture.h"

namespace dio::test {
namespace {

using testing::AllOf, testing::Contains, testing::ContainsRegex, testing::Each, testing::HasSubstr, testing::Key,
    testing::Not;

class SqliteWriters : public Diagnosis, public testing::WithParamInterface<std::string> {};

TEST_P(SqliteWriters, WaitForTheOneThatHoldsItsTransactionOpen) {
  DIO_NEEDS(installed("sqlite3"), "sqlite3");
  shell("sqlite3 db 'PRAGMA journal_mode=" + GetParam() + "; CREATE TABLE t(x)'; cp \"$(command -v sqlite3)\" holder");
  const auto write_with = [&](const std::string& steps) {
    return findings_of(
        {"bash", "-ec",
         "rm -f began; ./holder db '.timeout 9000' 'BEGIN IMMEDIATE; INSERT INTO t VALUES(1)' " + steps + R"( &
      until [[ -e began ]]; do sleep 0.02; done
      sqlite3 db '.timeout 9000' 'INSERT INTO t VALUES(2)'; wait)"});
  };
  const std::vector<Fields> findings = write_with("'.shell touch began; sleep 1' COMMIT");
  ASSERT_FALSE(findings.empty());
  EXPECT_THAT(findings[0], AllOf(has("id", "lock-wait"), has("severity", "warning"),
                                 has("message", "^sqlite3 .* waited .* holder .pid [0-9]+. held it, for [0-9]")));
  EXPECT_GT(number(findings[0], "time_ns"), 500'000'000U);
  EXPECT_GE(number(findings[0], "figures.held_ns"), 1'000'000'000U);
  EXPECT_THAT(report.at("verdict.2"), HasSubstr("lock-wait"));
  EXPECT_THAT(write_with("COMMIT '.shell touch began; sleep 1'"), Each(has("severity", "info")));
}
INSTANTIATE_TEST_SUITE_P(Each, SqliteWriters, testing::Values("delete", "wal"));

TEST_F(Diagnosis, AColdPythonStartIsSplitByPackage) {
  shell(R"(for size in large:900 small:300; do
      mkdir -p "site/${size%:*}"
      for i in $(seq "${size#*:}"); do echo "x = $i" >"site/${size%:*}/m$i.py"; echo "from . import m$i" >>"site/${size%:*}/__init__.py"; done
    done
    /usr/bin/python3 -m compileall -q site; sync -f site
    /usr/bin/python3 -c 'import glob, os
for name in glob.glob("site/**/*.pyc", recursive=True): os.posix_fadvise(fd := os.open(name, 0), 0, 0, os.POSIX_FADV_DONTNEED); os.close(fd)')");
  const Words start{"/usr/bin/python3", "-S", "-c", "import large, small"};
  const auto is_cold = AllOf(has("id", "time-spent"), has("advice", "not in the page cache"));
  EXPECT_THAT(findings_of(start, "site"),
              Contains(AllOf(is_cold, has("message", "reading about 1,[0-9]+ files"),
                             has("directories.0.path", "/site/large"), has("directories.1.path", "/site/small"))));
  EXPECT_THAT(findings_of(start, "site"), Not(Contains(is_cold)));
}

TEST_F(Diagnosis, GitRereadsItsFilesUntilItsIndexIsFresh) {
  DIO_NEEDS(installed("git"), "git");
  shell(R"(git init -q tree; cd tree
    for d in {1..100}; do mkdir "$d"; for f in {1..80}; do echo "$d $f" >"$d/$f"; done; done
    git add -A; find . -path ./.git -prune -o -type f -exec touch -d yesterday {} +)");
  const auto rereads = AllOf(has("id", "time-spent"), has("message", "^git spent .* reading about [6-9],[0-9]+ files"),
                             has("path", "/tree$"));
  const std::vector<Fields> findings = findings_of({"git", "status", "-s"}, "tree");
  ASSERT_FALSE(findings.empty());
  EXPECT_THAT(findings, Contains(rereads));
  EXPECT_THAT(report.at("verdict.2"), ContainsRegex("reading in .*/tree"));
  EXPECT_THAT(findings_of({"git", "status", "-s"}, "tree"), Not(Contains(rereads)));
}

TEST_F(Diagnosis, RocksDbsLogNeedsBatchesAndNoBuffer) {
  DIO_NEEDS(installed("db_bench"), "db_bench");
  const Words fill{"db_bench", "--benchmarks=fillseq", "--num=50000", "--db=db"};
  EXPECT_THAT(findings_of(fill), Contains(AllOf(has("id", "small-io"), has("path", "[0-9]\\.log$"),
                                                has("advice", "in a batch.*can save at most"))));
  EXPECT_THAT(findings_of(fill + Words{"--batch_size=100"}), Not(Contains(has("id", "small-io"))));
}

TEST_F(Diagnosis, AttachingLateDoubtsNothingThatTheTraceShowsWhole) {
  put_file(folder / "state", "old");
  Process server(
      {"bash", "-c", "until [[ -e go ]]; do sleep 0.02; done; /usr/bin/printf 'the new state' >new; mv new state"},
      folder.path());
  Process recorder({tracer, "record", "-o", traces / "trace.dio", "-p", std::to_string(server.pid())});
  ASSERT_TRUE(says(recorder, "recording;"));
  put_file(folder / "go", "");
  ASSERT_EQ(server.wait().status, 0);
  ASSERT_EQ(recorder.wait().status, 0);
  EXPECT_THAT(findings(), AllOf(Contains(has("id", "unsynced-rename")), Each(Not(Contains(Key("caveat"))))));
}

TEST_F(Diagnosis, AProgramThatHardlyUsesStorageIsToldSo) {
  EXPECT_THAT(findings_of({"sleep", "0.3"}), testing::IsEmpty());
  EXPECT_EQ(report.at("verdict.0"), "No data is at risk.");
  EXPECT_THAT(report.at("verdict.1"), HasSubstr("Storage is not the problem."));
  EXPECT_THAT(dio({"report", traces / "trace.dio"}).out,
              AllOf(testing::StartsWith("Verdict"), Not(HasSubstr("Blind spots"))));
}

}  // namespace
}  // namespace dio::test
