// What `report` does around its detectors: gates, gaps, accepted findings, grouping and the threads' shares.
#include <fcntl.h>

#include "base/clock.h"
#include "support/cli/fixture.h"
#include "support/traces/synthetic.h"

namespace dio::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Reporting : public Cli {
 protected:
  // An unsynced-rename of `bytes` at risk.
  void replace(const std::string& path, int64_t bytes) {
    const File* temporary =
        make.keep(File{.path = make.keep(path + "~"), .type = FileType::file, .tag = all.size() + 1});
    all.push_back(make.call("write", bytes, temporary));
    all.push_back(make.call("rename", 0, make.keep(File{.path = temporary->path})));
    all.back().file2 = make.keep(File{.path = make.keep(path)});
  }
  // A bad-fd, which is an error and rests on nothing absent.
  void write_to_nothing() {
    Event& write = all.emplace_back(make.call("write", -EBADF));
    write.size = 5;
    write.flags |= Event::kHasFd | Event::kHasSize;
  }
  void save(const Losses& lost = {}) { write_trace(folder / "trace.dio", all, 1000, lost, info); }
  Fields report(const Words& options = {}) const { return parse_fields(dio(Words{"report", "--json"} + options).out); }
  int gate(const std::string& level, const Words& options = {}) const {
    return dio(Words{"report", "--fail-on", level} + options).status;
  }

  EventMaker make;
  std::vector<Event> all;
  TraceInfo info = make_info();
};

TEST_F(Reporting, RanksBySeverityThenHarmAndGivesEvidence) {
  replace("/a/small", 10);
  replace("/b/large", 1000);
  write_to_nothing();
  save();
  const Fields fields = report();
  EXPECT_EQ(fields.at("findings.0.id"), "bad-fd");
  EXPECT_EQ(fields.at("findings.1.path"), "/b/large");
  EXPECT_EQ(fields.at("findings.1.evidence.0"), "3");
  EXPECT_EQ(fields.at("findings.1.evidence.1"), "4");
  EXPECT_EQ(fields.at("findings.2.path"), "/a/small");
  EXPECT_THAT(dio({"report"}).out, testing::ContainsRegex("#4 [^\n]* rename\\("));
}

TEST_F(Reporting, AServerThatSavesOftenHasNoEndlessGraceToSyncItsDirectory) {
  const auto save_every_5_seconds = [&](int times) {
    all.clear();
    for (int round = 0; round < times; ++round) {
      replace("/data/state", 10);
      all.insert(all.end() - 1, make.call("fsync", 0, all.end()[-2].file));
    }
    for (size_t at = 0; at < all.size(); ++at) all[at].time_ns = kSomeTime + static_cast<int64_t>(at) * 5 * kSecond / 3;
    info.exit_status.reset();
    info.end_ns = all.back().time_ns;
    save();
    return dio({"report"}).out;
  };
  EXPECT_THAT(save_every_5_seconds(2), Not(HasSubstr("missing-dir-sync")));
  EXPECT_THAT(save_every_5_seconds(4), HasSubstr("missing-dir-sync"));
}

TEST_F(Reporting, ASyncOfEverythingMayTakeTheTimeOfWhatWasWritten) {
  const File* data = make.keep(File{.path = "/data/large", .type = FileType::file, .tag = 1});
  all = {make.call("write", 1 << 30, data), make.call("sync", 0, nullptr, 2 * kSecond)};
  save();
  EXPECT_THAT(dio({"report"}).out, Not(HasSubstr("slow-calls")));
  all.push_back(make.call("sync", 0, nullptr, 2 * kSecond));
  save();
  EXPECT_THAT(dio({"report"}).out, HasSubstr("slow-calls"));
}

TEST_F(Reporting, AGateFailsAtItsLevelAndNeverPassesWithLosses) {
  replace("/data/state", 10);
  save();
  EXPECT_EQ(dio({"report"}).status, 0);
  EXPECT_EQ(gate("error"), 0);
  EXPECT_EQ(gate("warning"), 3);
  EXPECT_EQ(gate("info"), 3);

  Losses lost;
  lost[Loss::ring_full] = 7;
  save(lost);
  EXPECT_EQ(gate("error"), 4);
  EXPECT_EQ(gate("warning"), 4);
  EXPECT_THAT(report().at("findings.0.caveat"), HasSubstr("lost 7 events"));

  const std::string whole = (save(), get_file(folder / "trace.dio"));
  put_file(folder / "trace.dio", whole.substr(0, whole.size() - 20));
  EXPECT_EQ(gate("error"), 4);
}

