// Targets that reach beyond a test's own processes: the whole machine, names, and ids that are used again.
#include <unistd.h>

#include <thread>

#include "fixture.h"

namespace dio::test {
namespace {

using testing::Contains;
using testing::Each;
using testing::Ne;
using testing::Not;

class Targets : public Guest {
 protected:
  void mark_as(const char* process_name, const std::string& name) const {
    in_child([&] {
      take_name(process_name);
      mark(name);
    });
  }
};

TEST_F(Targets, TheWholeMachineHoldsAllButTheTracer) {
  Child earlier([&] { mark("earlier"); });
  start({"-a", "-e", "trace=all"});
  const std::string tracer_id = std::to_string(tracer_pid());
  finish(earlier);
  mark("test");
  mark_as("dio-x", "dio-x");
  mark_as("dio-trace", "namesake");
  // The tracer must have done I/O of its own while tracing.
  const auto size_at_start = std::filesystem::file_size(folder / "trace.dio");
  ASSERT_TRUE(eventually([&] { return std::filesystem::file_size(folder / "trace.dio") > size_at_start; }));

  const Documents events = stop();
  EXPECT_EQ(marks_in(events), (Marks{"earlier", "test", "dio-x", "namesake"}));
  EXPECT_EQ(event_of(events, "dio-x")("process.name"), "dio-x");
  EXPECT_THAT(events.column("process.pid"), Not(Contains(tracer_id)));
  EXPECT_THAT(events.column("process.parent.pid"), Not(Contains(tracer_id)));  // its unwinder
}

TEST_F(Targets, TwoCapabilitiesSeeOtherUsersProcesses) {
  start({"-a", "-e", "trace=write"}, as_nobody("+bpf,+perfmon"));
  mark("root");
  EXPECT_EQ(event_of(stop(), "root")("user.id"), "0");
}

TEST_F(Targets, TheWholeMachineEndsAtThePidNamespace) {
  const std::string script = "touch ready; until [ -e mark-outside ]; do sleep 0.1; done; echo >mark-inside";
  Process recorder({"unshare", "--pid", "--fork", tracer, "record", "-a", "--", "sh", "-c", script}, folder.path());
  ASSERT_TRUE(eventually([&] { return std::filesystem::exists(folder / "ready"); })) << recorder.err();
  mark("outside");
  ASSERT_EQ(recorder.wait().status, 0);
  EXPECT_EQ(marks_in(parse_documents(dio({"show", "--format", "json"}).out)), Marks{"inside"});
}

TEST_F(Targets, ANameFindsProcessesThatRunAndThatCome) {
  take_name("wanted");
  Child earlier([&] { mark("earlier"); });
  take_name("guest_tests");
  std::filesystem::create_symlink("/bin/sh", folder / "a-name-of-over-15-bytes");
  start({"--comm", "wanted", "--comm", "a-name-of-over-15-bytes"});

  finish(earlier);
  EXPECT_EQ(run({folder / "a-name-of-over-15-bytes", "-c", "echo >mark-executed"}, folder.path()).status, 0);
  in_child([&] {
    mark("before-renaming");
    take_name("wanted");
    mark("renamed");
    mark_as("other", "descendant");
    std::thread([&] {
      take_name("worker");
      mark("thread");
    }).join();
  });
  mark_as("wanted2", "longer");
  mark_as("wante", "shorter");
  std::thread([&] {
    take_name("wanted");
    mark("thread-of-another");
  }).join();
  EXPECT_EQ(marks_in(stop()), (Marks{"earlier", "executed", "renamed", "descendant", "thread"}));
}

TEST_F(Targets, AddUpAndFiltersNarrowThem) {
  make_cgroup("sum");
  Child process([&] {
    mark("process");
    mark("excluded");
  });
  Child thread([&] {
    mark("thread");
    in_child([&] { mark("child-of-thread"); });
  });
  start({"-p", std::to_string(process.pid()), "--tid", std::to_string(thread.pid()), "--comm", "wanted", "--cgroup",
         "sum", "--exclude-path", folder / "mark-excluded"});
  finish(process);
  finish(thread);
  mark_as("wanted", "name");
  in_child([&] {
    enter_cgroup("sum");
    mark("cgroup");
    take_name("wanted");
    mark("both");
    enter_cgroup("");
    mark("name-outside-cgroup");
  });
  mark("none");
  const Documents events = stop();
  EXPECT_EQ(marks_in(events), (Marks{"process", "thread", "name", "cgroup", "both", "name-outside-cgroup"}));
  EXPECT_EQ(events.where("file.path", folder / "mark-both").calls("write").size(), 1);
}

TEST_F(Targets, AThreadInAWantedCgroupBringsNoChildrenThatLeaveIt) {
  make_cgroup("shared");
  Child thread([&] {
    // Busy, so that a hook finds it in the cgroup before the tracer finds it by its id.
    while (!std::filesystem::exists(folder / "started")) continue;
    enter_cgroup("");
    in_child([&] { mark("child"); });
    mark("thread");
  });
  enter_cgroup("shared", thread.pid());
  thread.go();
  start({"--tid", std::to_string(thread.pid()), "--cgroup", "shared", "-e", "trace=newfstatat,write"});
  put_file(folder / "started", "");
  finish(thread);
  EXPECT_EQ(marks_in(stop()), Marks{"thread"});
}

TEST_F(Targets, TheIdOfADeadOneBringsNoEventsFromItsNextOwner) {
  Child process([&] { mark("process"); });
  Child thread([&] { mark("thread"); });
  Child survivor([&] { mark("survivor"); });
  const std::array ids{process.pid(), thread.pid()};
  start({"-p", std::to_string(ids[0]), "--tid", std::to_string(ids[1]), "-p", std::to_string(survivor.pid())});
  finish(process);
  finish(thread);

  for (const pid_t id : ids) {
    put_file("/proc/sys/kernel/ns_last_pid", std::to_string(id - 1));
    Child heir([&] {
      take_name("heir");
      mark("heir");
      // Long enough for the tracer to look over all tasks again.
      sleep(1);
      mark("heir");
    });
    ASSERT_EQ(heir.pid(), id);
    finish(heir);
  }
  finish(survivor);
  const Documents events = stop();
  EXPECT_EQ(marks_in(events), (Marks{"process", "thread", "survivor"}));
  EXPECT_THAT(events.column("process.name"), Each(Ne("heir")));
}

}  // namespace
}  // namespace dio::test
