// `top` in a real terminal, and for scripts.
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <regex>

#include "base/escape.h"
#include "base/text.h"
#include "base/units.h"
#include "fixture.h"

namespace dio::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Top : public Live {
 protected:
  void SetUp() override {
    Live::SetUp();
    DIO_NEEDS(installed("tmux"), "tmux");
  }
  void TearDown() override { tmux({"kill-server"}); }

  Finished tmux(const Words& words) const {
    return run(Words{"tmux", "-u", "-f", "/dev/null", "-S", sockets_ / "tmux"} + words, folder.path(),
               {"LC_ALL=C.UTF-8"});
  }
  // A shell runs it, notes the terminal's settings around it, and stays.
  void start(const std::string& arguments) const {
    const std::string script = "trap : INT; echo earlier; stty -g >before; " + shell_word(tracer) + " top " +
                               arguments + "; echo status $?; stty -g >after; exec cat";
    ASSERT_EQ(tmux({"new-session", "-d", "-x", "80", "-y", "24", "sh", "-c", script}).status, 0);
  }
  void press(const Words& keys) const { tmux(Words{"send-keys"} + keys); }
  bool shows(const std::string& pattern) {
    return eventually([&] {
      screen = tmux({"capture-pane", "-p"}).out;
      return std::regex_search(screen, std::regex(pattern));
    });
  }
  std::string saved_trace() {
    press({"s"});
    EXPECT_TRUE(shows("saved .* in top-")) << screen;
    const size_t start = screen.find("top-");
    return screen.substr(start, screen.find(".dio", start) + 4 - start);
  }
  // A row's cells, up to its time.
  static std::string cells_of(const Fields& totals, const std::string& row, bool with_errors) {
    const auto tight = [](std::string text) { return std::regex_replace(text, std::regex(" |iB"), ""); };
    const auto size = [&](const char* name) {
      return number(totals, row + name) == 0 ? "-" : tight(format_size(number(totals, row + name)));
    };
    return " " + format_count(number(totals, row + "events")) + " +" +
           (with_errors ? format_count(number(totals, row + "errors")) + " +" : "") + size("bytes_read") + " +" +
           size("bytes_written") + " +" + tight(format_duration(number(totals, row + "total_ns"))) + " ";
  }

  std::string screen;

 private:
  TempDir sockets_;
};

TEST_F(Top, ShowsWhatItSavesThroughAResizeAndRestoresTheTerminal) {
  put_file(folder / "job", R"sh(echo scribble; seq 3000 | dd bs=7 of=numbers
cat numbers >"$(printf 'a\033[2Jb\nc')"; flock lock true)sh");
  start("-P " + shell_word(folder.path()) + " --window 1m --totals -- sh job");
  ASSERT_TRUE(shows("stuck .*: flock by \\d+ flock in file_lock")) << screen;
  ASSERT_TRUE(shows(R"(x0ac)")) << screen;
  EXPECT_EQ(lines_of(screen).size(), 24U);
  EXPECT_THAT(screen,
              AllOf(HasSubstr("[1 files]"), HasSubstr("q quit"), Not(HasSubstr("scribble")), Not(HasSubstr("errors"))));

  const Fields totals = summary(saved_trace());
  ASSERT_GE(number(totals, "distinct.files"), 4U);
  EXPECT_THAT(screen, HasSubstr(format_count(number(totals, "events")) + " calls,"));
  for (const char* row : {"files.0.", "files.1.", "files.2.", "files.3."})
    EXPECT_THAT(screen, ContainsRegex(cells_of(totals, row, false)));

  tmux({"resize-window", "-x", "160", "-y", "40"});
  ASSERT_TRUE(shows("errors")) << screen;
  EXPECT_EQ(lines_of(screen).size(), 40U);
  EXPECT_THAT(screen, HasSubstr(folder / R"(a\x1b[2Jb\x0ac)"));
  for (const auto& [key, table] : {std::pair("2", "directories"), {"3", "processes"}, {"4", "threads"}}) {
    press({key});
    EXPECT_TRUE(shows(cells_of(totals, table + std::string(".0."), true) + ".*\n(.|\n)*q quit") &&
                shows(table + std::string(" \\(")))
        << screen;
  }
  tmux({"resize-window", "-x", "12", "-y", "3"});
  ASSERT_TRUE(shows("^[^\n]*\\.\\.\\.[^\n]*\n[^\n]*\n[^\n]*\n$")) << screen;
  tmux({"resize-window", "-x", "80", "-y", "24"});
  ASSERT_TRUE(shows("q quit")) << screen;

  press({"C-c"});
  ASSERT_TRUE(
      eventually([&] { return std::filesystem::exists(folder / "after") && !get_file(folder / "after").empty(); }));
  EXPECT_EQ(get_file(folder / "after"), get_file(folder / "before"));
  EXPECT_EQ(tmux({"display", "-p", "#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}"}).out, "0 1 0\n");
  ASSERT_TRUE(shows("status 0")) << screen;
  EXPECT_THAT(tmux({"capture-pane", "-p", "-J", "-S", "-"}).out,
              AllOf(HasSubstr("earlier"), HasSubstr("dio-trace: saved"), Not(HasSubstr("q quit"))));
}

