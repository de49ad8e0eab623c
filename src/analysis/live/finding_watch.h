// Findings as they arise: the report, made again and again of a growing trace's last minute, on a thread of its own.
#pragma once

#include <map>
#include <thread>

#include "analysis/findings/report.h"
#include "analysis/live/recent.h"

namespace dio::live {

// It takes at most a tenth of a core, at the lowest priority.
class FindingWatch {
 public:
  struct Options {
    std::string path;
    ReportOptions report;
    Filter filter;
    uint64_t max_bytes = UINT64_MAX;  // of the file to read, so that a flight recorder does not overwrite it meanwhile
    // For each warning and error, and again only if it has been gone for two minutes.
    std::function<void(const Finding&)> on_finding;
    std::function<void(const Error&)> on_error;
  };

  explicit FindingWatch(Options options);

  // Looks once more, and waits for that.
  void finish();

 private:
  Result<> run(const std::stop_token& stop);
  Result<> look(RecentTrace& trace);

  Options options_;
  std::map<std::string, int64_t> last_seen_;
  std::atomic<bool> is_finishing_ = false;
  std::jthread thread_;
};

}  // namespace dio::live
