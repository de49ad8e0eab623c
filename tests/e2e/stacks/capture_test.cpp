// What the kernel side copies, and from where. These need no programs but busybox's, so that they can run in a guest.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/fd.h"
#include "fixture.h"
#include "model/stacks.h"

namespace dio::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

using CopiedStacks = Stacks;

auto whole_and_from(const std::string& frames) {
  return AllOf(ContainsRegex("^pwrite[^<]* < " + frames), Not(HasSubstr("[truncated]")));
}

// One recording, since starting one takes seconds in a guest.
TEST_F(CopiedStacks, ReachTheStartOfTheirThreadFromAnywhere) {
  record({"sh", "-c", R"($0 thread; $0 signal; $0 buffer 40000; $0 deep 100; $0 deep 400; $0 buffer 200000)", callers},
         {"--stacks", "all", "-e", "pwrite64"});
  EXPECT_THAT(stacks_of("pwrite64"), ElementsAre(whole_and_from("shared_helper [^<]*< caller_a .*libc"),
                                                 whole_and_from("shared_helper [^<]*< in_handler .* < main "),
                                                 whole_and_from("shared_helper [^<]*< with_buffer [^<]*< main "),
                                                 whole_and_from("shared_helper [^<]*(< recurse [^<]*){101}< main "),
                                                 ContainsRegex("recurse [^<]*< .truncated.$"),
                                                 ContainsRegex("with_buffer [^<]*< .truncated.$")));
  EXPECT_GE(number(summary(), "stacks.truncated"), 2);
}

TEST_F(CopiedStacks, OfFaultsAndRequestsNameTheCodeThatCausedThem) {
  record({"sh", "-c", "$0 request; $0 faults", callers});
  std::map<Source, Words> sites;
  size_t sleeps = 0;
  each_event([&](const Event& event) {
    if (event.file == nullptr || event.file->path != folder / "data") return;
    if (event.call->source == Source::fault && !event.has(Event::kDurationUncertain)) ++sleeps;
    if (event.stack != nullptr) sites[event.call->source].emplace_back(call_site(*event.stack)->function);
  });
  EXPECT_THAT(sites[Source::io_uring], ElementsAre("submit_request"));
  EXPECT_THAT(sites[Source::fault], AllOf(testing::SizeIs(sleeps), Each("touch_page")));
}

TEST_F(CopiedStacks, FollowLibrariesThatComeAndGo) {
  record({callers, "plugins", copy_in(build_path("tests/bin/libstack_plugin_one.so"), "one.so"),
          copy_in(build_path("tests/bin/libstack_plugin_two.so"), "two.so")},
         {"--stacks", "all"});
  EXPECT_THAT(stacks_of("pwrite64"), ElementsAre(whole_and_from("write_one [^<]*< run .* main "),
                                                 whole_and_from("write_two [^<]*< run .* main ")));
}

TEST_F(CopiedStacks, NameBinariesThatAreDeletedOrInAnotherMountNamespace) {
  copy_in(callers, "deleted");
  const std::string in_namespace = R"(mkdir own; mount -t tmpfs none own; cp "$0" own/hidden; exec own/hidden lasting)";
  record({"sh", "-c", R"(./deleted deleted; unshare -m sh -c "$1" "$0")", callers, in_namespace});
  EXPECT_THAT(stacks_of("pwrite64"),
              AllOf(testing::SizeIs(2), Each(whole_and_from("shared_helper .*shop::checkout .* main "))));
}

TEST_F(CopiedStacks, OfARunningProcessNeedNoHelpFromIt) {
  Process running({callers, "wait"}, folder.path());
  ASSERT_TRUE(eventually([&] { return access((folder / "data").c_str(), F_OK) == 0; }));
  Process recorder({tracer, "record", "-p", std::to_string(running.pid())}, folder.path());
  ASSERT_TRUE(eventually([&] { return dio({"show", "-k"}).out.find("caller_a") != std::string::npos; }));
  put_file(folder / "stop", "");
  ASSERT_EQ(recorder.wait().status, 0);
  EXPECT_THAT(stacks_of("pwrite64"), Each(whole_and_from("shared_helper [^<]*< caller_a .*main ")));
}

TEST_F(CopiedStacks, OfCallsThatHangAreTakenAsTheRecordingEnds) {
  put_file(folder / "data", "");
  const Fd held(open((folder / "data").c_str(), O_RDONLY | O_CLOEXEC));
  ASSERT_EQ(flock(held.get(), LOCK_EX), 0);
  const Process hung({callers, "lock"}, folder.path());
  ASSERT_TRUE(eventually([&] {
    return get_file("/proc/" + std::to_string(hung.pid()) + "/syscall").starts_with(std::to_string(SYS_flock) + " ");
  }));
  ASSERT_EQ(dio({"record", "-p", std::to_string(hung.pid()), "--duration", "100ms"}).status, 0);
  EXPECT_THAT(stacks_of("flock"), ElementsAre(ContainsRegex("< lock_file [^<]*< main .* < _start [^<]*$")));
}

}  // namespace
}  // namespace dio::test
