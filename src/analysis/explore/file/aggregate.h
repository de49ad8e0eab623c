// An aggregation in two passes, which are exact in bounded memory.
#pragma once

#include "analysis/explore/file/scan.h"

namespace dio::explore {

struct RankedTable {
  Table table;
  ByHash<uint32_t> rows;  // by a Grouper's key
};

// ranking.cpp: sums all groups, and keeps the top ones.
Result<RankedTable> rank_groups(Scan& scan, const Aggregation& aggregation);
// series.cpp: adds all the rest, for the total and the rows that were kept. It sums those anew, so a question without
// a group needs no first pass.
Result<> add_series(Scan& scan, const Aggregation& aggregation, RankedTable& ranked);

}  // namespace dio::explore
