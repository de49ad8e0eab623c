// The filters and formats of the commands that read a trace.
#include "base/clock.h"
#include "support/cli/fixture.h"
#include "support/traces/synthetic.h"

namespace dio::test {
namespace {

using testing::HasSubstr;

class Reading : public Cli {
 protected:
  // One a second, from the trace's start.
  Reading() {
    EventMaker make;
    std::vector<Event> all = {make.call("read", 1, make.file("/data/a")),
                              make.call("write", -28, make.file("/data/log/b")),
                              make.call("fsync", 0, make.file("/database"), 9 * kMillisecond),
                              make.call("read", 1, make.keep(File{.type = FileType::pipe}))};
    all[1].thread = make.thread(100, 102, "a-very-long-thr");
    all[2].thread = make.keep(Thread{.pid = 200, .tid = 200, .name = "backup", .process_name = "backup"});
    for (size_t index = 0; index < all.size(); ++index)
      all[index].time_ns = start + static_cast<int64_t>(index) * kSecond;
    TraceInfo info = make_info();
    info.end_ns = start + 4 * kSecond;
    write_trace(folder / "trace.dio", all, 1000, {}, info);
  }

  // The sequence numbers that `show` prints, in a time zone.
  std::string shown(const Words& words, const std::string& zone = "UTC") const {
    const Finished finished = run(Words{tracer, "show", "--format", "json"} + words, folder.path(), {"TZ=" + zone});
    std::string sequences;
    for (const std::string& line : lines_of(finished.out)) sequences += parse_fields(line).at("event.sequence");
    return finished.status == 0 ? sequences : finished.err;
  }

