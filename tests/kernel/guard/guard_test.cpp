// What a guarded command can and cannot do, through the real program.
#include <sys/stat.h>

#include <csignal>
#include <filesystem>

#include "support/cli/fixture.h"

namespace dio::test {
namespace {

using testing::AnyOf;
using testing::ElementsAre;
using testing::HasSubstr;

class Guard : public Recording {
 protected:
  // The workload is copied to where any user can run it.
  Guard() {
    std::filesystem::copy_file(build_path("tests/bin/guard_workload"), folder / "ring");
    chmod(folder.path().c_str(), 0755);
  }

  Words guarded(const std::string& policy, const std::string& script, const Words& options = {}) const {
    put_file(folder / "policy.toml", policy);
    return Words{tracer, "record", "-q", "-u", "root", "--guard", "policy.toml"} + options +
           Words{"--", "sh", "-c", script};
  }

  Finished guard(const std::string& policy, const std::string& script, const Words& options = {}) const {
    return run(guarded(policy, script, options), folder.path());
  }

  // Each event that has the last of these fields, as those that it has, joined by spaces.
  Words told(const Words& fields) const {
    Words lines;
    for (const Fields& event : events()) {
      if (!event.contains(fields.back())) continue;
      std::string line;
      for (const std::string& field : fields) {
        if (event.contains(field)) line += (line.empty() ? "" : " ") + event.at(field);
      }
      lines.push_back(line);
    }
    return lines;
  }

