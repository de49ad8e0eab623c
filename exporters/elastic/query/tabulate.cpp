// Makes a table from one index: ranks the groups, then asks for the series and percentiles of the rows that are kept.
#include <fmt/core.h>

#include "base/clock.h"
#include "base/errors.h"
#include "elastic/export/rollup.h"
#include "elastic/query/aggregate.h"

namespace dio::elastic {
namespace {

using explore::Aggregation;
using explore::Row;
using explore::Table;
using simdjson::dom::element;

constexpr size_t kSpareRows = 32;

// What to ask for one row, and how to read it. Each row is a search of its own, which reads only the row's documents
// and cannot have too many buckets.
class RowSearch {
 public:
  RowSearch(Detail index, const Aggregation& question)
      : index_(index), question_(question), bucket_ns_(question.bucket_ns) {
    if (bucket_ns_ != 0)
      buckets_ = make_buckets(question.selection.from_ns.value_or(0), question.selection.to_ns.value_or(0));
  }

  Search search(const Filters& filters, bool percentiles, bool waits) const {
    Json figures = figure_aggregations(index_, percentiles, question_.offsets, filters);
    if (waits) figures.merge(wait_aggregation(index_));
    const Json series = Json(buckets_).add("aggs", figures).only_if(bucket_ns_ != 0);
    return {index_, aggregating(filters.query(index_), Json(figures).add("series", series).add("first", earliest()))};
  }

  void read(element reply, Row& row, const std::function<Figures(element)>& figures_of) const {
    row.figures = figures_of(reply["aggregations"]);
    if (index_ == Detail::events) row.figures.count = reply["hits"]["total"]["value"];
    row.waits = read_waits(reply["aggregations"]);
    if (question_.first && row.figures.count != 0)
      row.first_ns = int64_t(reply["aggregations"]["first"]["hits"]["hits"].at(0)["sort"].at(0));
    if (bucket_ns_ == 0) return;
    int64_t index = 0;
    for (const element bucket : simdjson::dom::array(reply["aggregations"]["series"]["buckets"])) {
      const int64_t from_ns = by_histogram() ? int64_t(bucket["key"]) * kMillisecond : first_ns_ + index++ * bucket_ns_;
      if (const Figures figures = figures_of(bucket); figures.count != 0)
        row.series.push_back({from_ns, figures, read_waits(bucket)});
    }
  }

 private:
  // Aggregations see times in milliseconds, and only queries see nanoseconds.
  bool by_histogram() const { return bucket_ns_ % kMillisecond == 0; }

  Json earliest() const {
    const Json hit{{"size", 1}, {"_source", false}, {"sort", Json::array({"@timestamp"})}};
    return Json{{"top_hits", hit}}.only_if(question_.first);
  }

  Json make_buckets(int64_t from_ns, int64_t to_ns) {
    if (by_histogram()) {
      const std::string interval = fmt::format("{}ms", bucket_ns_ / kMillisecond);
      return {{"date_histogram", {{"field", "@timestamp"}, {"fixed_interval", interval}, {"min_doc_count", 1}}}};
    }
    from_ns = first_ns_ = std::max<int64_t>(from_ns, 0) / bucket_ns_ * bucket_ns_;
    Json filters;
    for (; to_ns > from_ns && to_ns - from_ns > bucket_ns_; from_ns += bucket_ns_) {
      filters.push(between(from_ns, from_ns + bucket_ns_));
    }
    return {{"filters", {{"filters", filters.push(between(from_ns, to_ns))}}}};
  }

  Detail index_;
  const Aggregation& question_;
  int64_t bucket_ns_;
  int64_t first_ns_ = 0;
  Json buckets_;
};

// Each latency class is a field of a rollup, so the total's answer holds every row.
Result<Table> tabulate_latency(Searcher& searcher, const Aggregation& question, const Filters& filters) {
  const RowSearch rows(Detail::rollups, question);
  Table table;
  DIO_TRY(searcher.run({rows.search(filters, true, false)}, [&](size_t, element reply) {
    rows.read(reply, table.total, [&](element bucket) {
      Figures figures = read_figures(bucket);
      if (!question.percentiles) figures.p50_ns = figures.p90_ns = figures.p99_ns = 0;
      return figures;
    });
    const std::vector<std::string> values = derived_values(Dimension::latency);
    for (size_t value = 0; value < values.size(); ++value) {
      Row row{.key = {values[value]}};
      rows.read(reply, row, [&](element bucket) {
        if (value == 0) return Figures{.count = read_number(bucket, "count") - read_number(bucket, "timed")};
        return Figures{.count = read_number(bucket, latency_bucket_name(value - 1))};
      });
      if (row.figures.count != 0) table.rows.push_back(std::move(row));
    }
    return Result<>();
  }));
  keep_top(table, question);
  return table;
}

// Ranking knows only an upper bound of some files' percentiles, so it keeps rows to spare.
bool ranks_by_bounds(const Aggregation& question) {
  return stats::is_percentile(question.order) && question.involves_files();
}

Aggregation widened(Aggregation question) {
  if (ranks_by_bounds(question)) question.limit += kSpareRows;
  return question;
}

}  // namespace

Result<Table> tabulate(Searcher& searcher, Detail index, const Aggregation& question) {
  DIO_ASSIGN(const Filters filters, Filters::of(question.selection));
  if (index == Detail::rollups && question.group == std::vector{Dimension::latency}) {
    return tabulate_latency(searcher, question, filters);
  }
  Table table;
  if (!question.group.empty()) {
    DIO_ASSIGN(table, rank(searcher, index, widened(question)));
  }
  // No row that was left out can be higher.
  const uint64_t bound = table.more ? value_of(table.rows.back().figures, question.order) : 0;
  const RowSearch rows(index, question);
  // A row's own path has passed the search for text already, which is slow to run again for each.
  explore::Selection of_rows = question.selection;
  if (std::ranges::count(question.group, Dimension::path) != 0) of_rows.path_contains.clear();
  std::vector<Search> searches;
  for (size_t row = 0; row < table.rows.size() && !question.is_plain_ranking(); ++row) {
    DIO_ASSIGN(Filters of_row, Filters::of(of_rows));
    for (size_t position = 0; position < question.group.size(); ++position) {
      of_row.add_value(question.group[position], table.rows[row].key[position], question.offset_step);
    }
    searches.push_back(rows.search(of_row, question.percentiles, false));
  }
  // Last, so that in a trace that grows the rows are unlikely to add up to more.
  searches.push_back(rows.search(filters, question.percentiles, question.waits));
  DIO_TRY(searcher.run(searches, [&](size_t search, element reply) {
    rows.read(reply, search + 1 == searches.size() ? table.total : table.rows[search], read_figures);
    return Result<>();
  }));
  keep_top(table, question);
  if (ranks_by_bounds(question) && table.more && value_of(table.rows.back().figures, question.order) < bound)
    table.note += "A file with a higher percentile may be missing, since many have slow renames or copies.";
  return table;
}

}  // namespace dio::elastic
