// A trace's index of events, or of their rollups, on a backend: whose it is, making it, and making it searchable.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "dio/bulk.h"
#include "elastic/catalog/mapping.h"

namespace dio::elastic {

// What an index holds. It is kept in the mapping's _meta, so that making the index and reserving its name are one step.
struct IndexOwner {
  std::string trace_id;
  std::string filter;
  bool from_template = false;  // the server made the index, and so the two above are empty
};

// The mapping of an index that the server makes from the template, which has no owner.
Json template_mappings(Detail holds);
// That of a part's index, which the probe of write-only credentials finds taken.
Json part_mappings(Detail holds, const Json& meta);
// A `watched` index refreshes every second.
Json index_settings(bool watched);

// Once nobody watches events arrive, fewer refreshes let the backlog in faster. Only speed depends on it.
void refresh_seldom(bulk::Client& client, const std::string& index);

// Its errors have the codes of check_response, and EEXIST for a name that is taken.
class TraceIndex {
 public:
  TraceIndex(bulk::Client& client, const std::string& trace_name, Detail holds = Detail::events)
      : client_(client), trace_name_(trace_name), holds_(holds), index_(index_name(holds, trace_name)) {}

  const std::string& name() const { return index_; }

  // An error if any trace has the name, or if these credentials could not get the right mapping. Makes nothing.
  Result<> check_free();
  // Finds whether the index is there. An error if it has another owner. Makes nothing.
  Result<> inspect(const IndexOwner& owner);
  // After inspect(): makes the index unless it is there, or has the server make it from the template.
  Result<> make(const IndexOwner& owner, bool recording);
  // For an index that an earlier release made. Without it, the newer fields are stored but cannot be searched.
  Result<> map_new_fields();

  // In place of make(), once the name is an alias of the trace's parts.
  void note_parts() { ready_ = has_parts_ = true; }

  bool has_parts() const { return has_parts_; }
  bool hidden() const { return hidden_; }
  bool answered() const { return answered_; }  // the server has accepted the credentials
  bool existed() const { return existed_; }    // the index was found rather than made
  bool checked() const { return checked_; }    // no other trace has the name; write-only credentials cannot tell
  // How many documents are searchable, or events with a sequence up to `last`. Nothing if the backend does not say.
  std::optional<uint64_t> count(std::optional<uint64_t> last = {});

  Error taken_by_another() const;
  Result<> refresh_now() { return check(request("POST", "/_refresh"), "refresh"); }

 private:
  // Nothing if the index is absent or hidden. One that another program made has an empty trace id.
  Result<std::optional<IndexOwner>> look_up();
  Result<> inspect_entry(const IndexOwner& owner);
  Result<> check_templates();
  Result<> probe(const IndexOwner& owner);
  Result<bulk::Response> request(std::string_view method, const std::string& api, const Json& body = {});
  Result<> check(const Result<bulk::Response>& response, std::string_view action) const;
  Error owned_by(const IndexOwner& owner) const;
  Error taken(std::string cause) const;

  bulk::Client& client_;
  std::string trace_name_;
  Detail holds_;
  std::string index_;
  bool answered_ = false;
  bool hidden_ = false;  // the credentials may not read its mapping
  bool ready_ = false;   // it is there, with the right mapping
  bool existed_ = false;
  bool has_parts_ = false;
  bool checked_ = true;
};

}  // namespace dio::elastic
