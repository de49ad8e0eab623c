// A backend for months and many hosts: shared indexes, rollover, retention, and finding a trace again.
#include "elastic/catalog/parts.h"

#include <csignal>

#include "base/clock.h"
#include "elastic/export/export.h"
#include "support/cli/backend_fixture.h"

namespace dio::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr int64_t kDay = 86'400 * kSecond;

class Parts : public OnBackend {
 protected:
  uint64_t count(const std::string& index, const std::string& query = "") {
    ask("POST", "/" + index + "/_refresh");
    return number(parse_fields(ask("GET", "/" + index + "/_count" + query).body), "count");
  }
  double summed() {
    const std::string sum = R"({"size":0,"aggs":{"all":{"sum":{"field":"dio.rollup.count"}}}})";
    return std::stod(
        parse_fields(ask("POST", "/dio-rollups-" + name + "/_search", sum).body).at("aggregations.all.value"));
  }
  uint64_t shards() { return number(parse_fields(ask("GET", "/_cluster/health").body), "active_shards"); }
  std::vector<elastic::Part> parts() {
    return must(elastic::read_layout(*client, name, elastic::Detail::events)).parts;
  }

  // A hundred events on each of the days, of which ten are reads.
  void write_days(const std::string& file, int64_t first_ago, int64_t last_ago, const std::string& host = "box") {
    const int64_t now = wall_ns();
    TraceInfo info = make_info();
    info.host = host;
    info.start_ns = now - first_ago * kDay;
    info.end_ns = now - last_ago * kDay + kSecond;
    std::vector<Event> all;
    for (int64_t ago = first_ago; ago >= last_ago; --ago) {
      for (int64_t index = 0; index < 100; ++index)
        all.emplace_back(maker.call(index % 10 == 0 ? "read" : "write", 1, maker.file("/x"))).time_ns =
            now - ago * kDay + index;
    }
    write_trace(folder / file, all, 100, {}, info);
  }
};

// DIO_TEST_TRACES=5000 takes a server some minutes.
TEST_P(Parts, ManySmallTracesShareAFewShards) {
  const char* asked = std::getenv("DIO_TEST_TRACES");
  const size_t traces = asked != nullptr ? std::stoul(asked) : elastic::kMaxSharedTraces + 10;
  const OwnBackend own(GetParam());
  client.emplace(must(bulk::Client::open({.urls = {own.url()}})));
  for (size_t index = 0; index < traces; ++index) {
    write_small_trace("trace.dio", 1 + index % 7);
    must(elastic::export_trace(
        {.path = folder / "trace.dio", .client = {.urls = {own.url()}}, .name = "t" + std::to_string(index)}));
  }
  EXPECT_EQ(shards(), 1 + 2 * ((traces + elastic::kMaxSharedTraces - 1) / elastic::kMaxSharedTraces));
  EXPECT_EQ(must(elastic::Catalog(*client).list()).size(), traces);
  uint64_t events = 0;
  for (size_t index = 0; index < traces; ++index) {
    events += 1 + index % 7;
    if (index % 37 != 0) continue;
    EXPECT_EQ(count("dio-events-t" + std::to_string(index)), 1 + index % 7);
  }
  EXPECT_EQ(count("dio-events-*"), events);
  EXPECT_EQ(lines_of(shown({"t6", "--es", own.url()})).size(), 7U);
  ASSERT_EQ(dio({"delete", "t6", "--es", own.url()}).status, 0);
  EXPECT_EQ(count("dio-events-*"), events - 7);
  EXPECT_EQ(count("dio-rollups-*", "?q=dio.trace:t6"), 0U);
  client.reset();
}

