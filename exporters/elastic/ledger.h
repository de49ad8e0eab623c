// An export's entry in the catalogue: telling how far it has got, and finding how far the one before got.
#pragma once

#include <optional>
#include <string>

#include "elastic/catalogue.h"
#include "elastic/event_feed.h"

namespace dio::elastic {

CatalogueEntry make_entry(const ExportOptions& options, const Follower& trace, const Progress& progress,
                          const ResumePoint& point);

// What the catalogue says of an earlier export of the same trace's events with the same filter. It is only a claim:
// the index may have been emptied since.
std::optional<ResumePoint> earlier_export(Catalogue& catalogue, const std::string& name, const std::string& trace_id,
                                          const std::string& filter);

}  // namespace dio::elastic
