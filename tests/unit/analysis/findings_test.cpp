// The state model, the table that bounds its memory, and the list of detectors.
#include <fcntl.h>

#include <filesystem>
#include <random>

#include "analysis/findings/detector.h"
#include "analysis/findings/report.h"
#include "support/checks.h"
#include "support/files.h"
#include "support/traces/synthetic.h"

namespace dio::test {
namespace {

TEST(RecentTable, KeepsWhatIsInUseAndEvictsTheRestOnce) {
  uint64_t forgotten = 0;
  std::vector<int> seen(1000);
  RecentTable<size_t> table(forgotten, [&](size_t value) { ++seen[value]; });
  const size_t heavy = RecentTable<size_t>::kMaxBytes / 200;
  for (size_t key = 0; key < seen.size(); ++key) {
    table.get(key, heavy) = key;
    ASSERT_NE(table.find(0), nullptr);
  }
  EXPECT_EQ(table.find(1), nullptr);
  EXPECT_GE(forgotten, seen.size() - 200);
  table.for_each([&](size_t value) { ++seen[value]; });
  EXPECT_THAT(seen, testing::Each(1));
}

TEST(RecentTable, AgreesWithAMapWhileThereIsRoom) {
  uint64_t forgotten = 0;
  RecentTable<uint64_t> table(forgotten);
  std::map<uint64_t, uint64_t> expected;
  std::mt19937_64 random(1);
  for (int round = 0; round < 50'000; ++round) {
    const uint64_t key = random() % 2000;
    const uint64_t* held = table.find(key);
    ASSERT_EQ(held != nullptr ? *held : 0, expected[key]);
    expected[key] = random() % 2 == 0 ? 0 : random();
    if (expected[key] == 0) {
      table.erase(key);
    } else {
      table.get(key) = expected[key];
    }
  }
  EXPECT_EQ(forgotten, 0U);
}

TEST(RecentTable, AValueGrowsOnlyWhileOthersCanMakeRoom) {
  uint64_t forgotten = 0;
  RecentTable<int, 100'000> table(forgotten);
  for (uint64_t key = 0; key < 50; ++key) table.get(key, 1000);
  EXPECT_TRUE(table.resize(0, 70'000));
  EXPECT_GT(forgotten, 0U);
  EXPECT_FALSE(table.resize(0, 100'000));
  EXPECT_NE(table.peek(0), nullptr);
}

struct Model : testing::Test {
  // Takes an event through the model, and returns its first step.
  Step run(std::string_view call, int64_t ret, const File* on = nullptr, int fd = -1, std::vector<Argument> args = {}) {
    event = make.call(call, ret, on);
    event.sequence = ++events;
    event.args = make.args(std::move(args));
    event.fd = fd;
    if (fd >= 0) event.flags |= Event::kHasFd;
    std::array<Step, 2> steps;
    for (Step& step : std::span(steps).first(steps_of(event, steps))) {
      state.resolve(step);
      state.apply(step);
    }
    return steps[0];
  }
  void open(int fd, uint64_t flags) { run("openat", fd, file, -1, {{Arg::open_flags, flags}}); }
  uint64_t unsynced_after_write(int fd) { return run("write", 10, file, fd).file_state->unsynced_bytes; }
  bool is_open(int fd) const { return state.descriptor_id(event.thread->pid, fd) != 0; }

  uint64_t forgotten = 0;
  uint64_t events = 0;
  StateModel state{forgotten};
  EventMaker make;
  Event event;
  const File* file = make.file("/data/log");
};

TEST_F(Model, EachDescriptorAndItsDuplicatesKeepTheirOwnDsync) {
  open(3, O_WRONLY);
  open(4, O_WRONLY);
  open(5, O_WRONLY | O_DSYNC);
  run("dup", 6, file, 3);
  EXPECT_EQ(unsynced_after_write(5), 0U);
  EXPECT_EQ(unsynced_after_write(3), 10U);
  EXPECT_EQ(unsynced_after_write(6), 20U);
  EXPECT_EQ(unsynced_after_write(7), 20U);  // inherited, so taken for a copy of the latest
}

TEST_F(Model, DescriptorsEndWithCloseCloseRangeExecAndExit) {
  for (const int fd : {3, 4, 5, 6}) open(fd, fd == 5 ? O_CLOEXEC : 0);
  run("close", 0, file, 3);
  EXPECT_FALSE(is_open(3));
  run("close_range", 0, nullptr, -1, {{Arg::first_fd, 0}, {Arg::last_fd, 4}});
  EXPECT_FALSE(is_open(4));
  EXPECT_TRUE(is_open(5));
  run("exec", 0);
  EXPECT_FALSE(is_open(5));
  EXPECT_TRUE(is_open(6));
  run("exit", 0);
  EXPECT_FALSE(is_open(6));
  EXPECT_TRUE(state.has_exited(event.thread->pid));
}

TEST_F(Model, CreatEmptiesItsFile) {
  ASSERT_EQ(unsynced_after_write(3), 10U);
  EXPECT_EQ(run("creat", 4, file, -1, {{Arg::mode, 0644}}).file_state->unsynced_bytes, 0U);
}

TEST(Detectors, EachFileOfTheFolderIsOneAndNamedAfterIt) {
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::directory_iterator(source_path("src/analysis/findings/detectors"))) {
    std::ranges::replace(files.emplace_back(entry.path().stem()), '_', '-');
  }
  std::ranges::sort(files);
  std::vector<std::string> ids;
  for (const DetectorSpec& detector : detectors()) ids.emplace_back(detector.id);
  EXPECT_EQ(ids, files);
}

TEST(Detectors, EachIsInTheManualAndHasValidThresholds) {
  const std::string manual = get_file(source_path("docs/findings.md"));
  for (const DetectorSpec& detector : detectors()) {
    EXPECT_NE(manual.find("### " + std::string(detector.id) + "\n"), std::string::npos) << detector.id;
    for (const Threshold& threshold : detector.thresholds) {
      EXPECT_TRUE(threshold.name.starts_with(detector.id));
      EXPECT_TRUE(threshold.parse(threshold.default_value).ok());
    }
  }
}

TEST(Verdict, SaysWhyAPartExceedsTheWhole) {
  Report report{.span = {0, kSecond}, .findings = {{.time_ns = 900 * kMillisecond, .id = "uring-punted"}}};
  report.samples.all_threads.completion_ns = 500 * kMillisecond;
  EXPECT_EQ(report.verdict().back(), "The largest part is uring-punted: 900 ms, summed over requests that overlap.");
  report.storage_ns = 400 * kMillisecond;
  EXPECT_EQ(report.verdict().back(), "The largest part is uring-punted: 900 ms.");
}

}  // namespace
}  // namespace dio::test
