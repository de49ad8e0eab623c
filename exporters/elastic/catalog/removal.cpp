#include "elastic/catalog/removal.h"

#include <fmt/core.h>

#include <cerrno>

#include "base/clock.h"
#include "base/errors.h"
#include "elastic/replies.h"

namespace dio::elastic {
namespace {

// Anyone's document can make an index from the template, so it has to show what it holds.
Result<bool> holds_only(JsonClient& server, const std::string& index, const std::string& name) {
  server.refresh(index);
  const Json others{{"bool", {{"must_not", {{"term", {{"dio.trace", name}}}}}}}};
  const Json search{{"size", 1}, {"_source", false}, {"query", others}};
  DIO_ASSIGN(const auto hits, server.search(index, search.str()));
  return !hits || hits->size() == 0;
}

// The id of the trace that an index holds, empty for an index from the template, or nothing if there is no such index.
// Adds what it finds to the removal.
Result<std::optional<std::string>> owner_of(bulk::Client& client, JsonClient& server, Detail holds, Removal& removal) {
  const std::string& name = removal.name;
  const std::string index = index_name(holds, name);
  DIO_ASSIGN(const auto reply, server.ask("GET", fmt::format("/{}/_mapping", index)));
  if (!reply) return std::optional<std::string>();
  if ((*reply)[index].error() != simdjson::SUCCESS) {  // an alias answers under the names of its indexes
    DIO_ASSIGN(const Layout layout, read_layout(client, name, holds));
    for (const Part& part : layout.parts) removal.parts.emplace_back(holds, part);
    if (!layout.parts.empty()) return std::optional(layout.owner.trace_id);
  }
  removal.indexes.push_back(index);
  const auto meta = (*reply)[index]["mappings"]["_meta"]["dio"];
  if (std::string_view id; meta["trace_id"].get(id) == simdjson::SUCCESS) return std::optional(std::string(id));
  if (meta["template"].error() == simdjson::SUCCESS) {
    DIO_ASSIGN(const bool ours, holds_only(server, index, name));
    if (ours) return std::optional(std::string());
  }
  return server.error(fmt::format("{} was not made by dio-trace", index),
                      "if you are sure of what it holds, delete it with the server's own tools first");
}

}  // namespace

Result<Removal> plan_removal(bulk::Client& client, const std::string& name, bool force) {
  Catalog catalog(client);
  // No trace has an illegal name, and so no pattern or list ever gets into a request.
  if (!check_trace_name(name)) return catalog.require(name).error();
  JsonClient server(client, "cannot delete " + name);
  const auto found = catalog.get(name);
  if (!found && !(force && found.error().code == EBADMSG)) return found.error();
  const CatalogEntry* entry = found && *found ? &**found : nullptr;
  if (!force && entry != nullptr && entry->is_shipping() && !entry->is_stalled(wall_ns())) {
    return server.error("it is still being shipped", "stop its export first; if that is dead, add --force");
  }

  Removal removal{.name = name};
  for (const Detail holds : {Detail::events, Detail::rollups}) {
    DIO_ASSIGN(const auto owner, owner_of(client, server, holds, removal));
    if (!owner || removal.indexes.empty()) {
      DIO_ASSIGN(const std::vector<Part> strays, find_strays(client, name, holds));
      for (const Part& part : strays) removal.parts.emplace_back(holds, part);
    }
    if (!owner) continue;
    if (!force && entry != nullptr && !owner->empty() && *owner != entry->info.id) {
      return server.error(fmt::format("{} holds a different trace from the catalog's", index_name(holds, name)),
                          "add --force to delete it anyway");
    }
  }
  if (found && entry == nullptr && removal.indexes.empty() && removal.parts.empty()) DIO_TRY(catalog.require(name));
  if (!force && entry == nullptr) {
    return server.error("it is not in the catalog, so an export may be writing to it", "if none is, add --force");
  }
  return removal;
}

Result<> remove_trace(bulk::Client& client, const Removal& removal) {
  JsonClient server(client, "cannot delete " + removal.name);
  for (const std::string& index : removal.indexes) DIO_TRY(server.ask("DELETE", "/" + index));
  for (const auto& [holds, part] : removal.parts) DIO_TRY(drop_part(client, removal.name, holds, part));
  return Catalog(client).remove(removal.name);
}

Result<> remove_expired_traces(bulk::Client& client, const std::string& except) {
  DIO_ASSIGN(const auto entries, Catalog(client).list({.expired = true}));
  Result<> first;
  for (const CatalogEntry& entry : entries) {
    if (entry.name == except || (entry.is_shipping() && !entry.is_stalled(wall_ns()))) continue;
    const auto removal = plan_removal(client, entry.name, false);
    Result<> removed = removal ? remove_trace(client, *removal) : removal.error();
    if (first) first = std::move(removed);
  }
  return first;
}

}  // namespace dio::elastic
