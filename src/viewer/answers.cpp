#include "viewer/answers.h"

#include <algorithm>
#include <cmath>

#include "analysis/explore/buckets.h"
#include "analysis/stacks/flame_tree.h"
#include "analysis/trace_facts.h"
#include "base/clock.h"
#include "base/errors.h"
#include "formats/json.h"
#include "formats/text.h"
#include "model/names.h"
#include "model/stacks.h"
#include "viewer/query.h"

namespace dio::viewer {
namespace {

using explore::EventPage;

// Those that are 0 are left out.
Json figures_json(const stats::Figures& figures) {
  Json json = Json::object();
  const auto add = [&](std::string_view key, uint64_t value) { json.add(key, Json(value).only_if(value != 0)); };
  for (size_t i = 0; i < stats::kMetricNames.size(); ++i)
    add(stats::kMetricNames[i], figures.*stats::kMetricMembers[i]);
  add("max_offset", figures.max_offset);
  return json;
}

// Absent if there are none.
Json waits_by_reason(const Waits& waits) {
  Json json;
  for (const WaitReason& reason : kWaitReasons)
    json.add(reason.name(), Json(waits[reason.id]).only_if(waits[reason.id] != 0));
  return json;
}

Json reason_json(const WaitReason& reason) {
  return {{"name", reason.name()}, {"phrase", reason.phrase}, {"idle", reason.resource == Resource::elsewhere}};
}

class EventWriter {
 public:
  EventWriter(const TraceInfo& info, int64_t origin_ns) : documents_(info), lines_(info), origin_ns_(origin_ns) {}

  Json write(const Event& event) {
    std::string line;
    std::string document;
    lines_.append(line, event);
    documents_.append(document, event);
    return {{"time", event.time_ns - origin_ns_},
            {"direction", name_of(event.transfer())},
            {"line", line_json(line)},
            {"document", Json::raw(std::move(document))}};
  }

