// Answers an aggregation with a backend's own, from a trace's events or its rollups.
#pragma once

#include "elastic/query/filters.h"
#include "elastic/query/searcher.h"

namespace dio::elastic {

// answer.cpp: chooses between the events and the rollups, and says how the answer falls short.
Result<explore::Table> answer(Searcher& searcher, const explore::Aggregation& question, bool rollups_only);
// For a trace that has only rollups. `what` is the thing that they do not hold.
Error lacks_events(const Searcher& searcher, std::string_view what);

// tabulate.cpp: a table from one index. Of rollups, the question names only dimensions that they have, or groups by
// latency alone, which gives only counts.
Result<explore::Table> tabulate(Searcher& searcher, Detail index, const explore::Aggregation& question);

// ranking.cpp: exactly the top rows, however many groups and shards there are. They hold only the metric that they are
// ranked by, unless it is a plain ranking. The percentile of a file with calls on two files is an upper bound.
Result<explore::Table> rank(Searcher& searcher, Detail index, const explore::Aggregation& question);
// Puts the rows in order, and drops those past the limit.
void keep_top(explore::Table& table, const explore::Aggregation& question);

// figures.cpp: the aggregations that give figures, which may be none. Calls on two files are credited as `filters`
// select their files.
Json metric_aggregation(Detail index, Metric metric, const Filters& filters = {});
Json figure_aggregations(Detail index, bool percentiles, bool offsets, const Filters& filters = {});
Json second_file_aggregations();  // of rollups
Json wait_aggregation(Detail index);
Waits read_waits(simdjson::dom::element bucket);
// What a terms aggregation calls the metric when it orders by it.
std::string order_path(Detail index, Metric metric);
// Of a bucket with any of these aggregations. What it lacks stays 0.
Figures read_figures(simdjson::dom::element bucket);
// The value of the aggregation `name`; 0 if it is missing or negative.
uint64_t read_number(simdjson::dom::element bucket, std::string_view name);

}  // namespace dio::elastic
