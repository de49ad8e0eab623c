// Answers the viewer's questions from a trace file, which may still be being recorded.
#pragma once

#include <memory>
#include <string>

#include "analysis/explore/explorer.h"

namespace dio::explore {

// Memory for keeping blocks decoded. Those of a larger trace that do not fit are decoded for each question.
inline constexpr size_t kCacheBytes = size_t{512} << 20;

// Percentiles are within Histogram::kRelativeError, unless Table::note says otherwise.
Result<std::unique_ptr<Explorer>> open_file(const std::string& path, size_t cache_bytes = kCacheBytes);

}  // namespace dio::explore
