// Exporting to real servers.
#include <fmt/core.h>
#include <simdjson.h>

#include <set>

#include "base/clock.h"
#include "base/escape.h"
#include "base/json.h"
#include "elastic/catalog/catalog.h"
#include "elastic/catalog/mapping.h"
#include "elastic/catalog/removal.h"
#include "elastic/catalog/templates.h"
#include "elastic/export/export.h"
#include "elastic/export/rollup.h"
#include "elastic/query/fetch.h"
#include "formats/json.h"
#include "support/checks.h"
#include "support/servers/backends.h"
#include "support/traces/synthetic.h"

namespace dio::elastic {
namespace {

using test::failure;
using test::must;
using testing::HasSubstr;

// NOLINTNEXTLINE(misc-no-recursion): documents are a few levels deep
void collect_fields(simdjson::dom::object object, const std::string& prefix, std::set<std::string>& fields) {
  for (const auto [key, value] : object) {
    if (value.is_object()) {
      collect_fields(value.get_object(), prefix + std::string(key) + ".", fields);
    } else {
      fields.insert(prefix + std::string(key));
    }
  }
}

class Backend : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    DIO_NEEDS(!test::backend_url(GetParam()).empty(), GetParam() + "; scripts/test starts it");
    options.client.urls = {test::backend_url(GetParam())};
    options.client.on_notice = [this](const Error& error) { notices += error.message() + "\n"; };
    client = std::make_unique<bulk::Client>(must(bulk::Client::open(options.client)));
  }

  void TearDown() override {
    if (!client) return;
    if (const auto removal = plan_removal(*client, options.name, true)) must(remove_trace(*client, *removal));
    for (const auto& index : {events_index(options.name), rollups_index(options.name)}) {
      must(client->request("DELETE", "/" + index));
    }
    must(Catalog(*client).remove(options.name));
  }

  simdjson::dom::element ask(const std::string& api, const std::string& body = {}, bool rollups = false) {
    const std::string index = rollups ? rollups_index(options.name) : events_index(options.name);
    const auto reply = must(client->request(body.empty() ? "GET" : "POST", "/" + index + api, body));
    if (!reply.ok()) must(Result<>(client->explain(reply, api)));
    return parser.parse(reply.body);
  }
  uint64_t count(const std::string& query = R"({"match_all":{}})") {
    return ask("/_count", R"({"query":)" + query + "}")["count"];
  }
  uint64_t count(std::string_view field, std::string_view value) {
    return count(fmt::format(R"({{"term":{{"{}":{}}}}})", field, Json(value).str()));
  }

  // A metric by second and call, as text that is the same for events and rollups.
  std::string by_second(std::string_view metric, std::string_view field, std::string_view query, bool rollups) {
    const std::string body = fmt::format(
        R"({{"size":0,"query":{},"aggs":{{"a":{{"composite":{{"size":1000,"sources":[)"
        R"({{"s":{{"date_histogram":{{"field":"@timestamp","fixed_interval":"1s"}}}}}},)"
        R"({{"c":{{"terms":{{"field":"event.action"}}}}}}]}},"aggs":{{"m":{{"{}":{{"field":"{}"}}}}}}}}}}}})",
        query, metric, field);
    std::string text;
    const simdjson::dom::array buckets = ask("/_search", body, rollups).at_pointer("/aggregations/a/buckets");
    for (const simdjson::dom::element bucket : buckets) {
      const double value = bucket["m"]["value"];
      if (value != 0) text += fmt::format("{} {:.0f}\n", simdjson::minify(bucket["key"].value()), value);
    }
    return text;
  }
  uint64_t rolled_up() {
    const double sum = ask("/_search", R"({"aggs":{"a":{"sum":{"field":"dio.rollup.count"}}}})", true)
                           .at_pointer("/aggregations/a/value");
    return static_cast<uint64_t>(sum);
  }
  CatalogEntry entry() { return must(Catalog(*client).require(options.name)); }

