// The same questions, put to a trace file and to real servers.
#include "elastic/query/explorer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <thread>

#include "analysis/explore/file_explorer.h"
#include "base/escape.h"
#include "base/json.h"
#include "elastic/catalog/removal.h"
#include "elastic/export/export.h"
#include "explorer_questions.h"
#include "support/checks.h"
#include "support/servers/backends.h"
#include "support/servers/fault_server.h"

namespace dio::elastic {
namespace {

using explore::Aggregation;
using explore::Dimension;
using explore::EventPage;
using explore::Explorer;
using explore::Figures;
using explore::Row;
using explore::Selection;
using explore::Table;
using test::failure;
using test::kCrowdedSecond;
using test::kEndSecond;
using test::kFirstSecond;
using test::must;
using testing::HasSubstr;

// A percentile from events is within this share of the true one, or of the duration just below that in rank.
constexpr double kPercentileError = 0.01;

constexpr std::array<std::pair<uint64_t Figures::*, uint64_t>, 3> kPercentiles{
    {{&Figures::p50_ns, 50}, {&Figures::p90_ns, 90}, {&Figures::p99_ns, 99}}};

// All but the percentiles and the note, a line for each cell.
std::string exact_part(const Table& table) {
  std::string text = table.more ? "more\n" : "";
  const auto add_cell = [&](const Figures& cell, const Waits& waits) {
    text += fmt::format(" {} {} {} {} {} {} {} {} {} {} {} {}\n", waits[Wait::cpu], waits.total(), cell.faults,
                        cell.count, cell.errors, cell.bytes, cell.read_bytes, cell.written_bytes, cell.disk_read_bytes,
                        cell.total_ns, cell.max_ns, cell.max_offset);
  };
  const auto add_row = [&](const Row& row) {
    for (const std::string& value : row.key) text += Json(value).str();
    text += fmt::format(" first {}", row.first_ns.value_or(0));
    add_cell(row.figures, row.waits);
    for (const auto& [from_ns, cell, waits] : row.series) {
      text += fmt::format("  at {}", from_ns);
      add_cell(cell, waits);
    }
  };
  add_row(table.total);
  std::ranges::for_each(table.rows, add_row);
  return text;
}

std::vector<std::string> events_of(Explorer& explorer, const EventPage& page) {
  std::vector<std::string> events;
  must(explorer.each_event(page, [&](const Event& event) { events.push_back(test::dump({&event, 1})[0]); }));
  return events;
}

class Viewing : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    DIO_NEEDS(!test::backend_url(GetParam()).empty(), GetParam() + "; scripts/test starts it");
    options.client.urls = {test::backend_url(GetParam())};
    client = std::make_unique<bulk::Client>(must(bulk::Client::open(options.client)));
    events = test::write_varied_trace(options.path, maker);
    file = must(explore::open_file(options.path));
  }

  void TearDown() override {
    if (!client) return;
    must(client->request("DELETE", "/_index_template/" + options.name));
    if (const auto removal = plan_removal(*client, options.name, true)) must(remove_trace(*client, *removal));
  }

  void ship() {
    must(export_trace(options));
    backend = must(open_explorer(options.client, options.name));
  }

  // Against the true durations of the row's events.
  void check_percentiles(const Aggregation& question, const Row& row) {
    EventPage page{.selection = question.selection, .order = EventPage::Order::latency, .limit = events.size()};
    std::vector<std::string> offsets;
    for (size_t place = 0; place < row.key.size(); ++place) {
      if (question.group[place] == Dimension::offset) {
        offsets.push_back(row.key[place]);
      } else {
        page.selection.where.push_back({question.group[place], {row.key[place]}});
      }
    }
    std::map<int64_t, std::vector<uint64_t>> durations;  // by bucket, with all of them under 0
    must(file->each_event(page, [&](const Event& event) {
      const auto step = static_cast<int64_t>(question.offset_step);
      const auto offset = static_cast<int64_t>(event.offset);
      const std::string key =
          event.has(Event::kHasOffset) ? std::to_string(offset - (offset % step + step) % step) : "";
      if (event.has(Event::kUnfinished) || (!offsets.empty() && offsets[0] != key)) return;
      durations[0].push_back(event.duration_ns);
      if (question.bucket_ns != 0)
        durations[event.time_ns - event.time_ns % question.bucket_ns].push_back(event.duration_ns);
    }));
    std::vector<explore::Bucket> cells = row.series;
    cells.push_back({0, row.figures});
    for (const auto& [from_ns, cell, waits] : cells) {
      std::vector<uint64_t>& sorted = durations[from_ns];
      if (sorted.empty()) sorted.push_back(0);
      std::ranges::sort(sorted);
      for (const auto& [member, percent] : kPercentiles) {
        const auto got = static_cast<double>(cell.*member);
        const auto is_near = [&](size_t rank) {
          const auto truth = static_cast<double>(sorted[std::max<size_t>(rank, 1) - 1]);
          return std::abs(got - truth) <= truth * kPercentileError;
        };
        const size_t rank = (sorted.size() * percent + 99) / 100;
        EXPECT_TRUE(is_near(rank) || is_near(rank - 1))
            << "p" << percent << " of " << sorted.size() << " is " << cell.*member << ", not " << sorted[rank - 1];
      }
    }
  }

