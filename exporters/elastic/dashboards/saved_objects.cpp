#include "elastic/dashboards/saved_objects.h"

#include <fmt/core.h>

#include <algorithm>

#include "elastic/catalog/catalog.h"
#include "elastic/dashboards/definitions.h"

namespace dio::elastic::dashboards {
namespace {

// Each version is the last that both products know for the type. They migrate an object on from there.
struct Type {
  std::string_view name;
  std::string_view version;
};
constexpr Type kPattern{"index-pattern", "7.6.0"};
constexpr Type kVisualization{"visualization", "7.10.0"};
constexpr Type kSearch{"search", "7.9.3"};
constexpr Type kDashboard{"dashboard", "7.9.3"};

constexpr std::string_view kIndexReference = "kibanaSavedObjectMeta.searchSourceJSON.index";
constexpr int kHeaderHeight = 10;

std::string full_id(std::string_view id) { return fmt::format("dio-{}", id); }
std::string full_title(std::string_view title) { return fmt::format("dio-trace: {}", title); }
std::string_view pattern_id(Data data) {
  if (data == Data::catalog) return "catalog";
  return data == Data::events ? "events" : "rollups";
}
Type type_of(const Panel& panel) { return panel.chart == Chart::list ? kSearch : kVisualization; }

// Most of an object's attributes are JSON inside a string.
Json as_string(const Json& json) { return Json::text(json.str()); }

Json reference(std::string_view name, Type type, std::string_view id) {
  return {{"name", name}, {"type", type.name}, {"id", full_id(id)}};
}

std::string object(Type type, std::string_view id, std::string_view title, const Json& attributes,
                   const Json& references = Json::array()) {
  Json saved{{"type", type.name}, {"id", full_id(id)}, {"attributes", Json{{"title", title}}.merge(attributes)}};
  return saved.add("references", references).add("migrationVersion", {{type.name, type.version}}).str() + '\n';
}

Json format_of(std::string_view field) {
  if (field == "event.duration" || field == "dio.rollup.duration.sum" || field == "dio.rollup.duration.max" ||
      field.find(".wait.") != std::string_view::npos || field.ends_with("_ns")) {
    // OpenSearch Dashboards has no smaller unit, and its "humanize" calls any latency "a few seconds".
    Json params{{"inputFormat", "nanoseconds"}, {"outputFormat", "asMilliseconds"}, {"outputPrecision", 4}};
    return {{"id", "duration"}, {"params", params.add("showSuffix", true).add("useShortSuffix", true)}};
  }
  if (field.ends_with("bytes") || field == "dio.size") return {{"id", "bytes"}};
  if (field.ends_with(".pid") || field == "process.thread.id")
    return {{"id", "number"}, {"params", {{"pattern", "0"}}}};
  return Json{{"id", "date_nanos"}}.only_if(field == "@timestamp");
}

Json field_spec(const MappedField& field, bool aggregatable = true) {
  std::string_view type = field.type;
  if (type == "keyword") type = "string";
  if (type == "long") type = "number";
  if (type == "date_nanos") type = "date";
  Json spec{{"name", field.name}, {"type", type}, {"esTypes", Json::array({field.type})}, {"count", 0}};
  spec.add("scripted", false).add("searchable", field.indexed);
  return spec.add("aggregatable", aggregatable).add("readFromDocValues", aggregatable);
}

// OpenSearch Dashboards keeps a pattern's fields in the object, so listing them lets it come before the first trace.
std::string index_pattern(Data data, std::string_view indexes, const std::vector<MappedField>& mapped) {
  Json fields = Json::array({field_spec({.name = "_source", .type = "_source", .indexed = false}, false)});
  Json formats = Json::object();
  for (const MappedField& field : mapped) {
    fields.push(field_spec(field));
    formats.add(field.name, format_of(field.name));
  }
  // A zoom must not hide a trace's losses.
  const Json time = Json("@timestamp").only_if(data != Data::catalog);
  return object(kPattern, pattern_id(data), indexes,
                {{"timeFieldName", time}, {"fields", as_string(fields)}, {"fieldFormatMap", as_string(formats)}});
}

// The attributes that all but index patterns have. `panel` is what it searches for, if anything.
Json common(std::string_view description, const Panel* panel = nullptr) {
  const bool searches = panel != nullptr;
  const Json source{{"query", {{"language", searches ? "lucene" : "kuery"}, {"query", searches ? panel->filter : ""}}},
                    {"filter", Json::array()},
                    {"indexRefName", Json(kIndexReference).only_if(searches)}};
  const Json meta{{"searchSourceJSON", as_string(source)}};
  return {{"description", description}, {"version", 1}, {"kibanaSavedObjectMeta", meta}};
}

std::string visualization(std::string_view id, std::string_view title, const Json& state,
                          const Json& references = Json::array(), const Panel* panel = nullptr) {
  const Json attributes = common("", panel).add("uiStateJSON", "{}").add("visState", as_string(state));
  return object(kVisualization, id, full_title(title), attributes, references);
}

std::string panel_object(const Panel& panel) {
  const Json references = Json::array({reference(kIndexReference, kPattern, pattern_id(panel.data))});
  if (panel.chart != Chart::list) return visualization(panel.id, panel.title, chart_state(panel), references, &panel);
  Json columns;
  for (const Aggregation& column : panel.metrics) {
    if (column.field != "@timestamp") columns.push(column.field);  // a list always opens with the time
  }
  const Json sort = Json::array({Json::array({panel.metrics[0].field, "desc"})});
  const Json attributes = common("", &panel).add("columns", columns).add("sort", sort);
  return object(kSearch, panel.id, full_title(panel.title), attributes, references);
}

std::string links(const std::vector<Dashboard>& all, const NewIds& new_ids) {
  std::string markdown;
  for (const Dashboard& dashboard : all) {
    const std::string id = full_id(dashboard.id);
    markdown += fmt::format("- [{}](#/view/{})\n", dashboard.title, new_ids.contains(id) ? new_ids.at(id) : id);
  }
  return visualization("links", "Dashboards", markdown_state("Dashboards", markdown));
}

std::string picker() {
  constexpr std::string_view kTitle = "Pick a trace";
  const std::string_view pattern = pattern_id(Data::rollups);
  return visualization("picker", kTitle, picker_state(kTitle),
                       Json::array({reference("control_0_index_pattern", kPattern, pattern),
                                    reference("control_1_index_pattern", kPattern, pattern)}));
}

// Places panels in rows, from the left.
struct Grid {
  void add(Type type, std::string_view id, std::string_view title, int width, int height) {
    if (x + width > kFullWidth) {
      x = 0;
      y = bottom;
    }
    const std::string name = fmt::format("panel_{}", count++);
    const Json area{{"x", x}, {"y", y}, {"w", width}, {"h", height}, {"i", id}};
    Json panel{{"version", kDashboard.version}, {"panelIndex", id}, {"gridData", area}, {"title", title}};
    panels.push(panel.add("embeddableConfig", {{"title", title}}).add("panelRefName", name));
    references.push(reference(name, type, id));
    x += width;
    bottom = std::max(bottom, y + height);
  }

