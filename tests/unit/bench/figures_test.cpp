// From samples to the figures that the harness prints.
#include <numeric>

#include "harness/report.h"
#include "support/checks.h"

namespace dio::bench {
namespace {

using Numbers = std::vector<double>;
using testing::ContainsRegex;
using testing::FieldsAre;

constexpr Workload kWorkload = {.name = "w", .description = "made up"};

Sample sample(double elapsed_ns, std::optional<EventCounts> events = {}, std::optional<uint64_t> calls = {}) {
  return {.timing = {.elapsed_ns = elapsed_ns, .operations = 5, .calls = calls}, .events = events};
}

std::vector<Series> two_rounds() {
  return {{"none", {sample(100), sample(200)}},
          {"t", {sample(300, EventCounts{.kept = 10}), sample(800, EventCounts{.kept = 7, .lost = 3})}}};
}

TEST(Statistics, SpreadIsMedianLeastAndMost) {
  EXPECT_THAT(spread_of({7}), FieldsAre(7, 7, 7));
  EXPECT_THAT(spread_of({1000, 1, 3}), FieldsAre(3, 1, 1000));
  EXPECT_THAT(spread_of({8, 1, 4, 2}), FieldsAre(3, 1, 8));
  EXPECT_THAT(spread_of({}), FieldsAre(0, 0, 0));
}

TEST(Statistics, PairingCancelsDrift) {
  EXPECT_THAT(paired_ratio(Numbers{20, 200, 60}, Numbers{10, 100, 30}), FieldsAre(2, 2, 2));
  // The medians of these are equal.
  EXPECT_THAT(paired_ratio(Numbers{20, 40, 10}, Numbers{10, 20, 40}), FieldsAre(2, 0.25, 2));
  EXPECT_THAT(paired_difference(Numbers{15, 95, 31, 999}, Numbers{10, 100, 30}), FieldsAre(1, -5, 5));
}

// The ranks are those of published tables for the median.
TEST(Statistics, ConfidenceNeedsSixSamplesAndNarrowsWithMore) {
  const auto of_first = [](size_t count) {
    Numbers samples(count);
    std::iota(samples.rbegin(), samples.rend(), 1);
    return confidence_of(samples);
  };
  EXPECT_FALSE(of_first(0));
  EXPECT_FALSE(of_first(5));
  EXPECT_THAT(of_first(6).value(), FieldsAre(1, 6));
  EXPECT_THAT(of_first(20).value(), FieldsAre(6, 15));
  EXPECT_THAT(of_first(100).value(), FieldsAre(40, 61));
}

TEST(Targets, AreUndecidedWhileTheIntervalHoldsTheBound) {
  const auto outcome = [](const Numbers& ours) {
    std::vector<Series> series = {{"none"}, {"dio-trace"}, {"floor"}};
    for (const double time : ours) {
      series[0].rounds.push_back(sample(100));
      series[1].rounds.push_back(sample(time));
      series[2].rounds.push_back(sample(200));
    }
    const std::string_view name = name_of(judge_workload("pread", series).at(0).outcome);
    EXPECT_EQ(tracers_undecided("pread", series).empty(), name != "undecided");
    return name;
  };
  EXPECT_EQ(outcome({200, 200, 200}), "undecided");
  EXPECT_EQ(outcome({200, 210, 220, 230, 240, 270}), "met");
  EXPECT_EQ(outcome({200, 210, 220, 230, 240, 290}), "undecided");
  EXPECT_EQ(outcome({290, 420, 430, 440, 450, 900}), "missed");
}

TEST(Comparison, ScalesUpASlowTracersShorterRun) {
  const std::vector<Series> series = {{"none", {sample(100, {}, 5)}},
                                      {"t", {{.timing = {.elapsed_ns = 200, .operations = 1, .calls = 1}}}}};
  const Cost cost = compare(kWorkload, series).costs.at(1);
  EXPECT_EQ(cost.ratio.median, 10);
  EXPECT_EQ(cost.added_ns_per_call.value().median, 180);
}

TEST(Comparison, TakesCallsFromATracerAndSumsItsLosses) {
  const Comparison comparison = compare(kWorkload, two_rounds());
  EXPECT_EQ(comparison.calls, 10U);
  const Cost& cost = comparison.costs.at(1);
  EXPECT_THAT(cost.ratio, FieldsAre(3.5, 3, 4));
  EXPECT_THAT(cost.added_ns_per_call.value(), FieldsAre(40, 20, 60));
  EXPECT_THAT(cost.events.value(), FieldsAre(17, 3, 0, 0, 0));
}

TEST(Comparison, PrefersTheWorkloadsOwnCountOfCalls) {
  const std::vector<Series> series = {{"none", {sample(100, {}, 4)}}, {"t", {sample(300, EventCounts{.kept = 9}, 4)}}};
  EXPECT_EQ(compare(kWorkload, series).costs.at(1).added_ns_per_call.value().median, 50);
}

TEST(Report, LeavesOutWhatWasNotMeasured) {
  const std::vector<Series> series = {{"none", {sample(100)}}};
  EXPECT_EQ(format_json(std::vector{compare(kWorkload, series)}),
            R"({"workloads":[{"name":"w","operations":5,"rounds":1,"tracers":[{"name":"none","rounds":1,)"
            R"("elapsed_ns":{"median":100,"min":100,"max":100},"ratio":{"median":1,"min":1,"max":1}}]}],"targets":[]})"
            "\n");
}

TEST(Report, TableHasARowForEachTracer) {
  const std::string table = format_table(std::vector{compare(kWorkload, two_rounds())});
  EXPECT_THAT(table, ContainsRegex("none +2 +150 ns +1.00x +1.00 to 1.00 +- +\\+0 ns( +-){6}\n"));
  EXPECT_THAT(table, ContainsRegex("t +2 +550 ns +3.50x +3.00 to 4.00 +- +\\+40 ns +- +- +17 +3 "));
}

TEST(Workloads, OutputWithoutAUsableTimeIsRefused) {
  for (const Workload& workload : workloads()) {
    for (const char* output : {"", "5 calls in 0 ns\n", "readrandomwriterandom : 0 ops/sec 8 operations;\n"}) {
      EXPECT_FALSE(workload.read_timing(output)) << workload.name << ": " << output;
    }
  }
}

}  // namespace
}  // namespace dio::bench
