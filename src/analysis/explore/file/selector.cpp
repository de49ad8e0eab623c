#include "analysis/explore/file/selector.h"

#include <algorithm>

#include "model/paths.h"

namespace dio::explore {

Selector::Selector(const Selection& selection) : selection_(selection) {
  std::ranges::sort(selection_.sequences);
  for (const Condition& condition : selection.where) {
    const Place place = place_of(condition.field);
    Test& test = tests_[place.dimension].emplace_back(Test{place.index, {}, condition.negated});
    for (const std::string& value : condition.values) test.codes.push_back(code_of(value));
    std::ranges::sort(test.codes);
  }
}

template <class Predicate>
void Selector::keep_if(Predicate keeps) {
  uint32_t* out = kept_.data();
  for (const uint32_t index : picks_) {
    *out = index;
    out += keeps(index) ? 1 : 0;
  }
  picks_ = {kept_.data(), out};
}

// Fills `passes_`. False if the selection says nothing of this dimension.
bool Selector::judge(Dimension dimension, std::span<const Entry> entries) {
  const std::string_view tree = selection_.path_within;
  const std::string_view part = selection_.path_contains;
  const bool by_text = dimension == kFile && !(tree.empty() && part.empty());
  if (tests_[dimension].empty() && !by_text) return false;
  passes_.assign(entries.size(), 1);
  const auto require = [&](size_t index, auto holds) {
    for (uint8_t* passes = passes_.data(); const Entry entry : entries) *passes++ &= holds(entry[index]) ? 1 : 0;
  };
  for (const Test& test : tests_[dimension]) {
    const bool negated = test.negated;
    if (test.codes.size() == 1) {
      require(test.index, [=, code = test.codes[0]](const Value& value) { return (value.code == code) != negated; });
    } else {
      require(test.index,
              [&](const Value& value) { return std::ranges::binary_search(test.codes, value.code) != negated; });
    }
  }
  if (by_text) {
    require(place_of(Field::path).index, [&](const Value& path) {
      return (tree.empty() || is_within(path.text, tree)) && path.text.find(part) != std::string_view::npos;
    });
  }
  return true;
}

Picks Selector::pick(const Columns& columns) {
  while (all_.size() < columns.size) all_.push_back(static_cast<uint32_t>(all_.size()));
  kept_.resize(all_.size());
  picks_ = Picks(all_).first(columns.size);

  const int64_t first = selection_.from_ns.value_or(INT64_MIN);
  if (selection_.to_ns && *selection_.to_ns <= first) return {};
  const int64_t last = selection_.to_ns ? *selection_.to_ns - 1 : INT64_MAX;
  const auto earliest = static_cast<int64_t>(columns.time.least());
  const auto latest = static_cast<int64_t>(columns.time.greatest());
  // A column is unsigned, so these two are out of order for a block with times on both sides of the epoch.
  if (earliest < first || latest > last || earliest > latest) {
    keep_if([=, times = columns.time.view()](size_t index) {
      const auto time = static_cast<int64_t>(times[index]);
      return time >= first && time <= last;
    });
  }
  if (const uint64_t least = selection_.min_latency_ns; least != 0) {
    if (columns.duration.greatest() < least) return {};
    keep_if([=, durations = columns.duration.view()](size_t index) { return durations[index] >= least; });
  }
  if (const auto& wanted = selection_.sequences; !wanted.empty()) {
    keep_if([&](size_t index) { return std::ranges::binary_search(wanted, columns.sequence(index)); });
  }
  for (const Dimension dimension : {kKind, kThread, kFile}) {
    if (picks_.empty() || !judge(dimension, columns.entries[dimension])) continue;
    const Column& used = columns.ids[dimension];
    const auto verdicts = std::span(passes_).subspan(used.least(), used.greatest() - used.least() + 1);
    if (std::ranges::find(verdicts, 1) == verdicts.end()) return {};
    if (std::ranges::find(verdicts, 0) == verdicts.end()) continue;
    keep_if([passes = passes_.data(), ids = used.view()](size_t index) { return passes[ids[index]] != 0; });
  }
  return picks_;
}

}  // namespace dio::explore