TEST_F(Reporting, AFindingOnSomethingAbsentIsWithheldOrDoubted) {
  replace("/data/state", 10);
  write_to_nothing();
  const std::vector<std::tuple<std::string, std::string, Words, std::string>> cases = {
      {"", "", {}, "sure"},
      {"-e %storage,%network", "", {}, "sure"},
      {"-e '!fsync'", "", {}, "withheld"},
      {"-P /data -Z", "", {}, "withheld"},
      {"", "", {"-e", "write,rename"}, "withheld"},
      {"-P '/a -Z b'", "", {}, "doubted"},
      {"", "", {"--to", "1000d"}, "sure"},
      {"", "-p 12", {}, "sure"}};
  for (const auto& [filter, targets, options, expected] : cases) {
    SCOPED_TRACE(filter + targets + testing::PrintToString(options));
    std::tie(info.filter, info.targets) = std::tie(filter, targets);
    save();
    const Fields fields = report(options);
    EXPECT_EQ(fields.at("findings.0.id"), "bad-fd");
    EXPECT_FALSE(fields.contains("findings.0.caveat"));
    EXPECT_EQ(fields.contains("findings.1.id"), expected != "withheld");
    EXPECT_EQ(fields.contains("withheld.0"), expected == "withheld");
    EXPECT_EQ(fields.contains("findings.1.caveat"), expected == "doubted");
  }
}

TEST_F(Reporting, MappingsAndFaultsAreThoseOfTheWholeTrace) {
  all = {make.call("mmap", 4096, make.file("/lib/x")), make.call("write", 1, make.file("/db")),
         make.call("major_faults", 0)};
  all.back().args = make.args({{Arg::count, 16719}});
  save();
  for (const Words& filter :
       {Words{"-P", "/db"}, {"-e", "write"}, {"--type", "file"}, {"--from", "1us", "--to", "2us"}}) {
    EXPECT_THAT(report(filter), testing::IsSupersetOf(Fields{{"mappings", "1"}, {"major_faults", "16719"}}));
  }
  EXPECT_EQ(parse_fields(dio({"summary", "--json", "-P", "/db"}).out).at("major_faults.0.count"), "16719");
  EXPECT_EQ(parse_fields(dio({"summary", "--json", "-p", "7"}).out).at("distinct.major_faults"), "0");
  EXPECT_EQ(dio({"report", "-P", "/none"}).out, "no events selected out of 3\n");
}

TEST_F(Reporting, WhatTheRecordingLeftOutIsUnknownAndNotZero) {
  all = {make.call("write", 1, make.file("/db"))};
  for (const auto& [filter, mappings, faults] : {std::tuple("", "0", "0"),
                                                 {"-e write", "null", "null"},
                                                 {"-e '!mmap'", "null", "0"},
                                                 {"-P /db", "null", "null"}}) {
    info.filter = filter;
    save();
    EXPECT_THAT(report(), testing::IsSupersetOf(Fields{{"mappings", mappings}, {"major_faults", faults}})) << filter;
  }
  EXPECT_THAT(dio({"report"}).out, Not(HasSubstr("0 major")));
}

TEST_F(Reporting, AFilterHidesNeitherTheCommandsEndNorTheSyncThatSettlesAFinding) {
  replace("/data/state", 10);
  const Event rename = all.back();
  all.back() = make.call("fsync", 0, all[0].file);
  all.emplace_back(rename).time_ns = all[1].time_ns + 1;
  info.exit_status = 0;
  const std::vector<Words> filters = {
      {"-P", "/data"}, {"-P", "/data/state", "-P", "/data/state~"}, {"--tid", "101"}, {"--to", "1ms"}};
  save();
  for (const Words& filter : filters) EXPECT_EQ(report(filter).at("findings.0.id"), "missing-dir-sync");

  all.push_back(make.call("fsync", 0, make.keep(File{.path = "/data", .type = FileType::dir})));
  all.back().thread = make.thread(100, 102, "syncer");
  all.back().time_ns += kSecond;
  save();
  for (const Words& filter : filters) EXPECT_FALSE(report(filter).contains("findings.0.id"));
}

