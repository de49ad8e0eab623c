#include "elastic/catalog/trace_index.h"

#include <fmt/core.h>

#include <cerrno>

#include "base/errors.h"
#include "base/escape.h"
#include "base/text.h"
#include "elastic/catalog/catalog.h"
#include "elastic/catalog/parts.h"
#include "elastic/replies.h"

namespace dio::elastic {
namespace {

using simdjson::SUCCESS;

constexpr std::string_view kOften = "1s";
constexpr std::string_view kSeldom = "30s";
constexpr const char* kAnotherTrace = "another trace has it";

std::string owner_field(const IndexOwner& owner) { return "by_" + owner.trace_id + to_hex(owner.filter); }

// The owner is also in the names of two fields that no document has, where probe() can find it.
Json properties(const IndexOwner& owner, Detail holds) {
  const Json boolean{{"type", "boolean"}};
  Json markers{{"dio.claim." + owner_field(owner), boolean}, {"dio.claim.by_any", boolean}};
  return markers.merge(mapping_properties(holds));
}

Json mappings(const Json& meta, const Json& properties) {
  return {{"dynamic", false}, {"_meta", {{"dio", meta}}}, {"properties", properties}};
}

// No server stores the result, since _id is not a field that a document may have.
Json unstorable(Json document) { return document.add("_id", "probe"); }

}  // namespace

Json template_mappings(Detail holds) { return mappings({{"template", true}}, mapping_properties(holds)); }

Json part_mappings(Detail holds, const Json& meta) {
  return mappings(meta, Json{{"dio.claim.by_any", {{"type", "boolean"}}}}.merge(mapping_properties(holds)));
}

void refresh_seldom(bulk::Client& client, const std::string& index) {
  std::ignore = client.request("PUT", "/" + index + "/_settings", Json{{"refresh_interval", kSeldom}}.str());
}

// The translog stays synchronous, since an acknowledged event must outlive a crash of the server.
Json index_settings(bool watched) {
  return {{"refresh_interval", watched ? kOften : kSeldom},
          {"auto_expand_replicas", "0-1"},
          {"translog.flush_threshold_size", "1gb"}};
}

Result<> TraceIndex::check_free() {
  DIO_ASSIGN(const auto found, look_up());
  if (found) return owned_by(*found);
  if (!hidden_) return {};
  Result<> templates = check_templates();
  if (templates || is_transient(templates.error())) return templates;
  // The privilege is checked before the setting, which is invalid.
  return lacks_privilege(request("PUT", "", {{"settings", {{"number_of_replicas", -1}}}})) ? templates : Result<>();
}

Result<> TraceIndex::inspect(const IndexOwner& owner) {
  if (ready_) return {};
  DIO_ASSIGN(const auto found, look_up());
  if (!found) return {};
  if (found->from_template) return inspect_entry(owner);
  if (found->trace_id != owner.trace_id) return owned_by(*found);
  if (found->filter != owner.filter) {
    return taken("this trace was exported under it with " +
                 (found->filter.empty() ? "no filter" : "the filter " + printable(found->filter)));
  }
  ready_ = existed_ = true;
  return {};
}

// Only the catalog can say whose an index from the template is.
Result<> TraceIndex::inspect_entry(const IndexOwner& owner) {
  const auto entry = Catalog(client_).get(trace_name_);
  if (!entry && entry.error().code != EACCES) {
    return Error{entry.error().context, entry.error().cause, entry.error().hint, EAGAIN};
  }
  if (entry && (!*entry || (*entry)->info.id != owner.trace_id || (*entry)->filter != owner.filter)) {
    return owned_by({.from_template = true});
  }
  checked_ = entry.ok();
  ready_ = existed_ = true;
  return {};
}

Result<> TraceIndex::make(const IndexOwner& owner, bool recording) {
  if (ready_) return {};
  const Json meta{{"trace_id", owner.trace_id}, {"filter", owner.filter}};
  const auto made = put_mapped(client_, "/" + index_, mappings(meta, properties(owner, holds_)),
                               index_settings(recording || holds_ == Detail::rollups));
  if (refused_with(made, "resource_already_exists_exception") || refused_with(made, "already exists as alias")) {
    DIO_TRY(inspect(owner));
    if (ready_) return {};
    return hidden_ ? probe(owner) : taken(kAnotherTrace);
  }
  Result<> created = check(made, "create");
  ready_ = created.ok();
  if (created || created.error().code != EACCES) return created;
  DIO_TRY(check_templates());
  return probe(owner);
}

Result<> TraceIndex::map_new_fields() {
  return check(request("PUT", "/_mapping", {{"properties", mapping_properties(holds_)}}), "update the mapping of");
}

// A write that requires an alias makes no index, and is refused for its content only if the alias is there.
Result<> TraceIndex::check_templates() {
  const std::string path = fmt::format("/{}/_create/_probe?require_alias=true", kTemplatesAlias);
  const auto response = client_.request("PUT", path, unstorable({}).str());
  if (refused_with(response, "parsing_exception")) return {};
  if (!response || response->status != 404) DIO_TRY(check(response, "write to"));
  return Error{
      fmt::format("cannot create {} at {}", index_, client_.address()),
      "these credentials may not, and without an index template the server would guess the mapping",
      "have an administrator run 'dio-trace setup --es URL' once, or use credentials with create_index on dio-*"};
}

// Reads the mapping with no privilege but to write. The server refuses a document that has only bad values, and names
// the first whose field is mapped. Before that, it makes the index if there is none.
Result<> TraceIndex::probe(const IndexOwner& owner) {
  const Json markers{{owner_field(owner), "?"}, {"by_any", "?"}};
  const Json document = unstorable({{"dio", {{"claim", markers}}}, {"@timestamp", "?"}});
  const auto response = request("PUT", "/_create/_probe", document);
  if (!response || response->status != 400) DIO_TRY(check(response, "write to"));
  if (refused_with(response, "[dio.claim.by_any]") || refused_with(response, "no write index"))
    return taken("another trace has it, or this one with another filter");
  existed_ = refused_with(response, "[dio.claim.by_");
  if (!existed_ && !refused_with(response, "[date_nanos]")) {
    return Error{fmt::format("cannot ship to {} at {}", index_, client_.address()),
                 "it was not made from dio-trace's index template, so its mapping is wrong",
                 "have an administrator run 'dio-trace setup --es URL', and choose another name with --name", EEXIST};
  }
  checked_ = existed_ || !hidden_;
  ready_ = true;
  return {};
}

std::optional<uint64_t> TraceIndex::count(std::optional<uint64_t> last) {
  const Json up_to_last{{"query", {{"range", {{"event.sequence", {{"lte", last}}}}}}}};
  const auto response = request("POST", "/_count", up_to_last.only_if(last.has_value()));
  simdjson::dom::parser parser;
  uint64_t count = 0;
  if (!response || parser.parse(response->body)["count"].get(count) != SUCCESS) return std::nullopt;
  return count;
}

Error TraceIndex::taken_by_another() const { return taken(kAnotherTrace); }

Result<std::optional<IndexOwner>> TraceIndex::look_up() {
  const auto response = request("GET", "/_mapping");
  hidden_ = lacks_privilege(response);
  const bool unseen = hidden_ || refused_with(response, "index_not_found_exception");
  if (!unseen) DIO_TRY(check(response, "look up"));
  answered_ = true;
  if (unseen) return std::optional<IndexOwner>();
  simdjson::dom::parser parser;
  simdjson::dom::object root;
  if (parser.parse(response->body).get(root) != SUCCESS) {
    return JsonClient(client_, "cannot look up " + index_).strange_reply();
  }
  if (root[index_].error() != SUCCESS) {  // an alias answers under the names of its indexes
    DIO_ASSIGN(const Layout layout, read_layout(client_, trace_name_, holds_));
    has_parts_ = !layout.parts.empty();
    return std::optional(layout.owner);
  }
  const auto meta = root[index_]["mappings"]["_meta"]["dio"];
  const auto text = [&](std::string_view key) {
    std::string_view value;
    return meta[key].get(value) == SUCCESS ? unescape_name(value).value_or("") : "";
  };
  IndexOwner owner{text("trace_id"), text("filter")};
  owner.from_template = owner.trace_id.empty() && meta["template"].error() == SUCCESS;
  return std::optional(owner);
}

Result<bulk::Response> TraceIndex::request(std::string_view method, const std::string& api, const Json& body) {
  return client_.request(method, "/" + index_ + api, body.str());
}

Result<> TraceIndex::check(const Result<bulk::Response>& response, std::string_view action) const {
  return check_response(client_, response, fmt::format("cannot {} {}", action, index_));
}

Error TraceIndex::owned_by(const IndexOwner& owner) const {
  if (!owner.trace_id.empty()) return taken(kAnotherTrace);
  if (owner.from_template) return taken("an export with write-only credentials has used it");
  // `delete` would refuse this index too.
  Error error = taken(fmt::format("the index {} was not made by dio-trace", index_));
  error.hint = "choose another with --name";
  return error;
}

Error TraceIndex::taken(std::string cause) const {
  return {fmt::format("cannot use the name {} at {}", trace_name_, client_.address()), std::move(cause),
          fmt::format("choose another with --name, or free it with 'dio-trace delete {} --es URL'", trace_name_),
          EEXIST};
}

}  // namespace dio::elastic
