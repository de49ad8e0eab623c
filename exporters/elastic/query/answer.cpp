// Chooses between a trace's events and its rollups for a question, and says how the answer falls short.
#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "base/clock.h"
#include "base/errors.h"
#include "base/text.h"
#include "base/units.h"
#include "elastic/query/aggregate.h"

namespace dio::elastic {
namespace {

using explore::Aggregation;
using explore::Selection;
using explore::Table;
using Rolled = Storage::Rolled;

// What a question asks of the rollups.
struct Needs {
  std::string lacking;  // the first thing that they do not hold, if any
  bool processes = false;
  bool files = false;
  bool latency_rows = false;
};

// What the indexes hold of a question's time range.
struct Coverage {
  uint64_t events = 0;
  // In the range widened to whole seconds.
  uint64_t events_around = 0;
  uint64_t rolled_up = 0;
  uint64_t without_file = 0;
  uint64_t without_process = 0;
  uint64_t on_two_files = 0;
  bool outdated = false;  // some rollups follow the definitions of an earlier release
};

Needs needs_of(const Aggregation& question) {
  const Selection& selection = question.selection;
  Needs needs{.files = question.involves_files(),
              .latency_rows = question.group == std::vector{Dimension::latency} && question.order == Metric::count &&
                              !question.waits};
  std::vector<Dimension> dimensions = needs.latency_rows ? std::vector<Dimension>() : question.group;
  for (const explore::Condition& condition : selection.where) dimensions.push_back(condition.dimension);
  for (const explore::Condition& condition : selection.file) dimensions.push_back(condition.dimension);
  for (const explore::Rows& rows : selection.except)
    dimensions.insert(dimensions.end(), rows.group.begin(), rows.group.end());
  for (const Dimension dimension : dimensions) {
    const Rolled rolled = storage_of(dimension).rolled;
    needs.processes |= rolled == Rolled::with_process;
    if (rolled == Rolled::never) needs.lacking = stats::dimension_names()[static_cast<size_t>(dimension)];
  }
  if (question.offsets || selection.offset_from || selection.offset_to) needs.lacking = "offset";
  if (question.first) needs.lacking = "time";
  if (selection.waited) needs.lacking = "waits";
  if (selection.min_latency_ns != 0) needs.lacking = "latency";
  if (!selection.sequences.empty()) needs.lacking = "sequence number";
  return needs;
}

Selection in_whole_seconds(Selection selection) {
  if (selection.from_ns > 0) *selection.from_ns -= *selection.from_ns % kSecond;
  if (selection.to_ns > 0 && selection.to_ns < INT64_MAX - kSecond) {
    selection.to_ns = (*selection.to_ns + kSecond - 1) / kSecond * kSecond;
  }
  return selection;
}

Result<Coverage> survey(Searcher& searcher, const Selection& exact, const Selection& wide) {
  const Json count = metric_aggregation(Detail::rollups, Metric::count).merge(second_file_aggregations());
  const auto count_of = [&](const Json& filter) { return Json{{"filter", filter}, {"aggs", count}}; };
  const Json sums = Json(count).merge({{"files", count_of(has_field("dio.rollup.other"))},
                                       {"processes", count_of(has_term("dio.rollup.other", "processes"))},
                                       {"outdated", {{"filter", negation(has_field("dio.rollup.reads"))}}}});
  const Json seconds = between(wide.from_ns, wide.to_ns);
  Coverage held;
  DIO_TRY(searcher.run({{Detail::events, aggregating(between(exact.from_ns, exact.to_ns), {})},
                        {Detail::events, aggregating(seconds, {})},
                        {.index = Detail::rollups, .body = aggregating(seconds, sums), .optional = true}},
                       [&](size_t search, simdjson::dom::element reply) {
                         if (search < 2) {
                           (search == 0 ? held.events : held.events_around) = reply["hits"]["total"]["value"];
                         } else {
                           held.rolled_up = read_number(reply["aggregations"], "count");
                           held.on_two_files = read_number(reply["aggregations"], "second_count");
                           held.without_file = read_figures(reply["aggregations"]["files"]).count;
                           held.without_process = read_figures(reply["aggregations"]["processes"]).count;
                           held.outdated = read_number(reply["aggregations"], "outdated") != 0;
                         }
                         return Result<>();
                       }));
  return held;
}

// The part of `whole` from its call number `from` to before `to`, as if its calls were all alike.
explore::Bucket share_of(explore::Bucket whole, uint64_t from, uint64_t to) {
  const auto scale = [&, count = whole.figures.count](uint64_t& sum) {
    sum = static_cast<uint64_t>(__uint128_t{sum} * to / count - __uint128_t{sum} * from / count);
  };
  for (const auto member : stats::kSums) scale(whole.figures.*member);
  std::ranges::for_each(whole.waits.ns, scale);
  return whole;
}

// Turns a series by seconds into the question's shorter buckets. Left in one of them, a second's calls would be drawn
// as a rate many times too high.
void spread(explore::Row& row, const Aggregation& question) {
  const int64_t step = question.bucket_ns;
  std::vector<explore::Bucket> series;
  for (const explore::Bucket& whole : row.series) {
    const int64_t second = whole.from_ns;
    const int64_t first = (second + step - 1) / step;
    const int64_t end = (second + kSecond + step - 1) / step;
    const auto calls_before = [&, count = __uint128_t{whole.figures.count}](int64_t bucket) {
      return static_cast<uint64_t>(count * static_cast<uint64_t>(bucket - first) / static_cast<uint64_t>(end - first));
    };
    const int64_t last = std::min(end - 1, (*question.selection.to_ns - 1) / step);
    for (int64_t bucket = std::max(first, *question.selection.from_ns / step); bucket <= last; ++bucket) {
      explore::Bucket part = share_of(whole, calls_before(bucket), calls_before(bucket + 1));
      part.from_ns = bucket * step;
      if (part.figures.count != 0) series.push_back(part);
    }
  }
  row.series = std::move(series);
}

Result<Table> from_rollups(Searcher& searcher, const Aggregation& question) {
  Aggregation wide = question;
  wide.selection = in_whole_seconds(question.selection);
  const bool too_fine = question.bucket_ns != 0 && question.bucket_ns < kSecond;
  if (too_fine) wide.bucket_ns = kSecond;
  DIO_ASSIGN(Table table, tabulate(searcher, Detail::rollups, wide));
  if (too_fine) {
    spread(table.total, question);
    for (explore::Row& row : table.rows) spread(row, question);
  }
  return table;
}

// How an answer from the rollups would differ from one from all the events.
std::vector<std::string> shortfalls(const Aggregation& question, const Needs& needs, const Coverage& held) {
  const Selection& exact = question.selection;
  const Selection wide = in_whole_seconds(exact);
  std::vector<std::string> ways;
  const bool adds_nothing = held.events == held.events_around && held.events == held.rolled_up;
  if ((wide.from_ns != exact.from_ns || wide.to_ns != exact.to_ns) && !adds_nothing) {
    ways.emplace_back("the time range is widened to whole seconds");
  }
  if (question.bucket_ns % kSecond != 0) {
    ways.emplace_back(question.bucket_ns < kSecond ? "each second's calls are spread evenly over it"
                                                   : "each second's calls count where it begins");
  }
  if (needs.files && held.without_file != 0) {
    ways.push_back(fmt::format("the file is unknown for {}", format_count(held.without_file, "call")));
  }
  if (needs.processes && held.without_process != 0) {
    ways.push_back(fmt::format("the process is unknown for {}", format_count(held.without_process, "call")));
  }
  if (needs.files && held.on_two_files != 0) ways.emplace_back("a call on two files may count twice");
  if (held.outdated) {
    ways.emplace_back(
        "as an earlier release summed them, a call counts only for its first file, and an unfinished one has a time");
  }
  if (question.percentiles) ways.emplace_back("percentiles are within a factor of two");
  if (needs.latency_rows) ways.emplace_back("a latency class has only its count");
  return ways;
}

}  // namespace

Result<Table> answer(Searcher& searcher, const Aggregation& question, bool rollups_only) {
  const Needs needs = needs_of(question);
  if (rollups_only && !needs.lacking.empty()) return lacks_events(searcher, "each call's " + needs.lacking);
  DIO_ASSIGN(const Coverage held, survey(searcher, question.selection, in_whole_seconds(question.selection)));
  const bool events_lag = held.events_around < held.rolled_up;
  const std::string arrived = fmt::format("{} of {} from these seconds are on the backend",
                                          format_count(held.events_around), format_count(held.rolled_up, "event"));
  const std::vector<std::string> ways = shortfalls(question, needs, held);
  const bool rollups_do = ways.empty() && held.rolled_up != 0 && held.rolled_up == held.events_around;
  if (needs.lacking.empty() && (rollups_only || events_lag || rollups_do)) {
    DIO_ASSIGN(Table table, from_rollups(searcher, question));
    if (!ways.empty()) {
      table.note = fmt::format("From rollups{}: {}.", rollups_only ? "" : ", since only " + arrived, join(ways, "; "));
    }
    return table;
  }
  DIO_ASSIGN(Table table, tabulate(searcher, Detail::events, question));
  if (events_lag) table.note += fmt::format("{}Only {}.", table.note.empty() ? "" : " ", arrived);
  return table;
}

Error lacks_events(const Searcher& searcher, std::string_view what) {
  return searcher.error(fmt::format("it was exported with --es-detail rollups, which do not hold {}", what),
                        "view its trace file, or export that again without --es-detail", EINVAL);
}

}  // namespace dio::elastic