TEST_F(Reporting, AFilteredReportSeesAProcessExitAndKeepsToItsOwnFindings) {
  replace("/other/state", 10);
  all.push_back(make.call("fsync", -EIO, make.file("/data/wal"), kMillisecond));
  all.push_back(make.call("exit", 0));
  all.back().args = make.args({{Arg::exit_code, 0}});
  all.back().time_ns = info.start_ns + 10 * kMillisecond;
  save();
  const Fields fields = report({"-P", "/data"});
  EXPECT_EQ(fields.at("findings.0.id"), "failed-sync");
  EXPECT_FALSE(fields.contains("findings.1.id"));
  EXPECT_DOUBLE_EQ(std::stod(fields.at("threads.0.share")), 0.1);
  EXPECT_THAT(dio({"report", "-P", "/data"}).out, testing::ContainsRegex("#4 [^\n]* exit\\("));
  EXPECT_EQ(report({"--exclude-path", "/data"}).at("findings.0.id"), "unsynced-rename");
}

TEST_F(Reporting, TheCommandsEndStandsInForExitsThatWereNotRecorded) {
  all = {make.call("fsync", -EIO, make.file("/data/wal"))};
  for (int fd = 3; fd < 50; ++fd) all.push_back(make.call("openat", fd, make.file("/data/" + std::to_string(fd))));
  info.filter = "-P /data";
  info.exit_status = 0;
  save();
  EXPECT_THAT(report(),
              testing::IsSupersetOf(Fields{
                  {"findings.0.id", "failed-sync"}, {"findings.1.id", "fd-leak"}, {"findings.1.severity", "warning"}}));
  info.targets = "-a";  // the process may be another's, and still run
  save();
  EXPECT_THAT(report(), testing::IsSupersetOf(Fields{{"findings.0.id", "fd-leak"}, {"findings.0.severity", "info"}}));
}

TEST_F(Reporting, KnownFindingsAreAcceptedInTheConfig) {
  replace("/data/state", 10);
  replace("/database/state", 10);
  save();
  put_file(folder / "dio.toml", "[report]\nfail-on = 'warning'\naccept = ['unsynced-rename:/data/']\n");
  const Fields fields = report({"--config", "dio.toml"});
  EXPECT_EQ(fields.at("accepted.0.path"), "/data/state");
  EXPECT_EQ(fields.at("findings.0.path"), "/database/state");
  EXPECT_EQ(dio({"report", "--config", "dio.toml"}).status, 3);
  EXPECT_EQ(gate("info", {"--accept", "unsynced-rename:*/state"}), 0);
  EXPECT_EQ(gate("info", {"--accept", "unsynced-rename"}), 0);
  EXPECT_EQ(gate("info", {"--accept", "bad-fd"}), 3);
}

TEST_F(Reporting, ManyFilesAreGroupedByDirectoryAndNoHarmIsDropped) {
  for (int index = 0; index < 3000; ++index)
    replace("/cache/" + std::to_string(index % 600) + "/f" + std::to_string(index), 10);
  for (int index = 0; index < 5; ++index) replace("/spool/new/" + std::to_string(index), 100 + index);
  replace("/etc/app/config", 1);
  save();
  const Fields fields = report();
  EXPECT_EQ(fields.at("findings.0.path"), "/cache");
  EXPECT_EQ(fields.at("findings.0.files"), "3000");
  EXPECT_EQ(fields.at("findings.0.bytes_at_risk"), "30000");
  EXPECT_EQ(fields.at("findings.1.path"), "/spool/new");
  EXPECT_EQ(fields.at("findings.1.example"), "/spool/new/4");
  EXPECT_EQ(fields.at("findings.2.path"), "/etc/app/config");
  EXPECT_FALSE(fields.contains("findings.3.id"));
}

TEST_F(Reporting, AHabitIsOneWarningUnlessTheProgramSyncsElsewhere) {
  for (int index = 0; index < 9; ++index) replace("/data/" + std::to_string(index) + "/state", 100);
  save();
  EXPECT_EQ(report().at("findings.0.severity"), "warning");
  EXPECT_EQ(report().at("findings.0.files"), "9");
  EXPECT_EQ(report().at("verdict.0"), "Data is at risk in /data (unsynced-rename).");
  EXPECT_FALSE(report().contains("findings.1.id"));
  all.push_back(make.call("fsync", 0, make.file("/data/pack")));
  save();
  EXPECT_EQ(report().at("findings.0.severity"), "info");
}

