// Reading a trace while it grows: each event once, in windows that add up, and saved as it was shown.
#include "analysis/live/activity.h"
#include "analysis/live/recent.h"
#include "analysis/summary/summary.h"
#include "growing.h"
#include "store/snapshot.h"

namespace dio::test {
namespace {

using live::Group;
using testing::ElementsAre;

using Following = Growing;

uint64_t count_from(const live::RecentTrace& trace, int64_t from_ns) {
  uint64_t count = 0;
  must(trace.each_batch(from_ns, {}, [&](const EventBatch& batch) { count += batch.events.size(); }));
  return count;
}

TEST_F(Following, ATailHandsOverEachEventOnceAndForgetsItsBlock) {
  live::Tail tail(open());
  uint64_t last = 0;
  for (int round = 0; round < 200; ++round) {
    for (int block = 0; block < round % 4; ++block) append(std::vector(3, ended_ago(0, "read", data)));
    for (bool more = true; more; more = tail.backlog() != 0) {
      must(tail.advance(2));
      for (const Block& block : tail.blocks()) {
        for (const Event& event : block.events()) ASSERT_EQ(event.sequence, ++last);
      }
    }
    EXPECT_LE(tail.reader().blocks().size(), 4U);
  }
  EXPECT_EQ(last, writer.events());
  EXPECT_EQ(tail.missed(), 0U);
  EXPECT_EQ(tail.reader().health().events, last);
  EXPECT_THAT(tail.reader().health().damage, ElementsAre());
}

class FollowingARecorder : public Growing {
 protected:
  FollowingARecorder() : Growing(kMiB) {}
};

TEST_F(FollowingARecorder, ATailCountsWhatWasOverwrittenBeforeIt) {
  live::Tail tail(open());
  uint64_t seen = 0;
  for (int block = 1; block <= 600; ++block) {
    std::vector events(1000, ended_ago(0, "read", data));
    for (Event& event : events) event.ret = static_cast<int64_t>(make.below(INT64_MAX));
    append(events);
    if (block > 100 && block < 400) continue;
    for (bool more = true; more; more = tail.backlog() != 0) {
      must(tail.advance(4));
      seen += tail.in_time_order().size();
    }
  }
  EXPECT_GT(tail.missed(), 0U);
  EXPECT_EQ(seen + tail.missed(), writer.events());
  const TraceHealth health = tail.reader().health();
  EXPECT_EQ(health.events + health.lost[Loss::overwritten], writer.events());
  EXPECT_THAT(health.damage, ElementsAre());
}

TEST_F(Following, OnlyACallOnStorageIsStuckAndEachIsNewOnce) {
  const Event sync = ended_ago(5 * kSecond, "fsync", data, 2 * kSecond);
  note_in_flight({ended_ago(0, "read", pipe, 9 * kSecond), sync});
  live::InFlight in_flight;
  must(in_flight.read(open()));
  EXPECT_EQ(in_flight.fresh().size(), 2U);
  ASSERT_EQ(in_flight.stuck().size(), 1U);
  EXPECT_EQ(in_flight.stuck()[0]->call, sync.call);
  EXPECT_GE(in_flight.age_ns(sync), 6 * kSecond);
  note_in_flight({sync});
  must(in_flight.read(open()));
  EXPECT_TRUE(in_flight.fresh().empty());
  must(writer.finish(info, {}));
  must(in_flight.read(open()));
  EXPECT_TRUE(in_flight.calls().empty());
}

TEST_F(Following, WindowsShareNoCallAndMissNoneThatComesLate) {
  live::RecentTrace trace(open());
  must(trace.refresh(30 * kSecond));
  std::vector<uint64_t> counts;
  const auto show = [&](int64_t lag_ns) {
    const int64_t from_ns = trace.until_ns();
    must(trace.refresh(lag_ns));
    counts.push_back(count_from(trace, from_ns));
  };
  append({ended_ago(29 * kSecond, "read", data, 600 * kSecond), ended_ago(19 * kSecond, "read", data)});
  show(20 * kSecond);
  append(std::vector(10, ended_ago(25 * kSecond, "read", data)));
  show(10 * kSecond);
  show(0);
  EXPECT_THAT(counts, ElementsAre(1, 11, 0));
  EXPECT_EQ(count_from(trace, trace.from_ns()), 12U);
}

TEST_F(Following, TheLastMinuteIsSavedWithItsCallsInFlightAndNoneTwice) {
  for (int block = 0; block < 40; ++block) append({ended_ago((300 - block) * kSecond, "read", data)});
  append({ended_ago(90 * kSecond, "read", data), ended_ago(10 * kSecond, "write", data)});
  const Event ends = ended_ago(2 * kSecond, "fdatasync", data, 2 * kSecond);
  const Event hangs = ended_ago(0, "fsync", data, 3 * kSecond);
  note_in_flight({ends, hangs});
  append({ends});
  live::RecentTrace trace(open());
  must(trace.refresh());
  EXPECT_GT(trace.first_block(), 20U);
  const store::SnapshotOptions options{
      .output = {.path = folder / "saved"}, .trigger = "why", .trigger_ns = hangs.time_ns};
  EXPECT_EQ(must(store::save_recent(path, trace.first_block(), trace.from_ns(), options)), 3U);

  const TraceReader saved = must(TraceReader::open(folder / "saved"));
  std::vector<std::string> calls;
  must(saved.each_in_time_order([&](const Event& event) {
    calls.push_back(std::string(event.call->name) + (event.has(Event::kUnfinished) ? " unfinished" : "") +
                    (event.sequence == saved.info().trigger_event ? " trigger" : ""));
    return true;
  }));
  EXPECT_THAT(calls, ElementsAre("write", "fdatasync", "fsync unfinished trigger"));
  EXPECT_TRUE(saved.health().complete());
  EXPECT_EQ(saved.health().lost[Loss::overwritten], 41U);
  EXPECT_EQ(store::trigger_of(folder / "saved"), "why");
}

TEST_F(Following, ActivityAgreesWithTheSummary) {
  append(make.random_events(5000));
  const auto source = source_of(open());
  const Summary summary = must(summarize(*source, {.top = SIZE_MAX}));
  live::Activity activity(std::array{Group::files, Group::directories, Group::processes, Group::threads, Group::calls});
  must(source->each_batch([&](size_t, const EventBatch& batch) { activity.add(batch); }));
  const auto sums = [](const auto& rows) {
    std::multiset<std::vector<uint64_t>> all;
    for (const auto& row : rows) {
      std::vector<uint64_t> figures{row.figures.max_ns};
      for (const auto member : stats::kSums) figures.push_back(row.figures.*member);
      all.insert(figures);
    }
    return all;
  };
  ASSERT_GT(summary.files.top.size(), 10U);
  EXPECT_EQ(sums(activity.rows(Group::files)), sums(summary.files.top));
  EXPECT_EQ(sums(activity.rows(Group::directories)), sums(summary.directories.top));
  EXPECT_EQ(sums(activity.rows(Group::processes)), sums(summary.processes.top));
  EXPECT_EQ(sums(activity.rows(Group::threads)), sums(summary.threads.top));
  EXPECT_EQ(sums(activity.rows(Group::calls)), sums(summary.calls));
}

}  // namespace
}  // namespace dio::test
