// Paths: as arguments, and of descriptors.
#include <sys/mman.h>

#include <cstdio>
#include <cstring>

#include "actions.h"

namespace dio::test {
namespace {

using Paths = KernelTest;

TEST_F(Paths, AnArgumentInAPageThatNothingHasTouchedIsRead) {
  put_file(dir / "name", dir / "untouched" + '\0');
  const auto events = trace([] {
    const void* page = mmap(nullptr, 4096, PROT_READ, MAP_PRIVATE, create("name"), 0);
    std::ignore = access(static_cast<const char*>(page), F_OK);
  });
  EXPECT_EQ(events.only(kAccess)("file.path"), dir / "untouched");
}

TEST_F(Paths, ABadAddressGivesEfaultAndNoPath) {
  const auto events = trace([] {
    std::ignore = access("earlier", F_OK);
    syscall(SYS_openat, AT_FDCWD, 1, O_RDONLY);
  });
  const Document event = events.only("openat");
  EXPECT_EQ(event("error.code"), "EFAULT");
  EXPECT_FALSE(event.contains("file.path"));
  EXPECT_FALSE(event.contains("dio.args.path"));
}

TEST_F(Paths, FailedCallsNameTheirFiles) {
  ok(mkfifo((dir / "fifo").c_str(), 0600));
  const Fd fifo(create(dir / "fifo"));
  const auto events = trace([&] {
    open("no/such", O_RDONLY);
    fsync(fifo.get());
  });
  EXPECT_THAT(events.where("event.outcome", "failure").column("file.path"), ElementsAre(dir / "no/such", dir / "fifo"));
}

TEST_F(Paths, MountsReadAsProcSelfFdHasThem) {
  make_dirs({dir / "outer", dir / "lower"});
  put_file(dir / "source", "");
  put_file(dir / "bound", "");
  put_file(dir / "lower/old", "");
  const auto links = shared_with_children<std::array<std::array<char, 256>, 4>>();
  const auto events = trace([&] {
    own_mounts();
    ok(mount("none", "outer", "tmpfs", 0, nullptr));
    make_dirs({"outer/inner"});
    ok(mount("none", "outer/inner", "tmpfs", 0, nullptr));
    ok(mount("source", "bound", nullptr, MS_BIND, nullptr));
    mount_overlay(dir.path());
    auto* link = links->begin();
    for (const char* name : {"outer/inner/f", "bound", "merged/old", "merged/new"}) {
      const int fd = create(name);
      put(fd);
      ok(readlink(("/proc/self/fd/" + std::to_string(fd)).c_str(), (link++)->data(), 255));
    }
    ok(msync(mmap(nullptr, 1, PROT_WRITE, MAP_SHARED, create("merged/new"), 0), 1, MS_SYNC));
  });
  const Documents writes = events.calls("write");
  EXPECT_THAT(writes.column("file.path"),
              ElementsAre(dir / "outer/inner/f", dir / "bound", dir / "merged/old", dir / "merged/new"));
  for (size_t index = 0; index < writes.size(); ++index) EXPECT_EQ(writes[index]("file.path"), (*links)[index].data());
  EXPECT_EQ(writes.at(0)("dio.filesystem"), "tmpfs");
  EXPECT_EQ(writes.at(1)("file.inode"), inode_of(dir / "source"));
  EXPECT_EQ(writes.at(2)("dio.filesystem"), "overlay");
  EXPECT_EQ(events.only("msync")("file.path"), dir / "merged/new");
}

TEST_F(Paths, AChrootedTaskSeesItsOwnPathWithTheTrueInode) {
  make_dirs({dir / "jail"});
  const auto events = trace([] {
    const int fd = create("jail/f");
    put(fd);
    ok(chroot("jail"));
    ok(chdir("/"));
    put(fd);
    std::ignore = access("../../g", F_OK);
    ok(fsync(open("/", O_RDONLY)));
  });
  EXPECT_THAT(events.calls("write").column("file.path"), ElementsAre(dir / "jail/f", "/f"));
  EXPECT_EQ(events.calls("write").at(1)("file.inode"), inode_of(dir / "jail/f"));
  EXPECT_EQ(events.only(kAccess)("file.path"), "/g");
  EXPECT_EQ(events.only("fsync")("file.path"), "/");
}

TEST_F(Paths, AMountThatMovesTakesItsFilesPathsAlong) {
  make_dirs({dir / "before", dir / "after"});
  const auto events = trace([] {
    own_mounts();
    ok(mount("none", "before", "tmpfs", 0, nullptr));
    const int fd = create("before/f");
    put(fd);
    ok(mount("before", "after", nullptr, MS_MOVE, nullptr));
    put(fd);
  });
  EXPECT_THAT(events.calls("write").column("file.path"), ElementsAre(dir / "before/f", dir / "after/f"));
}

// Goes down through new directories until a last name of `name_size` makes a path of `size` bytes.
std::string path_of_size(std::string path, size_t size, size_t name_size) {
  while (size - path.size() > name_size + 2) path += "/" + std::string(name_size, 'd');
  return path + "/" + std::string(size - path.size() - 1, 'f');
}

// One component at a time, since the whole can be too long for an argument.
int create_deep(const std::string& path) {
  int directory = static_cast<int>(ok(open("/", O_PATH)));
  size_t start = 1;
  for (size_t end = 0; (end = path.find('/', start)) != std::string::npos; start = end + 1) {
    const std::string name = path.substr(start, end - start);
    mkdirat(directory, name.c_str(), 0755);
    const Fd parent(directory);
    directory = static_cast<int>(ok(openat(parent.get(), name.c_str(), O_PATH)));
  }
  return static_cast<int>(ok(openat(Fd(directory).get(), path.substr(start).c_str(), O_RDWR | O_CREAT, 0644)));
}

TEST_F(Paths, LongPathsAreExact) {
  const Strings paths = {path_of_size(dir.path(), 255, 250), path_of_size(dir.path(), 256, 250),
                         path_of_size(dir.path(), 4095, 254), dir / std::string(255, 'n'),
                         path_of_size(dir.path(), dir.path().size() + 600, 1)};
  const auto events = trace([&] {
    for (const std::string& path : paths) {
      const int fd = create_deep(path);
      put(fd);
      ok(fsync(fd));
      ok(access(path.c_str(), F_OK));
    }
  });
  for (const char* call : {"write", "fsync", kAccess}) EXPECT_EQ(events.calls(call).column("file.path"), paths) << call;
  EXPECT_EQ(events.calls(kAccess).column("dio.args.path"), paths);
  EXPECT_THAT(events.where("dio.path_truncated", "true"), testing::IsEmpty());
}

TEST_F(Paths, LongerPathsKeepTheirTailAndAreFlagged) {
  make_dirs({dir / "deep"});
  const std::string path = path_of_size(dir / "deep", 5000, 200);
  const std::string shorter = path_of_size(dir / "deep", 4000, 200);
  const std::string name(200, 'r');
  const auto events = trace([&] {
    own_mounts();  // in a filesystem that goes by itself, since nothing else could remove such a tree
    ok(mount("none", "deep", "tmpfs", 0, nullptr));
    put(create_deep(path));
    ok(chdir(shorter.substr(0, shorter.rfind('/')).c_str()));
    std::ignore = access((name + "/" + name).c_str(), F_OK);
  });
  const std::string joined = shorter.substr(0, shorter.rfind('/') + 1) + name + "/" + name;
  for (const auto& [event, whole] : {std::pair(events.only("write"), path), std::pair(events.only(kAccess), joined)}) {
    EXPECT_EQ(event("dio.path_truncated"), "true");
    EXPECT_THAT(event("file.path").size(), testing::AllOf(testing::Gt(3800U), testing::Le(4095U)));
    EXPECT_THAT(whole, testing::EndsWith(event("file.path")));
  }
}

TEST_F(Paths, EachPathIsJoinedToItsOwnDirectory) {
  make_dirs({dir / "a", dir / "b"});
  put_file(dir / "a/f", "");
  const auto events = trace([&] {
    ok(renameat(open("a", O_PATH), "f", open("b", O_PATH), "g"));
    struct stat status{};
    ok(syscall(SYS_newfstatat, create("b/g"), "", &status, AT_EMPTY_PATH));
    ok(syscall(SYS_faccessat, 987654, (dir / "b/g").c_str(), F_OK));
    syscall(SYS_unlinkat, 987654, "relative", 0);
    syscall(SYS_mkdirat, AT_FDCWD, "", 0700);
  });
  EXPECT_EQ(events.only("renameat")("file.path"), dir / "a/f");
  EXPECT_EQ(events.only("renameat")("dio.args.file2.path"), dir / "b/g");
  EXPECT_EQ(events.only("newfstatat")("file.path"), dir / "b/g");
  EXPECT_EQ(events.only("newfstatat")("file.inode"), inode_of(dir / "b/g"));
  EXPECT_EQ(events.only("faccessat")("file.path"), dir / "b/g");
  EXPECT_EQ(events.only("unlinkat")("dio.args.path"), "relative");
  EXPECT_FALSE(events.only("unlinkat").contains("file.path"));
  EXPECT_FALSE(events.only("mkdirat").contains("file.path"));
}

TEST_F(Paths, AnOpenThroughALinkHasTheArgumentAndThePathThatWasOpened) {
  make_dirs({dir / "x", dir / "x/y"});
  put_file(dir / "x/f", "");
  ok(symlink("x/y", (dir / "link").c_str()));
  const auto events = trace([] {
    create("link/../f");
    ok(access("link/../f", F_OK));
  });
  EXPECT_EQ(events.only("openat")("dio.args.path"), "link/../f");
  EXPECT_EQ(events.only("openat")("file.path"), dir / "x/f");
  EXPECT_EQ(events.only(kAccess)("file.path"), dir / "x/f");
}

TEST_F(Paths, ChdirIsJoinedToTheDirectoryThatItLeft) {
  make_dirs({dir / "a", dir / "a/a"});
  const auto events = trace([] {
    for (const char* step : {"a", "a", ".."}) ok(chdir(step));
  });
  EXPECT_THAT(events.calls("chdir").column("file.path"), ElementsAre(dir / "a", dir / "a/a", dir / "a"));
}

TEST_F(Paths, AnArgumentThatTheCallOverwritesIsKeptAsItWas) {
  ok(symlink("elsewhere", (dir / "link").c_str()));
  const auto events = trace([] {
    std::array<char, 64> both = {"link"};
    ok(syscall(SYS_readlinkat, AT_FDCWD, both.data(), both.data(), both.size() - 1));
  });
  EXPECT_EQ(events.only("readlinkat")("file.path"), dir / "link");
}

TEST_F(Paths, RenamesShowAtOnceWhoeverMakesThem) {
  make_dirs({dir / "d"});
  const auto turn = shared_with_children<std::atomic<int>>();
  const auto take_turn = [&](int mine, const std::function<void()>& step) {
    while (*turn != mine) usleep(200);
    step();
    ++*turn;
  };
  Child untraced([&] {
    take_turn(1, [&] { ok(rename((dir / "e/g").c_str(), (dir / "e/h").c_str())); });
    take_turn(3, [&] { ok(rename((dir / "e").c_str(), (dir / "k").c_str())); });
  });
  untraced.go();
  const auto events = trace([&] {
    move_to_cpu(usable_cpus()[0]);  // so that one ring has to notice each change
    const int fd = create("d/f");
    put(fd);
    ok(rename("d/f", "d/g"));
    put(fd);
    ok(rename("d", "e"));
    for (const int mine : {0, 2, 4}) take_turn(mine, [&] { put(fd); });
  });
  EXPECT_EQ(untraced.wait(), 0);
  const Documents writes = events.calls("write");
  EXPECT_THAT(writes.column("file.path"), ElementsAre(dir / "d/f", dir / "d/g", dir / "e/g", dir / "e/h", dir / "k/h"));
  EXPECT_THAT(writes.column("dio.file_tag"), testing::Each(writes.at(0)("dio.file_tag")));
}

}  // namespace
}  // namespace dio::test