  const int64_t start = make_info().start_ns;
};

TEST_F(Reading, ShowAndSummaryTakeTheSameFilters) {
  const std::vector<std::pair<Words, std::string>> cases = {
      {{"-e", "trace=read,%sync"}, "134"},
      {{"-e", "!read"}, "23"},
      {{"-P", "/data"}, "12"},
      {{"-P", "/data/", "--exclude-path", "/data/log"}, "1"},
      {{"-P", "/data/a", "-P", "/database"}, "13"},
      {{"--type", "pipe,socket"}, "4"},
      {{"-Z"}, "2"},
      {{"--min-latency", "9ms"}, "3"},
      {{"--from", "1s", "--to", "3s"}, "23"},
      {{"--from", format_timestamp(start + 2 * kSecond), "-e", "read"}, "4"},
      {{"--pid", "100"}, "124"},
      {{"-p", "200 7"}, "3"},
      {{"--tid", "102,200"}, "23"},
      {{"--comm", "server", "--tid", "101,200"}, "14"},
      {{"--comm", "a-very-long-thread-name", "--comm", "backup"}, "23"},
      {{"-P", "/elsewhere"}, ""}};
  for (const auto& [filter, expected] : cases) {
    SCOPED_TRACE(testing::PrintToString(filter));
    EXPECT_EQ(shown(filter), expected);
    EXPECT_EQ(number(parse_fields(dio(Words{"summary", "--json"} + filter).out), "events"), expected.size());
  }
}

TEST_F(Reading, TakesTimesAsTheyArePrintedAndTyped) {
  // The trace starts at 03:04:05 UTC, which is on the day before in this zone.
  const std::string zone = "EST5";
  const std::string printed = lines_of(run({tracer, "show"}, folder.path(), {"TZ=" + zone}).out).at(2).substr(0, 15);
  ASSERT_EQ(printed, "22:04:07.000000");
  for (const std::string& from :
       Words{printed, "22:04:07", "2026-01-01 22:04:07", "2026-01-02 03:04:07 UTC", "3:04:07Z",
             "2026-01-02T04:04:07+01", "-2s", "+0m2s", std::to_string(start + 2 * kSecond)}) {
    EXPECT_EQ(shown({"--from", from}, zone), "34") << from;
  }
  EXPECT_EQ(shown({"--from", "2026-01-02T03:04Z", "--to", "2026-01-02"}, zone), "1234");
  EXPECT_EQ(shown({"--to", "22:04"}, zone), "");
}

TEST_F(Reading, ATimeOfDayIsTheOneInTheTrace) {
  EventMaker make;
  const auto save = [&](const Words& times) {
    std::vector<Event> all;
    for (const std::string& time : times) all.emplace_back(make.call("read", 1)).time_ns = *parse_timestamp(time);
    TraceInfo info = make_info();
    info.start_ns = all[0].time_ns;
    write_trace(folder / "trace.dio", all, 1000, {}, info);
  };
  save({"2026-01-02T23:59:00Z", "2026-01-03T00:01:00Z"});
  EXPECT_EQ(shown({"--from", "00:00"}), "2");
  EXPECT_EQ(shown({"--from", "-1s"}), "2");  // it has no end, so its last event stands for that
  save({"2026-01-02T10:00:00Z", "2026-01-04T10:00:00Z"});
  EXPECT_THAT(shown({"--from", "11:00"}), HasSubstr("more than once"));
  // Clocks have just gone back, so this is the second 01:30 of that night.
  save({"2026-11-01T06:29:00Z", "2026-11-01T06:31:00Z"});
  EXPECT_EQ(shown({"--from", "2026-11-01 01:30"}, "EST5EDT,M3.2.0,M11.1.0"), "2");
}

TEST_F(Reading, EveryReaderTellsOfAFilterThatMatchedNothing) {
  for (const Words& command :
       {Words{"show"}, {"summary", "--json"}, {"report"}, {"query", "SELECT 1"}, {"diff", "trace.dio", "trace.dio"}}) {
    const Finished finished = dio(command + Words{"-P", "/data/*.log"});
    EXPECT_EQ(finished.status, 0);
    EXPECT_THAT(finished.err,
                testing::ContainsRegex("no event.* matches -P '/data/\\*.log'.*do not support wildcards.* /data\n"));
    EXPECT_EQ(dio(command + Words{"-P", "/data", "-e", "read,open"}).err, "");
  }
  const std::vector<std::pair<Words, std::string>> cases = {
      {{"-P", "/data", "-P", "/dta"}, "matches -P /dta\n"},
      {{"-P", "data"}, folder / "data"},
      {{"-e", "open"}, "openat"},
      {{"-e", "sendto"}, "%network"},
      {{"-p", "100,102"}, "matches -p 102\n"},
      {{"--comm", "/bin/backup"}, "without a directory"},
      {{"--min-latency", "1s", "-P", "/data"}, "no call took that long"},
      {{"-Z", "-e", "read"}, "must pass them all"},
      {{"--from", "1h"}, "began at 2026-01-02T03:04:05"},
      {{"--exclude-path", "/data/*"}, "do not support wildcards"}};
  for (const auto& [filter, expected] : cases) {
    const std::string said = dio(Words{"summary"} + filter).err;
    EXPECT_THAT(said, HasSubstr(expected));
    EXPECT_EQ(lines_of(said).size(), 2U) << said;
  }

  EventMaker make;
  std::vector<Event> inside = {make.call("read", 1, make.file("/data/a"))};
  inside[0].thread = make.keep(Thread{.pid = 1, .tid = 1, .container_id = "0123456789ab"});
  write_trace(folder / "trace.dio", inside);
  EXPECT_THAT(dio({"show", "-P", "/srv/volume/a"}).err, HasSubstr("as the container sees it"));
}

TEST_F(Reading, APathCanBeTheHostsSideOfAVolumeButExcludesOnlyAsTheProgramSeesIt) {
  EventMaker make;
  std::vector<Event> calls = {make.call("read", 1, make.file("/data/a")), make.call("write", 1, make.file("/data/a"))};
  using namespace std::string_view_literals;
  calls[0].thread = make.keep(Thread{.tid = 1, .container_id = "1", .volumes = "/data\0/srv/one\0"sv});
  calls[1].thread = make.keep(Thread{.tid = 2, .container_id = "2", .volumes = "/data\0/srv/two\0"sv});
  write_trace(folder / "trace.dio", calls);
  EXPECT_THAT(lines_of(dio({"show", "-P", "/srv/two"}).out), testing::ElementsAre(HasSubstr("write(")));
  EXPECT_EQ(lines_of(dio({"show", "-P", "/srv", "--exclude-path", "/srv/one"}).out).size(), 2U);
}

TEST_F(Reading, TakesTheOptionsOfStraceThatAlwaysHold) {
  const Finished finished = dio({"show", "-T", "-tt", "-y"});
  EXPECT_EQ(lines_of(finished.out).size(), 4U);
  EXPECT_EQ(finished.out, dio({"show"}).out);
}

TEST_F(Reading, ARuleOnACallThatAFilterLeftOutCannotPass) {
  EventMaker make;
  std::vector<Event> writes = {make.call("write", 1, make.file("/database"))};
  TraceInfo info = make_info();
  info.filter = "-e write";
  write_trace(folder / "writes.dio", writes, 1000, {}, info);
  const Finished finished = dio({"diff", "trace.dio", "writes.dio", "--fail-if", "fsync.count>+0"});
  EXPECT_EQ(finished.status, 4);
  EXPECT_THAT(finished.err, HasSubstr("leaves out fsync"));
  EXPECT_EQ(dio({"diff", "trace.dio", "trace.dio", "-e", "read", "--fail-if", "fsync.count>0"}).status, 4);
  EXPECT_EQ(dio({"diff", "trace.dio", "writes.dio", "--fail-if", "write.count>+0"}).status, 0);
}

TEST_F(Reading, DiffGatesABuild) {
  EventMaker make;
  std::vector<Event> syncs = {make.call("fsync", 0, make.file("/database")),
                              make.call("fsync", -5, make.file("/database")),
                              make.call("write", 1, make.file("/database"))};
  write_trace(folder / "more.dio", syncs);
  Losses lost;
  lost[Loss::ring_full] = 1;
  TraceInfo filtered = make_info();
  filtered.filter = "-P /database";
  write_trace(folder / "lossy.dio", std::span(syncs).first(1), 1000, lost, filtered);
  write_trace(folder / "empty.dio", {});

  const Finished broken = dio({"diff", "trace.dio", "more.dio", "--json", "--fail-if", "fsync.count>+10%", "--fail-if",
                               "total.count>+0", "--fail-if", "findings.new>0"});
  EXPECT_EQ(broken.status, 3);
  EXPECT_THAT(broken.err, testing::HasSubstr("fsync.count>+10%: 1 in A, 2 in B"));
  EXPECT_THAT(parse_fields(broken.out), testing::IsSupersetOf(Fields{{"gate.result", "failed"},
                                                                     {"gate.rules.1.broken", "false"},
                                                                     {"gate.rules.2.broken", "true"},
                                                                     {"findings.0.status", "new"},
                                                                     {"findings.0.id", "failed-sync"},
                                                                     {"after.total.errors", "1"}}));
  EXPECT_EQ(dio({"diff", "more.dio", "trace.dio", "--fail-if", "fsync.count>+10%"}).status, 0);
  EXPECT_EQ(dio({"diff", "lossy.dio", "more.dio", "--fail-if", "fsync.count>9"}).status, 4);
  EXPECT_EQ(dio({"diff", "more.dio", "lossy.dio", "--fail-if", "fsync.count>9"}).status, 4);

  const Finished unsure = dio({"diff", "more.dio", "lossy.dio"});
  EXPECT_EQ(parse_fields(dio({"diff", "more.dio", "more.dio", "--json", "--exact-names"}).out).at("folded"), "false");
  EXPECT_EQ(unsure.status, 0);
  EXPECT_THAT(unsure.out, testing::AllOf(testing::HasSubstr("different filters"), testing::HasSubstr("unverified")));
  EXPECT_THAT(dio({"diff", "empty.dio", "empty.dio"}).out, testing::EndsWith("\nno events\n"));
  expect_refusal(dio({"diff", "absent", "absent", "--fail-if", "fsnyc.count>1"}), 1, "'fsnyc' is not a known call",
                 "'fsync'");
  expect_refusal(dio({"diff", "trace.dio"}), 2, "two traces", "old.dio new.dio");
}

TEST_F(Reading, RefusesABadFilter) {
  expect_refusal(dio({"show", "-e", "trace=opnat"}), 1, "'opnat' is not a call", "did you mean 'openat'");
  expect_refusal(dio({"record", "-e", "%netwrok", "--", "true"}), 125, "is not a call", "did you mean '%network'");
  expect_refusal(dio({"summary", "--from", "2026-01-02 25:04"}), 1, "--from: ", "zone");
  expect_refusal(dio({"show", "--pid", "nginx"}), 1, "--pid: 'nginx'", "--comm");
  expect_refusal(dio({"show", "--from", "2s", "--to", "1s"}), 1, "range is empty", "later");
}

TEST_F(Reading, CsvAndChromeAreWellFormedWithEventsAndWithout) {
  EXPECT_EQ(lines_of(dio({"show", "--format", "csv"}).out).size(), 5U);
  EXPECT_EQ(lines_of(dio({"show", "--format", "csv", "-P", "/none"}).out).size(), 1U);
  EXPECT_EQ(parse_fields(dio({"show", "--format", "chrome", "-Z"}).out).at("traceEvents.2.args.error"), "ENOSPC");
  EXPECT_EQ(parse_fields(dio({"show", "--format", "chrome", "-P", "/none"}).out).at("displayTimeUnit"), "ns");
}

}  // namespace
}  // namespace dio::test