  void expect_same(const Aggregation& question) {
    SCOPED_TRACE(test::describe(question));
    must(explore::check(question));
    const Result<Table> got = backend->aggregate(question);
    ASSERT_TRUE(got) << got.error().message();
    EXPECT_EQ(exact_part(*got), exact_part(must(file->aggregate(question))));
    EXPECT_EQ(got->note, "");
    if (!question.percentiles) return;
    check_percentiles(question, got->total);
    for (const Row& row : got->rows) check_percentiles(question, row);
  }

  void expect_rollups_to_be_exact() {
    const Selection calm{.from_ns = kFirstSecond, .to_ns = kCrowdedSecond};
    for (const Dimension field : {Dimension::process, Dimension::pid, Dimension::thread, Dimension::container}) {
      expect_same({.selection = calm, .group = {field}, .bucket_ns = kSecond, .limit = 4});
    }
    for (const Dimension field : {Dimension::path, Dimension::type}) {
      expect_same({.selection = {.from_ns = kFirstSecond, .to_ns = kFirstSecond + kSecond},
                   .group = {field},
                   .bucket_ns = kSecond,
                   .limit = 4});
    }
    expect_same({.selection = calm, .bucket_ns = kSecond, .waits = true});
    expect_same({.selection = {.except = {{{Dimension::call}, {{"read"}}}}},
                 .group = {Dimension::source},
                 .order = stats::Metric::faults});
    expect_same({.selection = {.to_ns = kFirstSecond + kSecond, .path_within = "/db", .path_contains = "b/"}});
    expect_same(
        {.group = {Dimension::direction, Dimension::source, Dimension::category}, .order = stats::Metric::bytes});
    expect_same(
        {.selection = {.where = {{Dimension::direction, {"copy"}, true}}}, .group = {Dimension::call}, .limit = 5});
  }

  test::TempDir folder;
  test::EventMaker maker;
  ExportOptions options{.path = folder / "trace.dio", .name = test::unique_name("viewing-test")};
  std::vector<Event> events;
  std::unique_ptr<bulk::Client> client;
  std::unique_ptr<Explorer> file;
  std::unique_ptr<Explorer> backend;
};

INSTANTIATE_TEST_SUITE_P(Explorer, Viewing, testing::ValuesIn(test::engines()),
                         [](const auto& test) { return test.param; });

TEST_P(Viewing, AnswersAsTheTraceFileDoes) {
  ship();
  const explore::TraceState state = must(backend->state());
  EXPECT_EQ(state.from_ns, test::kSomeTime);
  EXPECT_EQ(state.to_ns, std::ranges::max(events, {}, &Event::time_ns).time_ns + 1);
  EXPECT_EQ(state.info, must(file->state()).info);
  EXPECT_EQ(state.health.events, events.size());
  EXPECT_FALSE(state.growing);
  EXPECT_EQ(state.note, "");

  for (const Aggregation& question : test::chosen_aggregations()) expect_same(question);
  for (int round = 0; round < 40; ++round) expect_same(test::random_aggregation(maker, *file));
  for (const Dimension field : {Dimension::path, Dimension::tid}) {
    // A file's percentile can be a rank apart, so these are judged by the backend's own figures.
    const Aggregation all{.group = {field}, .limit = 1000, .percentiles = true};
    std::vector<uint64_t> medians;
    const Table every = must(backend->aggregate(all));
    for (const Row& row : every.rows) medians.push_back(row.figures.p50_ns);
    std::ranges::sort(medians, std::greater());
    const Table top =
        must(backend->aggregate({.group = {field}, .order = stats::Metric::p50_ns, .limit = 3, .percentiles = true}));
    for (size_t row = 0; row < 3 && top.note.empty(); ++row)
      EXPECT_EQ(top.rows.at(row).figures.p50_ns, medians.at(row));
    EXPECT_TRUE(top.note.empty() || field == Dimension::path);
  }
  const std::string too_long(991, 'd');
  EXPECT_THAT(failure(backend->aggregate({.selection = {.path_within = too_long}})), HasSubstr("too long"));
  EXPECT_THAT(failure(backend->aggregate({.selection = {.path_contains = too_long}})), HasSubstr("too long"));
  // More threads than the pool keeps clients, and they end while their clients live on.
  const std::vector<EventPage> pages = test::chosen_pages();
  for (size_t next = 0; next < pages.size();) {
    for (std::vector<std::jthread> threads; threads.size() < 6 && next < pages.size();) {
      threads.emplace_back([&, page = pages[next++]] {
        SCOPED_TRACE(test::describe(page.selection));
        EXPECT_NO_THROW(EXPECT_EQ(events_of(*backend, page), events_of(*file, page)));
      });
    }
  }

  // Changed behind the rollups' back, an event shows which index answers.
  std::string id;
  make_document_id(id, id_in_parts(state.info.id, options.name), 1);
  const std::string document =
      Json{{"@timestamp", format_timestamp(events[0].time_ns)}, {"dio", {{"trace", options.name}}}}.str();
  ASSERT_TRUE(
      must(client->request("PUT", "/" + events_index(options.name) + "/_doc/" + id + "?refresh", document)).ok());
  const Aggregation calls{.selection = {.from_ns = state.from_ns, .to_ns = state.to_ns}, .group = {Dimension::call}};
  expect_same(calls);
  EXPECT_THAT(failure(backend->each_event({.limit = events.size()}, [](const Event&) {})), HasSubstr(id));
  const Part part = must(read_layout(*client, options.name, Detail::events)).parts.at(0);
  must(drop_part(*client, options.name, Detail::rollups, part));
  EXPECT_EQ(must(backend->aggregate(calls)).rows.back().key[0], "");
  must(drop_part(*client, options.name, Detail::events, part));
  EXPECT_THAT(failure(backend->aggregate(calls)), HasSubstr("is gone"));
}

