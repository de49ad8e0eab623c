// Records a real program, and reads the findings of its report.
#pragma once

#include "support/checks.h"
#include "support/cli/fixture.h"

namespace dio::test {

class Diagnosis : public Recording {
 protected:
  void shell(const std::string& script) const {
    const Finished finished = run({"bash", "-ec", script}, folder.path());
    ASSERT_EQ(finished.status, 0) << finished.err;
  }

  // Worst first, without those on the CPUs and devices that this machine shares with others.
  std::vector<Fields> findings_of(const Words& command, const std::string& directory = "") {
    const Finished recorded =
        run(Words{tracer, "record", "-o", traces / "trace.dio", "--"} + command, folder / directory);
    EXPECT_EQ(recorded.status, 0) << recorded.err;
    return findings();
  }

  std::vector<Fields> findings() {
    report = parse_fields(dio({"report", "--json", traces / "trace.dio"}).out);
    std::vector<Fields> all;
    for (size_t index = 0; report.contains("findings." + std::to_string(index) + ".id"); ++index) {
      const std::string prefix = "findings." + std::to_string(index) + ".";
      Fields finding;
      for (auto field = report.lower_bound(prefix); field != report.end() && field->first.starts_with(prefix); ++field)
        finding[field->first.substr(prefix.size())] = field->second;
      if (finding.at("id") != "contention" && finding.at("id") != "slow-calls") all.push_back(finding);
    }
    return all;
  }

  TempDir traces;
  Fields report;
};

inline auto has(const std::string& field, const std::string& pattern) {
  return testing::Contains(testing::Pair(field, testing::ContainsRegex(pattern)));
}

}  // namespace dio::test