  // Over three seconds, and with more files and processes than a block's rollups keep apart.
  std::vector<Event> busy_events(size_t number) {
    std::vector<Event> events;
    for (size_t i = 0; i < number; ++i) {
      const bool hot = maker.below(2) == 0;
      const File* file = maker.file(hot ? "/hot" : "/" + std::to_string(maker.below(300)));
      const int64_t ret = maker.below(10) == 0 ? -EIO : static_cast<int64_t>(maker.below(9000));
      Event& event = events.emplace_back(maker.call(i % 3 == 0 ? "write" : "read", ret, file, maker.below(9000)));
      event.thread = maker.thread(hot ? 1 : 2 + static_cast<uint32_t>(maker.below(100)), 1, "worker");
      event.time_ns += static_cast<int64_t>(maker.below(3)) * kSecond;
      event.flags |= Event::kHasDiskRead;
      event.disk_read_bytes = maker.below(5000);
    }
    return events;
  }
  // Leaves an export of 3,000 events, of which the filter keeps half, cancelled after its first block or a few.
  void interrupt() {
    std::vector<Event> events = busy_events(3000);
    test::write_trace(options.path, events, 20);
    options.keep = [](const Event& event) { return event.sequence % 2 == 0; };
    options.filter = "even";
    ExportOptions slow = options;
    slow.max_rate = 20;
    slow.client.connections = 1;
    uint64_t delivered = 0;
    slow.on_progress = [&](const Progress& progress) { delivered = progress.delivered; };
    slow.cancelled = [&] { return delivered > 10; };
    ASSERT_TRUE(must(export_trace(slow)).cancelled);
  }

  // No kernel measures 2^63 nanoseconds or bytes.
  std::vector<Event> any_events(size_t number) {
    std::vector<Event> events = maker.random_events(number);
    for (Event& event : events) {
      event.duration_ns /= 2;
      event.disk_read_bytes /= 2;
    }
    return events;
  }
  Progress ship(std::vector<Event> events) {
    test::write_trace(options.path, events);
    return must(export_trace(options));
  }

  test::TempDir folder;
  test::EventMaker maker;
  ExportOptions options{.path = folder / "trace.dio", .name = test::unique_name("export-test")};
  std::unique_ptr<bulk::Client> client;
  simdjson::dom::parser parser;
  std::string notices;
};

INSTANTIATE_TEST_SUITE_P(Export, Backend, testing::ValuesIn(test::engines()),
                         [](const auto& test) { return test.param; });

TEST_P(Backend, IndexesEveryEventAndMapsEveryField) {
  std::vector<Event> events = any_events(6000);
  for (const Parameter& about : kParameters) {
    const Argument argument = about.holds_text() ? Argument{about.id, 0, "x"} : Argument{about.id, 1};
    events.emplace_back(maker.call("read", 0)).args = maker.args({argument});
  }
  options.client.batch_bytes = 65536;
  options.client.memory_bytes = 4 * options.client.batch_bytes;
  const Progress progress = ship(events);
  EXPECT_EQ(progress.delivered, events.size()) << notices;
  EXPECT_EQ(progress.backlog(), 0U);
  EXPECT_EQ(count(), events.size());
  EXPECT_EQ(count("dio.trace", options.name), events.size());

  std::set<std::string> fields;
  JsonEncoder encoder(test::make_info());
  for (const Event& event : events) {
    std::string document;
    encoder.append(document, event);
    collect_fields(parser.parse(document).get_object(), "", fields);
  }
  ASSERT_THAT(fields, testing::IsSupersetOf({"@timestamp", "process.args", "dio.args.file2.tag"}));
  const simdjson::dom::object mapped = ask("/_field_caps?fields=*")["fields"];
  for (const std::string& field : fields) EXPECT_EQ(mapped[field].error(), simdjson::SUCCESS) << field;
}

