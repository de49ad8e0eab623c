// The parts of scripts/endurance that can be tried in seconds: its load's counts, and its verdict.
#include <csignal>

#include "support/cli/fixture.h"

namespace dio::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

using EnduranceScript = Recording;

TEST_F(EnduranceScript, ItsLoadCountsEveryEventThatItCauses) {
  // A checkout under /usr would be left out with the C library.
  ASSERT_EQ(run({"cp", build_path("bench/dio-bench-mixed"), folder.path()}).status, 0);
  Process recorder({"env", "-i", tracer, "record", "--config", source_path("scripts/lib/endurance/record.toml"), "--",
                    "./dio-bench-mixed", "run"},
                   folder.path());
  // By then it has been through every kind of round.
  ASSERT_TRUE(eventually([&] { return run({"test", "-e", folder / "file-100"}).status == 0; })) << recorder.err();
  recorder.signal(SIGTERM);
  const Finished finished = recorder.wait();
  ASSERT_EQ(finished.status, 0) << finished.err;
  std::map<std::string, uint64_t> counts;
  for (const Fields& event : events()) ++counts[event.at("dio.source") + " " + event.at("event.action")];
  Fields recorded;
  for (const auto& [kind, count] : counts) recorded[kind] = std::to_string(count);
  EXPECT_EQ(recorded, parse_fields(finished.out));
}

TEST_F(EnduranceScript, ItsVerdictFailsForEachFault) {
  DIO_NEEDS(installed("jq"), "jq");
  const std::string sound = R"({
    status: 0, restarts: 2, snapshots: 2, doubled: 0, last_sequence: 98, file_bytes: 1024, keep_bytes: 1024,
    automatic: 9, parts: 2,
    made: {read: 50, write: 50}, stored: {read: 45, write: 48}, export: {delivered: 93, overwritten: 5},
    summary: {complete: true, events: 8, lost: 92, lost_by_cause: {overwritten: 90, ring_full: 2}},
    samples: [range(12) | {seconds: ., warm: (. > 2), memory_kib: ([., 3] | min * 9000), bpf_kib: 100, threads: 5,
                           descriptors: (30 + . % 3), sockets: (. % 3), series: 500, disk_kib: 3}]})";
  const auto failures = [&](const std::string& fault) {
    put_file(folder / "facts", run({"jq", "-n", sound + " | " + fault}).out);
    const Finished judged = run({"jq", "-r", "-f", source_path("scripts/lib/endurance/verdict.jq"), folder / "facts"});
    EXPECT_THAT(judged.out, HasSubstr("ok ")) << judged.err;
    auto lines = lines_of(judged.out);
    std::erase_if(lines, [](const std::string& line) { return line.starts_with("ok "); });
    return lines;
  };
  EXPECT_THAT(failures("."), ElementsAre());
  const Fields faults = {{".status = 125", "exited with 125"},
                         {".samples[] |= (.memory_kib += .seconds * 400)", "resident"},
                         {".samples[] |= (.bpf_kib += .seconds * 50)", "BPF maps"},
                         {".samples[9:][].threads += 1", "threads"},
                         {".samples[9:][].descriptors += 1", "descriptors"},
                         {".samples[5].sockets = 12", "sockets: at most 12"},
                         {".samples[9:][].series += 101", "metric series"},
                         {".samples[7].series = 0", "every scrape"},
                         {".samples[9:][].disk_kib += 2", "its snapshots"},
                         {".samples[7].disk_kib = 7", "budget"},
                         {".automatic = 0", "automatic snapshots: 0"},
                         {".parts = 1", "parts"},
                         {".made.read += 1", "made 101"},
                         {".made.read -= 1", "made 99"},
                         {".last_sequence += 1", "numbered 99"},
                         {".file_bytes += 1", "1025 bytes"},
                         {".stored.read -= 1", "in the backend 92"},
                         {".doubled = 1", "twice"},
                         {".stored = {read: 51, write: 42}", R"(than made: ["read"])"},
                         {".snapshots = 1", "whole snapshots"}};
  for (const auto& [fault, words] : faults)
    EXPECT_THAT(failures(fault), ElementsAre(AllOf(testing::StartsWith("FAILED"), HasSubstr(words)))) << fault;
}

}  // namespace
}  // namespace dio::test
