#include "analysis/explore/file/grouper.h"

#include <algorithm>

namespace dio::explore {
namespace {

constexpr size_t kLookAhead = 16;
constexpr uint32_t kUnknown = KeyIndex::kNowhere - 1;
constexpr uint64_t kNoOffset = 0x9e3779b97f4a7c15;  // as far from any real offset's code as another hash is

// Offsets are signed, as in the event document. This is the distance from 0 of the multiple at or below one.
uint64_t rounded_magnitude(uint64_t offset, uint64_t step) {
  return offset <= INT64_MAX ? offset / step * step : (~offset / step + 1) * step;
}

}  // namespace

Grouper::Grouper(const Aggregation& aggregation) : fields_(aggregation.group), offset_step_(aggregation.offset_step) {
  if (fields_.empty()) only_ = kKind;
  for (uint64_t position = 0; const Field field : fields_) {
    if (field == Field::offset) {
      by_offset_ = true;
    } else {
      const Place place = place_of(field);
      parts_[place.dimension].push_back({place.index, mix(++position)});
      if (parts_[place.dimension].size() == fields_.size()) only_ = place.dimension;
    }
  }
}

uint64_t Grouper::key_of(Dimension dimension, Entry entry) const {
  uint64_t key = 0;
  for (const Part& part : parts_[dimension]) key += mix(entry[part.index].code + part.salt);
  return key;
}

void Grouper::find_keys(const Columns& columns, Picks picks) {
  keys_.assign(picks.size(), 0);
  for (const Dimension dimension : {kKind, kThread, kFile}) {
    if (parts_[dimension].empty()) continue;
    entry_keys_.clear();
    for (const Entry entry : columns.entries[dimension]) entry_keys_.push_back(key_of(dimension, entry));
    const Column::View ids = columns.ids[dimension].view();
    for (size_t at = 0; at < picks.size(); ++at) keys_[at] += entry_keys_[ids[picks[at]]];
  }
  if (!by_offset_) return;
  for (size_t at = 0; at < picks.size(); ++at) {
    const uint64_t offset = columns.offset[picks[at]];
    const uint64_t code = mix(mix(rounded_magnitude(offset, offset_step_)) + (offset >> 63));
    keys_[at] += columns.traits[columns.ids[kKind][picks[at]]].has_offset ? code : kNoOffset;
  }
}

std::span<const uint32_t> Grouper::places(const Columns& columns, Picks picks, const KeyIndex& index,
                                          const std::function<uint32_t(uint64_t, size_t)>& place_new) {
  places_.resize(picks.size());
  uint32_t* const places = places_.data();
  const auto place = [&](uint64_t key, size_t event) {
    const uint32_t found = index.find(key);
    return found != KeyIndex::kNowhere ? found : place_new(key, event);
  };
  // With few entries, each is looked up once. With many, each has few events, and it pays more to look ahead.
  if (only_ && columns.entries[*only_].size() < picks.size() / 8) {
    const std::vector<Entry>& entries = columns.entries[*only_];
    const Column::View ids = columns.ids[*only_].view();
    entry_places_.assign(entries.size(), kUnknown);
    uint32_t* const known = entry_places_.data();
    for (size_t at = 0; at < picks.size(); ++at) {
      const uint64_t id = ids[picks[at]];
      if (known[id] == kUnknown) [[unlikely]]
        known[id] = place(key_of(*only_, entries[id]), picks[at]);
      places[at] = known[id];
    }
    return places_;
  }
  find_keys(columns, picks);
  for (size_t at = 0; at < picks.size(); ++at) {
    index.prefetch(keys_[std::min(at + kLookAhead, picks.size() - 1)]);
    places[at] = place(keys_[at], picks[at]);
  }
  return places_;
}

std::string_view Grouper::text(const Columns& columns, size_t event, size_t position) {
  if (fields_[position] != Field::offset) {
    const Place place = place_of(fields_[position]);
    return columns.entry(place.dimension, event)[place.index].text;
  }
  if (!columns.traits[columns.ids[kKind][event]].has_offset) return {};
  const uint64_t offset = columns.offset[event];
  offset_text_ = offset <= INT64_MAX ? "" : "-";
  return offset_text_ += std::to_string(rounded_magnitude(offset, offset_step_));
}

}  // namespace dio::explore
