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
