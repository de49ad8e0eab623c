// Each detector of data at risk, on the real kernel: where it fires, and near misses where it must not.
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/resource.h>

#include "fixture.h"
#include "support/process.h"

namespace dio::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

void append(const std::string& path, size_t count) {
  as_process("writer", [&] { write_bytes(open_file(path, O_WRONLY | O_CREAT | O_APPEND), count); });
}

size_t read_from(const std::string& path, off_t offset) {
  const int fd = open_file(path, O_RDONLY);
  ok(lseek(fd, offset, SEEK_SET));
  const size_t count = read_bytes(fd, 4096);
  close(fd);
  return count;
}

void follow_into_a_new_file(const std::function<void()>& then) {
  append("app.log", 26);
  read_from("app.log", 0);
  ok(unlink("app.log"));
  append("app.log", 16);
  then();
}

TEST_F(Findings, StaleOffsetInANewFile) {
  const auto findings = found("stale-offset", [] {
    follow_into_a_new_file([] {
      read_from("app.log", 26);
      as_process("cat", [] { read_from("app.log", 0); });  // another program's read makes up for nothing
    });
  });
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].severity, Severity::error);
  EXPECT_EQ(findings[0].path, dir / "app.log");
  EXPECT_EQ(figure(findings[0], "offset"), 26U);
  EXPECT_EQ(findings[0].bytes_at_risk, 16U);
  EXPECT_THAT(evidence_of(findings[0]), ElementsAre("read", "write", "read"));
}

TEST_F(Findings, StaleOffsetInAnEmptiedFile) {
  const auto findings = found("stale-offset", [] {
    append("app.log", 26);
    const int fd = open_file("app.log", O_RDONLY);
    read_bytes(fd, 4096);
    ok(truncate("app.log", 0));
    append("app.log", 40);
    read_bytes(fd, 4096);
  });
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].bytes_at_risk, 26U);
}

TEST_F(Findings, NoStaleOffsetIfTheReaderGoesBackOrTheFileIsTheSame) {
  EXPECT_THAT(found("stale-offset",
                    [] {
                      follow_into_a_new_file([] {
                        if (read_from("app.log", 26) == 0) read_from("app.log", 0);
                        append("app.log", 5);
                        read_from("app.log", 16);
                      });
                    }),
              IsEmpty());
}

TEST_F(Findings, NoStaleOffsetIfTheReaderSeeksToTheEndOfAnEmptiedFile) {
  const auto tail = [] {
    const int fd = open_file("app.log", O_RDONLY);
    ok(lseek(fd, -5, SEEK_END));
    read_bytes(fd, 4096);
    close(fd);
  };
  EXPECT_THAT(found("stale-offset",
                    [&] {
                      append("app.log", 26);
                      tail();
                      ok(truncate("app.log", 0));
                      append("app.log", 40);
                      tail();
                    }),
              IsEmpty());
}

// Returns the follower's descriptor, with 30 bytes left to read.
int fall_behind() {
  append("app.log", 10);
  const int fd = open_file("app.log", O_RDONLY);
  read_bytes(fd, 4096);
  append("app.log", 20);
  read_bytes(fd, 4096);
  append("app.log", 30);
  return fd;
}

TEST_F(Findings, UnreadDataWhenAFollowedFileGoes) {
  const std::vector<std::pair<std::string, std::function<int()>>> fates = {
      {"truncated", [] { return truncate("app.log", 0); }},
      {"renamed", [] { return rename("app.log", "app.log.1"); }},
      {"deleted", [] { return unlink("app.log"); }}};
  for (const auto& [fate, action] : fates) {
    const auto findings = found("unread-data", [&act = action] {
      const int fd = fall_behind();
      as_process("logrotate", [&] { ok(act()); });
      close(fd);
    });
    ASSERT_EQ(findings.size(), 1U) << fate;
    EXPECT_EQ(findings[0].severity, Severity::error);
    EXPECT_EQ(findings[0].path, dir / "app.log");
    EXPECT_EQ(findings[0].bytes_at_risk, 30U);
    EXPECT_THAT(findings[0].message, HasSubstr(fate));
  }
}