TEST_P(Backend, FollowsAGrowingFile) {
  const TraceInfo info = test::make_info();
  auto writer = must(store::TraceWriter::create({.path = options.path}, info));
  bool ended = false;
  // Each batch is written only once the one before has been delivered.
  options.on_progress = [&](const Progress& progress) {
    if (ended || progress.settled < writer.events()) return;
    std::vector<Event> events = any_events(100);
    test::append_events(writer, events, 30);
    ended = writer.events() == 300;
    if (ended) must(writer.finish(info, {}));
  };
  EXPECT_EQ(must(export_trace(options)).delivered, 300U);
  EXPECT_EQ(count(), 300U);
}

TEST_P(Backend, TakesTheSameTraceAgainButNoOther) {
  must(check_export(options));
  EXPECT_EQ(ship(any_events(50)).already_there, 0U);
  EXPECT_EQ(must(export_trace(options)).already_there, 50U);
  EXPECT_THAT(failure(check_export(options)), HasSubstr("another trace"));

  options.filter = "-Z";
  EXPECT_THAT(failure(export_trace(options)), HasSubstr("with no filter"));

  options.filter.clear();
  std::vector<Event> others = any_events(70);
  test::write_trace(options.path = folder / "other.dio", others);
  EXPECT_THAT(failure(export_trace(options)), testing::AllOf(HasSubstr("another trace"), HasSubstr(options.name)));
  EXPECT_EQ(count(), 50U);
}

TEST_P(Backend, LeavesOutWhatTheFilterDoes) {
  options.keep = [](const Event& event) { return event.sequence % 5 == 0; };
  options.filter = "-P \"/a\\b\xff\"";
  EXPECT_EQ(ship(any_events(50)).filtered_out, 40U);
  EXPECT_EQ(must(export_trace(options)).already_there, 10U);
  EXPECT_EQ(count(), 10U);
}

TEST_P(Backend, FindsExtremeValues) {
  const std::string path = "/" + std::string(4094, '\xff');
  File file = *maker.file(path);
  file.inode = UINT64_MAX;
  Event event = maker.call("read", 1, &file);
  event.thread = maker.keep(Thread{.pid = 1, .tid = 1, .uid = UINT32_MAX});
  ship({event});
  EXPECT_EQ(count("file.inode", "18446744073709551615"), 1U);
  EXPECT_EQ(count("user.id", "4294967295"), 1U);
  EXPECT_EQ(count("file.path", path), 1U);
  const std::string_view key =
      ask("/_search", R"({"aggs":{"a":{"terms":{"field":"file.path"}}}})").at_pointer("/aggregations/a/buckets/0/key");
  EXPECT_EQ(unescape_name(key), path);
}

TEST_P(Backend, KeepsTwinsAndNanosecondsApart) {
  const Event twin = maker.call("fsync", 0);
  Event later = twin;
  ++later.time_ns;
  ship({later, twin, twin});
  std::vector<int64_t> times;
  const simdjson::dom::array hits = ask("/_search", R"({"sort":"@timestamp"})").at_pointer("/hits/hits");
  for (const simdjson::dom::element hit : hits) times.push_back(hit.at_pointer("/sort/0"));
  EXPECT_THAT(times, testing::ElementsAre(twin.time_ns, twin.time_ns, later.time_ns));
}

