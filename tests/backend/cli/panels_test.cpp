// Makes each panel's search from the exported saved objects, as Kibana would, and puts it to a real server. What the
// answer should be is worked out from the documents that `show` prints.
#include <fmt/core.h>

#include <cmath>
#include <set>

#include "base/clock.h"
#include "base/escape.h"
#include "base/json.h"
#include "base/text.h"
#include "support/cli/backend_fixture.h"

namespace dio::test {
namespace {

using Documents = std::vector<Fields>;
constexpr int kStep = 4096;  // of a histogram, which Kibana would choose from the data

std::string text(const Fields& fields, const std::string& name) { return fields.contains(name) ? fields.at(name) : ""; }

Fields under(const Fields& all, const std::string& name) {
  Fields part;
  for (auto at = all.lower_bound(name + "."); at != all.end() && at->first.starts_with(name + "."); ++at) {
    part[at->first.substr(name.size() + 1)] = at->second;
  }
  return part;
}

std::vector<Fields> items(const Fields& all, const std::string& name) {
  std::vector<Fields> list;
  for (Fields item; !(item = under(all, fmt::format("{}.{}", name, list.size()))).empty();) list.push_back(item);
  return list;
}

template <class Test>
Documents where(Documents documents, Test test) {
  std::erase_if(documents, [&](const Fields& document) { return !test(document); });
  return documents;
}

// What one event adds to the rollups, by docs/rollups.md.
Fields as_rollup(Fields event) {
  const std::string bytes =
      event["dio.category"] == "data" && event["event.outcome"] == "success" ? event["dio.ret"] : "0";
  event["@timestamp"] = std::to_string(number(event, "@timestamp") / 1000 * 1000);
  event["dio.rollup.count"] = "1";
  event["dio.rollup.errors"] = event["event.outcome"] == "failure" ? "1" : "0";
  event["dio.rollup.bytes"] = bytes;
  event[event["event.action"] == "read" ? "dio.rollup.read_bytes" : "dio.rollup.written_bytes"] = bytes;
  event["dio.rollup.duration.sum"] = event["dio.rollup.duration.max"] = event["event.duration"];
  for (const auto& [reason, ns] : under(event, "dio.wait")) event["dio.rollup.wait." + reason] = ns;
  return event;
}

// As much of Lucene's syntax as the panels use. Adds the fields that it names to `fields`.
Documents matching(Documents documents, const std::string& query, std::set<std::string>& fields) {
  for (const std::string_view term : split(query, ' ')) {
    if (term == "AND") continue;
    const std::string left(split(term, ':').at(0));
    const std::string right(split(term, ':').at(1));
    const std::string field = *fields.insert(left == "_exists_" ? right : left).first;
    documents = where(std::move(documents), [&](const Fields& each) {
      if (!each.contains(field) || left == "_exists_") return each.contains(field);
      return right.starts_with('>') ? number(each, field) > std::stoull(right.substr(1)) : each.at(field) == right;
    });
  }
  return documents;
}

struct Aggregations {
  std::vector<Fields> metrics;
  std::vector<Fields> buckets;  // each inside the one before

  // The members of an "aggs" object. Every level has the metrics, since terms are ordered by one.
  std::string request(size_t level = 0) const {  // NOLINT(misc-no-recursion): once for each split
    std::vector<std::string> members;
    for (const Fields& metric : metrics) {
      if (metric.at("type") == "count") continue;
      const std::string percents =
          metric.at("type") != "percentiles"
              ? ""
              : fmt::format(R"(,"percents":[{},{}])", metric.at("params.percents.0"), metric.at("params.percents.1"));
      members.push_back(fmt::format(R"("{}":{{"{}":{{"field":"{}"{}}}}})", metric.at("id"), metric.at("type"),
                                    metric.at("params.field"), percents));
    }
    if (level < buckets.size()) {
      const Fields& agg = buckets[level];
      members.push_back(fmt::format(R"("split":{{"{}":{{"field":"{}",{}}},"aggs":{{{}}}}})", agg.at("type"),
                                    agg.at("params.field"), parameters(agg), request(level + 1)));
    }
    return join(members, ",");
  }

