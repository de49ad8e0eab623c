// Where the names of frames come from, and what a binary can do to the unwinder.
#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <random>

#include "fixture.h"
#include "store/block_decoder.h"
#include "support/servers/port.h"

namespace dio::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Names : public Stacks {
 protected:
  void SetUp() override {
    Stacks::SetUp();
    DIO_NEEDS(installed("objcopy"), "binutils");
  }

  void shell(const std::string& script) const {
    const Finished finished = run({"sh", "-ec", script, callers}, folder.path());
    if (finished.status != 0) throw std::runtime_error(finished.err);
  }

  static auto has_inlined_frames_and_lines() {
    const Words lines = lines_of(get_file(source_path("tests/e2e/stacks/programs/callers.cpp")));
    const auto place = [&](const char* mark) {
      const auto line = std::ranges::find_if(lines, [&](const std::string& text) { return text.ends_with(mark); });
      return fmt::format("callers.cpp:{})", line - lines.begin() + 1);
    };
    return ElementsAre(AllOf(ContainsRegex("< shop::Ledger<unsigned long>::append [^<]*< shop::checkout "),
                             HasSubstr(place("the inlined call") + " < shop::checkout"),
                             HasSubstr(place("its caller") + " < main")));
  }

  // Splits the program into `program` and `symbols/ID`.
  static constexpr const char* kSplit = R"(id=$(readelf -n "$0" | sed -n 's/.*Build ID: //p'); mkdir symbols
      objcopy --only-keep-debug --compress-debug-sections "$0" symbols/$id; strip -o program "$0"
)";
};

TEST_F(Names, ComeFromTheBinaryWithInlinedFramesAndLines) {
  const std::string program = copy_in(callers, "program");
  record({program, "inlined"});
  std::filesystem::remove(program);
  EXPECT_THAT(stacks_of("pwrite64"), has_inlined_frames_and_lines());
  EXPECT_THAT(dio({"show", "-k", "-e", "pwrite64"}).out,
              ContainsRegex("pwrite64[^\n]*\n > pwrite[^\n]*\n > shared_helper "));
  EXPECT_THAT(dio({"show", "-e", "pwrite64"}).out, Not(HasSubstr("shared_helper")));
  EXPECT_THAT(dio({"show", "--format", "chrome"}).out, HasSubstr(R"({"function":"shop::checkout")"));
  EXPECT_EQ(dio({"query", "--format", "csv",
                 "SELECT call_site, stack ->> '$[3].function' AS third FROM events WHERE call = 'pwrite64'"})
                .out,
            "\"call_site\",\"third\"\n\"shared_helper\",\"shop::checkout\"\n");
}

TEST_F(Names, OfAStrippedBinaryAreAddressesThatAddr2lineTakes) {
  shell(kSplit);
  record({"./program", "inlined"});
  std::string address;
  each_event([&](const Event& event) {
    if (event.call->name != "pwrite64") return;
    EXPECT_FALSE(event.stack->truncated);
    EXPECT_EQ(event.stack->frames[1].module, folder / "program");
    address = fmt::format("{:#x}", event.stack->frames[1].address);
  });
  EXPECT_THAT(run({"addr2line", "-fe", callers, address}).out, HasSubstr("shared_helper"));
}

TEST_F(Names, ComeFromADebugLink) {
  shell(std::string(kSplit) + "mv symbols/$id program.debug; objcopy --add-gnu-debuglink=program.debug program");
  record({"./program", "inlined"});
  EXPECT_THAT(stacks_of("pwrite64"), has_inlined_frames_and_lines());

  // One of another build would give wrong names.
  shell("cp " + build_path("tests/bin/libstack_plugin_one.so") + " program.debug");
  record({"./program", "inlined"});
  EXPECT_THAT(stacks_of("pwrite64"), ElementsAre(ContainsRegex("^pwrite[^<]*< program.0x")));
}

TEST_F(Names, ComeByBuildIdFromTheProgramsOwnMountNamespace) {
  shell(std::string(kSplit) + R"(folder=lib/debug/.build-id/$(echo $id | cut -c1-2)
      mkdir -p $folder; mv symbols/$id $folder/$(echo $id | cut -c3-).debug)");
  record(
      {"unshare", "-m", "sh", "-c", "mount -t overlay none -o lowerdir=lib:/usr/lib /usr/lib; exec ./program lasting"});
  EXPECT_THAT(stacks_of("pwrite64"), has_inlined_frames_and_lines());
}

// The server listens on every address, so it gets a network of its own.
TEST_F(Names, ComeThroughDebuginfodOnlyWhenThatIsSetUp) {
  DIO_NEEDS(installed("debuginfod") && installed("ip") && installed("curl"), "debuginfod, iproute2 and curl");
  shell(kSplit);
  const std::string cache = "DEBUGINFOD_CACHE_PATH=" + folder / "cache";
  record({"./program", "inlined"}, {}, {"DEBUGINFOD_URLS=", cache});
  EXPECT_FALSE(std::filesystem::exists(folder / "cache"));
  const std::string script =
      R"(ip link set lo up; DEBUGINFOD_URLS= debuginfod -d :memory: -F symbols & trap "kill $!" EXIT
      until curl --noproxy '*' -sfo /dev/null "$DEBUGINFOD_URLS/buildid/$(ls symbols)/debuginfo"; do kill -0 $!; sleep 0.1; done
      "$0" record -- ./program inlined)";
  const Finished finished = run({"unshare", "-n", "sh", "-ec", script, tracer}, folder.path(),
                                {"DEBUGINFOD_URLS=http://127.0.0.1:8002", "no_proxy=*", cache});
  ASSERT_EQ(finished.status, 0) << finished.err;
  EXPECT_THAT(stacks_of("pwrite64"), has_inlined_frames_and_lines());

  const Port refusing;
  record({"./program", "inlined"}, {}, {"DEBUGINFOD_URLS=http://" + refusing.authority(), cache + "2"});
  EXPECT_THAT(stacks_of("pwrite64"), ElementsAre(ContainsRegex("^pwrite[^<]*< program.0x")));
}

