// The options of `record`, from the command line to the trace.
#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "base/fd.h"
#include "support/cli/fixture.h"

namespace dio::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::UnorderedElementsAre;

class Options : public Recording {
 protected:
  // Records processes that wait for the file "go".
  void attach(const Words& targets) {
    Process recorder(Words{tracer, "record"} + targets, folder.path());
    ASSERT_TRUE(says(recorder, "recording;")) << recorder.err();
    put_file(folder / "go", "");
    ASSERT_TRUE(eventually([&] { return !recorder.running(); })) << recorder.err();
    EXPECT_EQ(recorder.wait().status, 0);
  }

  static bool is_ready(const Process& waiters) {
    return eventually([&] { return !waiters.out().empty(); });
  }

  Fields first(const std::string& action) const {
    for (const Fields& event : events()) {
      if (event.at("event.action") == action) return event;
    }
    throw std::runtime_error("there is no " + action);
  }

  std::string everything() const { return dio({"show", "--format", "json"}).out + dio({"summary", "--json"}).out; }
};

TEST_F(Options, PidTakesSeveralProcessesWithTheThreadsAndChildrenTheyHave) {
  const Process a({workload, "waiters", "a"}, folder.path());
  const Process b({workload, "waiters", "b"}, folder.path());
  const Process bystander({workload, "waiters", "c"}, folder.path());
  ASSERT_TRUE(is_ready(a) && is_ready(b) && is_ready(bystander));
  attach({"-p", std::to_string(a.pid()) + "," + std::to_string(b.pid())});
  EXPECT_THAT(written(), UnorderedElementsAre("a-main", "a-thread", "a-child", "b-main", "b-thread", "b-child"));
}

TEST_F(Options, AFilterThatMatchedNothingSaysSo) {
  const auto said = [&](const Words& options) {
    std::filesystem::remove(folder / "trace.dio");
    return dio(Words{"record", "-q"} + options + Words{"--", "sh", "-c", "echo > a.log"}).err;
  };
  EXPECT_THAT(said({"-e", "write", "-P", "*.log"}),
              testing::ContainsRegex("no call matched -e write -P .*do not support wildcards"));
  EXPECT_THAT(said({"-e", "mknod"}), HasSubstr("related call"));
  EXPECT_THAT(said({"-P", "a.log", "-P", "/no/such"}),
              testing::ContainsRegex("^dio-trace: no call matched -P /no/such\n.*container"));
  EXPECT_EQ(said({"-e", "none"}), "");
  EXPECT_EQ(said({"-ttTy", "-P", "a.log"}), "");
}

TEST_F(Options, TidTakesOneThreadAndAddsToOtherTargets) {
  const Process a({workload, "waiters", "a"}, folder.path());
  const Process b({workload, "waiters", "b"}, folder.path());
  ASSERT_TRUE(is_ready(a) && is_ready(b));
  expect_refusal(dio({"record", "-p", a.out()}), 125, "is a thread", "--tid " + a.out());
  attach({"--tid", a.out(), "-p", std::to_string(b.pid())});
  EXPECT_THAT(written(), UnorderedElementsAre("a-thread", "b-main", "b-thread", "b-child"));
}

TEST_F(Options, ADeadPidIsRefusedByNumber) {
  Process child({"true"});
  const std::string pid = std::to_string(child.pid());
  ASSERT_TRUE(eventually([&] { return !child.running(); }));
  expect_refusal(dio({"record", "-p", pid}), 125, "process " + pid + " has exited", "ps");
  child.wait();
  expect_refusal(dio({"record", "-p", pid}), 125, "no process " + pid, "ps");
  expect_refusal(dio({"record", "--tid", pid}), 125, "no thread " + pid, "ps");
  EXPECT_FALSE(std::filesystem::exists(folder / "trace.dio"));
}

TEST_F(Options, DurationEndsTheRecordingAndNotTheTarget) {
  const Process target({workload, "tick"}, folder.path());
  ASSERT_EQ(dio({"record", "--duration", "300ms", "-p", std::to_string(target.pid())}).status, 0);
  EXPECT_TRUE(target.running());
  EXPECT_EQ(summary().at("complete"), "true");
  EXPECT_THAT(summary().at("trace.stop_reason"), HasSubstr("time limit"));
  EXPECT_THAT(written(), testing::Contains("ticks"));
}

