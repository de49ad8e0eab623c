// The JSON that the web app reads, as web/src/model.ts declares it. Its times count from an origin, since a number in
// a browser cannot hold nanoseconds since the epoch.
#pragma once

#include "analysis/diff/diff.h"
#include "analysis/explain/explanation.h"
#include "analysis/explore/device_series.h"
#include "analysis/stacks/profile.h"
#include "base/json.h"

namespace dio::viewer {

int64_t origin_of(const explore::TraceState& state);

// The duration is that of the state's range, unless it is given.
Json state_json(std::string_view name, const explore::TraceState& state, int64_t origin_ns,
                std::optional<uint64_t> duration_ns = {});
Json table_json(const explore::Table& table, int64_t bucket_ns, int64_t origin_ns);
Json comparison_json(const Comparison& comparison, size_t limit);
Json devices_json(std::span<const explore::DeviceSeries> devices, const explore::Aggregation& asked, int64_t origin_ns);
Json flame_json(const Profile& profile, const Profile* before);
Json story_json(const Explanation& story, const TraceInfo& info, int64_t origin_ns);
// Asks for the page too, since events last only while they are visited.
Result<Json> page_json(explore::Explorer& explorer, const explore::EventPage& page, const TraceInfo& info,
                       int64_t origin_ns);

// Text whose names are escaped already, without a final newline.
Json line_json(std::string_view text);

}  // namespace dio::viewer
