// Exporting to real servers.
#include <fmt/core.h>
#include <simdjson.h>

#include <set>

#include "base/escape.h"
#include "elastic/export.h"
#include "formats/json.h"
#include "servers/backends.h"
#include "support/checks.h"
#include "traces/synthetic.h"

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
    if (client) must(client->request("DELETE", "/" + events_index(options.name)));
  }

  simdjson::dom::element ask(const std::string& api, const std::string& body = {}) {
    const auto reply =
        must(client->request(body.empty() ? "GET" : "POST", "/" + events_index(options.name) + api, body));
    if (!reply.ok()) must(Result<>(client->explain(reply, api)));
    return parser.parse(reply.body);
  }
  uint64_t count(const std::string& query = R"({"match_all":{}})") {
    return ask("/_count", R"({"query":)" + query + "}")["count"];
  }
  uint64_t count(std::string_view field, std::string_view value) {
    return count(fmt::format(R"({{"term":{{"{}":{}}}}})", field, json_name(value)));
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
  for (const Parameter& about : parameters()) {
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

TEST(SecureBackend, TakesEventsFromALoginThatMayOnlyWrite) {
  DIO_NEEDS(!test::backend_url("elasticsearch").empty(), "elasticsearch; scripts/test starts it");
  const test::OwnBackend server("elasticsearch", {"--secure"});
  const test::TempDir folder;
  test::EventMaker maker;
  std::vector<Event> events(20, maker.call("fsync", 0));
  ExportOptions options{.path = folder / "trace.dio", .name = "guarded"};
  test::write_trace(options.path, events);
  std::string notices;
  options.client = {.urls = {"https://" + server.url().substr(server.url().rfind('@') + 1)},
                    .credentials = {.user = "writer", .password = "wrong"},
                    .tls = {.ca_file = server.ca_file()},
                    .on_notice = [&](const Error& error) { notices += error.hint; }};
  EXPECT_THAT(failure(check_export(options)), HasSubstr("401"));

  options.client.credentials.password = server.password();
  must(check_export(options));
  EXPECT_EQ(must(export_trace(options)).delivered, 20U);
  EXPECT_THAT(notices, HasSubstr("setting the mapping"));
}

}  // namespace
}  // namespace dio::elastic
