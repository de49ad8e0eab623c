// The catalog's documents and its mapping.
#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "base/clock.h"
#include "base/errors.h"
#include "base/escape.h"
#include "elastic/catalog/catalog.h"
#include "store/info_block.h"

namespace dio::elastic {
namespace {

constexpr auto kStates = std::to_array<std::string_view>({"recording", "exporting", "complete", "stopped"});

constexpr auto kCounts = std::to_array<std::pair<std::string_view, uint64_t CatalogEntry::*>>({
    {"in_trace", &CatalogEntry::in_trace},
    {"delivered", &CatalogEntry::delivered},
    {"rejected", &CatalogEntry::rejected},
    {"filtered_out", &CatalogEntry::filtered_out},
    {"overwritten", &CatalogEntry::overwritten},
    {"expired", &CatalogEntry::expired},
    {"retention_ns", &CatalogEntry::retention_ns},
});

// A file from a later release can count causes that this one has no name for.
std::string loss_name(size_t index) {
  const auto cause = std::ranges::find(loss_causes(), static_cast<Loss>(index), &LossCause::id);
  return cause != loss_causes().end() ? std::string(cause->name) : fmt::format("cause_{}", index);
}

// Reads members by JSON pointer. One that is absent reads as empty; the first of the wrong kind is remembered.
class Members {
 public:
  explicit Members(simdjson::dom::element root) : root_(root) {}

  template <class T>
  std::optional<T> find(const std::string& path) {
    simdjson::dom::element member;
    if (root_.at_pointer(path).get(member) != simdjson::SUCCESS) return std::nullopt;
    T value{};
    if (check(member.get(value) == simdjson::SUCCESS, path)) return value;
    return std::nullopt;
  }
  uint64_t count(const std::string& path) { return find<uint64_t>(path).value_or(0); }
  bool flag(const std::string& path) { return find<bool>(path).value_or(false); }
  std::string text(const std::string& path) { return unescaped(find<std::string_view>(path).value_or(""), path); }

  int64_t time(const std::string& path) {
    const auto written = find<std::string_view>(path);
    const auto time = written ? parse_timestamp(*written) : 0;
    check(time.has_value(), path);
    return time.value_or(0);
  }

  std::vector<std::string> texts(const std::string& path) {
    std::vector<std::string> all;
    const auto list = find<simdjson::dom::array>(path);
    if (!list) return all;
    for (const simdjson::dom::element each : *list) {
      std::string_view written;
      if (check(each.get(written) == simdjson::SUCCESS, path)) all.push_back(unescaped(written, path));
    }
    return all;
  }

  bool check(bool good, const std::string& path) {
    if (!good && bad_.empty()) bad_ = path.substr(1);
    std::ranges::replace(bad_, '/', '.');
    return good;
  }
  const std::string& bad() const { return bad_; }

 private:
  std::string unescaped(std::string_view written, const std::string& path) {
    auto name = unescape_name(written);
    check(name.has_value(), path);
    return std::move(name).value_or("");
  }

