// The index dio-traces, which says what each trace on a backend is and how much of it has arrived.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "dio/bulk.h"
#include "dio/trace.h"
#include "elastic/catalog/mapping.h"

namespace simdjson::dom {
class element;  // NOLINT(readability-identifier-naming)
}

namespace dio::elastic {

inline constexpr std::string_view kCatalogIndex = "dio-traces";
// An alias of it, which exists once the index templates do. Credentials that may only write can test for an alias
// without creating anything, and for nothing else.
inline constexpr std::string_view kTemplatesAlias = "dio-templates";
// Rises when a reader of the previous format would misread an entry. New fields do not need it.
inline constexpr uint64_t kCatalogFormat = 1;

enum class ExportState : uint8_t {
  recording,  // shipped as it is recorded
  exporting,  // the recording is over, and there is a backlog
  complete,   // the server has taken every event and rollup that was to be shipped
  stopped,    // cancelled or failed
};
std::string_view name_of(ExportState state);

struct CatalogEntry {
  std::string name;  // on the backend; `info.name` is the file's own
  TraceInfo info;
  TraceHealth health;  // of the file
  ExportState state = ExportState::exporting;
  std::string filter;  // the export's, as options; `info.filter` is the recording's
  bool rollups_only = false;

  // As in Progress, over all attempts.
  uint64_t in_trace = 0;
  uint64_t delivered = 0;
  uint64_t rejected = 0;
  uint64_t filtered_out = 0;
  uint64_t overwritten = 0;
  uint64_t expired = 0;  // the first of those delivered, whose parts retention has deleted

  int64_t last_event_ns = 0;  // of a trace that was cut off, and so has no end
  uint64_t retention_ns = 0;  // 0 for none

  int64_t updated_ns = 0;  // an export that is alive puts its entry at least once a minute
  std::string checkpoint;  // the exporter's own: any bytes

  bool is_shipping() const { return state == ExportState::recording || state == ExportState::exporting; }
  // Whether an export should be at work on the trace, but has been silent for so long that it must be dead.
  bool is_stalled(int64_t now_ns) const;
  // The later of its recording's end and its last export.
  int64_t last_active_ns() const { return std::max(info.end_ns, updated_ns); }
  // When its retention has run out. 0 if it has none.
  int64_t expires_ns() const;
  // How far it has been recorded.
  int64_t end_ns() const { return info.end_ns != 0 ? info.end_ns : last_event_ns != 0 ? last_event_ns : updated_ns; }
  uint64_t held() const { return delivered - std::min(delivered, expired); }
  // How many events the index holds once all are shipped.
  uint64_t expected() const;
};

// An entry as the index holds it, on one line.
std::string entry_json(const CatalogEntry& entry);
// Its inverse. `name` is the document's id, which the entry has to agree with.
Result<CatalogEntry> parse_entry(std::string_view name, simdjson::dom::element document);

Json catalog_mappings();
// Those of its fields that dashboards use.
std::vector<MappedField> mapped_catalog_fields();

// All that is set must hold.
struct CatalogQuery {
  std::vector<std::string> hosts;  // any of these, each a shell pattern
  std::optional<int64_t> from_ns;  // it was being recorded at some time from this one, and before that one
  std::optional<int64_t> to_ns;
  bool expired = false;

  bool matches(const CatalogEntry& entry) const;
};

class Catalog {
 public:
  explicit Catalog(bulk::Client& client, std::function<void(const Error&)> on_notice = {})
      : client_(client), on_notice_(std::move(on_notice)) {}

  // The errors of these three have the codes of check_response.
  // Makes the index, or adds any new fields to its mapping.
  Result<> make_index();
  // Stores the entry with the present time as `updated_ns`, and makes the index if need be.
  Result<> put(CatalogEntry entry);
  // The same for credentials that may only add documents. It needs kTemplatesAlias, and gives EEXIST for a second
  // entry.
  Result<> add(CatalogEntry entry);
  // Stores it only if the name has none. Returns whether it did.
  Result<bool> put_new(CatalogEntry entry);

  // Nothing if no trace has the name. Credentials that may not read get an error whose code is EACCES, and an
  // entry that cannot be read gives EBADMSG.
  Result<std::optional<CatalogEntry>> get(std::string_view name);
  // The same, but a missing entry is an error that suggests the nearest name.
  Result<CatalogEntry> require(std::string_view name);
  // Those that are wanted, by name. One that cannot be read is left out, with a notice.
  Result<std::vector<CatalogEntry>> list(const CatalogQuery& wanted = {});
  Result<> remove(std::string_view name);

 private:
  bulk::Client& client_;
  std::function<void(const Error&)> on_notice_;
  bool has_index_ = false;
};

}  // namespace dio::elastic
