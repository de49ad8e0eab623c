// The file that `record` writes: where it goes, whose it is, and how little it may take from the machine.
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "base/fd.h"
#include "base/units.h"
#include "fixture.h"

namespace dio::test {
namespace {

using std::filesystem::exists;
using std::filesystem::file_size;
using testing::HasSubstr;

size_t cached_bytes(const std::string& path) {
  const Fd file(open(path.c_str(), O_RDONLY));
  const size_t size = file_size(path);
  const auto page = static_cast<size_t>(getpagesize());
  std::vector<unsigned char> pages((size + page - 1) / page);
  void* map = mmap(nullptr, size, PROT_READ, MAP_SHARED, file.get(), 0);
  if (map == MAP_FAILED || mincore(map, size, pages.data()) != 0) throw std::runtime_error("cannot map " + path);
  munmap(map, size);
  return page * static_cast<size_t>(std::ranges::count_if(pages, [](unsigned char state) { return (state & 1) != 0; }));
}

class Output : public Recording {
 protected:
  // Lets a flood go on until recording has stopped, and then lets it end.
  Finished flood_until_stopped(const Words& command) {
    Process process(command, folder.path());
    EXPECT_TRUE(eventually([&] { return process.err().find("goes on untraced") != std::string::npos; }));
    put_file(folder / "stop", "");
    Finished finished = process.wait();
    EXPECT_EQ(finished.status, 0) << finished.err;
    EXPECT_EQ(finished.out, "finished\n");
    return finished;
  }

  void expect_readable(const std::string& stop_reason) {
    const Fields totals = summary();
    EXPECT_THAT(totals.at("trace.stop_reason"), HasSubstr(stop_reason));
    EXPECT_FALSE(totals.contains("damage.0"));
    EXPECT_GT(number(totals, "events"), 0U);
    EXPECT_EQ(lines_of(dio({"show"}).out).size(), number(totals, "events"));
  }
};

TEST_F(Output, IsPrivateBelongsToWhoRanSudoAndKeepsTheOneBefore) {
  ASSERT_EQ(dio({"record", "--name", "first", "--", "true"}).status, 0);
  const Words second = {tracer, "record", "--name", "second", "--", "true"};
  ASSERT_EQ(run(second, folder.path(), {"SUDO_UID=1234", "SUDO_GID=5678"}).status, 0);
  EXPECT_EQ(summary("trace.dio.old").at("trace.name"), "first");
  EXPECT_EQ(summary().at("trace.name"), "second");
  struct stat status{};
  ASSERT_EQ(stat((folder / "trace.dio").c_str(), &status), 0);
  EXPECT_EQ(status.st_mode & 07777, 0600U);
  EXPECT_EQ(status.st_uid, 1234U);
  EXPECT_EQ(status.st_gid, 5678U);
}

TEST_F(Output, ThatCannotBeWrittenKeepsTheCommandFromRunning) {
  expect_refusal(dio({"record", "-o", "absent/x", "--", "touch", "ran"}), 125, "absent/x: no such file", "-o");
  expect_refusal(dio({"record", "-o", ".", "--", "touch", "ran"}), 125, "not a regular file", "-o");
  expect_refusal(dio({"record", "--min-free", "1000TiB", "--", "touch", "ran"}), 125, "the floor is", "--min-free");
  EXPECT_FALSE(exists(folder / "ran"));
}

TEST_F(Output, StopsAtMaxSizeWhileTheCommandGoesOn) {
  const Finished finished = flood_until_stopped({tracer, "record", "--max-size", "1MiB", "--", workload, "flood"});
  EXPECT_THAT(finished.err, HasSubstr("has reached --max-size"));
  EXPECT_LE(file_size(folder / "trace.dio"), kMiB);
  expect_readable("--max-size");
}

TEST_F(Output, StopsAtTheFreeSpaceFloorWhileTheCommandGoesOn) {
  const std::string script =
      "mkdir small && mount -t tmpfs -o size=16m none small &&"
      " \"$0\" record -o small/trace.dio --min-free 12MiB -- \"$1\" flood && cp small/trace.dio .";
  const Finished finished = flood_until_stopped({"unshare", "-m", "sh", "-c", script, tracer, workload});
  EXPECT_THAT(finished.err, HasSubstr("--min-free"));
  EXPECT_LE(file_size(folder / "trace.dio"), 4 * kMiB);
  expect_readable("floor");
}

TEST_F(Output, CountsEachEventThatDidNotFit) {
  Process process({tracer, "record", "--max-size", "1MiB", "-e", "trace=getxattr", "--", workload, "burst", "3000"},
                  folder.path());
  ASSERT_TRUE(eventually([&] {
    return !process.out().empty() && get_file("/proc/" + process.out() + "/stat").find(") Z ") != std::string::npos;
  })) << process.err();
  process.signal(SIGCONT);
  EXPECT_THAT(process.wait().err, HasSubstr("lost (no_space)"));
  const Fields totals = summary();
  EXPECT_GT(number(totals, "lost_by_cause.no_space"), 0U);
  EXPECT_EQ(number(totals, "events") + number(totals, "lost"), 3000U);
}

TEST_F(Output, StaysOutOfThePageCache) {
  struct statfs filesystem{};
  ASSERT_EQ(statfs(folder.path().c_str(), &filesystem), 0);
  DIO_NEEDS(filesystem.f_type != TMPFS_MAGIC && filesystem.f_type != RAMFS_MAGIC, "TMPDIR on a disk");
  const std::string path = folder / "trace.dio";
  Process process({tracer, "record", "--", workload, "flood"}, folder.path());
  ASSERT_TRUE(eventually([&] { return exists(path) && file_size(path) > 48 * kMiB; }, 300)) << process.err();
  put_file(folder / "stop", "");
  ASSERT_EQ(process.wait().status, 0);
  EXPECT_LT(cached_bytes(path), file_size(path) / 2);
}

TEST_F(Output, IsNotMadeWithoutBtf) {
  const std::string script = "mount -t tmpfs none /sys/kernel/btf && exec \"$0\" record -- touch ran";
  expect_refusal(run({"unshare", "-m", "sh", "-c", script, tracer}, folder.path()), 125, "BTF",
                 "CONFIG_DEBUG_INFO_BTF");
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

}  // namespace
}  // namespace dio::test
