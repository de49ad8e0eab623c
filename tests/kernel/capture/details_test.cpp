// Facts that explain a call, and that its arguments do not show.
#include "actions.h"

namespace dio::test {
namespace {

using Details = KernelTest;

TEST_F(Details, AskingForALockGivesItsHolder) {
  const Fd held(create(dir / "db"));
  struct flock range{.l_type = F_WRLCK, .l_start = 10, .l_len = 5};
  ok(fcntl(held.get(), F_SETLK, &range));
  const auto asked = trace([] {
                       const int fd = open_file("db", O_RDWR);
                       for (const off_t start : {12, 20}) {
                         struct flock wanted{.l_type = F_RDLCK, .l_start = start, .l_len = 1};
                         ok(fcntl(fd, F_GETLK, &wanted));
                       }
                     }).calls("fcntl");
  EXPECT_THAT(asked.column("dio.args.lock"), ElementsAre("F_WRLCK", "F_UNLCK"));
  EXPECT_EQ(asked.at(0)("dio.args.start"), "10");
  EXPECT_EQ(asked.at(0)("dio.args.pid"), std::to_string(getpid()));
  EXPECT_FALSE(asked.at(1).contains("dio.args.pid"));
}

TEST_F(Details, AnOpenForWritingGivesTheSizeOfAFileThatWasThere) {
  put_file(dir / "old", "12345");
  const auto opens = trace([] {
                       open_file("old", O_WRONLY | O_CREAT);
                       open_file("old", O_RDONLY);
                       open_file("new", O_WRONLY | O_CREAT);
                     }).calls("openat");
  EXPECT_EQ(opens.at(0)("dio.file_size"), "5");
  EXPECT_FALSE(opens.at(1).contains("dio.file_size"));
  EXPECT_FALSE(opens.at(2).contains("dio.file_size"));
}

// arm64 has other values for these four.
TEST_F(Details, FlagsHaveTheSameValuesOnEveryArchitecture) {
  const auto events = trace([] {
    ok(open(".", O_RDONLY | O_DIRECTORY | O_NOFOLLOW));
    const int fd = static_cast<int>(ok(open("direct", O_WRONLY | O_CREAT | O_DIRECT, 0600)));
    ok(fcntl(fd, F_SETFL, O_DIRECT | O_NONBLOCK));
    ok(fcntl(fd, F_GETFL));
    std::array<int, 2> ends{};
    ok(pipe2(ends.data(), O_DIRECT));
  });
  EXPECT_THAT(events.calls("openat").column("dio.args.flags"),
              testing::ElementsAre("O_RDONLY|O_NOFOLLOW|O_DIRECTORY", "O_WRONLY|O_CREAT|O_DIRECT"));
  EXPECT_EQ(events.calls("fcntl").at(0).number("dio.args.argument"), 0x4800);
  EXPECT_EQ(events.calls("fcntl").at(1).number("dio.ret"), 0xc801);  // with O_LARGEFILE and O_WRONLY
  EXPECT_EQ(events.only("pipe2")("dio.args.flags"), "O_DIRECT");
}

}  // namespace
}  // namespace dio::test