TEST_P(Viewing, MakesDoWithRollupsUntilTheEventsArrive) {
  const std::string shards =
      fmt::format(R"({{"index_patterns":["{}","{}"],"priority":1,"template":{{"settings":{{"number_of_shards":3}}}}}})",
                  events_index(options.name), rollups_index(options.name));
  ASSERT_TRUE(must(client->request("PUT", "/_index_template/" + options.name, shards)).ok());
  EXPECT_THAT(failure(open_explorer(options.client, options.name)), HasSubstr("no trace named"));
  options.own_index = true;
  options.detail = Detail::rollups;
  ship();
  const explore::TraceState state = must(backend->state());
  EXPECT_THAT(state.note, HasSubstr("only this trace's rollups"));
  EXPECT_EQ(state.from_ns, kFirstSecond);
  EXPECT_EQ(state.to_ns, kEndSecond);
  expect_rollups_to_be_exact();

  const Selection whole{.from_ns = kFirstSecond, .to_ns = kEndSecond};
  const Table truth = must(file->aggregate({.selection = whole, .bucket_ns = kSecond, .percentiles = true}));
  const Aggregation fine{.selection = whole, .bucket_ns = 30 * kMillisecond, .percentiles = true};
  const Table rough = must(backend->aggregate(fine));
  EXPECT_THAT(rough.note, testing::AllOf(HasSubstr("spread evenly"), HasSubstr("factor of two")));
  EXPECT_GT(rough.total.series.size(), 90U);
  uint64_t bytes = 0;
  for (const explore::Bucket& bucket : rough.total.series) bytes += bucket.figures.bytes;
  EXPECT_EQ(bytes, truth.total.figures.bytes);
  for (const auto& [member, percent] : kPercentiles) {
    EXPECT_LE(rough.total.figures.*member, 2 * (truth.total.figures.*member)) << percent;
    EXPECT_GE(2 * (rough.total.figures.*member), truth.total.figures.*member) << percent;
  }

  const Table widened =
      must(backend->aggregate({.selection = {.from_ns = kCrowdedSecond + 5, .to_ns = kCrowdedSecond + 6}}));
  EXPECT_THAT(widened.note, HasSubstr("whole seconds"));
  EXPECT_EQ(widened.total.figures.count, truth.total.series.back().figures.count);
  const Table blurred = must(backend->aggregate({.group = {Dimension::path, Dimension::pid}}));
  EXPECT_THAT(blurred.note, testing::AllOf(HasSubstr("file is unknown"), HasSubstr("process is unknown"),
                                           HasSubstr("may count twice")));
  EXPECT_EQ(blurred.total.figures.count, events.size());

  const Aggregation heat{.selection = whole, .group = {Dimension::latency}, .bucket_ns = kSecond, .limit = 32};
  Table counts = must(file->aggregate(heat));
  for (Row& row : counts.rows) {
    row.figures = {.count = row.figures.count};
    for (explore::Bucket& bucket : row.series) bucket.figures = {.count = bucket.figures.count};
  }
  EXPECT_EQ(exact_part(must(backend->aggregate(heat))), exact_part(counts));

  const Aggregation by_tag{.group = {Dimension::tag}};
  for (const Aggregation& question : {by_tag, {.selection = {.min_latency_ns = 1}}, {.offsets = true}}) {
    EXPECT_THAT(failure(backend->aggregate(question)), HasSubstr("without --es-detail"));
    EXPECT_EQ(backend->aggregate(question).error().code, EINVAL);
  }
  EXPECT_EQ(backend->each_event({}, [](const Event&) {}).error().code, EINVAL);

  options.detail = Detail::events;
  ExportOptions slow = options;
  slow.max_rate = 20;
  bool some_arrived = false;
  slow.on_progress = [&](const Progress& progress) { some_arrived = progress.delivered != 0; };
  slow.cancelled = [&] { return some_arrived; };
  must(export_trace(slow));
  EXPECT_THAT(must(backend->state()).note, HasSubstr("stopped"));
  expect_rollups_to_be_exact();
  EXPECT_THAT(must(backend->aggregate(fine)).note, HasSubstr("From rollups, since only"));
  EXPECT_THAT(must(backend->aggregate(by_tag)).note, HasSubstr("of 2,000 events"));

  CatalogEntry entry = must(Catalog(*client).require(options.name));
  entry.state = ExportState::exporting;
  entry.filter = "-Z";
  ASSERT_TRUE(Catalog(*client).put(entry));
  EXPECT_TRUE(must(backend->state()).growing);
  EXPECT_THAT(must(backend->state()).note, testing::AllOf(HasSubstr("being shipped"), HasSubstr("filter -Z")));

  must(export_trace(options));
  EXPECT_EQ(must(backend->state()).note, "");
  expect_same(fine);
  // Each shard has another top.
  for (size_t metric = 0; metric < stats::kMergingMetrics; ++metric) {
    expect_same({.selection = {.path_within = "/many"},
                 .group = {Dimension::path},
                 .order = stats::Metric(metric),
                 .limit = 2});
  }
}

