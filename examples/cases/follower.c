// A small log follower that copies what is added to a file to standard output. It stands in for a real log shipper.
//
//   follower faulty FILE   knows a file by its inode number alone, as Fluent Bit 1.4 did
//   follower fixed FILE    also compares the birth time, and starts again if the file is shorter than its offset
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct place {
  struct statx file;
  off_t offset;
};

static bool is_same_file(const struct place* place, const struct statx* now, bool careful) {
  if (now->stx_ino != place->file.stx_ino) return false;
  if (!careful) return true;
  return now->stx_btime.tv_sec == place->file.stx_btime.tv_sec &&
         now->stx_btime.tv_nsec == place->file.stx_btime.tv_nsec && (off_t)now->stx_size >= place->offset;
}

static bool has_changed(const struct statx* before, const struct statx* now) {
  return now->stx_size != before->stx_size || now->stx_ino != before->stx_ino ||
         now->stx_mtime.tv_sec != before->stx_mtime.tv_sec || now->stx_mtime.tv_nsec != before->stx_mtime.tv_nsec;
}

static void catch_up(struct place* place, const char* path, bool careful) {
  struct statx now;
  if (statx(AT_FDCWD, path, 0, STATX_BASIC_STATS | STATX_BTIME, &now) != 0) return;
  if (now.stx_size == 0 || !has_changed(&place->file, &now)) return;
  const int fd = open(path, O_RDONLY);
  if (fd < 0) return;
  if (!is_same_file(place, &now, careful)) place->offset = 0;
  place->file = now;

  const off_t from = lseek(fd, place->offset, SEEK_SET);
  char buffer[4096];
  for (ssize_t count; (count = read(fd, buffer, sizeof buffer)) > 0; place->offset += count) {
    fwrite(buffer, 1, (size_t)count, stdout);
  }
  close(fd);
  printf("[follower: read %lld bytes from offset %lld]\n", (long long)(place->offset - from), (long long)from);
  fflush(stdout);
}

int main(int argc, char** argv) {
  if (argc != 3 || (strcmp(argv[1], "faulty") != 0 && strcmp(argv[1], "fixed") != 0)) {
    fputs("usage: follower faulty|fixed FILE\n", stderr);
    return 2;
  }
  struct place place = {0};
  for (;; usleep(50 * 1000)) catch_up(&place, argv[2], strcmp(argv[1], "fixed") == 0);
}
