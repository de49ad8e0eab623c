// The aggregate functions that SQLite lacks: percentile, median, p50, p90, p99 and latest.
#pragma once

#include "analysis/sql/database.h"

namespace dio::sql {

Result<> add_aggregates(sqlite3* database);

}  // namespace dio::sql
