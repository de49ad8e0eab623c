// Which file a descriptor is, and what is said of it.
#include <linux/btrfs.h>
#include <linux/fs.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/timerfd.h>

#include <set>

#include "actions.h"
#include "formats/text.h"
#include "support/process.h"

namespace dio::test {
namespace {

using Files = KernelTest;

TEST_F(Files, ADescriptorIsRightHoweverItCameAbout) {
  const Fd before_tracing(create(dir / "early"));
  const auto events = trace([&] {
    put(before_tracing.get());
    put(dup(before_tracing.get()));
    const int fd = create("first");
    put(fd);
    ok(syscall(SYS_close_range, fd, fd, 0));
    if (create("second") != fd) throw std::runtime_error("the number was not reused");
    put(fd);
    ok(dup2(before_tracing.get(), fd));
    put(fd);
    ok(close(fd));
    ok(dup3(create("third"), STDOUT_FILENO, O_CLOEXEC));
    put(STDOUT_FILENO);
    execl("/bin/sh", "sh", "-c", "echo > fourth", nullptr);
  });
  EXPECT_THAT(events.calls("write").column("file.path"),
              ElementsAre(dir / "early", dir / "early", dir / "first", dir / "second", dir / "early", dir / "third",
                          dir / "fourth"));
  EXPECT_EQ(events.calls("write").back()("dio.fd"), "1");
  EXPECT_EQ(events.calls(kDup2).at(0)("dio.args.file2.path"), dir / "second");
  EXPECT_EQ(events.calls("close").at(0)("file.path"), dir / "early");
}

TEST_F(Files, AnUnlinkedFileKeepsItsPathAndIsFlagged) {
  const auto events = trace([] {
    const int fd = create("f");
    put(fd);
    ok(unlink("f"));
    put(fd);
    ok(close(fd));  // the last reference, so the dentry is gone by the exit
  });
  const Documents on_file = events.where("file.type", "file");
  EXPECT_THAT(on_file.column("event.action"), ElementsAre("openat", "write", "write", "close"));
  EXPECT_THAT(on_file.column("file.path"), testing::Each(dir / "f"));
  EXPECT_THAT(on_file.column("dio.deleted"), ElementsAre("", "", "true", "true"));
  EXPECT_THAT(on_file.column("dio.file_tag"), testing::Each(on_file.at(0)("dio.file_tag")));
}

void make_twenty_lives(const std::string& path) {
  move_to_cpu(usable_cpus()[0]);
  for (int life = 0; life < 20; ++life) {
    put(Fd(create(path)).get());
    ok(unlink(path.c_str()));
  }
}

size_t distinct(const Strings& values) { return std::set(values.begin(), values.end()).size(); }

TEST_F(Files, AReusedInodeNumberGetsANewTag) {
  make_dirs({dir / "lower"});
  const auto events = trace([&] {
    make_twenty_lives("f");
    own_mounts();
    mount_overlay(dir.path());
    make_twenty_lives("merged/f");
  });
  for (const char* name : {"f", "merged/f"}) {
    const Documents writes = events.calls("write").where("file.path", dir / name);
    DIO_NEEDS(distinct(writes.column("file.inode")) < 20, "a TMPDIR that reuses inode numbers, as ext4 does");
    EXPECT_EQ(distinct(writes.column("dio.file_tag")), 20U) << name;
  }
}

TEST_F(Files, ATagIsTheSameAcrossProcessesLinksAndCopyUp) {
  make_dirs({dir / "lower"});
  put_file(dir / "lower/old", "x");
  const auto events = trace([&] {
    put(create("f"));
    ok(link("f", "g"));
    Child other([] { put(create("g")); });
    other.go();
    other.wait();
    own_mounts();
    mount_overlay(dir.path());
    ok(open("merged/old", O_RDONLY));
    create("merged/old");
  });
  EXPECT_EQ(distinct(events.calls("write").column("process.pid")), 2U);
  EXPECT_EQ(distinct(events.calls("write").column("dio.file_tag")), 1U);
  const Strings opens = events.calls("openat").where("file.path", dir / "merged/old").column("dio.file_tag");
  EXPECT_THAT(opens, ElementsAre(testing::SizeIs(16), opens.at(0)));
}

class Btrfs : public KernelTest {
 protected:
  void SetUp() override {
    KernelTest::SetUp();
    DIO_NEEDS(installed("mkfs.btrfs") && get_file("/proc/filesystems").find("btrfs") != std::string::npos,
              "btrfs and mkfs.btrfs");
    make_dirs({dir / "top"});
    ok(ftruncate(Fd(create(dir / "image")).get(), 128 << 20));
    ASSERT_EQ(run({"mkfs.btrfs", "-q", dir / "image"}).status, 0);
  }
  static void mount_image() {
    own_mounts();
    if (std::system("mount -t btrfs -o loop image top") != 0) throw std::runtime_error("cannot mount the image");
  }
};

TEST_F(Btrfs, ACloneHasItsSourceOffsetsAndBytes) {
  const Documents clones = trace([] {
                             mount_image();
                             const int source = create("top/source");
                             put(source, 16384);
                             ok(ioctl(create("top/whole"), FICLONE, source));
                             const file_clone_range range{source, 4096, 8192, 12288};
                             ok(ioctl(create("top/part"), FICLONERANGE, &range));
                           }).where("dio.args.file2.path", dir / "top/source");
  EXPECT_THAT(clones.column("file.path"), ElementsAre(dir / "top/whole", dir / "top/part"));
  EXPECT_THAT(clones.column("dio.size"), ElementsAre("16384", "8192"));
  EXPECT_THAT(clones.column("dio.offset"), ElementsAre("0", "12288"));
  EXPECT_THAT(clones.column("dio.args.offset2"), ElementsAre("0", "4096"));
}

TEST_F(Btrfs, SubvolumesThatShareAnInodeNumberGetDifferentTags) {
  const auto events = trace([] {
    mount_image();
    btrfs_ioctl_vol_args original{.name = "a"};
    ok(ioctl(open("top", O_RDONLY), BTRFS_IOC_SUBVOL_CREATE, &original));
    ok(close(create("top/a/f")));
    // A snapshot's files have even the same generation.
    btrfs_ioctl_vol_args snapshot{.fd = open("top/a", O_RDONLY), .name = "b"};
    ok(ioctl(open("top", O_RDONLY), BTRFS_IOC_SNAP_CREATE, &snapshot));
    for (const char* name : {"top/a/f", "top/b/f"}) put(create(name));
  });
  const Documents writes = events.calls("write").where("dio.filesystem", "btrfs");
  EXPECT_THAT(writes.column("file.path"), ElementsAre(dir / "top/a/f", dir / "top/b/f"));
  EXPECT_EQ(distinct(writes.column("file.inode")), 1U);
  EXPECT_EQ(distinct(writes.column("file.device")), 2U);
  EXPECT_EQ(distinct(writes.column("dio.file_tag")), 2U);
}

// Like Ceph, SMB and 9p, procfs has no block device whose reads the task would be charged.
TEST_F(Files, AReadCountsAsACacheHitOnlyWhereAMissWouldBeSeen) {
  put_file(dir / "f", "x");
  const auto events = trace([] {
    char byte = 0;
    for (const char* path : {"f", "/proc/version"}) ok(read(open(path, O_RDONLY), &byte, 1));
  });
  EXPECT_THAT(events.calls("read").column("dio.disk_read_bytes"), ElementsAre("0", ""));
}

TEST_F(Files, AdviceOnMemoryThatMapsNoFileIsNoEvent) {
  const auto events = trace(
      [] { ok(madvise(mmap(nullptr, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096, MADV_DONTNEED)); });
  EXPECT_THAT(events.calls("madvise"), testing::IsEmpty());
}

TEST_F(Files, ThoseWithoutAPathGetNoneAndTheRightType) {
  const auto events = trace([] {
    std::array<int, 2> pipe_ends{};
    std::array<int, 2> sockets{};
    ok(pipe(pipe_ends.data()));
    ok(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets.data()));
    for (const int fd : {memfd_create("cache", 0), open(".", O_TMPFILE | O_RDWR, 0600), pipe_ends[1], sockets[0],
                         eventfd(0, 0), open("/dev/null", O_WRONLY)}) {
      put(fd, 8);
    }
  });
  const Documents writes = events.calls("write");
  EXPECT_THAT(writes.column("file.type"), ElementsAre("file", "file", "pipe", "socket", "other", "char"));
  EXPECT_THAT(writes.column("file.path"), ElementsAre("", "", "", "", "", "/dev/null"));
  EXPECT_THAT(writes.column("dio.offset"), ElementsAre("0", "0", "", "", "", ""));
  EXPECT_THAT(writes.column("dio.label"),
              ElementsAre("memfd:cache", testing::StartsWith(dir / "#"), "", testing::_, "[eventfd]", ""));
  EXPECT_THAT(writes.column("dio.deleted"), testing::Each(""));
  EXPECT_FALSE(writes.at(4).contains("dio.file_tag")) << "all eventfds share an inode";
}

TEST_F(Files, AnAnonymousOneIsNotTakenForAnotherThatHadItsMemory) {
  const auto events = trace([] {
    for (int round = 0; round < 50; ++round) {
      const int fd = round % 2 == 0 ? eventfd(0, 0) : timerfd_create(CLOCK_MONOTONIC, 0);
      fsync(fd);
      close(fd);
    }
  });
  const auto labels = events.calls("fsync").column("dio.label");
  ASSERT_EQ(labels.size(), 50U);
  for (size_t round = 0; round < labels.size(); ++round)
    EXPECT_EQ(labels[round], round % 2 == 0 ? "[eventfd]" : "[timerfd]");
}

TEST_F(Files, HostileNamesStayDistinctAndOffTheTerminal) {
  const auto body = [&] {
    prctl(PR_SET_NAME, "ééééééééé");  // 15 bytes are kept, which is half of the eighth
    for (const char* name : {"\xff", "\xfe", "\\xff", "a\nb", "\"", "\x1b[2J"}) put(create(dir / name));
  };
  const Documents writes = trace(body).calls("write");
  EXPECT_THAT(writes.column("file.path"),
              ElementsAre(dir / "\\xff", dir / "\\xfe", dir / "\\\\xff", dir / "a\nb", dir / "\"", dir / "\x1b[2J"));
  EXPECT_THAT(writes.column("process.thread.name"), testing::Each("ééééééé\\xc3"));

  Tracer& tracer = Tracer::shared();
  tracer.start(body)->wait();
  TextEncoder encoder({});
  Strings lines;
  tracer.each_new_event([&](const Event& event) { encoder.append(lines.emplace_back(), event); });
  ASSERT_GE(lines.size(), 12U);
  for (const std::string& line : lines) {
    EXPECT_EQ(std::ranges::count_if(line, [](uint8_t c) { return c < 0x20 || c == 0x7f || c >= 0xfe; }), 1) << line;
  }
}

TEST_F(Files, FilesThatShareASlotAreAllNamedRight) {
  constexpr int kFiles = 800;  // enough for some to share one of the 16,384 slots
  const auto events = trace([] {
    move_to_cpu(usable_cpus()[0]);
    std::vector<int> files;
    files.reserve(kFiles);
    for (int index = 0; index < kFiles; ++index) files.push_back(create(std::to_string(index + 1)));
    for (int round = 0; round < 3; ++round) {
      for (size_t index = 0; index < kFiles; ++index) put(files[index], index + 1);
    }
  });
  const Documents writes = events.calls("write");
  ASSERT_EQ(writes.size(), 3U * kFiles);
  for (const Document& write : writes) ASSERT_EQ(write("file.path"), dir / write("dio.size"));
}

}  // namespace
}  // namespace dio::test