  Json panels;
  Json references;
  int count = 0;
  int x = 0;
  int y = 0;
  int bottom = 0;
};

std::string dashboard_object(const Dashboard& dashboard, const Panel& traces, const Panel& losses) {
  Grid grid;
  grid.add(kVisualization, "links", "Dashboards", (kFullWidth - traces.width) / 2, kHeaderHeight);
  grid.add(kVisualization, "picker", "Pick a trace", (kFullWidth - traces.width) / 2, kHeaderHeight);
  grid.add(kVisualization, traces.id, traces.title, traces.width, kHeaderHeight);
  grid.add(kVisualization, losses.id, losses.title, losses.width, kHeaderHeight);
  for (const Panel& panel : dashboard.panels) {
    grid.add(type_of(panel), panel.id, panel.title, panel.width, panel.chart == Chart::numbers ? 6 : 15);
  }
  // A stored time range would undo the user's zoom at each step from one dashboard to the next.
  Json attributes = common(dashboard.description).add("timeRestore", false);
  attributes.add("optionsJSON", as_string({{"useMargins", true}, {"hidePanelTitles", false}}));
  attributes.add("panelsJSON", as_string(grid.panels));
  return object(kDashboard, dashboard.id, full_title(dashboard.title), attributes, grid.references);
}

}  // namespace

std::string saved_objects(const NewIds& new_ids) {
  const std::vector<Dashboard> all = all_dashboards();
  const Panel traces = traces_panel();
  const Panel losses = losses_panel();
  std::string lines = index_pattern(Data::events, events_index("*"), mapped_event_fields()) +
                      index_pattern(Data::rollups, rollups_index("*"), mapped_rollup_fields()) +
                      index_pattern(Data::catalog, kCatalogIndex, mapped_catalog_fields());
  lines += links(all, new_ids) + picker() + panel_object(traces) + panel_object(losses);
  for (const Dashboard& dashboard : all) {
    for (const Panel& panel : dashboard.panels) lines += panel_object(panel);
    lines += dashboard_object(dashboard, traces, losses);
  }
  return lines;
}

}  // namespace dio::elastic::dashboards
