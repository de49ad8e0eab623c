// A diff for scripts. docs/diff.md lists its fields.
#include <algorithm>

#include "analysis/diff/diff.h"
#include "analysis/trace_facts.h"
#include "analysis/wait_output.h"

namespace dio {
namespace {

Json figures_json(const stats::Figures& figures) {
  Json json;
  for (const ComparedFigure& figure : kComparedFigures) json.add(figure.field, figures.*figure.member);
  return json;
}

Json side_json(const DiffSide& side) {
  Json json{{"trace", trace_json(side.info)},
            {"complete", side.health.complete()},
            {"skipped", Json::array(side.health.skipped)},
            {"events", side.total.count},
            {"duration_ns", side.duration_ns}};
  json.merge(losses_json(side.health.lost));
  return json.merge({{"has_losses", side.gaps.has_losses},
                     {"gaps", Json::array(side.gaps.reasons)},
                     {"withheld", Json::array(side.withheld)},
                     {"accepted_count", side.accepted},
                     {"total", figures_json(side.total)},
                     {"waits", waits_json(side.waits)},
                     {"devices", Json::array(side.devices, device_json)},
                     {"thread_time", thread_time_json(side.thread_time).only_if(side.thread_time.duration_ns != 0)}});
}

Json call_json(const Change& row) {
  return {{"name", row.name},
          {"changed", row.changed},
          {"before", figures_json(row.before)},
          {"after", figures_json(row.after)}};
}

Json file_json(const Change& row) {
  const auto side = [](const stats::Figures& file) -> Json {
    return {{"count", file.count},
            {"errors", file.errors},
            {"total_ns", file.total_ns},
            {"bytes_read", file.read_bytes},
            {"bytes_written", file.written_bytes}};
  };
  return {{"path", row.name}, {"before", side(row.before)}, {"after", side(row.after)}};
}

Json verdict_json(const Verdict& verdict) {
  return {
      {"rule", verdict.rule.text}, {"broken", verdict.broken}, {"before", verdict.before}, {"after", verdict.after}};
}

}  // namespace

Json finding_change_json(const FindingChange& row) {
  Json json{{"status", name_of(row.status)}, {"id", row.id}, {"path", row.path}, {"doubt", Json::nonempty(row.doubt)}};
  if (row.before) json.add("before", Json::raw(finding_json(*row.before)));
  if (row.after) json.add("after", Json::raw(finding_json(*row.after)));
  return json;
}

std::string diff_json(const Diff& diff) {
  const std::string_view result = std::ranges::any_of(diff.verdicts, &Verdict::broken) ? "failed" : "passed";
  const Json gate{{"result", diff.has_losses() ? "unsure" : result},
                  {"rules", Json::array(diff.verdicts, verdict_json)}};
  const Json json{{"before", side_json(diff.before)},
                  {"after", side_json(diff.after)},
                  {"folded", diff.folded},
                  {"same_filter", diff.before.info.filter == diff.after.info.filter},
                  {"notes", Json::array(diff.notes)},
                  {"findings", Json::array(diff.findings, finding_change_json)},
                  {"calls", Json::array(diff.calls, call_json)},
                  {"files", Json::array(diff.files, file_json)},
                  {"files_changed", diff.files_changed},
                  {"files_unchanged", diff.files_unchanged},
                  {"files_approximate", diff.files_approximate},
                  {"gate", gate.only_if(!diff.verdicts.empty())}};
  return json.str() + '\n';
}

}  // namespace dio