TEST_P(Parts, RollOverWhileTheExporterIsKilledWithNoneLostOrDoubled) {
  constexpr uint64_t kEvents = 12'000;
  write_small_trace("trace.dio", kEvents);
  // Each attempt has another limit, which must not move an event that is stored.
  for (const auto& [limit, reached] : {std::pair("1000", 2U), {"700", 4U}, {"1500", 6U}}) {
    Process exporter({tracer, "export", "--es", url, "--name", name, "--es-rollover", limit, "--es-max-rate", "1500"},
                     folder.path());
    ASSERT_TRUE(eventually([&] { return parts().size() >= reached; })) << exporter.err();
    exporter.signal(SIGKILL);
    ASSERT_EQ(exporter.wait().status, 128 + SIGKILL);
  }
  ship({"--name", name, "--es-rollover", "3000"});
  EXPECT_EQ(count("dio-events-" + name), kEvents);
  ASSERT_EQ(there({"fetch", name, "-o", "copy.dio"}).status, 0);
  EXPECT_TRUE(dio({"show", "copy.dio"}).out == dio({"show"}).out);
  EXPECT_EQ(summed(), kEvents);

  const std::string last = "/dio-events-" + parts().back().suffix;
  ASSERT_TRUE(exists(last));
  ASSERT_EQ(there({"delete", name}).status, 0);
  EXPECT_FALSE(exists(last));
  EXPECT_EQ(count("dio-events-_shared-*", "?q=dio.trace:%22" + name + "%22"), 0U);
}

TEST_P(Parts, ExportingAgainRestoresWhatSomeoneDeleted) {
  write_small_trace("trace.dio", 1000);
  const Words options = {"--name", name, "--es-rollover", "300"};
  ship(options);
  for (const size_t part : {3U, 1U}) {
    ASSERT_TRUE(ask("DELETE", "/dio-events-" + parts().at(part).suffix).ok());
    EXPECT_THAT(there({"fetch", name}).err, HasSubstr("the backend is missing"));
    ship(options);
    EXPECT_EQ(count("dio-events-" + name), 1000U);
    EXPECT_EQ(summed(), 1000);
  }
}

TEST_P(Parts, RetentionDeletesATracesOldPartsAndDoesNotShipThemAgain) {
  write_days("trace.dio", 20, 0);
  for (int attempt = 0; attempt < 2; ++attempt) {
    ship({"--name", name, "--es-retention", "8d"});
    // Parts of two days, of which the oldest goes when the next has begun eight days ago.
    EXPECT_EQ(count("dio-events-" + name), 900U);
    EXPECT_EQ(entry(name).expired, 1200U);
    EXPECT_EQ(entry(name).state, elastic::ExportState::complete);
  }
  const Finished fetched = there({"fetch", name, "-o", "copy.dio"});
  EXPECT_THAT(fetched.err, HasSubstr("retention has deleted its first 1,200 events"));
  EXPECT_EQ(number(summary("copy.dio"), "events"), 900U);
}

TEST_P(Parts, RetentionCountsOnlyWhatAFilterKept) {
  write_days("trace.dio", 20, 0);
  for (int attempt = 0; attempt < 2; ++attempt) {
    const Finished finished = there({"export", "--name", name, "--es-retention", "8d", "-e", "read"});
    EXPECT_THAT(finished.err, AllOf(HasSubstr("210 events in"), HasSubstr("120 of them since deleted"),
                                    HasSubstr("1,890 filtered out")));
    EXPECT_EQ(entry(name).expected(), 90U);
    EXPECT_EQ(count("dio-events-" + name), 90U);
  }
}

TEST_P(Parts, AnExportWhoseTraceIsDeletedFailsAndLeavesNothingToTheNext) {
  const auto delete_meanwhile = [&] {
    write_small_trace("trace.dio", 1000);
    Process exporter({tracer, "export", "--es", url, "--name", name, "--es-max-rate", "300"}, folder.path());
    ASSERT_TRUE(eventually([&] { return !parts().empty() && count("dio-events-" + name) != 0; }));
    exporter.signal(SIGSTOP);
    ASSERT_EQ(there({"delete", "--force", name}).status, 0);
    exporter.signal(SIGCONT);
    EXPECT_THAT(exporter.wait().err, HasSubstr("deleted or replaced"));
  };
  const auto stored = [&] { return count("dio-events-_shared-*", "?q=dio.trace:%22" + name + "%22"); };
  delete_meanwhile();
  ASSERT_GT(stored(), 0U);
  write_small_trace("trace.dio", 10);
  ship({"--name", name});
  EXPECT_EQ(stored(), 10U);
  ASSERT_EQ(there({"delete", name}).status, 0);
  delete_meanwhile();
  ASSERT_GT(stored(), 0U);
  there({"delete", "--force", name});
  EXPECT_EQ(stored(), 0U);
}

