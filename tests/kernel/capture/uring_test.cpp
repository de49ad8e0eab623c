// io_uring requests, however they are submitted and however they end.
#include <poll.h>
#include <sys/mman.h>

#include <set>

#include "ring.h"
#include "support/process.h"

namespace dio::test {
namespace {

using testing::Each;

using Requests = KernelTest;

struct Style {
  const char* name;
  unsigned setup_flags = 0;
  uint8_t request_flags = 0;
};

void PrintTo(const Style& style, std::ostream* out) { *out << style.name; }

class ThousandWrites : public KernelTest, public testing::WithParamInterface<Style> {};

TEST_P(ThousandWrites, WithOneUserDataEachHaveTheirOwnFileOffsetAndResult) {
  const Style style = GetParam();
  const bool fixed = (style.request_flags & IOSQE_FIXED_FILE) != 0;
  const auto pid = shared_with_children<pid_t>();
  const Losses lost = Tracer::shared().lost();
  const auto events = trace([&] {
    *pid = getpid();
    const std::array files = {create("0"), create("1")};
    std::array<char, 64> bytes{};
    const iovec buffer{bytes.data(), bytes.size()};
    Uring ring(64, {.flags = style.setup_flags});
    if (fixed) {
      Uring::check(io_uring_register_files(ring.get(), files.data(), 2));
      Uring::check(io_uring_register_buffers(ring.get(), &buffer, 1));
      for (const int fd : files) close(fd);
    }
    for (unsigned index = 0; index < 1000; ++index) {
      io_uring_sqe* entry = ring.next();
      io_uring_prep_write(entry, fixed ? static_cast<int>(index % 2) : files[index % 2], bytes.data(), 1 + index % 50,
                          index * 100);
      if (fixed) entry->opcode = IORING_OP_WRITE_FIXED;
      entry->flags = index % 50 == 49 ? style.request_flags & ~IOSQE_IO_LINK : style.request_flags;
      if (index % 50 == 49) ring.finish(50);
    }
  });
  const Documents writes = requests_in(events);
  ASSERT_EQ(writes.size(), 1000U);
  std::set<int64_t> indexes;
  for (const Document& write : writes) {
    const int64_t index = write.number("dio.offset") / 100;
    indexes.insert(index);
    ASSERT_EQ(write("event.action"), fixed ? "write_fixed" : "write");
    ASSERT_EQ(write.number("process.pid"), *pid);
    ASSERT_EQ(write("file.path"), dir / std::to_string(index % 2));
    ASSERT_EQ(write.number("dio.ret"), 1 + index % 50);
    ASSERT_EQ(write("dio.uring.user_data"), "0x0");
    ASSERT_EQ(write("dio.uring.file_index"), fixed ? std::to_string(index % 2) : "");
    ASSERT_EQ(write.contains("dio.fd"), !fixed);
    ASSERT_GT(write.number("event.duration"), 0);
  }
  EXPECT_EQ(indexes.size(), 1000U);
  EXPECT_THAT(writes.column("dio.uring.ring"), Each(events.only("io_uring_setup")("dio.uring.ring")));
  EXPECT_EQ(events.calls("exit").size(), 1U);
  EXPECT_EQ(Tracer::shared().lost(), lost);
}

INSTANTIATE_TEST_SUITE_P(Requests, ThousandWrites,
                         testing::Values(Style{"plain"}, Style{"async", 0, IOSQE_ASYNC},
                                         Style{"sqpoll", IORING_SETUP_SQPOLL}, Style{"fixed", 0, IOSQE_FIXED_FILE},
                                         Style{"linked", 0, IOSQE_IO_LINK}, Style{"wide_entries", IORING_SETUP_SQE128}),
                         testing::PrintToStringParamName());

TEST_F(Requests, TheModeIsHowTheRequestReallyRan) {
  put_file(dir / "cached", "x");
  const auto events = trace([] {
    Uring ring;
    char byte = 0;
    const int sink = create("/dev/null");
    for (const uint8_t flags : {0, int{IOSQE_ASYNC}}) {
      io_uring_sqe* entry = ring.next();
      io_uring_prep_write(entry, sink, &byte, 1, 0);
      entry->flags = flags;
      ring.finish();
    }
    io_uring_prep_read(ring.next(), create("cached"), &byte, 1, 0);
    ring.finish();
    std::array<int, 2> ends{};
    ok(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()));
    io_uring_prep_recv(ring.next(), ends[0], &byte, 1, 0);
    ring.submit();
    put(ends[1]);
    ring.finish();
  });
  EXPECT_THAT(requests_in(events).column("dio.uring.mode"), ElementsAre("inline", "worker", "inline", "poll"));
  EXPECT_THAT(requests_in(events).column("dio.uring.flags"), ElementsAre("", "IOSQE_ASYNC", "", ""));
}

TEST_F(Requests, OneThatSkipsItsCompletionIsRecordedAsNotSeenUnlessItFails) {
  Tracer& tracer = Tracer::shared();
  tracer
      .start([&] {
        Uring ring(64);
        for (unsigned index = 0; index < 100; ++index) {
          const std::string path = dir / std::to_string(index);
          const Fd file(create(path));
          io_uring_sqe* entry = ring.next();
          io_uring_prep_write(entry, index == 7 ? -1 : file.get(), "x", 1, index);
          // The completion to wait for is that of the failure, or of a NOP behind the write.
          entry->flags = index == 7 ? IOSQE_CQE_SKIP_SUCCESS : IOSQE_CQE_SKIP_SUCCESS | IOSQE_IO_LINK;
          if (index != 7) ring.next();
          ring.finish();
          ok(unlink(path.c_str()));  // its dentry and inode go to the next file
        }
      })
      ->wait();
  const Documents writes = collect_with_unseen(tracer, "write", 100).calls("write");
  ASSERT_EQ(writes.size(), 100U);
  EXPECT_THAT(writes.where("dio.completion_unseen", "").column("error.code"), ElementsAre("EBADF"));
  for (const Document& write : writes.where("dio.completion_unseen", "true")) {
    EXPECT_EQ(write("file.path"), dir / write("dio.offset"));
    EXPECT_FALSE(write.contains("dio.ret") || write.contains("event.duration"));
  }
  EXPECT_THAT(tracer.recording().in_flight(), testing::IsEmpty());
}

TEST_F(Requests, AnOverflowingCompletionQueueIsToldAndLosesNoRequest) {
  put_file(dir / "f", std::string(100, 'x'));
  Tracer& tracer = Tracer::shared();
  tracer
      .start([&] {
        Uring ring(4);  // with room for 8 completions
        char byte = 0;
        const int fd = create(dir / "f");
        for (unsigned index = 0; index < 20; ++index) {
          io_uring_prep_read(ring.next(), fd, &byte, 1, index);
          ring.submit();
        }
        ring.finish(20);
      })
      ->wait();
  const Documents events = collect_with_unseen(tracer, "read", 20);
  const Documents reads = events.calls("read");
  const Strings offsets = reads.column("dio.offset");
  EXPECT_EQ(std::set(offsets.begin(), offsets.end()).size(), 20U);
  EXPECT_EQ(reads.size(), 20U);
  EXPECT_THAT(reads.column("file.path"), Each(dir / "f"));
  EXPECT_EQ(reads.where("dio.ret", "1").size() + reads.where("dio.completion_unseen", "true").size(), 20U);
  EXPECT_GE(reads.where("dio.ret", "1").size(), 8U);
  EXPECT_THAT(events.calls("cq_overflow").column("dio.ret"), testing::AllOf(testing::SizeIs(12), Each("1")));
}

TEST_F(Requests, OneThatOutlivesAChrootedTaskHasThePathThatTheTaskSaw) {
  put_file(dir / "f", "x");
  Tracer& tracer = Tracer::shared();
  tracer
      .start([&] {
        ok(chroot(dir.path().c_str()));
        Uring ring(1);  // with room for 2 completions, so that the end of the last is never seen
        char byte = 0;
        const int fd = create("/f");
        for (int count = 0; count < 3; ++count) {
          io_uring_prep_read(ring.next(), fd, &byte, 1, 0);
          ring.submit();
        }
      })
      ->wait();
  EXPECT_THAT(collect_with_unseen(tracer, "read", 3).calls("read").column("file.path"), ElementsAre("/f", "/f", "/f"));
}

TEST_F(Requests, EachMultishotCompletionIsAnEventAndAMessageFromARingIsNone) {
  const auto events = trace([] {
    Uring ring;
    std::array<int, 2> ends{};
    ok(pipe(ends.data()));
    io_uring_prep_poll_multishot(ring.next(), ends[0], POLLIN);
    ring.submit();
    for (int count = 0; count < 3; ++count) {
      put(ends[1]);
      ring.finish();
    }
    io_uring_prep_msg_ring(ring.next(), ring.get()->ring_fd, 77, 0, 0);
    ring.finish(2);
    io_uring_sqe* removal = ring.next();
    io_uring_prep_poll_remove(removal, 0);
    removal->user_data = 1;
    ring.finish(2);
  });
  const Documents polls = events.calls("poll_add");
  EXPECT_THAT(polls.column("dio.more_completions"), ElementsAre("true", "true", "true", ""));
  EXPECT_THAT(polls.column("error.code"), ElementsAre("", "", "", "ECANCELED"));
  EXPECT_THAT(polls.column("file.type"), Each("pipe"));
  EXPECT_EQ(events.only("msg_ring")("dio.ret"), "0");
  EXPECT_EQ(requests_in(events).size(), 6U);
}

TEST_F(Requests, OneThatFailsInPreparationIsOneEventWithItsError) {
  const auto events = trace([] {
    Uring ring;
    io_uring_prep_fsync(ring.next(), create("f"), 0x80);
    ring.finish();
    ring.next()->opcode = 250;
    ring.finish();
  });
  const Documents refused = requests_in(events);
  EXPECT_THAT(refused.column("event.action"), ElementsAre("fsync", "unknown"));
  EXPECT_THAT(refused.column("error.code"), Each("EINVAL"));
  EXPECT_EQ(refused.at(0)("file.path"), dir / "f");
  EXPECT_EQ(refused.at(1)("dio.uring.opcode"), "250");
}

TEST_F(Requests, AChainThatOpensWritesAndClosesARegisteredFileHasItsPathAndOffsets) {
  put_file(dir / "log", "12345");
  const auto events = trace([] {
    Uring ring;
    Uring::check(io_uring_register_files_sparse(ring.get(), 4));
    io_uring_sqe* entry = ring.next();
    io_uring_prep_openat_direct(entry, AT_FDCWD, "log", O_WRONLY | O_APPEND, 0, 2);
    entry->flags = IOSQE_IO_LINK;
    for (const uint8_t link : {int{IOSQE_IO_LINK}, 0}) {
      entry = ring.next();
      io_uring_prep_write(entry, 2, "abc", 3, 0);
      entry->flags = IOSQE_FIXED_FILE | link;
    }
    ring.finish(3);
    io_uring_prep_close_direct(ring.next(), 2);
    ring.finish();
  });
  const Documents chain = requests_in(events);
  EXPECT_THAT(chain.column("event.action"), ElementsAre("openat", "write", "write", "close"));
  EXPECT_THAT(chain.column("file.path"), Each(dir / "log"));
  EXPECT_THAT(chain.column("dio.uring.file_index"), Each("2"));
  EXPECT_THAT(chain.column("dio.offset"), ElementsAre("", "5", "8", ""));
}

TEST_F(Requests, AChainThatOpensIntoAUsedSlotActsOnTheNewFile) {
  Tracer& tracer = Tracer::shared();
  const std::string path = dir / "new";
  tracer
      .start([&] {
        Uring ring;
        const int old = create(dir / "old");
        Uring::check(io_uring_register_files(ring.get(), &old, 1));
        io_uring_sqe* entry = ring.next();
        io_uring_prep_openat_direct(entry, AT_FDCWD, path.c_str(), O_WRONLY | O_CREAT, 0600, 0);
        entry->flags = IOSQE_IO_LINK;
        entry = ring.next();
        io_uring_prep_write(entry, 0, "abc", 3, 0);
        entry->flags = IOSQE_FIXED_FILE | IOSQE_IO_LINK | IOSQE_CQE_SKIP_SUCCESS;
        io_uring_prep_close_direct(ring.next(), 0);
        ring.finish(2);
      })
      ->wait();
  EXPECT_THAT(collect_with_unseen(tracer, "write", 1).column("file.path"), ElementsAre(path, path, path));
  EXPECT_EQ(get_file(path), "abc");
}

TEST_F(Requests, CallsOnARegisteredRingHaveTheRingAndNoDescriptor) {
  const auto events = trace([] {
    ok(dup2(create("input"), 0));
    Uring ring;
    Uring::check(io_uring_register_ring_fd(ring.get()));
    ring.next();
    ring.finish();
    syscall(SYS_io_uring_enter, 0, 0, 0, IORING_ENTER_REGISTERED_RING | 1U << 30, nullptr, 0);
  });
  const Documents enters = events.calls("io_uring_enter");
  EXPECT_THAT(enters.column("error.code"), ElementsAre("", "EINVAL"));
  EXPECT_THAT(enters.column("dio.uring.ring"), Each(events.only("io_uring_setup")("dio.uring.ring")));
  EXPECT_THAT(enters.column("dio.uring.file_index"), Each("0"));
  EXPECT_THAT(enters.column("dio.fd"), Each(""));
  EXPECT_THAT(enters.column("file.path"), Each(""));
}

TEST_F(Requests, AdviceHasItsLengthInEitherField) {
  constexpr uint32_t kLength = 1 << 20;
  const auto events = trace([] {
    const int fd = create("f");
    void* mapped = mmap(nullptr, kLength, PROT_READ, MAP_SHARED, fd, 0);
    Uring ring;
    io_uring_prep_fadvise(ring.next(), fd, 0, kLength, POSIX_FADV_RANDOM);
    io_uring_prep_madvise(ring.next(), mapped, kLength, MADV_RANDOM);
    ring.finish(2);
    // As liburing 2.7 and later write them.
    io_uring_prep_rw(IORING_OP_FADVISE, ring.next(), fd, nullptr, 0, 0);
    ring.get()->sq.sqes[2].addr = kLength;
    ring.finish();
    io_uring_prep_rw(IORING_OP_MADVISE, ring.next(), -1, mapped, 0, kLength);
    ring.finish();
  });
  EXPECT_THAT(requests_in(events).column("dio.size"), testing::AllOf(testing::SizeIs(4), Each("1048576")));
  EXPECT_THAT(requests_in(events).column("file.path"), Each(dir / "f"));
}

TEST_F(Requests, DirectIoComesWithTheDevicesLimit) {
  put_file(dir / "f", std::string(4096, 'x'));
  const auto events = trace([] {
    alignas(4096) static std::array<char, 4096> bytes;
    Uring ring;
    io_uring_prep_read(ring.next(), create("f", O_DIRECT), bytes.data(), bytes.size(), 0);
    Uring::check(ring.finish());
  });
  const Document read = requests_in(events).only("read");
  EXPECT_EQ(read("dio.args.direct"), "true");
  const std::string device = "/sys/dev/block/" + read("file.device");
  auto limit = read_file(device + "/queue/max_sectors_kb");
  if (!limit) limit = read_file(device + "/../queue/max_sectors_kb");  // a partition
  DIO_NEEDS(limit.ok(), "a TMPDIR on a block device");
  EXPECT_EQ(read("dio.args.max_sectors_kb") + "\n", *limit);
}

TEST_F(Requests, FiltersApplyAndAHungOneIsNamed) {
  ok(mkfifo((dir / "fifo").c_str(), 0600));
  capture::Options options = tracing("read,openat,unlinkat");
  options.filter.paths = {dir / "fifo", dir / "gone"};
  Tracer tracer(options);
  const Fd fifo(create(dir / "fifo"));
  const auto child = tracer.start([&] {
    Uring ring;
    char byte = 0;
    const std::array paths = {dir / "gone", dir / "other"};
    for (const std::string& path : paths) io_uring_prep_unlinkat(ring.next(), AT_FDCWD, path.c_str(), 0);
    io_uring_prep_fsync(ring.next(), fifo.get(), 0);
    io_uring_prep_read(ring.next(), fifo.get(), &byte, 1, 0);
    ring.finish(4);
  });
  ASSERT_TRUE(eventually([&] {
    must(tracer.recording().tick());
    return !tracer.recording().in_flight().empty();
  }));
  EXPECT_EQ(tracer.recording().in_flight()[0].file->path, dir / "fifo");
  must(tracer.recording().finish({}, "test"));
  const Documents events = tracer.collect();
  EXPECT_THAT(events.column("file.path"), ElementsAre(dir / "gone", dir / "fifo"));
  EXPECT_THAT(events.column("dio.unfinished"), ElementsAre("", "true"));
}

TEST_F(Requests, WithoutTheTracepointsSystemCallsAreStillTracedWithAWarning) {
  EXPECT_TRUE(Tracer::shared().recording().warnings().empty());
  Tracer tracer({.uring_hooks = false});
  EXPECT_THAT(tracer.recording().warnings().at(0).message(), testing::HasSubstr("lacks io_uring's tracepoints"));
  const auto events = tracer.run([] {
    Uring ring;
    ring.next();
    ring.finish();
  });
  EXPECT_THAT(requests_in(events), testing::IsEmpty());
  EXPECT_EQ(events.only("io_uring_enter")("dio.args.to_submit"), "1");
}

}  // namespace
}  // namespace dio::test