TEST_F(Reporting, ReadsFromADeviceAreColdEvenIfTheyNeverSleep) {
  const auto advice_when_missing_every = [&](int period) {
    all.clear();
    for (int index = 0; index < 200; ++index) {
      Event& read = all.emplace_back(make.call("read", 8192, make.file("/lib/" + std::to_string(index)), kMillisecond));
      read.time_ns = kSomeTime + int64_t{index} * 2 * kMillisecond;
      read.flags |= Event::kHasDiskRead;
      read.disk_read_bytes = index % period == 0 ? 8192 : 0;
    }
    info.end_ns = all.back().end_ns();
    save();
    return report().at("findings.0.advice");
  };
  EXPECT_THAT(advice_when_missing_every(1), HasSubstr("not in the page cache"));
  EXPECT_THAT(advice_when_missing_every(20), HasSubstr("Read less"));
}

TEST_F(Reporting, TheLargestCostLeadsAndTheSummaryAddsItUpByDirectory) {
  const std::string deep = "/db/" + std::string(150, 'w');
  const File* log = make.file(deep + "/log");
  for (int index = 0; index < 200; ++index) {
    all.push_back(make.call("write", 8192, log, 0));
    all.push_back(make.call("fdatasync", 0, log, 10 * kMillisecond));
    all.push_back(make.call("pread64", 8192, make.file("/db/base/" + std::to_string(index)), kMillisecond / 100));
  }
  for (size_t index = 0; index < all.size(); ++index)
    all[index].time_ns = kSomeTime + static_cast<int64_t>(index) * 4 * kMillisecond;
  info.end_ns = all.back().time_ns;
  save();
  EXPECT_EQ(report().at("findings.0.id"), "time-spent");
  EXPECT_EQ(report().at("findings.0.time_ns"), "2000000000");
  EXPECT_EQ(report().at("verdict.2"), "The largest part is syncing in " + deep + "/log: 2.00 s.");

  const Fields totals = summary();
  EXPECT_EQ(totals.at("directories.0.path"), "/db");
  EXPECT_EQ(totals.at("directories.0.total_ns"), "2002000000");
  EXPECT_EQ(totals.at("directories.2.path"), "/db/base");
  EXPECT_EQ(totals.at("directories.2.bytes_read"), "1638400");
  EXPECT_THAT(dio({"summary"}).out, testing::HasSubstr(deep + "/log\n"));
}

TEST_F(Reporting, AThreadsShareLeavesOutIdleWaits) {
  all = {make.call("fsync", 0, make.file("/data/a"), 50 * kMillisecond),
         make.call("read", 1, make.keep(File{.type = FileType::pipe}), 900 * kMillisecond)};
  all.push_back(make.call("close", 0, make.file("/data/a"), 0));
  all.push_back(make.call("close", 0));
  all.back().call = find_call("exit", Source::process);
  all[0].time_ns = all[1].time_ns = info.start_ns;
  all[2].time_ns = all[3].time_ns = info.start_ns + kSecond;
  save();
  const Fields fields = report();
  EXPECT_EQ(fields.at("threads.0.storage_ns"), std::to_string(50 * kMillisecond));
  EXPECT_DOUBLE_EQ(std::stod(fields.at("threads.0.share")), 0.05);
}

TEST_F(Reporting, HostileTracesGiveValidAndHarmlessOutput) {
  all = make.random_events(20000);
  replace("/data/\x1b[31m\xff\n", 10);
  save();
  EXPECT_EQ(number(report(), "events"), all.size());
  const Finished text = dio({"report"});
  EXPECT_EQ(text.status, 0) << text.err;
  EXPECT_THAT(text.out, Not(HasSubstr("\x1b")));
}

TEST_F(Reporting, AnEmptyTraceAndBadOptions) {
  save();
  EXPECT_EQ(dio({"report"}).out, "no events\n");
  EXPECT_EQ(report().at("events"), "0");
  expect_refusal(dio({"report", "--fail-on", "fatal"}), 1, "'fatal' is not a level", "info, warning or error");
  expect_refusal(dio({"report", "--accept", "fd-leek"}), 1, "no finding 'fd-leek'", "did you mean 'fd-leak'");
  expect_refusal(dio({"report", "--accept", "fd-leak:data"}), 1, "not an absolute path", "*/data");
  expect_refusal(dio({"report", "--fd-leak-count", "many"}), 1, "--fd-leak-count: 'many' is not a count", "32");
}

}  // namespace
}  // namespace dio::test
