// Metrics in Prometheus's text format.
#include <fmt/format.h>

#include "base/escape.h"
#include "model/names.h"
#include "record/metrics.h"

namespace dio::record {
namespace {

double seconds(uint64_t ns) { return static_cast<double>(ns) / kSecond; }

// A printable name is valid UTF-8 and has no newline.
std::string label(std::string_view name, std::string_view value) {
  std::string out = fmt::format("{}=\"", name);
  for (const char letter : printable(value)) {
    if (letter == '\\' || letter == '"') out += '\\';
    out += letter;
  }
  return out + '"';
}

// One metric: its heading, and then its samples.
class Family {
 public:
  Family(std::string& out, std::string_view name, std::string_view type, std::string_view help)
      : out_(out), name_(name) {
    fmt::format_to(std::back_inserter(out), "# HELP dio_{0} {1}\n# TYPE dio_{0} {2}\n", name, help, type);
  }

  void add(auto value, std::string_view labels = {}, std::string_view suffix = {}) const {
    fmt::format_to(std::back_inserter(out_), "dio_{}{}{}{}{} {}\n", name_, suffix, labels.empty() ? "" : "{", labels,
                   labels.empty() ? "" : "}", value);
  }

 private:
  std::string& out_;
  std::string_view name_;
};

}  // namespace

void Metrics::append_calls(std::string& out) const {
  std::vector<std::pair<std::string, const Series*>> all;
  all.reserve(series_.size());
  for (const auto& [labels, series] : series_) {
    all.emplace_back(fmt::format("{},{},{},{}", label("call", labels[0]), label("process", labels[1]),
                                 label("container", labels[2]), label("mount", labels[3])),
                     &series);
  }
  const auto counter = [&](std::string_view name, std::string_view help, uint64_t stats::Figures::* figure) {
    const Family family(out, name, "counter", help);
    for (const auto& [labels, series] : all) {
      if (series->figures.*figure != 0) family.add(series->figures.*figure, labels);
    }
  };
  counter("calls_total", "Calls.", &stats::Figures::count);
  counter("read_bytes_total", "Bytes read.", &stats::Figures::read_bytes);
  counter("written_bytes_total", "Bytes written.", &stats::Figures::written_bytes);
  counter("disk_read_bytes_total", "Bytes that calls had to read from a device.", &stats::Figures::disk_read_bytes);

  const Family errors(out, "errors_total", "counter", "Failed calls.");
  for (const auto& [labels, series] : all) {
    for (size_t index = 0; index < series->errors.size(); ++index) {
      if (series->errors[index] != 0)
        errors.add(series->errors[index],
                   labels + ',' + label("error", index < kErrors.size() ? error_name(-kErrors[index]) : "other"));
    }
  }
  const Family waits(out, "wait_seconds_total", "counter", "Time that finished calls spent off the CPU.");
  for (const auto& [labels, series] : all) {
    for (const WaitReason& reason : kWaitReasons) {
      if (series->waits[reason.id] != 0)
        waits.add(seconds(series->waits[reason.id]), labels + ',' + label("reason", reason.name()));
    }
  }
  const Family durations(out, "call_duration_seconds", "histogram", "Latency of finished calls.");
  for (const auto& [labels, series] : all) {
    uint64_t count = 0;
    for (size_t index = 0; index < series->buckets.size(); ++index) {
      const std::string limit = index < kBucketsNs.size() ? fmt::to_string(seconds(kBucketsNs[index])) : "+Inf";
      durations.add(count += series->buckets[index], labels + ',' + label("le", limit), "_bucket");
    }
    durations.add(seconds(series->figures.total_ns), labels, "_sum");
    durations.add(count, labels, "_count");
  }
}

void Metrics::append_tracer(std::string& out) const {
  Family(out, "stuck_calls", "gauge", "Calls that have waited for storage or a lock for over a second.")
      .add(stuck_calls_);
  Family(out, "stuck_seconds", "gauge", "Age of the oldest stuck call.").add(seconds(stuck_ns_));
  Family(out, "events_total", "counter", "Events recorded.").add(status_.progress.events);
  const Family lost(out, "lost_events_total", "counter", "Events that were not recorded.");
  for (const LossCause& cause : loss_causes()) {
    if (cause.id != Loss::overwritten && cause.id != Loss::damaged)
      lost.add(status_.progress.lost[cause.id], label("cause", cause.name));
  }
  Family(out, "trace_bytes", "gauge", "Size of the trace file.").add(status_.progress.file_bytes);
  Family(out, "snapshots_total", "counter", "Snapshots saved.").add(status_.snapshots);
  const Family backlog(out, "backlog_events", "gauge", "Events in the trace that a reader has not handled yet.");
  backlog.add(backlog_, label("reader", "metrics"));
  if (status_.exported) backlog.add(status_.exported->backlog(), label("reader", "export"));
  const Family missed(out, "missed_events_total", "counter",
                      "Events that were overwritten before a reader got them, or that the backend rejected.");
  missed.add(missed_, label("reader", "metrics"));
  if (!status_.exported) return;
  missed.add(status_.exported->overwritten + status_.exported->rejected, label("reader", "export"));
  Family(out, "export_running", "gauge", "0 once the export has failed.").add(status_.is_exporting ? 1 : 0);
}

std::string Metrics::text() const {
  const std::scoped_lock lock(mutex_);
  std::string out;
  append_calls(out);
  append_tracer(out);
  return out;
}

}  // namespace dio::record
