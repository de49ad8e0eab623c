// Rules that stop a request. They need BPF LSM, and change /sys/fs/bpf, so these run in guests.
#include <arpa/inet.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <csignal>

#include "base/fd.h"
#include "base/text.h"
#include "fixture.h"
#include "support/tracing/tracer.h"

namespace dio::test {
namespace {

namespace fs = std::filesystem;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

// Listens on loopback, or on a path.
class Peer {
 public:
  explicit Peer(const std::string& path = "") : name_(path) {
    fd_ = Fd(socket(path.empty() ? AF_INET : AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    sockaddr_in inet{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    sockaddr_un local{.sun_family = AF_UNIX};
    path.copy(local.sun_path, sizeof local.sun_path - 1);
    socklen_t size = path.empty() ? sizeof inet : sizeof local;
    sockaddr* address = path.empty() ? reinterpret_cast<sockaddr*>(&inet) : reinterpret_cast<sockaddr*>(&local);
    ok(bind(fd_.get(), address, size));
    ok(listen(fd_.get(), 64));
    ok(getsockname(fd_.get(), address, &size));
    if (path.empty()) name_ = std::to_string(ntohs(inet.sin_port));
  }

  const std::string& name() const { return name_; }
  // The bytes that each connection so far brought.
  std::vector<ssize_t> received() const {
    std::vector<ssize_t> sizes;
    std::array<char, 65536> bytes{};
    while (const Fd connection{accept(fd_.get(), nullptr, nullptr)})
      sizes.push_back(recv(connection.get(), bytes.data(), bytes.size(), MSG_WAITALL));
    return sizes;
  }

 private:
  Fd fd_;
  std::string name_;
};

class Deny : public Guard {
 protected:
  Deny() {
    for (const char* directory : {"secret", "public"}) fs::create_directory(folder / directory);
    for (const char* file : {"secret/f", "public/f"}) put_file(folder / file, "old");
  }

  std::string rule(const std::string& conditions, const std::string& action = "deny") const {
    return fmt::format("[[rule]]\n{}\naction = '{}'\n", fmt::format(fmt::runtime(conditions), folder.path()), action);
  }

  void expect(const std::string& result, const std::string& step) {
    steps += " " + step;
    results.push_back(step + " " + result);
  }

  // Runs the steps that are expected, after a shell command.
  void run_steps(const std::string& policy, const std::string& before = "true") const {
    const Finished finished = guard(policy, before + " && ./requests" + steps, {"-e", "none"});
    EXPECT_THAT(lines_of(finished.out), testing::ElementsAreArray(results)) << finished.err;
  }

  // Each file, with its size.
  Words listing(const std::string& directory) const {
    Words files;
    for (const auto& entry : fs::directory_iterator(folder / directory))
      files.push_back(
          fmt::format("{} {}", entry.path().filename().string(), entry.is_regular_file() ? entry.file_size() : 0));
    std::ranges::sort(files);
    return files;
  }

  static bool has_pins() { return !fs::is_empty("/sys/fs/bpf"); }

  std::string steps;
  Words results;
};

TEST_F(Deny, ARequestLeavesNoTraceAndItsTwinWorksHoweverItRuns) {
  const Peer forbidden;
  const Peer allowed;
  const Peer receiver;
  Words made{"f 512"};
  for (const std::string mode : {"inline", "worker", "linked", "sqpoll", "deferred"}) {
    for (const char* step :
         {"open:secret/f", "create:secret/f", "create:secret/new", "write:secret/f:1", "unlink:secret/f",
          "rename:secret/f:public/out", "rename:public/f:secret/f", "write:public/f:4096", "writev:public/f:4096"}) {
      expect("EACCES", mode + ":" + step);
    }
    for (const std::string& step :
         Words{"open:public/f", "write:public/f:100", "writev:public/f:100", "create:public/a",
               "rename:public/a:public/" + mode, "create:public/b", "unlink:public/b"}) {
      expect("ok", mode + ":" + step);
    }
    made.push_back(mode + " 0");
    expect("EACCES", mode + ":connect:" + forbidden.name());
    expect("ok", mode + ":connect:" + allowed.name());
  }
  expect("EACCES", "polled:send:" + receiver.name() + ":4096");
  expect("ok", "polled:send:" + receiver.name() + ":100");
  expect("EACCES", "polled:recv:pair:4096");
  expect("ok", "polled:recv:pair:100");
  expect("EACCES", "iopoll:direct:secret/f:512");
  expect("EACCES", "iopoll:direct:public/f:4096");
  expect("ok", "iopoll:direct:public/f:512");
  run_steps(rule("path = '{}/secret'") + rule("opcode = ['write', 'writev', 'send', 'recv']\nmin-length = 4096") +
            rule("opcode = 'connect'\naddress = '127.0.0.0/8'\nport = " + forbidden.name()) +
            rule("address = '10.0.0.0/8'"));

  EXPECT_THAT(listing("secret"), ElementsAre("f 3"));
  EXPECT_EQ(get_file(folder / "secret/f"), "old");
  EXPECT_THAT(listing("public"), testing::UnorderedElementsAreArray(made));
  EXPECT_THAT(forbidden.received(), testing::IsEmpty());
  EXPECT_EQ(allowed.received().size(), 5);
  EXPECT_THAT(receiver.received(), ElementsAre(0, 100));

  const Words events = told({"event.action", "error.code", "dio.guard.action", "dio.guard.rule"});
  EXPECT_EQ(events.size(), 54);
  EXPECT_THAT(events, Contains("openat EACCES deny 1").Times(15));
  EXPECT_THAT(events, Contains("writev EACCES deny 2").Times(5));
  EXPECT_THAT(events, Contains("connect EACCES deny 3").Times(5));
  EXPECT_THAT(told({"event.action", "dio.uring.mode"}),
              testing::IsSupersetOf({"recv poll", "openat inline", "unlinkat worker"}));
  EXPECT_TRUE(eventually([] { return !has_pins(); }));
}

TEST_F(Deny, APathHoldsUnderEveryName) {
  for (const char* file : {"secret/linked", "secret/later"}) put_file(folder / file, "old");
  fs::create_hard_link(folder / "secret/linked", folder / "public/hard");
  fs::create_symlink("../secret/f", folder / "public/soft");
  for (const char* directory : {"secret/sub", "secret/mounted", "bound"}) fs::create_directory(folder / directory);
  const Peer forbidden(folder / "secret/socket");
  const Peer allowed(folder / "public/socket");
  fs::create_symlink("../secret/socket", folder / "public/way");
  for (const char* step : {"inline:open:public/../secret/f",
                           "inline:open:public/soft",
                           "inline:open:public/hard",
                           "inline:open:public/later",
                           "inline:open:/proc/self/cwd/secret/f",
                           "inline:create:bound/new",
                           "inline:create:secret/mounted/new",
                           "inline:create:absent",
                           "fixed:write:secret/f:1",
                           "fixed:read:public/soft",
                           "inline:connect:public/way",
                           "inline:splice:secret/f",
                           "inline:allocate:secret/f:9",
                           "inline:stat:secret/f",
                           "inline:setxattr:secret/f",
                           "inline:getxattr:secret/f",
                           "inline:link:secret/f:public/new",
                           "inline:symlink:secret/new",
                           "inline:mkdir:secret/new",
                           "inline:rmdir:secret/sub",
                           "inline:rename:secret:moved"}) {
    expect("EACCES", step);
  }
  for (const char* step : {"inline:open:secret/../public/f", "inline:create:secret2", "fixed:write:public/f:1",
                           "inline:connect:public/socket", "inline:splice:public/f", "inline:setxattr:public/f"}) {
    expect("ok", step);
  }
  const std::string others =
      "ln secret/later public/later && cat secret/f >/dev/null && mount --bind secret/sub bound && "
      "mount -t tmpfs none secret/mounted";
  run_steps(rule("path = '{}/secret'") + rule("path = '{}/absent'"), others);
  run({"umount", "bound", "secret/mounted"}, folder.path());
  EXPECT_THAT(listing("secret"), ElementsAre("f 3", "later 3", "linked 3", "mounted 0", "socket 0", "sub 0"));
  EXPECT_THAT(forbidden.received(), testing::IsEmpty());
  EXPECT_THAT(allowed.received(), ElementsAre(0));
}

TEST_F(Deny, AThreadThatRewritesTheEntryGainsNothing) {
  put_file(folder / "public/f", "");
  const Finished finished = guard(rule("path = '{}/secret'") + rule("opcode = 'write'\nmin-length = 2"),
                                  "./requests race:public/f:secret/f", {"-e", "none"});
  ASSERT_EQ(finished.status, 0) << finished.err;
  EXPECT_THAT(std::stoi(finished.out), testing::AllOf(testing::Gt(0), testing::Lt(300)));
  EXPECT_EQ(get_file(folder / "secret/f"), "old");
}

TEST_F(Deny, ThreadsThatPreemptEachOtherGetTheirOwnVerdicts) {
  const Finished finished = guard(rule("opcode = 'write'\npath = '{}/secret'"),
                                  "for pause in 0 0 0 200 300; do "
                                  "taskset 2 ./requests alternate:public/f:secret/f:$pause & done; wait",
                                  {"-e", "none"});
  EXPECT_EQ(lines_of(finished.out), Words(5, "0 0")) << finished.err;
  EXPECT_EQ(get_file(folder / "secret/f"), "old");
}

TEST_F(Deny, ALearnedPolicyKeepsARunToItsDirectoriesAlsoOnOverlayfs) {
  for (const char* directory : {"merged", "upper", "work"}) fs::create_directory(folder / directory);
  ASSERT_EQ(run({"mount", "-t", "overlay", "none", "-o", "lowerdir=public,upperdir=upper,workdir=work", "merged"},
                folder.path())
                .status,
            0);
  expect("ok", "inline:create:merged/new");
  expect("ok", "worker:write:merged/new:9");
  ASSERT_EQ(dio({"record", "--", "sh", "-c", "./requests" + steps}).status, 0);
  const std::string policy = dio({"policy", "--directories"}).out;
  EXPECT_THAT(policy, HasSubstr("\noutside = [\"" + folder / "merged" + "\"]"));
  expect("ok", "inline:create:merged/f");
  expect("EACCES", "inline:create:upper/f");
  expect("EACCES", "inline:open:secret/f");
  run_steps(policy);
  run({"umount", "merged"}, folder.path());
}

TEST_F(Deny, FioRunsUnderALearnedPolicyButOnlyInItsDirectory) {
  const std::string fio =
      "fio --name=job --ioengine=io_uring --rw=randwrite --size=64k --iodepth=4 --fixedbufs --registerfiles "
      "--verify=crc32c --verify_state_save=0 --output=/dev/null --filename=";
  ASSERT_EQ(dio({"record", "--", "sh", "-c", fio + "public/data"}).status, 0);
  const Finished finished = guard(dio({"policy", "--directories"}).out,
                                  fio + "public/other; echo $?; " + fio + "secret/data || echo stopped");
  EXPECT_EQ(finished.out, "0\nstopped\n") << finished.err;
  // fio lays a file out with a system call.
  const auto has_data = [&](const char* name) { return get_file(folder / name) != std::string(65536, '\0'); };
  EXPECT_TRUE(has_data("public/other"));
  EXPECT_FALSE(has_data("secret/data"));
}

TEST_F(Deny, ARuleThatKillsStopsItsRequestToo) {
  const Finished finished =
      guard(rule("path = '{}/secret'", "kill"), "ln -s secret way; ./requests linked:create:way/f; echo $?");
  EXPECT_EQ(finished.out, "137\n") << finished.err;
  EXPECT_EQ(get_file(folder / "secret/f"), "old");
}

TEST_F(Deny, RulesOutliveAKilledTracerAndSpareOtherProcesses) {
  const std::string both = " inline:open:secret/f inline:open:public/f";
  const Process process(
      guarded(rule("path = '{}/secret'"), "./requests touch:ready wait:go; ./requests" + both + " touch:done"),
      folder.path());
  ASSERT_TRUE(eventually([&] { return exists("ready"); })) << process.err();
  EXPECT_EQ(run({"./requests", "inline:open:secret/f"}, folder.path()).out, "inline:open:secret/f ok\n");
  // The keeper too, as a kill by name would.
  const std::string children = get_file(fmt::format("/proc/{0}/task/{0}/children", process.pid()));
  const pid_t keeper = std::stoi(children);
  ASSERT_EQ(get_file(fmt::format("/proc/{}/comm", keeper)), "dio-guard\n");
  kill(keeper, SIGKILL);
  process.signal(SIGKILL);
  ASSERT_TRUE(eventually([&] { return !process.running(); }));
  put_file(folder / "go", "");
  ASSERT_TRUE(eventually([&] { return exists("done"); }));
  EXPECT_EQ(process.out(), "inline:open:secret/f EACCES\ninline:open:public/f ok\n");

  EXPECT_TRUE(has_pins());
  expect_refusal(guard(rule("path = '{}/no/such'"), "touch ran"), 125, "cannot resolve the rule's path",
                 "has to exist");
  EXPECT_FALSE(exists("ran"));
  EXPECT_EQ(guard(rule("opcode = 'socket'"), "true").status, 0);
  EXPECT_TRUE(eventually([] { return !has_pins(); }));
}

TEST_F(Deny, RunningProcessesAndCgroupsAreGuardedUntilTheRecordingEnds) {
  const std::string step = " sqpoll:open:secret/f";
  const std::string script = "./requests touch:ready$0 wait:go" + step + " touch:done$0 wait:free" + step + "; true";
  Process by_pid({"sh", "-c", script, "1"}, folder.path());
  fs::create_directory("/sys/fs/cgroup/guarded");
  ASSERT_TRUE(eventually([&] { return exists("ready1"); }));
  put_file(folder / "policy.toml", rule("path = '{}/secret'"));
  Process recorder(
      {tracer, "record", "--guard", "policy.toml", "-p", std::to_string(by_pid.pid()), "--cgroup", "/guarded"},
      folder.path());
  ASSERT_TRUE(says(recorder, "Ctrl-C stops")) << recorder.err();
  Process by_cgroup({"sh", "-c", "echo $$ >/sys/fs/cgroup/guarded/cgroup.procs; " + script, "2"}, folder.path());
  put_file(folder / "go", "");
  ASSERT_TRUE(eventually([&] { return exists("done1") && exists("done2"); }));
  recorder.signal(SIGINT);
  EXPECT_EQ(recorder.wait().status, 0);
  // The kernel frees a link a moment after its last name.
  EXPECT_TRUE(eventually([&] {
    return run({"sh", "-c", "echo $$ >/sys/fs/cgroup/guarded/cgroup.procs; ./requests" + step}, folder.path())
        .out.ends_with("ok\n");
  }));
  put_file(folder / "free", "");
  for (Process* target : {&by_pid, &by_cgroup})
    EXPECT_EQ(target->wait().out, "sqpoll:open:secret/f EACCES\nsqpoll:open:secret/f ok\n");
  EXPECT_THAT(told({"event.action", "dio.guard.action"}), ElementsAre("openat deny", "openat deny"));
}

}  // namespace
}  // namespace dio::test