  std::string parameters(const Fields& agg) const {
    if (agg.at("type") == "date_histogram") return R"("fixed_interval":"1s","min_doc_count":1)";
    if (agg.at("type") == "histogram") return fmt::format(R"("interval":{},"min_doc_count":1)", kStep);
    if (agg.at("type") == "range") {
      std::vector<std::string> ranges;
      for (const Fields& range : items(agg, "params.ranges")) {
        ranges.push_back(fmt::format(R"({{"from":{}{}}})", range.at("from"),
                                     range.contains("to") ? R"(,"to":)" + range.at("to") : ""));
      }
      return R"("ranges":[)" + join(ranges, ",") + "]";
    }
    const Fields& by = metrics.at(number(agg, "params.orderBy") - 1);
    return fmt::format(R"("size":{},"order":{{"{}":"{}"}}{})", agg.at("params.size"),
                       by.at("type") == "count" ? "_count" : by.at("id"), agg.at("params.order"),
                       agg.at("params.missingBucket") == "true" ? R"(,"missing":"__missing__")" : "");
  }

  static void check_metric(const Fields& metric, const Fields& answer, const Documents& documents) {
    const std::string& type = metric.at("type");
    if (type == "count") {
      EXPECT_EQ(number(answer, "doc_count"), documents.size());
      return;
    }
    std::set<double> values;
    double sum = 0;
    for (const Fields& each : documents) {
      if (each.contains(metric.at("params.field")))
        sum += *values.insert(std::stod(each.at(metric.at("params.field")))).first;
    }
    const Fields results = under(answer, metric.at("id"));
    if (values.empty() && type != "sum") return;
    if (type == "percentiles") {
      for (const char* percent : {"values.50.0", "values.99.0"}) {
        EXPECT_THAT(std::round(std::stod(results.at(percent))),
                    testing::AllOf(testing::Ge(*values.begin()), testing::Le(*values.rbegin())));
      }
      return;
    }
    const std::map<std::string, double> expected{{"sum", sum},
                                                 {"cardinality", values.size()},
                                                 {"min", values.empty() ? 0 : *values.begin()},
                                                 {"max", values.empty() ? 0 : *values.rbegin()}};
    // A time is answered in milliseconds, with or without a fraction.
    EXPECT_EQ(std::floor(std::stod(results.at("value"))), expected.at(type))
        << type << " " << metric.at("params.field");
  }

  static bool holds(const Fields& agg, const Fields& bucket, const Fields& document) {
    const std::string value = text(document, agg.at("params.field"));
    if (agg.at("type") == "terms") return bucket.at("key") == (value.empty() ? "__missing__" : value);
    if (value.empty()) return false;
    const double at = std::stod(value);
    if (agg.at("type") == "range")
      return at >= std::stod(bucket.at("from")) && (!bucket.contains("to") || at < std::stod(bucket.at("to")));
    const double from = std::stod(bucket.at("key"));
    return at >= from && at < from + (agg.at("type") == "histogram" ? kStep : 1000);
  }

