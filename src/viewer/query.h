// Reads the JSON bodies of the routes, which docs/viewer.md describes.
#pragma once

#include <string>
#include <string_view>

#include "analysis/explore/explorer.h"
#include "analysis/stacks/profile.h"

namespace dio::viewer {

// A question that has passed explore::check. Its times still count from the trace's origin.
template <class Question>
struct Query {
  std::string trace;
  Question question;
  std::string other_trace;  // to compare with
};

struct FlameQuestion {
  explore::Selection selection;
  Measure measure = Measure::time;
};

// Errors have the code EINVAL.
Result<Query<explore::Aggregation>> parse_aggregation(std::string_view body);
Result<Query<explore::EventPage>> parse_page(std::string_view body);
Result<Query<explore::Aggregation>> parse_comparison(std::string_view body);  // its group is one dimension
Result<Query<explore::Aggregation>> parse_devices(std::string_view body);
Result<Query<FlameQuestion>> parse_flame(std::string_view body);
Result<Query<uint64_t>> parse_explanation(std::string_view body);  // asks for a sequence
Result<std::array<std::string, 2>> parse_pair(std::string_view body);
// Makes the times count from the Unix epoch.
Result<> add_origin(explore::Selection& selection, int64_t origin_ns);

// As `after` takes it.
std::string cursor_text(const explore::EventPage::Cursor& cursor);

}  // namespace dio::viewer
