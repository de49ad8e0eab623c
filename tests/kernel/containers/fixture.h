// A guest that has moved onto its disk, which holds the runtimes, /dio-trace, and the two images.
#pragma once

#include <memory>

#include "support/checks.h"
#include "support/process.h"
#include "support/tracing/documents.h"

namespace dio::test {

inline constexpr const char* kTracerImage = "localhost/dio-trace:latest";
inline constexpr const char* kWorkloadImage = "example.org/shop/db:7";

// Throws unless it succeeds. Returns its output.
std::string must_run(const Words& command);

// `dio-trace record`, from outside or as a container's command, once it is tracing.
class Recorder {
 public:
  explicit Recorder(const Words& command);
  std::string messages() const { return process_.err(); }
  void stop();

 private:
  Process process_;
};

// The workload's writes in a trace, each as "NAMESPACE/POD NAME IMAGE PATH". Each must have a stack from main on.
Words writes_in(const std::string& trace, const Words& options = {});

// The lists of examples/daemonset.yaml.
Words daemonset_values(const std::string& key);

}  // namespace dio::test
