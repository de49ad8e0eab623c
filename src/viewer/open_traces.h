// The traces that a browser has asked about, and what is remembered of each between questions.
#pragma once

#include <map>
#include <mutex>
#include <tuple>

#include "viewer/trace_provider.h"

namespace dio::viewer {

// The code of the error for an unknown trace. It is not an errno, which a provider's error could have too.
inline constexpr int kNoSuchTrace = -404;
inline constexpr const char* kNameATrace = "give one of the names that /api/traces lists";

class OpenTrace {
 public:
  OpenTrace(TraceProvider& provider, std::string listed_as, std::shared_ptr<explore::Explorer> opened,
            const explore::TraceState& first);

  // Made once for each state of the trace, and one at a time.
  Result<std::shared_ptr<const Report>> report();

  const std::string name;
  const std::shared_ptr<explore::Explorer> explorer;
  const TraceInfo info;
  const int64_t origin_ns;  // never changes, so that times in a page's address keep their meaning

 private:
  // All that changes when a report would.
  using Version = std::tuple<std::string, uint64_t, uint64_t, int64_t, bool, bool, std::string>;

  TraceProvider& provider_;
  std::mutex reporting_;  // guards the rest
  std::shared_ptr<const Report> report_;
  std::optional<Version> reported_;
  int64_t report_began_ns_ = 0;
};

// Any thread may call these, also at once.
class OpenTraces {
 public:
  explicit OpenTraces(TraceProvider& provider) : provider_(provider) {}

  Result<std::shared_ptr<OpenTrace>> find(const std::string& name);
  // For a name that has come to stand for another trace.
  void forget(const std::string& name);
  void forget_all_but(std::span<const TraceListing> listed);

 private:
  TraceProvider& provider_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<OpenTrace>> open_;
};

}  // namespace dio::viewer
