// The traces that a viewer offers, wherever they lie.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "analysis/explore/explorer.h"
#include "analysis/findings/report.h"

namespace dio::viewer {

struct TraceListing {
  std::string name;  // unique in the list
  std::string host;
  int64_t start_ns = 0;
  int64_t end_ns = 0;  // so far
  uint64_t events = 0;
  std::string newer;  // the name of the latest recording that has taken its file's path
};

// Any thread may call these, also at once. Their errors go to the browser, so they hold no secret.
class TraceProvider {
 public:
  virtual ~TraceProvider() = default;

  virtual bool remote() const = 0;
  // The first is the one to show.
  virtual Result<std::vector<TraceListing>> list() = 0;
  // Null if no trace has the name.
  virtual Result<std::shared_ptr<explore::Explorer>> open(const std::string& name) = 0;
  // Of a trace that `open` has found, as it is now.
  virtual Result<Report> report(const std::string& name) = 0;
};

}  // namespace dio::viewer