 private:
  JsonEncoder documents_;
  TextEncoder lines_;
  int64_t origin_ns_;
};

// Each box comes before those under it. It leaves out those that no zoom is likely to reach.
// NOLINTNEXTLINE(misc-no-recursion): once for each level of a stack
void add_boxes(Json& boxes, std::string_view name, const FlameNode& node, double start, size_t depth,
               double min_width) {
  constexpr auto kKinds = std::to_array<std::string_view>({"process", "program", "runtime", "unknown", "call", "wait"});
  if (node.width < min_width) return;
  boxes.push({{"name", name},
              {"kind", kKinds[static_cast<size_t>(node.kind)]},
              {"frame", node.frame != nullptr ? frame_json(*node.frame) : Json()},
              {"depth", depth},
              {"start", start},
              {"width", node.width},
              {"before", node.totals[0]},
              {"value", node.totals[1]}});
  for (const auto& [child_name, child] : node.children) {
    add_boxes(boxes, child_name, child, start, depth + 1, min_width);
    start += child.width;
  }
}

Json change_json(const Change& row) {
  return {{"name", row.name},
          {"changed", row.changed},
          {"before", figures_json(row.before)},
          {"after", figures_json(row.after)}};
}

EventPage::Cursor cursor_at(const Event& event, EventPage::Order order) {
  return {.value = order == EventPage::Order::time ? event.time_ns : static_cast<int64_t>(event.duration_ns),
          .sequence = event.sequence};
}

}  // namespace

int64_t origin_of(const explore::TraceState& state) {
  return state.info.start_ns != 0 ? state.info.start_ns : state.from_ns;
}

Json state_json(std::string_view name, const explore::TraceState& state, int64_t origin_ns,
                std::optional<uint64_t> duration_ns) {
  const TraceHealth& health = state.health;
  Json json{{"name", name},
            {"trace", trace_json(state.info)},
            {"origin", format_timestamp(origin_ns)},
            {"from", state.from_ns - origin_ns},
            {"to", state.to_ns - origin_ns},
            {"duration_ns", duration_ns.value_or(elapsed_ns(state.from_ns, state.to_ns))},
            {"events", health.events},
            {"complete", health.complete()},
            {"recording", health.recording},
            {"growing", state.growing},
            {"rollups_only", state.rollups_only},
            {"wait_reasons", Json::array(kWaitReasons, reason_json)},
            {"damage", Json::array(health.damage, line_json)},
            {"note", line_json(state.note).only_if(!state.note.empty())}};
  return json.merge(losses_json(health.lost));
}

Json table_json(const explore::Table& table, int64_t bucket_ns, int64_t origin_ns) {
  const auto bucket_json = [&](const explore::Bucket& bucket) -> Json {
    return Json{{"from", bucket.from_ns - origin_ns}}
        .merge(figures_json(bucket.figures))
        .add("waits", waits_by_reason(bucket.waits));
  };
  const auto row_json = [&](const explore::Row& row) {
    Json json = Json{{"key", Json::array(row.key)}}.merge(figures_json(row.figures));
    json.add("waits", waits_by_reason(row.waits));
    if (row.first_ns) json.add("first", *row.first_ns - origin_ns);
    if (bucket_ns != 0) json.add("series", Json::array(row.series, bucket_json));
    return json;
  };
  return {{"total", row_json(table.total)},
          {"rows", Json::array(table.rows, row_json)},
          {"more", table.more},
          {"bucket_ns", bucket_ns},
          {"note", line_json(table.note).only_if(!table.note.empty())}};
}

Json comparison_json(const Comparison& comparison, size_t limit) {
  const auto rows = std::span(comparison.rows).first(std::min(limit, comparison.rows.size()));
  return {{"before", figures_json(comparison.total.before)},
          {"after", figures_json(comparison.total.after)},
          {"rows", Json::array(rows, change_json)},
          {"more", comparison.rows.size() > limit},
          {"notes", Json::array(comparison.notes, line_json)}};
}

Json devices_json(std::span<const explore::DeviceSeries> devices, const explore::Aggregation& asked,
                  int64_t origin_ns) {
  const auto rounded = [](const std::vector<double>& values) {
    return Json::array(values, [](double value) { return std::round(value); });
  };
  const auto user_json = [&](const explore::DeviceSeries::User& user) -> Json {
    return {{"name", user.name}, {"bytes", rounded(user.bytes)}};
  };
  const auto series_json = [&](const explore::DeviceSeries& device) -> Json {
    return {
        {"name", device.name}, {"queue_ns", rounded(device.queue_ns)}, {"users", Json::array(device.users, user_json)}};
  };
  const int64_t from_ns =
      asked.bucket_ns != 0 ? explore::Buckets(asked).start_of(0) : asked.selection.from_ns.value_or(0);
  return {
      {"from", from_ns - origin_ns}, {"bucket_ns", asked.bucket_ns}, {"devices", Json::array(devices, series_json)}};
}

Json flame_json(const Profile& profile, const Profile* before) {
  constexpr double kMaxBoxesAcross = 5000;
  const FlameNode root = flame_tree(profile, before);
  Json boxes = Json::array();
  add_boxes(boxes, "all", root, 0, 0, std::max(root.width / kMaxBoxesAcross, 1.0));
  stats::StackCounts stacks = profile.counts;
  if (before != nullptr) stacks.merge(before->counts);
  return {{"boxes", boxes}, {"stacks", stacks_json(stacks)}, {"notes", Json::array(profile.runtime_flags)}};
}

Json story_json(const Explanation& story, const TraceInfo& info, int64_t origin_ns) {
  EventWriter writer(info, origin_ns);
  const auto fact_json = [&](const Fact& fact) -> Json {
    const auto events = fact.label == kBlockerLabel ? story.blocker_calls.events() : std::span<const Event>();
    return {{"label", fact.label},
            {"text", fact.text},
            {"events", Json::array(events, [&](const Event& event) { return writer.write(event); })}};
  };
  return {{"facts", Json::array(facts_of(story), fact_json)}};
}

Result<Json> page_json(explore::Explorer& explorer, const EventPage& page, const TraceInfo& info, int64_t origin_ns) {
  EventWriter writer(info, origin_ns);
  std::vector<Json> events;
  EventPage::Cursor last;
  bool more = false;
  const auto take = [&](const Event& event) {
    more = events.size() == page.limit;
    if (more) return;
    events.push_back(writer.write(event));
    last = cursor_at(event, page.order);
  };

  // One event past the page tells whether there is more. The largest page has no room for it.
  EventPage asked = page;
  asked.limit = std::min(page.limit + 1, explore::kMaxPageEvents);
  DIO_TRY(explorer.each_event(asked, take));
  if (events.size() == asked.limit) {
    asked.after = last;
    asked.limit = 1;
    DIO_TRY(explorer.each_event(asked, take));
  }
  return Json{{"events", Json::array(events)}, {"next", Json(cursor_text(last)).only_if(more)}};
}

Json line_json(std::string_view text) {
  if (text.ends_with('\n')) text.remove_suffix(1);
  return Json::text(text);
}

}  // namespace dio::viewer
