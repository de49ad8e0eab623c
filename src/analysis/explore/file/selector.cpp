#include "analysis/explore/file/selector.h"

#include <algorithm>

#include "model/paths.h"

namespace dio::explore {

Selector::Test::Test(const Condition& condition)
    : index(locate(condition.dimension).index), negated(condition.negated) {
  for (const std::string& value : condition.values) hashes.push_back(hash_of(value));
  std::ranges::sort(hashes);
}

bool Selector::Test::holds(Entry entry) const {
  const uint64_t hash = entry[index].hash;
  return (hashes.size() == 1 ? hash == hashes[0] : std::ranges::binary_search(hashes, hash)) != negated;
}

Selector::Selector(const Selection& selection, bool involves_files)
    : selection_(selection),
      involves_files_(involves_files),
      file_tests_(selection.file.begin(), selection.file.end()) {
  std::ranges::sort(selection_.sequences);
  for (const Condition& condition : selection.where) tests_[locate(condition.dimension).scope].emplace_back(condition);
  for (const Rows& rows : selection.except) {
    Exception& exception = exceptions_.emplace_back();
    std::ranges::transform(rows.group, std::back_inserter(exception.group), locate);
    for (const auto& values : rows.keys) {
      uint64_t key = 0;
      for (const std::string& value : values) key = mix(key) + hash_of(value);
      exception.keys.insert(key);
    }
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

void Selector::keep_in_time(const PackedBlock& block) {
  const int64_t first = selection_.from_ns.value_or(INT64_MIN);
  const int64_t last = selection_.to_ns ? *selection_.to_ns - 1 : INT64_MAX;
  const auto earliest = static_cast<int64_t>(block.time.min());
  const auto latest = static_cast<int64_t>(block.time.max());
  // An array is unsigned, so these two are out of order for a block with times on both sides of the epoch.
  if (earliest >= first && latest <= last && earliest <= latest) return;
  const PackedArray::View durations = block.duration.view();
  keep_if([=, times = block.time.view(), overlapping = selection_.overlapping](size_t index) {
    const auto time = static_cast<int64_t>(times[index]);
    return time <= last && (overlapping ? reaches(time, durations[index], first) : time >= first);
  });
}

void Selector::keep_by_numbers(const PackedBlock& block) {
  if (const uint64_t min = selection_.min_latency_ns; min != 0) {
    if (block.duration.max() < min) picks_ = {};
    keep_if([=, durations = block.duration.view()](size_t index) { return durations[index] >= min; });
  }
  if (const auto& wanted = selection_.sequences; !wanted.empty()) {
    keep_if([&](size_t index) { return std::ranges::binary_search(wanted, block.sequence(index)); });
  }
  if (selection_.offset_from || selection_.offset_to) {
    keep_if([&](size_t index) {
      const auto offset = static_cast<int64_t>(block.offset[index]);
      return block.kind(index).has_offset && offset >= selection_.offset_from &&
             (!selection_.offset_to || offset < selection_.offset_to);
    });
  }
  if (selection_.waited) {
    keep_if([&, next = block.waits.begin()](size_t index) mutable {
      while (next != block.waits.end() && (next->event < index || next->reason != selection_.waited)) ++next;
      return next != block.waits.end() && next->event == index;
    });
  }
}

// Fills `passes_`. False if the selection says nothing of this scope.
bool Selector::judge(Scope scope, std::span<const Entry> entries) {
  const std::string_view tree = selection_.path_within;
  const std::string_view part = selection_.path_contains;
  const bool by_text = scope == kFile && !(tree.empty() && part.empty());
  const bool by_any = scope == kFile && !file_tests_.empty();
  if (tests_[scope].empty() && !by_text && !by_any) return false;
  passes_.assign(entries.size(), 1);
  const auto require = [&](auto holds) {
    for (uint8_t* passes = passes_.data(); const Entry entry : entries) *passes++ &= holds(entry) ? 1 : 0;
  };
  for (const Test& test : tests_[scope]) require([&](Entry entry) { return test.holds(entry); });
  if (by_any) {
    require([&](Entry entry) {
      return std::ranges::any_of(file_tests_, [&](const Test& test) { return test.holds(entry); });
    });
  }
  if (by_text) {
    require([&, index = locate(Dimension::path).index](Entry entry) {
      const std::string_view path = entry[index].text;
      return (tree.empty() || is_within(path, tree)) && path.find(part) != std::string_view::npos;
    });
  }
  return true;
}

bool Selector::is_excepted(const PackedBlock& block, size_t event, uint64_t file) const {
  return std::ranges::any_of(exceptions_, [&](const Exception& exception) {
    uint64_t key = 0;
    for (const auto [scope, index] : exception.group)
      key = mix(key) + block.entries[scope][scope == kFile ? file : block.ids[scope][event]][index].hash;
    return exception.keys.contains(key);
  });
}

void Selector::take_two_file_calls(const PackedBlock& block, bool judged) {
  keep_if([&, seconds = block.second_file.view()](uint32_t event) {
    if (seconds[event] == 0) return true;
    const auto if_selected = [&](uint64_t id) {
      return (!judged || passes_[id] != 0) && !is_excepted(block, event, id) ? std::optional(id) : std::nullopt;
    };
    const TwoFileCall call{event, if_selected(block.ids[kFile][event]), if_selected(seconds[event] - 1)};
    if (call.first || call.second) two_file_calls.push_back(call);
    return false;
  });
}

Picks Selector::pick(const PackedBlock& block) {
  while (all_.size() < block.size) all_.push_back(static_cast<uint32_t>(all_.size()));
  kept_.resize(all_.size());
  two_file_calls.clear();
  picks_ = Picks(all_).first(block.size);

  if (selection_.to_ns && *selection_.to_ns <= selection_.from_ns.value_or(INT64_MIN)) return {};
  keep_in_time(block);
  keep_by_numbers(block);
  for (const Scope scope : {kKind, kThread, kFile}) {
    if (picks_.empty()) break;
    const bool judged = judge(scope, block.entries[scope]);
    if (scope == kFile && involves_files_ && block.second_file.max() != 0) take_two_file_calls(block, judged);
    if (!judged) continue;
    const PackedArray& used = block.ids[scope];
    const auto verdicts = std::span(passes_).subspan(used.min(), used.max() - used.min() + 1);
    if (std::ranges::find(verdicts, 1) == verdicts.end()) return {};
    if (std::ranges::find(verdicts, 0) == verdicts.end()) continue;
    keep_if([passes = passes_.data(), ids = used.view()](size_t index) { return passes[ids[index]] != 0; });
  }
  if (!exceptions_.empty()) keep_if([&](size_t index) { return !is_excepted(block, index, block.ids[kFile][index]); });
  return picks_;
}

}  // namespace dio::explore