TEST_F(Findings, NoUnreadDataIfTheReaderFinishesOrIsNoFollower) {
  EXPECT_THAT(found("unread-data",
                    [] {
                      const int fd = fall_behind();
                      ok(unlink("app.log"));
                      read_bytes(fd, 4096);

                      append("once", 10);
                      read_from("once", 0);
                      append("once", 10);
                      ok(unlink("once"));

                      append("redirected", 10);
                      const int input = open_file("redirected", O_RDONLY);
                      read_bytes(input, 4096);
                      ok(dup2(open_file("/dev/null", O_RDONLY), input));
                      append("redirected", 10);
                      ok(unlink("redirected"));

                      as_process("follower", fall_behind);  // it has ended before the file does
                      ok(unlink("app.log"));
                    }),
              IsEmpty());
}

class DurableFindings : public Findings {
 protected:
  void SetUp() override {
    Findings::SetUp();
    DIO_NEEDS(is_on_disk(dir.path()), "a TMPDIR on a disk");
  }
};

void replace(const std::string& path, int flags, bool sync) {
  const int fd = open_file(path + ".tmp", O_WRONLY | O_CREAT | flags);
  write_bytes(fd, 100);
  if (sync) ok(fsync(fd));
  close(fd);
  ok(rename((path + ".tmp").c_str(), path.c_str()));
}

TEST_F(DurableFindings, UnsyncedRename) {
  put_file(dir / "state", "old");
  const auto findings = found("unsynced-rename", [] { replace("state", 0, false); });
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].path, dir / "state");
  EXPECT_EQ(findings[0].bytes_at_risk, 100U);
  EXPECT_THAT(evidence_of(findings[0]), ElementsAre("write", "rename"));
}

TEST_F(DurableFindings, NoUnsyncedRenameIfSyncedOrNothingIsReplaced) {
  EXPECT_THAT(found("unsynced-rename",
                    [] {
                      replace("synced", 0, true);
                      replace("through", O_DSYNC, false);
                      if (access("new", F_OK) != 0) replace("new", 0, false);
                      append("app.log", 10);
                      ok(rename("app.log", "app.log.1"));
                      ok(rename("app.log.1", "app.log.2"));
                      append("app.9.log", 10);
                      ok(rename("app.9.log", "app.10.log"));
                    }),
              IsEmpty());
}

TEST_F(DurableFindings, UnsyncedRenameCountsTheBytesOfTheBufferedDescriptorOnly) {
  const auto findings = found("unsynced-rename", [] {
    const int buffered = open_file("out", O_WRONLY | O_CREAT);
    const int through = open_file("out", O_WRONLY | O_DSYNC);
    write_bytes(buffered, 100);
    write_bytes(through, 10);
    ok(rename("out", "output"));
  });
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].bytes_at_risk, 100U);
}

TEST_F(DurableFindings, MissingDirSyncAlsoIfItCameTooEarly) {
  const auto findings = found("missing-dir-sync", [] {
    ok(fsync(open_file(".", O_RDONLY)));
    replace("state", 0, true);
  });
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].severity, Severity::warning);
  EXPECT_EQ(findings[0].path, dir / "state");
  EXPECT_THAT(evidence_of(findings[0]), ElementsAre("fsync", "rename"));
}

TEST_F(DurableFindings, NoMissingDirSyncIfItIsSyncedEvenThroughALink) {
  ok(symlink(".", (dir / "link").c_str()));
  EXPECT_THAT(found("missing-dir-sync",
                    [&] {
                      replace("state", O_EXCL, true);
                      replace(dir / "link/other", O_EXCL, true);
                      ok(fsync(open_file("link", O_RDONLY)));
                      replace("careless", 0, false);
                    }),
              IsEmpty());
}

// A filesystem of the test's own, in a mount namespace of its own, which is shut down under a written file.
class FailingDisk : public Findings {
 protected:
  void SetUp() override {
    Findings::SetUp();
    DIO_NEEDS(geteuid() == 0 && installed("mkfs.ext4") && access("/dev/loop-control", W_OK) == 0,
              "root, mkfs.ext4 and loop devices");
    ASSERT_EQ(run({"mkfs.ext4", "-q", "disk", "4M"}, dir.path()).status, 0);
  }

  std::vector<Finding> after_failure(const std::function<void(int fd)>& react) {
    return found("failed-sync", [&] {
      ok(unshare(CLONE_NEWNS));
      ok(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr));
      if (run({"mount", "-m", "-o", "loop", "disk", "mounted"}).status != 0) throw std::runtime_error("cannot mount");
      const int fd = open_file("mounted/wal", O_WRONLY | O_CREAT);
      write_bytes(fd, 100);
      constexpr unsigned long kShutDown = _IOR('X', 125, uint32_t);
      const uint32_t without_flushing = 2;
      ok(ioctl(fd, kShutDown, &without_flushing));
      if (fsync(fd) == 0) throw std::runtime_error("the fsync worked");
      react(fd);
    });
  }
};

