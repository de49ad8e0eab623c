#include "capture/decoder.h"

#include <cstring>

#include "capture/containers/watcher.h"
#include "model/sample_fields.h"
#include "store/bytes.h"

namespace dio::capture {
namespace {

// An entry whose description was refused holds none, so that no later record is read against it.
template <class Entry>
Entry* refuse(Entry& entry) {
  entry.description.reset();
  return nullptr;
}

template <class Entry>
Entry* entry_for(std::vector<Entry>& table, uint16_t slot, std::string_view part, size_t which = 0) {
  const size_t uncached = table.size() - 2;
  if (slot == DIO_UNCACHED ? part.empty() : slot >= uncached) return nullptr;
  Entry& entry = table[slot == DIO_UNCACHED ? uncached + which : slot];
  if (part.empty()) return entry.description ? &entry : nullptr;
  if (!entry.description) entry.description = std::make_unique<typename decltype(entry.description)::element_type>();
  entry.block_number = 0;
  return &entry;
}

}  // namespace

RingDecoder::RingDecoder(const Privacy& privacy, const Filter& filter, const DecoderHooks& hooks)
    : mask_secrets_(privacy.mask_secrets),
      threads_(DIO_THREAD_SLOTS + 2),
      files_(DIO_FILE_SLOTS + 2),
      path_filter_{.paths = filter.paths, .excluded_paths = filter.excluded_paths},
      arguments_(privacy),
      waits_(hooks.name_stack),
      on_filesystem_(hooks.on_filesystem),
      containers_(hooks.containers) {
  for (const CallSpec& call : calls()) {
    // Of the process events only fork has a result: the new process.
    const bool has_result = call.source != Source::process || call.action == Action::fork;
    shapes_.push_back(
        {.call = &call,
         .flags = (has_result ? Event::kHasResult : 0U) | (call.position_of(Role::fd) >= 0 ? Event::kHasFd : 0U),
         .result_is_fd = call.has(kOpens) && has_result,
         .size_mask = call.position_of(Role::int_size) >= 0 ? UINT32_MAX : UINT64_MAX});
  }
}

RingDecoder::Entry<ThreadDescription>* RingDecoder::thread_entry(uint16_t slot, std::string_view part) {
  auto* entry = entry_for(threads_, slot, part);
  if (entry == nullptr || part.empty()) return entry;
  if (!entry->description->set(part, mask_secrets_)) return refuse(*entry);
  entry->description->name_container(containers_);
  return entry;
}

RingDecoder::Entry<FileDescription>* RingDecoder::file_entry(uint16_t slot, std::string_view part, size_t which) {
  auto* entry = entry_for(files_, slot, part, which);
  if (entry == nullptr || part.empty()) return entry;
  if (!entry->description->set(part)) return refuse(*entry);
  // Only a real device number leads to a disk. The kernel side finds the disks of the others.
  const File& file = entry->description->file();
  const Device device{file.device_major, file.device_minor};
  if (device.major != 0 && on_filesystem_ && filesystems_.insert(device).second) on_filesystem_(device);
  return entry;
}

inline uint32_t RingDecoder::index_in_block(Entry<ThreadDescription>& entry, store::BlockBuilder& block) const {
  if (std::exchange(entry.block_number, block_number_) != block_number_) {
    entry.description->name_container(containers_);
    entry.index = block.intern(entry.description->thread());
  }
  return entry.index;
}

inline uint32_t RingDecoder::index_in_block(Entry<FileDescription>& entry, store::BlockBuilder& block) const {
  if (std::exchange(entry.block_number, block_number_) != block_number_)
    entry.index = block.intern(entry.description->file());
  return entry.index;
}

inline void RingDecoder::read_head(const Unaligned& record, int64_t clock_offset_ns) {
  const Shape& shape = shapes_[record.head.call];
  const auto carry = [&](dio_record_flag from, Event::Flag to) { return (record.head.flags & from) != 0 ? to : 0U; };
  event_.flags = shape.flags | (Event::kHasDuration ^ carry(DIO_NO_ENTRY, Event::kHasDuration)) |
                 carry(DIO_HAS_SIZE, Event::kHasSize) | carry(DIO_HAS_OFFSET, Event::kHasOffset) |
                 carry(DIO_OFFSET_UNCERTAIN, Event::kOffsetUncertain) | carry(DIO_HAS_DISK_READ, Event::kHasDiskRead);
  constexpr uint16_t kRare = DIO_UNFINISHED | DIO_UNSEEN | DIO_NOT_RUN | DIO_DURATION_UNCERTAIN | DIO_MORE;
  if ((record.head.flags & kRare) != 0) [[unlikely]] {
    event_.flags |= carry(DIO_UNFINISHED, Event::kUnfinished) | carry(DIO_UNSEEN, Event::kCompletionUnseen) |
                    carry(DIO_NOT_RUN, Event::kNotRun) | carry(DIO_DURATION_UNCERTAIN, Event::kDurationUncertain) |
                    carry(DIO_MORE, Event::kMoreCompletions);
    if ((record.head.flags & (DIO_UNFINISHED | DIO_UNSEEN | DIO_NO_RESULT)) != 0) event_.flags &= ~Event::kHasResult;
    event_.flags &= ~carry(DIO_UNSEEN, Event::kHasDuration);
    if (event_.has(Event::kUnfinished) && (record.head.flags & DIO_NO_ENTRY) != 0)
      event_.flags |= Event::kHasDuration | Event::kBeganEarlier;
  }
  event_.call = shape.call;
  event_.time_ns = static_cast<int64_t>(record.head.time_ns + static_cast<uint64_t>(clock_offset_ns));
  event_.duration_ns = record.head.duration_ns;
  event_.ret = record.head.ret;
  event_.size = record.head.size & shape.size_mask;
  event_.offset = record.head.offset;
  event_.disk_read_bytes = record.head.disk_read_bytes;
  event_.fd = record.head.fd;
  event_.cpu = record.head.cpu;
  event_.args = {};
  if (shape.result_is_fd && event_.has(Event::kHasResult) && record.head.ret >= 0) {
    event_.flags |= Event::kHasFd;
    event_.fd = static_cast<int32_t>(record.head.ret);
  }
}

inline bool RingDecoder::kernel_passes_more() const {
  return containers_ != nullptr && containers_->has_widened_paths().load(std::memory_order_relaxed);
}

bool RingDecoder::add(std::string_view record, int64_t clock_offset_ns, store::BlockBuilder& block) {
  static_assert(sizeof(dio_record) == 64);
  if (record.size() < sizeof(Unaligned)) return false;
  const auto& unaligned = *reinterpret_cast<const Unaligned*>(record.data());
  const bool is_brief = unaligned.head.type == DIO_RECORD_BRIEF && record.size() == sizeof unaligned;
  if (!is_brief && unaligned.head.type != DIO_RECORD_LONG)
    return unaligned.head.type == DIO_RECORD_TIMES && add_times(record, clock_offset_ns);
  if (unaligned.head.call >= shapes_.size()) return false;
  read_head(unaligned, clock_offset_ns);
  if (!is_brief) return add_long(record, block);

  auto* thread = entry_for(threads_, unaligned.head.thread, {});
  auto* file = entry_for(files_, unaligned.head.file, {});
  if (thread == nullptr || file == nullptr) return false;
  if (kernel_passes_more()) [[unlikely]] {
    event_.thread = &thread->description->thread();
    event_.file = &file->description->file();
    event_.file2 = nullptr;
    if (!path_filter_.matches(event_)) return true;
  }
  block.add(event_, {.thread = index_in_block(*thread, block), .file = index_in_block(*file, block)});
  return true;
}

bool RingDecoder::add_times(std::string_view record, int64_t clock_offset_ns) {
  dio_times_record raw;
  ThreadDescription description;
  if (record.size() != sizeof raw || !description.set(record.substr(offsetof(dio_times_record, thread)), mask_secrets_))
    return false;
  std::memcpy(&raw, record.data(), sizeof raw);
  Sample& sample = samples_.emplace_back(
      Sample{.time_ns = static_cast<int64_t>(raw.time_ns + static_cast<uint64_t>(clock_offset_ns)),
             .duration_ns = raw.duration_ns});
  set_thread(sample, description.thread());
  constexpr std::array<uint64_t Sample::*, DIO_TIMES> kTimes = {
      &Sample::runnable_ns, &Sample::cpu_limit_ns, &Sample::storage_ns, &Sample::completion_ns, &Sample::asleep_ns};
  sample.running_ns = raw.duration_ns;
  for (size_t kind = 0; kind < kTimes.size(); ++kind) {
    sample.*kTimes[kind] = std::min<uint64_t>(raw.times[kind], sample.running_ns);
    sample.running_ns -= sample.*kTimes[kind];
  }
  return true;
}

const File& RingDecoder::name_file(const dio_long_record& record, size_t which, const File* directory,
                                   std::string_view given) {
  FileDescription& named = named_[which];
  named.set_named(directory, given.substr(std::min<size_t>(record.name_starts[which], given.size())));
  const uint8_t lookup = record.lookups[which];
  if (lookup == 0 || named.file().path_truncated) return named.file();
  // What holds up a call that has not returned could hold up this thread too.
  const auto resolved = event_.has(Event::kUnfinished)
                            ? std::nullopt
                            : links_.resolve(named.file().path, {.thread = *event_.thread,
                                                                 .root_mount = record.root_mount,
                                                                 .root_inode = record.root_inode,
                                                                 .has_link = (lookup & DIO_LINK_UNREADABLE) != 0,
                                                                 .follows_last = (lookup & DIO_FOLLOW_LAST) != 0});
  if (resolved) {
    named.set_named(nullptr, *resolved);
  } else {
    event_.flags |= Event::kPathUnresolved;
  }
  return named.file();
}

bool RingDecoder::add_long(std::string_view record, store::BlockBuilder& block) {
  dio_long_record fixed;
  if (record.size() < sizeof fixed) return false;
  std::memcpy(&fixed, record.data(), sizeof fixed);
  store::ByteReader rest(record.substr(sizeof fixed));
  std::array<std::string_view, DIO_PARTS> parts;
  for (size_t part = 0; part < parts.size(); ++part) parts[part] = rest.raw(fixed.part_sizes[part]);
  if (!rest.ok()) return false;

  auto* thread = thread_entry(fixed.head.thread, parts[DIO_PART_THREAD]);
  if (thread == nullptr) return false;
  event_.thread = &thread->description->thread();

  // A block may hold no file that none of its events has, so nothing is interned until the event is sure to be added.
  std::array<Entry<FileDescription>*, 2> entries{};
  std::array<const File*, 2> files{};
  bool filtered_in_kernel = !kernel_passes_more();
  for (size_t which = 0; which < 2; ++which) {
    const uint16_t slot = which == 0 ? fixed.head.file : fixed.file2;
    if (slot != DIO_NO_FILE) {
      entries[which] = file_entry(slot, parts[DIO_PART_FILE + which], which);
      if (entries[which] == nullptr) return false;
      files[which] = &entries[which]->description->file();
    }
    if ((fixed.head.flags & DIO_NAMED << which) == 0) continue;
    files[which] = &name_file(fixed, which, files[which], without_nul(parts[DIO_PART_TEXT + which]));
    entries[which] = nullptr;
    filtered_in_kernel = filtered_in_kernel && fixed.lookups[which] == 0;
  }
  arguments_.decode(spec_of(*event_.call), fixed, {parts[DIO_PART_TEXT], parts[DIO_PART_TEXT2]}, event_);
  event_.file = files[0];
  event_.file2 = files[1];
  if (!filtered_in_kernel && fixed.forced == 0 && !path_filter_.matches(event_)) return true;
  if (event_.call->source == Source::fault && fixed.args[1] != 0) event_.flags |= Event::kWriteFault;
  waits_.decode(fixed, parts[DIO_PART_WAITS], event_);

  const auto file_index = [&](size_t which) {
    if (entries[which] != nullptr) return index_in_block(*entries[which], block);
    return files[which] != nullptr ? block.intern(*files[which]) : 0;
  };
  if (fixed.stack.weight != 0) stacks_.push_back({block.size(), fixed.stack});
  block.add(event_, {.thread = index_in_block(*thread, block), .file = file_index(0), .file2 = file_index(1)});
  return true;
}

}  // namespace dio::capture
