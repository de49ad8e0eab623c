// Names, and exporting to a backend that is down or refuses.
#include <climits>

#include "elastic/catalog/catalog.h"
#include "elastic/export/export.h"
#include "support/checks.h"
#include "support/servers/bulk_store.h"
#include "support/servers/fault_server.h"
#include "support/traces/synthetic.h"

namespace dio::elastic {
namespace {

using namespace std::chrono_literals;
using test::failure;
using test::must;
using testing::AllOf;
using testing::HasSubstr;

TEST(TraceName, IsRefusedWithOneThatWouldDo) {
  EXPECT_THAT(failure(check_trace_name("My Run:10/00")), AllOf(HasSubstr("lower-case"), HasSubstr("my-run-10-00")));
  EXPECT_FALSE(check_trace_name(""));
  EXPECT_FALSE(check_trace_name(std::string(kMaxTraceNameLength + 1, 'a')));
  EXPECT_FALSE(check_export({.client = {.urls = {"127.0.0.1:1"}}, .name = "a,b"}));
  EXPECT_TRUE(check_trace_name(legal_trace_name(std::string(300, 'A'))));
  test::EventMaker maker;
  for (int i = 0; i < 500; ++i) EXPECT_TRUE(check_trace_name(legal_trace_name(maker.random_name())));
}

TEST(DocumentId, AscendsWithTheSequence) {
  std::string last;
  std::string id;
  for (const uint64_t sequence : {1ULL, 9ULL, 10ULL, 100ULL, (1ULL << 53) - 1}) {
    make_document_id(id, "0123456789abcdef0123456789abcdef", sequence);
    EXPECT_LT(std::exchange(last, id), id);
  }
}

TEST(Catalog, WaitsForItsShardToStart) {
  const test::FaultServer server([](test::Peer& peer, size_t number) {
    if (number < 2) return peer.reply(503, test::error_json(503, "no_shard_available_action_exception", "recovering"));
    peer.reply(404, R"({"found":false})");
  });
  bulk::Client client = must(bulk::Client::open({.urls = {server.url()}}));
  EXPECT_FALSE(must(Catalog(client).get("a")));
}

class Outage : public testing::Test {
 protected:
  Outage() {
    options.client.first_backoff = options.client.max_backoff = 1ms;
    options.client.on_notice = [this](const Error& error) { notices += error.message() + "\n"; };
    test::append_events(writer, events, 10);
  }

  void end_recording() { must(writer.finish(info, {})); }

  // A server with no index yet, whose bulk API is `bulk`.
  static void serve(test::Peer& peer, const std::function<void()>& bulk) {
    if (peer.request().target.starts_with("/_bulk")) {
      bulk();
    } else if (peer.request().method == "GET") {
      peer.reply(404, test::error_json(404, "index_not_found_exception", "no such index"));
    } else {
      peer.reply(200, "{}");
    }
  }

