#include "elastic/ledger.h"

#include <fmt/core.h>

#include <sstream>

namespace dio::elastic {

CatalogueEntry make_entry(const ExportOptions& options, const Follower& trace, const Progress& progress,
                          const ResumePoint& point) {
  return {.name = progress.name,
          .info = trace.info(),
          .health = trace.health(),
          .state = trace.recording() ? ExportState::recording : ExportState::exporting,
          .filter = options.filter,
          .rollups_only = options.detail == Detail::rollups,
          .in_trace = progress.in_trace,
          .delivered = progress.delivered,
          .rejected = progress.rejected,
          .filtered_out = progress.filtered_out,
          .overwritten = progress.overwritten,
          .checkpoint = fmt::format("{} {}", point.events, point.delivered)};
}

std::optional<ResumePoint> earlier_export(Catalogue& catalogue, const std::string& name, const std::string& trace_id,
                                          const std::string& filter) {
  const auto found = catalogue.get(name);
  if (!found) return std::nullopt;
  const std::optional<CatalogueEntry>& entry = *found;
  if (!entry || entry->info.id != trace_id || entry->filter != filter || entry->rollups_only) return std::nullopt;
  ResumePoint point;
  std::istringstream words(entry->checkpoint);
  return words >> point.events >> point.delivered ? point : ResumePoint{};
}

}  // namespace dio::elastic
