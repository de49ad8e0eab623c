#include "elastic/catalog/mapping.h"

#include <fmt/core.h>

#include <map>
#include <string_view>

#include "elastic/export/rollup.h"
#include "model/fields.h"
#include "model/sample_fields.h"

namespace dio::elastic {
namespace {

struct Mapping {
  std::string_view type;
  std::optional<int> ignore_above;
  std::optional<bool> index;

  bool operator==(const Mapping&) const = default;
};

constexpr Mapping kTime{"date_nanos"};
constexpr Mapping kNumber{"long"};
constexpr Mapping kSummand{.type = "long", .index = false};
constexpr Mapping kBoolean{"boolean"};
// Escaping makes a path of 4,095 bytes up to four times as long.
constexpr Mapping kPath{"keyword", 16384};
// A term over 32,766 bytes would get its document rejected, and the limit counts characters.
constexpr Mapping kWord{"keyword", 8191};

using Fields = std::map<std::string, Mapping>;  // by dotted name, which the servers expand into objects

Mapping type_of(const Parameter& about) {
  if (about.kind == ValueKind::integer) return kNumber;
  if (about.kind == ValueKind::boolean) return kBoolean;
  return about.id == Arg::path || about.id == Arg::path2 || about.id == Arg::target ? kPath : kWord;
}

void add(Fields& fields, const std::string& prefix, const Mapping& type, std::initializer_list<const char*> names) {
  for (const char* name : names) fields.emplace(prefix + name, type);
}

Mapping type_of(const EventField& field) {
  if (field.access.argument) return type_of(parameter(*field.access.argument));
  if (field.type == FieldType::time) return kTime;
  if (field.type == FieldType::boolean) return kBoolean;
  if (field.type == FieldType::path) return kPath;
  return is_number(field) ? kNumber : kWord;
}

Fields event_fields() {
  Fields fields;
  for (const EventField& field : kEventFields) {
    if (field.type < FieldType::other_arguments) fields.emplace(field.name, type_of(field));
  }
  add(fields, "dio.stack.", kWord, {"function", "module", "file", "address"});
  fields.emplace("dio.stack.line", kNumber);
  for (const Parameter& about : kParameters) {
    if (!kIsOtherArgument[static_cast<size_t>(about.id)]) continue;
    const auto [field, fresh] = fields.emplace(fmt::format("dio.args.{}", about.name), type_of(about));
    // Parameters of different kinds may share a name, and a keyword takes any value.
    if (!fresh && field->second != type_of(about) && field->second != kPath) field->second = kWord;
  }
  return fields;
}

Fields rollup_fields() {
  Fields fields{{"@timestamp", kTime}, {"file.path", kPath}};
  add(fields, "", kWord, {"event.action", "container.id", "host.name", "process.name", "process.thread.name"});
  add(fields, "", kWord, {"file.type", "dio.trace", "dio.source", "dio.category", "dio.label", "dio.rollup.other"});
  add(fields, "", kNumber, {"process.pid", "dio.disk_read_bytes"});
  add(fields, "dio.rollup.", kNumber, {"count", "errors", "reads", "writes", "bytes", "read_bytes", "written_bytes"});
  for (const stats::Metric metric : kSecondFileMetrics) fields.emplace(second_file_field(metric), kNumber);
  add(fields, "dio.rollup.duration.", kNumber, {"count", "sum", "max"});
  for (size_t bucket = 0; bucket < kLatencyBuckets; ++bucket) {
    fields.emplace("dio.rollup.latency." + latency_bucket_name(bucket), kSummand);
  }
  fields.emplace("dio.write_fault", kBoolean);
  for (const WaitReason& reason : kWaitReasons)
    fields.emplace(fmt::format("dio.rollup.wait.{}", reason.name()), kSummand);
  fields.emplace("dio.sample.kind", kWord);
  fields.emplace("dio.sample.order", kNumber);
  for (const SampleField& field : kSampleFields)
    fields.emplace(fmt::format("dio.sample.{}", field.name), field.text != nullptr ? kWord : kNumber);
  return fields;
}

std::vector<MappedField> listed(const Fields& fields) {
  std::vector<MappedField> list;
  for (const auto& [name, field] : fields) list.push_back({name, field.type, field.index.value_or(true)});
  return list;
}

}  // namespace

Json mapping_properties(Detail holds) {
  Json properties;
  for (const auto& [name, field] : holds == Detail::events ? event_fields() : rollup_fields()) {
    properties.add(name, {{"type", field.type}, {"ignore_above", field.ignore_above}, {"index", field.index}});
  }
  return properties;
}

std::vector<MappedField> mapped_event_fields() { return listed(event_fields()); }
std::vector<MappedField> mapped_rollup_fields() { return listed(rollup_fields()); }

}  // namespace dio::elastic
