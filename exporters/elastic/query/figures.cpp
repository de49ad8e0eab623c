// The statistics engine's figures as a backend's aggregations, and reading their answers.
#include <fmt/core.h>

#include "elastic/export/rollup.h"
#include "elastic/query/aggregate.h"

namespace dio::elastic {
namespace {

using simdjson::SUCCESS;
using simdjson::dom::element;

// Indexed by the Metrics that merge.
constexpr std::array kRollupFields = {"dio.rollup.count",        "dio.rollup.errors",        "dio.rollup.bytes",
                                      "dio.rollup.read_bytes",   "dio.rollup.written_bytes", "dio.disk_read_bytes",
                                      "dio.rollup.duration.sum", "dio.rollup.duration.max",  "dio.rollup.count"};

std::string_view name_of(Metric metric) { return stats::kMetricNames[static_cast<size_t>(metric)]; }
std::string second_file_name(Metric metric) { return fmt::format("second_{}", name_of(metric)); }

Json sum(std::string_view field) { return {{"sum", {{"field", field}}}}; }
// With no value at all, a bucket would rank below those that have 0.
Json max(std::string_view field) { return {{"max", {{"field", field}, {"missing", 0}}}}; }
Json filtered(const Json& filter, const Json& inner) { return {{"filter", filter}, {"aggs", {{"inner", inner}}}}; }

Json is_fault() { return has_term("dio.source", dio::name_of(Source::fault)); }

// `credited` is absent for all of them.
Json moved(std::vector<std::string> directions, const Json& credited = {}) {
  const Json positive{{"range", {{"dio.ret", {{"gt", 0}}}}}};
  const Json ran = negation(has_field("dio.not_run"));
  return filtered(all_of({matching({Dimension::direction, std::move(directions)}), positive, ran, credited}),
                  sum("dio.ret"));
}

Json of_events(Metric metric, const Filters& filters) {
  const bool by_file = filters.involve_files();
  const Json first = filters.first_file().only_if(by_file);
  switch (metric) {
    case Metric::errors: return {{"filter", has_term("event.outcome", "failure")}};
    case Metric::bytes: return moved({"read", "write", "copy"});
    case Metric::read_bytes: return moved({"read", "copy"}, first);
    case Metric::written_bytes:
      return moved({"write", "copy"}, by_file ? any_of({negation(has_two_files()), filters.second_file()}) : Json());
    case Metric::disk_read_bytes:
      return by_file ? filtered(first, sum("dio.disk_read_bytes")) : sum("dio.disk_read_bytes");
    case Metric::total_ns: return filtered(is_timed(), sum("event.duration"));
    case Metric::max_ns: return filtered(is_timed(), max("event.duration"));
    case Metric::faults: return {{"filter", is_fault()}};
    default: return {};
  }
}

uint64_t whole(simdjson::simdjson_result<element> number) {
  double value = 0;
  if (number.get(value) != SUCCESS || value <= 0) return 0;
  return value >= 0x1p64 ? UINT64_MAX : static_cast<uint64_t>(value);
}

}  // namespace

Json metric_aggregation(Detail index, Metric metric, const Filters& filters) {
  if (index == Detail::events) return Json().add(name_of(metric), of_events(metric, filters));
  const Json all = (metric == Metric::max_ns ? max : sum)(kRollupFields.at(static_cast<size_t>(metric)));
  return {{name_of(metric), metric == Metric::faults ? filtered(is_fault(), all) : all}};
}

Json second_file_aggregations() {
  Json all;
  for (const Metric metric : kSecondFileMetrics) {
    all.add(second_file_name(metric), (metric == Metric::max_ns ? max : sum)(second_file_field(metric)));
  }
  return all;
}

Json figure_aggregations(Detail index, bool percentiles, bool offsets, const Filters& filters) {
  Json all;
  for (size_t metric = 0; metric < stats::kMergingMetrics; ++metric) {
    all.merge(metric_aggregation(index, static_cast<Metric>(metric), filters));
  }
  if (index == Detail::rollups && filters.involve_files()) all.merge(second_file_aggregations());
  if (offsets) all.add("max_offset", max("dio.offset"));
  if (percentiles && index == Detail::events) {
    // Unlike the default, t-digest, this bounds the error of the value, and never gives one between two far apart.
    const Json hdr{{"field", "event.duration"},
                   {"percents", Json::array({50, 90, 99})},
                   {"keyed", false},
                   {"hdr", {{"number_of_significant_value_digits", 2}}}};
    all.add("percentiles", filtered(is_timed(), {{"percentiles", hdr}}));
  } else if (percentiles) {
    all.add("timed", sum("dio.rollup.duration.count"));
    for (size_t bucket = 0; bucket < kLatencyBuckets; ++bucket) {
      const std::string name = latency_bucket_name(bucket);
      all.add(name, sum("dio.rollup.latency." + name));
    }
  }
  return all;
}

Json wait_aggregation(Detail index) {
  Json sums;
  for (const WaitReason& reason : kWaitReasons) sums.add(reason.name(), sum(wait_field(index, reason.id)));
  const Json waited = index == Detail::events ? all_of({is_timed(), has_field("dio.wait")}) : all_of({});
  return {{"waits", {{"filter", waited}, {"aggs", sums}}}};
}

Waits read_waits(element bucket) {
  Waits waits;
  if (element sums; bucket["waits"].get(sums) == SUCCESS) {
    for (const WaitReason& reason : kWaitReasons) waits[reason.id] = read_number(sums, reason.name());
  }
  return waits;
}

std::string order_path(Detail index, Metric metric) {
  if (index == Detail::events && metric == Metric::count) return "_count";
  const bool is_flat = metric == Metric::errors || metric == Metric::disk_read_bytes || metric == Metric::faults;
  const bool nested = index == Detail::events ? !is_flat : metric == Metric::faults;
  return fmt::format("{}{}", name_of(metric), nested ? ">inner" : "");
}

uint64_t read_number(element bucket, std::string_view name) {
  element found;
  if (bucket[name].get(found) != SUCCESS) return 0;
  if (found["value"].error() == SUCCESS) return whole(found["value"]);
  return found["inner"].error() == SUCCESS ? whole(found["inner"]["value"]) : uint64_t(found["doc_count"]);
}

Figures read_figures(element bucket) {
  stats::Distribution read;
  for (size_t metric = 0; metric < stats::kMergingMetrics; ++metric) {
    read.sums.*stats::kMetricMembers[metric] = read_number(bucket, stats::kMetricNames[metric]);
  }
  if (bucket["count"].error() != SUCCESS) read.sums.count = whole(bucket["doc_count"]);
  read.sums.max_offset = read_number(bucket, "max_offset");
  Figures second;
  for (const Metric metric : kSecondFileMetrics) {
    second.*stats::kMetricMembers[static_cast<size_t>(metric)] = read_number(bucket, second_file_name(metric));
  }
  read.sums.merge(second);
  // A rollup's calls are taken to lie in the middle of their latency class.
  for (size_t index = 0; index < kLatencyBuckets && read.durations.count() < read_number(bucket, "timed"); ++index) {
    const uint64_t middle = std::min((stats::latency_class(0) << index) / 4 * 3, read.sums.max_ns);
    if (const uint64_t calls = read_number(bucket, latency_bucket_name(index))) read.durations.add(middle, calls);
  }
  Figures figures = read.figures();
  if (simdjson::dom::array values; bucket["percentiles"]["inner"]["values"].get(values) == SUCCESS) {
    for (size_t index = 0; uint64_t* percentile : {&figures.p50_ns, &figures.p90_ns, &figures.p99_ns}) {
      *percentile = std::min(whole(values.at(index++)["value"]), figures.max_ns);
    }
  }
  return figures;
}

}  // namespace dio::elastic