  test::TempDir folder;
  test::EventMaker maker;
  std::vector<Event> events = maker.random_events(30);
  TraceInfo info = test::make_info();
  ExportOptions options{.path = folder / "trace.dio"};
  store::TraceWriter writer = must(store::TraceWriter::create({.path = options.path, .keep = kMiB}, info));
  test::Port closed;
  test::BulkStore stored;
  std::string notices;
};

TEST_F(Outage, FailsAPlainExportAtOnce) {
  end_recording();
  options.client.urls = {closed.authority()};
  options.client.deadline = 0ms;
  must(check_export(options));
  EXPECT_THAT(failure(export_trace(options)), AllOf(HasSubstr(closed.authority()), HasSubstr("30 events left")));
  EXPECT_THAT(notices, testing::Not(HasSubstr("trying again")));
}

TEST_F(Outage, IsWaitedOutUntilTheRecordingEnds) {
  options.client.urls = {closed.authority()};
  options.client.deadline = 1ms;
  int ticks = 0;
  options.on_progress = [&](const Progress&) {
    if (++ticks == 4) end_recording();
  };
  EXPECT_THAT(failure(export_trace(options)), HasSubstr("30 events left"));
  EXPECT_GE(ticks, 4);
  EXPECT_THAT(notices, testing::ContainsRegex("trying again"));
  EXPECT_EQ(notices.find("trying again"), notices.rfind("trying again"));
}

TEST_F(Outage, CountsAgainstTheDeadlineOnlyAfterTheRecording) {
  const test::FaultServer server([](test::Peer& peer, size_t) { serve(peer, [&] { peer.reply(503, "{}"); }); });
  options.client.urls = {server.url()};
  options.client.deadline = options.client.batch_age = 1ms;
  int ticks = 0;
  options.on_progress = [&](const Progress&) {
    if (++ticks == 5) end_recording();
  };
  EXPECT_THAT(failure(export_trace(options)), AllOf(HasSubstr("gave up"), HasSubstr("30 events left")));
  EXPECT_GE(ticks, 5);
}

TEST_F(Outage, OfTheCatalogAtTheEndIsWaitedOutOrTold) {
  end_recording();
  std::atomic<int> refusals_left = 2;
  std::atomic<bool> noted = false;
  const test::FaultServer server([&](test::Peer& peer, size_t) {
    if (peer.request().target.starts_with("/dio-traces/_doc/") &&
        peer.body().find(R"("complete")") != std::string::npos) {
      noted = --refusals_left < 0;
      return peer.reply(noted ? 200 : 429, "{}");
    }
    serve(peer, [&] { stored.serve(peer); });
  });
  options.client.urls = {server.url()};
  must(export_trace(options));
  EXPECT_TRUE(noted);
  EXPECT_THAT(notices, HasSubstr("trying again"));
  refusals_left = INT_MAX;
  options.client.deadline = 10ms;
  EXPECT_THAT(failure(export_trace(options)), HasSubstr("as complete in dio-traces"));
}

TEST_F(Outage, ARefusalAtAnyStepIsWaitedOutOnceTheCredentialsHaveWorked) {
  end_recording();
  // What a node says while it starts, and what AWS says when it throttles.
  for (const auto& refusal : {std::pair{401, test::error_json(401, "security_exception", "unable to authenticate")},
                              {403, R"({"message":"Request throttled due to too many requests"})"}}) {
    std::mutex mutex;
    std::map<std::string, int> asked;
    std::string last_entry;
    const test::FaultServer server([&](test::Peer& peer, size_t number) {
      const std::scoped_lock lock(mutex);
      const std::string& target = peer.request().target;
      const bool is_entry = target.starts_with("/dio-traces/_doc/");
      const bool lookup = target.starts_with("/dio-events-") && target.ends_with("_mapping");
      if (number > 0 && !lookup && ++asked[target] <= 3) return peer.reply(refusal.first, refusal.second);
      if (is_entry) last_entry = peer.body();
      serve(peer, [&] { stored.serve(peer); });
    });
    options.client.urls = {server.url()};
    notices.clear();
    EXPECT_EQ(must(export_trace(options)).delivered, 30U);
    EXPECT_THAT(notices, AllOf(HasSubstr("cannot index documents"), HasSubstr(std::to_string(refusal.first))));
    const std::scoped_lock lock(mutex);
    EXPECT_THAT(last_entry, HasSubstr(R"("state":"complete")"));
  }
}

TEST_F(Outage, LeavesAnEntryForTheFirstIndexIfTheSecondCannotBeMade) {
  end_recording();
  const test::FaultServer server([&](test::Peer& peer, size_t) {
    const test::HttpRequest& request = peer.request();
    if (request.target.starts_with("/dio-traces/_doc/")) test::put_file(folder / "entry", peer.body());
    if (request.method != "PUT" || !request.target.starts_with("/dio-rollups-")) return serve(peer, [] {});
    peer.reply(400, test::error_json(400, "validation_exception", "maximum shards open"));
  });
  options.client.urls = {server.url()};
  EXPECT_THAT(failure(export_trace(options)), HasSubstr("maximum shards"));
  EXPECT_THAT(test::get_file(folder / "entry"), AllOf(HasSubstr(R"("state":"stopped")"), HasSubstr(info.id)));
}

// With these timeouts, only a cancellation ends the wait.
TEST_F(Outage, CanBeCancelledAtEachRequestThatIsNeverAnswered) {
  end_recording();
  options.client.request_timeout = 1h;
  for (const char* unanswered : {"/_mapping", "/dio-rollups-", "/_component_template", "/_bulk", "/_refresh"}) {
    std::atomic<bool> reached = false;
    const test::FaultServer server([&](test::Peer& peer, size_t) {
      if (peer.request().target.find(unanswered) == std::string::npos) return serve(peer, [&] { stored.serve(peer); });
      reached = true;
    });
    options.client.urls = {server.url()};
    options.cancelled = [&] { return reached.load(); };
    EXPECT_TRUE(must(export_trace(options)).cancelled) << unanswered;
  }
}

TEST_F(Outage, CanBeCancelled) {
  options.client.urls = {closed.authority()};
  options.cancelled = [&] { return !notices.empty(); };
  const Progress progress = must(export_trace(options));
  EXPECT_TRUE(progress.cancelled);
  EXPECT_EQ(progress.backlog(), 30U);
}

TEST_F(Outage, CountsWhatAFlightRecorderOverwroteMeanwhile) {
  const test::FaultServer server([&](test::Peer& peer, size_t number) {
    if (number < 3) {
      peer.reply(503, "{}");
    } else {
      serve(peer, [&] { stored.serve(peer); });
    }
  });
  options.client.urls = {server.url()};
  options.keep = [](const Event& event) { return event.sequence % 100 == 0; };
  // The lap happens after the first blocks were listed.
  options.on_progress = [&, lapped = false](const Progress&) mutable {
    if (lapped) return;
    if (server.requests().size() <= 3) {
      while (writer.events() < 60'000) {
        events = maker.random_events(5000);
        test::append_events(writer, events);
      }
    } else {
      end_recording();
      lapped = true;
    }
  };
  const Progress progress = must(export_trace(options));
  EXPECT_EQ(progress.in_trace, writer.events());
  EXPECT_GT(progress.overwritten, 0U);
  // The file's last trim can cut events that were shipped before it.
  EXPECT_LE(progress.overwritten, must(TraceReader::open(options.path)).health().lost[Loss::overwritten]);
  EXPECT_EQ(progress.backlog(), 0U);
  EXPECT_EQ(progress.delivered + progress.rollups, stored.size());
}

TEST_F(Outage, RefusedCredentialsAreFoundBeforeTracing) {
  const test::FaultServer server(
      [](test::Peer& peer, size_t) { peer.reply(401, test::error_json(401, "security_exception", "who?")); });
  options.client.urls = {server.url()};
  EXPECT_THAT(failure(check_export(options)), HasSubstr("401"));
}

}  // namespace
}  // namespace dio::elastic
