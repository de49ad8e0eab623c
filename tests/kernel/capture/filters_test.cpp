// Filters in the kernel, and that they agree with those of readers.
#include <sys/sendfile.h>

#include <cstdio>
#include <random>
#include <set>

#include "actions.h"
#include "base/clock.h"
#include "formats/text.h"
#include "model/waits.h"
#include "support/process.h"

namespace dio::test {
namespace {

using Filters = KernelTest;

// Calls of several kinds on names near a filter's, spelled in every way.
void wander(const std::string& root) {
  std::mt19937 random(1);
  const Strings steps = {"data", "data", "database", "dat", "skip", "f", "f", ".", "..", "", "later", "...", ".f"};
  const auto pick = [&] {
    std::string path = random() % 3 == 0 ? root + "/" : "./";
    for (auto count = 1 + random() % 4; count > 0; --count)
      path += steps[random() % steps.size()] + (count > 1 ? "/" : "");
    return path;
  };
  const Strings places = {root, root + "/data", root + "/data/skip", root + "/database"};
  std::array<int, 2> ends{};
  ok(pipe2(ends.data(), O_NONBLOCK));
  make_dirs({root + "/later"});
  for (int round = 0; round < 300; ++round) {
    const std::string& place = places[random() % places.size()];
    ok(chdir(place.c_str()));
    std::ignore = access(pick().c_str(), F_OK);
    // The flags contradict each other, so nothing changes wherever the paths lead.
    syscall(SYS_renameat2, AT_FDCWD, pick().c_str(), AT_FDCWD, pick().c_str(), RENAME_NOREPLACE | RENAME_EXCHANGE);
    const Fd directory(open(place.c_str(), O_PATH));
    syscall(SYS_faccessat, directory.get(), pick().c_str(), F_OK);
    const Fd file(create(place + "/f"));
    put(file.get());
    off_t start = 0;
    sendfile(ends[1], file.get(), &start, 1);
    put(ends[1]);
    fsync(-1);
  }
}

// All that an event says but its times and waits, which each tracer reads for itself.
std::string gist(Event event) {
  event.time_ns = 0;
  event.duration_ns = 0;
  while (has_waits(event)) event.args = event.args.first(event.args.size() - 1);
  std::string line;
  TextEncoder({}).append(line, event);
  return line;
}

void expect_agreement(const std::string& root, const Filter& filter) {
  make_dirs({root + "/data", root + "/data/skip", root + "/database"});
  Tracer filtered({.filter = filter});
  Tracer& whole = Tracer::shared();
  whole.collect();
  Child child([&] { wander(root); });
  for (Tracer* tracer : {&filtered, &whole}) must(tracer->recording().follow(child.pid()));
  child.go();
  ASSERT_EQ(child.wait(), 0);
  whole.await_targets();
  filtered.await_targets();

  std::multiset<std::string> expected;
  std::multiset<std::string> kept;
  size_t all = 0;
  whole.each_new_event([&](const Event& event) {
    ++all;
    if (filter.matches(event)) expected.insert(gist(event));
  });
  filtered.each_new_event([&](const Event& event) { kept.insert(gist(event)); });
  Strings differences;
  std::ranges::set_symmetric_difference(kept, expected, std::back_inserter(differences));
  EXPECT_THAT(differences, testing::IsEmpty());
  EXPECT_THAT(kept.size(), testing::AllOf(testing::Gt(100U), testing::Lt(all - 100)));
}

TEST_F(Filters, TreesWithAnExceptionAgreeWithReaders) {
  expect_agreement(dir.path(),
                   {.paths = {dir / "data", dir / "later", dir / "database/f"}, .excluded_paths = {dir / "data/skip"}});
}

TEST_F(Filters, ExclusionsAloneAndFailuresAgreeWithReaders) {
  expect_agreement(dir.path(), {.excluded_paths = {dir / "data"}, .failed_only = true});
}

TEST_F(Filters, TypesAndTheRootAgreeWithReaders) {
  expect_agreement(dir.path(), {.paths = {"/"}, .file_types = must(parse_file_types(Strings{"pipe,dir"}))});
}

TEST_F(Filters, APathMatchesWholeComponentsByTextOrByWhatWasOpened) {
  make_dirs({dir / "database", dir / "other"});
  ok(symlink("data", (dir / "way-in").c_str()));
  capture::Options options = tracing(std::string("openat,write,") + kRename);
  options.filter.paths = {dir / "data"};
  const auto events = Tracer(options).run([&] {
    ok(chdir(dir.path().c_str()));
    make_dirs({"data"});
    ok(symlink("../other", "data/way-out"));
    put(create("database/no"));
    put(create("way-in/opened"));
    put(create("data/way-out/named"));
    const int moving = create("other/moving");
    put(moving, 2);
    ok(rename("other/moving", "data/moved"));
    put(moving, 3);
    ok(rename("data/moved", "other/back"));
    put(moving, 4);
  });
  EXPECT_THAT(events.column("event.action"), ElementsAre("openat", "write", "openat", kRename, "write", kRename));
  EXPECT_THAT(events.column("file.path"), ElementsAre(dir / "data/opened", dir / "data/opened", dir / "other/named",
                                                      dir / "other/moving", dir / "data/moved", dir / "data/moved"));
}

TEST_F(Filters, MinLatencyKeepsTheSlowCalls) {
  capture::Options options = tracing("read");
  options.filter.min_latency_ns = 50 * kMillisecond;
  std::array<int, 2> ends{};
  ok(pipe(ends.data()));
  const std::array<Fd, 2> owned = {Fd(ends[0]), Fd(ends[1])};
  put(ends[1], 100);
  Tracer tracer(options);
  const auto child = tracer.start([&] {
    std::array<char, 2> bytes{};
    for (int count = 0; count < 100; ++count) ok(read(ends[0], bytes.data(), 1));
    ok(read(ends[0], bytes.data(), 2));
  });
  ASSERT_TRUE(eventually([&] { return is_blocked_in(child->pid(), SYS_read); }));
  usleep(60'000);
  put(ends[1], 2);
  child->wait();
  const Documents reads = tracer.collect();
  EXPECT_EQ(reads.where("dio.size", "2").size(), 1U);
  EXPECT_LT(reads.size(), 50U);
  for (const Document& read : reads) EXPECT_GE(read.number("event.duration"), 50 * kMillisecond);
}

TEST_F(Filters, NoRecordOfAFilteredCallReachesARing) {
  const auto ring_bytes = [&](capture::Options options) {
    options.waits = false;  // threads' times go through the rings too
    const TempDir root;
    make_dirs({root / "data", root / "data/skip", root / "database"});
    Tracer tracer(options);
    tracer.run([&] { wander(root.path()); });
    must(tracer.recording().finish({}, ""));
    return tracer.recording().info().ring_bytes;
  };
  EXPECT_EQ(ring_bytes({.filter = {.paths = {"/no/such/place"}}}), 0U);
  EXPECT_EQ(ring_bytes(tracing("mknodat")), 0U);
  EXPECT_GT(ring_bytes(tracing("fsync")), 300U * 64);
}

}  // namespace
}  // namespace dio::test
