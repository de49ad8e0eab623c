// An aggregation's first pass: the sums of all groups, and which of them come first.
#pragma once

#include "analysis/explore/file/scan.h"

namespace dio::explore {

struct RankedTable {
  Table table;    // without series and percentiles
  KeyIndex rows;  // from a Grouper's key to its row
};

// Exact in bounded memory: when there are more groups than fit, it takes a share of them in each of several passes.
Result<RankedTable> rank_groups(Scan& scan, const Aggregation& aggregation);

}  // namespace dio::explore
