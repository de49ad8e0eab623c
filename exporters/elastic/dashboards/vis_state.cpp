#include "elastic/dashboards/vis_state.h"

#include <fmt/core.h>

#include "base/clock.h"
#include "elastic/dashboards/json.h"

namespace dio::elastic::dashboards {
namespace {

std::string state(std::string_view title, std::string_view type, std::string_view params,
                  const std::vector<std::string>& aggs = {}) {
  return fmt::format(R"({{"title":{},"type":"{}","params":{},"aggs":{}}})", quote(title), type, params, array_of(aggs));
}

std::string agg(size_t id, std::string_view type, std::string_view schema, std::vector<std::string> params,
                std::string_view field, std::string_view label) {
  if (!field.empty()) params.push_back(R"("field":)" + quote(field));
  if (!label.empty()) params.push_back(R"("customLabel":)" + quote(label));
  return fmt::format(R"({{"id":"{}","enabled":true,"type":"{}","schema":"{}","params":{{{}}}}})", id, type, schema,
                     join(params, ","));
}

std::string metric_agg(size_t id, const Metric& metric) {
  std::vector<std::string> params;
  if (metric.kind == "percentiles") params.emplace_back(R"("percents":[50,99])");
  return agg(id, metric.kind, "metric", params, metric.field, metric.label);
}

std::string decades() {
  std::vector<std::string> ranges;
  int64_t from = 0;
  for (int64_t to = 1000; to <= kSecond; from = to, to *= 10)
    ranges.push_back(fmt::format(R"({{"from":{},"to":{}}})", from, to));
  ranges.push_back(fmt::format(R"({{"from":{}}})", from));
  return array_of(ranges);
}

std::string split_agg(size_t id, const Split& split, std::string_view schema, Chart chart) {
  const auto with = [&](std::string_view type, std::string params) {
    return agg(id, type, schema, {std::move(params)}, split.field, split.label);
  };
  switch (split.kind) {
    case Split::Kind::time:
      return with("date_histogram", R"("interval":"auto","min_doc_count":1,"extended_bounds":{})");
    case Split::Kind::decades: return with("range", R"("ranges":)" + decades());
    case Split::Kind::steps: return with("histogram", R"("interval":"auto","maxBars":20,"min_doc_count":false)");
    case Split::Kind::top: break;
  }
  // Stacked bars get the rest as well, so that their height is the total.
  return with("terms",
              fmt::format(R"("size":{},"orderBy":"1","order":"desc","otherBucket":{},"otherBucketLabel":"The rest",)"
                          R"("missingBucket":{},"missingBucketLabel":{})",
                          split.size, chart == Chart::bars, !split.missing.empty(), quote(split.missing)));
}

std::string axes_params(const Panel& panel, std::string_view type) {
  std::vector<std::string> series;
  series.reserve(panel.metrics.size());
  for (const Metric& metric : panel.metrics) {
    series.push_back(fmt::format(
        R"({{"show":true,"type":"{}","mode":"{}","data":{{"id":"{}","label":{}}},"valueAxis":"ValueAxis-1",)"
        R"("drawLinesBetweenPoints":true,"lineWidth":2,"interpolate":"linear","showCircles":true}})",
        type, panel.chart == Chart::bars ? "stacked" : "normal", series.size() + 1, quote(metric.label)));
  }
  return fmt::format(
      R"({{"type":"{}","addTooltip":true,"addLegend":true,"legendPosition":"right","times":[],"addTimeMarker":false,)"
      R"("grid":{{"categoryLines":false}},"labels":{{"show":false}},"seriesParams":{},)"
      R"("categoryAxes":[{{"id":"CategoryAxis-1","type":"category","position":"bottom","show":true,"style":{{}},)"
      R"("scale":{{"type":"linear"}},"labels":{{"show":true,"filter":true,"truncate":100}},"title":{{}}}}],)"
      R"("valueAxes":[{{"id":"ValueAxis-1","name":"LeftAxis-1","type":"value","position":"left","show":true,)"
      R"("style":{{}},"scale":{{"type":"linear","mode":"normal"}},)"
      R"("labels":{{"show":true,"rotate":0,"filter":false,"truncate":100}},"title":{{"text":{}}}}}]}})",
      type, array_of(series), quote(panel.metrics.size() == 1 ? panel.metrics[0].label : panel.title));
}

constexpr std::string_view kNumbers =
    R"({"type":"metric","addTooltip":true,"addLegend":false,"metric":{"percentageMode":false,"useRanges":false,)"
    R"("colorSchema":"Green to Red","metricColorMode":"None","colorsRange":[{"from":0,"to":10000}],)"
    R"("labels":{"show":true},"invertColors":false,)"
    R"("style":{"bgFill":"#000","bgColor":false,"labelColor":false,"subText":"","fontSize":20}}})";
constexpr std::string_view kTable =
    R"({"perPage":10,"showPartialRows":false,"showMetricsAtAllLevels":false,"showTotal":false,"totalFunc":"sum",)"
    R"("percentageCol":"","sort":{"columnIndex":null,"direction":null}})";
constexpr std::string_view kHeatMap =
    R"({"type":"heatmap","addTooltip":true,"addLegend":true,"enableHover":false,"legendPosition":"right","times":[],)"
    R"("colorsNumber":8,"colorSchema":"Blues","setColorRange":false,"colorsRange":[],"invertColors":false,)"
    R"("percentageMode":false,"valueAxes":[{"show":false,"id":"ValueAxis-1","type":"value",)"
    R"("scale":{"type":"linear","defaultYExtents":false},"labels":{"show":false,"rotate":0,"overwriteColor":false}}]})";

std::string control(int number, std::string_view field, std::string_view label) {
  return fmt::format(
      R"({{"id":"{0}","type":"list","fieldName":"{1}","label":"{2}","parent":"",)"
      R"("indexPatternRefName":"control_{0}_index_pattern",)"
      R"("options":{{"type":"terms","multiselect":true,"dynamicOptions":true,"size":100,"order":"desc"}}}})",
      number, field, label);
}

}  // namespace

std::string chart_state(const Panel& panel) {
  std::vector<std::string> aggs;
  aggs.reserve(panel.metrics.size() + panel.splits.size());
  for (const Metric& metric : panel.metrics) aggs.push_back(metric_agg(aggs.size() + 1, metric));
  for (const Split& split : panel.splits) {
    const std::string_view in_chart = &split == &panel.splits.back() ? "segment" : "group";
    aggs.push_back(split_agg(aggs.size() + 1, split, panel.chart == Chart::table ? "bucket" : in_chart, panel.chart));
  }
  switch (panel.chart) {
    case Chart::numbers: return state(panel.title, "metric", kNumbers, aggs);
    case Chart::bars: return state(panel.title, "histogram", axes_params(panel, "histogram"), aggs);
    case Chart::lines: return state(panel.title, "line", axes_params(panel, "line"), aggs);
    case Chart::heat_map: return state(panel.title, "heatmap", kHeatMap, aggs);
    default: return state(panel.title, "table", kTable, aggs);
  }
}

std::string markdown_state(std::string_view title, std::string_view markdown) {
  return state(title, "markdown",
               fmt::format(R"({{"fontSize":11,"openLinksInNewTab":false,"markdown":{}}})", quote(markdown)));
}

std::string picker_state(std::string_view title) {
  // A pinned filter goes along to the next dashboard.
  return state(
      title, "input_control_vis",
      fmt::format(R"({{"controls":[{},{}],"updateFiltersOnChange":true,"useTimeFilter":false,"pinFilters":true}})",
                  control(0, "dio.trace", "Trace"), control(1, "host.name", "Host")));
}

}  // namespace dio::elastic::dashboards