TEST_F(FailingDisk, FailedSyncIfTheProgramTriesAgainOrSucceeds) {
  const auto again = after_failure([](int fd) {
    fsync(fd);
    _exit(1);
  });
  ASSERT_EQ(again.size(), 1U);
  EXPECT_EQ(again[0].path, dir / "mounted/wal");
  EXPECT_EQ(again[0].bytes_at_risk, 100U);
  EXPECT_THAT(again[0].message, HasSubstr("EIO"));
  EXPECT_THAT(evidence_of(again[0]), ElementsAre("write", "fsync", "fsync"));

  const auto ignored = after_failure([](int) {});
  ASSERT_EQ(ignored.size(), 1U);
  EXPECT_THAT(ignored[0].message, HasSubstr("exited with status 0"));
}

TEST_F(FailingDisk, NoFailedSyncIfTheProgramStopsOrThereWasNothingToSync) {
  EXPECT_THAT(after_failure([](int) { _exit(1); }), IsEmpty());
  EXPECT_THAT(found("failed-sync", [] { fsync(open_file("/proc/version", O_RDONLY)); }), IsEmpty());
}

TEST_F(Findings, WriteAfterUnlink) {
  const auto findings = found("write-after-unlink", [] {
    const int fd = open_file("app.log", O_RDWR | O_CREAT);
    write_bytes(fd, 10);
    as_process("logrotate", [] { ok(unlink("app.log")); });
    write_bytes(fd, 20);
    write_bytes(fd, 30);
  });
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].severity, Severity::error);
  EXPECT_EQ(findings[0].path, dir / "app.log");
  EXPECT_EQ(findings[0].bytes_at_risk, 50U);
  EXPECT_THAT(evidence_of(findings[0]), ElementsAre("unlink", "write", "write"));
}

TEST_F(Findings, WriteAfterUnlinkIsReportedOnlyOnceTheLastHardLinkIsGone) {
  put_file(dir / "app.log", "");
  ok(link((dir / "app.log").c_str(), (dir / "twin").c_str()));
  const auto findings = found("write-after-unlink", [] {
    const int fd = open_file("app.log", O_WRONLY);
    ok(unlink("app.log"));
    write_bytes(fd, 20);
    ok(unlink("twin"));
    write_bytes(fd, 3);
  });
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].bytes_at_risk, 3U);
}

TEST_F(Findings, WriteAfterUnlinkFollowsTheFileThroughALinkAndDotDot) {
  ok(mkdir((dir / "logs").c_str(), 0700));
  ok(symlink("logs", (dir / "link").c_str()));
  for (const char* name : {"link/app.log", "link/../logs/app.log"}) {
    const auto findings = found("write-after-unlink", [name] {
      const int fd = open_file("logs/app.log", O_WRONLY | O_CREAT);
      as_process("logrotate", [name] { ok(unlink(name)); });
      write_bytes(fd, 20);
    });
    ASSERT_EQ(findings.size(), 1U) << name;
    EXPECT_EQ(findings[0].path, dir / "logs/app.log");
    EXPECT_THAT(evidence_of(findings[0]), ElementsAre("unlink", "write"));
  }
}

TEST_F(Findings, WriteAfterUnlinkBlamesTheWriterWhenTheDeleterHadTheFileOpenToo) {
  for (const size_t before : {10, 0}) {
    const auto findings = found("write-after-unlink", [before] {
      as_process("writer", [before] {
        const int fd = open_file("app.log", O_WRONLY | O_CREAT | O_APPEND);
        write_bytes(fd, before);
        as_process("cleaner", [] {
          const int own = open_file("app.log", O_RDWR);
          ok(unlink("app.log"));
          read_bytes(own, 100);
        });
        write_bytes(fd, 20);
      });
    });
    ASSERT_EQ(findings.size(), 1U) << before;
    EXPECT_EQ(findings[0].severity, Severity::error);
    EXPECT_THAT(findings[0].message, testing::StartsWith("writer "));
    EXPECT_EQ(findings[0].bytes_at_risk, 20U);
  }
}

TEST_F(Findings, WriteAfterUnlinkIsAWarningIfTheWriterDeleted) {
  const auto findings = found("write-after-unlink", [] {
    const int fd = open_file("app.log", O_WRONLY | O_CREAT);
    append("app.log", 10);
    ok(unlink("app.log"));
    write_bytes(fd, 20);
  });
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].severity, Severity::warning);
}

