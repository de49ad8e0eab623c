// The detectors of io_uring, on the real kernel: where they fire, and near misses where they must not.
#include "../capture/ring.h"
#include "fixture.h"

namespace dio::test {
namespace {

using testing::HasSubstr, testing::IsEmpty;

// Sends 200 requests, `batch` at a time, and waits for each batch.
void send(Uring& ring, unsigned batch, const std::function<void(io_uring_sqe*, unsigned)>& prepare) {
  for (unsigned index = 0; index < 200; ++index) {
    prepare(ring.next(), index);
    if ((index + 1) % batch == 0) ring.finish(batch);
  }
}

void nop(io_uring_sqe* entry, unsigned /*index*/) { io_uring_prep_nop(entry); }

TEST_F(Findings, UringPuntedWrites) {
  const auto findings = found("uring-punted", [] {
    Uring ring;
    // Some filesystems take a plain buffered write inline, but none takes one that has to sync.
    const int fd = open_file("out", O_WRONLY | O_CREAT | O_DSYNC);
    send(ring, 8, [&](io_uring_sqe* entry, unsigned index) { io_uring_prep_write(entry, fd, "data", 4, 4 * index); });
  });
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].severity, Severity::warning);
  EXPECT_EQ(findings[0].path, dir / "out");
  EXPECT_EQ(figure(findings[0], "punted"), 200U);
  EXPECT_THAT(findings[0].message, HasSubstr("buffered writes"));
}

TEST_F(Findings, UringPuntedDoesNotBlameWhatIsInlineAskedForOrUnavoidable) {
  put_file(dir / "in", "x");
  const auto findings = found("uring-punted", [] {
    Uring ring;
    const int fd = open_file("in", O_RDONLY);
    char byte = 0;
    send(ring, 8, [&](io_uring_sqe* entry, unsigned) { io_uring_prep_fsync(entry, fd, 0); });
    send(ring, 8, [&](io_uring_sqe* entry, unsigned index) {
      io_uring_prep_read(entry, fd, &byte, 1, 0);
      entry->flags = index % 2 == 0 ? IOSQE_ASYNC : 0;
    });
  });
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].severity, Severity::info);
  EXPECT_EQ(findings[0].cases, 2U);
}

TEST_F(Findings, UringPuntedBlamesNoFlagThatChangesNothing) {
  const auto write_with = [&](uint8_t flags) {
    return found("uring-punted", [&] {
      Uring ring;
      const int fd = open_file("out", O_WRONLY | O_CREAT);
      send(ring, 8, [&](io_uring_sqe* entry, unsigned index) {
        io_uring_prep_write(entry, fd, "data", 4, 4 * index);
        entry->flags = flags;
      });
    });
  };
  const auto with_flag = write_with(IOSQE_ASYNC);
  ASSERT_EQ(with_flag.size(), 1U);
  EXPECT_EQ(with_flag[0].advice.starts_with("Do not set IOSQE_ASYNC"), write_with(0).empty());
}

TEST_F(Findings, UringUnbatched) {
  const auto findings = found("uring-unbatched", [] {
    Uring ring;
    send(ring, 1, nop);
  });
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(figure(findings[0], "single_submits"), 200U);
  EXPECT_THAT(evidence_of(findings[0]), testing::Each("io_uring_enter"));
}

TEST_F(Findings, NoUringUnbatchedInPairsOrWithSqpoll) {
  const auto body = [] {
    Uring paired;
    send(paired, 2, nop);
    Uring polled(8, {.flags = IORING_SETUP_SQPOLL, .sq_thread_idle = 1});
    for (int index = 0; index < 20; ++index) {
      polled.next();
      Uring::check(io_uring_submit_and_wait(polled.get(), 1));
      polled.finish();
    }
  };
  EXPECT_THAT(found("uring-unbatched", body, {.thresholds = {{"uring-unbatched-count", 1}}}), IsEmpty());
}

TEST_F(Findings, UringOverflowOnlyPastTheQueuesSize) {
  const auto fill = [&](unsigned requests) {
    return found("uring-overflow", [&] {
      Uring ring(4);  // with room for 8 completions
      for (unsigned index = 0; index < requests; ++index) ring.next();
      ring.finish(requests);
    });
  };
  const auto findings = fill(20);
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(figure(findings[0], "overflows"), 12U);
  EXPECT_THAT(fill(8), IsEmpty());
}

}  // namespace
}  // namespace dio::test
