#include "explorer_questions.h"

#include <fmt/core.h>

#include <array>
#include <cerrno>

#include "base/escape.h"
#include "base/json.h"
#include "support/checks.h"

namespace dio::test {
namespace {

using explore::Aggregation;
using explore::Dimension;
using explore::EventPage;
using explore::Metric;
using explore::Selection;

constexpr auto kPaths =
    std::to_array<std::string_view>({"/db", "/db/log", "/db/a*b", "/db/axb", "/db.old/?", "/db0", "/q\"uote/(a|b).+",
                                     "/back\\slash/xff", "/\xff/x", "/\\xff", "/z\xfe", "/zz", "/日\n<b>", ""});

std::string long_folder() { return "/" + std::string(989, 'd'); }

template <class List>
auto pick(EventMaker& maker, const List& list) {
  return *(std::begin(list) + maker.below(std::size(list)));
}

// At, just under and just over the edges of the classes, or anywhere between.
uint64_t near_an_edge(EventMaker& maker, uint64_t most_bits) {
  const uint64_t edge = uint64_t{1} << maker.below(most_bits);
  return maker.below(2) == 0 ? edge - 1 + maker.below(3) : edge + maker.below(edge);
}

const Thread* some_thread(EventMaker& maker, uint32_t pid) {
  static constexpr auto kNames = std::to_array<std::string_view>({"worker", "", "w\xff", "w\\", "wz"});
  const auto tid = static_cast<uint32_t>(maker.below(3));
  return maker.keep(Thread{pid, pid + tid, 1, 0, kNames[(pid + tid) % 5], kNames[pid % 5], pid % 2 == 0 ? "" : "a: b",
                           pid % 3 == 0 ? "c0ffee" : ""});
}

const File* some_file(EventMaker& maker, std::string path) {
  File file = *maker.file(std::move(path));
  file.tag = maker.below(4);
  file.filesystem = maker.below(3) == 0 ? "tmpfs" : "ext4";
  if (file.path.empty()) {
    file.type = maker.below(2) == 0 ? FileType::pipe : FileType::file;
    file.label = maker.below(2) == 0 ? "/db/#7" : "/db/log";
  }
  return maker.keep(maker.below(8) == 0 && !file.path.empty() ? File{.path = file.path} : file);
}

Event some_event(EventMaker& maker) {
  static constexpr auto kCalls = std::to_array({"read", "pwrite64", "sendfile", "fsync", "openat", "rename"});
  static constexpr auto kFailures = std::to_array<int64_t>({-EIO, -ENOENT, -512, 0});
  const int64_t ret = maker.below(5) == 0 ? pick(maker, kFailures) : static_cast<int64_t>(maker.below(9000));
  std::vector<Argument> how{{Arg::request_flags, maker.below(2) << 4}, {Arg::request_mode, maker.below(3)}};
  if (maker.below(2) == 0) how.push_back({Arg::direct, 1});
  Event event = maker.below(4) == 0 ? maker.request(maker.below(2) == 0 ? "read" : "writev", ret, how)
                                    : maker.call(pick(maker, kCalls), ret);
  if (maker.below(20) == 0) {
    event = maker.call("read", 4096);
    event.call = find_call("page_fault", Source::fault);
  }
  if (event.args.empty() && maker.below(3) == 0)
    event.args = maker.args({{Arg::wait_cpu, 1 + maker.below(9)}, {Arg::wait_journal, 1 + maker.below(99)}});
  event.duration_ns = maker.below(10) == 0 ? 5000 : near_an_edge(maker, maker.below(8) == 0 ? 40 : 20);
  const auto sometimes = [&](Event::Flag flag, uint64_t& field, uint64_t value) {
    if (maker.below(4) == 0) return;
    event.flags |= flag;
    field = value;
  };
  sometimes(Event::kHasSize, event.size, maker.below(30) == 0 ? UINT64_MAX : near_an_edge(maker, 34));
  sometimes(Event::kHasOffset, event.offset, (maker.below(40) - 2) * 1024);
  sometimes(Event::kHasDiskRead, event.disk_read_bytes, maker.below(3) * 4096);
  if (maker.below(20) == 0) {
    event.flags &= ~Event::kHasDuration;
    event.duration_ns = 0;
  } else if (maker.below(20) == 0) {
    event.flags = (event.flags & ~Event::kHasResult) | Event::kUnfinished;
    event.ret = 0;
  }
  return event;
}

std::vector<Selection> chosen_selections() {
  std::vector<Selection> all{
      {.from_ns = kSomeTime + 1, .to_ns = kSomeTime + 2},
      {.from_ns = kSomeTime + 7},
      {.to_ns = kSomeTime + 7},
      {.from_ns = INT64_MIN, .to_ns = INT64_MAX},
      {.to_ns = -1},
      {.from_ns = kEndSecond},
      {.where = {{Dimension::call, {}}}},
      {.where = {{Dimension::pid, {"09", "nine", "10"}}, {Dimension::direction, {"up"}, true}}},
      {.where = {{Dimension::latency, {"300", "256", "137438953472"}}, {Dimension::size, {"512", "2147483648", ""}}}},
      {.where = {{Dimension::path, {"/\xff/x", "/db/a*b", long_folder() + "/f"}}}},
      {.min_latency_ns = 5000},
      {.min_latency_ns = UINT64_MAX},
      {.sequences = {7, 1, 1999, UINT64_MAX}},
      {.file = {{Dimension::path, {"/db/log"}}, {Dimension::tag, {"0000000000000002"}}}},
      {.except = {{{Dimension::path}, {{"/db/log"}, {""}}}, {{Dimension::pid}, {{"9"}}}}},
      {.except = {{{Dimension::direction, Dimension::path}, {{"read", "/db"}, {"copy", "/db"}, {"", "/zz"}}}}},
      {.waited = Wait::journal},
      {.offset_from = -1024, .offset_to = 4096},
  };
  for (const char* tree : {"/", "/db", "/db/log", "/\xff", "/back\\slash"}) all.push_back({.path_within = tree});
  all.push_back({.path_within = long_folder()});
  for (const char* text : {"a*b", "?", "\"", "(a|b).+", "\\", "\xff", "xff", "f", "\\x", "日\n<", "DB"}) {
    all.push_back({.path_contains = text});
  }
  all.push_back({.path_contains = long_folder().substr(0, 900)});
  return all;
}

Selection during(int64_t from_ns, int64_t length_ns) { return {.from_ns = from_ns, .to_ns = from_ns + length_ns}; }

}  // namespace

std::vector<Event> write_varied_trace(const std::string& path, EventMaker& maker) {
  constexpr size_t kCalm = 1200;
  std::vector<Event> events(2000);
  for (size_t i = 0; i < events.size(); ++i) {
    Event& event = events[i] = some_event(maker);
    if (i < kCalm) {
      event.time_ns = kSomeTime + static_cast<int64_t>(maker.below(pick(maker, std::array{20, 3'000'000, 1 << 30})) +
                                                       (i % 2 == 0 ? 0 : maker.below(1'900'000'000)));
      event.thread = some_thread(maker, 8 + static_cast<uint32_t>(maker.below(5)));
      if (i % 10 != 0) event.file = some_file(maker, i == 1 ? long_folder() + "/f" : std::string(pick(maker, kPaths)));
    } else {
      event.time_ns = kCrowdedSecond + static_cast<int64_t>(maker.below(kSecond));
      event.thread = some_thread(maker, 100 + static_cast<uint32_t>(maker.below(100)));
      event.file = some_file(maker, fmt::format("/many/{}", maker.below(60)));
    }
    // In the first second a call has one file, so that the rollups are exact for files too.
    if (event.call->name != "sendfile" && event.call->name != "rename") continue;
    if (event.time_ns < kFirstSecond + kSecond) {
      event.file2 = event.file;
    } else if (maker.below(8) != 0) {
      event.file2 =
          some_file(maker, i % 4 == 0 ? fmt::format("/many/{}", maker.below(70)) : std::string(pick(maker, kPaths)));
    }
  }
  const TraceInfo info = make_info();
  auto writer = must(store::TraceWriter::create({.path = path}, info));
  append_events(writer, std::span(events).first(kCalm), 60);
  append_events(writer, std::span(events).subspan(kCalm));
  must(writer.finish(info, {}));
  return events;
}

std::vector<Aggregation> chosen_aggregations() {
  const Selection whole = during(kSomeTime, 4 * kSecond);
  std::vector<Aggregation> all{
      {},
      {.selection = whole, .group = {Dimension::direction}, .bucket_ns = 200 * kMillisecond, .percentiles = true},
      {.selection = whole, .group = {Dimension::call}, .bucket_ns = kSecond},
      {.selection = whole, .group = {Dimension::latency}, .bucket_ns = 2 * kSecond, .limit = 32},
      {.selection = whole, .group = {Dimension::tag}, .bucket_ns = 7 * kMillisecond, .offsets = true},
      {.selection = whole, .bucket_ns = INT64_MAX},
      {.selection = whole, .bucket_ns = 300 * kMillisecond, .waits = true},
      {.selection = {.path_within = "/db"}, .group = {Dimension::tag}, .first = true, .waits = true},
      {.group = {Dimension::path}, .order = Metric::total_ns, .limit = 8, .path_depth = 1},
      {.selection = {.path_within = "/db"}, .group = {Dimension::path, Dimension::type}, .path_depth = 2},
      {.selection = {.path_contains = "a*b"}, .group = {Dimension::path}, .percentiles = true},
      {.selection = {.path_contains = "a*b"}, .group = {Dimension::cache}, .percentiles = true},
      {.selection = during(kSomeTime + 2, 15), .group = {Dimension::cache}, .bucket_ns = 1},
      {.selection = during(kSomeTime, 2 * kMillisecond), .bucket_ns = 10'000},
      {.selection = during(kSomeTime + 5, 9 * kMillisecond), .bucket_ns = 1'500'000, .percentiles = true},
      {.selection = during(-5, 20), .bucket_ns = 3},
      {.selection = whole,
       .group = {Dimension::offset, Dimension::process, Dimension::cache},
       .bucket_ns = kSecond,
       .offset_step = 3000,
       .limit = 110},
      {.group = {Dimension::call, Dimension::size, Dimension::mode}, .limit = 20, .percentiles = true},
      {.group = {Dimension::call, Dimension::request_size, Dimension::direct, Dimension::async, Dimension::mode},
       .limit = 20},
      {.selection = {.path_within = "/db"}, .group = {Dimension::direction}},
      {.group = {Dimension::size, Dimension::path, Dimension::latency}, .limit = 1000},
      {.group = {Dimension::direction, Dimension::cache, Dimension::direction}},
      // Few have errors here, so the keys decide.
      {.selection = {.where = {{Dimension::error, {""}}}}, .group = {Dimension::pid}, .order = Metric::errors},
      {.selection = {.where = {{Dimension::error, {""}}}},
       .group = {Dimension::path},
       .order = Metric::errors,
       .limit = 3},
      {.selection = {.where = {{Dimension::latency, {""}}}},
       .group = {Dimension::thread},
       .order = Metric::max_ns,
       .limit = 3},
  };
  for (size_t field = 0; field < stats::dimension_names().size(); ++field) {
    all.push_back({.group = {static_cast<Dimension>(field)}, .limit = 40, .offsets = field % 2 == 1});
    if (all.back().group[0] == Dimension::offset) continue;
    all.push_back({.selection = {.where = {{static_cast<Dimension>(field), {""}, field % 3 == 0}}}});
  }
  for (size_t metric = 0; metric < stats::kMergingMetrics; ++metric) {
    for (const Dimension field : {Dimension::call, Dimension::path}) {
      all.push_back({.group = {field}, .order = static_cast<Metric>(metric), .limit = 3});
    }
  }
  for (const Selection& selection : chosen_selections())
    all.push_back({.selection = selection, .group = {Dimension::path}});
  return all;
}

std::vector<EventPage> chosen_pages() {
  std::vector<EventPage> all;
  for (const auto order : {EventPage::Order::time, EventPage::Order::latency}) {
    all.push_back({.order = order, .limit = explore::kMaxPageEvents});
    for (const int64_t from_ns : {kSomeTime + 10, kCrowdedSecond, kEndSecond + kSecond})
      all.push_back({.selection = {.from_ns = from_ns, .to_ns = from_ns + kMillisecond, .overlapping = true},
                     .order = order,
                     .limit = 25});
    for (const int64_t value : {int64_t{-1}, int64_t{5000}, kSomeTime + 3}) {
      all.push_back({.order = order, .after = {{value, 600}}, .limit = 30});
    }
  }
  for (const Selection& selection : chosen_selections()) {
    all.push_back({.selection = selection, .order = static_cast<EventPage::Order>(all.size() % 2), .limit = 20});
  }
  return all;
}

Aggregation random_aggregation(EventMaker& maker, explore::Explorer& trace) {
  const uint64_t fields = stats::dimension_names().size();
  Aggregation question{.offset_step = 1 + maker.below(2) * maker.below(9000),
                       .order = static_cast<Metric>(maker.below(stats::kMergingMetrics)),
                       .limit = 1 + maker.below(6),
                       .percentiles = maker.below(3) == 0,
                       .offsets = maker.below(3) == 0,
                       .first = maker.below(4) == 0,
                       .waits = maker.below(3) == 0};
  for (uint64_t left = maker.below(4); left > 0; --left)
    question.group.push_back(static_cast<Dimension>(maker.below(fields)));
  if (maker.below(2) == 0) {
    const int64_t bucket_ns = pick(maker, std::to_array<int64_t>({3, 250'000, 30'000'000, 333'333'333, kSecond}));
    question.selection = during(kSomeTime + static_cast<int64_t>(maker.below(static_cast<uint64_t>(bucket_ns))),
                                bucket_ns * static_cast<int64_t>(1 + maker.below(12)));
    question.bucket_ns = bucket_ns;
  }
  for (uint64_t left = maker.below(3); left > 0; --left) {
    const auto field = static_cast<Dimension>(maker.below(fields - 1));
    const std::vector<explore::Row> rows = must(trace.aggregate({.group = {field}})).rows;
    question.selection.where.push_back({field, {pick(maker, rows).key[0], pick(maker, rows).key[0]}, left == 2});
  }
  return question;
}

std::string describe(const Selection& selection) {
  std::string text =
      fmt::format("from {} to {} within {} containing {} over {} ns, {} sequences", selection.from_ns.value_or(0),
                  selection.to_ns.value_or(0), Json(selection.path_within.substr(0, 30)).str(),
                  Json(selection.path_contains).str(), selection.min_latency_ns, selection.sequences.size());
  for (const auto& [field, values, negated] : selection.where) {
    text += fmt::format(", {} {}", stats::dimension_names()[static_cast<size_t>(field)], negated ? "not in" : "in");
    for (const std::string& value : values) text += " " + Json(value.substr(0, 30)).str();
  }
  return text;
}

std::string describe(const Aggregation& question) {
  std::string text =
      fmt::format("{}; bucket {} step {} top {} by {} of", describe(question.selection), question.bucket_ns,
                  question.offset_step, question.limit, stats::kMetricNames[static_cast<size_t>(question.order)]);
  for (const Dimension field : question.group)
    text += fmt::format(" {}", stats::dimension_names()[static_cast<size_t>(field)]);
  return text;
}

}  // namespace dio::test
