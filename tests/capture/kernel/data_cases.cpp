// The calls of the category "data".
#include <fcntl.h>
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

}  // namespace
}  // namespace dio::test
