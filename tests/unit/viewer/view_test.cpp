// `view` over real HTTP, and `report --html`.
#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <filesystem>

#include "analysis/explore/file_explorer.h"
#include "base/escape.h"
#include "base/json.h"
#include "support/cli/viewing.h"
#include "support/servers/fault_server.h"
#include "support/traces/synthetic.h"
#include "viewer/routes.h"
#include "viewer/server.h"

namespace dio::test {
namespace {

using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;

const std::string kHostile = "/d/</script><!--<img src=x>\"\\\xff\n";

class Viewing : public Cli {
 protected:
  // Three reads of /d/log, a write of the hostile file, and a write to a bad descriptor, a microsecond apart.
  Viewing() {
    for (uint64_t i = 1; i <= 3; ++i) all.push_back(make.call("read", 10, make.file("/d/log"), 1000 * i));
    all.push_back(make.call("write", 7, make.file(kHostile), 9000));
    Event& bad = all.emplace_back(make.call("write", -EBADF, nullptr, 500));
    bad.thread = make.thread(100, 102, "</script>");
    bad.size = 5;
    bad.flags |= Event::kHasFd | Event::kHasSize;
    for (size_t i = 0; i < all.size(); ++i) all[i].time_ns = kSomeTime + 1000 * static_cast<int64_t>(i + 1);
    write_trace(folder / "trace.dio", all);
  }

  Viewer view(const Words& words = {}, const Words& environment = {}) const {
    return {words, folder.path(), environment};
  }
  static std::string query(const std::string& members) { return R"({"trace":"trace.dio",)" + members + "}"; }
  static void expect_error(const Answer& answer, int status, const std::string& words) {
    ASSERT_EQ(answer.status, status) << answer.body;
    const Fields fields = parse_fields(answer.body);
    EXPECT_THAT(fields.at("error") + "; " + fields.at("hint"), HasSubstr(words));
  }
  static void expect_fields(const Fields& fields, const Fields& some) { EXPECT_THAT(fields, IsSupersetOf(some)); }
  static std::filesystem::perms mode_of(const std::string& path) { return std::filesystem::status(path).permissions(); }

