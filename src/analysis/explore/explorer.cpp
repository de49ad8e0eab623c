#include "analysis/explore/explorer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "base/errors.h"

namespace dio::explore {
namespace {

Result<> within(size_t count, size_t max, std::string_view what) {
  if (count <= max) return {};
  return refusal(fmt::format("the query has {} {}", count, what), fmt::format("ask for at most {}", max));
}

Result<> check(const Condition& condition) {
  if (condition.dimension == Dimension::offset)
    return refusal("offset cannot be filtered by", "give offset_from and offset_to instead");
  return within(condition.values.size(), kMaxValues, "values in a condition");
}

Result<> check(const Rows& rows) {
  DIO_TRY(within(rows.group.size(), kMaxGroupDimensions, "fields in an exception"));
  for (const Dimension dimension : rows.group) DIO_TRY(check(Condition{dimension}));
  const auto fits = [&](const auto& key) { return key.size() == rows.group.size(); };
  if (rows.group.empty() || !std::ranges::all_of(rows.keys, fits)) {
    return refusal("an exception's keys do not fit its group",
                   "give at least one field, and each key a value for each");
  }
  return within(rows.keys.size(), kMaxValues, "keys in an exception");
}

}  // namespace

Error refusal(std::string context, std::string hint) {
  return {.context = std::move(context), .hint = std::move(hint), .code = EINVAL};
}

bool Rows::involves_files() const { return std::ranges::any_of(group, stats::is_of_file); }

bool Selection::involves_files() const {
  return !path_within.empty() || !path_contains.empty() || !file.empty() ||
         std::ranges::any_of(where, stats::is_of_file, &Condition::dimension) ||
         std::ranges::any_of(except, &Rows::involves_files);
}

bool Aggregation::involves_files() const {
  return selection.involves_files() || std::ranges::any_of(group, stats::is_of_file);
}

void TraceState::set_range(int64_t first_ns, int64_t last_ns) {
  // A trace whose first block is damaged has no start.
  const bool from_start = info.start_ns != 0 && health.lost[Loss::overwritten] == 0;
  if (from_start || first_ns > last_ns) first_ns = std::min(first_ns, info.start_ns);
  from_ns = std::min(first_ns, INT64_MAX - 1);
  to_ns = std::clamp(last_ns, from_ns, INT64_MAX - 1) + 1;
  if (health.ended) to_ns = std::max(to_ns, info.end_ns);
}

bool ranks_before(const Row& one, const Row& other, Metric metric) {
  const uint64_t first = value_of(one.figures, metric);
  const uint64_t second = value_of(other.figures, metric);
  return first != second ? first > second : one.key < other.key;
}

Result<> check(const Selection& selection) {
  DIO_TRY(
      within(selection.where.size() + selection.file.size() + selection.except.size(), kMaxConditions, "conditions"));
  DIO_TRY(within(selection.sequences.size(), kMaxValues, "sequence numbers"));
  for (const Condition& condition : selection.where) DIO_TRY(check(condition));
  for (const Rows& rows : selection.except) DIO_TRY(check(rows));
  for (const Condition& condition : selection.file) {
    DIO_TRY(check(condition));
    if (!stats::is_of_file(condition.dimension))
      return refusal("'file' has a field that is not a file's", "give path, tag, type or filesystem");
  }
  if (selection.from_ns && selection.to_ns && *selection.from_ns >= *selection.to_ns) {
    return refusal("the time range is empty", "let it end after it begins");
  }
  return {};
}

Result<> check(const Aggregation& aggregation) {
  const Selection& selection = aggregation.selection;
  DIO_TRY(check(selection));
  DIO_TRY(within(aggregation.group.size(), kMaxGroupDimensions, "fields to group by"));
  DIO_TRY(within(aggregation.limit, kMaxRows, "rows"));
  if (aggregation.limit == 0 || aggregation.offset_step == 0 || aggregation.bucket_ns < 0) {
    return refusal("the query's limit, offset_step or bucket_ns is too low", "give a number over 0");
  }
  if (stats::is_percentile(aggregation.order) && !aggregation.percentiles)
    return refusal("the query ranks by a percentile, and asks for none", "set percentiles to true");
  if (aggregation.path_depth != 0 && !aggregation.is_plain_ranking())
    return refusal("path_depth gives only sums", "leave out bucket_ns, percentiles and first");
  if (aggregation.bucket_ns == 0) return {};
  if (!selection.from_ns || !selection.to_ns) return refusal("a series has no time range", "give from and to");
  const uint64_t span = static_cast<uint64_t>(*selection.to_ns) - static_cast<uint64_t>(*selection.from_ns);
  const uint64_t buckets = (span - 1) / static_cast<uint64_t>(aggregation.bucket_ns) + 1;
  DIO_TRY(within(buckets, kMaxBuckets, "time buckets"));
  return within(buckets * (aggregation.group.empty() ? 1 : aggregation.limit), kMaxCells, "rows times buckets");
}

Result<> check(const EventPage& page) {
  DIO_TRY(check(page.selection));
  if (page.limit == 0) return refusal("the query's limit is too low", "give a number over 0");
  return within(page.limit, kMaxPageEvents, "events in a page");
}

}  // namespace dio::explore