  // NOLINTNEXTLINE(misc-no-recursion): likewise
  void check(const Fields& answer, const Documents& documents, size_t level = 0) const {
    for (const Fields& metric : metrics) check_metric(metric, answer, documents);
    if (level == buckets.size()) return;
    const Fields& agg = buckets[level];
    size_t placed = 0;
    for (const Fields& bucket : items(answer, "split.buckets")) {
      const Documents inside = where(documents, [&](const Fields& each) { return holds(agg, bucket, each); });
      placed += inside.size();
      check(bucket, inside, level + 1);
    }
    // The trace has too few names for any top list to be cut short.
    const bool keeps_all = text(agg, "params.missingBucket") == "true";
    EXPECT_EQ(placed, where(documents, [&](const Fields& each) {
                        return keeps_all || each.contains(agg.at("params.field"));
                      }).size());
  }
};

const Sample kSample{.kind = Sample::Kind::device,
                     .time_ns = kSomeTime,
                     .duration_ns = 9,
                     .device_name = "sda",
                     .queue_ns = 8,
                     .own_bytes = 7,
                     .outside_bytes = 6,
                     .kernel_bytes = 5};

class Panels : public OnBackend {
 protected:
  // Three seconds of calls and requests by two processes, some failing, some without a file.
  Documents ship_trace(const std::string& trace, const std::string& host) {
    std::vector<Event> all;
    for (uint32_t i = 0; i < 200; ++i) {
      const char* call = maker.below(2) == 0 ? "read" : "write";
      const int64_t ret = maker.below(8) == 0 ? -EIO : static_cast<int64_t>(1 + maker.below(4096));
      Event event =
          i % 3 != 0 ? maker.call(call, ret)
                     : maker.request(call, ret, {{Arg::ring, 1 + maker.below(2)}, {Arg::request_mode, maker.below(3)}});
      event.time_ns += static_cast<int64_t>(maker.below(3)) * kSecond;
      event.duration_ns = uint64_t{300} << maker.below(24);
      event.thread = maker.thread(1 + i % 2, 10 + i % 4, i % 4 == 0 ? "compaction" : "client");
      if (i % 10 != 0) {
        event.file = maker.file("/data/" + std::to_string(maker.below(3)));
        event.flags |= Event::kHasSize | Event::kHasOffset | Event::kHasDiskRead;
        event.size = 4096U << maker.below(3);
        event.offset = maker.below(20000);
        event.disk_read_bytes = 4096 * maker.below(2);
      }
      if (i % 3 == 1) {
        std::vector<Argument> waits;
        waits.reserve(kWaitReasons.size());
        for (const WaitReason& reason : kWaitReasons) waits.push_back({reason.argument, 1 + maker.below(15)});
        waits.insert(waits.end(), {{Arg::wait_site, 0, i % 2 == 0 ? "io_schedule" : "rwsem_down"},
                                   {Arg::blocker_name, 0, "compaction"}});
        event.args = maker.args(waits);
        event.stack = maker.stack({{.function = i % 4 == 0 ? "flush" : "get", .module = "/bin/db"}});
        event.stack_weight = 1;
      }
      all.push_back(event);
    }
    TraceInfo info = make_info();
    info.name = trace;
    info.host = host;
    Losses lost;
    lost[Loss::ring_full] = host.size();
    write_trace(folder / trace, all, 50, lost, info, {&kSample, 1});
    ship({trace});
    Documents documents = events(trace);
    for (Fields& each : documents)
      each["@timestamp"] = std::to_string(all.at(number(each, "event.sequence") - 1).time_ns / kMillisecond);
    return documents;
  }

  // Other tests' indexes come and go, so the pattern is narrowed to this test's two traces.
  Fields ask_pattern(const Fields& pattern, const std::string& api, const std::string& body = {}) {
    std::string indexes = pattern.at("attributes.title");
    if (indexes.ends_with('*')) indexes.insert(indexes.size() - 1, name);
    const bulk::Response reply = ask("POST", "/" + indexes + api, body);
    if (!reply.ok()) throw std::runtime_error(reply.body + " for " + body);
    return parse_fields(reply.body);
  }

  // The fields that a pattern lists, once the server has agreed to each.
  std::set<std::string> fields_of(const Fields& pattern) {
    const Fields known = ask_pattern(pattern, "/_field_caps?fields=*");
    std::set<std::string> fields;
    for (const Fields& field : items(parse_fields(R"({"all":)" + pattern.at("attributes.fields") + "}"), "all")) {
      if (field.at("aggregatable") == "false") continue;
      EXPECT_EQ(text(known, fmt::format("fields.{}.{}.aggregatable", field.at("name"), field.at("esTypes.0"))), "true")
          << field.at("name");
      fields.insert(field.at("name"));
    }
    return fields;
  }