TEST_P(Backend, RollupsSumToTheEvents) {
  options.keep = [](const Event& event) { return event.sequence % 7 != 0; };
  options.filter = "most";
  const uint64_t rollups = ship(busy_events(3000)).rollups;
  EXPECT_EQ(must(export_trace(options)).rollups, rollups);
  EXPECT_EQ(uint64_t(ask("/_count", {}, true)["count"]), rollups);
  EXPECT_LE(rollups, 3 * (2 * kMaxDetailedRollups + 6));

  const std::string all = R"({"match_all":{}})";
  const auto same = [&](const char* of_rollups, const char* metric, const char* field, const std::string& query) {
    const std::string expected = by_second(metric, field, query, false);
    EXPECT_NE(expected, "") << of_rollups;
    EXPECT_EQ(by_second(metric == std::string("max") ? "max" : "sum", of_rollups, all, true), expected) << of_rollups;
  };
  same("dio.rollup.count", "value_count", "event.sequence", all);
  same("dio.rollup.errors", "value_count", "error.code", all);
  same("dio.rollup.bytes", "sum", "dio.ret", R"({"range":{"dio.ret":{"gt":0}}})");
  same("dio.disk_read_bytes", "sum", "dio.disk_read_bytes", all);
  same("dio.rollup.duration.count", "value_count", "event.duration", all);
  same("dio.rollup.duration.sum", "sum", "event.duration", all);
  same("dio.rollup.duration.max", "max", "event.duration", all);
  same("dio.rollup.latency.under_4096", "value_count", "event.sequence",
       R"({"range":{"event.duration":{"gte":2048,"lt":4096}}})");
  const std::string hot = R"({"term":{"file.path":"/hot"}})";
  EXPECT_EQ(by_second("sum", "dio.rollup.count", hot, true), by_second("value_count", "event.sequence", hot, false));
}

TEST_P(Backend, ShipsOnlyRollupsWithEveryFieldMappedAndEventsLater) {
  options.detail = Detail::rollups;
  const std::vector<Event> events = any_events(2000);
  const Progress progress = ship(events);
  EXPECT_EQ(progress.delivered, 2000U) << notices;
  EXPECT_EQ(progress.backlog(), 0U);
  EXPECT_EQ(rolled_up(), 2000U);
  EXPECT_EQ(count(), 0U);
  EXPECT_TRUE(entry().rollups_only);

  std::set<std::string> fields;
  for (const Rollup& rollup : roll_up(events)) {
    collect_fields(parser.parse(rollup_document(rollup, test::make_info())).get_object(), "", fields);
  }
  const simdjson::dom::object mapped = ask("/_field_caps?fields=*", {}, true)["fields"];
  for (const std::string& field : fields) EXPECT_EQ(mapped[field].error(), simdjson::SUCCESS) << field;

  options.detail = Detail::events;
  must(export_trace(options));
  options.detail = Detail::rollups;
  must(export_trace(options));
  EXPECT_EQ(rolled_up(), 2000U);
  EXPECT_EQ(count(), 2000U);
  EXPECT_FALSE(entry().rollups_only);
}

TEST_P(Backend, RollupsRunAheadOfEvents) {
  options.max_rate = 1;
  bool searchable = false;
  options.on_progress = [&](const Progress& progress) { searchable = progress.rollups != 0 && rolled_up() == 3000; };
  options.cancelled = [&] { return searchable; };
  EXPECT_GT(ship(busy_events(3000)).backlog(), 1500U);
  EXPECT_EQ(rolled_up(), 3000U);
}

TEST_P(Backend, ResumesWithTheRightTotals) {
  interrupt();
  EXPECT_EQ(entry().state, ExportState::stopped);
  uint64_t sent = 0;
  options.client.on_result = [&](const bulk::ItemResult&) { ++sent; };
  const Progress progress = must(export_trace(options));
  EXPECT_GE(progress.resumed, 20U);
  EXPECT_EQ(sent, 1500 - progress.resumed / 2);
  EXPECT_THAT((std::vector{progress.delivered, progress.filtered_out, count(), rolled_up(), entry().delivered}),
              testing::Each(1500U));
  EXPECT_EQ(progress.backlog(), 0U);
  EXPECT_EQ(entry().state, ExportState::complete);
  EXPECT_EQ(must(export_trace(options)).resumed, 3000U);
}