TEST(FaultyBackend, GivesAnErrorAndNeverAShortAnswer) {
  const auto found = [](std::string_view shards, bool timed_out) {
    return fmt::format(R"({{"timed_out":{},"_shards":{{"total":2,{}}},"hits":{{"hits":[]}}}})", timed_out, shards);
  };
  const std::string entry = entry_json({.name = "a", .info = test::make_info(), .state = ExportState::complete});
  for (const auto& fault : std::vector<std::pair<std::string, const char*>>{
           {found(R"("successful":1,"failed":1)", false), "only a part"},
           {found(R"("successful":1,"failed":0)", false), "only a part"},
           {found(R"("successful":2,"failed":0)", true), "only a part"},
           {R"({"status":403,"error":{"type":"security_exception","reason":"no"}})", "need read"},
           {R"({"status":429,"error":{"type":"circuit_breaking_exception","reason":"too large"}})", "too large"},
           {"{}", "not from a search server"},
           {"", "not from a search server"}}) {
    const test::FaultServer server([&](test::Peer& peer, size_t number) {
      peer.reply(200, number == 0 ? R"({"_source":)" + entry + "}" : R"({"responses":[)" + fault.first + "]}");
    });
    const auto explorer = must(open_explorer({.urls = {server.url()}}, "a"));
    EXPECT_THAT(failure(explorer->each_event({}, [](const Event&) {})), HasSubstr(fault.second));
  }
}

TEST(FaultyBackend, CannotKeepARankingGoingForEver) {
  std::string buckets = "[";
  for (int group = 0; group < 10'000; ++group) buckets += R"({"key":{"process.thread.id":1},"doc_count":1},)";
  buckets.back() = ']';
  const auto found = [](const std::string& aggregations) {
    return R"({"timed_out":false,"_shards":{"total":1,"successful":1,"failed":0},"hits":{"total":{"value":1}},)"
           R"("aggregations":)" +
           aggregations + "}";
  };
  const std::string survey = found(R"({"files":{},"processes":{}})");
  const std::array replies{
      R"({"_source":)" + entry_json({.name = "a", .info = test::make_info(), .state = ExportState::complete}) + "}",
      fmt::format(R"({{"responses":[{0},{0},{0}]}})", survey),
      R"({"responses":[)" + found(R"({"groups":{"after_key":{"0":1},"buckets":)" + buckets + "}}") + "]}"};
  const test::FaultServer server(
      [&](test::Peer& peer, size_t number) { peer.reply(200, replies[std::min<size_t>(number, 2)]); });
  const auto explorer = must(open_explorer({.urls = {server.url()}}, "a"));
  EXPECT_THAT(failure(explorer->aggregate({.group = {Dimension::tid}})), HasSubstr("over 500,000 groups"));
}

}  // namespace
}  // namespace dio::elastic
