// Writing traces and reading them back.
#include <algorithm>
#include <filesystem>
#include <tuple>

#include "store/block_builder.h"
#include "support/checks.h"
#include "support/files.h"
#include "support/traces/synthetic.h"

namespace dio::test {
namespace {

using store::TraceWriter;
using testing::HasSubstr;

struct Trace : testing::Test {
  TempDir folder;
  std::string path = folder / "trace.dio";
  TraceInfo info = make_info();
  EventMaker make;
};

TEST_F(Trace, KeepsEveryFieldOfItsEventsAndItsInfo) {
  info.targets = "-p 1";
  info.filter = "-Z";
  info.stop_reason = "full";
  info.end_ns = kSomeTime + 1;
  info.exit_status = 0;
  info.ring_bytes = UINT64_MAX;
  Losses lost;
  lost[Loss::ring_full] = 7;
  for (const size_t per_block : {1, 37, 3000}) {
    auto events = make.random_events(3000);
    write_trace(path, events, per_block, lost, info);
    const auto reader = must(TraceReader::open(path));
    EXPECT_EQ(dump(reader), dump(events));
    EXPECT_EQ(reader.info(), info);
    EXPECT_TRUE(reader.health().complete());
    EXPECT_EQ(reader.health().events, 3000);
    EXPECT_EQ(reader.health().lost, lost);
  }
}

TEST_F(Trace, KeepsSequencesWhenAsked) {
  auto events = make.random_events(100);
  store::BlockBuilder builder(true);
  for (Event& event : events) {
    event.sequence = 1 + make.below(uint64_t{1} << 52);
    builder.add(event);
  }
  auto writer = must(TraceWriter::create({.path = path}, info));
  must(writer.append(builder.seal(), {}));
  EXPECT_EQ(dump(must(TraceReader::open(path))), dump(events));
}

// Every block spans the whole time, and 1,100 open blocks are more than the reader holds at once.
TEST_F(Trace, ReadsInTimeOrderHoweverBlocksOverlap) {
  for (const size_t per_block : {500, 3}) {
    auto events = make.random_events(3300);
    for (size_t at = 0; at < events.size(); at += per_block) events[at].time_ns = kSomeTime;
    write_trace(path, events, per_block);
    std::ranges::sort(events, {}, [](const Event& event) { return std::pair(event.time_ns, event.sequence); });
    std::vector<std::string> seen;
    const auto reader = must(TraceReader::open(path));
    must(reader.each_in_time_order([&](const Event& event) {
      seen.push_back(dump({&event, 1})[0]);
      return true;
    }));
    EXPECT_EQ(seen, dump(events));
    int visits = 0;
    must(reader.each_in_time_order([&](const Event&) { return ++visits < 5; }));
    EXPECT_EQ(visits, 5);
  }
}

// The first has a long call now and then, and the second all its blocks open at once.
TEST_F(Trace, ReadsLargeBlocksInTimeOrderThroughPackedPieces) {
  constexpr size_t kPerBlock = 2500;
  const auto pool = make.random_events(500);
  for (const size_t cpus : {1, 45}) {
    std::vector<Event> events(std::max<size_t>(cpus, 8) * kPerBlock);
    for (size_t at = 0; at < events.size(); ++at) {
      const size_t turn = cpus == 1 ? at : at % kPerBlock * cpus + at / kPerBlock;
      events[at] = pool[make.below(pool.size())];
      events[at].time_ns =
          kSomeTime + static_cast<int64_t>(at % 7 == 0 && cpus == 1 ? make.below(100) : 100 + turn + make.below(50));
    }
    write_trace(path, events, kPerBlock);
    std::ranges::sort(events, {}, [](const Event& event) { return std::pair(event.time_ns, event.sequence); });
    size_t seen = 0;
    must(must(TraceReader::open(path)).each_in_time_order([&](const Event& event) {
      const bool is_right =
          event.sequence == events[seen].sequence && (seen % 11 != 0 || dump({&event, 1}) == dump({&events[seen], 1}));
      seen += is_right ? 1 : 0;
      return is_right;
    }));
    EXPECT_EQ(seen, events.size()) << cpus;
  }
}

// Once each block has given its first event the file is emptied, so only the blocks that are held give their second.
TEST_F(Trace, HoldsOnlySoManyOverlappingBlocks) {
  const auto count_held = [&](size_t blocks) {
    std::vector<Event> events;
    for (size_t made = 0; made < 2 * blocks; ++made) {
      events.push_back(make.call("read", 1));
      events.back().time_ns = kSomeTime + static_cast<int64_t>(made / 2 + made % 2 * blocks);
    }
    write_trace(path, events, 2);
    size_t seen = 0;
    must(must(TraceReader::open(path)).each_in_time_order([&](const Event&) {
      if (++seen == blocks) put_file(path, "");
      return true;
    }));
    return seen - blocks;
  };
  EXPECT_EQ(count_held(1000), 1000);
  EXPECT_LE(count_held(3000), 1025);
}

TEST_F(Trace, ReadsWhileItGrows) {
  auto events = make.random_events(200);
  auto writer = must(TraceWriter::create({.path = path}, info));
  auto reader = must(TraceReader::open(path));
  for (size_t done = 0; done < events.size(); done += 50) {
    append_events(writer, std::span(events).subspan(done, 50), 20);
    must(writer.append(seal(std::span(events).first(3), store::BlockKind::in_flight), {}));
    must(reader.refresh());
    EXPECT_EQ(dump(reader), dump(std::span(events).first(done + 50)));
    EXPECT_TRUE(reader.health().recording);
    EXPECT_THAT(reader.health().damage, testing::IsEmpty());
  }
  Block running;
  must(reader.read_in_flight(running));
  EXPECT_EQ(running.events().size(), 3);
  EXPECT_THAT(failure(TraceWriter::create({.path = path}, info)), HasSubstr("another recording"));
  must(writer.finish(info, {}));
  must(reader.refresh());
  EXPECT_TRUE(reader.health().complete());
  EXPECT_EQ(reader.health().events, 200);
}

TEST_F(Trace, AFlightRecorderHoldsItsNewestPartForAReaderThatFollowsOrLags) {
  const auto pool = make.random_events(1000);
  auto writer = must(TraceWriter::create({.path = path, .keep = kMiB}, info));
  auto follower = must(TraceReader::open(path));
  auto laggard = must(TraceReader::open(path));
  const auto check = [&](TraceReader& reader) {
    must(reader.refresh());
    const TraceHealth health = reader.health();
    ASSERT_THAT(health.damage, testing::IsEmpty());
    ASSERT_EQ(health.events + health.lost[Loss::overwritten], writer.events());
    ASSERT_EQ(health.events, must(TraceReader::open(path)).health().events);
    Block block;
    must(reader.read(reader.blocks().front(), block));
    ASSERT_FALSE(block.events().empty());
    ASSERT_EQ(block.events().front().sequence, health.lost[Loss::overwritten] + 1);
  };
  for (int round = 0; round < 200; ++round) {
    must(writer.append(seal(std::span(pool).first(1 + make.below(1000))), {}));
    ASSERT_LE(std::filesystem::file_size(path), kMiB);
    ASSERT_NO_FATAL_FAILURE(check(follower));
    if (round % 100 == 0) check(laggard);
  }
  ASSERT_GT(follower.health().lost[Loss::overwritten], follower.health().events);
  // All that it listed has been overwritten since.
  EXPECT_THAT(dump(laggard), testing::IsEmpty());
  EXPECT_EQ(laggard.health().events, 0);
  check(laggard);
  must(writer.finish(info, {}));
  check(follower);
  EXPECT_TRUE(follower.health().complete());
  EXPECT_LE(std::filesystem::file_size(path), kMiB);
}

TEST_F(Trace, StopsAtItsSizeLimitAndCountsWhatItRefused) {
  const auto block = seal(make.random_events(1000));
  auto writer = must(TraceWriter::create({.path = path, .max_size = kMiB}, info));
  for (int round = 0; round < 99; ++round) std::ignore = writer.append(block, {});
  EXPECT_THAT(failure(writer.append(block, {})), HasSubstr("--max-size"));
  must(writer.finish(info, {}));
  EXPECT_LE(std::filesystem::file_size(path), kMiB);
  const TraceHealth health = must(TraceReader::open(path)).health();
  EXPECT_TRUE(health.complete());
  EXPECT_GT(health.events, 0);
  EXPECT_EQ(health.events + health.lost[Loss::no_space], 100'000);
}

TEST_F(Trace, IsNotMadeBelowTheFreeSpaceFloor) {
  EXPECT_THAT(failure(TraceWriter::create({.path = path, .min_free = uint64_t{1} << 62}, info)), HasSubstr("floor"));
  EXPECT_FALSE(std::filesystem::exists(path));
  write_trace(path, {});
  write_trace(path, {});
  const std::string both = get_file(path) + get_file(path + ".old");
  EXPECT_THAT(failure(TraceWriter::create({.path = path, .min_free = uint64_t{1} << 62}, info)), HasSubstr("floor"));
  EXPECT_EQ(get_file(path) + get_file(path + ".old"), both);
}

TEST_F(Trace, IsPrivateAndKeepsTheOneBefore) {
  write_trace(path, {});
  const std::string before = get_file(path);
  write_trace(path, {});
  EXPECT_EQ(get_file(path + ".old"), before);
  EXPECT_EQ(static_cast<int>(std::filesystem::status(path).permissions()), 0600);
}

TEST_F(Trace, IsNotWrittenThroughALink) {
  put_file(folder / "precious", "mine");
  std::filesystem::create_symlink(folder / "precious", path);
  EXPECT_THAT(failure(TraceWriter::create({.path = path}, info)), HasSubstr("symbolic link"));
  EXPECT_EQ(get_file(folder / "precious"), "mine");
}

TEST_F(Trace, ChangesNoFileThatItsNamesWereLinkedTo) {
  write_trace(folder / "first", {});
  const std::string first = get_file(folder / "first");
  std::filesystem::create_hard_link(folder / "first", path);
  std::filesystem::create_symlink(folder / "first", path + ".old");
  EXPECT_THAT(failure(TraceWriter::create({.path = path}, info)), HasSubstr(".old: it is a symbolic link"));
  std::filesystem::remove(path + ".old");
  std::filesystem::create_hard_link(folder / "first", path + ".old");
  write_trace(path, {});
  EXPECT_NE(get_file(path), first);
  EXPECT_EQ(get_file(folder / "first"), first);
}

TEST_F(Trace, ReplacesOnlyATraceOrAnEmptyFile) {
  write_trace(folder / "inner", {});
  for (const std::string& other : {std::string("notes"), "an archive of " + get_file(folder / "inner")}) {
    put_file(path, other);
    EXPECT_THAT(failure(TraceWriter::create({.path = path}, info)),
                HasSubstr("trace.dio: it exists and is not a trace"));
    EXPECT_EQ(get_file(path), other);
  }
  put_file(path, "");
  put_file(path + ".old", "notes");
  write_trace(path, {});
  EXPECT_THAT(failure(TraceWriter::create({.path = path}, info)), HasSubstr(".old: it exists and is not a trace"));
  EXPECT_EQ(get_file(path + ".old"), "notes");
}

TEST_F(Trace, GoesWhereTheKernelWouldFindItsDirectory) {
  std::filesystem::create_directories(folder / "a/b");
  std::filesystem::create_symlink("a/b", folder / "relative");
  std::filesystem::create_symlink(folder / "relative/", folder / "absolute");
  std::filesystem::create_symlink("loop", folder / "loop");
  for (const std::string& each : {folder / "relative/1", folder / "absolute//./2", folder / "absolute/../3",
                                  "/proc/self/root" + folder / "relative/4"}) {
    write_trace(each, {});
    EXPECT_TRUE(std::filesystem::exists(each)) << each;
  }
  EXPECT_THAT(failure(TraceWriter::create({.path = folder / "loop/x"}, info)), HasSubstr("too many levels"));
  EXPECT_THAT(failure(TraceWriter::create({.path = folder / "a/3/x"}, info)), HasSubstr("not a directory"));
  EXPECT_THAT(failure(TraceWriter::create({.path = folder / "a/"}, info)), HasSubstr("not a file name"));
}

TEST_F(Trace, OtherFilesAreRefusedWithTheReason) {
  EXPECT_THAT(failure(TraceReader::open(path)), HasSubstr("no such file"));
  EXPECT_THAT(failure(TraceReader::open(folder.path())), HasSubstr("not a regular file"));
  put_file(path, "");
  EXPECT_THAT(failure(TraceReader::open(path)), HasSubstr("it is empty"));
  put_file(path, "a shopping list");
  EXPECT_THAT(failure(TraceReader::open(path)), HasSubstr("not a dio-trace file"));

  store::FileHeader header{.version = store::kFormatVersion + 1};
  std::ranges::copy(store::kFileMagic, header.magic.begin());
  header.checksum = store::header_checksum(header);
  put_file(path, store::bytes_of(header));
  EXPECT_THAT(failure(TraceReader::open(path)), HasSubstr("at least as new"));
}

}  // namespace
}  // namespace dio::test
