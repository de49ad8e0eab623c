// What a flight recorder and its snapshots hold, when the blocks of several CPUs overlap in time.
#include <future>

#include "store/snapshot.h"
#include "support/checks.h"
#include "support/files.h"
#include "support/traces/synthetic.h"

namespace dio::test {
namespace {

// Call N begins at microsecond N and returns N. One in ten is on a quiet CPU, whose blocks fill slowly.
class Window : public testing::Test {
 protected:
  static int64_t time_of(int64_t call) { return kSomeTime + call * 1000; }

  void record(int64_t calls) {
    for (const int64_t end = made + calls; made < end; ++made) {
      std::vector<Event>& cpu = cpus[made % 10 == 0 ? 1 : 0];
      cpu.push_back(model);
      cpu.back().ret = made;
      cpu.back().time_ns = time_of(made);
      cpu.back().flags |= Event::kHasOffset;
      cpu.back().offset = make.below(UINT64_MAX);  // which does not compress
      if (cpu.size() == 2000) flush(cpu);
    }
  }

  void flush(std::vector<Event>& cpu) {
    if (!cpu.empty()) must(writer.append(seal(cpu), {}));
    cpu.clear();
  }

  void flush() {
    for (std::vector<Event>& cpu : cpus) flush(cpu);
  }

  static void expect_unbroken(const TraceReader& reader, int64_t end) {
    const TraceHealth health = reader.health();
    EXPECT_TRUE(health.complete());
    EXPECT_GT(health.events, 50'000U);
    int64_t next = end - static_cast<int64_t>(health.events);
    EXPECT_EQ(health.lost[Loss::overwritten], next);
    must(reader.each_in_time_order([&](const Event& event) { return event.ret == next++; }));
    EXPECT_EQ(next, end);
  }

  TempDir folder;
  EventMaker make;
  Event model = make.call("read", 0, nullptr, 0);
  TraceInfo info = make_info();
  store::TraceWriter writer = must(store::TraceWriter::create({.path = folder / "trace", .keep = kMiB}, info));
  std::array<std::vector<Event>, 2> cpus;
  int64_t made = 0;
};

TEST_F(Window, IsUnbrokenOnceTrimmedAlsoForAReaderThatFollowed) {
  record(255'555);
  flush();
  TraceReader follower = must(TraceReader::open(folder / "trace"));
  must(writer.trim());
  must(writer.finish(info, {}));
  expect_unbroken(must(TraceReader::open(folder / "trace")), made);
  must(follower.refresh());
  expect_unbroken(follower, made);
}

TEST_F(Window, OfASnapshotIsUnbrokenWhileTheRecorderGoesOn) {
  record(255'555);
  const int64_t end = made;
  record(500);  // during the flush
  flush(cpus[1]);
  record(500);
  flush(cpus[0]);
  store::Window window = writer.pin(time_of(end - 1));
  auto laps = std::async(std::launch::async, [&] { record(300'000); });
  must(store::save_snapshot(std::move(window), {.output = {.path = folder / "snapshot"}}));
  laps.get();
  expect_unbroken(must(TraceReader::open(folder / "snapshot")), end);
}

TEST_F(Window, KeepsASlowCallThatBeganBeforeIt) {
  record(255'555);
  flush();
  std::vector<Event> slow{make.call("fsync", 0, nullptr, static_cast<uint64_t>(made) * 1000)};
  slow[0].time_ns = time_of(0);
  flush(slow);
  must(writer.trim());
  must(writer.finish(info, {}));
  std::string first;
  must(must(TraceReader::open(folder / "trace")).each_in_time_order([&](const Event& event) {
    first = event.call->name;
    return false;
  }));
  EXPECT_EQ(first, "fsync");
}

}  // namespace
}  // namespace dio::test
