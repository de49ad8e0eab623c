// Every reader shows the same figures: summary, query, diff, the viewer's routes and the rollups, on a file and on each
// backend. They are held against sums that are worked out here, one event at a time.
#include <fmt/core.h>

#include <cerrno>

#include "analysis/stats/histogram.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "elastic/catalog/mapping.h"
#include "elastic/export/rollup.h"
#include "support/cli/backend_fixture.h"
#include "support/cli/viewing.h"

namespace dio::test {
namespace {

using testing::HasSubstr;

// By group, such as "file /a" or "call io_uring:read", and then by figure.
using Sheet = std::map<std::string, std::map<std::string, uint64_t>>;

std::string name_of_file(const File* file) {
  if (file == nullptr) return {};
  return std::string(file->path.empty() && file->type == FileType::file ? file->label : file->path);
}

std::string name_of_call(const std::string& source, const std::string& name) {
  return source == "syscall" ? name : source + ":" + name;
}

Sheet expected_sheet(std::span<const Event> events) {
  Sheet sheet;
  std::map<std::string, Histogram> durations;
  for (const Event& event : events) {
    const Transfer transfer = event.has(Event::kWriteFault) ? Transfer::write : event.call->transfer;
    const bool moved =
        transfer != Transfer::none && event.has(Event::kHasResult) && event.ret >= 0 && !event.has(Event::kNotRun);
    const uint64_t bytes = moved ? static_cast<uint64_t>(event.ret) : 0;
    const auto add = [&](const std::string& group, bool is_source, bool is_destination) {
      auto& row = sheet[group];
      ++row["count"];
      row["errors"] += event.ret < 0 && event.ret != -512 ? 1 : 0;
      row["bytes"] += bytes;
      if (is_source) row["disk_read_bytes"] += event.disk_read_bytes;
      if (is_source && moved && transfer != Transfer::write) {
        ++row["reads"];
        row["read_bytes"] += bytes;
      }
      if (is_destination && moved && transfer != Transfer::read) {
        ++row["writes"];
        row["written_bytes"] += bytes;
      }
      if (!event.has(Event::kHasDuration) || event.has(Event::kUnfinished)) return;
      row["total_ns"] += event.duration_ns;
      if (const Argument* wait = event.find(Arg::wait_journal)) row["journal_ns"] += wait->number;
      durations[group].add(event.duration_ns);
    };
    add("call " + name_of_call(std::string(name_of(event.call->source)), std::string(event.call->name)), true, true);
    add(fmt::format("thread {}", event.thread->tid), true, true);
    const std::string first = name_of_file(event.file);
    const std::string second = event.file2 != nullptr || transfer == Transfer::copy ? name_of_file(event.file2) : first;
    if (!first.empty()) add("file " + first, true, first == second);
    if (!second.empty() && second != first) add("file " + second, false, true);
  }
  for (const auto& [group, all] : durations) {
    sheet[group].insert({{"max_ns", all.max()}, {"p50_ns", all.quantile(0.5)}, {"p99_ns", all.quantile(0.99)}});
  }
  return sheet;
}

// The items of the list at `path`. What an item lacks reads as empty.
std::vector<Fields> items(const Fields& document, const std::string& path) {
  std::vector<Fields> found;
  for (const auto& [key, value] : document) {
    if (!key.starts_with(path + ".")) continue;
    const size_t index = std::stoul(key.substr(path.size() + 1));
    found.resize(std::max(found.size(), index + 1));
    found[index][key.substr(key.find('.', path.size() + 1) + 1)] = value;
  }
  return found;
}

uint64_t number_or_0(const Fields& fields, const std::string& name) {
  return fields.contains(name) ? number(fields, name) : 0;
}

// The parameter is an engine, or "file".
class Agreement : public OnBackend {
 protected:
  bool remote() const { return GetParam() != "file"; }
  void SetUp() override {
    if (remote()) OnBackend::SetUp();
  }

