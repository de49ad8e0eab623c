// A diff for scripts and the viewer. docs/diff.md lists its fields.
#include <algorithm>

#include "analysis/diff/diff.h"
#include "analysis/trace_facts.h"

namespace dio {
namespace {

std::string figures_json(const CallFigures& figures) {
  JsonObject out;
  for (const Metric& metric : kMetrics) out.put(metric.field, figures.*metric.member);
  return out.text();
}

std::string side_json(const DiffSide& side) {
  JsonObject out;
  out.put("trace", trace_json(side.info)).put("complete", side.health.complete());
  out.put("events", side.total.count).put("duration_ns", side.duration_ns);
  put_losses(out, side.health.lost);
  out.put("has_losses", side.gaps.has_losses).put("gaps", json_list(side.gaps.reasons, json_name));
  out.put("withheld", json_list(side.withheld, json_name)).put("accepted_count", side.accepted);
  return out.put("total", figures_json(side.total)).text();
}

std::string call_json(const CallChange& row) {
  JsonObject out;
  out.name("name", call_name(*row.call)).put("changed", row.changed);
  return out.put("before", figures_json(row.before)).put("after", figures_json(row.after)).text();
}

std::string file_json(const FileChange& row) {
  JsonObject out;
  out.name("path", row.path);
  for (const auto& [key, file] : {std::pair("before", row.before), std::pair("after", row.after)}) {
    JsonObject side;
    side.put("count", file.events).put("errors", file.errors).put("total_ns", file.total_ns);
    out.put(key, side.put("bytes_read", file.bytes_read).put("bytes_written", file.bytes_written).text());
  }
  return out.text();
}

std::string change_json(const FindingChange& row) {
  JsonObject out;
  out.name("status", name_of(row.fate)).name("id", row.id).put("path", json_name(row.path)).name("doubt", row.doubt);
  if (row.before) out.put("before", finding_json(*row.before));
  if (row.after) out.put("after", finding_json(*row.after));
  return out.text();
}

std::string verdict_json(const Verdict& verdict) {
  JsonObject out;
  out.name("rule", verdict.rule.text).put("broken", verdict.broken);
  return out.put("before", verdict.before).put("after", verdict.after).text();
}

}  // namespace

std::string diff_json(const Diff& diff) {
  JsonObject out;
  out.put("before", side_json(diff.before)).put("after", side_json(diff.after)).put("folded", diff.folded);
  out.put("same_filter", diff.before.info.filter == diff.after.info.filter);
  out.put("notes", json_list(diff.notes, json_name)).put("findings", json_list(diff.findings, change_json));
  out.put("calls", json_list(diff.calls, call_json)).put("files", json_list(diff.files, file_json));
  out.put("files_changed", diff.files_changed).put("files_unchanged", diff.files_unchanged);
  out.put("files_approximate", diff.files_approximate);
  if (!diff.verdicts.empty()) {
    const std::string_view result = std::ranges::any_of(diff.verdicts, &Verdict::broken) ? "failed" : "passed";
    JsonObject gate;
    gate.name("result", diff.has_losses() ? "unsure" : result).put("rules", json_list(diff.verdicts, verdict_json));
    out.put("gate", gate.text());
  }
  return out.text() + '\n';
}

}  // namespace dio
