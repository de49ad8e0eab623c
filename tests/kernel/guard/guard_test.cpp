// What a guarded command can and cannot do, through the real program.
#include <csignal>

#include "fixture.h"

namespace dio::test {
namespace {

using testing::AnyOf;
using testing::ElementsAre;
using testing::HasSubstr;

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
  const Finished finished = guard("deny-setup = []", "./ring rights ring secret", {"-u", "nobody"});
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

TEST_F(Guard, AProgramMakesItsOwnRingsUnlessAListRestrictsRequests) {
  put_file(folder / "kept", "x");
  EXPECT_THAT(lines_of(guard("deny = ['unlinkat']", "./ring fast kept").out),
              ElementsAre("nop EINVAL", "nop EINVAL", "nop EINVAL", "unlinkat EACCES"));
  const std::string ok = "nop ok";
  const std::string missing = "unlinkat ENOENT";
  EXPECT_THAT(lines_of(guard("deny-register = ['register_files']", "./ring fast none").out),
              ElementsAre(ok, missing, ok, missing, ok, missing, "register_files EACCES", missing));
}

TEST_F(Guard, ARuleThatLogsSeesTheFileThatTheKernelResolved) {
  for (const char* name : {"secret", "other"}) std::filesystem::create_directory(folder / name);
  put_file(folder / "secret/f", "x");
  put_file(folder / "other/f", "x");
  // Too long to lie in its inode, where a tracepoint could read it.
  std::filesystem::create_symlink("../" + std::string(300, '/') + "secret/f", folder / "other/link");
  const Finished finished =
      guard("[[rule]]\npath = '" + folder / "secret" + "'\naction = 'log'\n[[rule]]\nmin-length = 100\naction = 'log'",
            "./requests inline:open:other/../secret/f worker:open:other/link linked:open:other/f fixed:read:other/link "
            "inline:write:other/f:99 inline:write:other/f:100",
            {"-e", "fsync"});
  const std::string path = folder / "secret/f";
  EXPECT_THAT(told({"event.action", "file.path", "dio.guard.rule"}),
              ElementsAre("openat " + path + " 1", "openat " + path + " 1", "read " + path + " 1",
                          "write " + folder / "other/f" + " 2"))
      << finished.err;
}

TEST_F(Guard, ACommandEndsWithATracerOnWhichARuleThatKillsDepends) {
  const Process process(
      guarded("[[rule]]\nopcode = 'nop'\naction = 'kill'", "echo $$; exec sleep 600", {"-u", "nobody"}), folder.path());
  ASSERT_TRUE(eventually([&] { return process.out().ends_with('\n'); })) << process.err();
  const std::string command = "/proc/" + lines_of(process.out())[0] + "/exe";
  ASSERT_TRUE(std::filesystem::exists(command));
  process.signal(SIGKILL);
  EXPECT_TRUE(eventually([&] { return !std::filesystem::exists(command); }));
}

TEST_F(Guard, ARuleThatDeniesIsEnforcedOrTheCommandDoesNotStart) {
  const Finished finished = guard("[[rule]]\nopcode = 'openat'\naction = 'deny'", "touch ran; ./ring open ring");
  if (dio({"check"}).out.find("ok       bpf_lsm") != std::string::npos) {
    EXPECT_EQ(finished.out, "openat EACCES\n") << finished.err;
  } else {
    expect_refusal(finished, 125, "rule 1 cannot be enforced: BPF LSM is not available", "");
    EXPECT_FALSE(exists("ran"));
  }
}

TEST_F(Guard, LeavesNoOtherWayToARingEvenOnceTheTracerIsDead) {
  const std::string script =
      "./ring other-ways; touch ready; until [ -e go ]; do sleep 0.1; done; ./ring other-ways; touch done";
  const Process process(guarded("deny-setup = []", script), folder.path());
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
  const Words inner = guarded("deny-setup = []", "touch ran");
  expect_refusal(run(Words{"./ring", "bequeath"} + inner, folder.path()), 125, "is an io_uring", "close it");
  const Words outer{tracer, "record", "-q", "-o", "outer.dio", "-u", "root", "--guard", "policy.toml", "--"};
  expect_refusal(run(outer + inner, folder.path()), 125, "cannot make a restricted io_uring", "another guard");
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