  EventMaker make;
  std::vector<Event> all;
};

TEST_F(Viewing, ServesThePageTheTraceAndItsReport) {
  const Viewer viewer = view();
  const Answer page = viewer.knock("/?token=" + viewer.token, {"-H", "Accept-Encoding: br, gzip", "-r", "0-9"});
  EXPECT_EQ(page.status, 200);
  EXPECT_THAT(page.body, HasSubstr(R"(id="snapshot">null<)"));
  for (const Answer& answer : {page, viewer.knock("/")}) {
    for (const char* header : {"no-store", "nosniff", "frame-ancestors 'none'", "no-referrer"}) {
      EXPECT_THAT(answer.head, HasSubstr(header));
    }
  }
  expect_fields(viewer.ask("/api/trace?trace=trace.dio").good(), {{"name", "trace.dio"},
                                                                  {"trace.name", "demo"},
                                                                  {"origin", "2026-01-02T03:04:05.000000006Z"},
                                                                  {"events", "5"},
                                                                  {"complete", "true"},
                                                                  {"growing", "false"}});
  EXPECT_EQ(viewer.ask("/api/report?trace=trace.dio").body, dio({"report", "--json"}).out);
  EXPECT_EQ(view({"--accept", "bad-fd"}).ask("/api/report?trace=trace.dio").good().at("accepted.0.id"), "bad-fd");
}

TEST_F(Viewing, AggregatesInTimesSinceTheOrigin) {
  const Fields table = view()
                           .post("/api/aggregate", query(R"("selection":{"from":2000,"to":5000},
      "group":["direction"],"order":"total_ns","bucket_ns":1000,"percentiles":true)"))
                           .good();
  // Buckets start at multiples since the epoch, and the origin is 6 ns past one.
  expect_fields(table, {{"total.count", "3"},
                        {"bucket_ns", "1000"},
                        {"more", "false"},
                        {"rows.0.key.0", "write"},
                        {"rows.1.key.0", "read"},
                        {"rows.1.read_bytes", "20"},
                        {"rows.1.series.0.from", "1994"},
                        {"rows.1.series.1.total_ns", "3000"}});
  EXPECT_TRUE(table.contains("total.p99_ns"));
  EXPECT_FALSE(table.contains("total.errors"));
}

TEST_F(Viewing, PagesThroughEventsInEitherOrder) {
  const Viewer viewer = view();
  const auto pages = [&](const std::string& order) {
    std::string seen;
    for (std::string after; seen.size() < 20;) {
      const Fields page = viewer.post("/api/events", query(R"("limit":2,"order":)" + Json(order).str() + after)).good();
      for (const auto& [key, value] : page) seen += key.ends_with("event.sequence") ? value : "";
      if (!page.contains("next")) break;
      after = R"(,"after":)" + Json(page.at("next")).str();
      seen += ' ';
    }
    return seen;
  };
  EXPECT_EQ(pages("time"), "12 34 5");
  EXPECT_EQ(pages("latency"), "43 21 5");
  const Fields whole = viewer.post("/api/events", query(R"("limit":5)")).good();
  EXPECT_FALSE(whole.contains("next"));
  expect_fields(whole, {{"events.3.time", "4000"},
                        {"events.3.direction", "write"},
                        {"events.3.line", lines_of(dio({"show"}).out).at(3)}});
}

TEST_F(Viewing, TheLargestPageAlsoKnowsWhetherThereIsMore) {
  while (all.size() <= explore::kMaxPageEvents) all.push_back(make.call("close", 0));
  write_trace(folder / "trace.dio", all);
  const Viewer viewer = view();
  EXPECT_THAT(viewer.post("/api/events", query(R"("limit":5000)")).body.find(R"("next")"), Not(std::string::npos));
  const Answer exact = viewer.post("/api/events", query(R"("limit":5000,"selection":{"min_latency_ns":501})"));
  EXPECT_EQ(exact.status, 200);
  EXPECT_EQ(exact.body.find(R"("next")"), std::string::npos);
}

TEST_F(Viewing, HostileNamesComeBackAsTheyWentOut) {
  const Viewer viewer = view();
  const auto count = [&](const std::string& selection) {
    return viewer.post("/api/aggregate", query(R"("selection":{)" + selection + "}")).good().at("total.count");
  };
  const Answer files = viewer.post("/api/aggregate", query(R"("group":["path"],"order":"max_ns","limit":1)"));
  EXPECT_THAT(files.body, HasSubstr(Json(kHostile).str()));
  EXPECT_EQ(unescape_name(files.good().at("rows.0.key.0")), kHostile);
  EXPECT_EQ(count(R"("where":[{"field":"path","values":[)" + Json(kHostile).str() + "]}]"), "1");
  EXPECT_EQ(count(R"("where":[{"field":"path","not":true,"values":[)" + Json(kHostile).str() + "]}]"), "4");
  EXPECT_EQ(count(R"("path_within":)" + Json(kHostile).str()), "1");
  EXPECT_EQ(count(R"("path_contains":"\\xff")"), "1");
  EXPECT_EQ(count(R"("path_contains":"\"\\")"), "1");
}

TEST_F(Viewing, OffersFilesByTheirPathsAndKeepsToThoseThatItOpened) {
  write_trace(folder / "b\xff.dio", std::span(all).first(2));
  const Viewer viewer = view({"trace.dio", "b\xff.dio", "trace.dio"}, {"DIO_ES=http://" + Port().authority()});
  const Fields list = viewer.ask("/api/traces").good();
  expect_fields(list, {{"remote", "false"}, {"traces.0.name", "trace.dio"}, {"traces.1.name", "b\\xff.dio"}});
  EXPECT_FALSE(list.contains("traces.2.name"));
  EXPECT_EQ(viewer.ask("/api/trace?trace=b%5Cxff.dio").good().at("events"), "2");

  write_trace(folder / "trace.dio", std::span(all).first(1));
  EXPECT_EQ(viewer.ask("/api/report?trace=trace.dio").good().at("events"), "5");
  expect_error(viewer.ask("/api/trace?trace=trace.dio.old"), 404, "no trace 'trace.dio.old'");
}

TEST_F(Viewing, OffersLaterRunsBesideTheFirstAndClosesThoseBetween) {
  const Viewer viewer = view();
  for (size_t events = 1; events <= 3; ++events) {
    TraceInfo info = make_info();
    info.id = std::string(32, static_cast<char>('0' + events));
    write_trace(folder / "trace.dio", std::span(all).first(events), 10, {}, info);
    const std::string name = fmt::format("trace.dio (run {})", events + 1);
    expect_fields(viewer.ask("/api/traces").good(), {{"traces.0.events", "5"}, {"traces.0.newer", name}});
    EXPECT_EQ(number(viewer.ask(fmt::format("/api/trace?trace=trace.dio%20(run%20{})", events + 1)).good(), "events"),
              events);
  }
  std::filesystem::remove(folder / "trace.dio");
  EXPECT_EQ(viewer.ask("/api/traces").good().at("traces.1.name"), "trace.dio (run 3)");
  expect_error(viewer.ask("/api/trace?trace=trace.dio%20(run%202)"), 404, "no trace");
}

TEST_F(Viewing, FollowsATraceFromEmptyToEnded) {
  const TraceInfo info = make_info();
  auto writer = must(store::TraceWriter::create({.path = folder / "trace.dio"}, info));
  const Viewer viewer = view();
  const auto expect_state = [&](uint64_t events, const std::string& growing) {
    const Fields state = viewer.ask("/api/trace?trace=trace.dio").good();
    expect_fields(state, {{"events", std::to_string(events)}, {"growing", growing}});
    EXPECT_LT(std::stoll(state.at("from")), std::stoll(state.at("to")));
    EXPECT_EQ(viewer.post("/api/aggregate", query(R"("limit":1)")).good()["total.count"],
              events == 0 ? "" : std::to_string(events));
    const Fields report = viewer.ask("/api/report?trace=trace.dio").good();
    EXPECT_EQ(number(report, "events"), events);
    EXPECT_NE(report.at("complete"), growing);
  };
  expect_state(0, "true");
  append_events(writer, all);
  expect_state(5, "true");
  must(writer.finish(info, {}));
  expect_state(5, "false");
}

TEST_F(Viewing, RefusesStrangers) {
  const Viewer viewer = view();
  EXPECT_THAT(viewer.token, testing::MatchesRegex("[0-9a-f]{32}"));
  for (const char* route : {"/", "/api/traces", "/api/trace?trace=trace.dio", "/api/report?trace=trace.dio", "/x"}) {
    expect_error(viewer.knock(route), 401, "token");
  }
  expect_error(viewer.knock("/api/events", {"-d", query(R"("limit":1)")}), 401, "token");
  for (const std::string& token : {view().token, viewer.token.substr(1), viewer.token + "0", std::string()}) {
    expect_error(viewer.knock("/?token=" + token, {"-H", "Authorization: Bearer " + token}), 401, "token");
  }
  for (const char* host :
       {"Host: evil.example", "Host: localhost.evil.example:80", "Host: 127.0.0.1:80@evil", "Host:"}) {
    expect_error(viewer.ask("/api/traces", {"-H", host}), 403, "foreign host");
  }
  for (const char* origin : {"Origin: http://evil.example", "Origin: null", "Origin: http://127.0.0.1:1"}) {
    expect_error(viewer.ask("/api/traces", {"-H", origin}), 403, "foreign origin");
  }
  EXPECT_EQ(viewer.ask("/api/traces", {"-H", "Host: localhost:9", "-H", "Origin: http://localhost:9"}).status, 200);
}

TEST_F(Viewing, RefusesBadQueriesWithTheReason) {
  const Viewer viewer = view();
  for (const auto& [body, reason] :
       Fields{{"", "not JSON"},
              {std::string(100'000, '['), "not JSON"},
              {"[]", "an object"},
              {"{}", "lacks 'trace'"},
              {query(R"("grup":[])"), "'grup' is not a key"},
              {query(R"("limit":1,"limit":2)"), "twice"},
              {query(R"("group":"call")"), "a list"},
              {query(R"("group":["colour"])"), "'colour' is not"},
              {query(R"("limit":-1)"), "whole number"},
              {query(R"("limit":1001)"), "at most 1000"},
              {query(R"("percentiles":1)"), "true or false"},
              {query(R"("selection":{"from":0.5})"), "whole number"},
              {query(R"("selection":{"to":9223372036854775807})"), "whole number"},
              {query(R"("selection":{"path_within":"\\"})"), "backslash"},
              {query(R"("selection":{"where":[{"field":"pid","values":[1]}]})"), "a string"},
              {query(R"("order":"p99_ns")"), "set percentiles"},
              {query(R"("path_depth":1,"first":true)"), "only sums"},
              {query(R"("selection":{"waited":"godot"})"), "choose from cpu"},
              {query(R"("selection":{"file":[{"field":"pid","values":[]}]})"), "not a file's"},
              {query(R"("selection":{"except":[{"group":["pid"],"keys":[["1","2"]]}]})"), "do not fit"},
              {query(R"("selection":{"from":0,"to":2001},"bucket_ns":1)"), "time buckets"}}) {
    SCOPED_TRACE(body.substr(0, 100));
    expect_error(viewer.post("/api/aggregate", body), 400, reason);
  }
  expect_error(viewer.post("/api/events", query(R"("after":"7")")), 400, "not a cursor");
  expect_error(viewer.post("/api/explain", query(R"("sequence":6)")), 400, "no event 6");
  expect_error(viewer.post("/api/devices", query(R"("from":0,"to":2001,"bucket_ns":1)")), 400, "time buckets");
  expect_error(viewer.post("/api/flame", query(R"("by":"path")")), 400, "time, bytes, calls");
  expect_error(viewer.post("/api/compare", query(R"("by":"path")")), 400, "lacks 'with'");
  expect_error(viewer.post("/api/compare", query(R"("with":"gone")")), 404, "no trace 'gone'");
  expect_error(viewer.ask("/api/trace"), 400, "'trace' is missing");
  expect_error(viewer.ask("/api/nothing"), 404, "no such route");
  expect_error(viewer.ask("/api/events"), 405, "use POST");
  expect_error(viewer.ask("/api/events", {"-X", "POST"}), 411, "no length");
  expect_error(viewer.ask("/api/trace?trace=" + std::string(9000, 'a')), 414, "too long");
  expect_error(viewer.post("/api/events", "x", {"-H", "Content-Encoding: gzip"}), 415, "compressed");
  expect_error(viewer.ask("/api/events", {"-F", "a=b"}), 415, "in parts");
}

TEST_F(Viewing, HoldsQueriesToTheirSizeLimit) {
  const Viewer viewer = view();
  std::string largest = query(R"("limit":1)");
  largest.resize(viewer::kMaxQueryBytes, ' ');
  for (const Words& framing : {Words{}, Words{"-H", "Transfer-Encoding: chunked"}}) {
    EXPECT_EQ(viewer.post("/api/events", largest, framing).status, 200);
    expect_error(viewer.post("/api/events", largest + ' ', framing), 413, "at most 256 KiB");
  }
  expect_error(viewer.post("/api/events", "", {"-H", "Content-Length: 99999999999"}), 413, "too large");
}

TEST_F(Viewing, ABackendsFailureIsABadGatewayAndCtrlCDoesNotWaitForIt) {
  std::atomic<int> status = 404;  // 0 for no answer
  const FaultServer backend([&](Peer& peer, size_t) {
    if (status == 404) peer.reply(404, R"({"error":{"type":"index_not_found_exception"}})");
    if (status == 500) peer.reply(500, "hunter2 " + peer.request().header("authorization"));
    if (status == 401)
      peer.reply(401, R"({"error":{"type":"security_exception","reason":"unable to authenticate user [some-user]"}})");
  });
  Viewer viewer = view({"--es", "http://some-user:hunter2@" + backend.port().authority()});
  status = 401;
  const Answer failed = viewer.ask("/api/traces");
  expect_error(failed, 502, "refuses the viewer's credentials");
  expect_no_login(failed.head + failed.body);

  status = 500;
  const Answer echoed = viewer.ask("/api/traces");
  expect_error(echoed, 502, "HTTP 500");
  expect_no_login(echoed.body);

  status = 0;
  const size_t answered = backend.requests().size();
  const Process waiting({"curl", "-qs", "--noproxy", "*",
                         "http://127.0.0.1:" + viewer.port + "/api/report?trace=a&token=" + viewer.token});
  ASSERT_TRUE(eventually([&] { return backend.requests().size() > answered; }));
  viewer.process.signal(SIGINT);
  EXPECT_EQ(viewer.process.wait().status, 0);
}

TEST_F(Viewing, GivesTheBrowserItsTokenInAPrivateFile) {
  put_file(folder / "browser", "#!/bin/sh\necho \"$*$DIO_ES_PASSWORD\" >given.tmp && mv given.tmp given\n");
  chmod((folder / "browser").c_str(), 0700);
  const Words desktop = {"DISPLAY=:7", "SUDO_UID=", "BROWSER=./absent:./browser --new %s",
                         "XDG_RUNTIME_DIR=" + folder.path(), "DIO_ES_PASSWORD=hunter2"};
  // A viewer answers only after it has written the file, if it is going to.
  const auto writes_a_file = [&](const Words& words, const Words& environment) {
    const Viewer viewer = view(words, desktop + environment);
    viewer.ask("/api/traces").good();
    return run({"grep", "-rq", viewer.token, folder.path()}).status == 0;
  };
  EXPECT_FALSE(writes_a_file({"--headless"}, {}));
  EXPECT_FALSE(writes_a_file({}, {"DISPLAY="}));
  if (geteuid() == 0) {
    EXPECT_FALSE(writes_a_file({}, {"SUDO_UID=1000", "SUDO_GID=1000"}));
  }

  Viewer viewer = view({}, desktop);
  ASSERT_TRUE(eventually([&] { return std::filesystem::exists(folder / "given"); }));
  const std::string given = lines_of(get_file(folder / "given")).at(0);
  ASSERT_THAT(given,
              testing::AllOf(testing::StartsWith("--new /"), testing::EndsWith(".html"), Not(HasSubstr(viewer.token))));
  const std::string redirect = given.substr(given.find('/'));
  EXPECT_EQ(mode_of(redirect), std::filesystem::perms{0600});
  EXPECT_THAT(get_file(redirect), HasSubstr("url=" + lines_of(viewer.process.out()).at(0)));
  viewer.process.signal(SIGTERM);
  EXPECT_EQ(viewer.process.wait().status, 0);
  EXPECT_FALSE(std::filesystem::exists(redirect));
}

TEST_F(Viewing, SaysWhyItCannotStart) {
  expect_refusal(dio({"view", "trace.dio", "missing.dio"}), 1, "missing.dio", "");
  expect_refusal(dio({"view", "--port", "65536"}), 1, "not a port", "65535");
  expect_refusal(dio({"view", "--port", view().port}), 1, "already in use", "--port");
  expect_refusal(dio({"view", "trace.dio", "name", "--es", "http://" + Port().authority()}), 1, "both", "fetch");
}

// Tells how its one file's reports were made.
struct WatchedProvider : viewer::TraceProvider {
  bool remote() const override { return false; }
  Result<std::vector<viewer::TraceListing>> list() override { return std::vector<viewer::TraceListing>(); }
  Result<std::shared_ptr<explore::Explorer>> open(const std::string& name) override {
    return std::shared_ptr(must(explore::open_file(name)));
  }
  Result<Report> report(const std::string& name) override {
    ++reports;
    niceness = getpriority(PRIO_PROCESS, 0);
    return make_report(*must(open_trace(name)));
  }

  std::atomic<int> reports = 0;
  std::atomic<int> niceness = 0;
};

TEST_F(Viewing, MakesOneReportForAllWhoAskAndAtTheLowestPriority) {
  WatchedProvider provider;
  viewer::Routes routes(provider);
  const auto ask = [&] {
    EXPECT_THAT(routes.ask(*viewer::Routes::find("/api/report"), folder / "trace.dio").json, HasSubstr("bad-fd"));
  };
  std::vector<std::jthread> askers(4);
  for (std::jthread& asker : askers) asker = std::jthread(ask);
  askers.clear();
  ask();
  EXPECT_EQ(provider.reports, 1);
  EXPECT_EQ(provider.niceness, 19);
}

TEST_F(Viewing, AnHtmlReportHoldsAllThatItShowsAndStillGates) {
  ASSERT_EQ(dio({"report", "--html", "page.html", "-e", "fsync"}).status, 0);
  const Finished finished = dio({"report", "--html", "page.html", "--fail-on", "error"});
  EXPECT_EQ(finished.status, 3);
  EXPECT_EQ(finished.out, dio({"report"}).out);
  EXPECT_EQ(mode_of(folder / "page.html"), std::filesystem::perms{0600});
  const Fields snapshot = snapshot_in(folder / "page.html");
  expect_fields(snapshot, {{"trace.events", "5"},
                           {"report.findings.0.id", "bad-fd"},
                           {"evidence.5", lines_of(dio({"show"}).out).at(4)},
                           {"activity.total.count", "5"},
                           {"activity.rows.0.key.0", "read"},
                           {"threads.rows.1.key.0", "</script>"},
                           {"calls.rows.0.key.0", "write"},
                           {"files.rows.1.key.0", "/d/log"}});
  EXPECT_EQ(unescape_name(snapshot.at("files.rows.0.key.0")), kHostile);
  EXPECT_FALSE(snapshot.contains("files.rows.2.key.0"));
}

TEST_F(Viewing, AnHtmlReportChartsOnlyWhatTheFiltersLeave) {
  ASSERT_EQ(dio({"report", "--json", "--html", "page.html", "-e", "read"}).status, 0);
  expect_fields(snapshot_in(folder / "page.html"), {{"report.events", "3"},
                                                    {"activity.total.count", "3"},
                                                    {"calls.total.count", "3"},
                                                    {"trace.trace.filter", "-e read"},
                                                    {"trace.from", "1000"},
                                                    {"activity.bucket_ns", "20"}});
  ASSERT_EQ(dio({"report", "--html", "page.html", "-e", "fsync"}).status, 0);
  EXPECT_EQ(snapshot_in(folder / "page.html").at("trace.events"), "0");
}

TEST_F(Viewing, AnHtmlReportReplacesNoOtherKindOfFile) {
  const std::string before = get_file(folder / "trace.dio");
  put_file(folder / "other", before);
  std::filesystem::create_symlink("trace.dio", folder / "link");
  expect_refusal(dio({"report", "--html", "./trace.dio"}), 1, "is not a page", "another file");
  put_file(folder / "index.html", "<!doctype html><title>Mine</title>");
  expect_refusal(dio({"report", "--html", "index.html"}), 1, "is not a page", "another file");
  expect_refusal(dio({"report", "--html", "other"}), 1, "is not a page", "another file");
  expect_refusal(dio({"report", "--html", "link"}), 1, "a symbolic link", "another file");
  expect_refusal(dio({"report", "--html", "nowhere/page.html"}), 1, "cannot write nowhere/page.html", "directory");
  EXPECT_EQ(get_file(folder / "trace.dio"), before);
  EXPECT_EQ(get_file(folder / "other"), before);
}

}  // namespace
}  // namespace dio::test
