// The tracer's side of the unwinder, with faults injected, and the perf maps of this process.
#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "base/clock.h"
#include "capture/stacks/perf_maps.h"
#include "capture/stacks/unwinder_process.h"
#include "support/checks.h"
#include "support/files.h"
#include "unwind/symbols.h"

namespace dio::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

using capture::UnwinderProcess;

TEST(Unwinder, ThatCannotWorkIsGivenUpWithTheCause) {
  for (const auto& [program, cause] : {std::pair("/no/such/program", "no such file"), {"/bin/true", "keeps ending"}}) {
    UnwinderProcess unwinder({program}, {});
    EXPECT_FALSE(unwinder.ask(unwind::Topic::locate, {}));
    EXPECT_THAT(unwinder.failure().value_or(Error()).message(), HasSubstr(cause));
  }
}

// It says that it parses binary 5, asks for that, and dies unless it gets none.
TEST(Unwinder, NeverGetsABinaryThatKilledItAgain) {
  const TempDir folder;
  const std::string script = R"(printf '\5\0\0\0\1\0\0\0\5\3\0\0\0\1\0\0\0\5' >&0; head -c 16 >/dev/null
      [ -e "$0" ] || { : >"$0"; exit; }; printf '\6\0\0\0\2\0\0\0ok' >&0)";
  int opens = 0;
  UnwinderProcess unwinder({"/bin/sh", "-c", script, folder / "died"}, {.open_binary = [&](uint64_t) {
                             ++opens;
                             return Fd();
                           }});
  EXPECT_EQ(unwinder.ask(unwind::Topic::locate, {}), "ok");
  EXPECT_EQ(opens, 1);
}

TEST(Unwinder, DemanglesCppAndBothKindsOfRust) {
  EXPECT_EQ(unwind::demangle("_ZN7rocksdb6DBImpl5WriteERKNS_12WriteOptionsE"), "rocksdb::DBImpl::Write");
  EXPECT_EQ(unwind::demangle("_ZN3app3Log4save17h0123456789abcdefE"), "app::Log::save");
  EXPECT_EQ(unwind::demangle("_RNvCs1234_3app4main"), "app::main");
  EXPECT_EQ(unwind::demangle("flush.constprop.0"), "flush");
  EXPECT_EQ(unwind::demangle("fopen@@GLIBC_2.2.5"), "fopen");
}

class PerfMap : public testing::Test {
 protected:
  ~PerfMap() override { std::filesystem::remove(path); }

  std::string name_at(uint64_t address) {
    maps.want(process, address);
    maps.update(true);
    return maps.name_of(process, address).function;
  }

  const uint32_t pid = static_cast<uint32_t>(getpid());
  const std::string path = fmt::format("/tmp/perf-{}.map", pid);
  dio_mapping_record process{
      .started_ns = static_cast<uint64_t>(monotonic_ns()), .pid = pid, .own_pid = pid, .uid = geteuid()};
  capture::PerfMaps maps;
};

TEST_F(PerfMap, GivesTheLastWholeLineForAnAddress) {
  put_file(path, "1000 10 old\nnonsense\n0x1000 0x8 void A.b(int, int)\r\n2000 10 half a li");
  EXPECT_EQ(name_at(0x1007), "void A.b(int, int)");
  EXPECT_EQ(name_at(0x1008), "old");
  EXPECT_EQ(name_at(0x1010), "");
  EXPECT_EQ(name_at(0x2000), "");
}

TEST_F(PerfMap, ThatComesLateNamesWhatWasStored) {
  EXPECT_EQ(name_at(0x1000), "");
  const uint32_t number = maps.name_of(process, 0x1000).late_name;
  put_file(path, "1000 10 late\n");
  EXPECT_TRUE(maps.update(true));
  EXPECT_THAT(maps.take_late_names(), ElementsAre(testing::FieldsAre(number, "late")));
}

TEST_F(PerfMap, OfAnotherUserOrAnEarlierProcessIsNotRead) {
  put_file(path, "1000 10 planted\n");
  ++process.uid;
  EXPECT_EQ(name_at(0x1000), "");
  --process.uid;
  process.started_ns += 60 * kSecond;
  EXPECT_EQ(name_at(0x1000), "");
}

}  // namespace
}  // namespace dio::test