TEST_P(Backend, DistrustsACheckpointOnceEventsAreGone) {
  options.own_index = true;
  interrupt();
  must(client->request("DELETE", "/" + events_index(options.name)));
  EXPECT_EQ(must(export_trace(options)).resumed, 0U);
  EXPECT_EQ(count(), 1500U);

  std::string id;
  make_document_id(id, entry().info.id, 2);
  ASSERT_TRUE(must(client->request("DELETE", "/" + events_index(options.name) + "/_doc/" + id)).ok());
  EXPECT_EQ(must(export_trace(options)).already_there, 1499U);
  EXPECT_EQ(count(), 1500U);
}

TEST_P(Backend, IsNotCompleteIfTheServerRejectsRollupsOrEvents) {
  options.own_index = true;
  ship(any_events(20));
  for (const bool rollups : {true, false}) {
    // The same index again, with a field that no document fits.
    const std::string index = "/" + (rollups ? rollups_index(options.name) : events_index(options.name));
    const std::string meta =
        simdjson::minify(ask("/_mapping", {}, rollups).at_pointer(index + "/mappings/_meta").value());
    must(client->request("DELETE", index));
    const std::string unfit = R"({"mappings":{"properties":{"dio.trace":{"type":"long"}},"dynamic":false,"_meta":)";
    ASSERT_TRUE(must(client->request("PUT", index, unfit + meta + "}}")).ok());
    if (rollups) {
      EXPECT_THAT(failure(export_trace(options)), HasSubstr("rollups at " + client->address() + " are incomplete"));
    } else {
      EXPECT_EQ(must(export_trace(options)).rejected, 20U);
    }
    EXPECT_EQ(entry().state, ExportState::stopped);
    must(client->request("DELETE", index));
    must(export_trace(options));
    EXPECT_EQ(entry().state, ExportState::complete);
  }
}

TEST_P(Backend, IsNotCompleteIfNoEventIsDelivered) {
  std::vector<Event> events = any_events(20);
  test::write_trace(options.path, events);
  options.keep = [](const Event&) { return false; };
  options.filter = "-e nothing";
  EXPECT_THAT(failure(export_trace(options)), HasSubstr("the filter -e nothing matches none of 20 events"));
  EXPECT_EQ(entry().state, ExportState::stopped);
}

TEST_P(Backend, IsNotCompleteIfItsIndexWasDeletedMeanwhile) {
  options.own_index = true;
  const TraceInfo info = test::make_info();
  auto writer = must(store::TraceWriter::create({.path = options.path}, info));
  options.on_progress = [&](const Progress& progress) {
    if (writer.events() == 20 || progress.settled < writer.events()) return;
    if (writer.events() != 0) must(client->request("DELETE", "/" + events_index(options.name)));
    std::vector<Event> events = any_events(10);
    test::append_events(writer, events);
    if (writer.events() == 20) must(writer.finish(info, {}));
  };
  EXPECT_THAT(failure(export_trace(options)), HasSubstr("took 20 documents, and holds 10"));
  EXPECT_EQ(entry().state, ExportState::stopped);
  EXPECT_THAT(simdjson::minify(ask("/_mapping")), HasSubstr("date_nanos"));
  must(export_trace(options));
  EXPECT_EQ(count(), 20U);
}

TEST_P(Backend, MakesNoIndexIfTheSecondIsTaken) {
  ASSERT_TRUE(must(client->request("PUT", "/" + rollups_index(options.name))).ok());
  test::write_trace(options.path, {});
  EXPECT_THAT(failure(export_trace(options)), HasSubstr("cannot use the name"));
  EXPECT_EQ(must(client->request("HEAD", "/" + events_index(options.name))).status, 404);
}