  // Returns what to call the trace. Blocks are small, so that rollups keep every file apart.
  std::string publish(std::span<Event> all, const Words& options = {}) {
    std::string trace = new_name();
    TraceInfo info = make_info();
    info.start_ns = kSomeTime - 10 * kMillisecond;
    info.end_ns = kSomeTime + 3 * kSecond;
    write_trace(folder / (trace + ".dio"), all, 50, {}, info, samples);
    if (!remote()) return trace + ".dio";
    ship(Words{trace + ".dio", "--name", trace} + layout + options);
    return trace;
  }

  Words where() const { return remote() ? Words{"--es", url} : Words{}; }
  Viewer view(const Words& traces) const { return {traces + where(), folder.path()}; }
  std::string output(const Words& words) const {
    const Finished finished = dio(words + where());
    if (finished.status != 0) throw std::runtime_error(finished.err);
    return finished.out;
  }

  static std::vector<Fields> grouped(const Viewer& viewer, const std::string& trace, const Words& group,
                                     bool percentiles = false, const Json& selection = {}) {
    const Json query{{"trace", trace},
                     {"group", Json::array(group)},
                     {"limit", 1000},
                     {"percentiles", percentiles},
                     {"selection", selection}};
    return items(viewer.post("/api/aggregate", query.str()).good(), "rows");
  }

  // `figures` lists what the reader shows, each as NAME or as NAME=KEY. Rows of one group add up.
  void expect_rows(const std::string& reader, const std::string& kind, std::vector<Fields> rows,
                   const std::function<std::string(Fields&)>& name_in, const std::string& figures) const {
    Sheet got;
    Sheet wanted;
    for (const std::string_view each : split(figures, ' ')) {
      const std::string figure(each.substr(0, each.find('=')));
      const std::string key(each.substr(each.find('=') + 1));
      for (Fields& row : rows) {
        if (!name_in(row).empty()) got[kind + " " + name_in(row)][figure] += number_or_0(row, key);
      }
      for (const auto& [group, row] : expected) {
        if (group.starts_with(kind + " ")) wanted[group][figure] = row.contains(figure) ? row.at(figure) : 0;
      }
    }
    EXPECT_EQ(got, wanted) << reader << ", by " << kind;
  }
  static auto by(const std::string& key) {
    return [key](Fields& row) { return row[key]; };
  }
  static auto by_call(const std::string& source, const std::string& call) {
    return [=](Fields& row) { return name_of_call(row[source], row[call]); };
  }

  void expect_commands(const std::string& trace, const std::string& empty) const {
    const std::string of_calls = "count errors bytes total_ns max_ns p50_ns p99_ns";
    const Fields all = parse_fields(output({"summary", trace, "--json", "--top", "1000"}));
    const std::string sums = "count=events errors reads writes disk_read_bytes ";
    const std::string in_summary = sums + "total_ns read_bytes=bytes_read written_bytes=bytes_written";
    expect_rows("summary", "call", items(all, "calls"), by_call("source", "name"), of_calls);
    expect_rows("summary", "file", items(all, "files"), by("path"), in_summary);
    expect_rows("summary", "thread", items(all, "threads"), by("tid"), in_summary);

    for (const auto& [kind, key] : Fields{{"file", "path"}, {"thread", "tid"}}) {
      std::vector<Fields> rows;
      for (const std::string& line :
           lines_of(output({"query", trace, "--format", "json", "SELECT * FROM " + kind + "s"}))) {
        rows.push_back(parse_fields(line));
      }
      expect_rows("query", kind, rows, by(key), sums + "total_ns=duration_ns read_bytes written_bytes");
    }

    const Fields diff = parse_fields(output({"diff", empty, trace, "--json", "--exact-names", "--top", "1000"}));
    expect_rows("diff", "call", items(diff, "calls"), by("name"), after(of_calls));
    expect_rows("diff", "file", items(diff, "files"), by("path"),
                after("count errors total_ns") + " read_bytes=after.bytes_read written_bytes=after.bytes_written");
  }

