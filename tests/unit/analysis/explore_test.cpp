// The explorer of trace files, against answers that are worked out one event at a time.
#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <future>
#include <map>
#include <mutex>

#include "analysis/explore/device_series.h"
#include "analysis/explore/file_explorer.h"
#include "analysis/stats/histogram.h"
#include "model/names.h"
#include "model/paths.h"
#include "support/checks.h"
#include "support/files.h"
#include "support/traces/synthetic.h"

namespace dio::test {
namespace {

using namespace explore;
using stats::latency_class, stats::size_class;
__extension__ using Wide = __int128;

Wide round_down(Wide number, Wide step) { return number - (number % step + step) % step; }

bool is_timed(const Event& event) { return event.has(Event::kHasDuration) && !event.has(Event::kUnfinished); }

bool has_two_files(const Event& event) {
  return event.call->transfer == Transfer::copy ||
         (event.file2 != nullptr && (!event.file2->path.empty() || event.file2->type != FileType::unknown));
}

// The event as each of its files sees it.
std::vector<Event> sides_of(const Event& event) {
  std::vector<Event> sides(has_two_files(event) ? 2 : 1, event);
  if (sides.size() == 2) sides[1].file = event.file2;
  return sides;
}

std::string text_of(const Event& event, Dimension field, uint64_t step = 1) {
  const File file = event.file != nullptr ? *event.file : File{};
  const auto of_request = [&](auto value) { return stats::is_request(event) ? fmt::format("{}", value) : ""; };
  const Argument* flags = event.find(Arg::request_flags);
  const auto given = [&](Event::Flag flag, auto value) { return event.has(flag) ? fmt::format("{}", value) : ""; };
  const Argument* mode = event.find(Arg::request_mode);
  switch (field) {
    case Dimension::call: return std::string(event.call->name);
    case Dimension::source: return std::string(name_of(event.call->source));
    case Dimension::category: return std::string(name_of(event.call->category));
    case Dimension::direction: return std::array{"", "read", "write", "copy"}[static_cast<size_t>(event.transfer())];
    case Dimension::error: return event.failed() || event.restarted() ? error_name(event.ret) : "";
    case Dimension::outcome: {
      const bool returned = event.has(Event::kHasResult) || event.call->source == Source::process;
      return event.failed() ? "failure" : returned && !event.restarted() && !event.has(Event::kNotRun) ? "success" : "";
    }
    case Dimension::process: return std::string(event.thread->process_name);
    case Dimension::pid: return std::to_string(event.thread->pid);
    case Dimension::title: return std::string(event.thread->title);
    case Dimension::thread: return std::string(event.thread->name);
    case Dimension::tid: return std::to_string(event.thread->tid);
    case Dimension::container: return std::string(event.thread->container_id);
    case Dimension::path: return std::string(file.path.empty() && file.type == FileType::file ? file.label : file.path);
    case Dimension::tag: return file.tag != 0 ? fmt::format("{:016x}", file.tag) : "";
    case Dimension::type: return std::string(name_of(file.type));
    case Dimension::filesystem: return std::string(file.filesystem);
    case Dimension::mode: return mode != nullptr && event.call->source == Source::io_uring ? mode->describe() : "";
    case Dimension::cache: return given(Event::kHasDiskRead, event.disk_read_bytes > 0 ? "miss" : "hit");
    case Dimension::latency: return is_timed(event) ? std::to_string(latency_class(event.duration_ns)) : "";
    case Dimension::request_size:
      return of_request(event.has(Event::kHasSize) ? stats::request_size_class(event.size) : 0);
    case Dimension::direct: return of_request(event.find(Arg::direct) != nullptr ? "yes" : "no");
    case Dimension::async: return of_request(flags != nullptr && (flags->number & 0x10) != 0 ? "yes" : "no");
    case Dimension::size: return given(Event::kHasSize, size_class(event.size));
    case Dimension::offset: return given(Event::kHasOffset, round_down(static_cast<int64_t>(event.offset), step));
  }
  return {};
}

bool holds(const Selection& selection, const Event& event) {
  const auto among = [](const auto& all, const auto& one) { return std::ranges::count(all, one) != 0; };
  const auto meets = [&](const Condition& condition) {
    return among(condition.values, text_of(event, condition.dimension)) != condition.negated;
  };
  if (!std::ranges::all_of(selection.where, meets)) return false;
  if (!selection.file.empty() && std::ranges::none_of(selection.file, meets)) return false;
  for (const Rows& rows : selection.except) {
    std::vector<std::string> key(rows.group.size());
    std::ranges::transform(rows.group, key.begin(), [&](Dimension field) { return text_of(event, field); });
    if (among(rows.keys, key)) return false;
  }
  const auto offset = static_cast<int64_t>(event.offset);
  if (selection.offset_from && (!event.has(Event::kHasOffset) || offset < *selection.offset_from)) return false;
  if (selection.offset_to && (!event.has(Event::kHasOffset) || offset >= *selection.offset_to)) return false;
  if (selection.waited && waits_of(event)[*selection.waited] == 0) return false;
  const bool still_ran =
      selection.overlapping && Wide{event.time_ns} + event.duration_ns > selection.from_ns.value_or(0);
  const std::string path = text_of(event, Dimension::path);
  return (!selection.from_ns || event.time_ns >= *selection.from_ns || still_ran) &&
         (!selection.to_ns || event.time_ns < *selection.to_ns) && event.duration_ns >= selection.min_latency_ns &&
         (selection.path_within.empty() || is_within(path, selection.path_within)) &&
         path.find(selection.path_contains) != std::string::npos &&
         (selection.sequences.empty() || among(selection.sequences, event.sequence));
}

// An event, and which of its files are in a group.
struct Member {
  const Event* event;
  bool first = false;
  bool last = false;
};
using Events = std::vector<Member>;

Figures cell_of(const Events& events, const Aggregation& asked) {
  const auto add = [](uint64_t& sum, uint64_t more) { sum += std::min(more, UINT64_MAX - sum); };
  Figures cell{.count = events.size()};
  std::vector<uint64_t> durations;
  for (const auto& [event, first, last] : events) {
    const Transfer transfer = event->transfer();
    const bool moved = transfer != Transfer::none && event->has(Event::kHasResult) && event->ret >= 0;
    cell.errors += event->failed() ? 1 : 0;
    cell.faults += event->call->source == Source::fault ? 1 : 0;
    add(cell.bytes, event->bytes());
    if (first && moved && transfer != Transfer::write) {
      ++cell.reads;
      add(cell.read_bytes, event->bytes());
    }
    if (last && moved && transfer != Transfer::read) {
      ++cell.writes;
      add(cell.written_bytes, event->bytes());
    }
    if (first) add(cell.disk_read_bytes, event->disk_read_bytes);
    if (asked.offsets && event->offset <= INT64_MAX) cell.max_offset = std::max(cell.max_offset, event->offset);
    if (!is_timed(*event)) continue;
    add(cell.total_ns, event->duration_ns);
    cell.max_ns = std::max(cell.max_ns, event->duration_ns);
    durations.push_back(event->duration_ns);
  }
  if (!asked.percentiles || durations.empty()) return cell;
  std::ranges::sort(durations);
  const auto at = [&](double share) {
    return durations[static_cast<size_t>(std::ceil(share * static_cast<double>(durations.size()))) - 1];
  };
  std::tie(cell.p50_ns, cell.p90_ns, cell.p99_ns) = std::tuple(at(0.5), at(0.9), at(0.99));
  return cell;
}

Waits waits_in(const Events& events) {
  Waits sum;
  for (const Member& member : events) sum.merge(is_timed(*member.event) ? waits_of(*member.event) : Waits());
  return sum;
}

Row row_of(const std::vector<std::string>& key, const Events& events, const Aggregation& asked) {
  Row row{key, cell_of(events, asked), {}};
  const bool with_waits = asked.waits && key.empty();
  if (with_waits) row.waits = waits_in(events);
  for (const Member& member : asked.first ? events : Events())
    row.first_ns = std::min(row.first_ns.value_or(INT64_MAX), member.event->time_ns);
  if (asked.bucket_ns == 0) return row;
  std::map<int64_t, Events> buckets;
  for (const Member& member : events) {
    const Wide from = std::max<Wide>(round_down(member.event->time_ns, asked.bucket_ns), INT64_MIN);
    buckets[static_cast<int64_t>(from)].push_back(member);
  }
  for (const auto& [from, within] : buckets)
    row.series.push_back({from, cell_of(within, asked), with_waits ? waits_in(within) : Waits()});
  return row;
}

Table table_of(std::span<const Event> events, const Aggregation& asked) {
  Events all;
  std::map<std::vector<std::string>, Events> groups;
  for (const Event& event : events) {
    const std::vector<Event> sides = sides_of(event);
    for (const Event& side : sides) {
      if (!holds(asked.selection, side)) continue;
      const auto join = [&](Events& members) {
        if (members.empty() || members.back().event != &event) members.push_back({&event});
        members.back().first |= &side == &sides.front();
        members.back().last |= &side == &sides.back();
      };
      join(all);
      std::vector<std::string> key;
      for (const Dimension field : asked.group)
        key.emplace_back(
            cut_path(text_of(side, field, asked.offset_step), field == Dimension::path ? asked.path_depth : 0));
      if (!key.empty()) join(groups[key]);
    }
  }
  Table table{.total = row_of({}, all, asked), .more = groups.size() > asked.limit};
  for (const auto& [key, members] : groups) table.rows.push_back(row_of(key, members, asked));
  std::ranges::sort(table.rows, {}, [&](const Row& row) {
    return std::make_tuple(~value_of(row.figures, asked.order), std::cref(row.key));
  });
  table.rows.resize(std::min(table.rows.size(), asked.limit));
  return table;
}

bool alike(Figures got, const Figures& exact) {
  for (const auto percentile : {&Figures::p50_ns, &Figures::p90_ns, &Figures::p99_ns}) {
    const auto wanted = static_cast<double>(exact.*percentile);
    if (std::abs(static_cast<double>(got.*percentile) - wanted) > wanted * Histogram::kRelativeError) return false;
    got.*percentile = exact.*percentile;
  }
  return got == exact;
}

bool alike_rows(const Row& got, const Row& exact) {
  return got.key == exact.key && got.waits == exact.waits && got.first_ns == exact.first_ns &&
         alike(got.figures, exact.figures) &&
         std::ranges::equal(got.series, exact.series, [](const Bucket& a, const Bucket& b) {
           return a.from_ns == b.from_ns && a.waits == b.waits && alike(a.figures, b.figures);
         });
}

void expect_answer(Explorer& explorer, const Aggregation& asked, const Table& exact) {
  must(check(asked));
  const Table got = must(explorer.aggregate(asked));
  EXPECT_TRUE(alike_rows(got.total, exact.total));
  EXPECT_TRUE(std::ranges::equal(got.rows, exact.rows, alike_rows));
  EXPECT_EQ(got.more, exact.more);
  EXPECT_EQ(got.note, "");
}

// Hostile events, in blocks whose times overlap a little, and explorers with room for all, some and none of them.
class RandomTrace : public testing::Test {
 protected:
  RandomTrace() {
    for (int64_t index = 0; Event & event : events) event.time_ns += 10 * index++;
    for (const int64_t time : {INT64_MIN, INT64_MIN + 1, int64_t{-1}, int64_t{0}, INT64_MAX - 1, INT64_MAX}) {
      events[make.below(400)].time_ns = time;
    }
    // A stretch of few calls, threads and files, as real programs have.
    for (size_t index = 1000; index < 1600; ++index) {
      Event& event = events[index];
      const int64_t time = event.time_ns;
      event = events[400 + make.below(4)];
      event.time_ns = time;
      event.thread = events[index < 1200 ? 0 : make.below(3)].thread;
      event.file = events[make.below(4)].file;
    }
    for (size_t index = 0; index < events.size(); index += 1 + make.below(6)) {
      events[index].args = make.args({{Arg::wait_cpu, make.random_number()}, {Arg::wait_journal, make.below(3)}});
    }
    write_trace(dir / "t", events, 200);
    for (const size_t budget : {kCacheBytes, size_t{200'000}, size_t{0}}) {
      explorers.push_back(must(open_file(dir / "t", budget)));
    }
  }

  bool sometimes() { return make.below(6) == 0; }
  const Event& any_event() { return events[make.below(events.size())]; }

  Selection random_selection() {
    Selection selection;
    const int64_t from = kSomeTime + static_cast<int64_t>(make.below(15'000));
    if (!sometimes()) selection.from_ns = sometimes() ? INT64_MIN : from;
    if (!sometimes()) selection.to_ns = sometimes() ? INT64_MAX : from + 1 + static_cast<int64_t>(make.below(20'000));
    for (uint64_t left = make.below(3); left > 0; --left) {
      Condition condition{
          static_cast<Dimension>(make.below(stats::dimension_names().size() - 1)), {}, make.below(2) == 0};
      condition.values.resize(1 + make.below(3));
      for (std::string& value : condition.values) value = text_of(any_event(), condition.dimension);
      selection.where.push_back(condition);
    }
    const auto value_in = [&](Dimension field) { return Condition{field, {text_of(any_event(), field)}, sometimes()}; };
    if (sometimes()) selection.file = {value_in(Dimension::path), value_in(Dimension::type)};
    if (sometimes()) {
      Rows& rows =
          selection.except.emplace_back(Rows{{sometimes() ? Dimension::tid : Dimension::type, Dimension::source}});
      for (int left = 3; left > 0; --left) {
        const Event& event = any_event();
        rows.keys.push_back({text_of(event, rows.group[0]), text_of(event, rows.group[1])});
      }
    }
    if (sometimes()) (make.below(2) == 0 ? selection.offset_from : selection.offset_to) = any_event().offset;
    if (sometimes() && sometimes()) selection.waited = make.below(2) == 0 ? Wait::cpu : Wait::journal;
    if (sometimes()) selection.path_within = "/data";
    if (sometimes()) selection.path_contains = "x";
    if (sometimes()) selection.min_latency_ns = any_event().duration_ns;
    if (sometimes()) selection.sequences.resize(kMaxValues);
    for (uint64_t& sequence : selection.sequences) sequence = any_event().sequence;
    return selection;
  }

  Aggregation random_aggregation() {
    Aggregation asked{.selection = random_selection(),
                      .offset_step = std::max<uint64_t>(make.random_number(), 1),
                      .order = static_cast<Metric>(make.below(stats::kMergingMetrics)),
                      .limit = 1 + make.below(40),
                      .percentiles = make.below(2) == 0,
                      .offsets = make.below(2) == 0,
                      .first = make.below(3) == 0,
                      .waits = make.below(2) == 0};
    asked.group.resize(make.below(sometimes() ? kMaxGroupDimensions + 1 : 4));
    for (Dimension& field : asked.group) field = static_cast<Dimension>(make.below(stats::dimension_names().size()));
    if (asked.selection.from_ns && asked.selection.to_ns && !sometimes()) {
      const Wide span = Wide{*asked.selection.to_ns} - *asked.selection.from_ns;
      asked.bucket_ns = static_cast<int64_t>(span / (3 + make.below(12)) + 1);
    }
    if (asked.is_plain_ranking()) asked.path_depth = make.below(3);
    return asked;
  }

  TempDir dir;
  EventMaker make{7};
  std::vector<Event> events = make.random_events(2000);
  std::vector<std::unique_ptr<Explorer>> explorers;
};

TEST_F(RandomTrace, AggregatesAsBruteForceDoesWithAnyBudget) {
  size_t rows = 0;
  for (size_t round = 0; round < 100 && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    const Aggregation asked = random_aggregation();
    const Table exact = table_of(events, asked);
    rows += exact.rows.size();
    expect_answer(*explorers[0], asked, exact);
    if (round % 3 != 0) expect_answer(*explorers[round % 3], asked, exact);
  }
  EXPECT_GT(rows, 300U);
}

TEST_F(RandomTrace, GroupsByEveryFieldForSeveralQuestionsAtOnce) {
  std::vector<std::future<void>> answers;
  for (size_t field = 0; field < stats::dimension_names().size(); ++field) {
    answers.push_back(std::async(std::launch::async, [&, field] {
      SCOPED_TRACE(stats::dimension_names()[field]);
      const Aggregation asked{.group = {static_cast<Dimension>(field)}, .limit = kMaxRows, .offsets = field % 2 == 0};
      const Table exact = table_of(events, asked);
      for (const auto& explorer : explorers) expect_answer(*explorer, asked, exact);
    }));
  }
  for (auto& answer : answers) answer.get();
}

TEST_F(RandomTrace, RanksMoreGroupsThanFitInMemory) {
  const Aggregation asked{
      .group = {Dimension::call, Dimension::offset, Dimension::tid}, .limit = 50, .percentiles = true};
  events = make.random_events(8000);
  write_trace(dir / "many", events, 4000);
  expect_answer(*must(open_file(dir / "many", 0)), asked, table_of(events, asked));
}

TEST_F(RandomTrace, RanksByAPercentileWithAnyBudget) {
  events = make.random_events(8000);
  write_trace(dir / "many", events, 4000);
  for (const Metric order : {Metric::p50_ns, Metric::p90_ns, Metric::p99_ns}) {
    for (const auto& group : {std::vector{Dimension::path}, {Dimension::call, Dimension::offset, Dimension::tid}}) {
      // Without the longest calls, many of which tie.
      const Aggregation asked{
          .selection = {.where = {{Dimension::latency, {std::to_string(latency_class(UINT64_MAX))}, true}}},
          .group = group,
          .order = order,
          .percentiles = true};
      const Table exact = table_of(events, asked);
      for (const size_t budget : {kCacheBytes, size_t{0}}) {
        const Table got = must(must(open_file(dir / "many", budget))->aggregate(asked));
        ASSERT_EQ(got.rows.size(), asked.limit);
        for (size_t row = 0; row < asked.limit; ++row) {
          const auto wanted = static_cast<double>(value_of(exact.rows[row].figures, order));
          EXPECT_NEAR(value_of(got.rows[row].figures, order), wanted, 3 * Histogram::kRelativeError * wanted) << row;
        }
      }
    }
  }
}

TEST(CutPath, KeepsASlashWhereThereIsMore) {
  for (const auto& [path, cut] :
       {std::pair{"/a/b/c", "/a/b/"}, {"/a/b", "/a/b"}, {"/", "/"}, {"memfd:a/b/c/d", "memfd:a/b/c/d"}})
    EXPECT_EQ(cut_path(path, 2), cut);
}

TEST_F(RandomTrace, PagesGiveEachEventOnceAndInOrder) {
  for (size_t round = 0; round < 12; ++round) {
    const bool by_time = round % 2 == 0;
    EventPage page{.selection = round < 2 ? Selection{} : random_selection(),
                   .order = by_time ? EventPage::Order::time : EventPage::Order::latency,
                   .limit = 20 + make.below(200)};
    page.selection.overlapping = round % 4 >= 2;
    std::vector<Event> wanted;
    std::ranges::copy_if(events, std::back_inserter(wanted), [&](const Event& event) {
      return std::ranges::any_of(sides_of(event), [&](const Event& side) { return holds(page.selection, side); }) &&
             (by_time || event.has(Event::kHasDuration));
    });
    std::ranges::sort(wanted, {}, [&](const Event& event) {
      return std::pair(by_time ? event.time_ns : -Wide{event.duration_ns}, event.sequence);
    });
    std::vector<std::string> got;
    for (size_t pages = 1; got.size() == (pages - 1) * page.limit && got.size() <= wanted.size(); ++pages) {
      must(explorers[round % explorers.size()]->each_event(EventPage(page), [&](const Event& event) {
        got.push_back(dump({&event, 1})[0]);
        page.after = {by_time ? event.time_ns : static_cast<int64_t>(event.duration_ns), event.sequence};
      }));
    }
    ASSERT_EQ(got, dump(wanted)) << "round " << round;
    if (!by_time) continue;
    std::mutex mutex;
    std::vector<std::string> batched;
    must(explorers[round % explorers.size()]->each_batch(page.selection, [&](std::span<const Event> batch) {
      const std::scoped_lock lock(mutex);
      std::ranges::move(dump(batch), std::back_inserter(batched));
    }));
    std::ranges::sort(batched);
    std::ranges::sort(got);
    ASSERT_EQ(batched, got) << "round " << round;
  }
}

TEST(DeviceSeries, SharesEachSampleAmongItsBucketsAndItsUsers) {
  const TempDir dir;
  EventMaker make;
  const int64_t start = kSomeTime / 1000 * 1000;
  const Sample device{.kind = Sample::Kind::device,
                      .time_ns = start + 50,
                      .duration_ns = 200,
                      .device = "8:0",
                      .device_name = "sda",
                      .queue_ns = 400,
                      .own_bytes = 1200,
                      .outside_bytes = 2000};
  const auto user = [&](const char* name, uint64_t bytes) {
    return Sample{.kind = Sample::Kind::device_user,
                  .time_ns = device.time_ns,
                  .duration_ns = 200,
                  .pid = 1,
                  .tid = bytes,
                  .thread = name,
                  .device = "8:0",
                  .read_bytes = bytes};
  };
  std::vector events{make.call("read", 1)};
  write_trace(dir / "t", events, 1, {}, make_info(), std::vector{device, user("client", 400), user("flusher", 800)});
  const auto series =
      must(device_series(*must(open_file(dir / "t")),
                         {.selection = {.from_ns = start + 75, .to_ns = start + 300}, .bucket_ns = 100, .limit = 1}));
  ASSERT_EQ(series.size(), 1U);
  EXPECT_THAT(series[0].queue_ns, testing::ElementsAre(50, 200, 100));
  using testing::ElementsAre, testing::FieldsAre;
  EXPECT_THAT(series[0].users, ElementsAre(FieldsAre("outside the trace", ElementsAre(250, 1000, 500)),
                                           FieldsAre("flusher", ElementsAre(100, 400, 200)),
                                           FieldsAre("other traced threads", ElementsAre(50, 200, 100))));
}

std::pair<int64_t, int64_t> range_of(Explorer& explorer) {
  const TraceState state = must(explorer.state());
  return {state.from_ns - kSomeTime, state.to_ns - kSomeTime};
}

TEST(FileExplorer, FollowsARecordingFromEmptyToEnded) {
  const TempDir dir;
  EventMaker make;
  TraceInfo info = make_info();
  info.start_ns = kSomeTime - 50;
  auto writer = must(store::TraceWriter::create({.path = dir / "t"}, info));
  const auto explorer = must(open_file(dir / "t"));
  EXPECT_EQ(range_of(*explorer), std::pair(-50L, -49L));
  EXPECT_EQ(must(explorer->aggregate({})).total, Row{});

  for (const int64_t round : {1, 2}) {
    std::vector events{make.call("read", 10), make.call("read", 10)};
    append_events(writer, events);
    EXPECT_EQ(range_of(*explorer), std::pair(-50L, 2000 * round - 999));
    EXPECT_TRUE(must(explorer->state()).growing);
    EXPECT_EQ(must(explorer->aggregate({})).total.figures.read_bytes, 20 * round);
  }
  info.end_ns = kSomeTime + 9000;
  must(writer.finish(info, {}));
  EXPECT_EQ(range_of(*explorer), std::pair(-50L, 9000L));
  EXPECT_FALSE(must(explorer->state()).growing);
}

TEST(FileExplorer, FollowsAFlightRecorderBesideRunningQuestions) {
  const TempDir dir;
  EventMaker make;
  auto writer = must(store::TraceWriter::create({.path = dir / "t", .keep = store::kSmallestLimit}, make_info()));
  std::vector<Event> events = make.random_events(1000);
  const auto append = [&] {
    for (int64_t time = kSomeTime + static_cast<int64_t>(writer.events()); Event & event : events)
      event.time_ns = time++;
    append_events(writer, events);
  };
  append();
  const auto explorer = must(open_file(dir / "t", 1 << 20));
  const auto left_behind = must(open_file(dir / "t"));
  std::atomic<bool> done = false;
  auto asking = std::async(std::launch::async, [&] {
    while (!done) {
      EXPECT_EQ(must(explorer->aggregate({.group = {Dimension::path}})).total.figures.count % events.size(), 0U);
      must(explorer->each_event({},
                                [](const Event& event) { EXPECT_EQ(event.time_ns - kSomeTime + 1, event.sequence); }));
    }
  });
  for (int round = 0; round < 60; ++round) {
    append();
    EXPECT_TRUE(explorer->state().ok());
  }
  done = true;
  asking.get();

  const TraceHealth health = must(explorer->state()).health;
  const auto gone = static_cast<int64_t>(health.lost[Loss::overwritten]);
  EXPECT_GT(gone, 0);
  EXPECT_EQ(range_of(*explorer), std::pair(gone, 61'000L));
  EXPECT_EQ(must(explorer->aggregate({})).total.figures.count, 61'000 - gone);
  EXPECT_THAT(must(left_behind->aggregate({})).note, testing::HasSubstr("overwritten"));
}

}  // namespace
}  // namespace dio::test
