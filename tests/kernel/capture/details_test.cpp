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

}  // namespace
}  // namespace dio::test
