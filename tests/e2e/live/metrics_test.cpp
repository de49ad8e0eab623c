// `record --metrics` with a real Prometheus.
#include <algorithm>

#include "fixture.h"
#include "support/servers/port.h"

namespace dio::test {
namespace {

using testing::HasSubstr;

class Prometheus : public Live {
 protected:
  void SetUp() override {
    Live::SetUp();
    DIO_NEEDS(installed("prometheus") && installed("promtool"), "prometheus");
  }

  static std::string address_of(const Process& recorder) {
    if (!says(recorder, "/metrics\n")) throw std::runtime_error(recorder.err());
    const std::string said = recorder.err();
    const size_t start = said.find("http://") + 7;
    return said.substr(start, said.find('/', start) - start);
  }
  static std::string get(const Words& words) { return run(Words{"curl", "-q", "-fsG", "--noproxy", "*"} + words).out; }
  void expect_to_pass_promtool(const std::string& text) const {
    put_file(folder / "scraped", text);
    const Finished checked = run({"sh", "-c", "promtool check metrics <scraped"}, folder.path());
    EXPECT_EQ(checked.status, 0) << checked.err;
  }

  const std::string rules = source_path("examples/prometheus/alerts.yml");
};

TEST_F(Prometheus, ScrapesTheMetricsAndRaisesAnExampleAlert) {
  const std::string job = "dd if=/dev/zero of=x bs=10 count=70 status=none; flock lock true";
  const std::string full =
      "mkdir full && mount -t tmpfs -o size=4k none full && \"$0\" record --metrics 0 -- sh -c \"head -c 9000 "
      "/dev/zero >full/x; $1\"";
  Process recorder({"unshare", "-m", "sh", "-c", full, tracer, job}, folder.path());
  const std::string target = address_of(recorder);
  EXPECT_THAT(target, testing::StartsWith("127.0.0.1:"));
  put_file(folder / "config", "{global: {scrape_interval: 200ms, evaluation_interval: 200ms}, rule_files: ['" + rules +
                                  "'], scrape_configs: [{job_name: dio, static_configs: [{targets: ['" + target +
                                  "']}]}]}");
  const std::string server = Port().authority();
  const Process prometheus(
      {"prometheus", "--config.file=config", "--storage.tsdb.path=tsdb", "--web.listen-address=" + server},
      folder.path());
  const auto holds = [&](const std::string& query) {
    return eventually([&] {
      return get({server + "/api/v1/query", "--data-urlencode", "query=" + query}).find("\"value\"") !=
             std::string::npos;
    });
  };
  ASSERT_TRUE(holds("dio_stuck_calls == 1")) << prometheus.err();
  EXPECT_TRUE(holds(R"(dio_written_bytes_total{process="dd",mount=~"/.*"} == 700)"));
  EXPECT_TRUE(holds(R"(dio_call_duration_seconds_count{call="write",process="dd",mount=~"/.*"} >= 70)"));
  EXPECT_TRUE(
      holds(R"(ALERTS{alertname="StorageErrors",error="ENOSPC",process="head",mount=")" + folder / "full" + "\"}"));
  EXPECT_TRUE(holds("sum(dio_calls_total) == sum(dio_events_total)"));
  expect_to_pass_promtool(get({target + "/metrics"}));
  EXPECT_EQ(run({"promtool", "check", "rules", rules}).status, 0);
  const std::string text = get({target + "/metrics"});
  const std::string expressions = get_file(rules);
  for (size_t at = expressions.find("dio_"); at != std::string::npos; at = expressions.find("dio_", at + 1)) {
    const std::string name = expressions.substr(at, expressions.find_first_of("{[ \n", at) - at);
    if (name == "dio_export_running") continue;
    EXPECT_THAT(text, HasSubstr(name));
  }
  expect_refusal(dio({"record", "-o", "second.dio", "--metrics", target, "true"}), 125, "already in use", "--metrics");
  unlock();
  EXPECT_EQ(recorder.wait().status, 0);
}

TEST_F(Prometheus, AMillionFilesAndProcessNamesLeaveTheSeriesBounded) {
  Process recorder({tracer, "record", "--metrics", "0", "-e", "getxattr,flock", "--", "sh", "-c",
                    "\"$0\" rename 1000000; flock lock true", workload},
                   folder.path());
  const std::string url = address_of(recorder) + "/metrics";
  std::string text;
  ASSERT_TRUE(eventually([&] { return (text = get({url})).find("dio_stuck_calls 1") != std::string::npos; }, 300));
  EXPECT_THAT(text, HasSubstr(R"x(process="(other)")x"));
  EXPECT_LT(lines_of(text).size(), 10'000U);
  expect_to_pass_promtool(text);
  unlock();
  ASSERT_EQ(recorder.wait().status, 0);
  uint64_t calls = 0;
  for (const std::string& line : lines_of(text))
    calls += line.starts_with("dio_calls_total{call=\"getxattr") ? std::stoull(line.substr(line.rfind(' '))) : 0;
  EXPECT_EQ(calls, call_counts(summary()).at("getxattr"));
}

}  // namespace
}  // namespace dio::test
