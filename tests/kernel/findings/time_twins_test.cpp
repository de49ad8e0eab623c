// Programs that waste time, each with its corrected twin.
#include <fmt/core.h>
#include <sys/file.h>

#include <filesystem>

#include "../capture/ring.h"
#include "base/units.h"
#include "fixture.h"

namespace dio::test {
namespace {

using enum Severity;

constexpr size_t kPage = 4096;
constexpr size_t kPages = 4096;

void make_table() {
  put_file("table", std::string(kPages * kPage, 'x'));
  const int fd = open_file("table", O_RDONLY);
  ok(fsync(fd));
  posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
}

void make_small_file() { put_file("small", std::string(100'000, 'x')); }

std::string read_whole(const char* path) {
  const int fd = open_file(path, O_RDONLY);
  std::string bytes(128 * kKiB, 0);
  ok(read(fd, bytes.data(), bytes.size()));
  close(fd);
  return bytes;
}

std::function<void(bool)> in_pieces(bool writes) {
  return [=](bool fixed) {
    const int fd = open_file("small", writes ? O_WRONLY | O_TRUNC : O_RDONLY);
    const size_t size = fixed ? 32'000 : 16;
    repeat(32'000 / size, [&](size_t) { writes ? write_bytes(fd, size) : void(read_bytes(fd, size)); });
  };
}

void peek_all_over(bool fixed) {
  if (fixed) return void(read_whole("small"));
  const int fd = open_file("small", O_RDONLY);
  std::array<char, 8> bytes{};
  repeat(2000,
         [&](size_t index) { ok(pread(fd, bytes.data(), bytes.size(), static_cast<off_t>(index * 7919 % 99'000))); });
}

std::function<void(bool)> scatter(bool writes) {
  return [=](bool fixed) {
    std::vector<size_t> pages(600);
    repeat(pages.size(), [&](size_t index) { pages[index] = (index + 1) * 1237 % kPages; });
    if (fixed) std::ranges::sort(pages);
    const int fd = open_file("table", O_RDWR | O_DIRECT);
    alignas(kPage) static std::array<char, 64 * kPage> buffer;
    for (size_t next = 0; next < pages.size();) {
      const size_t first = pages[next++];
      while (fixed && next < pages.size() && pages[next] < first + 64) ++next;
      const size_t size = (pages[next - 1] - first + 1) * kPage;
      const auto offset = static_cast<off_t>(first * kPage);
      ok(writes ? pwrite(fd, buffer.data(), size, offset) : pread(fd, buffer.data(), size, offset));
    }
  };
}

void load_for_each_use(bool fixed) {
  repeat(fixed ? 1 : 30, [](size_t) { read_whole("small"); });
}

void load_in_each_process(bool fixed) {
  repeat(fixed ? 1 : 30, [](size_t) { as_process("worker", [] { read_whole("small"); }); });
}

void seek_for_each_record(bool fixed) {
  const int fd = open_file("small", O_RDONLY);
  repeat(fixed ? 1 : 300, [&](size_t record) {
    ok(lseek(fd, static_cast<off_t>(record * 100), SEEK_SET));
    read_bytes(fd, 64 * kKiB);
  });
}

std::function<void(bool)> reopen(int flags) {
  return [=](bool fixed) {
    int fd = open_file("small", flags);
    repeat(200, [&](size_t index) {
      std::array<char, 400> bytes{};
      ok(flags == O_RDONLY ? pread(fd, bytes.data(), bytes.size(), static_cast<off_t>(index * 400))
                           : write(fd, bytes.data(), 40));
      if (fixed) return;
      close(fd);
      fd = open_file("small", flags);
    });
  };
}

void sync_each_record(bool fixed) {
  const int fd = open_file("journal", O_WRONLY | O_CREAT | O_APPEND);
  repeat(150, [&](size_t index) {
    write_bytes(fd, 16);
    if (!fixed || index % 50 == 49) ok(fdatasync(fd));
  });
}

void sync_each_file(bool fixed) {
  repeat(150, [&](size_t index) {
    const int fd = open_file(std::to_string(index), O_WRONLY | O_CREAT);
    write_bytes(fd, 16);
    if (!fixed) ok(fdatasync(fd));
    close(fd);
  });
  if (fixed) ok(syncfs(open_file(".", O_RDONLY)));
}

void probe(const std::string& path) { std::ignore = access(path.c_str(), F_OK); }

void probe_one_directory(bool fixed) {
  if (fixed) return void(std::filesystem::is_empty("."));
  repeat(1000, [](size_t index) { probe("plugin" + std::to_string(index)); });
}

void search_a_long_path(bool fixed) {
  repeat(100, [&](size_t name) {
    repeat(fixed ? 1 : 15, [&](size_t place) { probe(fmt::format("lib{}/module{}", place, name)); });
  });
}

void probe_each_directory(bool fixed) {
  repeat(100, [](size_t index) { probe("/etc/missing" + std::to_string(index)); });
  repeat(fixed ? 1 : 11,
         [](size_t) { repeat(100, [](size_t place) { probe(fmt::format("tree/{}/.attributes", place)); }); });
}

void make_many_files() {
  repeat(100, [](size_t index) { put_file(std::to_string(index), ""); });
}

void walk_for_each_change(bool fixed) {
  repeat(fixed ? 1 : 60, [](size_t) { repeat(100, [](size_t index) { probe(std::to_string(index)); }); });
}

void save_each_change(bool fixed) {
  repeat(30, [&](size_t index) {
    const int fd = open_file("store", O_WRONLY | O_CREAT | (fixed ? O_APPEND : O_TRUNC));
    write_bytes(fd, fixed ? 1000 : 1000 * (index + 1));
    close(fd);
  });
}

void make_sparse_file() { ok(pwrite(open_file("image", O_WRONLY | O_CREAT), "end", 3, 8 * kMiB)); }

void read_holes(bool fixed) {
  const int fd = open_file("image", O_RDONLY);
  if (fixed) ok(lseek(fd, 0, SEEK_DATA));
  while (read_bytes(fd, kMiB) != 0) {
  }
}

// The holder has 300 ms of work, which needs no lock.
std::function<void(bool)> poll_for(const std::function<bool()>& take, const std::function<void()>& release) {
  return [=](bool fixed) {
    Child waiter([&] {
      while (!take()) usleep(10'000);
    });
    take();
    if (fixed) release();
    waiter.go();
    usleep(in_guest() ? 1'000'000 : 300'000);
    if (!fixed) release();
    waiter.wait();
  };
}

bool set_flock(int operation) {
  static const int kFd = open_file("lock", O_RDONLY | O_CREAT);
  return flock(kFd, operation | LOCK_NB) == 0;
}

// 200 requests, `batch` at a time.
void send(unsigned batch, const std::function<void(io_uring_sqe*, unsigned)>& prepare) {
  Uring ring;
  for (unsigned index = 0; index < 200; ++index) {
    prepare(ring.next(), index);
    if ((index + 1) % batch == 0) ring.finish(batch);
  }
}

std::function<void(bool)> read_with(uint8_t flags) {
  return [=](bool fixed) {
    read_whole("small");
    const int fd = open_file("small", O_RDONLY);
    char byte = 0;
    send(8, [&](io_uring_sqe* entry, unsigned index) {
      io_uring_prep_read(entry, fd, &byte, 1, 0);
      entry->flags = !fixed ? flags : flags == IOSQE_IO_DRAIN && index % 8 != 7 ? IOSQE_IO_LINK : 0;
    });
  };
}

void sync_through_ring(bool fixed) {
  const int fd = open_file("small", O_RDONLY);
  if (fixed) return repeat(200, [&](size_t) { ok(sync_file_range(fd, 0, 0, 0)); });
  send(8, [&](io_uring_sqe* entry, unsigned) { io_uring_prep_sync_file_range(entry, fd, 0, 0, 0); });
}

void submit_singly(bool fixed) {
  send(fixed ? 8 : 1, [](io_uring_sqe* entry, unsigned) { io_uring_prep_nop(entry); });
}

void overfill_ring(bool fixed) {
  Uring ring(4, {.cq_entries = fixed ? 32U : 8U, .flags = IORING_SETUP_CQSIZE});
  repeat(20, [&](size_t) { ring.next(); });
  ring.finish(20);
}

const std::vector<Twins> kTwins = {
    {"SmallWrites", "small-io", warning, "2,000 writes", "more into each write", in_pieces(true), make_small_file},
    {"SmallReads", "small-io", warning, "2,000 reads", "through a buffer", in_pieces(false), make_small_file},
    {"SmallPeeks", "small-io", info, "2,000 reads", "in memory", peek_all_over, make_small_file},
    {"RandomReads", "random-io", warning, "reads", "Sort the reads", scatter(false), make_table},
    {"RandomWrites", "random-io", warning, "writes", "Sort the writes", scatter(true), make_table},
    {"Reread", "reread", warning, "30 times", "Keep what was read", load_for_each_use, make_small_file},
    {"RereadByMany", "reread", warning, "30 times", "one process", load_in_each_process, make_small_file},
    {"SeekDropsBuffer", "reread", warning, "times", "Seek only when", seek_for_each_record, make_small_file},
    {"ReopenedLog", "reopen-churn", warning, "201 times", "Keep the log open", reopen(O_WRONLY | O_APPEND),
     make_small_file},
    {"ReopenedTable", "reopen-churn", warning, "201 times", "Open the file once", reopen(O_RDONLY), make_small_file},
    {"SyncEachRecord", "sync-storm", warning, "150 times", "commit in groups", sync_each_record},
    {"SyncEachFile", "sync-storm", warning, "150 times", "syncfs", sync_each_file},
    {"ProbedDirectory", "failed-lookups", warning, "1,000 lookups", "List the directory", probe_one_directory},
    {"LongSearchPath", "failed-lookups", warning, "1,500 lookups", "Shorten the search path", search_a_long_path},
    {"OneNameEverywhere", "failed-lookups", warning, "1,100 lookups of .attributes", "remember where",
     probe_each_directory},
    {"RepeatedWalk", "repeated-lookups", warning, "6,000 times", "Walk the files once", walk_for_each_change,
     make_many_files},
    {"Rewrite", "rewrite", warning, "30 times", "appending", save_each_change},
    {"Holes", "sparse-read", warning, "8.00 MiB", "SEEK_DATA", read_holes, make_sparse_file},
    {"LockFile", "lock-wait", warning, "waited", "do less while it holds",
     poll_for([] { return open("lock", O_WRONLY | O_CREAT | O_EXCL, 0600) >= 0; }, [] { unlink("lock"); })},
    {"PolledFlock", "lock-wait", warning, "pid [0-9]+. held it, for", "do less while it holds",
     poll_for([] { return set_flock(LOCK_EX); }, [] { set_flock(LOCK_UN); })},
    {"AsyncFlag", "uring-punted", info, "IOSQE_ASYNC", "Do not set", read_with(IOSQE_ASYNC), make_small_file},
    {"DrainFlag", "uring-punted", info, "IOSQE_IO_DRAIN", "IOSQE_IO_LINK", read_with(IOSQE_IO_DRAIN), make_small_file},
    {"BlockingOpcode", "uring-punted", info, "this opcode", "plain system call", sync_through_ring, make_small_file},
    {"Unbatched", "uring-unbatched", warning, "200 of", "submit once", submit_singly},
    {"Overflow", "uring-overflow", warning, "12 completions", "IORING_SETUP_CQSIZE", overfill_ring},
};
INSTANTIATE_TEST_SUITE_P(Time, Advice, testing::ValuesIn(kTwins), testing::PrintToStringParamName());

}  // namespace
}  // namespace dio::test
