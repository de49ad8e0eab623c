// Findings as they arise: the report, made again and again of a growing trace's last minute, on a thread of its own.
#pragma once

#include <map>
#include <thread>

#include "analysis/findings/report.h"
#include "analysis/live/recent.h"

namespace dio::live {

// It takes about a twentieth of a core at most.
class FindingWatch {
 public:
  struct Options {
    std::string path;
    ReportOptions report;
    Filter filter;
    uint64_t max_bytes = UINT64_MAX;  // of the file to read, so that a flight recorder does not overwrite it meanwhile
    bool only_when_idle = false;      // it then takes no CPU that another thread wants
    // For each warning and error, and again only if it has been gone for two minutes.
    std::function<void(const Finding&)> on_finding;
    std::function<void(const Error&)> on_error;
  };

  explicit FindingWatch(Options options);

  // Looks once more, on the calling thread.
  void finish();

 private:
  Result<> run(const std::stop_token& stop);
  Result<> refresh(int64_t lag_ns);
  Result<> look(const std::stop_token& stop);

  Options options_;
  std::optional<RecentTrace> trace_;
  std::map<std::string, int64_t> last_seen_;
  std::jthread thread_;
};

}  // namespace dio::live