TEST_F(Names, OfABinaryThatIsRewrittenInPlaceAreTheNewOnes) {
  const std::string script =
      R"(cp "$1" plugin.so; $0 plugins ./plugin.so; sleep 0.5; cat "$2" > plugin.so; $0 plugins ./plugin.so)";
  record({"sh", "-c", script, callers, build_path("tests/bin/libstack_plugin_one.so"),
          build_path("tests/bin/libstack_plugin_two.so")});
  EXPECT_THAT(stacks_of("pwrite64"), ElementsAre(HasSubstr("write_one"), HasSubstr("write_two")));
}

TEST_F(Names, DoNotKeepAFilesystemFromBeingUnmounted) {
  const std::string script = R"(mount -t tmpfs none own; cp "$0" own/program; own/program lasting; umount own)";
  shell("mkdir own");
  const Finished finished = run({"unshare", "-m", tracer, "record", "--", "sh", "-ec", script, callers}, folder.path());
  EXPECT_EQ(finished.status, 0) << finished.err;
  EXPECT_THAT(stacks_of("pwrite64"), has_inlined_frames_and_lines());
}

// The loader reads none of what is damaged here: the debug information, the symbols and the section headers.
TEST_F(Names, OfMalformedBinariesCostNoEventAndNoOtherStack) {
  const std::string whole = get_file(callers);
  std::mt19937 random(1);
  constexpr int kCopies = 24;
  for (int copy = 0; copy < kCopies; ++copy) {
    std::string bytes = whole;
    const size_t tail = copy % 2 == 0 ? 2500 : whole.size() / 2;
    for (size_t change = 0; change < tail / 20; ++change)
      bytes[whole.size() - 1 - random() % tail] = static_cast<char>(random());
    const std::string path = folder / fmt::format("bad{}", copy);
    put_file(path, bytes);
    std::filesystem::permissions(path, std::filesystem::perms::owner_all);
  }
  record({"sh", "-ec", "for each in ./bad*; do $each thread; done; $0 inlined", callers}, {"--stacks", "all"});
  const Words stacks = stacks_of("pwrite64");
  ASSERT_THAT(stacks, testing::SizeIs(kCopies + 1));
  EXPECT_THAT(Words{stacks.back()}, has_inlined_frames_and_lines());
  EXPECT_EQ(number(summary(), "lost"), 0);
}

TEST_F(Names, AreReadWithoutRootAndAgainAfterTheUnwinderDies) {
  Process recorder({tracer, "record", "--stacks", "all", "--", callers, "wait"}, folder.path(),
                   {"TEST_SECRET=hunter2"});
  std::string unwinder;
  const auto find_unwinder = [&] {
    for (const auto& task : std::filesystem::directory_iterator(fmt::format("/proc/{}/task", recorder.pid()))) {
      if (get_file(task.path() / "comm") == "dio-stacks\n") unwinder = get_file(task.path() / "children");
    }
    unwinder = unwinder.substr(0, unwinder.find(' '));
    return !unwinder.empty();
  };
  const auto written = [&] { return lines_of(dio({"show", "-e", "pwrite64"}).out).size(); };
  ASSERT_TRUE(eventually([&] { return written() != 0 && find_unwinder(); }));
  EXPECT_THAT(get_file("/proc/" + unwinder + "/status"),
              AllOf(HasSubstr("Uid:\t65534\t65534\t65534"), HasSubstr("CapPrm:\t0000000000000000"),
                    HasSubstr("NoNewPrivs:\t1"), HasSubstr("Seccomp:\t2")));
  EXPECT_THAT(get_file("/proc/" + unwinder + "/environ"), Not(HasSubstr("hunter2")));
  for (const auto& entry : std::filesystem::directory_iterator("/proc/" + unwinder + "/fd"))
    EXPECT_THAT(std::filesystem::read_symlink(entry).string(), Not(ContainsRegex("bpf|trace.dio")));

  const size_t before = written();
  kill(std::stoi(unwinder), SIGKILL);
  ASSERT_TRUE(eventually([&] { return written() > before + 100; }));
  put_file(folder / "stop", "");
  ASSERT_EQ(recorder.wait().status, 0);
  EXPECT_THAT(stacks_of("pwrite64"), AllOf(testing::SizeIs(written()), Each(HasSubstr("caller_a"))));
}

TEST_F(Names, AreAllThatATraceHoldsOfAStack) {
  const std::string secret = "correct-horse-battery-staple-42";
  record({callers, "secret"}, {"--stacks", "all"}, {"TEST_SECRET=" + secret});
  const TraceReader reader = must(TraceReader::open(folder / "trace.dio"));
  std::string decompressed = get_file(folder / "trace.dio");
  for (const BlockInfo& info : reader.blocks()) {
    Block block;
    must(reader.read(info, block));
    decompressed += block.storage().raw + block.storage().stacks.raw;
  }
  EXPECT_THAT(decompressed, HasSubstr("with_secret"));
  for (size_t at = 0; at + 6 <= secret.size(); ++at)
    EXPECT_EQ(decompressed.find(secret.substr(at, 6)), std::string::npos) << at;
}

}  // namespace
}  // namespace dio::test
