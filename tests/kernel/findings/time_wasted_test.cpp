// Each detector of wasted time, on the real kernel: where it fires, and near misses where it must not.
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/time.h>

#include "base/units.h"
#include "fixture.h"

namespace dio::test {
namespace {

using testing::Each, testing::HasSubstr, testing::IsEmpty, testing::Not;

void read_page(int fd, size_t page) {
  std::array<char, 4096> bytes{};
  ok(pread(fd, bytes.data(), bytes.size(), static_cast<off_t>(page * bytes.size())));
}

void read_whole(const char* path) {
  const int fd = open_file(path, O_RDONLY);
  while (read_bytes(fd, 64 * kKiB) != 0) {
  }
  close(fd);
}

TEST_F(Findings, SmallIo) {
  const auto findings = found("small-io", [] {
    const int fd = open_file("out", O_WRONLY | O_CREAT);
    repeat(2000, [&](size_t) { write_bytes(fd, 16); });
  });
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].severity, Severity::warning);
  EXPECT_EQ(findings[0].path, dir / "out");
  EXPECT_EQ(figure(findings[0], "calls"), 2000U);
  EXPECT_EQ(figure(findings[0], "bytes"), 32000U);
  EXPECT_GT(findings[0].time_ns, 0U);
  EXPECT_THAT(evidence_of(findings[0]), Each("write"));
}

TEST_F(Findings, APatternThatCostsLittleIsNoWarning) {
  const auto body = [] {
    const int fd = open_file("out", O_WRONLY | O_CREAT);
    repeat(2000, [&](size_t) { write_bytes(fd, 16); });
  };
  const auto findings = found("small-io", body, {.thresholds = {{"time-spent-share", 100}}});
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].severity, Severity::info);
  EXPECT_THAT(findings[0].advice, HasSubstr("can save at most " + format_duration(findings[0].time_ns)));
}

TEST_F(Findings, NoSmallIoOnPipesForHeadersOrForAFollower) {
  const auto body = [] {
    std::array<int, 2> ends{};
    ok(pipe(ends.data()));
    const int paged = open_file("paged", O_WRONLY | O_CREAT);
    const int follower = open_file("log", O_RDONLY | O_CREAT);
    repeat(1000, [&](size_t) {
      write_bytes(ends[1], 1);
      for (const size_t size : {4U, 4096U, 4U}) write_bytes(paged, size);
      const int log = open_file("log", O_WRONLY | O_APPEND);
      write_bytes(log, 10);
      close(log);
      read_bytes(follower, 8192);
    });
  };
  EXPECT_THAT(found("small-io", body), IsEmpty());
}

TEST_F(Findings, RandomIoIsAWarningOnlyFromDisk) {
  DIO_NEEDS(is_on_disk(dir.path()), "a TMPDIR on a disk");
  put_file(dir / "table", std::string(16 * kMiB, 'x'));
  const auto scatter = [](int fd) { repeat(600, [&](size_t index) { read_page(fd, (index + 1) * 1237 % 4096); }); };
  const auto warm = found("random-io", [&] { scatter(open_file("table", O_RDONLY)); });
  ASSERT_EQ(warm.size(), 1U);
  EXPECT_EQ(warm[0].severity, Severity::info);
  EXPECT_EQ(figure(warm[0], "calls"), 600U);

  const auto cold = found("random-io", [&] {
    const int fd = open_file("table", O_RDONLY);
    ok(fsync(fd));
    for (const int advice : {POSIX_FADV_DONTNEED, POSIX_FADV_RANDOM}) posix_fadvise(fd, 0, 0, advice);
    scatter(fd);
  });
  ASSERT_EQ(cold.size(), 1U);
  EXPECT_EQ(cold[0].severity, Severity::warning);
  EXPECT_EQ(cold[0].path, dir / "table");
}

TEST_F(Findings, NoRandomIoForAMergeOfRuns) {
  put_file(dir / "runs", std::string(16 * kMiB, 'x'));
  const auto body = [] {
    const int fd = open_file("runs", O_RDONLY);
    repeat(2000, [&](size_t index) { read_page(fd, index % 4 * 1024 + index / 4); });
  };
  EXPECT_THAT(found("random-io", body), IsEmpty());
}

TEST_F(Findings, Reread) {
  put_file(dir / "model", std::string(100'000, 'x'));
  const auto findings = found("reread", [] { repeat(30, [](size_t) { read_whole("model"); }); });
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].severity, Severity::warning);
  EXPECT_EQ(findings[0].path, dir / "model");
  EXPECT_EQ(figure(findings[0], "times"), 30U);
}

TEST_F(Findings, NoRereadOfWhatChangesOrIsGivenBack) {
  put_file(dir / "script", std::string(4096, 'x'));
  const auto body = [] {
    const int state = open_file("state", O_WRONLY | O_CREAT);
    const int script = open_file("script", O_RDONLY);
    repeat(100, [&](size_t) {
      write_bytes(state, 100);
      read_whole("state");
      read_whole("/proc/version");
      ok(lseek(script, 20 - static_cast<off_t>(read_bytes(script, 4096)), SEEK_CUR));
    });
  };
  EXPECT_THAT(found("reread", body), IsEmpty());
}

void log_a_line() {
  const int fd = open_file("app.log", O_WRONLY | O_CREAT | O_APPEND);
  write_bytes(fd, 40);
  close(fd);
}

