// A trace as SQLite's virtual tables. The first scan of `events` for each plan streams from the source, so a plain
// query takes little memory and stops at its LIMIT. Further scans, and those of the other tables, use a Lookup.
#pragma once

#include "analysis/sql/database.h"
#include "analysis/sql/tables.h"

namespace dio::sql {

// A new connection that has the tables and the aggregates. `trace` must outlive it.
Result<Database> open_tables(const Trace& trace);

}  // namespace dio::sql
