#include "elastic/catalog/catalog.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <cerrno>

#include "base/clock.h"
#include "base/errors.h"
#include "base/escape.h"
#include "base/text.h"
#include "elastic/replies.h"

namespace dio::elastic {
namespace {

using simdjson::SUCCESS;

constexpr size_t kPageEntries = 200;
// Many times an export's pause between entries, which leaves room for an outage and for clocks that differ.
constexpr int64_t kMaxSilence = 3600 * kSecond;

// A legal name needs no percent-encoding.
std::string path_of(std::string_view name) { return fmt::format("/{}/_doc/{}", kCatalogIndex, name); }

Result<> check_written(const bulk::Client& client, const Result<bulk::Response>& response) {
  Result<> written = check_response(client, response, fmt::format("cannot write to {}", kCatalogIndex));
  if (!response || response->status != 409) return written;
  Error conflict = written.error();
  conflict.code = EEXIST;
  return conflict;
}

}  // namespace

bool CatalogEntry::is_stalled(int64_t now_ns) const { return is_shipping() && updated_ns < now_ns - kMaxSilence; }

uint64_t CatalogEntry::expected() const {
  uint64_t kept = in_trace;
  for (const uint64_t gone : {overwritten, filtered_out, expired}) kept -= std::min(kept, gone);
  return kept;
}

int64_t CatalogEntry::expires_ns() const {
  const int64_t since_ns = std::max<int64_t>(last_active_ns(), 0);
  return retention_ns == 0
             ? 0
             : since_ns + static_cast<int64_t>(std::min(retention_ns, static_cast<uint64_t>(INT64_MAX - since_ns)));
}

bool CatalogQuery::matches(const CatalogEntry& entry) const {
  const auto is_its_host = [&](const std::string& host) {
    return fnmatch(host.c_str(), entry.info.host.c_str(), FNM_CASEFOLD) == 0;
  };
  return (hosts.empty() || std::ranges::any_of(hosts, is_its_host)) && entry.end_ns() >= from_ns &&
         (!to_ns || entry.info.start_ns < *to_ns) &&
         (!expired || (entry.expires_ns() != 0 && entry.expires_ns() <= wall_ns()));
}

// Without this, the first entry would make the index with a guessed mapping.
Result<> Catalog::make_index() {
  if (has_index_) return {};
  const std::string path = fmt::format("/{}", kCatalogIndex);
  const auto made = put_mapped(client_, path, catalog_mappings(), {{"auto_expand_replicas", "0-1"}});
  bool exists = refused_with(made, "resource_already_exists_exception");
  if (lacks_privilege(made)) {
    const auto counted = client_.request("GET", path + "/_count");
    exists = counted && counted->ok();
  }
  if (exists) {  // entries are stored whole under an older mapping too
    static_cast<void>(client_.request("PUT", path + "/_mapping", catalog_mappings().str()));
  } else {
    DIO_TRY(check_written(client_, made));
  }
  has_index_ = true;
  return {};
}

Result<> Catalog::put(CatalogEntry entry) {
  DIO_TRY(check_trace_name(entry.name));
  DIO_TRY(make_index());
  entry.updated_ns = wall_ns();
  return check_written(client_, client_.request("PUT", path_of(entry.name), entry_json(entry)));
}

Result<> Catalog::add(CatalogEntry entry) {
  DIO_TRY(check_trace_name(entry.name));
  entry.updated_ns = wall_ns();
  const std::string path = fmt::format("/{}/_create/{}?require_alias=true", kTemplatesAlias, entry.name);
  return check_written(client_, client_.request("PUT", path, entry_json(entry)));
}

Result<bool> Catalog::put_new(CatalogEntry entry) {
  DIO_TRY(check_trace_name(entry.name));
  DIO_TRY(make_index());
  entry.updated_ns = wall_ns();
  const Result<> put =
      check_written(client_, client_.request("PUT", path_of(entry.name) + "?op_type=create", entry_json(entry)));
  if (put || put.error().code == EEXIST) return put.ok();
  return put.error();
}

Result<std::optional<CatalogEntry>> Catalog::get(std::string_view name) {
  if (!check_trace_name(name)) return std::optional<CatalogEntry>();
  JsonClient server(client_, fmt::format("cannot look up {}", name));
  DIO_ASSIGN(const auto reply, server.ask("GET", path_of(name)));
  if (!reply) return std::optional<CatalogEntry>();
  simdjson::dom::element source;
  if ((*reply)["_source"].get(source) != SUCCESS) return server.strange_reply();
  DIO_ASSIGN(CatalogEntry entry, parse_entry(name, source));
  return std::optional(std::move(entry));
}

Result<CatalogEntry> Catalog::require(std::string_view name) {
  DIO_ASSIGN(auto entry, get(name));
  if (entry) return *std::move(entry);
  DIO_ASSIGN(const auto entries, Catalog(client_).list());
  std::vector<std::string_view> names(entries.size());
  std::ranges::transform(entries, names.begin(), &CatalogEntry::name);
  return Error{.context = fmt::format("there is no trace named '{}' at {}", printable(name), client_.address()),
               .hint = names.empty() ? "it has no traces; 'dio-trace export --es URL' ships one"
                                     : fmt::format("did you mean '{}'? 'dio-trace list --es URL' shows them all",
                                                   nearest(name, names))};
}

Result<std::vector<CatalogEntry>> Catalog::list(const CatalogQuery& wanted) {
  JsonClient server(client_, "cannot list the traces");
  server.refresh(kCatalogIndex);
  std::vector<CatalogEntry> entries;
  Json conditions{{"filter", {{"exists", {{"field", "name"}}}}}};
  if (wanted.expired) {
    // A catalog from an earlier release may have mapped neither field.
    const Json due{{"range", {{"export.expires", {{"lte", format_timestamp(wall_ns())}}}}}};
    const Json unknown{{"bool", {{"must_not", {{"exists", {{"field", "export.retention_ns"}}}}}}}};
    conditions.add("should", Json::array({due, unknown})).add("minimum_should_match", 1);
  }
  const Json query{{"bool", conditions}};
  for (Json after;;) {
    const Json page{{"size", kPageEntries}, {"query", query}, {"sort", Json::array({"name"})}, {"search_after", after}};
    DIO_ASSIGN(const auto hits, server.search(kCatalogIndex, page.str()));
    if (!hits) return entries;
    const std::string before = after.str();
    for (const simdjson::dom::element hit : *hits) {
      std::string_view id;
      simdjson::dom::element source;
      simdjson::dom::element sort;
      if (hit["_id"].get(id) != SUCCESS || hit["_source"].get(source) != SUCCESS || hit["sort"].get(sort) != SUCCESS) {
        return server.strange_reply();
      }
      after = Json::raw(simdjson::minify(sort));
      if (auto entry = parse_entry(id, source)) {
        if (wanted.matches(*entry)) entries.push_back(*std::move(entry));
      } else if (on_notice_) {
        on_notice_(entry.error());
      }
    }
    if (hits->size() < kPageEntries) return entries;
    if (after.str() == before) return server.strange_reply();
  }
}

Result<> Catalog::remove(std::string_view name) {
  DIO_TRY(check_trace_name(name));
  DIO_TRY(JsonClient(client_, fmt::format("cannot delete the entry of {}", name)).ask("DELETE", path_of(name)));
  return {};
}

}  // namespace dio::elastic
