// Records through the library alone, as a caller other than the command line would.
#include "record/session.h"

#include <csignal>
#include <filesystem>

#include "support/process.h"
#include "support/tracing/tracer.h"

namespace dio::test {
namespace {

using record::Outcome;
using record::Session;
using testing::ElementsAre;
using testing::HasSubstr;

class Record : public KernelTest {
 protected:
  void SetUp() override {
    KernelTest::SetUp();
    sigprocmask(SIG_SETMASK, nullptr, &mask_);
    testing::internal::CaptureStderr();
  }

  void TearDown() override {
    EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
    sigprocmask(SIG_SETMASK, &mask_, nullptr);  // which a session leaves blocked
  }

  // Records the writes of a script to the file `out`.
  record::Plan plan_for(const std::string& script) const {
    record::Plan plan{.command = {"sh", "-c", "cd " + dir.path() + "; " + script},
                      .capture = tracing("write"),
                      .output = {.path = dir / "trace.dio"}};
    plan.capture.filter.paths = {dir / "out"};
    return plan;
  }

  static Outcome run_to_end(Session& session) {
    must(session.launch());
    while (session.step()) {
    }
    return session.finish();
  }

 private:
  sigset_t mask_{};
};

TEST_F(Record, SavesACommandsTraceAndHandsOverItsEvents) {
  std::vector<uint64_t> sizes;
  const auto on_events = [&](const live::Tail& tail, const auto&) {
    for (const Event* event : tail.in_time_order()) sizes.push_back(event->bytes());
  };
  const auto session = must(Session::attach(plan_for("echo 1234 >out; exit 7"), {.on_events = on_events}));
  const Outcome outcome = run_to_end(*session);
  EXPECT_THAT(sizes, ElementsAre(5));
  EXPECT_EQ(session->exit_status(), 7);
  EXPECT_FALSE(session->failed());
  ASSERT_EQ(outcome.path, dir / "trace.dio");
  const TraceReader reader = must(TraceReader::open(outcome.path));
  EXPECT_EQ(reader.health().events, 1U);
  EXPECT_TRUE(reader.health().complete());
  EXPECT_EQ(reader.info().exit_status, 7);
  EXPECT_THAT(reader.info().name, testing::StartsWith("sh-"));
}

TEST_F(Record, ReportsStatusAndSnapshotsUntilItsCallerStops) {
  record::Plan plan = plan_for("echo 1234 >out; while [ -e out ]; do sleep 0.05; done");
  plan.output.keep = kMiB;
  plan.triggers.slow_ns = 1;
  uint64_t events = 0;
  std::vector<Result<record::Snapshot>> snapshots;
  const auto session = must(Session::attach(
      plan, {.on_status = [&](const record::Status& status) { events = status.progress.events; },
             .on_snapshot = [&](const Result<record::Snapshot>& saved) { snapshots.push_back(saved); }}));
  must(session->launch());
  while (events == 0) ASSERT_TRUE(session->step());
  EXPECT_EQ(session->finish().info.stop_reason, "it was stopped");
  ASSERT_EQ(snapshots.size(), 1U);
  EXPECT_EQ(must(snapshots[0]).path, dir / "trace.snapshot-1.dio");
  EXPECT_EQ(must(snapshots[0]).events, 1U);

  EXPECT_TRUE(session->command_runs());
  std::filesystem::remove(dir / "out");
  session->wait_for_command();
  EXPECT_EQ(session->exit_status(), 0);
}

TEST_F(Record, HearsASignalWhileItsOutputIsStuck) {
  record::Plan plan = plan_for("echo 1234 >out");
  plan.capture.stacks = capture::StackMode::all;
  plan.capture.unwinder = {dir / "missing"};
  std::atomic<bool> is_stuck = false;
  std::vector<std::string> notices;
  const auto on_events = [&](const live::Tail& tail, const std::atomic<bool>& cancelled) {
    is_stuck = !tail.in_time_order().empty();
    while (is_stuck && !cancelled) usleep(1000);
  };
  bool signal_waited = false;
  const auto on_notice = [&](const Error& notice) {
    sigset_t pending;
    sigpending(&pending);
    signal_waited = sigismember(&pending, SIGTERM) != 0;
    notices.push_back(notice.message());
  };
  const auto session = must(Session::attach(plan, {.on_events = on_events, .on_notice = on_notice}));
  must(session->launch());
  while (session->step()) {
  }
  ASSERT_TRUE(eventually([&] { return is_stuck.load(); }));
  raise(SIGTERM);
  EXPECT_TRUE(session->finish().events_cancelled);
  EXPECT_THAT(notices, ElementsAre(HasSubstr("unwinder")));
  EXPECT_FALSE(signal_waited) << "a notice came first, and would have waited for the same output";
}

TEST_F(Record, LeavesNoTraceOfACommandThatCannotRun) {
  record::Plan plan = plan_for("");
  plan.command = {dir / "missing"};
  EXPECT_THAT(failure(must(Session::attach(plan, {}))->launch()), HasSubstr("missing"));
  EXPECT_TRUE(std::filesystem::is_empty(dir.path()));
}

}  // namespace
}  // namespace dio::test
