// Which calls get a stack, and that the weighted sums are right.
#include "fixture.h"
#include "model/stacks.h"

namespace dio::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ContainsRegex;
using testing::Each;
using testing::HasSubstr;
using testing::Not;

class Shares : public Stacks, public testing::WithParamInterface<const char*> {};

// The truth is in the same trace, since each caller writes at its own offset.
TEST_P(Shares, OfCallersOfOneHelperAreWithinFivePoints) {
  record({callers, GetParam(), "100000"}, {"-e", "pwrite64"});
  const Words names = {"caller_a", "caller_b", "caller_c"};
  std::map<std::string, std::array<uint64_t, 3>> truth;
  each_event([&](const Event& event) {
    if (event.call->name != "pwrite64") return;
    truth["time"].at(event.offset >> 20) += event.duration_ns;
    truth["bytes"].at(event.offset >> 20) += event.bytes();
    truth["calls"].at(event.offset >> 20) += 1;
  });
  ASSERT_EQ(truth["calls"][0] + truth["calls"][1] + truth["calls"][2], 800'000);
  EXPECT_LT(number(summary(), "stacks.stored"), 80'000);
  for (const auto& [measure, exact] : truth) {
    const auto lines = folded(measure);
    const uint64_t total = exact[0] + exact[1] + exact[2];
    EXPECT_EQ(sum_under(lines, "pwrite64"), total) << measure;
    for (size_t caller = 0; caller < names.size(); ++caller) {
      const auto percent = [&](uint64_t part) {
        return 100.0 * static_cast<double>(part) / static_cast<double>(total);
      };
      EXPECT_NEAR(percent(sum_under(lines, names[caller])), percent(exact[caller]), 5)
          << names[caller] << " by " << measure;
    }
  }
}
INSTANTIATE_TEST_SUITE_P(Calls, Shares, testing::Values("rhythm", "random"));

TEST_F(Stacks, SlowCallsAndFirstFailuresGetOneInAFlood) {
  record({callers, "rare"});
  size_t slow = 0;
  size_t failures = 0;
  each_event([&](const Event& event) {
    const bool is_slow = event.call->name == "flock" && event.duration_ns >= 1'000'000;
    const bool is_rare = event.failed() && event.file != nullptr && event.file->path.ends_with("missing/file");
    if (!is_slow && !is_rare) return;
    ++(is_slow ? slow : failures);
    ASSERT_NE(event.stack, nullptr) << event.call->name;
    EXPECT_EQ(event.stack_weight, 1);
    EXPECT_THAT(frames_json(*event.stack).str(), HasSubstr(is_slow ? "lock_file" : "rare_failure"));
  });
  EXPECT_GT(slow, 0);
  EXPECT_EQ(failures, 1);
  EXPECT_THAT(folded("time"), Contains(testing::Key(ContainsRegex(";lock_file;flock;flock;wait:file_lock$"))));
  EXPECT_THAT(dio({"explain", "-e", "flock"}).out,
              ContainsRegex("\nStack\n  flock [^\n]*\n  lock_file .*callers.cpp:[0-9]+"));
}

TEST_F(Stacks, AllGivesEveryCallOneAndOffGivesNone) {
  record({callers, "rhythm", "500"}, {"--stacks", "all", "-e", "pwrite64"});
  EXPECT_THAT(stacks_of("pwrite64"), testing::SizeIs(4000));
  EXPECT_EQ(sum_under(folded("calls"), "caller_b"), 1000);

  record({callers, "rhythm", "500"}, {"--stacks", "off"});
  EXPECT_EQ(number(summary(), "stacks.stored") + number(summary(), "stacks.dropped"), 0);
  EXPECT_THAT(dio({"flame"}).err, HasSubstr("--stacks sampled"));
  expect_refusal(dio({"record", "--stacks", "some", "true"}), 125, "'some' is not a way to take stacks",
                 "sampled, off or all");
}

TEST_F(Stacks, OfShortProcessesAreWhole) {
  record({"sh", "-c", "for each in $(seq 100); do $0 inlined; done", callers}, {"--stacks", "all", "-e", "pwrite64"});
  EXPECT_THAT(stacks_of("pwrite64"), AllOf(testing::SizeIs(100), Each(ContainsRegex("shop::checkout .* < _start"))));
}

TEST_F(Stacks, SurviveInAFlightRecorder) {
  record({callers, "rhythm", "150000"}, {"--keep", "1MiB"});
  ASSERT_GT(number(summary(), "lost_by_cause.overwritten"), 0);
  EXPECT_THAT(stacks_of("pwrite64"), AllOf(Not(testing::IsEmpty()), Each(HasSubstr("shared_helper"))));
}

}  // namespace
}  // namespace dio::test
