// When a flight recorder saves a snapshot, and what it deletes for that.
#include <filesystem>

#include "growing.h"
#include "record/snapshot_folder.h"
#include "record/triggers.h"

namespace dio::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

class Triggering : public Growing {
 protected:
  // The trigger that is due at this second, after all in the file has been seen.
  std::string at(int64_t second) {
    must(tail.advance(100));
    triggers.see(tail, second * kSecond);
    const auto due = triggers.take_due(second * kSecond, false);
    return due ? due->text : "";
  }

  live::Tail tail{open()};
  record::Triggers triggers{{.slow_ns = 100 * kMillisecond}, kGiB};
};

TEST_F(Triggering, IdleCallsAreNone) {
  const File* socket = make.keep(File{.type = FileType::socket});
  const File* log = make.keep(File{.path = "/proc/kmsg", .filesystem = "proc", .type = FileType::file});
  append(
      {ended_ago(0, "read", pipe, kSecond), ended_ago(0, "read", socket, kSecond), ended_ago(0, "read", log, kSecond)});
  note_in_flight({ended_ago(0, "read", pipe, 60 * kSecond)});
  EXPECT_THAT((std::array{at(0), at(100)}), Each(""));
}

TEST_F(Triggering, ABurstIsOneThatNamesItsWorstAndWaitsForWhatFollows) {
  append({ended_ago(0, "write", data, kSecond), ended_ago(0, "fsync", data, 3 * kSecond),
          ended_ago(0, "read", data, kSecond)});
  EXPECT_THAT((std::array{at(0), at(1)}), Each(""));
  EXPECT_THAT(at(2), testing::MatchesRegex("fsync of /data/x by .* took 3.00 s."));
  EXPECT_EQ(at(100), "");
}

TEST_F(Triggering, AHangIsOneWhileItLastsAndNoneWhenItEnds) {
  Event hang = ended_ago(0, "fsync", data, 2 * kSecond);
  note_in_flight({hang});
  EXPECT_THAT((std::array{at(0), at(9)}), Each(""));
  EXPECT_THAT(at(10), HasSubstr("was stuck for"));
  EXPECT_THAT((std::array{at(50), at(100)}), Each(""));
  hang.duration_ns = 100 * kSecond;
  append({hang});
  note_in_flight({});
  EXPECT_THAT((std::array{at(101), at(200)}), Each(""));
}

TEST_F(Triggering, OneThatIsAboutToBeOverwrittenIsSavedAtOnceOrNotAtAll) {
  record::Triggers small({.slow_ns = kSecond}, 64 * kKiB);
  std::vector<bool> saved;
  for (int64_t stall = 0; stall < 5; ++stall) {
    append({ended_ago(-kSecond, "fsync", data, kSecond)});
    bool is_due = false;
    for (const uint64_t until = tail.bytes() + 64 * kKiB; tail.bytes() < until; append({ended_ago(0, "read", data)})) {
      must(tail.advance(1));
      small.see(tail, stall * kSecond);
      is_due |= small.take_due(stall * kSecond, false).has_value();
    }
    saved.push_back(is_due);
  }
  EXPECT_THAT(saved, ElementsAre(true, true, true, false, false));
  EXPECT_FALSE(small.take_due(1000 * kSecond, true));
}

TEST_F(Triggering, AHangIsSavedBeforeWhatLedToItIsOverwritten) {
  record::Triggers small({.slow_ns = kSecond}, 64 * kKiB);
  note_in_flight({ended_ago(0, "fsync", data, 2 * kSecond)});
  while (!small.take_due(0, false)) {
    ASSERT_LT(tail.bytes(), 32 * kKiB);
    append({ended_ago(0, "read", data)});
    must(tail.advance(1));
    small.see(tail, 0);
  }
}

TEST_F(Triggering, LastingTroubleSavesEverMoreSeldom) {
  std::vector<int64_t> saved;
  for (int64_t second = 0; second < 200; ++second) {
    append({ended_ago(-kSecond, "fsync", data, kSecond)});
    if (!at(second).empty()) saved.push_back(second);
  }
  EXPECT_THAT(saved, ElementsAre(2, 12, 32, 72, 152));
}

class SnapshotFolder : public testing::Test {
 protected:
  void put(const std::string& name, const std::string& trigger) {
    TraceInfo info = make_info();
    info.trigger = trigger;
    write_trace(folder / name, {}, 1, {}, info);
    std::filesystem::resize_file(folder / name, kMiB);
  }

  TempDir folder;
  store::WriterOptions recorder{.path = folder / "t.dio", .min_free = 0, .keep = kMiB};
};

TEST_F(SnapshotFolder, OnlyTheOldestAutomaticOnesOfThisRecorderMakeRoom) {
  put("t.snapshot-1.dio", "");
  put("t.snapshot-2.dio", "SIGUSR1");
  for (const char* name :
       {"t.snapshot-9.dio", "t.snapshot-10.dio", "t.snapshot-11.dio", "t.snapshot-3.dio.kept", "u.snapshot-4.dio"})
    put(name, "a stall");
  put_file(folder / "t.snapshot-5.dio", "notes");
  std::filesystem::create_symlink("u.snapshot-4.dio", folder / "t.snapshot-6.dio");
  EXPECT_THAT(must(record::make_place(recorder, kMiB, std::nullopt, 0)).deleted, ElementsAre());
  const record::SnapshotPlace place = must(record::make_place(recorder, kMiB, 2 * kMiB, 0));
  EXPECT_THAT(place.deleted, ElementsAre(folder / "t.snapshot-9.dio", folder / "t.snapshot-10.dio"));
  EXPECT_EQ(place.output.path, folder / "t.snapshot-12.dio");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 7);
}

TEST_F(SnapshotFolder, WithoutRoomNothingIsDeleted) {
  put("t.snapshot-1.dio", "a stall");
  recorder.min_free = uint64_t{1} << 60;
  EXPECT_THAT(failure(record::make_place(recorder, kMiB, kMiB, 0)), HasSubstr("no snapshot was saved"));
  EXPECT_TRUE(std::filesystem::exists(folder / "t.snapshot-1.dio"));
}

}  // namespace
}  // namespace dio::test