// Backends hold these, so they must never change.
TEST_P(Parts, AStoredAliasAndItsIdsStillRead) {
  const std::string stored =
      R"({"bool":{"filter":{"term":{"dio.trace":"rare"}},"must_not":{"term":{"dio.claim.part":)"
      R"("{\"trace_id\":\"06a63a79dd972c5df2fbe008d280a0c5\",\"filter\":\"-Z\",\"first_block\":8,\"events_before\":7,)"
      R"(\"first_ns\":6,\"until_events\":200000,\"until_ns\":9223372036854775807}"}}}})";
  const Json index{{"aliases", {{"dio-events-" + name, {{"filter", Json::raw(stored)}}}}}};
  ASSERT_TRUE(ask("PUT", "/dio-events-_of-" + name + "-000000000008", index.str()).ok());
  const elastic::Layout layout = must(elastic::read_layout(*client, name, elastic::Detail::events));
  const elastic::Part& part = layout.parts.at(0);
  EXPECT_EQ(layout.owner.filter, "-Z");
  EXPECT_THAT(std::tie(part.first_block, part.events_before, part.first_ns, part.until_events, part.until_ns),
              testing::FieldsAre(8, 7, 6, 200'000, INT64_MAX));
  EXPECT_EQ(elastic::id_in_parts(layout.owner.trace_id, "rare"), "be9c558ae6af1aee");
}

TEST_P(Parts, TheLongestNameRollsOverToo) {
  const std::string longest = names.emplace_back(name + std::string(elastic::kMaxTraceNameLength - name.size(), 'x'));
  write_small_trace("trace.dio", 300);
  ship({"--name", longest, "--es-rollover", "100"});
  EXPECT_EQ(count("dio-events-" + longest), 300U);
  EXPECT_EQ(there({"delete", longest}).status, 0);
}

TEST_P(Parts, RetentionDeletesOnlyTracesThatAskedForIt) {
  const std::string brief = new_name();
  const std::string forever = new_name();
  write_days("old.dio", 3, 3);
  write_days("trace.dio", 0, 0);
  ship({"old.dio", "--name", forever});
  ship({"old.dio", "--name", brief, "--es-retention", "1s"});
  ASSERT_TRUE(eventually([&] { return entry(brief).expires_ns() < wall_ns(); }));
  ship({"--name", name, "--es-retention", "1d"});
  EXPECT_FALSE(exists("/dio-traces/_doc/" + brief));
  EXPECT_FALSE(exists("/dio-events-" + brief));
  EXPECT_EQ(count("dio-events-" + forever), 100U);
  EXPECT_EQ(count("dio-events-" + name), 100U);
}

TEST_P(Parts, ListSelectsByHostAndTime) {
  const std::string earlier = new_name();
  write_days("earlier.dio", 9, 7, name + "-db1");
  write_days("trace.dio", 2, 1, name + "-web");
  ship({"earlier.dio", "--name", earlier});
  ship({"--name", name});
  const auto listed = [&](const Words& options) {
    const Fields all = parse_fields(there(Words{"list", "--json"} + options).out);
    Words found;
    for (std::string key; all.contains(key = "traces." + std::to_string(found.size()) + ".name");)
      found.push_back(all.at(key));
    return found;
  };
  const Words ours = {"--host", name + "-*"};
  EXPECT_THAT(listed(ours), ElementsAre(earlier, name));
  EXPECT_THAT(listed({"--host", name + "-DB1"}), ElementsAre(earlier));
  EXPECT_THAT(listed(ours + Words{"--since", "3d"}), ElementsAre(name));
  EXPECT_THAT(listed(ours + Words{"--since", "8d ago", "--until", format_timestamp(wall_ns() - 3 * kDay)}),
              ElementsAre(earlier));
  write_small_trace("endless.dio");
  ship({"endless.dio", "--name", new_name()});
  EXPECT_THAT(listed({"--host", "box", "--until", "1d"}), testing::Contains(names.back()));
  EXPECT_THAT(listed({"--host", "box", "--since", "1d"}), testing::Not(testing::Contains(names.back())));
  expect_refusal(there({"list", "--since", "soon"}), 1, "not a time", "2h");
}

INSTANTIATE_TEST_SUITE_P(Engines, Parts, testing::ValuesIn(engines()), [](const auto& each) { return each.param; });

}  // namespace
}  // namespace dio::test
