// The tables that a query sees, and where each column's values come from.
#pragma once

#include <span>
#include <string>

#include "analysis/sql/query.h"

namespace dio::sql {

struct Trace {
  EventSource& source;
  const ArgsEncoder& encode_args;
};

// What a column of `events` is read from.
struct Reading {
  const Trace& trace;
  const Event& event;
  std::string& scratch;  // empty; for text that has to be made
};

struct Column {
  std::string_view name;
  std::string_view type;
  Value (*read)(const Reading&) = nullptr;  // in `events`
  std::string_view formula;                 // in the others: an aggregate
};

struct Table {
  std::string_view name;
  std::span<const Column> columns;
  std::string_view grouping;  // the query over `events` that its formulas sum up, from FROM on

  bool is_events() const { return grouping.empty(); }
};

std::span<const Table> tables();  // `events` is the first

}  // namespace dio::sql