TEST_F(Top, KeysSortFindAndDrillDownInAGrowingTraceWhoseFindingsAppear) {
  const std::string job =
      "seq 9 | dd bs=1 of=small; head -c 1M /dev/zero >large; exec 3>>log; echo kept >&3; rm log; seq 20000 >&3; exec "
      "3>&-; flock lock true";
  Process recorder({tracer, "record", "-P", folder.path(), "--", "sh", "-c", job}, folder.path());
  ASSERT_TRUE(eventually([&] { return dio({"show"}).out.find("/lock") != std::string::npos; }));
  start("trace.dio");
  ASSERT_TRUE(shows("error write-after-unlink")) << screen;
  press({"w", "w", "t", "o", "o", "o", "o"});
  ASSERT_TRUE(shows("\\*written.*\n.*large\n")) << screen;
  press({"/", "S", "M", "A", "L", "L", "Enter"});
  ASSERT_TRUE(shows("files \\(1\\).*\n.*small\n")) << screen;
  press({"Enter"});
  ASSERT_TRUE(shows("calls \\(.*\n +18 +- +18B .* write\n")) << screen;
  press({"Escape"});
  ASSERT_TRUE(shows("files \\(1\\)")) << screen;
  unlock();
  ASSERT_TRUE(shows("\\(ended\\)")) << screen;
  press({"q"});
  EXPECT_TRUE(shows("status 0")) << screen;
}

TEST_F(Top, JsonAddsUpToAllCallsAndWritesNoFile) {
  const std::string job = "for round in $(seq 12); do dd if=/dev/zero of=x bs=3 count=100 status=none; sleep 0.2; done";
  const Finished finished =
      run({tracer, "top", "--json", "--interval", "200ms", "-P", folder / "x", "-e", "write", "--", "sh", "-c", job},
          folder.path(), {"TMPDIR=/nowhere"});
  ASSERT_EQ(finished.status, 0) << finished.err;
  uint64_t bytes = 0;
  for (const std::string& line : lines_of(finished.out)) {
    const Fields frame = parse_fields(line);
    if (frame.contains("files.0.path")) bytes += number(frame, "files.0.bytes_written");
  }
  EXPECT_EQ(bytes, 3600U);
  EXPECT_EQ(parse_fields(lines_of(finished.out).back()).at("recording"), "false");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 2);
}

TEST_F(Top, BatchLooksAtARunningProcessAndLeavesItAlone) {
  const Process stuck({"flock", "lock", "true"}, folder.path());
  ASSERT_TRUE(waits_for_lock(stuck));
  Process top({tracer, "top", "--batch", "-p", std::to_string(stuck.pid())}, folder.path());
  ASSERT_TRUE(prints(top, "stuck at least ")) << top.out() << top.err();
  top.signal(SIGINT);
  EXPECT_EQ(top.wait().status, 0);
  EXPECT_TRUE(stuck.running());
}

TEST_F(Top, ACommandOutlivesItsCountAndASignalEndsItWhenNobodyReads) {
  Process counted(
      {tracer, "top", "--json", "--count", "2", "--interval", "100ms", "--", "flock", "lock", "touch", "done"},
      folder.path());
  ASSERT_TRUE(says(counted, "continues untraced")) << counted.err();
  EXPECT_EQ(lines_of(counted.out()).size(), 2U);
  unlock();
  EXPECT_EQ(counted.wait().status, 0);
  EXPECT_TRUE(std::filesystem::exists(folder / "done"));

  ASSERT_EQ(run({"mkfifo", folder / "pipe"}).status, 0);
  const Fd pipe(open((folder / "pipe").c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
  while (write(pipe.get(), "full", 4) > 0) {
  }
  Process blocked(
      {"sh", "-c", R"(exec "$0" top --json --interval 100ms -- sh -c 'sleep 2; touch late; exec sleep 600' >pipe)",
       tracer},
      folder.path());
  ASSERT_TRUE(eventually([&] { return std::filesystem::exists(folder / "late"); }));
  blocked.signal(SIGTERM);
  EXPECT_TRUE(eventually([&] { return !blocked.running(); }));
}

TEST_F(Top, RefusesWhatItCannotShow) {
  expect_refusal(dio({"top", "--", "true"}), 1, "needs a terminal", "--batch");
  expect_refusal(dio({"top", "--batch"}), 1, "nothing to show", "-p PID");
  expect_refusal(dio({"top", "--batch", "--window", "2m", "true"}), 1, "a minute at most", "summary");
  expect_refusal(dio({"top", "--batch", "missing.dio"}), 1, "missing.dio", "");
}

}  // namespace
}  // namespace dio::test
