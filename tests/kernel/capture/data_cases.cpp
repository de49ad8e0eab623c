// The calls of the category "data".
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "stage.h"

namespace dio::test {
namespace {

std::array<iovec, 2> seven_bytes(Stage& s) { return {{{s.buffer, 3}, {s.buffer + 8, 4}}}; }

CALL_CASE(read, "data") { s.call(s.fd, s.buffer, 200).on().reads(200, 11).returns(89); }
CALL_CASE(pread64, "data") { s.call(s.fd, s.buffer, 7, 23).on().reads(7, 23); }
CALL_CASE(readv, "data") { s.call(s.fd, seven_bytes(s).data(), 2).on().reads(7, 11).args({{"iov_count", "2"}}); }
CALL_CASE(write, "data") { s.call(s.fd, "seven b", 7).on().moves(7, 11); }
CALL_CASE(pwrite64, "data") { s.call(s.fd, "seven b", 7, 5'000'000'000).on().moves(7, 5'000'000'000); }
CALL_CASE(writev, "data") { s.call(s.fd, seven_bytes(s).data(), 2).on().moves(7, 11).args({{"iov_count", "2"}}); }
CALL_CASE(fsync, "data") { s.call(s.fd).on().returns(0); }
CALL_CASE(fdatasync, "data") { s.call(s.fd).on().returns(0); }
CALL_CASE(readahead, "data") { s.call(s.fd, 13, 57).on().moves(57, 13).returns(0); }
CALL_CASE(preadv, "data") { s.call(s.fd, seven_bytes(s).data(), 2, 29).on().reads(7, 29).args({{"iov_count", "2"}}); }
CALL_CASE(preadv2, "data") {
  s.call(s.fd, seven_bytes(s).data(), 2, -1, 0, RWF_HIPRI).on().reads(7, 11);
  s.args({{"iov_count", "2"}, {"flags", "RWF_HIPRI"}});
}
CALL_CASE(pwritev, "data") { s.call(s.fd, seven_bytes(s).data(), 2, 31).on().moves(7, 31).args({{"iov_count", "2"}}); }
CALL_CASE(pwritev2, "data") {
  // The data goes to the end, whatever offset is given.
  s.call(s.fd, seven_bytes(s).data(), 2, 37, 0, RWF_DSYNC | RWF_APPEND).on().moves(7, 100);
  s.args({{"iov_count", "2"}, {"flags", "RWF_DSYNC|RWF_APPEND"}, {"ignored_offset", "37"}});
}

// A file to copy to, at position 3.
int destination(Stage& s) {
  const int copy = s.own(open((s.dir / "copy").c_str(), O_WRONLY | O_CREAT, 0600));
  ok(lseek(copy, 3, SEEK_SET));
  return copy;
}
Stage& copies_to(Stage& s, int copy) { return s.on().on_file_of(copy, true).args({{"fd2", std::to_string(copy)}}); }

CALL_CASE(sendfile, "data") {
  const int copy = destination(s);
  off_t from = 41;
  copies_to(s.call(copy, s.fd, &from, 300), copy).reads(300, 41).returns(59).args({{"offset2", "3"}});
}
CALL_CASE(splice, "data") {
  std::array<int, 2> ends{};
  ok(pipe(ends.data()));
  s.own(ends[0]);
  s.call(s.fd, 0, s.own(ends[1]), 0, 19, SPLICE_F_MOVE | SPLICE_F_MORE);
  copies_to(s, ends[1]).reads(19, 11).args({{"flags", "SPLICE_F_MOVE|SPLICE_F_MORE"}});
}
CALL_CASE(copy_file_range, "data") {
  const int copy = destination(s);
  off_t to = 43;
  copies_to(s.call(s.fd, 0, copy, &to, 17, 0), copy).reads(17, 11).args({{"offset2", "43"}, {"flags", ""}});
}
CALL_CASE(fallocate, "data") {
  s.call(s.fd, FALLOC_FL_KEEP_SIZE | FALLOC_FL_PUNCH_HOLE, 8192, 12288).on().moves(12288, 8192).returns(0);
  s.args({{"flags", "FALLOC_FL_KEEP_SIZE|FALLOC_FL_PUNCH_HOLE"}});
}
CALL_CASE(fadvise64, "data") {
  s.call(s.fd, 47, 53, POSIX_FADV_SEQUENTIAL).on().moves(53, 47).returns(0).args({{"advice", "POSIX_FADV_SEQUENTIAL"}});
}
CALL_CASE(sync, "data") { s.call().returns(0); }
CALL_CASE(syncfs, "data") { s.call(s.sub).on(s.sub).returns(0); }
CALL_CASE(sync_file_range, "data") {
  s.call(s.fd, 59, 61, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE).on().moves(61, 59).returns(0);
  s.args({{"flags", "SYNC_FILE_RANGE_WAIT_BEFORE|SYNC_FILE_RANGE_WRITE"}});
}
CALL_CASE(mmap, "data") {
  s.call(0, 5000, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, s.fd, 8192).on().moves(5000, 8192);
  s.returns(s.result()).args({{"protection", "PROT_READ|PROT_WRITE"}, {"flags", "MAP_SHARED|MAP_NORESERVE"}});
}
CALL_CASE(msync, "data") {
  void* mapped = mmap(nullptr, 100, PROT_READ | PROT_WRITE, MAP_SHARED, s.fd, 0);
  s.call(mapped, 67, MS_SYNC).on_file_of(s.fd).returns(0).with({{"dio.size", "67"}});
  s.args({{"memory_address", fmt::format("{}", mapped)}, {"flags", "MS_SYNC"}});
  munmap(mapped, 100);
}
CALL_CASE(madvise, "data") {
  void* mapped = mmap(nullptr, 100, PROT_READ, MAP_SHARED, s.fd, 0);
  s.call(mapped, 71, MADV_RANDOM).on_file_of(s.fd).returns(0).with({{"dio.size", "71"}});
  s.args({{"memory_address", fmt::format("{}", mapped)}, {"advice", "MADV_RANDOM"}});
  munmap(mapped, 100);
}

}  // namespace
}  // namespace dio::test
