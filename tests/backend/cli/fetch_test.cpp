// A trace goes to a real search server and comes back.
#include <filesystem>

#include "elastic/catalog/names.h"
#include "support/cli/backend_fixture.h"
#include "support/cli/viewing.h"

namespace dio::test {
namespace {

using testing::HasSubstr;

class Fetch : public OnBackend {
 protected:
  TraceReader open(const std::string& file) const { return must(TraceReader::open(folder / file)); }
  Finished fetch() const { return there({"fetch", name, "-o", "copy.dio"}); }

  std::string document(uint64_t sequence, const std::string& api = "_doc") {
    std::string id;
    elastic::make_document_id(id, elastic::id_in_parts(entry(name).info.id, name), sequence);
    return "/dio-events-" + name + "/" + api + "/" + id;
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
  EXPECT_EQ(shown({name + ".dio", "--samples"}), shown({"--samples"}));
}

TEST_P(Fetch, GivesBackSamplesButNoneOfTasksThatAFilterMayHide) {
  std::array events = {maker.call("read", 1, maker.file("/x"))};
  write_trace(folder / "trace.dio", events, 1, {}, make_info(), maker.random_samples(200));
  ship({"--name", name});
  ASSERT_EQ(fetch().status, 0);
  EXPECT_EQ(shown({"copy.dio", "--samples"}), shown({"--samples"}));

  const std::string filtered = new_name();
  ship({"--name", filtered, "-e", "read"});
  Words of_devices = lines_of(shown({"--samples"}));
  std::erase_if(of_devices, [](const std::string& line) { return parse_fields(line).at("kind") != "device"; });
  EXPECT_EQ(lines_of(shown({filtered, "--es", url, "--samples"})), of_devices);
}

TEST_P(Fetch, TheViewerAndTheHtmlReportReadTheBackendAndKeepItsLoginToThemselves) {
  write_small_trace("trace.dio");
  ship({"--name", name});
  const std::string with_login = "http://some-user:hunter2@" + url.substr(url.find("//") + 2);
  const Viewer viewer({name, "--es", with_login}, folder.path());
  const std::string query = R"({"trace":")" + name + '"';

  const std::vector<Answer> answers = {viewer.ask("/api/traces"),
                                       viewer.ask("/api/trace?trace=" + name),
                                       viewer.ask("/api/report?trace=" + name),
                                       viewer.post("/api/aggregate", query + R"(,"group":["call"]})"),
                                       viewer.post("/api/events", query + R"(,"limit":3})"),
                                       viewer.ask("/api/trace?trace=no-" + name),
                                       viewer.ask("/api/trace?trace=_all,*")};
  EXPECT_EQ(answers[0].good().at("remote"), "true");
  EXPECT_EQ(answers[0].good().at("traces.0.name"), name);
  EXPECT_EQ(answers[1].good().at("events"), "10");
  EXPECT_EQ(answers[2].good().at("events"), "10");
  EXPECT_EQ(answers[3].good().at("rows.1.count"), "5");
  EXPECT_EQ(answers[4].good().at("events.2.document.event.sequence"), "3");
  EXPECT_EQ(answers[5].status, 404);
  EXPECT_EQ(answers[6].status, 404);
  for (const Answer& answer : answers) expect_no_login(answer.head + answer.body);