  void expect_viewer(const std::string& trace, const std::string& empty) const {
    const Viewer viewer = view({trace, empty});
    const std::string sums = "count errors bytes read_bytes written_bytes disk_read_bytes total_ns max_ns";
    // A backend's percentiles come from a histogram of its own, which tests/backend/elastic holds to its error.
    const std::string all = remote() ? sums : sums + " p50_ns p99_ns";
    for (const bool percentiles : {false, true}) {
      const std::string& shown = percentiles ? all : sums;
      expect_rows("viewer", "call", grouped(viewer, trace, {"source", "call"}, percentiles), by_call("key.0", "key.1"),
                  shown);
      expect_rows("viewer", "file", grouped(viewer, trace, {"path"}, percentiles), by("key.0"), shown);
    }
    if (rollups_only) return;
    expect_rows("viewer", "thread", grouped(viewer, trace, {"tid"}), by("key.0"), sums);
    expect_rows("Compare", "call", compared(viewer, empty, trace, "call"), by("name"), after(all));
    expect_rows("Compare", "file", compared(viewer, empty, trace, "path"), by("name"), after(sums));
  }

  // As docs/rollups.md tells a user to sum them.
  std::vector<Fields> rollups_of(const std::string& trace) {
    const std::string search = "/dio-rollups-" + trace + "/_search?size=10000&q=_exists_:dio.rollup.count";
    return items(parse_fields(ask("GET", search).body), "hits.hits");
  }
  void expect_rollups(const std::string& trace) {
    std::string sums = "disk_read_bytes=_source.dio.disk_read_bytes total_ns=_source.dio.rollup.duration.sum";
    for (const char* figure : {"count", "errors", "reads", "writes", "bytes", "read_bytes", "written_bytes"}) {
      sums += fmt::format(" {0}={1}{0}", figure, "_source.dio.rollup.");
    }
    const std::vector<Fields> rollups = rollups_of(trace);
    expect_rows("rollups", "call", rollups, by_call("_source.dio.source", "_source.event.action"),
                sums + " journal_ns=_source.dio.rollup.wait.journal");
    for (const char* figure : {"count", "errors", "bytes", "total_ns"}) {
      sums += fmt::format(" {0}={1}{0}", figure, "_source.dio.rollup.second_file.");
    }
    const auto by_file = [](Fields& row) {
      const bool labelled = row["_source.file.path"].empty() && row["_source.file.type"] == "file";
      return row[labelled ? "_source.dio.label" : "_source.file.path"];
    };
    expect_rows("rollups", "file", rollups, by_file, sums);
  }

  static std::string after(const std::string& figures) {
    Words keys;
    for (const std::string_view figure : split(figures, ' ')) keys.push_back(fmt::format("{0}=after.{0}", figure));
    return join(keys, " ");
  }
  static std::vector<Fields> compared(const Viewer& viewer, const std::string& a, const std::string& b,
                                      const std::string& dimension) {
    const Json query{{"trace", a}, {"with", b}, {"by", dimension}, {"limit", 1000}};
    return items(viewer.post("/api/compare", query.str()).good(), "rows");
  }

  // Holds every reader to `expected`, which it sets from `trace_events`.
  std::string expect_agreement() {
    expected = expected_sheet(trace_events);
    std::string trace = publish(trace_events);
    if (empty_trace.empty()) empty_trace = publish({});
    expect_commands(trace, empty_trace);
    expect_viewer(trace, empty_trace);
    if (remote()) expect_rollups(trace);
    return trace;
  }

  Event& add(std::string_view call, int64_t ret, const File* file, const File* file2 = nullptr) {
    Event& event = trace_events.emplace_back(maker.call(call, ret, file));
    event.file2 = file2;
    return event;
  }
  Event& add_request(uint64_t size, uint64_t mode, bool direct, bool async) {
    std::vector<Argument> how{{Arg::request_flags, async ? 0x10U : 0U}, {Arg::request_mode, mode}};
    if (direct) how.push_back({Arg::direct, 1});
    Event& event = trace_events.emplace_back(maker.request("read", static_cast<int64_t>(size), how));
    event.size = size;
    event.flags |= Event::kHasSize;
    return event;
  }
  static void leave_unfinished(Event& event) {
    event.flags = (event.flags & ~Event::kHasResult) | Event::kUnfinished;
    event.ret = 0;
  }

