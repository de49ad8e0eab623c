// The trace files that a viewer offers.
#pragma once

#include <span>

#include "viewer/trace_provider.h"

namespace dio::cli {

// A file's name in the list is its path as it was typed. A later recording at that path is listed beside it, as
// "PATH (run 2)".
Result<std::unique_ptr<viewer::TraceProvider>> provide_files(std::span<const std::string> paths, ReportOptions options);

}  // namespace dio::cli
