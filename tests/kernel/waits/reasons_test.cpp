// Each reason for a wait, caused on the real kernel.
#include <fmt/core.h>
#include <linux/fs.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/time.h>
#include <sys/timerfd.h>

#include <csignal>
#include <thread>

#include "analysis/stats/sample_totals.h"
#include "base/units.h"
#include "fixture.h"
#include "model/waits.h"

namespace dio::test {
namespace {

using namespace std::chrono_literals;
using std::this_thread::sleep_for;

void expect_no_blocker(const Document& event) { EXPECT_EQ(event("dio.blocker.tid"), "") << event("dio.blocker.name"); }

class OnFilesystem : public Waiting, public testing::WithParamInterface<std::string> {};
INSTANTIATE_TEST_SUITE_P(Waiting, OnFilesystem, testing::Values("ext4", "xfs", "btrfs"),
                         [](const auto& test) { return test.param; });

// One test, since making a filesystem takes seconds in a guest.
TEST_P(OnFilesystem, ForTheDeviceTheJournalAndTheInode) {
  const SlowDisk disk(GetParam());
  // To keep its checksums right, btrfs would send a direct write through the page cache.
  const int no_copy_on_write = FS_NOCOW_FL;
  if (GetParam() == "btrfs")
    ok(ioctl(Fd(open_file(disk / "direct", O_WRONLY | O_CREAT)).get(), FS_IOC_SETFLAGS, &no_copy_on_write));
  for (const char* name : {"read", "direct", "written", "changed", "shared", "flushed"})
    make_cold_file(disk / name, 4096);
  const auto holder = shared_with_children<pid_t>();
  const Documents events = trace([&] {
    disk.delay({.read = long_wait()});
    ok(read(open_file(disk / "read", O_RDONLY), aligned_buffer(), 4096));

    disk.delay({.write = long_wait()});
    ok(write(open_file(disk / "direct", O_WRONLY | O_DIRECT), aligned_buffer(), 4096));
    const int written = open_file(disk / "written", O_WRONLY);
    ok(write(written, aligned_buffer(), 4096));
    ok(sync_file_range(written, 0, 0, SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER));

    disk.delay({.write = long_wait() / 3});
    const int changed = open_file(disk / "changed", O_WRONLY);
    ok(fchmod(changed, 0600));
    ok(fsync(changed));

    // The holder's data has to be faulted in, under the lock.
    const int shared = open_file(disk / "shared", O_WRONLY);
    ok(write(shared, aligned_buffer(), 4096));
    void* source = mmap(nullptr, 4096, PROT_READ, MAP_SHARED, open_file(disk.served("cached"), O_RDONLY), 0);
    madvise(source, 4096, MADV_RANDOM);
    disk.delay({.read = 2 * long_wait()});
    const std::jthread other([&] {
      *holder = gettid();
      prctl(PR_SET_NAME, "holder");
      ok(write(shared, source, 4096));
    });
    sleep_for(long_wait());
    ok(pwrite(shared, "x", 1, 0));
  });
  const auto on = [&](const char* name, const char* call) {
    return slowest(events.where("file.path", disk / name).calls(call));
  };
  expect_wait(on("read", "read"), "device_read");
  expect_no_blocker(on("read", "read"));
  expect_wait(on("direct", "write"), "device_write");
  expect_wait(on("written", "sync_file_range"), "writeback");
  EXPECT_THAT(on("written", "sync_file_range")("dio.wait_site"), testing::HasSubstr("writeback"));
  expect_wait(on("changed", "fsync"), "journal");
  expect_wait(on("shared", "pwrite64"), "inode_lock");
  EXPECT_EQ(on("shared", "pwrite64")("dio.blocker.tid"), std::to_string(*holder));
  EXPECT_EQ(on("shared", "pwrite64")("dio.blocker.name"), "holder");
  expect_wait(on("shared", "write"), "server");

  const Documents syncs = trace([&] {
    disk.delay({});
    const int flushed = open_file(disk / "flushed", O_WRONLY);
    ok(syncfs(flushed));
    ok(write(flushed, aligned_buffer(), 4096));
    // XFS flushes through its log if the write changed the file's time.
    if (GetParam() == "xfs") ok(fsync(flushed));
    disk.delay({.flush = 2 * long_wait()});
    ok(fdatasync(flushed));
  });
  const Document sync = syncs.only("fdatasync");
  if (GetParam() != "btrfs") return expect_wait(sync, "device_flush");
  // It flushes only in a commit, whose last write flushes again.
  for (const char* wait : {"dio.wait.device_flush", "dio.wait.journal"})
    EXPECT_GE(sync.number(wait), sync.number("event.duration") / 10 * 4);
}

TEST_F(Waiting, ForAServer) {
  const SlowDisk disk("");
  disk.delay({.read = long_wait()});
  const Documents reads = trace([&] {
                            for (const char* name : {"disk", "cached"})
                              ok(read(open_file(disk.served(name), O_RDONLY), aligned_buffer(), 1));
                          }).calls("read");
  ASSERT_EQ(reads.size(), 2U);
  for (const Document& read : reads) expect_wait(read, "server");
  expect_no_blocker(reads[0]);
}

TEST_F(Waiting, ForAFileLockUntilItsHolderLetsGo) {
  const Fd held(open_file(dir / "lock", O_RDWR | O_CREAT));
  const auto holder = shared_with_children<pid_t>();
  const Documents events = trace([&] {
    struct flock range{.l_type = F_WRLCK};
    ok(flock(held.get(), LOCK_EX));
    ok(fcntl(held.get(), F_OFD_SETLK, &range));
    const std::jthread other([&, range]() mutable {
      *holder = gettid();
      sleep_for(long_wait());
      ok(flock(held.get(), LOCK_UN));
      sleep_for(long_wait());
      range.l_type = F_UNLCK;
      ok(fcntl(held.get(), F_OFD_SETLK, &range));
    });
    const int own = open_file(dir / "lock", O_RDWR);
    ok(flock(own, LOCK_EX));
    ok(fcntl(own, F_SETLKW, &range));
  });
  for (const char* call : {"flock", "fcntl"}) {
    const Document waiter = slowest(events.calls(call));
    expect_wait(waiter, "file_lock");
    EXPECT_EQ(waiter("dio.blocker.tid"), std::to_string(*holder));
    EXPECT_EQ(waiter("dio.blocker.pid"), waiter("process.pid"));
  }
}

TEST_F(Waiting, EndedByATimerOrASignalNamesNoBlocker) {
  const Fd held(open_file(dir / "lock", O_RDWR | O_CREAT));
  ok(flock(held.get(), LOCK_EX));
  const auto interrupted = busy_loops(1, 0);
  const Documents events = trace([&] {
    move_to_cpu(0);
    struct sigaction action{};
    action.sa_handler = [](int) {};
    ok(sigaction(SIGALRM, &action, nullptr));
    const int own = open_file(dir / "lock", O_RDWR);
    const itimerval soon{.it_value = {.tv_usec = long_wait().count()}};
    ok(setitimer(ITIMER_REAL, &soon, nullptr));
    flock(own, LOCK_EX);
    const std::jthread sender([waiter = gettid()] {
      sleep_for(long_wait());
      tgkill(getpid(), waiter, SIGALRM);
    });
    flock(own, LOCK_EX);
  });
  ASSERT_EQ(events.calls("flock").size(), 2U);
  for (const Document& waiter : events.calls("flock")) {
    EXPECT_GT(waiter.number("dio.wait.file_lock"), 0);
    expect_no_blocker(waiter);
  }
}

TEST_F(Waiting, ForAPeerOrForWhatCannotBeTold) {
  Documents reads = trace([&] {
                      std::array<int, 4> ends{};
                      ok(pipe(ends.data()));
                      ok(socketpair(AF_UNIX, SOCK_STREAM, 0, &ends[2]));
                      const std::jthread peer([&] {
                        for (const int end : {ends[1], ends[3]}) {
                          sleep_for(long_wait());
                          ok(write(end, "x", 1));
                        }
                      });
                      for (const int end : {ends[0], ends[2]}) ok(read(end, aligned_buffer(), 1));
                      const int timer = timerfd_create(CLOCK_MONOTONIC, 0);
                      const itimerspec soon{.it_value = {.tv_nsec = 1000 * long_wait().count()}};
                      ok(timerfd_settime(timer, 0, &soon, nullptr));
                      ok(read(timer, aligned_buffer(), 8));
                    }).calls("read");
  std::erase_if(reads, [](const Document& read) { return read("file.type") == "file"; });  // the C library's
  ASSERT_EQ(reads.size(), 3U);
  expect_wait(reads[0], "peer");
  expect_wait(reads[1], "peer");
  expect_wait(reads[2], "other");
  for (const Document& read : reads) expect_no_blocker(read);
  const Sample time = must(stats::total_samples(*source(), 100)).all_threads;
  EXPECT_GT(time.asleep_ns, 4 * (time.storage_ns + time.runnable_ns));
}

// Reads cached data for several of the scheduler's ticks.
void read_a_lot(const std::string& path, size_t size) {
  std::string buffer(size, 0);
  const int file = open_file(path, O_RDONLY);
  for (int round = 0; round < 4; ++round) ok(pread(file, buffer.data(), size, 0));
}

size_t a_lot() { return (in_guest() ? 8 : 64) * kMiB; }

TEST_F(Waiting, ForACpuBlamesNoDevice) {
  put_file(dir / "cached", std::string(a_lot(), 'x'));
  const auto loops = busy_loops(8, 0);
  const Document read = slowest(trace([&] {
                                  move_to_cpu(0);
                                  read_a_lot(dir / "cached", a_lot());
                                }).calls("pread64"));
  expect_wait(read, "cpu");
  for (const auto& [field, value] : read)
    EXPECT_FALSE(field.starts_with("dio.wait.") && field != "dio.wait.cpu") << field;
  expect_no_blocker(read);
  const Sample time = must(stats::total_samples(*source(), 100)).all_threads;
  EXPECT_GT(time.runnable_ns, 2 * (time.running_ns + time.storage_ns));
}

TEST_F(Waiting, ForACpuQuota) {
  DIO_NEEDS(Cgroup::is_possible("cpu"), "a cgroup whose CPU time can be limited");
  put_file(dir / "cached", std::string(a_lot(), 'x'));
  const Cgroup group("cpu");
  group.is_version_2() ? group.set("cpu.max", "5000 100000") : group.set("cpu.cfs_quota_us", "5000");
  const Document read = slowest(trace([&] {
                                  group.enter();
                                  read_a_lot(dir / "cached", a_lot());
                                }).calls("pread64"));
  const Sample time = must(stats::total_samples(*source(), 100)).all_threads;
  EXPECT_GE(stats::share_of(time.cpu_limit_ns, stats::active_ns(time)), 0.8);
  // From Linux 6.18 on a call runs to its end, and its thread is stopped after it.
  if (in_guest()) expect_wait(read, "cpu_limit");
}

TEST_F(Waiting, ForAnIoLimit) {
  DIO_NEEDS(Cgroup::is_possible("io"), "a cgroup whose I/O can be limited");
  const SlowDisk disk;
  make_cold_file(disk / "file", kMiB);
  const Cgroup group("io");
  group.is_version_2() ? group.set("io.max", disk.number() + " rbps=200000")
                       : group.set("blkio.throttle.read_bps_device", disk.number() + " 200000");
  const Documents events = trace([&] {
    group.enter();
    ok(read(open_file(disk / "file", O_RDONLY | O_DIRECT), aligned_buffer(), 128 * kKiB));
  });
  expect_wait(events.only("read"), "io_limit");
}

auto percent_waited(const std::string& reason) {
  return [field = "dio.wait." + reason](const Document& event) {
    return event.contains(field) ? 100 * event.number(field) / event.number("event.duration") : 0;
  };
}

TEST_F(Waiting, ForMemory) {
  DIO_NEEDS(Cgroup::is_possible("memory"), "a cgroup whose memory can be limited");
  const SlowDisk disk;
  disk.delay({.each_mib = in_guest() ? 0ms : 60ms});
  const Cgroup group("memory");
  // Over the one limit reclaim sleeps, as it finds nothing to free. At the other it waits for dirty pages.
  const bool sleeps = group.is_version_2();
  group.set(sleeps ? "memory.high" : "memory.limit_in_bytes", "8M");
  const Fd file(sleeps ? memfd_create("filler", 0) : open_file(disk / "file", O_WRONLY | O_CREAT));
  const std::string data(9 * kMiB, 'x');
  const Documents events = trace(
      [&] {
        group.enter();
        for (int count = sleeps ? 1 : 4; count > 0; --count) ok(write(file.get(), data.data(), data.size()));
      },
      [&, until = std::chrono::steady_clock::now() + 8 * long_wait()] {
        if (sleeps && std::chrono::steady_clock::now() > until) group.set("memory.high", "max");
      });
  // Now and then reclaim spins for a long while, which is no wait.
  const Documents writes = events.calls("write").where("dio.size", std::to_string(data.size()));
  ASSERT_FALSE(writes.empty());
  expect_wait(*std::ranges::max_element(writes, {}, percent_waited("memory")), "memory");
}

// A FUSE mount has a dirty limit of its own. Older kernels can set it only as a share of the machine's, which starts
// at nothing and grows with each writeback, so every test has a new mount.
class AtTheDirtyLimit : public Waiting {
 protected:
  static constexpr size_t kSize = 8 * kMiB;