  void add_random_event(EventMaker& random) {
    const auto some_file = [&]() -> const File* {
      const uint64_t which = random.below(9);
      if (which < 6) return maker.file(fmt::format("/d/{}", which));
      return std::array<const File*, 3>{nullptr, pipe, unnamed}[which - 6];
    };
    static constexpr std::array kCalls = {"read",   "pwrite64", "fsync", "page_fault", "sendfile", "copy_file_range",
                                          "rename", "linkat",   "ioctl"};
    const size_t call = random.below(kCalls.size() + 2);
    Event& event = call < kCalls.size()
                       ? add(kCalls[call], static_cast<int64_t>(random.below(9000)), nullptr)
                       : add_request(1 + random.below(20'000), random.below(3), random.below(2) == 0, false);
    event.file = some_file();
    if (call == 3 && random.below(2) == 0) event.flags |= Event::kWriteFault;
    if (call > 3 && call < kCalls.size()) event.file2 = some_file();
    const auto tid = static_cast<uint32_t>(101 + random.below(3));
    event.thread = maker.thread(100, tid, "worker");
    event.time_ns = kSomeTime + static_cast<int64_t>(random.below(2 * kSecond));
    event.duration_ns = random.below(uint64_t{2} << random.below(32));
    if (call < 4 && random.below(3) == 0) event.args = maker.args({{Arg::wait_journal, 1 + event.duration_ns / 2}});
    event.disk_read_bytes = 4096 * random.below(2);
    event.flags |= Event::kHasDiskRead;
    switch (random.below(12)) {
      case 0: event.ret = -EIO; break;
      case 1: event.ret = -512; break;  // a restart
      case 2: leave_unfinished(event); break;
      case 3: event.flags |= call < kCalls.size() ? Event::kNotRun : Event::kMoreCompletions; break;
      case 4:
        event.flags &= ~Event::kHasDuration;
        event.duration_ns = 0;
        break;
      default: break;
    }
  }

  const File* pipe = maker.keep(File{.type = FileType::pipe, .inode = 5});
  const File* unnamed = maker.keep(File{.label = "/d/#77", .type = FileType::file, .inode = 77, .tag = 77});
  std::vector<Event> trace_events;
  std::vector<Sample> samples;  // which must change no figure of events
  std::string empty_trace;
  Sheet expected;
  bool rollups_only = false;
  Words layout;  // options of every export
};

INSTANTIATE_TEST_SUITE_P(Readers, Agreement, testing::ValuesIn(Words{"file"} + engines()),
                         [](const auto& test) { return test.param; });

TEST_P(Agreement, OnRandomTraces) {
  for (const uint64_t seed : {1U, 2U, 3U}) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    EventMaker random(seed);
    samples = random.random_samples(seed);
    trace_events.clear();
    while (trace_events.size() < 400) add_random_event(random);
    expect_agreement();
  }
  if (!remote()) return;
  rollups_only = true;
  expect_viewer(publish(trace_events, {"--es-detail", "rollups"}), empty_trace);
}

TEST_P(Agreement, ACopyReadsItsSourceAndWritesItsDestination) {
  add("copy_file_range", 700, maker.file("/a"), maker.file("/b"));
  add("sendfile", 50, maker.file("/a"), maker.file("/b"));
  add("ioctl", 0, maker.file("/clone"), maker.file("/a"));
  expect_agreement();
  EXPECT_EQ(expected["file /a"]["read_bytes"], 750);
  EXPECT_EQ(expected["file /a"]["written_bytes"], 0);
  EXPECT_EQ(expected["file /b"]["written_bytes"], 750);
  EXPECT_EQ(expected["file /clone"]["bytes"], 0);
}

TEST_P(Agreement, ARenameOrALinkCountsForBothNames) {
  add("write", 3, maker.file("/d/cfg.tmp"));
  add("rename", 0, maker.keep(File{.path = "/d/cfg.tmp"}), maker.keep(File{.path = "/d/cfg"}));
  add("write", 1000, unnamed);
  add("linkat", 0, unnamed, maker.keep(File{.path = "/d/linked"}));
  const std::string trace = expect_agreement();
  EXPECT_EQ(expected["file /d/cfg"]["count"], 1);
  EXPECT_EQ(expected["file /d/linked"]["count"], 1);
  EXPECT_EQ(expected["file /d/#77"]["written_bytes"], 1000);

  const Viewer viewer = view({trace});
  const auto within = [&](const char* route, const char* path) {
    return viewer.post(route, Json{{"trace", trace}, {"selection", {{"path_within", path}}}}.str()).good();
  };
  EXPECT_EQ(within("/api/events", "/d/cfg").at("events.0.document.event.action"), "rename");
  EXPECT_EQ(within("/api/aggregate", "/d").at("total.count"), "4");
}

TEST_P(Agreement, RequestsFallIntoTheSameGroups) {
  EventMaker random(4);
  while (trace_events.size() < 200) {
    const uint64_t size = (uint64_t{512} << 3 * random.below(7)) + random.below(2);
    Event& event = add_request(size, random.below(3), random.below(2) == 0, random.below(4) == 0);
    if (random.below(10) == 0) event.flags |= Event::kMoreCompletions;
  }
  const std::string trace = expect_agreement();
  Fields in_summary;
  for (Fields& kind : items(parse_fields(output({"summary", trace, "--json"})), "io_uring.kinds")) {
    const uint64_t size = number_or_0(kind, "size_up_to") + 2 * number_or_0(kind, "size_over");
    for (const std::string mode : {"inline", "poll", "worker"}) {
      const std::string key = fmt::format("{} {} {} {} {}", kind["name"], size, kind["direct"], kind["async"], mode);
      if (kind[mode + ".count"] != "0") in_summary[key] = kind[mode + ".count"];
    }
  }
  // As the page asks.
  const Json requests{{"field", "request_size"}, {"values", Json::array({""})}, {"not", true}};
  Fields in_viewer;
  for (Fields& row : grouped(view({trace}), trace, {"call", "request_size", "direct", "async", "mode"}, false,
                             {{"where", Json::array({requests})}})) {
    in_viewer[fmt::format("{} {} {} {} {}", row["key.0"], row["key.1"], row["key.2"] == "yes", row["key.3"] == "yes",
                          row["key.4"])] = row["count"];
  }
  EXPECT_GT(in_summary.size(), 30U);
  EXPECT_EQ(in_viewer, in_summary);
}

TEST_P(Agreement, CompareRanksAsDiffDoes) {
  for (int index = 0; index < 300; ++index) add("read", 10, maker.file(fmt::format("/small/f{}", index)));
  add("read", 10, maker.file("/db/000123.sst"));
  const std::string before = publish(trace_events);
  add("read", 10, maker.file("/db/000456.sst"));
  add("write", 1 << 20, maker.file("/big.log")).duration_ns = 1;
  add_request(4096, 0, false, false);
  const std::string after = publish(trace_events);

  const Viewer viewer = view({before, after});
  const Fields diff = parse_fields(output({"diff", before, after, "--json"}));
  const auto changed = [](std::vector<Fields> rows, const std::string& key) {
    Words found;
    for (Fields& row : rows) {
      if (row["changed"] != "false") found.push_back(row[key]);
    }
    return found;
  };
  EXPECT_EQ(changed(items(diff, "files"), "path"), (Words{"/big.log", "/db/*.sst"}));
  EXPECT_EQ(changed(compared(viewer, before, after, "path"), "name"), changed(items(diff, "files"), "path"));
  EXPECT_EQ(changed(items(diff, "calls"), "name"), (Words{"write", "io_uring:read", "read"}));
  EXPECT_EQ(changed(compared(viewer, before, after, "call"), "name"), changed(items(diff, "calls"), "name"));
}

TEST_P(Agreement, ATraceLastsFromItsStartToItsEnd) {
  add("read", 1, maker.file("/a"));
  const std::string trace = publish(trace_events);
  const Fields state = view({trace}).ask("/api/trace?trace=" + trace).good();
  EXPECT_EQ(state.at("from"), "0");
  EXPECT_EQ(state.at("to"), "3010000000");
  EXPECT_EQ(parse_fields(output({"diff", trace, trace, "--json"})).at("after.duration_ns"), "3010000000");
  EXPECT_THAT(output({"summary", trace}), HasSubstr("for 3.01 s"));
}

TEST_P(Agreement, AnUnfinishedCallHasNoTimeAndAFailedReadIsNotARead) {
  const File* file = maker.file("/a");
  add("read", 10, file).duration_ns = 100;
  add("read", -EIO, file).duration_ns = 20;
  add("read", -512, file).duration_ns = 3;
  leave_unfinished(add("read", 0, file));
  expect_agreement();
  EXPECT_THAT(expected["file /a"], testing::IsSupersetOf(Sheet::mapped_type{
                                       {"count", 4}, {"errors", 1}, {"reads", 1}, {"total_ns", 123}, {"max_ns", 100}}));
}

// A copy that the last release exported, and this one exports again.
class EarlierIndex : public Agreement {
 protected:
  void SetUp() override {
    Agreement::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    layout = {"--es-own-index"};
    add("sendfile", 50, maker.file("/a"), maker.file("/b"));
    trace = expect_agreement();
    index = "/dio-rollups-" + trace;
  }