TEST_F(Findings, ReopenChurn) {
  const auto findings = found("reopen-churn", [] { repeat(100, [](size_t) { log_a_line(); }); });
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].severity, Severity::warning);
  EXPECT_EQ(findings[0].path, dir / "app.log");
  EXPECT_EQ(figure(findings[0], "opens"), 100U);
}

TEST_F(Findings, NoReopenChurnOfAFileMadeAnew) {
  const auto body = [] {
    repeat(100, [](size_t) {
      log_a_line();
      ok(unlink("app.log"));
    });
  };
  EXPECT_THAT(found("reopen-churn", body), IsEmpty());
}

TEST_F(Findings, SyncStormOnlyForLittleData) {
  DIO_NEEDS(is_on_disk(dir.path()), "a TMPDIR on a disk");
  const auto commit = [&](size_t bytes) {
    const auto body = [&] {
      const int fd = open_file("journal", O_WRONLY | O_CREAT | O_APPEND);
      repeat(40, [&](size_t) {
        write_bytes(fd, bytes);
        ok(fdatasync(fd));
      });
    };
    return found("sync-storm", body, {.thresholds = {{"sync-storm-count", 20}}});
  };
  const auto findings = commit(16);
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].path, dir / "journal");
  EXPECT_EQ(figure(findings[0], "syncs"), 40U);
  EXPECT_EQ(figure(findings[0], "bytes"), 640U);
  EXPECT_THAT(commit(8192), IsEmpty());
}

TEST_F(Findings, FailedLookupsInADirectoryAreOneFinding) {
  const auto findings = found("failed-lookups", [] {
    repeat(1000, [](size_t index) { std::ignore = access(("plugins/" + std::to_string(index)).c_str(), F_OK); });
  });
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].severity, Severity::warning);
  EXPECT_EQ(findings[0].path, dir / "plugins");
  EXPECT_EQ(figure(findings[0], "lookups"), 1000U);
  EXPECT_THAT(findings[0].message, testing::ContainsRegex("^1,000 lookups .* failed with ENOENT in"));
}

TEST_F(Findings, NoFailedLookupsOfNamesThatAreThenMade) {
  const auto body = [] {
    repeat(1200, [](size_t index) {
      const std::string name = std::to_string(index);
      if (access(name.c_str(), F_OK) == 0) return;
      ok(index % 2 == 0 ? symlink("target", name.c_str()) : close(open_file(name, O_WRONLY | O_CREAT)));
    });
  };
  EXPECT_THAT(found("failed-lookups", body), IsEmpty());
}

TEST_F(Findings, NoFailedLookupsOfNamesThatAreMadeAfterOthersAndThroughALink) {
  ok(symlink(".", (dir / "link").c_str()));
  const auto body = [] {
    repeat(600, [](size_t index) {
      const std::array names{"link/a" + std::to_string(index), "link/b" + std::to_string(index)};
      for (const std::string& name : names) std::ignore = access(name.c_str(), F_OK);
      for (const std::string& name : names) close(open_file(name, O_WRONLY | O_CREAT));
    });
  };
  EXPECT_THAT(found("failed-lookups", body), IsEmpty());
}

// Blocks in `wait` until a timer's signal ends the process.
void die_in(const std::function<void()>& wait) {
  as_process("waiter", [&] {
    const itimerval soon{.it_value = {.tv_usec = 400'000}};
    ok(setitimer(ITIMER_REAL, &soon, nullptr));
    wait();
  });
}

TEST_F(Findings, SlowCallsTellALockWaitThatNeverEnded) {
  auto findings = found("slow-calls", [] {
    ok(flock(open_file("lock", O_RDONLY | O_CREAT), LOCK_EX));
    die_in([] { flock(open_file("lock", O_RDONLY), LOCK_EX); });
  });
  std::erase_if(findings, [](const Finding& finding) { return figure(finding, "lock_waits") == 0; });
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].severity, Severity::warning);
  EXPECT_EQ(findings[0].path, dir / "lock");
  EXPECT_EQ(figure(findings[0], "unfinished"), 1U);
  EXPECT_THAT(findings[0].message, testing::ContainsRegex("never returned.*for a file lock.*This is a lock wait"));
}

TEST_F(Findings, SlowCallsTellAHolderThatOnlyInheritedItsLock) {
  const auto findings = found("slow-calls", [] {
    const int fd = open_file("lock", O_RDONLY | O_CREAT);
    ok(flock(fd, LOCK_EX));
    Child heir([&] {
      usleep(400'000);
      close(fd);
    });
    close(fd);
    heir.go();
    ok(flock(open_file("lock", O_RDONLY), LOCK_EX));
    heir.wait();
  });
  EXPECT_THAT(findings, testing::Contains(testing::Field(&Finding::advice, HasSubstr("O_CLOEXEC"))));
}

TEST_F(Findings, SlowCallsOnStorageButNotOnAPipe) {
  const int fd = open_file(dir / "data", O_WRONLY | O_CREAT);
  std::array<int, 2> ends{};
  ok(pipe(ends.data()));
  const auto body = [&] {
    ok(fsync(fd));
    die_in([&] { read_bytes(ends[0], 1); });
  };
  const auto findings = found("slow-calls", body, {.thresholds = {{"slow-calls-time", 1}}});
  for (const int each : {fd, ends[0], ends[1]}) close(each);
  const auto synced = std::ranges::find(findings, dir / "data", &Finding::path);
  ASSERT_NE(synced, findings.end());
  EXPECT_THAT(synced->message, HasSubstr("in one fsync"));
  for (const Finding& finding : findings) EXPECT_THAT(evidence_of(finding), Each(Not("read")));
}

}  // namespace
}  // namespace dio::test
