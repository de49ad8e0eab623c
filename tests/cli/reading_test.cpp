// The filters and formats of the commands that read a trace.
#include "base/clock.h"
#include "fixture.h"
#include "traces/synthetic.h"

namespace dio::test {
namespace {

class Reading : public Cli {
 protected:
  // One a second, from the trace's start.
  Reading() {
    EventMaker make;
    std::vector<Event> all = {make.call("read", 1, make.file("/data/a")),
                              make.call("write", -28, make.file("/data/log/b")),
                              make.call("fsync", 0, make.file("/database"), 9 * kMillisecond),
                              make.call("read", 1, make.keep(File{.type = FileType::pipe}))};
    for (size_t index = 0; index < all.size(); ++index)
      all[index].time_ns = start + static_cast<int64_t>(index) * kSecond;
    write_trace(folder / "trace.dio", all);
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
      {{"-P", "/elsewhere"}, ""}};
  for (const auto& [filter, expected] : cases) {
    SCOPED_TRACE(testing::PrintToString(filter));
    std::string sequences;
    for (const std::string& line : lines_of(dio(Words{"show", "--format", "json"} + filter).out))
      sequences += parse_fields(line).at("event.sequence");
    EXPECT_EQ(sequences, expected);
    EXPECT_EQ(number(parse_fields(dio(Words{"summary", "--json"} + filter).out), "events"), expected.size());
  }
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
  expect_refusal(dio({"diff", "absent", "absent", "--fail-if", "fsnyc.count>1"}), 1, "'fsnyc' is no call", "'fsync'");
  expect_refusal(dio({"diff", "trace.dio"}), 2, "two traces", "old.dio new.dio");
}

TEST_F(Reading, RefusesABadFilter) {
  expect_refusal(dio({"show", "-e", "trace=opnat"}), 1, "'opnat' is no call", "did you mean 'openat'");
  expect_refusal(dio({"record", "-e", "%netwrok", "--", "true"}), 125, "is no call", "did you mean '%network'");
  expect_refusal(dio({"summary", "--from", "2026-01-02 03:04"}), 1, "--from: ", "zone");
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