  simdjson::dom::element root_;
  std::string bad_;
};

void read_trace(Members& in, TraceInfo& info, TraceHealth& health) {
  info.id = in.text("/trace/id");
  for (const auto& [key, member] : store::kTextKeys) info.*member = in.text(fmt::format("/trace/{}", key));
  in.check(store::parse_trace_id(info.id).has_value(), "/trace/id");
  info.command = in.texts("/trace/command");
  info.start_ns = in.time("/trace/start");
  info.end_ns = in.time("/trace/end");
  info.trigger_event = in.count("/trace/trigger_event");
  info.ring_bytes = in.count("/trace/ring_bytes");
  if (const auto status = in.find<int64_t>("/trace/exit_status")) {
    if (in.check(std::in_range<int>(*status), "/trace/exit_status")) info.exit_status = static_cast<int>(*status);
  }
  health.ended = in.flag("/trace/ended");
  health.recording = in.flag("/trace/recording");
  health.events = in.count("/trace/events");
  health.damage = in.texts("/trace/damage");
  for (size_t index = 0; index < health.lost.counts.size(); ++index) {
    health.lost.counts[index] = in.count("/trace/losses/" + loss_name(index));
  }
}

Json trace_json(const TraceInfo& info, const TraceHealth& health) {
  Json losses = Json::object();
  for (size_t index = 0; index < health.lost.counts.size(); ++index) {
    if (health.lost.counts[index] != 0) losses.add(loss_name(index), health.lost.counts[index]);
  }
  Json trace{{"id", info.id}};
  for (const auto& [key, member] : store::kTextKeys) trace.add(key, info.*member);
  trace.add("command", Json::array(info.command)).add("start", format_timestamp(info.start_ns));
  trace.add("end", Json::timestamp(info.end_ns)).add("exit_status", info.exit_status);
  trace.add("trigger_event", Json(info.trigger_event).only_if(info.trigger_event != 0));
  trace.add("ring_bytes", info.ring_bytes).add("ended", health.ended).add("recording", health.recording);
  trace.add("damage", Json::array(health.damage)).add("events", health.events);
  return trace.add("lost", health.lost.total()).add("losses", losses);
}

}  // namespace

std::string_view name_of(ExportState state) { return kStates[static_cast<size_t>(state)]; }

std::string entry_json(const CatalogEntry& entry) {
  Json shipping{{"filter", entry.filter}, {"detail", entry.rollups_only ? "rollups" : "events"}};
  for (const auto& [key, member] : kCounts) shipping.add(key, entry.*member);
  shipping.add("last_event", Json::timestamp(entry.last_event_ns));
  shipping.add("expires", Json::timestamp(entry.expires_ns())).add("checkpoint", Json::nonempty(entry.checkpoint));
  Json document{{"format", kCatalogFormat}, {"name", entry.name}, {"state", name_of(entry.state)}};
  document.add("updated", format_timestamp(entry.updated_ns)).add("trace", trace_json(entry.info, entry.health));
  return document.add("export", shipping).str();
}

Json catalog_mappings() {
  const Json word{{"type", "keyword"}, {"ignore_above", 8191}};
  // A damaged file can claim any time or count, and its entry must be stored anyway.
  const Json number{{"type", "long"}, {"ignore_malformed", true}};
  const Json time{{"type", "date_nanos"}, {"ignore_malformed", true}};
  Json properties;
  const auto add = [&](const Json& type, std::string_view prefix, std::initializer_list<std::string_view> keys) {
    for (const std::string_view key : keys) properties.add(fmt::format("{}{}", prefix, key), type);
  };
  add(word, "", {"name", "state", "trace.id", "trace.command", "trace.damage", "export.filter", "export.detail"});
  add(number, "", {"format", "trace.exit_status", "trace.ring_bytes", "trace.events", "trace.lost"});
  add(time, "", {"updated", "trace.start", "trace.end", "export.expires"});
  add({{"type", "boolean"}}, "trace.", {"ended", "recording"});
  for (const auto& text : store::kTextKeys) add(word, "trace.", {text.first});
  for (const auto& count : kCounts) add(number, "export.", {count.first});
  for (const LossCause& cause : loss_causes()) add(number, "trace.losses.", {cause.name});
  // So that a dashboard's filter on a trace or a host finds its entry too.
  properties.add("dio.trace", {{"type", "alias"}, {"path", "name"}});
  properties.add("host.name", {{"type", "alias"}, {"path", "trace.host"}});
  return {{"dynamic", false}, {"_meta", {{"dio", {{"format", kCatalogFormat}}}}}, {"properties", properties}};
}

std::vector<MappedField> mapped_catalog_fields() {
  std::vector<MappedField> fields;
  for (const char* name : {"name", "state", "dio.trace", "host.name"}) fields.push_back({name, "keyword"});
  for (const char* name : {"trace.events", "trace.lost"}) fields.push_back({name, "long"});
  for (const auto& count : kCounts) fields.push_back({fmt::format("export.{}", count.first), "long"});
  return fields;
}

Result<CatalogEntry> parse_entry(std::string_view name, simdjson::dom::element document) {
  const std::string context = fmt::format("cannot read the entry of {} in {}", printable(name), kCatalogIndex);
  Members in(document);
  const uint64_t format = in.count("/format");
  if (format > kCatalogFormat) {
    return Error{context, fmt::format("it has format {}, and this release reads {}", format, kCatalogFormat),
                 "use a newer dio-trace", EBADMSG};
  }
  in.check(format != 0, "/format");
  CatalogEntry entry{.name = in.text("/name"),
                     .filter = in.text("/export/filter"),
                     .rollups_only = in.text("/export/detail") == "rollups",
                     .updated_ns = in.time("/updated"),
                     .checkpoint = in.text("/export/checkpoint")};
  // The name goes into the paths of requests that delete.
  in.check(entry.name == name && check_trace_name(name).ok(), "/name");
  const auto* state = std::ranges::find(kStates, in.text("/state"));
  if (in.check(state != kStates.end(), "/state")) entry.state = static_cast<ExportState>(state - kStates.begin());
  entry.last_event_ns = in.time("/export/last_event");
  for (const auto& [key, member] : kCounts) entry.*member = in.count(fmt::format("/export/{}", key));
  read_trace(in, entry.info, entry.health);
  if (in.bad().empty()) return entry;
  return Error{context, fmt::format("its field {} is missing or malformed", in.bad()),
               "export the trace again, which rewrites the entry, or delete it with --force", EBADMSG};
}

}  // namespace dio::elastic