TEST_F(Options, UserRunsTheCommandWithoutRootsIdsOrCapabilities) {
  const Finished finished = dio({"record", "-u", "nobody", "--", "cat", "/proc/self/status"});
  EXPECT_THAT(finished.out, HasSubstr("Uid:\t65534\t65534\t65534\t65534\nGid:\t65534\t65534\t65534\t65534\n"));
  EXPECT_THAT(finished.out, HasSubstr("CapPrm:\t0000000000000000"));
  EXPECT_EQ(first("read").at("user.id"), "65534");
}

TEST_F(Options, PrintGivesLinesWhileTheCommandRunsAndMissesNone) {
  Process recorder({tracer, "record", "--print", "-q", "-e", "write", "--", workload, "tick"}, folder.path());
  ASSERT_TRUE(says(recorder, "/ticks>, 1, @0) = 1"));
  put_file(folder / "stop", "");
  const Finished finished = recorder.wait();
  EXPECT_EQ(finished.out, "finished\n");
  EXPECT_THAT(lines_of(finished.err), testing::UnorderedElementsAreArray(lines_of(dio({"show"}).out)));
}

TEST_F(Options, PrintThatNobodyReadsHoldsUpNeitherTheEndNorASignal) {
  ASSERT_EQ(run({"mkfifo", folder / "pager"}).status, 0);
  const Fd pager(open((folder / "pager").c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  Process recorder(
      {"sh", "-c", R"(exec "$0" record --print -q dd if=/dev/zero of=x bs=1 count=20000 status=none 2>pager)", tracer},
      folder.path());
  ASSERT_TRUE(eventually([&] {
    const Finished summed = dio({"summary", "--json"});
    return summed.status == 0 && parse_fields(summed.out).at("complete") == "true";
  }));
  ASSERT_TRUE(eventually([&] {
    int unread = 0;
    return ioctl(pager.get(), FIONREAD, &unread) == 0 && unread > fcntl(pager.get(), F_GETPIPE_SZ) / 2;
  }));
  recorder.signal(SIGINT);
  ASSERT_TRUE(eventually([&] {
    const std::string status = get_file("/proc/" + std::to_string(recorder.pid()) + "/status");
    const uint64_t pending = std::stoull(status.substr(status.find("ShdPnd:") + 7), nullptr, 16);
    return (pending >> (SIGINT - 1) & 1) == 0;
  }));
  fcntl(pager.get(), F_SETFL, 0);
  const std::string printed = must(read_all(pager.get(), "the pager", 1 << 24));
  EXPECT_EQ(recorder.wait().status, 0);
  EXPECT_THAT(printed, HasSubstr("printing was stopped"));
  EXPECT_LT(lines_of(printed).size(), 40'000U);
}

TEST_F(Options, BufferDecidesHowMuchOfABurstSurvives) {
  for (const std::string size : {"64KiB", "256MiB"}) {
    Process recorder({tracer, "record", "--buffer", size, "-e", "getxattr", "--", workload, "burst", "500"},
                     folder.path());
    ASSERT_TRUE(eventually([&] { return !recorder.out().empty(); })) << recorder.err();
    recorder.signal(SIGCONT);
    ASSERT_EQ(recorder.wait().status, 0);
    const Fields totals = summary();
    EXPECT_EQ(number(totals, "events") + number(totals, "lost"), 500U);
    EXPECT_EQ(totals.contains("lost_by_cause.ring_full"), size == "64KiB");
  }
}

TEST_F(Options, ConsumerCpusPinsEveryConsumer) {
  const std::string cpu = std::to_string(sched_getcpu());
  const Process recorder({tracer, "record", "--consumer-cpus", cpu, "--", workload, "await-signal"}, folder.path());
  ASSERT_TRUE(is_ready(recorder));
  EXPECT_TRUE(eventually([&] {
    size_t pinned = 0;
    for (const auto& task : std::filesystem::directory_iterator("/proc/" + std::to_string(recorder.pid()) + "/task")) {
      const std::string status = get_file(task.path() / "status");
      if (!status.starts_with("Name:\tdio-ring-")) continue;
      if (status.find("Cpus_allowed_list:\t" + cpu + "\n") == std::string::npos) return false;
      ++pinned;
    }
    return pinned > 0;
  }));
  expect_refusal(dio({"record", "--consumer-cpus", "1023", "--", "true"}), 125, "CPU 1023 is not online", "online");
}

TEST_F(Options, FileDataIsRecordedOnlyWhenAskedFor) {
  put_file(folder / "source", "abc");
  const auto copy = [&](const Words& content) {
    const Words rest = {"-P", "source", "-P", "copy", "--", "dd", "if=source", "of=copy"};
    EXPECT_EQ(dio(Words{"record"} + content + rest).status, 0);
  };
  copy({});
  EXPECT_EQ(first("write").at("dio.ret"), "3");
  EXPECT_THAT(everything(), Not(HasSubstr("\"content")));
  copy({"--content", "2"});
  for (const char* call : {"read", "write"}) EXPECT_EQ(first(call).at("dio.args.content"), "ab");
  copy({"--content", "hash"});
  for (const char* call : {"read", "write"}) {
    EXPECT_EQ(first(call).at("dio.args.content_hash"), "0x44bc2cf5ad770999");  // XXH64's published value for "abc"
    EXPECT_EQ(first(call).at("dio.args.content_size"), "3");
    EXPECT_FALSE(first(call).contains("dio.args.content"));
  }
  expect_refusal(dio({"record", "--content", "4097", "--", "true"}), 125, "--content", "4096");
}

TEST_F(Options, SecretsInCommandLinesAreMaskedUnlessAskedFor) {
  const Words command = {"--",         "env",     "API_TOKEN=hunter2",      "true",
                         "--password", "hunter2", "db://me:hunter2@host/x", "plain"};
  ASSERT_EQ(dio(Words{"record"} + command).status, 0);
  EXPECT_THAT(everything(), Not(HasSubstr("hunter2")));
  EXPECT_EQ(first("exec").at("process.args.6"), "plain");
  EXPECT_EQ(summary().at("trace.command.6"), "plain");
  ASSERT_EQ(dio(Words{"record", "--show-secrets"} + command).status, 0);
  EXPECT_EQ(first("exec").at("process.args.4"), "hunter2");
  EXPECT_EQ(summary().at("trace.command.4"), "hunter2");
}

TEST_F(Options, ComeFromAConfigFileAndVariablesToo) {
  put_file(folder / "dio.toml", "name = 'file'\n[record]\npath = ['main', 'child']\nquiet = true\n");
  const Words command = {tracer, "record", "--config", "dio.toml", "--", workload, "family"};
  EXPECT_EQ(run(command, folder.path(), {"DIO_NAME=variable"}).err, "");
  EXPECT_THAT(written(), ElementsAre("main", "child"));
  EXPECT_EQ(summary().at("trace.name"), "variable");
}

TEST_F(Options, AnOutputOnTheFilesystemBeingMeasuredGetsOneNote) {
  const auto notes = [&](const Words& options, const std::string& count) {
    const Words mounted = {"unshare", "-m", "sh", "-c", R"(mkdir -p other && mount -t tmpfs none other && exec "$@")",
                           "sh"};
    const Words dd = {"--", "dd", "if=/dev/zero", "of=data", "bs=4k", "count=" + count};
    const Finished finished = run(mounted + Words{tracer, "record"} + options + dd, folder.path());
    EXPECT_EQ(finished.status, 0) << finished.err;
    return std::ranges::count_if(lines_of(finished.err), [](const std::string& line) {
      return line.ends_with("trace.dio is on the filesystem being measured");
    });
  };
  EXPECT_EQ(notes({}, "1000"), 1);
  EXPECT_EQ(notes({"-P", "data"}, "1000"), 1);
  EXPECT_EQ(notes({"-P", "not/yet"}, "1"), 1);
  EXPECT_EQ(notes({"-e", "write"}, "1"), 0);
  EXPECT_EQ(notes({"-q"}, "1000"), 0);
  EXPECT_EQ(notes({"-o", "other/trace.dio", "-P", "data"}, "1000"), 0);
}

}  // namespace
}  // namespace dio::test
