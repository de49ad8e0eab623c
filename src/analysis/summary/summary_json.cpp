// A summary for scripts. docs/events.md lists its fields.
#include "analysis/summary/summary.h"
#include "analysis/trace_facts.h"
#include "analysis/wait_output.h"
#include "model/sample_fields.h"

namespace dio {
namespace {

Json call_json(const CallSummary& row) {
  const stats::Figures& figures = row.figures;
  return {{"name", row.call->name},      {"source", name_of(row.call->source)},
          {"count", figures.count},      {"errors", figures.errors},
          {"bytes", figures.bytes},      {"p50_ns", figures.p50_ns},
          {"p99_ns", figures.p99_ns},    {"max_ns", figures.max_ns},
          {"total_ns", figures.total_ns}};
}

Json identify(const TaskSummary& task) {
  return {{"pid", task.pid},
          {"tid", Json(task.tid).only_if(task.tid != 0)},
          {"name", Json::nonempty(task.name)},
          {"title", Json::nonempty(task.title)}};
}

Json file_json(const FileSummary& file) { return Json{{"path", file.path}}.merge(figures_json(file.figures)); }
Json task_json(const TaskSummary& task) { return identify(task).merge(figures_json(task.figures)); }
Json faults_json(const TaskSummary& task) { return identify(task).add("count", task.major_faults); }

Json in_flight_json(const CallInFlight& row) {
  return {{"name", row.call->name},
          {"source", name_of(row.call->source)},
          {"pid", row.pid},
          {"tid", row.tid},
          {"thread_name", Json::nonempty(row.thread_name)},
          {"file", Json::nonempty(row.file)},
          {"start", Json::timestamp(row.time_ns)},
          {"duration_ns", row.duration_ns}};
}

}  // namespace

std::string summary_json(const Summary& summary) {
  Json json{{"trace", trace_json(summary.info)},
            {"complete", summary.health.complete()},
            {"recording", summary.health.recording},
            {"damage", Json::array(summary.health.damage)},
            {"skipped", Json::array(summary.health.skipped)},
            {"events", summary.events},
            {"events_in_trace", summary.health.events},
            {"first_event", Json::timestamp(summary.first_ns)},
            {"last_event", Json::timestamp(summary.last_ns)},
            {"events_on_files", summary.events_on_files},
            {"events_on_files_with_path", summary.events_on_files_with_path}};
  json.merge(losses_json(summary.health.lost)).add("calls", Json::array(summary.calls, call_json));
  json.merge({{"stacks", stacks_json(summary.stacks)},
              {"waits", waits_json(summary.waits)},
              {"devices", Json::array(summary.samples.devices, device_json)},
              {"device_users", Json::array(summary.samples.device_users, sample_json)},
              {"thread_times", Json::array(summary.samples.threads, sample_json)}});
  if (summary.io_uring) json.add("io_uring", uring_json(*summary.io_uring));

  Json counts = Json::object();
  Json approximate = Json::object();
  const auto add_ranking = [&](std::string_view key, const auto& ranking, auto row_json) {
    json.add(key, Json::array(ranking.top, row_json));
    counts.add(key, ranking.count);
    if (ranking.approximate) approximate.add(key, ranking.error);
  };
  add_ranking("files", summary.files, file_json);
  add_ranking("directories", summary.directories, file_json);
  add_ranking("processes", summary.processes, task_json);
  add_ranking("threads", summary.threads, task_json);
  add_ranking("major_faults", summary.major_faults, faults_json);
  add_ranking("in_flight", summary.in_flight, in_flight_json);
  return json.add("distinct", counts).add("approximate", approximate).str() + '\n';
}

}  // namespace dio
