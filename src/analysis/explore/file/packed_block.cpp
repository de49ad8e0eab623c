#include "analysis/explore/file/packed_block.h"

#include <xxhash.h>

#include <algorithm>

namespace dio::explore {
namespace {

constexpr size_t kMinEventsForEntry = 32;

size_t first_of(size_t scope) { return static_cast<size_t>(stats::kScopeBounds[scope]); }

std::vector<uint64_t> thread_keys(std::span<const Thread> threads) {
  std::vector<uint64_t> keys;
  for (const Thread& thread : threads) {
    uint64_t& key = keys.emplace_back(uint64_t{thread.pid} << 32 | thread.tid);
    for (const auto text : {thread.process_name, thread.title, thread.name, thread.container_id}) {
      key = mix(key) + hash_of(text);
    }
  }
  return keys;
}

uint64_t file_key(const File& file) {
  const uint64_t filesystem = file.filesystem.empty() ? 0 : hash_of(file.filesystem);
  return hash_of(stats::file_name(&file)) + mix(file.tag + mix(filesystem + static_cast<uint64_t>(file.type)));
}

void add_waits(std::vector<PackedBlock::Waited>& all, uint32_t event, const Waits& waits) {
  for (const WaitReason& reason : kWaitReasons) {
    if (waits[reason.id] != 0) all.push_back({event, reason.id, waits[reason.id]});
  }
}

PackedBlock::EntrySums sum_entries(const PackedBlock& block, Scope scope) {
  const PackedArray::View ids = block.ids[scope].view();
  const bool skips_some = scope == kFile && block.second_file.max() != 0;
  PackedBlock::EntrySums used;
  if (const auto& by_kind = block.sums[kKind]; ids.width == 0 && by_kind.events != 0 && !skips_some) {
    used = {block.size, {0}, {Figures{}}};
    for (const Figures& figures : by_kind.figures) used.figures[0].merge(figures);
    return used;
  }
  const size_t entries = block.entries[scope].size();
  if (entries > block.size / kMinEventsForEntry) return used;
  std::vector<Figures> figures(entries);
  std::vector<uint32_t> examples(entries);
  const Adder adder(block, true);
  for (uint32_t event = 0; event < block.size; ++event) {
    if (skips_some && block.second_file[event] != 0) continue;
    const uint64_t id = ids[event];
    adder.add(figures[id], event);
    examples[id] = event;
  }
  for (size_t id = 0; id < entries; ++id) {
    if (figures[id].count == 0) continue;
    used.events += figures[id].count;
    used.examples.push_back(examples[id]);
    used.figures.push_back(figures[id]);
  }
  return used;
}

}  // namespace

uint64_t hash_of(std::string_view text) { return XXH3_64bits(text.data(), text.size()); }

Location locate(Dimension dimension) {
  Scope scope = kFile;
  while (dimension < stats::kScopeBounds[scope]) scope = static_cast<Scope>(scope - 1);
  return {scope, static_cast<size_t>(dimension) - first_of(scope)};
}

std::vector<Entry> Dictionary::intern(Scope scope, std::span<const uint64_t> keys,
                                      const std::function<Event(size_t)>& example) {
  std::vector<Entry> found(keys.size());
  const std::scoped_lock lock(mutex_);
  for (size_t index = 0; index < keys.size(); ++index) {
    Entry& entry = entries_[scope][keys[index]];
    if (entry == nullptr) entry = make_entry(scope, example(index));
    found[index] = entry;
  }
  return found;
}

Entry Dictionary::make_entry(Scope scope, const Event& example) {
  std::pmr::polymorphic_allocator<> allocator(&memory_);
  const size_t count = first_of(scope + 1U) - first_of(scope);
  auto* const values = allocator.allocate_object<Value>(count);
  size_t bytes = count * sizeof(Value) + kBytesForKey;
  for (size_t index = 0; index < count; ++index) {
    const std::string_view text = stats::value_of(static_cast<Dimension>(first_of(scope) + index), example, scratch_);
    char* const copy = text.empty() ? nullptr : allocator.allocate_object<char>(text.size());
    std::ranges::copy(text, copy);
    std::construct_at(values + index, Value{hash_of(text), {copy, text.size()}});
    bytes += text.size();
  }
  bytes_ += bytes;
  used_ += bytes;
  return values;
}

PackedArray::PackedArray(std::span<const uint64_t> numbers) {
  uint64_t min = UINT64_MAX;
  uint64_t max = 0;
  for (const uint64_t number : numbers) {
    min = std::min(min, number);
    max = std::max(max, number);
  }
  const size_t width = (static_cast<size_t>(std::bit_width(max - min)) + 7) / 8;
  // Every load and store is of eight bytes, so the last needs room after it.
  bytes_ = numbers.size() * width + sizeof(uint64_t);
  data_ = std::make_unique<char[]>(bytes_);
  max_ = max;
  view_ = {data_.get(), width, width == 8 ? UINT64_MAX : (uint64_t{1} << 8 * width) - 1, min};
  if (width == 0) return;
  for (char* out = data_.get(); const uint64_t number : numbers) {
    const uint64_t distance = number - min;
    std::memcpy(out, &distance, sizeof distance);
    out += width;
  }
}

PackedBlock::PackedBlock(const Block& block, std::shared_ptr<Dictionary> names)
    : size(block.events().size()), dictionary(std::move(names)) {
  const std::array arrays = {&ids[kKind], &ids[kThread], &ids[kFile], &second_file, &time,
                             &duration,   &moved,        &disk_read,  &offset,      &sequence_less_index};
  // The arrays lie a cache line out of step, or those of a full block would compete for one set of the cache.
  const size_t stride = size + 8;
  const auto numbers = std::make_unique_for_overwrite<uint64_t[]>(arrays.size() * stride);
  const Thread* const threads = block.threads().data();
  const File* const files = block.files().data();
  const auto id_of = [&](const File* file) { return file != nullptr ? static_cast<uint64_t>(file - files) + 1 : 0; };
  HashMap<uint64_t, size_t> kind_ids;
  std::vector<uint64_t> keys;
  std::vector<const Event*> examples;
  for (size_t index = 0; const Event& event : block.events()) {
    const auto [kind, fresh] = kind_ids.try_emplace(stats::kind_key(event), kinds.size());
    if (fresh) {
      keys.push_back(mix(kind->first));
      examples.push_back(&event);
      kinds.push_back({stats::outcome_of(event), event.has(Event::kHasDuration), event.has(Event::kHasOffset)});
    }
    if (has_waits(event)) add_waits(waits, static_cast<uint32_t>(index), waits_of(event));
    uint64_t* const out = &numbers[index];
    out[0] = kind->second;
    out[stride] = static_cast<uint64_t>(event.thread - threads);
    out[2 * stride] = id_of(event.file);
    out[3 * stride] = stats::has_two_files(event) ? id_of(event.file2) + 1 : 0;
    out[4 * stride] = static_cast<uint64_t>(event.time_ns);
    out[5 * stride] = event.duration_ns;
    out[6 * stride] = event.bytes();
    out[7 * stride] = event.disk_read_bytes;
    out[8 * stride] = event.offset;
    out[9 * stride] = event.sequence - index++;
  }
  for (size_t index = 0; index < arrays.size(); ++index) *arrays[index] = PackedArray({&numbers[index * stride], size});
  waits.shrink_to_fit();

  entries[kKind] = dictionary->intern(kKind, keys, [&](size_t id) { return *examples[id]; });
  keys = thread_keys(block.threads());
  entries[kThread] = dictionary->intern(kThread, keys, [&](size_t id) { return Event{.thread = threads + id}; });
  keys = {file_key({})};
  std::ranges::transform(block.files(), std::back_inserter(keys), file_key);
  entries[kFile] =
      dictionary->intern(kFile, keys, [&](size_t id) { return Event{.file = id == 0 ? nullptr : &files[id - 1]}; });
  for (const Scope scope : {kKind, kThread, kFile}) sums[scope] = sum_entries(*this, scope);
}

size_t PackedBlock::bytes() const {
  size_t sum = sizeof *this + kinds.capacity() * sizeof(Kind) + waits.capacity() * sizeof(Waited);
  for (const PackedArray* array : {&second_file, &time, &duration, &moved, &disk_read, &offset, &sequence_less_index}) {
    sum += array->bytes();
  }
  for (size_t scope = 0; scope < kScopes; ++scope) {
    sum += ids[scope].bytes() + entries[scope].size() * sizeof(void*);
    sum += sums[scope].figures.capacity() * (sizeof(Figures) + sizeof(uint32_t));
  }
  return sum;
}

}  // namespace dio::explore