  Documents trace_dirtying(const std::function<void(int fd)>& dirty) {
    const SlowDisk disk("");
    const Fd file(open_file(disk.served("cached"), O_RDWR));
    std::string data(kSize, 'x');
    ok(pread(file.get(), data.data(), kSize, 0));
    struct stat status{};
    ok(fstat(file.get(), &status));
    const std::string limit = fmt::format("/sys/class/bdi/0:{}/max_bytes", minor(status.st_dev));
    if (access(limit.c_str(), F_OK) == 0) put_file(limit, "2097152");
    disk.delay({.each_mib = long_wait()});
    const Documents events = trace([&] {
      dirty(file.get());
      disk.delay({});
    });
    return events.where("file.path", disk.served("cached"));
  }
};

TEST_F(AtTheDirtyLimit, AWriteWaits) {
  const std::string data(kSize / 2, 'x');
  const Documents events = trace_dirtying([&](int fd) { ok(write(fd, data.data(), data.size())); });
  expect_wait(slowest(events.calls("write")), "dirty_limit");
}

TEST_F(AtTheDirtyLimit, AFaultWaits) {
  const auto store = [](int fd) {
    auto* pages = static_cast<char*>(mmap(nullptr, kSize, PROT_WRITE, MAP_SHARED, fd, 0));
    for (size_t offset = 0; offset < kSize; offset += 4096) pages[offset] = 1;
  };
  const auto share = percent_waited("dirty_limit");
  // Now and then writeback catches up with the stores. They wait for it instead, and pause at the limit never, or so
  // briefly that getting a CPU again takes as long.
  Document fault;
  for (int attempt = 0; attempt < 5 && (fault.empty() || share(fault) < 80); ++attempt) {
    const Documents faults = trace_dirtying(store).calls("page_fault").where("dio.wait_site", "balance_dirty_pages");
    if (!faults.empty()) fault = *std::ranges::max_element(faults, {}, share);
  }
  ASSERT_FALSE(fault.empty());
  expect_wait(fault, "dirty_limit");
  EXPECT_EQ(fault("dio.write_fault"), "true");
}

TEST_F(Waiting, OfACallThatNeverReturnsIsKnownSoFar) {
  const Fd held(open_file(dir / "lock", O_RDWR | O_CREAT));
  ok(flock(held.get(), LOCK_EX));
  Tracer& tracer = Tracer::shared();
  std::optional<Waits> waits;
  trace([&] { ok(flock(open_file(dir / "lock", O_RDWR), LOCK_EX)); },
        [&] {
          // Until it is renewed, the list may hold a slow call of the test before.
          for (const Event& event : tracer.recording().in_flight()) {
            if (event.call->name != "flock") continue;
            waits = waits_of(event);
            ok(flock(held.get(), LOCK_UN));
          }
        });
  EXPECT_GT(waits.value_or(Waits())[Wait::file_lock], 800'000'000U);
}

}  // namespace
}  // namespace dio::test
