#include "analysis/sql/database.h"

#include "base/errors.h"

namespace dio::sql {

Result<Database> open_database() {
  sqlite3* opened = nullptr;
  const int status = sqlite3_open_v2("", &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  Database database(opened);
  if (status != SQLITE_OK) return last_error(opened);
  DIO_TRY(execute(opened, "PRAGMA cache_size = -32768; PRAGMA journal_mode = OFF; PRAGMA temp_store = FILE"));
  return database;
}

Error last_error(sqlite3* database) {
  return {.context = "the query failed", .cause = sqlite3_errmsg(database), .code = sqlite3_errcode(database)};
}

Result<Statement> prepare(sqlite3* database, std::string_view& text) {
  if (text.empty()) return Statement();
  sqlite3_stmt* statement = nullptr;
  const char* rest = nullptr;
  if (sqlite3_prepare_v2(database, text.data(), static_cast<int>(text.size()), &statement, &rest) != SQLITE_OK) {
    return last_error(database);
  }
  text.remove_prefix(static_cast<size_t>(rest - text.data()));
  return Statement(statement);
}

Result<> execute(sqlite3* database, const std::string& text) {
  if (sqlite3_exec(database, text.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) return last_error(database);
  return {};
}

std::string_view text_of(sqlite3_value* value) {
  const auto* text = reinterpret_cast<const char*>(sqlite3_value_text(value));
  return text == nullptr ? "" : std::string_view(text, static_cast<size_t>(sqlite3_value_bytes(value)));
}

}  // namespace dio::sql