  bool exists(const std::string& name) const { return std::filesystem::exists(folder / name); }
};

TEST_F(Guard, ADeniedUnlinkFailsInAChildAndAGrandchildAndIsAnEventWhateverTheFilter) {
  put_file(folder / "kept", "x");
  const Finished finished =
      guard(R"(deny = ["unlinkat"])", "./ring unlink kept; sh -c './ring unlink kept; true'; ./ring open kept",
            {"-e", "fsync"});
  EXPECT_EQ(finished.status, 0) << finished.err;
  EXPECT_EQ(finished.out, "unlinkat EACCES\nunlinkat EACCES\nopenat ok\n");
  EXPECT_TRUE(exists("kept"));
  EXPECT_THAT(told({"event.action", "error.code"}), ElementsAre("unlinkat EACCES", "unlinkat EACCES"));
  EXPECT_THAT(dio({"policy"}).err,
              testing::AllOf(HasSubstr("recorded with -e fsync"), HasSubstr("requests do: unlinkat")));

  EXPECT_EQ(run({"./ring", "unlink", "kept"}, folder.path()).out, "unlinkat ok\n");
  EXPECT_FALSE(exists("kept"));
}

TEST_F(Guard, RunsTheCommandAsWhoRanSudoAndAsRootOnlyWhenAsked) {
  put_file(folder / "policy.toml", "deny = []");
  const Words record = {tracer, "record", "--guard", "policy.toml"};
  const Words probe = {"--", "grep", "-E", "^(Uid|NoNewPrivs)", "/proc/self/status"};
  const Words sudo = {"SUDO_UID=65534", "SUDO_GID=65534"};
  EXPECT_EQ(run(record + probe, folder.path(), sudo).out, "Uid:\t65534\t65534\t65534\t65534\nNoNewPrivs:\t1\n");
  EXPECT_THAT(run(record + Words{"-u", "root"} + probe, folder.path(), sudo).out, HasSubstr("Uid:\t0\t0\t0\t0\n"));
  for (const Words& root : {Words{"SUDO_UID=0", "SUDO_GID=0"}, Words{"SUDO_UID="}})
    expect_refusal(run(record + probe, folder.path(), root), 125, "would run as root", "-u root");
}

TEST_F(Guard, HoldsFlagsAndOperationsToTheirLists) {
  const Finished finished = guard(R"(allow = ["nop"]
                                     deny-flags = ["async"]
                                     allow-register = ["register_probe", "register_restrictions"]
                                     deny-setup = ["clamp"])",
                                  "./ring lists");
  EXPECT_THAT(lines_of(finished.out),
              ElementsAre("nop ok", "async EACCES", "register_files EACCES", "register_probe ok", "ringless EACCES",
                          "restrictions EBADFD", "clamp EINVAL", "cqsize ok", "null EFAULT"))
      << finished.err;
  EXPECT_THAT(told({"event.action", "error.code"}),
              testing::IsSupersetOf({"nop EACCES", "io_uring_register EACCES", "io_uring_setup EINVAL"}));
}

TEST_F(Guard, ASlotThatItsChainFillsIsNeitherInvalidNorADescriptor) {
  const std::string rule = "[[rule]]\nopcode = 'fsync'\naction = 'kill'\n";
  EXPECT_EQ(guard(rule + "fd = 'invalid'\n" + rule + "fd = 0\n", "./ring slot policy.toml").out, "fsync ok\n");
  EXPECT_EQ(guard(rule, "./ring slot policy.toml").out, "");
}

TEST_F(Guard, EmptyAllowlistsAllowNothing) {
  const Finished finished =
      guard("allow = []\nallow-flags = []\nallow-register = []\nallow-setup = []", "./ring lists");
  EXPECT_THAT(lines_of(finished.out),
              ElementsAre("nop EACCES", "async EACCES", "register_files EACCES", "register_probe EACCES",
                          "ringless EACCES", "restrictions EACCES", "clamp EINVAL", "cqsize EINVAL", "null EFAULT"))
      << finished.err;
}

TEST_F(Guard, ARingGivesNobodyNoNewRightWithAnySetUpFlag) {
  put_file(folder / "secret", "x");
  chmod((folder / "secret").c_str(), 0600);
  const Finished finished = guard("deny = []", "./ring rights ring secret", {"-u", "nobody"});
  const Words lines = lines_of(finished.out);
  ASSERT_EQ(lines.size(), 36) << finished.out << finished.err;
  EXPECT_EQ(lines[0], "public ok");
  EXPECT_EQ(lines[1], "secret EACCES");
  const Words bits(lines.begin() + 2, lines.begin() + 34);
  for (const std::string& line : bits) EXPECT_THAT(line, testing::MatchesRegex("bit[0-9]+ (EACCES|EINVAL|EOPNOTSUPP)"));
  for (const size_t unsafe : {1, 2, 5, 6, 12, 13, 14, 15, 31}) EXPECT_THAT(bits[unsafe], HasSubstr("EINVAL"));
  for (const size_t safe : {3, 4, 7, 8, 10, 11}) EXPECT_THAT(bits[safe], HasSubstr("EACCES"));
  EXPECT_EQ(lines[34], "lock4096 ok");
  EXPECT_EQ(lines[35], "lock4194304 ENOMEM");
}

TEST_F(Guard, LeavesNoOtherWayToARingEvenOnceTheTracerIsDead) {
  const std::string script =
      "./ring other-ways; touch ready; until [ -e go ]; do sleep 0.1; done; ./ring other-ways; touch done";
  const Process process(guarded("deny = []", script), folder.path());
  ASSERT_TRUE(eventually([&] { return exists("ready"); })) << process.err();
  process.signal(SIGKILL);
  put_file(folder / "go", "");
  ASSERT_TRUE(eventually([&] { return exists("done"); }));
#ifdef __aarch64__
  EXPECT_THAT(lines_of(process.out()),
              ElementsAre("setup ok", "filter ok", "listener EPERM", "setup ENOSYS", "filter ok", "listener EPERM"));
#else
  const auto no_i386 = AnyOf("i386 EPERM", "i386 absent");
  EXPECT_THAT(lines_of(process.out()),
              ElementsAre("setup ok", "x32 EPERM", "filter ok", "listener EPERM", no_i386, "setup ENOSYS", "x32 EPERM",
                          "filter ok", "listener EPERM", no_i386));
#endif
}

TEST_F(Guard, DoesNotStartACommandThatItCannotGuard) {
  const Words inner = guarded("deny = []", "touch ran");
  expect_refusal(run(Words{"./ring", "bequeath"} + inner, folder.path()), 125, "is an io_uring", "close it");
  const Words outer{tracer, "record", "-q", "-o", "outer.dio", "-u", "root", "--guard", "policy.toml", "--"};
  expect_refusal(run(outer + inner, folder.path()), 125, "cannot confine the command", "seccomp listener");
  EXPECT_FALSE(exists("ran"));
}

TEST_F(Guard, TheExamplePolicyCatchesRingGuardsShapes) {
  const Finished finished = guard(get_file(source_path("examples/ringguard.toml")), "./ring shapes");
  EXPECT_THAT(lines_of(finished.out), ElementsAre("files_update EACCES", "splice EACCES", "provide_buffers ok",
                                                  "provide_buffers ok", "close ok", "close EBADF"))
      << finished.err;
  EXPECT_THAT(told({"event.action", "dio.guard.action", "dio.guard.rule"}),
              ElementsAre("provide_buffers log 1", "close log 2", "link_timeout log 3"));
}

TEST_F(Guard, ARuleKillsTheProcessThatMatchesIt) {
  const std::string policy = "[[rule]]\nopcode = 'openat'\npath = '" + folder / "private" + "'\naction = 'kill'\n" +
                             "[[rule]]\nflags = 'async'\naction = 'log'";
  const Finished finished =
      guard(policy, "./ring open private2; ./ring open private/file; echo $?; ./ring lists >/dev/null");
  EXPECT_EQ(finished.out, "openat ENOENT\n137\n") << finished.err;
  EXPECT_THAT(told({"event.action", "file.path", "dio.guard.action"}),
              ElementsAre("openat " + folder / "private/file" + " kill", "nop log"));
}

TEST_F(Guard, ACommandDoesNotOutliveTheRulesThatWouldKillIt) {
  const Finished finished =
      guard("[[rule]]\nopcode = 'splice'\naction = 'kill'", "exec dd if=/dev/urandom of=/dev/null bs=4096",
            {"--max-size", "1MiB", "--content", "4096"});
  EXPECT_EQ(finished.status, 128 + SIGKILL);
  EXPECT_THAT(finished.err, HasSubstr("rules end with the recording: the command was killed"));
}

}  // namespace
}  // namespace dio::test
