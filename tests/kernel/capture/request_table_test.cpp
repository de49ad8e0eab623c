// Each io_uring and AIO row of the call table, and the system calls that carry them, through the real kernel.
#include <linux/aio_abi.h>
#include <linux/openat2.h>
#include <netinet/in.h>
#include <sys/xattr.h>

#include <thread>

#include "ring.h"
#include "stage.h"

namespace dio::test {
namespace {

using std::to_string;

// What requests act on. The children of a test inherit it.
struct Props {
  explicit Props(const TempDir& dir) {
    put_file(dir / "file", std::string(100, 'x'));
    make_dirs({dir / "sub"});
    put_file(dir / "sub/inner", "");
    ok(setxattr((dir / "file").c_str(), "user.old", "value", 5, 0));
    file = Fd(create(dir / "file"));
    sub = Fd(open((dir / "sub").c_str(), O_RDONLY));
  }

  Fd file;
  Fd sub;
  std::array<char, 512> bytes{};
  std::array<iovec, 2> pieces{{{bytes.data(), 3}, {bytes.data() + 8, 4}}};
  msghdr message{.msg_iov = pieces.data(), .msg_iovlen = 2};
  open_how how{.flags = O_RDWR, .resolve = RESOLVE_BENEATH};
  sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(9), .sin_addr = {htonl(INADDR_LOOPBACK)}};
};

struct RequestCase {
  std::string name;
  int fd;
  const void* address;
  uint32_t length;
  uint64_t offset;
  uint32_t flags;
  Fields expected;
  uint64_t last = 0;  // addr3 where that is a path, else file_index
};

// Socket requests go to a regular file and so fail at once, and nothing leaves the process. The order is the opcodes'.
std::vector<RequestCase> request_cases(const TempDir& dir, Props& p) {
  const int fd = p.file.get();
  const int sub = p.sub.get();
  const void* bytes = p.bytes.data();
  const auto at = [](const void* pointer) { return reinterpret_cast<uint64_t>(pointer); };
  const auto on = [&](Fields more) {
    more.insert({{"dio.fd", to_string(fd)}, {"file.path", dir / "file"}});
    return more;
  };
  const auto in_sub = [&](const std::string& name, Fields more) {
    more.insert({{"dio.args.dirfd", to_string(sub)}, {"dio.args.path", name}, {"file.path", dir / "sub/" + name}});
    return more;
  };
  const Fields moved = on({{"dio.size", "7"}, {"dio.offset", "23"}, {"dio.ret", "7"}});
  const Fields placed = on({{"dio.size", "7"}, {"dio.offset", "23"}});
  const Fields sent = on({{"dio.size", "7"}, {"dio.args.flags", "MSG_DONTWAIT"}});
  const Fields both = {
      {"dio.fd", to_string(fd)}, {"file.path", dir / "file"}, {"dio.args.file2.path", dir / "sub"}, {"dio.size", "7"}};
  const Fields old_attribute = {{"file.path", dir / "file"}, {"dio.args.attribute", "user.old"}, {"dio.size", "5"}};
  static constexpr __kernel_timespec kInstant{0, 1};
  // clang-format off
  return {
      {"nop", 0, nullptr, 0, 0, 0, {{"dio.ret", "0"}}},
      {"readv", fd, p.pieces.data(), 2, 23, 0, moved},
      {"writev", fd, p.pieces.data(), 2, 23, 0, moved},
      {"fsync", fd, nullptr, 0, 0, 1, on({{"dio.args.flags", "IORING_FSYNC_DATASYNC"}, {"dio.ret", "0"}})},
      {"read_fixed", fd, bytes, 7, 23, 0, moved},
      {"write_fixed", fd, bytes, 7, 23, 0, moved},
      {"poll_add", fd, nullptr, 0, 0, 1, on({{"dio.uring.mode", "poll"}})},
      {"poll_remove", 0, bytes, 0, 0, 0, {{"error.code", "ENOENT"}}},
      {"sync_file_range", fd, nullptr, 7, 23, 2, placed},
      {"sendmsg", fd, &p.message, 0, 0, MSG_DONTWAIT, sent},
      {"recvmsg", fd, &p.message, 0, 0, MSG_DONTWAIT, sent},
      {"timeout", 0, &kInstant, 1, 0, 0, {{"error.code", "ETIME"}}},
      {"timeout_remove", 0, bytes, 0, 0, 0, {{"error.code", "ENOENT"}}},
      {"accept", fd, nullptr, 0, 0, SOCK_CLOEXEC, on({{"dio.args.flags", "SOCK_CLOEXEC"}})},
      {"async_cancel", 0, bytes, 0, 0, 0, {{"error.code", "ENOENT"}}},
      {"link_timeout", 0, &kInstant, 1, 0, 0, {{"error.code", "EINVAL"}}},
      {"connect", fd, &p.address, 0, sizeof p.address, 0, on({{"dio.args.address", "127.0.0.1:9"}, {"error.code", "ENOTSOCK"}})},
      {"fallocate", fd, reinterpret_cast<void*>(7), 1, 23, 0, placed},
      {"openat", sub, "new", 0640, 0, O_WRONLY | O_CREAT, in_sub("new", {{"dio.args.mode", "0640"}, {"dio.args.flags", "O_WRONLY|O_CREAT"}, {"file.type", "file"}})},
      {"close", -5, nullptr, 0, 0, 0, {{"dio.fd", "-5"}, {"error.code", "EBADF"}}},
      {"files_update", 0, bytes, 3, 0, 0, {{"dio.args.count", "3"}}},
      {"statx", sub, "inner", STATX_SIZE, at(bytes), AT_SYMLINK_NOFOLLOW, in_sub("inner", {{"dio.args.mask", "STATX_SIZE"}, {"dio.ret", "0"}})},
      {"read", fd, bytes, 7, 23, 0, moved},
      {"write", fd, bytes, 7, 23, RWF_DSYNC, on({{"dio.args.flags", "RWF_DSYNC"}, {"dio.offset", "23"}, {"dio.ret", "7"}})},
      {"fadvise", fd, nullptr, 7, 23, POSIX_FADV_RANDOM, placed},
      {"madvise", 0, nullptr, 7, 0, 0, {{"dio.size", "7"}}},
      {"send", fd, bytes, 7, 0, MSG_DONTWAIT, sent},
      {"recv", fd, bytes, 7, 0, MSG_DONTWAIT, sent},
      {"openat2", sub, "inner", sizeof p.how, at(&p.how), 0, in_sub("inner", {{"dio.args.resolve", "RESOLVE_BENEATH"}, {"file.type", "file"}})},
      {"epoll_ctl", fd, bytes, 2, 0, 0, on({})},
      {"splice", sub, reinterpret_cast<void*>(23), 7, UINT64_MAX, 0, both, static_cast<uint64_t>(fd)},
      {"provide_buffers", 3, bytes, 7, 0, 0, {{"dio.args.count", "3"}, {"dio.size", "7"}}},
      {"remove_buffers", 2, nullptr, 0, 0, 0, {{"dio.args.count", "2"}, {"dio.ret", "2"}}},
      {"tee", sub, nullptr, 7, 0, 0, both, static_cast<uint64_t>(fd)},
      {"shutdown", fd, nullptr, SHUT_WR, 0, 0, on({{"dio.args.how", "SHUT_WR"}})},
      {"renameat", sub, "new", static_cast<uint32_t>(AT_FDCWD), at("moved"), 0, in_sub("new", {{"dio.args.file2.path", dir / "moved"}, {"dio.ret", "0"}})},
      {"unlinkat", sub, "inner", 0, 0, AT_REMOVEDIR, in_sub("inner", {{"dio.args.flags", "AT_REMOVEDIR"}, {"error.code", "ENOTDIR"}})},
      {"mkdirat", sub, "made", 0750, 0, 0, in_sub("made", {{"dio.args.mode", "0750"}, {"dio.ret", "0"}})},
      {"symlinkat", sub, "there", 0, at("sign"), 0, in_sub("sign", {{"dio.args.target", "there"}, {"dio.ret", "0"}})},
      {"linkat", sub, "inner", static_cast<uint32_t>(AT_FDCWD), at("twin"), 0, in_sub("inner", {{"dio.args.file2.path", dir / "twin"}, {"dio.ret", "0"}})},
      {"msg_ring", fd, nullptr, 0, 0, 0, on({})},
      {"fsetxattr", fd, "user.old", 5, at(bytes), XATTR_REPLACE, old_attribute},
      {"setxattr", 0, "user.old", 5, at(bytes), 0, old_attribute, at("file")},
      {"fgetxattr", fd, "user.old", 5, at(bytes), 0, old_attribute},
      {"getxattr", 0, "user.old", 5, at(bytes), 0, old_attribute, at("file")},
      {"socket", AF_UNIX, nullptr, 0, SOCK_DGRAM, 0, {{"dio.args.family", "AF_UNIX"}, {"dio.args.type", "SOCK_DGRAM"}, {"file.type", "socket"}}},
      {"uring_cmd", fd, nullptr, 0, 0x77, 0, on({{"dio.args.request", "0x77"}})},
      {"send_zc", -5, bytes, 7, 0, 0x7fffffff, {{"dio.fd", "-5"}, {"dio.size", "7"}}},
      {"sendmsg_zc", -5, &p.message, 0, 0, 0x7fffffff, {{"dio.fd", "-5"}, {"dio.size", "7"}}},
      {"read_multishot", fd, nullptr, 0, 0, 0, on({{"error.code", "EINVAL"}})},
      {"waitid", 0, bytes, 0, 0, 0, {{"error.code", "EINVAL"}}},
      {"futex_wait", 0, nullptr, 1, 0, 0, {{"error.code", "EINVAL"}}},
      {"futex_wake", 0, nullptr, 1, 0, 0, {{"error.code", "EINVAL"}}},
      {"futex_waitv", 0, nullptr, 0, 0, 0, {{"error.code", "EINVAL"}}},
      {"fixed_fd_install", fd, nullptr, 0, 0, 0, on({})},
      {"ftruncate", fd, nullptr, 0, 90, 0, on({{"dio.args.length", "90"}})},
      {"bind", fd, &p.address, 0, sizeof p.address, 0, on({{"dio.args.address", "127.0.0.1:9"}})},
      {"listen", fd, nullptr, 5, 0, 0, on({{"dio.args.backlog", "5"}})},
      {"recv_zc", fd, nullptr, 0, 0, 0, on({})},
      {"epoll_wait", fd, bytes, 1, 0, 0, on({})},
      {"readv_fixed", fd, p.pieces.data(), 2, 23, 0, placed},
      {"writev_fixed", fd, p.pieces.data(), 2, 23, 0, placed},
      {"pipe", 0, bytes, 0, 0, O_CLOEXEC, {{"dio.args.flags", "O_CLOEXEC"}}},
      {"nop128", 0, nullptr, 0, 0, 0, {{"error.code", "EINVAL"}}},
      {"uring_cmd128", fd, nullptr, 0, 0x77, 0, on({{"dio.args.request", "0x77"}})},
  };
  // clang-format on
}

size_t rows_with_opcodes(Source source) {
  return static_cast<size_t>(
      std::ranges::count_if(calls(), [&](const CallSpec& call) { return call.source == source && call.opcode >= 0; }));
}

using RequestTable = KernelTest;

// A kernel that lacks an opcode refuses it, and the event still has the arguments.
TEST_F(RequestTable, EveryIoUringOpcodeHasItsNameAndArguments) {
  Props props(dir);
  const std::vector<RequestCase> cases = request_cases(dir, props);
  ASSERT_EQ(cases.size(), rows_with_opcodes(Source::io_uring)) << "each row needs a case";
  const auto results = shared_with_children<std::array<int, 256>>();
  const Documents events = requests_in(trace([&] {
    Uring ring(8, {.cq_entries = 64, .flags = IORING_SETUP_CQSIZE});
    const iovec whole{props.bytes.data(), props.bytes.size()};
    Uring::check(io_uring_register_buffers(ring.get(), &whole, 1));
    for (size_t opcode = 0; opcode < cases.size(); ++opcode) {
      const RequestCase& request = cases[opcode];
      io_uring_sqe* entry = ring.next();
      io_uring_prep_rw(static_cast<int>(opcode), entry, request.fd, request.address, request.length, request.offset);
      entry->open_flags = request.flags;
      entry->user_data = UINT64_MAX - opcode;
      if (request.name.ends_with("xattr")) entry->addr3 = request.last;
      if (!request.name.ends_with("xattr")) entry->file_index = static_cast<uint32_t>(request.last);
      ring.submit();
      // A zero-copy send has a second completion, which can come at any time.
      for (uint64_t user_data = 0; user_data != UINT64_MAX - opcode;) {
        io_uring_cqe* completion = nullptr;
        Uring::check(io_uring_wait_cqe(ring.get(), &completion));
        user_data = completion->user_data;
        (*results)[opcode] = completion->res;
        io_uring_cqe_seen(ring.get(), completion);
      }
    }
  }));
  ASSERT_EQ(events.size(), cases.size());
  for (size_t opcode = 0; opcode < cases.size(); ++opcode) {
    const Document& event = events[opcode];
    EXPECT_EQ(event("event.action"), cases[opcode].name);
    EXPECT_EQ(std::stoull(event("dio.uring.user_data"), nullptr, 16), UINT64_MAX - opcode);
    EXPECT_EQ(event("dio.ret"), to_string((*results)[opcode])) << cases[opcode].name;
    for (const auto& [field, value] : cases[opcode].expected)
      EXPECT_EQ(event(field), value) << cases[opcode].name << " " << field;
  }
}

TEST_F(RequestTable, KeepsMoreRequestsInFlightThanItHasSlots) {
  const unsigned count = in_guest() ? 3000 : 10'000;
  const auto reads = trace([&] {
                       Uring ring(64, {.cq_entries = 16384, .flags = IORING_SETUP_CQSIZE});
                       std::array<int, 2> ends{};
                       ok(pipe(ends.data()));
                       char byte = 0;
                       for (unsigned index = 0; index < count; ++index)
                         io_uring_prep_read(ring.next(), ends[0], &byte, 1, 0);
                       ring.submit();
                       close(ends[1]);
                       ring.finish(count);
                     }).where("dio.source", "io_uring");
  EXPECT_EQ(reads.size(), count);
  EXPECT_EQ(reads.where("dio.ret", "0").size(), count);
}

TEST_F(RequestTable, EveryAioOpcodeIsAnEventOnceReapedByAnyThread) {
  Props props(dir);
  const Documents events =
      trace([&] {
        const aio_context_t context = make_aio();
        std::vector<iocb> blocks;
        for (const uint16_t opcode : {0, 1, 2, 3, 5, 7, 8, 99}) {  // the last is refused, and is no event
          iocb& block = blocks.emplace_back(iocb{
              .aio_data = opcode, .aio_lio_opcode = opcode, .aio_fildes = static_cast<uint32_t>(props.file.get())});
          if (opcode == IOCB_CMD_POLL) block.aio_buf = 1;
          if (opcode >= 2 && opcode <= 5) continue;
          block.aio_buf = opcode < 2 ? reinterpret_cast<uint64_t>(props.bytes.data())
                                     : reinterpret_cast<uint64_t>(props.pieces.data());
          block.aio_nbytes = opcode < 2 ? 7 : 2;
          block.aio_offset = 10 + opcode;
        }
        blocks.push_back(blocks[0]);  // never reached
        std::vector<iocb*> pointers;
        pointers.reserve(blocks.size());
        for (iocb& block : blocks) pointers.push_back(&block);
        const std::jthread reaper([&] {
          std::array<io_event, 8> done{};
          for (long left = 7; left > 0;)
            left -= ok(syscall(SYS_io_getevents, context, 1, done.size(), done.data(), nullptr));
        });
        ok(syscall(SYS_io_submit, context, pointers.size(), pointers.data()));
      }).where("dio.source", "aio");
  EXPECT_THAT(events.column("event.action"),
              ElementsAre("pread", "pwrite", "fsync", "fdsync", "poll", "preadv", "pwritev"));
  ASSERT_EQ(events.size(), rows_with_opcodes(Source::aio));
  EXPECT_THAT(events.column("dio.args.user_data"), ElementsAre("0x0", "0x1", "0x2", "0x3", "0x5", "0x7", "0x8"));
  EXPECT_THAT(events.column("dio.offset"), ElementsAre("10", "11", "", "", "", "17", "18"));
  EXPECT_THAT(events.column("dio.size"), ElementsAre("7", "7", "", "", "", "7", "7"));
  EXPECT_THAT(events.column("dio.ret"), ElementsAre("7", "7", "0", "0", "1", "7", "7"));
  EXPECT_THAT(events.column("file.path"), testing::Each(dir / "file"));
  EXPECT_THAT(events.column("process.thread.id"), testing::Each(events[0]("process.pid")));
}

// All rings have one inode on some kernels, and one each on others.
Stage& on_a_ring(Stage& s) {
  s.with({{"file.type", "other"}, {"dio.label", "[io_uring]"}, {"dio.filesystem", "anon_inodefs"}});
  return s.any("file.inode").any("file.device").any("dio.uring.ring");
}

CALL_CASE(io_uring_setup, "metadata") {
  io_uring_params parameters{.cq_entries = 32, .flags = IORING_SETUP_CQSIZE};
  on_a_ring(s.call(4, &parameters))
      .with({{"dio.fd", to_string(s.result())}})
      .args({{"entries", "4"}, {"flags", "IORING_SETUP_CQSIZE"}});
}
CALL_CASE(io_uring_register, "metadata") {
  Uring ring;
  on_a_ring(s.call(ring.get()->ring_fd, IORING_REGISTER_PROBE, s.buffer, 9))
      .returns(0)
      .with({{"dio.fd", to_string(ring.get()->ring_fd)}});
  s.args({{"operation", "IORING_REGISTER_PROBE"}, {"count", "9"}});
}
CALL_CASE(io_uring_enter, "data") {
  Uring ring;
  on_a_ring(s.call(ring.get()->ring_fd, 3, 0, IORING_ENTER_GETEVENTS))
      .returns(0)
      .with({{"dio.fd", to_string(ring.get()->ring_fd)}});
  s.args({{"to_submit", "3"}, {"min_complete", "0"}, {"flags", "IORING_ENTER_GETEVENTS"}});
}
CALL_CASE(io_submit, "data") { s.call(0, 3, s.buffer).fails(EINVAL, "EINVAL").args({{"count", "3"}}); }
CALL_CASE(io_getevents, "data") {
  s.call(0, 2, 5, s.buffer).fails(EINVAL, "EINVAL").args({{"min_complete", "2"}, {"count", "5"}});
}
CALL_CASE(io_pgetevents, "data") {
  s.call(0, 1, 6, s.buffer).fails(EINVAL, "EINVAL").args({{"min_complete", "1"}, {"count", "6"}});
}
CALL_CASE(io_destroy, "metadata") { s.call(0).fails(EINVAL, "EINVAL"); }

}  // namespace
}  // namespace dio::test
