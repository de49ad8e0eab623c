// Stuck calls as they happen, and what makes a flight recorder save a snapshot.
#include <csignal>
#include <filesystem>
#include <thread>

#include "fixture.h"

namespace dio::test {
namespace {

using std::filesystem::exists;
using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class Recorder : public Live {
 protected:
  // The manual's example.
  Words recorder(const Words& command) const {
    return Words{tracer, "record", "--keep", "256MiB", "--snapshot-on", "500ms", "--"} + command;
  }

  const std::string snapshot = "trace.snapshot-1.dio";
};

TEST_F(Recorder, AServerWithIdlePipesAndOneStallGetsOneSnapshotThatLeadsWithIt) {
  EXPECT_THAT(get_file(source_path("docs/recording.md")), HasSubstr("record --keep 256MiB --snapshot-on 500ms"));
  Process process(recorder({"python3", source_path("tests/e2e/live/server.py")}), folder.path());
  ASSERT_TRUE(says(process, "locking")) << process.err();
  std::this_thread::sleep_for(std::chrono::seconds(2));
  unlock();
  ASSERT_TRUE(says(process, "after flock of " + folder / "lock")) << process.err();
  put_file(folder / "stop", "");
  ASSERT_EQ(process.wait().status, 0);
  EXPECT_FALSE(exists(folder / "trace.snapshot-2.dio")) << process.err();

  const Fields report = parse_fields(dio({"report", snapshot, "--json"}).out);
  const std::string trigger = report.at("trace.trigger_event");
  EXPECT_THAT(report.at("verdict.0"),
              AllOf(StartsWith("Trigger (#" + trigger + "): flock of"), HasSubstr("for a file lock")));
  EXPECT_EQ(report.at("findings.0.path"), folder / "lock");
  EXPECT_THAT(dio({"explain", snapshot}).out,
              AllOf(StartsWith("#" + trigger + " "), HasSubstr(" flock("), Not(HasSubstr("[unfinished]"))));
  const std::string shown = dio({"show", snapshot, "-e", "flock,write"}).out;
  EXPECT_THAT(shown.substr(shown.rfind(" flock(")), HasSubstr(folder / "data"));
}

TEST_F(Recorder, ACallThatIsStillStuckIsSavedAsUnfinished) {
  Process process(recorder({"flock", "lock", "true"}), folder.path());
  ASSERT_TRUE(says(process, "was stuck for")) << process.err();
  EXPECT_THAT(dio({"explain", snapshot}).out, ContainsRegex("flock\\(.*unfinished"));
  EXPECT_THAT(dio({"report", snapshot}).out, AllOf(HasSubstr("never returned"), Not(HasSubstr("not the problem"))));
  unlock();
  EXPECT_EQ(process.wait().status, 0);
  EXPECT_FALSE(exists(folder / "trace.snapshot-2.dio"));
}

TEST_F(Recorder, AnErrorFindingIsATriggerUnlessItIsAccepted) {
  const Words loses_lines = {
      "--", "sh", "-c",
      "exec 3>>log; echo kept >&3; rm log; seq 20000 >&3; exec 3>&-; until [ -e stop ]; do sleep 0.1; done"};
  Process process(Words{tracer, "record", "--keep", "8MiB", "--snapshot-errors"} + loses_lines, folder.path());
  ASSERT_TRUE(says(process, "after error write-after-unlink on " + folder / "log")) << process.err();
  put_file(folder / "stop", "");
  ASSERT_EQ(process.wait().status, 0);
  EXPECT_EQ(parse_fields(dio({"report", snapshot, "--json"}).out).at("findings.0.id"), "write-after-unlink");

  const Words options = {"record", "--keep", "8MiB", "--snapshot-on", "1h"};
  for (const Words& quiet : {Words{"--accept", "write-after-unlink"}, Words{"--no-snapshot-errors"}})
    EXPECT_THAT(dio(options + quiet + loses_lines).err, Not(HasSubstr("snapshot-")));
  EXPECT_THAT(dio(options + loses_lines).err, HasSubstr("trace.snapshot-2.dio, after error"));
}

TEST_F(Recorder, SnapshotsKeepToTheirBudgetAcrossRestarts) {
  std::string said;
  for (int round = 0; round < 3; ++round)
    said = dio({"record", "--keep", "1MiB", "--snapshot-on", "1ns", "--snapshot-budget", "2MiB", "-e", "getxattr",
                workload, "noise", "5000"})
               .err;
  EXPECT_THAT(said, HasSubstr("deleted " + snapshot));
  uint64_t bytes = 0;
  for (const auto& entry : std::filesystem::directory_iterator(folder.path()))
    bytes += entry.path().filename().string().starts_with("trace.snapshot") ? entry.file_size() : 0;
  EXPECT_LE(bytes, 2U << 20);
  EXPECT_TRUE(exists(folder / "trace.snapshot-3.dio"));
  expect_refusal(dio({"record", "--keep", "2MiB", "--snapshot-budget", "1MiB", "true"}), 125, "not even one", "--keep");
}

TEST_F(Recorder, FollowShowsAStuckCallWhileItIsStuckAndThenEveryEvent) {
  Process process({tracer, "record", "--", "flock", "lock", "ls"}, folder.path());
  ASSERT_TRUE(eventually([&] { return dio({"show"}).out.find("lock") != std::string::npos; }));
  Process text({tracer, "show", "--follow", "-e", "flock"}, folder.path());
  Process json({tracer, "show", "--follow", "--format", "json"}, folder.path());
  ASSERT_TRUE(prints(text, "[stuck for ")) << text.err();
  ASSERT_TRUE(says(json, "[stuck for "));
  EXPECT_THAT(text.out(), Not(HasSubstr("at least")));
  unlock();
  EXPECT_THAT(lines_of(text.wait().out), testing::ElementsAre(HasSubstr("stuck"), HasSubstr("LOCK_EX) = 0")));
  EXPECT_THAT(lines_of(json.wait().out),
              testing::UnorderedElementsAreArray(lines_of(dio({"show", "--format", "json"}).out)));
  expect_refusal(dio({"show", "--follow", "--format", "chrome"}), 1, "--follow", "remove");
}

TEST_F(Recorder, PrintSaysAtLeastOfACallThatBeganBeforeTheTrace) {
  const Process stuck({"flock", "lock", "true"}, folder.path());
  ASSERT_TRUE(waits_for_lock(stuck));
  Process process({tracer, "record", "--print", "-p", std::to_string(stuck.pid())}, folder.path());
  ASSERT_TRUE(says(process, "[stuck for at least ")) << process.err();
  process.signal(SIGINT);
  ASSERT_EQ(process.wait().status, 0);
  EXPECT_EQ(events().at(0).at("dio.began_earlier"), "true");
  EXPECT_GT(number(events().at(0), "event.duration"), 1'000'000'000U);
}

}  // namespace
}  // namespace dio::test
