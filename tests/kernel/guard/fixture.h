// Runs the real dio-trace with a policy.
#pragma once

#include <sys/stat.h>

#include <filesystem>

#include "support/cli/fixture.h"

namespace dio::test {

class Guard : public Recording {
 protected:
  // The workloads are copied to where any user can run them.
  Guard() {
    std::filesystem::copy_file(build_path("tests/bin/guard_workload"), folder / "ring");
    std::filesystem::copy_file(build_path("tests/bin/guard_requests"), folder / "requests");
    chmod(folder.path().c_str(), 0755);
  }

  Words guarded(const std::string& policy, const std::string& script, const Words& options = {}) const {
    put_file(folder / "policy.toml", policy);
    return Words{tracer, "record", "-q", "-u", "root", "--guard", "policy.toml"} + options +
           Words{"--", "sh", "-c", script};
  }

  Finished guard(const std::string& policy, const std::string& script, const Words& options = {}) const {
    return run(guarded(policy, script, options), folder.path());
  }

  // Each event that has the last of these fields, as those that it has, joined by spaces.
  Words told(const Words& fields) const {
    Words lines;
    for (const Fields& event : events()) {
      if (!event.contains(fields.back())) continue;
      std::string line;
      for (const std::string& field : fields) {
        if (event.contains(field)) line += (line.empty() ? "" : " ") + event.at(field);
      }
      lines.push_back(line);
    }
    return lines;
  }

  bool exists(const std::string& name) const { return std::filesystem::exists(folder / name); }
};

}  // namespace dio::test
