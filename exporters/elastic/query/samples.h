// Reads a trace's samples from a backend. They are in the index of rollups, which a trace can do without.
#pragma once

#include <span>

#include "dio/sample.h"
#include "elastic/replies.h"

namespace dio::elastic {

// Those that pass `filter`, or all if it is absent, in the trace's order and a page at a time.
Result<> read_samples(JsonClient& server, const std::string& trace, const Json& filter,
                      const std::function<Result<>(std::span<const Sample>)>& visit);

}  // namespace dio::elastic