  // Returns the fields that the panel names.
  std::set<std::string> check_panel(const Fields& object, const Fields& pattern, const Documents& all, bool rollups) {
    const Fields state = parse_fields(object.contains("attributes.visState") ? object.at("attributes.visState") : "{}");
    const std::string query =
        text(parse_fields(object.at("attributes.kibanaSavedObjectMeta.searchSourceJSON")), "query.query");
    const std::string time = text(pattern, "attributes.timeFieldName");
    std::set<std::string> fields{time.empty() ? "name" : time};
    const std::string usual_order = *fields.begin();
    const Documents documents = matching(all, query, fields);
    EXPECT_FALSE(documents.empty());
    for (const auto& [index, column] : under(object, "attributes.columns")) fields.insert(column);
    for (const Fields& control : items(state, "params.controls")) fields.insert(control.at("fieldName"));
    Aggregations aggs;
    for (const Fields& agg : items(state, "aggs")) {
      (agg.at("schema") == "metric" ? aggs.metrics : aggs.buckets).push_back(agg);
      EXPECT_FALSE(rollups && agg.at("type") == "count") << "rollups are summed, never counted";
      const std::string field = text(agg, "params.field");
      if (field.empty()) continue;
      fields.insert(field);
      const bool has_unit = field.find("duration") != std::string::npos || field.ends_with("bytes") ||
                            field.ends_with("_ns") || field.find(".wait.") != std::string::npos;
      EXPECT_TRUE(!has_unit || parse_fields(pattern.at("attributes.fieldFormatMap")).contains(field + ".id")) << field;
      EXPECT_FALSE(where(documents, [&](const Fields& each) { return each.contains(field); }).empty()) << field;
    }

    const bool list = object.at("type") == "search";
    const std::string sort = list ? object.at("attributes.sort.0.0") : usual_order;
    const std::string filter =
        query.empty() ? "" : fmt::format(R"(,{{"query_string":{{"query":{}}}}})", Json(query).str());
    const Fields reply = ask_pattern(
        pattern, "/_search",
        fmt::format(R"({{"size":1,"sort":[{{"{}":"desc"}}],"aggs":{{{}}},"query":{{"bool":{{"filter":[)"
                    R"({{"match_phrase":{{"dio.trace":"{}"}}}},{{"match_phrase":{{"host.name":"here"}}}}{}]}}}}}})",
                    sort, aggs.request(), name, filter));
    EXPECT_EQ(number(reply, "_shards.failed"), 0);
    Fields answer = under(reply, "aggregations");
    answer["doc_count"] = reply.at("hits.total.value");
    aggs.check(answer, documents);
    if (list) {
      EXPECT_EQ(number(answer, "doc_count"), documents.size());
    }
    return fields;
  }
};

TEST_P(Panels, GetTheRightAnswerFromFieldsThatAreMapped) {
  std::map<std::string, Documents> documents{{"dio-events", ship_trace(name, "here")}};
  ship_trace(names.emplace_back(name + "-other"), "there");
  for (const Fields& event : documents["dio-events"]) documents["dio-rollups"].push_back(as_rollup(event));
  documents["dio-rollups"].push_back({{"@timestamp", std::to_string(kSomeTime / kMillisecond)},
                                      {"dio.trace", name},
                                      {"host.name", "here"},
                                      {"dio.sample.kind", "device"},
                                      {"dio.sample.device_name", "sda"},
                                      {"dio.sample.queue_ns", "8"},
                                      {"dio.sample.own_bytes", "7"},
                                      {"dio.sample.outside_bytes", "6"},
                                      {"dio.sample.kernel_bytes", "5"}});
  documents["dio-catalog"] = {{{"name", name},
                               {"state", "complete"},
                               {"trace.lost", "4"},
                               {"trace.events", "200"},
                               {"export.delivered", "200"},
                               {"export.filtered_out", "0"},
                               {"export.rejected", "0"}}};
  ask("POST", "/dio-traces/_refresh");

  std::map<std::string, Fields> patterns;
  std::map<std::string, std::set<std::string>> mapped;
  std::set<std::string> checked{"dio-links"};  // a text
  size_t dashboards = 0;
  for (const std::string& line : lines_of(dio({"dashboards", "export"}).out)) {
    const Fields object = parse_fields(line);
    const std::string& id = object.at("id");
    SCOPED_TRACE(id);
    if (object.at("type") == "index-pattern") {
      mapped[id] = fields_of(patterns[id] = object);
    } else if (object.at("type") == "dashboard") {
      ++dashboards;
      EXPECT_THAT(line, testing::HasSubstr(R"("id":"dio-picker")"));
      EXPECT_THAT(line, testing::HasSubstr(R"("id":"dio-losses")"));
      for (const Fields& panel : items(object, "references")) EXPECT_THAT(checked, testing::Contains(panel.at("id")));
    } else if (const std::string on = text(object, "references.0.id"); !on.empty()) {
      EXPECT_THAT(check_panel(object, patterns.at(on), documents.at(on), on == "dio-rollups"),
                  testing::IsSubsetOf(mapped.at(on)));
      checked.insert(id);
    }
  }
  EXPECT_EQ(dashboards, 6);
}

TEST_P(Panels, AreNotInstalledInTheSearchServerItself) {
  expect_refusal(dio({"dashboards", "install", "--kibana", url}), 1, "OpenSearch itself", "5601");
}

INSTANTIATE_TEST_SUITE_P(Engines, Panels, testing::ValuesIn(engines()), [](const auto& test) { return test.param; });

}  // namespace
}  // namespace dio::test