  void expect_no_bytes_twice_and_answers_from_events() {
    ship({trace + ".dio", "--name", trace});
    const std::vector<Fields> rollups = rollups_of(trace);
    ASSERT_EQ(rollups.size(), 1U);
    EXPECT_EQ(rollups[0].at("_source.dio.rollup.written_bytes"), "50");
    expect_viewer(trace, empty_trace);
  }

  std::string trace;
  std::string index;
};

INSTANTIATE_TEST_SUITE_P(Readers, EarlierIndex, testing::ValuesIn(engines()),
                         [](const auto& test) { return test.param; });

TEST_P(EarlierIndex, WithItsOwnMapping) {
  Json meta;
  for (const auto& [key, value] : parse_fields(ask("GET", index + "/_mapping").body)) {
    if (key.ends_with("_meta.dio.trace_id") || key.ends_with("_meta.dio.filter"))
      meta.add(key.substr(key.rfind('.') + 1), value);
  }
  Json properties;
  for (const elastic::MappedField& field : elastic::mapped_rollup_fields()) {
    const bool is_new = field.name.find("second_file") != std::string::npos || field.name.ends_with(".reads") ||
                        field.name.ends_with(".writes");
    if (!is_new) properties.add(field.name, {{"type", field.type}});
  }
  ask("DELETE", index);
  // This keeps the installed template from adding the newer fields.
  const Json empty_template{{"index_patterns", Json::array({index.substr(1)})}, {"priority", 1}};
  ask("PUT", "/_index_template/" + trace, empty_template.str());
  const Json mappings{{"dynamic", false}, {"_meta", {{"dio", meta}}}, {"properties", properties}};
  EXPECT_TRUE(ask("PUT", index, Json{{"mappings", mappings}}.str()).ok());
  ask("DELETE", "/_index_template/" + trace);
  expect_no_bytes_twice_and_answers_from_events();
}

TEST_P(EarlierIndex, UnderANewerTemplate) {
  const elastic::Rollup earlier = elastic::roll_up(trace_events, {}, elastic::Credit::first_file).at(0);
  for (Fields& rollup : rollups_of(trace)) {
    const std::string document = index + "/_doc/" + rollup["_id"] + "?refresh";
    if (rollup["_source.file.path"] == "/a") {
      ask("PUT", document, rollup_document(earlier, make_info(), elastic::Credit::first_file));
    } else {
      ask("DELETE", document);
    }
  }
  expect_no_bytes_twice_and_answers_from_events();
}

}  // namespace
}  // namespace dio::test
