// An aggregation's second pass: series and percentiles, for the total and the rows that were kept.
#pragma once

#include "analysis/explore/file/ranking.h"

namespace dio::explore {

// Also counts each row's own cell anew, so that a question without a group needs no first pass.
Result<> fill_series(Scan& scan, const Aggregation& aggregation, RankedTable& ranked);

}  // namespace dio::explore