  ASSERT_EQ(dio({"report", name, "--es", with_login, "-e", "write", "--html", "page.html"}).status, 0);
  expect_no_login(get_file(folder / "page.html"));
  EXPECT_EQ(snapshot_in(folder / "page.html").at("activity.total.count"), "5");
  expect_refusal(there({"view", "no-" + name}), 1, "no-" + name, "");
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
  EXPECT_THAT(fetch().err, HasSubstr("the copy is partial: the backend is missing 1 event"));
  EXPECT_EQ(open("copy.dio").health().events, 4U);
  EXPECT_FALSE(open("copy.dio").health().complete());
}

TEST_P(Fetch, RefusesForgedDocumentsAndKeepsWhatCameBefore) {
  write_small_trace("trace.dio");
  ship({"--name", name});
  const std::string fifth = ask("GET", document(5, "_source")).body;
  const auto forge = [&](const std::string& from, const std::string& to) {
    ASSERT_TRUE(ask("PUT", document(5), std::string(fifth).replace(fifth.find(from), from.size(), to)).ok());
  };
  forge(R"("action":"read")", R"("action":"levitate")");
  expect_refusal(fetch(), 1, "the call 'levitate'", "delete that document");
  EXPECT_EQ(open("copy.dio").health().events, 4U);
  EXPECT_FALSE(open("copy.dio").health().complete());
  forge("/x", std::string(9 * kMiB, 'x'));
  std::filesystem::remove(folder / "copy.dio");
  expect_refusal(fetch(), 1, "an event holds at most", "delete that document");
  forge(R"("sequence":5)", R"("sequence":50)");
  std::filesystem::remove(folder / "copy.dio");
  expect_refusal(fetch(), 1, "its id does not go with this trace", "delete that document");
}

TEST_P(Fetch, ReplacesOnlyATraceAndSaysSo) {
  write_small_trace("trace.dio");
  ship({"--name", name});
  put_file(folder / "copy.dio", "notes");
  expect_refusal(fetch(), 1, "is not a trace", "-o");
  EXPECT_EQ(get_file(folder / "copy.dio"), "notes");
  EXPECT_THAT(there({"fetch", name, "-o", "trace.dio"}).err, HasSubstr("moved the earlier trace.dio to trace.dio.old"));
}

TEST_P(Fetch, RefusesRollupsAloneAndSuggestsTheNearestName) {
  write_small_trace("trace.dio");
  const Finished finished = there({"export", "--name", name, "--es-detail", "rollups"});
  EXPECT_THAT(finished.err, HasSubstr("10 events aggregated in the rollups of " + name));
  expect_refusal(fetch(), 1, "--es-detail rollups", "trace file");
  expect_refusal(there({"fetch", name + "x", "-o", "copy.dio"}), 1, "no trace named", "did you mean '" + name + "'");
  EXPECT_FALSE(std::filesystem::exists(folder / "copy.dio"));
}

TEST_P(Fetch, ReadingByNameGivesWhatTheFileDoesAndLeavesNothing) {
  std::vector<Event> all;
  while (all.size() < 4500) {
    all.push_back(maker.call(all.size() % 2 == 0 ? "read" : "write", 1, maker.file("/x")));
    all.back().time_ns = make_info().start_ns + static_cast<int64_t>(all.size()) * 10'000;
  }
  Losses lost;
  lost[Loss::ring_full] = 5;
  write_trace(folder / "trace.dio", all, 1000, lost);
  ship({"--name", name});
  const TempDir scratch;
  for (const Words& words : {Words{"show"},
                             {"summary", "--json"},
                             {"summary", "--json", "--from", "10500us", "--to", "20010us", "-e", "read"},
                             {"show", "--from", "44ms"},
                             {"show", "--from", "44ms", "--pid", "100", "--tid", "101", "--comm", "worker"},
                             {"summary", "--json", "--from", "44ms", "--tid", "7"},
                             {"report", "--json", "--from", "10ms", "--to", "20ms"},
                             {"show", "--from", "9000d"}}) {
    const Finished local = dio(words);
    const Finished remote =
        run(Words{tracer} + words + Words{name, "--es", url}, folder.path(), {"TMPDIR=" + scratch.path()});
    EXPECT_EQ(remote.status, 0);
    EXPECT_TRUE(remote.out == local.out) << testing::PrintToString(words);
    EXPECT_EQ(remote.err, local.err);
  }
  EXPECT_EQ(there({"query", name, "SELECT * FROM files"}).out, dio({"query", "SELECT * FROM files"}).out);
  EXPECT_TRUE(std::filesystem::is_empty(scratch.path()));
  expect_refusal(run({tracer, "show", name, "--es", url}, folder.path(), {"TMPDIR=" + scratch / "no"}), 1,
                 "no such file", "TMPDIR");
}

TEST_P(Fetch, TheCopyOfADamagedTraceIsNotComplete) {
  write_small_trace("trace.dio");
  std::string bytes = get_file(folder / "trace.dio");
  bytes[20] ^= 1;  // in the file's header, so no event is lost
  put_file(folder / "trace.dio", bytes);
  ship({"--name", name});
  ASSERT_EQ(there({"fetch", name}).status, 0);
  EXPECT_EQ(summary(name + ".dio").at("events"), summary().at("events"));
  EXPECT_EQ(summary(name + ".dio").at("complete"), "false");
}

TEST_P(Fetch, ATraceThatIsNotWhollyThereReadsAsIncomplete) {
  write_small_trace("trace.dio");
  const auto damage = [&](const Words& words) {
    Fields fields = parse_fields(there(Words{"summary", "--json"} + words).out);
    EXPECT_EQ(fields["complete"], "false");
    return fields["damage.0"];
  };
  ship({"--name", name});
  ASSERT_TRUE(ask("DELETE", document(4)).ok());
  EXPECT_THAT(damage({name}), HasSubstr("the backend is missing 1 event"));
  EXPECT_THAT(damage({name, "--from", "1h"}), HasSubstr("the backend is missing 1 event"));
  ship({"--name", new_name(), "-e", "write"});
  EXPECT_THAT(damage({names.back()}), HasSubstr("-e write excluded 5 events"));
  ship({"--name", new_name(), "--es-detail", "rollups"});
  expect_refusal(there({"summary", names.back()}), 1, "--es-detail rollups", "trace file");
}

TEST_P(Fetch, AConfiguredBackendNeverHidesAFile) {
  write_small_trace("trace.dio");
  ship({"--name", name});
  const auto configured = [&](const Words& words) {
    return run(Words{tracer, "summary", "--json"} + words, folder.path(), {"DIO_ES=" + url});
  };
  const auto count = [&](const Words& words) { return number(parse_fields(configured(words).out), "events"); };
  write_small_trace("trace.dio", 3);
  EXPECT_EQ(count({}), 3U);
  EXPECT_EQ(count({"trace.dio"}), 3U);
  EXPECT_EQ(count({name}), 10U);
  write_small_trace(name, 4);
  EXPECT_EQ(count({name}), 4U);
  EXPECT_EQ(count({name, "--es", url}), 10U);
  EXPECT_EQ(count({"./" + name, "--es", url}), 4U);
  expect_refusal(configured({"gone.dio"}), 1, "gone.dio: no such file", "dio-trace record");
  expect_refusal(there({"summary"}), 1, "no trace name was given", "dio-trace list");
}

INSTANTIATE_TEST_SUITE_P(Engines, Fetch, testing::ValuesIn(engines()), [](const auto& each) { return each.param; });

}  // namespace
}  // namespace dio::test
