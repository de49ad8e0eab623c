#include "viewer/report_page.h"

#include "base/clock.h"
#include "base/errors.h"
#include "viewer/answers.h"
#include "viewer/page.h"

namespace dio::viewer {
namespace {

using explore::Aggregation;
using explore::Dimension;

// As the overview asks for them.
constexpr int64_t kMaxBuckets = 110;
constexpr size_t kTopRows = 8;

int64_t round_bucket(int64_t span_ns) {
  for (int64_t decade = 1;; decade *= 10) {
    for (const int64_t step : {decade, 2 * decade, 5 * decade}) {
      if ((span_ns - 1) / step < kMaxBuckets) return step;
    }
  }
}

Aggregation activity(const explore::TraceState& state) {
  return {.selection = {.from_ns = state.from_ns, .to_ns = state.to_ns},
          .group = {Dimension::direction},
          .bucket_ns = round_bucket(state.to_ns - state.from_ns),
          .percentiles = true,
          .waits = true};
}

Aggregation ranking(Dimension dimension) {
  Aggregation top{.group = {dimension}, .order = explore::Metric::total_ns, .limit = kTopRows};
  if (dimension == Dimension::path) top.selection.where = {{.dimension = dimension, .values = {""}, .negated = true}};
  return top;
}

// A copy of some events knows less of the trace than the report does.
Result<explore::TraceState> state_of(const Report& report, explore::Explorer& explorer, const std::string& filter) {
  DIO_ASSIGN(explore::TraceState state, explorer.state());
  state.info = report.info;
  state.health = report.health;
  state.health.events = report.events;
  state.growing = false;
  if (!filter.empty()) state.info.filter += (state.info.filter.empty() ? "" : " ") + filter;
  if (!filter.empty() && report.events != 0) {
    state.from_ns = report.selected.from_ns;
    state.to_ns = report.selected.to_ns + 1;
  }
  return state;
}

Result<std::string> embed(std::string_view json) {
  constexpr std::string_view kOpening = R"(<script type="application/json" id="snapshot">)";
  constexpr std::string_view kEmpty = "null";
  const size_t found = page().find(std::string(kOpening).append(kEmpty));
  if (found == std::string_view::npos) return Error{.context = "this build's web app has no place for a report"};
  const size_t start = found + kOpening.size();
  std::string html(page().substr(0, start));
  // Inside a script only "<" can begin markup, and JSON has it only in strings.
  for (const char c : json) html += c == '<' ? "\\u003c" : std::string_view(&c, 1);
  return html.append(page().substr(start + kEmpty.size()));
}

}  // namespace

Result<std::string> report_page(const Report& report, const EvidenceLines& evidence, explore::Explorer& explorer,
                                const std::string& filter) {
  DIO_ASSIGN(const explore::TraceState state, state_of(report, explorer, filter));
  const int64_t origin_ns = origin_of(state);
  Json lines = Json::object();
  for (const auto& [sequence, line] : evidence) lines.add(std::to_string(sequence), line_json(line));
  Json json{
      {"trace", state_json(report.info.name, state, origin_ns, elapsed_ns(report.span.from_ns, report.span.to_ns))},
      {"report", Json::raw(report_json(report))},
      {"evidence", lines}};
  for (const auto& [key, question] : {std::pair{"activity", activity(state)},
                                      {"files", ranking(Dimension::path)},
                                      {"threads", ranking(Dimension::thread)},
                                      {"calls", ranking(Dimension::call)}}) {
    DIO_ASSIGN(const explore::Table table, explorer.aggregate(question));
    json.add(key, table_json(table, question.bucket_ns, origin_ns));
  }
  return embed(json.str());
}

}  // namespace dio::viewer
