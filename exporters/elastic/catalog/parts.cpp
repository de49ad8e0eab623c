#include "elastic/catalog/parts.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/errors.h"
#include "base/escape.h"
#include "base/units.h"
#include "elastic/replies.h"
#include "store/format.h"

namespace dio::elastic {
namespace {

using simdjson::SUCCESS;

// No trace's name begins with an underscore.
constexpr std::string_view kShared = "_shared-";
constexpr std::string_view kOwn = "_of-";
// No document has it.
constexpr std::string_view kDescription = "dio.claim.part";
// An alias of rollups never lacks a part that the alias of events has.
constexpr std::array kRollupsFirst = {Detail::rollups, Detail::events};
constexpr size_t kPageDeletions = 10'000;

std::string shared_suffix(uint64_t number) { return fmt::format("{}{:06}", kShared, number); }
size_t field_count() { return mapped_event_fields().size() + mapped_rollup_fields().size(); }
Json of_trace(const std::string& name) { return {{"term", {{"dio.trace", name}}}}; }

Json alias_filter(const std::string& name, const IndexOwner& owner, const Part& part) {
  const Json about{{"trace_id", owner.trace_id},      {"filter", owner.filter},
                   {"first_block", part.first_block}, {"events_before", part.events_before},
                   {"first_ns", part.first_ns},       {"until_events", part.until_events},
                   {"until_ns", part.until_ns}};
  return {{"bool", {{"filter", of_trace(name)}, {"must_not", {{"term", {{kDescription, Json::text(about.str())}}}}}}}};
}

// False for an alias that dio-trace did not make.
bool read_part(simdjson::simdjson_result<simdjson::dom::element> alias, IndexOwner& owner, Part& part) {
  std::string_view text;
  simdjson::dom::parser parser;
  simdjson::dom::element about;
  if (alias["filter"]["bool"]["must_not"]["term"][kDescription].get(text) != SUCCESS ||
      parser.parse(simdjson::padded_string(text)).get(about) != SUCCESS) {
    return false;
  }
  const auto read = [&](std::string_view key, auto& value) { return about[key].get(value) == SUCCESS; };
  std::string_view id;
  std::string_view filter;
  if (!read("trace_id", id) || !read("filter", filter)) return false;
  owner = {std::string(id), unescape_name(filter).value_or("")};
  return read("first_block", part.first_block) && read("events_before", part.events_before) &&
         read("first_ns", part.first_ns) && read("until_events", part.until_events) && read("until_ns", part.until_ns);
}

// False if it was there already.
Result<bool> make_index(bulk::Client& client, Detail holds, const std::string& suffix, bool watched,
                        const Json& aliases) {
  const std::string index = index_name(holds, suffix);
  const auto made = put_mapped(client, "/" + index, part_mappings(holds, {{"part", true}, {"fields", field_count()}}),
                               index_settings(watched || holds == Detail::rollups),
                               [&](Json body) { return body.add("aliases", aliases); });
  if (refused_with(made, "resource_already_exists_exception")) return false;
  DIO_TRY(check_response(client, made, "cannot create " + index));
  return true;
}

Result<> add_aliases(bulk::Client& client, const std::string& name, const IndexOwner& owner, const Part& part,
                     std::span<const Detail> kinds) {
  const Json actions = Json::array(kinds, [&](Detail holds) -> Json {
    return {{"add",
             {{"index", index_name(holds, part.suffix)},
              {"alias", index_name(holds, name)},
              {"filter", alias_filter(name, owner, part)}}}};
  });
  return check_response(client, client.request("POST", "/_aliases", Json{{"actions", actions}}.str()),
                        "cannot create " + events_index(name));
}

// The suffix goes into the paths of requests that delete.
bool is_part_of(std::string_view name, std::string_view suffix) {
  const auto is = [&](const std::string& lead, size_t digits) {
    return suffix.starts_with(lead) && suffix.size() == lead.size() + digits &&
           parse_integer<uint64_t>(suffix.substr(lead.size()));
  };
  return is(std::string(kShared), 6) || is(fmt::format("{}{}-", kOwn, name), 12);
}

// JsonClient's own error for a server that is down has no code.
Result<simdjson::dom::object> get(bulk::Client& client, simdjson::dom::parser& parser, const std::string& path) {
  const auto response = client.request("GET", path);
  const bool absent = response && response->status == 404;
  if (!absent) DIO_TRY(check_response(client, response, "cannot look up the indexes"));
  simdjson::dom::object object;
  if (parser.parse(absent ? std::string("{}") : response->body).get(object) == SUCCESS) return object;
  return JsonClient(client, "cannot look up the indexes").strange_reply();
}

struct Shared {
  uint64_t number = 0;  // 0 if there is none
  uint64_t fields = 0;
};

Result<Shared> newest_shared(bulk::Client& client) {
  const std::string prefix = events_index(kShared);
  simdjson::dom::parser parser;
  DIO_ASSIGN(const auto indexes,
             get(client, parser, fmt::format("/{}*/_mapping?filter_path=*.mappings._meta", prefix)));
  Shared newest;
  for (const auto [index, about] : indexes) {
    const uint64_t number = parse_integer<uint32_t>(index.substr(std::min(prefix.size(), index.size()))).value_or(0);
    if (number <= newest.number) continue;
    newest = {number};
    std::ignore = about.at_pointer("/mappings/_meta/dio/fields").get(newest.fields);
  }
  return newest;
}

Result<size_t> count_aliases(bulk::Client& client, const std::string& index) {
  simdjson::dom::parser parser;
  DIO_ASSIGN(const auto indexes, get(client, parser, fmt::format("/{}/_alias", index)));
  simdjson::dom::object aliases;
  return indexes[index]["aliases"].get(aliases) == SUCCESS ? aliases.size() : 0;
}

// By id, since deleting by query is a module that a server may lack.
Result<> delete_documents(JsonClient& server, const std::string& index, const std::string& name) {
  const Json search{
      {"size", kPageDeletions}, {"_source", false}, {"query", of_trace(name)}, {"sort", Json::array({"_doc"})}};
  for (server.refresh(index);;) {
    DIO_ASSIGN(const auto hits, server.search(index, search.str()));
    if (!hits || hits->size() == 0) return {};
    const bool is_last = hits->size() < kPageDeletions;
    std::string actions;
    for (const simdjson::dom::element hit : *hits) {
      std::string_view id;
      if (hit["_id"].get(id) != SUCCESS) return server.strange_reply();
      actions += Json{{"delete", {{"_id", Json::text(id)}}}}.str() + '\n';
    }
    DIO_ASSIGN(const auto reply,
               server.ask("POST", fmt::format("/{}/_bulk?refresh=true&filter_path=errors", index), actions));
    if (bool failed = true; !reply || (*reply)["errors"].get(failed) != SUCCESS || failed)
      return server.error(fmt::format("{} has kept some of its documents", index),
                          "check the credentials and the cluster's health, and try again");
    if (is_last) return {};
  }
}

}  // namespace

bool Part::is_shared() const { return suffix.starts_with(kShared); }

Result<Layout> read_layout(bulk::Client& client, const std::string& name, Detail holds) {
  const std::string alias = index_name(holds, name);
  const std::string prefix = index_name(holds, "");
  simdjson::dom::parser parser;
  DIO_ASSIGN(const auto indexes, get(client, parser, fmt::format("/{0}/_alias/{0}", alias)));
  Layout layout;
  for (const auto [index, about] : indexes) {
    Part& part = layout.parts.emplace_back(Part{std::string(index.substr(std::min(prefix.size(), index.size())))});
    if (!index.starts_with(prefix) || !is_part_of(name, part.suffix) ||
        !read_part(about["aliases"][alias], layout.owner, part))
      return Layout();
  }
  std::ranges::sort(layout.parts, {}, &Part::first_block);
  return layout;
}

Result<> add_shared_part(bulk::Client& client, const std::string& name, const IndexOwner& owner, Part part) {
  DIO_ASSIGN(const Shared newest, newest_shared(client));
  part.suffix = shared_suffix(newest.number);
  size_t traces = kMaxSharedTraces;
  if (newest.fields >= field_count()) {
    DIO_ASSIGN(traces, count_aliases(client, events_index(part.suffix)));
  }
  if (traces >= kMaxSharedTraces) {
    part.suffix = shared_suffix(newest.number + 1);
    for (const Detail holds : kRollupsFirst) DIO_TRY(make_index(client, holds, part.suffix, true, {}));
  }
  return add_aliases(client, name, owner, part, kRollupsFirst);
}

Result<> add_own_part(bulk::Client& client, const std::string& name, const IndexOwner& owner, Part part, bool watched) {
  part.suffix = fmt::format("{}{}-{:012}", kOwn, name, part.first_block);
  for (const Detail holds : kRollupsFirst) DIO_TRY(restore_part(client, name, owner, holds, part, watched));
  return {};
}

Result<> restore_part(bulk::Client& client, const std::string& name, const IndexOwner& owner, Detail holds,
                      const Part& part, bool watched) {
  DIO_ASSIGN(const bool made, make_index(client, holds, part.suffix, watched,
                                         {{index_name(holds, name), {{"filter", alias_filter(name, owner, part)}}}}));
  return made ? Result<>() : add_aliases(client, name, owner, part, {&holds, 1});
}

Result<std::vector<Part>> find_strays(bulk::Client& client, const std::string& name, Detail holds) {
  DIO_ASSIGN(const Layout layout, read_layout(client, name, holds));
  const std::string prefix = index_name(holds, "");
  const Json search{
      {"size", 0}, {"query", of_trace(name)}, {"aggs", {{"in", {{"terms", {{"field", "_index"}, {"size", 10'000}}}}}}}};
  const auto response = request_once_started(
      client, "POST", fmt::format("/{0}{1}*,{0}{2}{3}-*/_search", prefix, kShared, kOwn, name), search.str());
  if (response && response->status == 404) return std::vector<Part>();
  DIO_TRY(check_response(client, response, "cannot look up the indexes"));
  simdjson::dom::parser parser;
  simdjson::dom::array buckets;
  std::vector<Part> strays;
  if (parser.parse(response->body).at_pointer("/aggregations/in/buckets").get(buckets) != SUCCESS) return strays;
  for (const simdjson::dom::element bucket : buckets) {
    std::string_view index;
    if (bucket["key"].get(index) != SUCCESS || !index.starts_with(prefix)) continue;
    const std::string suffix(index.substr(prefix.size()));
    if (is_part_of(name, suffix) && std::ranges::count(layout.parts, suffix, &Part::suffix) == 0)
      strays.push_back({suffix});
  }
  return strays;
}

Result<uint64_t> count_events(bulk::Client& client, const std::string& name, Detail holds, const Part& part) {
  JsonClient server(client, "cannot count " + name);
  const std::string index = index_name(holds, part.suffix);
  server.refresh(index);
  const Json search{{"size", 0},
                    {"track_total_hits", true},
                    {"query", of_trace(name)},
                    {"aggs", {{"events", {{"sum", {{"field", "dio.rollup.count"}}}}}}}};
  DIO_ASSIGN(const auto reply,
             server.ask("POST", fmt::format("/{}/_search?allow_partial_search_results=false", index), search.str()));
  double count = 0;
  if (reply &&
      reply->at_pointer(holds == Detail::events ? "/hits/total/value" : "/aggregations/events/value").get(count) !=
          SUCCESS)
    return server.strange_reply();
  return static_cast<uint64_t>(std::clamp(count, 0.0, 1e18));
}

Result<> drop_part(bulk::Client& client, const std::string& name, Detail holds, const Part& part) {
  JsonClient server(client, "cannot delete " + name);
  const std::string index = index_name(holds, part.suffix);
  if (part.is_shared()) {
    DIO_ASSIGN(const Shared newest, newest_shared(client));
    const std::string alias = fmt::format("/{}/_alias/{}", index, index_name(holds, name));
    simdjson::dom::parser parser;
    DIO_ASSIGN(const auto there, get(client, parser, alias));
    const bool has_alias = there[index].error() == SUCCESS;
    DIO_ASSIGN(const size_t traces, count_aliases(client, index));
    if (!has_alias || traces > 1 || part.suffix >= shared_suffix(newest.number)) {
      DIO_TRY(delete_documents(server, index, name));
      // Merging would free their space in time, but a full index is no longer written to. The privilege is optional.
      std::ignore = client.request("POST", fmt::format("/{}/_forcemerge?only_expunge_deletes=true", index));
      if (has_alias) DIO_TRY(server.ask("DELETE", alias));
      return {};
    }
  }
  DIO_TRY(server.ask("DELETE", "/" + index));
  return {};
}

std::string id_in_parts(std::string_view trace_id, std::string_view name) {
  return fmt::format("{:016x}", store::checksum(fmt::format("{}{}", trace_id, name)));
}

}  // namespace dio::elastic
