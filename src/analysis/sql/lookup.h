// An indexed copy of the rows and columns that a plan needs, for a table that a join or a correlated subquery scans
// again and again. It has a database of its own, so the user's connection never has to allow a write.
#pragma once

#include <memory>
#include <span>

#include "analysis/sql/plan.h"

namespace dio::sql {

class Lookup {
 public:
  // Costs nothing until the first search.
  Lookup(const Trace& trace, const Table& table, const Plan& plan) : trace_(trace), table_(table), plan_(plan) {}

  // Makes `rows` ready to step through the rows for these values of the plan's comparisons and lists. A row is its id
  // and then the plan's columns. `rows` is null, or what an earlier search left.
  Result<> search(std::span<sqlite3_value*> values, Statement& rows);

 private:
  Result<> build();

  const Trace& trace_;
  const Table& table_;
  const Plan& plan_;
  Database database_;
  // A list is nearly always constant, so the copy holds only the rows that the first ones match. If they do change, it
  // is made once more, with their columns in its key.
  std::string lists_;
  bool lists_vary_ = false;
};

}  // namespace dio::sql
