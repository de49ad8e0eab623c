// A trace goes to a real search server and comes back.
#include <filesystem>

#include "backend_fixture.h"
#include "elastic/names.h"

namespace dio::test {
namespace {

using testing::HasSubstr;

class Fetch : public OnBackend {
 protected:
  TraceReader open(const std::string& file) const { return must(TraceReader::open(folder / file)); }
  Finished fetch() const { return there({"fetch", name, "-o", "copy.dio"}); }

  std::string document(uint64_t sequence) {
    std::string id;
    elastic::make_document_id(id, entry(name).info.id, sequence);
    return "/dio-events-" + name + "/_doc/" + id;
  }

  void expect_same_trace(const std::string& copy) const {
    EXPECT_TRUE(shown({copy}) == shown({"trace.dio"}));
    TraceInfo info = open("trace.dio").info();
    EXPECT_NE(std::exchange(info.id, open(copy).info().id), open(copy).info().id);
    EXPECT_EQ(open(copy).info(), info);
    EXPECT_THAT(there({"export", copy, "--name", name}).err, HasSubstr("another trace"));
    EXPECT_EQ(open(copy).health().lost, open("trace.dio").health().lost);
    EXPECT_TRUE(open(copy).health().complete());
  }
};

TEST_P(Fetch, GivesBackARealRecording) {
  need_recording();
  if (IsSkipped() || HasFatalFailure()) return;
  const Finished recorded = dio({"record", "--es", url, "--name", name, "--content", "hash", "--", workload, "family"});
  ASSERT_EQ(recorded.status, 0) << recorded.err;
  const Finished finished = there({"fetch", name});
  ASSERT_EQ(finished.status, 0) << finished.err;
  expect_same_trace(name + ".dio");
  EXPECT_EQ(dio({"show", name + ".dio"}).out, dio({"show"}).out);
}

TEST_P(Fetch, GivesBackManyPagesOfHostileEventsToTheNanosecond) {
  std::vector<Event> all = maker.random_events(10'500);
  // A backend's `long` is signed, and no real duration or count of bytes needs the last bit.
  for (Event& event : all) {
    event.duration_ns >>= 1;
    event.disk_read_bytes >>= 1;
  }
  all[10'001].time_ns = kSomeTime - 1;
  all[10'002].time_ns = kSomeTime - 2;
  TraceInfo info = make_info();
  info.name = "My Run\xff";
  info.command = {"a\n\\\"", "", "\xfe\x1b[2J"};
  info.targets = "-p 1";
  info.filter = "-Z";
  info.end_ns = kSomeTime + 1;
  info.exit_status = 0;
  info.stop_reason = "it was stopped";
  info.ring_bytes = 99;
  Losses lost;
  lost[Loss::ring_full] = 5;
  lost.counts.back() = 7;
  write_trace(folder / "trace.dio", all, 1000, lost, info);
  ship({"--name", name});

  const Finished finished = fetch();
  ASSERT_EQ(finished.status, 0) << finished.err;
  EXPECT_THAT(finished.err, HasSubstr("10,500 events in copy.dio"));
  EXPECT_THAT(finished.err, HasSubstr("5 events lost (ring_full)"));
  expect_same_trace("copy.dio");
  const auto lines = lines_of(shown({"copy.dio"}));
  EXPECT_THAT(lines.at(0), testing::AllOf(HasSubstr("05.000000004Z"), HasSubstr(R"("sequence":10003)")));
  EXPECT_THAT(lines.at(1), testing::AllOf(HasSubstr("05.000000005Z"), HasSubstr(R"("sequence":10002)")));
}

TEST_P(Fetch, KeepsTheSequencesOfAFilteredExportAndSaysWhatItLacks) {
  write_small_trace("trace.dio");
  ship({"--name", name, "-e", "write"});
  EXPECT_THAT(fetch().err, HasSubstr("exported with the filter -e write"));
  EXPECT_EQ(shown({"copy.dio"}), shown({"-e", "write"}));
  EXPECT_EQ(open("copy.dio").info().filter, "-e write");
  EXPECT_TRUE(open("copy.dio").health().complete());

  ASSERT_TRUE(ask("DELETE", document(4)).ok());
  EXPECT_THAT(fetch().err, HasSubstr("the copy is partial: the backend lacks 1 event"));
  EXPECT_EQ(open("copy.dio").health().events, 4U);
  EXPECT_FALSE(open("copy.dio").health().complete());
}

TEST_P(Fetch, RefusesForgedDocumentsAndKeepsWhatCameBefore) {
  write_small_trace("trace.dio");
  ship({"--name", name});
  const std::string fifth = lines_of(shown({})).at(4);
  const auto forge = [&](const std::string& from, const std::string& to) {
    ASSERT_TRUE(ask("PUT", document(5), std::string(fifth).replace(fifth.find(from), from.size(), to)).ok());
  };
  forge(R"("action":"read")", R"("action":"levitate")");
  expect_refusal(fetch(), 1, "the call 'levitate'", "delete that document");
  EXPECT_EQ(open("copy.dio").health().events, 4U);
  EXPECT_FALSE(open("copy.dio").health().complete());
  forge("/x", std::string(9 * kMiB, 'x'));
  expect_refusal(fetch(), 1, "an event holds at most", "delete that document");
  forge(R"("sequence":5)", R"("sequence":50)");
  expect_refusal(fetch(), 1, "its id does not go with this trace", "delete that document");
}

TEST_P(Fetch, RefusesRollupsAloneAndSuggestsTheNearestName) {
  write_small_trace("trace.dio");
  const Finished finished = there({"export", "--name", name, "--es-detail", "rollups"});
  EXPECT_THAT(finished.err, HasSubstr("10 events summed up in the rollups of " + name));
  expect_refusal(fetch(), 1, "--es-detail rollups", "trace file");
  expect_refusal(there({"fetch", name + "x", "-o", "copy.dio"}), 1, "no trace named", "did you mean '" + name + "'");
  EXPECT_FALSE(std::filesystem::exists(folder / "copy.dio"));
}

INSTANTIATE_TEST_SUITE_P(Engines, Fetch, testing::ValuesIn(engines()), [](const auto& each) { return each.param; });

}  // namespace
}  // namespace dio::test
