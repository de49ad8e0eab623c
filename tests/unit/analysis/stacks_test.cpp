// Profiles, flame graphs and call sites, from made-up traces.
#include "model/stacks.h"

#include "analysis/findings/report.h"
#include "analysis/stacks/flame.h"
#include "support/checks.h"
#include "support/files.h"
#include "support/traces/synthetic.h"

namespace dio::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

constexpr std::string_view kLibc = "/usr/lib/libc.so.6";

class Profiles : public testing::Test {
 protected:
  const Stack* from(std::string_view function) { return make.stack({{"write", kLibc}, {function, "/bin/app"}}); }

  // The first has the stack.
  void add_writes(size_t count, uint64_t size, const Stack* stack, uint32_t weight) {
    for (size_t index = 0; index < count; ++index) {
      Event& event = events.emplace_back(make.call("write", static_cast<int64_t>(size), log, 100));
      event.size = size;
      event.flags |= Event::kHasSize;
      if (index == 0) std::tie(event.stack, event.stack_weight) = std::pair(stack, weight);
    }
  }

  std::unique_ptr<EventSource> source() {
    const std::string path = folder / std::to_string(++traces);
    write_trace(path, events, 7);
    events.clear();
    return must(open_trace(path));
  }

  Profile profile(Measure measure) { return must(make_profile(*source(), measure)); }

  EventMaker make;
  const File* log = make.file("/var/log/app");
  std::vector<Event> events;
  TempDir folder;
  int traces = 0;
};

TEST_F(Profiles, DivideExactTotalsAmongTheSamplesOfLikeCalls) {
  add_writes(50, 10, from("often"), 31);
  add_writes(33, 10, from("seldom"), 11);
  add_writes(1, 10, from("sure"), 1);
  add_writes(5, 1 << 20, from("large"), 2);
  add_writes(9, 4096, nullptr, 0);
  add_writes(2, 8192, nullptr, 5);
  const Profile made = profile(Measure::calls);
  // The 81 small calls without a stack are divided as 30 to 10.
  EXPECT_EQ(flame_folded(made, nullptr),
            "server;[no stack];write 11\n"
            "server;large;write;write 5\n"
            "server;often;write;write 61\n"
            "server;seldom;write;write 22\n"
            "server;sure;write;write 1\n");
  EXPECT_EQ(made.counts.stored, 4);
  EXPECT_EQ(made.counts.dropped, 1);
}

TEST_F(Profiles, ByTimePutWaitsUnderTheCall) {
  events.push_back(make.call("fsync", 0, log, 1000));
  events[0].args = make.args({{Arg::wait_cpu, 100}, {Arg::wait_journal, 600}});
  events[0].stack = make.stack({{.module = "/lib/libdb.so", .address = 16}, {}}, true);
  events[0].stack_weight = 1;
  EXPECT_EQ(flame_folded(profile(Measure::time), nullptr),
            "server;[truncated];[unknown];[libdb.so];fsync 300\n"
            "server;[truncated];[unknown];[libdb.so];fsync;wait:cpu 100\n"
            "server;[truncated];[unknown];[libdb.so];fsync;wait:journal 600\n");
}

TEST_F(Profiles, OfAnyTraceAddUpToItsCalls) {
  events = make.random_events(3000);
  uint64_t calls = 0;
  for (const Profile::Row& row : profile(Measure::calls).rows) calls += row.value;
  EXPECT_EQ(calls, 3000);
}

TEST_F(Profiles, OfTwoTracesShowWhatCameAndWent) {
  add_writes(4, 10, from("old"), 4);
  const Profile before = profile(Measure::bytes);
  add_writes(2, 10, from("new"), 2);
  const Profile after = profile(Measure::bytes);
  EXPECT_EQ(flame_folded(after, &before), "server;new;write;write 0 20\nserver;old;write;write 40 0\n");
  EXPECT_THAT(flame_svg(after, &before), AllOf(ContainsRegex("old .app.: from 40 B to 0 B[^\n]*hsl.215"),
                                               ContainsRegex("new .app.: from 0 B to 20 B[^\n]*hsl.5,")));
}

TEST_F(Profiles, KeepNamesAsText) {
  add_writes(1, 10, from("</title><script>a;b\n&\xff\xef\xbf\xbf"), 1);
  const Profile made = profile(Measure::calls);
  EXPECT_EQ(flame_folded(made, nullptr), "server;</title><script>a\\x3bb\\x0a&\\xff\xef\xbf\xbf;write;write 1\n");
  EXPECT_THAT(flame_svg(made, nullptr), AllOf(HasSubstr("&lt;/title&gt;&lt;script&gt;a;b\\x0a&amp;\\xff"),
                                              Not(HasSubstr("<script>a")), Not(HasSubstr("\xef\xbf\xbf"))));
}

TEST_F(Profiles, AFindingNamesTheCodeBehindMostOfItsOwnCost) {
  add_writes(900, 10, from("log_line"), 900);
  add_writes(100, 10, from("log_header"), 100);
  Event& preempted = events[900];
  preempted.duration_ns += 50'000;
  preempted.args = make.args({{Arg::wait_cpu, 50'000}});
  add_writes(20, 1 << 20, from("large_writes_to_the_same_file"), 5000);
  log = make.file("/data/other");
  add_writes(20, 10, from("small_writes_to_another_file"), 5000);
  const Report report = must(make_report(*source()));
  ASSERT_EQ(report.findings.size(), 1);
  EXPECT_THAT(report_text(report, {}), HasSubstr("Code: log_line (app), for 90% of it\n"));
  EXPECT_THAT(report_json(report), HasSubstr(R"("call_site":{"function":"log_line","module":"/bin/app","share":0.9})"));
}

TEST(CallSite, IsTheInnermostFrameOutsideTheRuntime) {
  const std::vector<std::vector<Frame>> stacks = {
      {{"write", kLibc},
       {"std::filebuf::sync", "/lib/libstdc++.so.6"},
       {"flush", "/app", "/usr/include/c++/12/ostream"},
       {"own", "/app"}},
      {{"__libc_write", "/static"},
       {"_IO_file_write", "/static"},
       {"fflush", "/static"},
       {"write", "/static", "own.c"}},
      {{"<std::fs::File as std::io::Write>::write", "/app"}, {"<app::Log as std::io::Write>::write", "/app"}},
      {{"syscall.write", "/app", "/go/zsyscall.go"},
       {"os.(*File).Write", "/app", "/go/file.go"},
       {"osprey.Save", "/app", "/x.go"}},
      {{"writeBytes", "/jdk/libjava.so"},
       {"void java.io.PrintStream.write(byte[], int)"},
       {"Interpreter"},
       {"java.io.File org.app.Log.open()"}},
      {{"uv_fs_write", "/usr/bin/node"}, {"JS:*writeSync node:fs:1:1"}, {"JS:~save /app/a.js:1:1"}},
      {{"_Py_write", "/usr/bin/python3.12"},
       {"py::emit:/usr/lib/python3.12/logging.py"},
       {"py::get:/usr/lib/python3/dist-packages/a.py"}},
  };
  for (const auto& frames : stacks) {
    EXPECT_EQ(call_site({frames}), &frames.back()) << frames.back().function;
    EXPECT_EQ(call_site({std::span(frames).first(frames.size() - 1)}), nullptr) << frames.back().function;
  }
}

}  // namespace
}  // namespace dio::test