TEST_F(Findings, NoWriteAfterUnlinkForTemporaryFiles) {
  EXPECT_THAT(found("write-after-unlink",
                    [] {
                      const int at_once = open_file("scratch", O_RDWR | O_CREAT | O_EXCL);
                      ok(unlink("scratch"));
                      write_bytes(at_once, 10);
                      as_process("heir", [&] { write_bytes(at_once, 10); });
                      run({"sh", "-c", "f=$(mktemp -p .); exec 3<>$f; rm $f; echo a >&3; /bin/echo b >&3"});
                      write_bytes(open_file(".", O_WRONLY | O_TMPFILE), 10);

                      const int writer = open_file("spool", O_WRONLY | O_CREAT);
                      const int reader = open_file("spool", O_RDONLY);
                      ok(unlink("spool"));
                      write_bytes(writer, 10);
                      read_bytes(reader, 10);
                    }),
              IsEmpty());
}

TEST_F(Findings, FdLeak) {
  put_file(dir / "config", "x");
  const auto findings = found("fd-leak", [] {
    for (int round = 0; round < 50; ++round) read_bytes(open_file("config", O_RDONLY), 1);
  });
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].severity, Severity::warning);
  EXPECT_EQ(findings[0].path, dir / "config");
  EXPECT_EQ(figure(findings[0], "descriptors"), 49U);  // the last may still be in use
}

TEST_F(Findings, FdLeakThatRunsOutIsAnError) {
  const auto findings = found("fd-leak", [] {
    const rlimit few{200, 200};
    ok(setrlimit(RLIMIT_NOFILE, &few));
    for (int number = 0; creat(std::to_string(number).c_str(), 0644) >= 0; ++number) {
    }
    close_range(3, ~0U, 0);
  });
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].severity, Severity::error);
  EXPECT_EQ(findings[0].path, dir.path());
}

TEST_F(Findings, NoFdLeakIfClosedOrInUse) {
  EXPECT_THAT(found("fd-leak",
                    [] {
                      std::vector<int> pool(50);
                      for (int& fd : pool) fd = open_file("data", O_WRONLY | O_CREAT);
                      ok(close_range(static_cast<unsigned>(pool.front()), static_cast<unsigned>(pool.back()), 0));
                      for (int round = 0; round < 50; ++round) close(open_file("data", O_RDONLY));
                      for (int& fd : pool) fd = open_file("data", O_WRONLY);
                      for (const int fd : pool) write_bytes(fd, 1);
                    }),
              IsEmpty());
}

TEST_F(Findings, BadFd) {
  const auto findings = found("bad-fd", [] {
    const int fd = open_file("app.log", O_WRONLY | O_CREAT);
    close(fd);
    std::ignore = write(fd, "lost", 4);
    close(fd);
  });
  ASSERT_EQ(findings.size(), 2U);
  EXPECT_EQ(findings[0].severity, Severity::error);
  EXPECT_EQ(findings[0].path, dir / "app.log");
  EXPECT_EQ(findings[0].bytes_at_risk, 4U);
  EXPECT_THAT(evidence_of(findings[0]), ElementsAre("close", "write"));
  EXPECT_THAT(findings[1].message, HasSubstr("twice"));
}

TEST_F(Findings, NoBadFdForAPrecautionaryClose) {
  const std::string program = build_path("tests/bin/findings_closer");
  // The loader has used 3, and the program before the exec has used 7.
  for (const char* fd : {"3", "7"}) {
    const auto findings = found("bad-fd", [&] {
      ok(dup2(open_file("file", O_WRONLY | O_CREAT), 7));
      close(7);
      ok(close_range(3, ~0U, CLOSE_RANGE_CLOEXEC));
      ok(execl(program.c_str(), "closer", fd, nullptr));
    });
    EXPECT_THAT(findings, IsEmpty()) << fd;
  }
}

TEST_F(Findings, NoBadFdForProbesAndSweeps) {
  EXPECT_THAT(found("bad-fd",
                    [] {
                      const int fd = static_cast<int>(ok(dup2(open_file("file", O_WRONLY | O_CREAT), 200)));
                      close(fd);
                      fcntl(fd, F_GETFD);
                      for (int each = fd; each < fd + 20; ++each) close(each);
                      close(-1);
                    }),
              IsEmpty());
}

}  // namespace
}  // namespace dio::test