// One test, since the server takes long to start.
TEST(SecureBackend, GivesWriteOnlyCredentialsTheRightMappingOrRefusesThem) {
  DIO_NEEDS(!test::backend_url("elasticsearch").empty(), "elasticsearch; scripts/test starts it");
  const test::OwnBackend server("elasticsearch", {"--secure"});
  bulk::Client admin = must(bulk::Client::open({.urls = {server.url()}, .tls = {server.ca_file()}}));
  const auto ask = [&](const char* method, const std::string& path, const char* body = "") {
    return must(admin.request(method, path, body));
  };
  const test::TempDir folder;
  test::EventMaker maker;
  std::vector<Event> events(20, maker.call("fsync", 0));
  for (const char* file : {"trace.dio", "other.dio"}) test::write_trace(folder / file, events);
  std::string notices;
  const auto as = [&](const char* user, const char* name, const char* file = "trace.dio") {
    return ExportOptions{.path = folder / file,
                         .client = {.urls = {admin.address()},
                                    .credentials = {.user = user, .password = server.password()},
                                    .tls = {.ca_file = server.ca_file()},
                                    .on_notice = [&](const Error& error) { notices += error.message(); }},
                         .name = name};
  };
  EXPECT_THAT(failure(check_export(as("nobody", "early"))), HasSubstr("401"));

  EXPECT_THAT(failure(check_export(as("writer", "early"))), HasSubstr("dio-trace setup"));
  EXPECT_THAT(failure(export_trace(as("writer", "early"))), HasSubstr("dio-trace setup"));
  EXPECT_EQ(ask("GET", "/dio-*").body, "{}");
  ask("PUT", "/dio-events-guessed/_doc/1", R"({"@timestamp":"2026-01-02T03:04:05Z"})");

  // Whoever may create an index needs no template.
  must(export_trace(as("shipper", "shipped")));
  EXPECT_EQ(notices, "");
  must(check_export(as("creator", "created")));
  must(export_trace(as("creator", "created")));
  EXPECT_EQ(must(export_trace(as("creator", "created"))).already_there, 20U);

  // An export does not take indexes away from a site's own templates.
  ASSERT_TRUE(ask("PUT", "/_template/site", R"({"index_patterns":["dio-*"]})").ok());
  must(export_trace(as("elastic", "first")));
  EXPECT_EQ(ask("GET", "/_index_template/dio-events").status, 404);
  ask("DELETE", "/_template/site");
  ASSERT_TRUE(ask("PUT", "/_index_template/site", R"({"index_patterns":["dio-ev*"],"priority":5})").ok());
  EXPECT_THAT(failure(install_templates(admin, LegacyTemplates::override)), HasSubstr("composed_of"));
  EXPECT_THAT(failure(check_export(as("writer", "early"))), HasSubstr("dio-trace setup"));
  ask("DELETE", "/_index_template/site");

  must(export_trace(as("elastic", "first")));
  must(check_export(as("writer", "written")));
  EXPECT_EQ(must(export_trace(as("writer", "written"))).delivered, 20U);
  EXPECT_EQ(must(export_trace(as("writer", "written"))).already_there, 20U);
  for (const Detail holds : {Detail::events, Detail::rollups}) {
    const std::string known = ask("GET", "/" + index_name(holds, "written") + "/_field_caps?fields=*").body;
    for (const MappedField& field : holds == Detail::events ? mapped_event_fields() : mapped_rollup_fields()) {
      EXPECT_THAT(known, HasSubstr(fmt::format(R"("{}":{{"{}")", field.name, field.type)));
    }
  }
  EXPECT_EQ(must(Catalog(admin).require("written")).state, ExportState::complete);
  EXPECT_EQ(must(fetch_trace(admin, {.name = "written", .output = {.path = folder / "copy.dio"}})).events, 20U);

  EXPECT_THAT(failure(export_trace(as("writer", "first", "other.dio"))), HasSubstr("another trace has it"));
  EXPECT_THAT(failure(export_trace(as("elastic", "written", "other.dio"))), HasSubstr("cannot use the name"));
  EXPECT_THAT(failure(export_trace(as("writer", "guessed"))), HasSubstr("its mapping is wrong"));
  must(remove_trace(admin, must(plan_removal(admin, "written", false))));
  EXPECT_EQ(ask("GET", "/dio-*-written").body, "{}");
}

}  // namespace
}  // namespace dio::elastic
