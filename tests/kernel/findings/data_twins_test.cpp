// Programs that lose data, each with its corrected twin.
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <csignal>
#include <cstdio>

#include "fixture.h"

namespace dio::test {
namespace {

using enum Severity;

int create(const char* path, int flags = 0) { return open_file(path, O_WRONLY | O_CREAT | flags); }

void make_old_file() { put_file("data", std::string(3000, 'o')); }

void commit(const char* from) {
  ok(rename(from, "data"));
  ok(fsync(open_file(".", O_RDONLY)));
}

void limit(decltype(RLIMIT_FSIZE) resource, rlim_t soft) {
  rlimit both{};
  ok(getrlimit(resource, &both));
  both.rlim_cur = soft;
  ok(setrlimit(resource, &both));
  std::ignore = signal(SIGXFSZ, SIG_IGN);
}

ssize_t try_write(int fd, size_t count) { return write(fd, std::string(count, 'x').data(), count); }

void sync_before_flush(bool fixed) {
  FILE* file = fopen("new", "w");
  ok(fputs("the new contents\n", file));
  if (fixed) ok(fflush(file));
  ok(fsync(fileno(file)));
  ok(fclose(file));
}

void rename_and_sync_before_flush(bool fixed) {
  FILE* file = fopen("new", "w");
  ok(fputs("the new contents\n", file));
  if (fixed) {
    ok(fflush(file));
    ok(fsync(fileno(file)));
  }
  commit("new");
  ok(fsync(fileno(file)));
  ok(fclose(file));
}

void save_without_room(bool fixed) {
  limit(RLIMIT_FSIZE, 0);
  const int fd = create(fixed ? "new" : "data", O_TRUNC);
  if (try_write(fd, 3000) < 0 && fixed) ok(unlink("new"));
}

void ignore_short_write(bool fixed) {
  const int fd = create("out");
  limit(RLIMIT_FSIZE, 1000);
  const ssize_t taken = try_write(fd, 5000);
  limit(RLIMIT_FSIZE, 9000);
  if (fixed) write_bytes(fd, 5000 - static_cast<size_t>(taken));
}

void ignore_refusal(bool fixed) {
  const int fd = create("out", O_APPEND);
  limit(RLIMIT_FSIZE, 0);
  try_write(fd, 100);
  limit(RLIMIT_FSIZE, 9000);
  if (fixed) write_bytes(fd, 100);
}

// Each of the three is added to what would be aligned.
std::function<void(bool)> direct(bool writes, size_t size, size_t offset, size_t address) {
  return [=](bool fixed) {
    alignas(4096) static std::array<char, 16384> buffer;
    const int fd = open_file("data", O_RDWR | O_DIRECT);
    const size_t wrong = fixed ? 0 : 1;
    repeat(600, [&](size_t index) {
      char* from = &buffer[wrong * address];
      const auto at = static_cast<off_t>(index * 8192 + wrong * offset);
      std::ignore = writes ? pwrite(fd, from, 4096 + wrong * size, at) : pread(fd, from, 4096 + wrong * size, at);
    });
  };
}

void make_large_file() {
  put_file("data", std::string(size_t{600} * 8192, 'o'));
  ok(fsync(open_file("data", O_RDONLY)));
}

bool lock(int fd, int command) {
  struct flock range{.l_type = F_WRLCK};
  return fcntl(fd, command, &range) == 0;
}

std::function<void(bool)> reopen_while_locked(bool has_rival) {
  return [=](bool fixed) {
    const int fd = open_file("data", O_RDWR);
    lock(fd, fixed ? F_OFD_SETLK : F_SETLK);
    close(open_file("data", O_RDONLY));
    if (has_rival) as_process("rival", [] { lock(open_file("data", O_RDWR), F_SETLK); });
    write_bytes(fd, 3000);
  };
}

void write_to_deleted_file(bool fixed) {
  int fd = open_file("log", O_RDWR | O_CREAT);
  write_bytes(fd, 10);
  as_process("rotate", [] { ok(unlink("log")); });
  if (fixed) fd = open_file("log", O_RDWR | O_CREAT);
  write_bytes(fd, 40'000);
  ok(lseek(fd, 0, SEEK_SET));
  read_bytes(fd, 4096);
}

void write_on_after_truncation(bool fixed) {
  const int fd = create("log", fixed ? O_APPEND : 0);
  write_bytes(fd, 5000);
  as_process("rotate", [] { create("log", O_TRUNC); });
  write_bytes(fd, 100);
}

void share_a_log(bool fixed) {
  const int fd = create("log", fixed ? O_APPEND : 0);
  write_bytes(fd, 50);
  as_process("second", [&] { write_bytes(create("log", fixed ? O_APPEND : 0), 30); });
}

void keep_old_tail(bool fixed) { write_bytes(create("data", fixed ? O_TRUNC : 0), 2000); }

void open_as_standard_error(bool fixed) {
  close(STDERR_FILENO);
  if (fixed) open_file("/dev/null", O_RDWR);
  ok(pwrite(open_file("data", O_RDWR), "page", 4, 0));
  write_bytes(STDERR_FILENO, 20);
}

void rename_mapping(bool fixed) {
  const int fd = open_file("new", O_RDWR | O_CREAT);
  ok(ftruncate(fd, 8192));
  auto* bytes = static_cast<char*>(mmap(nullptr, 8192, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0));
  bytes[100] = 1;
  if (fixed) ok(msync(bytes, 8192, MS_SYNC));
  munmap(bytes, 8192);
  close(fd);
  commit("new");
}

void rename_unsynced(bool fixed) {
  const int fd = create("new");
  write_bytes(fd, 100);
  if (fixed) ok(fsync(fd));
  commit("new");
}

void skip_directory_sync(bool fixed) {
  write_bytes(create("new", O_DSYNC), 100);
  if (fixed) return commit("new");
  ok(rename("new", "data"));
}

void leak_descriptors(bool fixed) {
  limit(RLIMIT_NOFILE, 300);
  repeat(400, [&](size_t) {
    const int fd = open("data", O_RDONLY);
    if (fixed) close(fd);
  });
}

void close_twice(bool fixed) {
  const int fd = create("out");
  close(fd);
  if (!fixed) close(fd);
}

void write_after_close(bool fixed) {
  const int fd = create("out");
  if (!fixed) close(fd);
  try_write(fd, 10);
}

void write_read_only(bool fixed) { try_write(open_file("data", fixed ? O_WRONLY | O_APPEND : O_RDONLY), 10); }

void ignore_failed_open(bool fixed) {
  const int fd = open("missing/out", O_WRONLY);
  if (fd >= 0 || !fixed) try_write(fd, 10);
}

void append_to_log(size_t bytes) {
  as_process("writer", [&] { write_bytes(create("log", O_APPEND), bytes); });
}

void resume_in_new_file(bool fixed) {
  const auto read_at = [](off_t offset) {
    const int fd = open_file("log", O_RDONLY);
    ok(lseek(fd, offset, SEEK_SET));
    read_bytes(fd, 4096);
    close(fd);
  };
  append_to_log(26);
  read_at(0);
  ok(unlink("log"));
  append_to_log(16);
  read_at(fixed ? 0 : 26);
}

std::function<void(bool)> rotate_under_reader(bool truncates) {
  return [=](bool fixed) {
    append_to_log(0);
    const int fd = open_file("log", O_RDONLY);
    repeat(3, [&](size_t) {
      append_to_log(10);
      while (read_bytes(fd, 4096) != 0) {
      }
    });
    append_to_log(10);
    as_process("rotate", [&] { ok(truncates && !fixed ? truncate("log", 0) : rename("log", "log.1")); });
    if (fixed) read_bytes(fd, 4096);
    close(fd);
  };
}

void replace_safely(size_t bytes) {
  const std::string name = std::to_string(getpid());
  write_bytes(create(name.c_str(), O_DSYNC), bytes);
  commit(name.c_str());
}

size_t read_data() {
  const int fd = open_file("data", O_RDONLY);
  const size_t bytes = read_bytes(fd, 4096);
  close(fd);
  return bytes;
}

void copy_onto_itself(bool fixed) {
  if (fixed) return replace_safely(read_data());
  const int fd = create("data", O_TRUNC);
  write_bytes(fd, read_data());
}

void rewrite_under_reader(bool fixed) {
  const int fd = fixed ? -1 : create("data", O_TRUNC);
  as_process("reader", read_data);
  fixed ? replace_safely(100) : write_bytes(fd, 100);
}

void edit_in_place(bool fixed) {
  const size_t bytes = read_data();
  fixed ? replace_safely(bytes) : write_bytes(create("data", O_TRUNC), bytes);
}

void update_in_turns(bool fixed) {
  const auto update = [] { replace_safely(read_data() + 1); };
  const size_t early = read_data();
  as_process("other", update);
  fixed ? update() : replace_safely(early + 1);
}

void try_flock_elsewhere() {
  as_process("rival", [] { flock(create("lock"), LOCK_EX | LOCK_NB); });
}

void delete_held_lock(bool fixed) {
  ok(flock(create("lock"), LOCK_EX));
  if (!fixed) ok(unlink("lock"));
  try_flock_elsewhere();
  write_bytes(create("out"), 10);
}

void unlock_in_child(bool fixed) {
  const int fd = create("lock");
  ok(flock(fd, LOCK_EX));
  as_process("child", [&] { ok(fixed ? close(fd) : flock(fd, LOCK_UN)); });
  try_flock_elsewhere();
  write_bytes(create("out"), 10);
}

void drop_log_early(bool fixed) {
  const int log = create("wal", O_APPEND);
  repeat(3, [&](size_t) {
    write_bytes(log, 1000);
    ok(fdatasync(log));
  });
  const int table = create("table");
  write_bytes(table, 3000);
  if (fixed) ok(fsync(table));
  ok(ftruncate(log, 0));
}

void delete_the_source(bool fixed) {
  write_bytes(create("log", O_APPEND), 500);
  if (!fixed) ok(unlink("log"));
  std::ignore = rename("log", "log.1");
}

void sync_an_unflushed_log(bool fixed) {
  FILE* file = fopen("data", "a");
  repeat(3, [&](size_t) {
    ok(fputs("record\n", file));
    if (fixed) ok(fflush(file));
    ok(fsync(fileno(file)));
  });
  ok(fclose(file));
}

void give_offset_with_append(bool fixed) { ok(pwrite(create("data", fixed ? 0 : O_APPEND), "page", 4, 1000)); }

void wrap_offset(bool fixed) {
  const int fd = create("data");
  repeat(4, [&](size_t index) {
    const uint64_t offset = (uint64_t{1} << 32) - 8 + 4 * index;
    ok(pwrite(fd, "page", 4, static_cast<off_t>(fixed ? offset : static_cast<uint32_t>(offset))));
  });
}

const std::vector<Twins> kTwins = {
    {"CopyOntoItself", "in-place-rewrite", error, "are the same file", "another file", copy_onto_itself, make_old_file},
    {"SeenEmpty", "in-place-rewrite", warning, "reader .* found it empty", "another file", rewrite_under_reader,
     make_old_file},
    {"EditInPlace", "in-place-rewrite", info, "loses both", "another file", edit_in_place, make_old_file},
    {"LostUpdate", "lost-update", warning, "other .* then changed it", "Hold a lock", update_in_turns, make_old_file},
    {"DeletedLockFile", "double-lock", error, "two different files", "Never delete", delete_held_lock},
    {"UnlockedByChild", "double-lock", error, "inherits the descriptor", "without unlocking", unlock_in_child},
    {"LogDroppedEarly", "early-delete", warning, "discarded .*/wal", "Sync the new file", drop_log_early},
    {"SourceDeleted", "early-delete", error, "500 bytes, and then tried", "Delete nothing", delete_the_source},
    {"UnflushedLog", "write-after-sync", warning, "21 bytes after", "fflush", sync_an_unflushed_log, make_old_file},
    {"IgnoredOffset", "misplaced-write", error, "offset 1000, but .* at 3000", "without O_APPEND",
     give_offset_with_append, make_old_file},
    {"WrappedOffset", "misplaced-write", error, "wrapped", "64 bits", wrap_offset},
    {"SyncBeforeFlush", "write-after-sync", warning, "17 bytes after the sync", "fflush", sync_before_flush},
    {"RenameAndSyncBeforeFlush", "write-after-sync", warning, "17 bytes after the sync", "fflush",
     rename_and_sync_before_flush, make_old_file},
    {"EmptiedAndRefused", "failed-write", error, "3,000 bytes were never.*old contents are gone", "Write a new file",
     save_without_room, make_old_file},
    {"ShortWrite", "failed-write", error, "only part.* 4,000 bytes", "in a loop", ignore_short_write},
    {"RefusedWrite", "failed-write", error, "EFBIG, and 100 bytes", "write it again", ignore_refusal},
    {"MisalignedSize", "failed-write", error, "EINVAL.* in 600 the size was not a multiple of (512|4096)\\.", "Align",
     direct(true, 100, 0, 0), make_large_file},
    {"MisalignedOffset", "failed-write", error, "and in 600 the offset was not a multiple of (512|4096)\\.", "Align",
     direct(true, 0, 100, 0), make_large_file},
    {"MisalignedBuffer", "failed-write", error, "and in 600 the buffer's address was not a multiple of [0-9]+\\.",
     "Align", direct(true, 0, 0, 1), make_large_file},
    {"MisalignedRead", "failed-calls", warning, "in 600 the offset", "Align", direct(false, 0, 100, 0),
     make_large_file},
    {"DroppedLock", "dropped-lock", warning, "dropped its locks\\.$", "F_OFD_SETLK", reopen_while_locked(false),
     make_old_file},
    {"DroppedLockIsTaken", "dropped-lock", error, "rival .* then took", "F_OFD_SETLK", reopen_while_locked(true),
     make_old_file},
    {"DeletedAndPartlyRead", "write-after-unlink", error, "40,000 bytes.* 4,086 were read", "open the path again",
     write_to_deleted_file},
    {"Hole", "misplaced-write", warning, "hole of 5,000 NUL bytes", "O_APPEND", write_on_after_truncation},
    {"TwoPositions", "misplaced-write", error, "second .* wrote at offset 0, over", "O_APPEND", share_a_log},
    {"OldTail", "misplaced-write", warning, "The last 1,000 of the old", "O_TRUNC", keep_old_tail, make_old_file},
    {"StrayOutput", "misplaced-write", error, "standard error", "/dev/null", open_as_standard_error, make_old_file},
    {"UnsyncedMapping", "unsynced-rename", warning, "8,192 bytes of a writable mapping", "msync", rename_mapping,
     make_old_file},
    {"UnsyncedRename", "unsynced-rename", warning, "100 written bytes", "fsync the new file", rename_unsynced,
     make_old_file},
    {"UnsyncedDirectory", "missing-dir-sync", warning, "undo the rename", "open the directory", skip_directory_sync},
    {"Leak", "fd-leak", error, "EMFILE", "Close each", leak_descriptors, make_old_file},
    {"OutOfDescriptors", "failed-calls", warning, "EMFILE", "fewer files open", leak_descriptors, make_old_file},
    {"DoubleClose", "bad-fd", warning, "twice", "one owner", close_twice},
    {"UseAfterClose", "bad-fd", error, "EBADF", "Stop using", write_after_close},
    {"WrongAccess", "bad-fd", error, "EBADF", "with the access", write_read_only, make_old_file},
    {"UncheckedOpen", "bad-fd", error, "EBADF", "result of the open", ignore_failed_open},
    {"StaleOffset", "stale-offset", error, "26", "Start at offset 0", resume_in_new_file},
    {"CopyTruncate", "unread-data", error, "truncated", "Rotate by renaming", rotate_under_reader(true)},
    {"LeftEarly", "unread-data", error, "renamed", "read it to its end", rotate_under_reader(false)},
};
INSTANTIATE_TEST_SUITE_P(Data, Advice, testing::ValuesIn(kTwins), testing::PrintToStringParamName());

}  // namespace
}  // namespace dio::test
