#include "cli/top/frame.h"

#include <algorithm>

#include "analysis/findings/report.h"
#include "analysis/trace_facts.h"
#include "analysis/wait_output.h"
#include "analysis/wait_story.h"
#include "base/errors.h"
#include "base/text.h"
#include "model/sample_fields.h"

namespace dio::cli::top {
namespace {

using live::ActivityRow;

bool passes(const Question& question, std::string_view name) {
  return question.contains.empty() || to_lower(name).find(to_lower(question.contains)) != std::string::npos;
}

Table make_table(const live::Activity& activity, const Question& question, size_t view) {
  if (view == kDevices) return {view};
  const auto group = static_cast<live::Group>(view);
  Table table{view, activity.rows(group), 0, activity.is_approximate(group)};
  std::erase_if(table.rows, [&](const ActivityRow& row) { return !passes(question, row.name); });
  std::ranges::sort(table.rows, {}, [&](const ActivityRow& row) {
    return std::tuple(~(row.figures.*kOrders[question.order].figure), std::string_view(row.name), row.pid, row.tid);
  });
  table.count = table.rows.size();
  table.rows.resize(std::min(table.count, question.rows));
  return table;
}

// A saved trace has them as unfinished events.
void add_in_flight(const live::InFlight& in_flight, const Filter& filter, live::Activity& activity) {
  std::vector<Event> calls;
  std::ranges::copy_if(in_flight.calls(), std::back_inserter(calls),
                       [&](const Event& call) { return filter.matches(call); });
  activity.add({calls, in_flight.block().threads(), in_flight.block().files()});
}

Json row_json(const ActivityRow& row, size_t view) {
  Json waits = Json::object();
  for (const WaitReason& reason : kWaitReasons)
    waits.add(reason.name(), Json(row.waits[reason.id]).only_if(row.waits[reason.id] != 0));
  Json json{{view <= static_cast<size_t>(live::Group::directories) ? "path" : "name", row.name},
            {"pid", Json(row.pid).only_if(row.pid != 0)},
            {"tid", Json(row.tid).only_if(row.tid != 0)}};
  return json.merge(figures_json(row.figures))
      .merge({{"p50_ns", row.figures.p50_ns},
              {"p99_ns", row.figures.p99_ns},
              {"max_ns", row.figures.max_ns},
              {"waits", waits},
              {"cache_hits", row.cache_hits},
              {"cache_misses", row.cache_misses}});
}

Json stuck_json(const StuckCall& call) {
  return {{"name", call.call},
          {"path", Json::nonempty(call.path)},
          {"pid", call.pid},
          {"tid", call.tid},
          {"thread_name", Json::nonempty(call.thread)},
          {"duration_ns", call.age_ns},
          {"began_earlier", call.began_earlier},
          {"wait", call.wait ? Json(reason_of(*call.wait).name()) : Json()}};
}

}  // namespace

Result<Frame> make_frame(const live::RecentTrace& trace, const Question& question, int64_t from_ns) {
  constexpr size_t kMaxSamples = 1024;
  Frame frame{trace.reader().info().name, trace.reader().health(),
              std::clamp(from_ns, trace.from_ns(), trace.until_ns()), trace.until_ns()};
  std::vector<live::Group> groups;
  for (const size_t view : question.views) {
    if (view != kDevices) groups.push_back(static_cast<live::Group>(view));
  }
  live::Activity activity(groups);
  DIO_TRY(trace.each_batch(frame.from_ns, question.filter, [&](const EventBatch& batch) { activity.add(batch); }));
  if (question.window_ns == live::kRecentNs) add_in_flight(trace.in_flight(), question.filter, activity);
  frame.total = activity.total();
  for (const size_t view : question.views) frame.tables.push_back(make_table(activity, question, view));
  if (groups.size() != question.views.size()) {
    DIO_ASSIGN(frame.samples, stats::total_samples(*trace.samples(frame.from_ns), kMaxSamples));
    for (auto* list : {&frame.samples.devices, &frame.samples.device_users}) {
      std::erase_if(*list, [&](const Sample& sample) { return !passes(question, sample.device_name); });
      list->resize(std::min(list->size(), question.rows));
    }
  }
  for (const Event* call : trace.in_flight().stuck()) {
    if (!question.filter.matches(*call)) continue;
    frame.stuck.push_back({call_name(*call->call), std::string(stats::file_name(call->file)),
                           std::string(call->thread->name), call->thread->pid, call->thread->tid,
                           trace.in_flight().age_ns(*call), call->has(Event::kBeganEarlier), main_wait(*call)});
  }
  return frame;
}

std::string frame_json(const Frame& frame) {
  Json json{{"from", Json::timestamp(frame.from_ns)},
            {"to", Json::timestamp(frame.to_ns)},
            {"duration_ns", frame.to_ns - frame.from_ns},
            {"recording", frame.health.recording},
            {"lost", frame.health.lost.total() - frame.health.lost[Loss::overwritten]},
            {"total", figures_json(frame.total)}};
  Json approximate = Json::array();
  for (const Table& table : frame.tables) {
    if (table.is_approximate) approximate.push(kViews[table.view]);
    if (table.view != kDevices) {
      json.add(kViews[table.view],
               Json::array(table.rows, [&](const ActivityRow& row) { return row_json(row, table.view); }));
      continue;
    }
    json.merge({{"devices", Json::array(frame.samples.devices, device_json)},
                {"device_users", Json::array(frame.samples.device_users, sample_json)}});
  }
  json.add("approximate", approximate).add("stuck", Json::array(frame.stuck, stuck_json));
  return json.add("findings",
                  Json::array(frame.findings, [](const Finding& finding) { return Json::raw(finding_json(finding)); }))
             .str() +
         '\n';
}

}  // namespace dio::cli::top
