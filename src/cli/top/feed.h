// Makes frames and saves traces on another thread, so that neither delays keys or capture.
#pragma once

#include <future>
#include <mutex>

#include "analysis/live/finding_watch.h"
#include "cli/top/frame.h"

namespace dio::cli::top {

class Feed {
 public:
  struct Answer {
    Frame frame;
    std::string saved;  // printable: how saving went, if it was asked for
  };

  // `path` must go on opening the same file.
  Feed(const std::string& path, TraceReader reader, const Filter& filter, ReportOptions report,
       std::function<void(const Error&)> on_error);

  bool is_busy() const { return answer_.valid(); }
  // When it is not busy. Without `moves_on` the window ends where the last did.
  void ask(Question question, bool moves_on, bool saves);
  std::optional<Result<Answer>> take(std::chrono::milliseconds patience);
  // The findings since this was last called. With `is_last` it waits for a look at the last events.
  std::vector<Finding> take_findings(bool is_last);

 private:
  Result<Answer> answer(const Question& question, bool moves_on, bool saves);
  std::string save() const;

  std::string path_;
  live::RecentTrace trace_;
  int64_t previous_ns_ = INT64_MIN;  // where the window before ended
  std::mutex mutex_;
  std::vector<Finding> findings_;
  // These have threads that use the rest.
  live::FindingWatch watch_;
  std::future<Result<Answer>> answer_;
};

}  // namespace dio::cli::top
