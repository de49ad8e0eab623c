#include "analysis/sql/lookup.h"

#include <fmt/core.h>

#include "analysis/sql/module.h"
#include "base/errors.h"

namespace dio::sql {
namespace {

// Each search reads its lists through, so a longer one is left to SQLite.
constexpr size_t kLongestList = 64;

std::string list_condition(std::string_view column, sqlite3_value* list) {
  std::string items;
  size_t count = 0;
  sqlite3_value* item = nullptr;
  int status = sqlite3_vtab_in_first(list, &item);
  for (; status == SQLITE_OK && count < kLongestList; status = sqlite3_vtab_in_next(list, &item)) {
    items.append(count++ == 0 ? "" : ",").append(literal(item));
  }
  return status == SQLITE_DONE ? fmt::format(R"( AND "{}" IN ({}))", column, items) : "";
}

// The whole table, with an id for each row.
std::string whole(const Table& table) {
  if (table.is_events()) return "SELECT sequence AS row_id, * FROM events";
  std::string formulas;
  for (const Column& column : table.columns) {
    formulas += fmt::format(R"(, CAST({} AS {}) AS "{}")", column.formula, column.type, column.name);
  }
  return fmt::format("SELECT row_number() OVER () AS row_id{} {}", formulas, table.grouping);
}

std::string selected(const Table& table, const Plan& plan) {
  std::string names = "row_id";
  for (const size_t column : plan.columns) names += fmt::format(R"(, "{}")", table.columns[column].name);
  return names;
}

}  // namespace

Result<> Lookup::build() {
  DIO_ASSIGN(database_, open_tables(trace_));
  const std::string columns = selected(table_, plan_);
  std::string key;
  if (lists_vary_) {
    for (const std::string_view column : plan_.lists) key += fmt::format(R"("{}", )", column);
  }
  for (const std::string& term : plan_.key) key += term + ", ";
  // With every column in the index, a search never goes to the table.
  return execute(database_.get(), fmt::format("CREATE TABLE copy AS SELECT {0} FROM ({1}) WHERE 1{2}{3};"
                                              "CREATE INDEX sorted ON copy({4}{0})",
                                              columns, whole(table_), plan_.fixed, lists_vary_ ? "" : lists_, key));
}

Result<> Lookup::search(std::span<sqlite3_value*> values, Statement& rows) {
  const size_t compared = plan_.comparisons.size();
  std::string lists;
  for (size_t at = 0; at < plan_.lists.size(); ++at) lists += list_condition(plan_.lists[at], values[compared + at]);
  if (!database_ || (!lists_vary_ && lists != lists_)) {
    lists_vary_ = database_ != nullptr;
    lists_ = lists;
    DIO_TRY(build());
  }
  if (!rows || lists_vary_) {
    std::string text = fmt::format("SELECT {} FROM copy INDEXED BY sorted WHERE 1", selected(table_, plan_));
    for (const Comparison& each : plan_.comparisons) text += fmt::format(R"( AND "{}" {} ?)", each.column, each.sign);
    if (lists_vary_) text += lists;
    for (size_t at = 0; at < plan_.order.size(); ++at) text += (at == 0 ? " ORDER BY " : ", ") + plan_.order[at];
    std::string_view rest = text;
    DIO_ASSIGN(rows, prepare(database_.get(), rest));
  }
  sqlite3_reset(rows.get());
  for (size_t at = 0; at < compared; ++at) {
    if (sqlite3_bind_value(rows.get(), static_cast<int>(at) + 1, values[at]) != SQLITE_OK) {
      return last_error(database_.get());
    }
  }
  return {};
}

}  // namespace dio::sql
