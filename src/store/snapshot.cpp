#include "store/snapshot.h"

#include <set>

#include "base/clock.h"
#include "base/errors.h"
#include "store/block_builder.h"
#include "store/block_decoder.h"
#include "store/index.h"
#include "store/info_block.h"

namespace dio::store {
namespace {

// A call that ended just after it was noted as in flight is in one of these.
constexpr size_t kLastBlocks = 64;

Result<std::span<const Event>> decode(SealedBlock sealed, Block& into) {
  into.storage().sealed = std::move(sealed);
  DIO_TRY(decode_block(into.storage()));
  return into.events();
}

class Copy {
 public:
  static Result<Copy> begin(TraceInfo info, const SnapshotOptions& options) {
    info.id = make_trace_id();
    info.name += options.name_suffix;
    if (info.end_ns == 0) {
      info.end_ns = wall_ns();
      info.stop_reason = "it is a snapshot of a flight recorder";
    }
    info.trigger = options.trigger;
    info.trigger_event = 0;
    DIO_ASSIGN(TraceWriter writer, TraceWriter::create(options.output, info));
    return Copy(std::move(info), options, std::move(writer));
  }

  Result<> add(SealedBlock& block, const Period& period) {
    const uint64_t events_after = block.header.events_after();
    DIO_TRY(trim_block(block, period));
    const uint64_t before = std::max(block.header.events_before, next_event_);
    const uint64_t gap = before - std::exchange(next_event_, events_after);
    writer_.skip_events(gap);
    dropped_ += gap;
    lost_ = block.header.lost;
    lost_[Loss::overwritten] = dropped_;
    if (block.header.kind == BlockKind::in_flight) {
      in_flight_ = std::move(block);
      return {};
    }
    return append(std::move(block));
  }

  // An error of the copying still leaves a trace that has ended.
  Result<uint64_t> finish(Result<> copied) {
    if (copied && in_flight_) copied = add_unfinished(*std::move(in_flight_));
    if (!copied) info_.stop_reason = copied.error().message();
    DIO_TRY(writer_.finish(info_, lost_));
    DIO_TRY(copied);
    return writer_.events() - dropped_;
  }

 private:
  Copy(TraceInfo info, const SnapshotOptions& options, TraceWriter writer)
      : info_(std::move(info)), options_(options), writer_(std::move(writer)) {}

  Result<> append(SealedBlock block) {
    const BlockHeader& header = block.header;
    if (header.kind == BlockKind::events && header.events != 0) {
      if (header.first_ns <= options_.trigger_ns && options_.trigger_ns <= header.last_ns) DIO_TRY(find_trigger(block));
      if (last_blocks_.size() == kLastBlocks) last_blocks_.pop_front();
      last_blocks_.push_back(block);
    }
    return writer_.append(std::move(block), lost_);
  }

  Result<> find_trigger(const SealedBlock& sealed) {
    Block block;
    DIO_ASSIGN(const auto events, decode(sealed, block));
    for (uint64_t sequence = writer_.events(); const Event& event : events) {
      ++sequence;
      if (event.time_ns == options_.trigger_ns &&
          (options_.trigger_tid == 0 || event.thread->tid == options_.trigger_tid))
        info_.trigger_event = sequence;
    }
    return {};
  }

  Result<> add_unfinished(SealedBlock note) {
    const BlockHeader header = note.header;
    Block noted;
    DIO_ASSIGN(const auto calls, decode(std::move(note), noted));
    std::set<std::pair<uint32_t, int64_t>> ended;
    Block block;
    for (SealedBlock& sealed : last_blocks_) {
      if (sealed.header.first_ns > header.last_ns) continue;
      DIO_ASSIGN(const auto events, decode(std::move(sealed), block));
      for (const Event& event : events) {
        if (event.time_ns <= header.last_ns) ended.emplace(event.thread->tid, event.time_ns);
      }
    }
    BlockBuilder builder;
    for (const Event& call : calls) {
      if (!ended.contains({call.thread->tid, call.time_ns})) builder.add(call);
    }
    return builder.size() == 0 ? Result<>() : append(builder.seal(BlockKind::events, header.clock_offset_ns));
  }

  TraceInfo info_;
  const SnapshotOptions& options_;
  TraceWriter writer_;
  uint64_t next_event_ = 0;  // in the original's numbering
  Losses lost_;
  uint64_t dropped_ = 0;
  std::optional<SealedBlock> in_flight_;
  std::deque<SealedBlock> last_blocks_;
};

// The blocks of one lap that start in [from, limit).
Result<> copy_lap(const Window& window, const BlockFile& file, uint64_t lap, BlockFile::Search search, Copy& copy) {
  SealedBlock block;
  while (search.from < search.limit) {
    *window.pinned = address_of(lap, search.from);
    window.pinned->notify_all();
    DIO_ASSIGN(const auto position, file.find(search, block));
    if (!position || *position >= search.limit) break;
    DIO_TRY(copy.add(block, window.period));
  }
  return {};
}

Result<> copy_recent(const BlockFile& file, const Index& index, uint64_t first_block, int64_t from_ns, Copy& copy) {
  SealedBlock block;
  for (const Index::Entry& entry : index.entries()) {
    const bool holds_for_later =
        entry.kind == BlockKind::late_names || (index.in_flight() && entry.number == index.in_flight()->number);
    if ((entry.number < first_block && !holds_for_later) || entry.kind == BlockKind::end) continue;
    DIO_ASSIGN(const bool intact, file.read(entry.position, block));
    if (intact && block.header.number == entry.number)
      DIO_TRY(copy.add(block, {.after_ns = from_ns - 1 - block.header.clock_offset_ns}));
  }
  return {};
}

Result<TraceInfo> read_start(const BlockFile& file, SealedBlock& start) {
  DIO_ASSIGN(const bool intact, file.read(sizeof(FileHeader), start));
  if (std::optional<TraceInfo> info = intact ? decode_info(start) : std::nullopt) return *std::move(info);
  return Error{.context = "cannot save a snapshot", .cause = "another program has changed the trace file"};
}

}  // namespace

Result<uint64_t> save_snapshot(Window window, const SnapshotOptions& options) {
  DIO_ASSIGN(const BlockFile file, BlockFile::share(window.fd, "of the flight recorder"));
  SealedBlock start;
  DIO_ASSIGN(TraceInfo info, read_start(file, start));
  DIO_ASSIGN(Copy copy, Copy::begin(std::move(info), options));
  // Oldest first, so that the recorder can go on behind the copy.
  Result<> copied = copy_lap(window, file, window.lap - 1, {window.position, window.size}, copy);
  if (copied)
    copied = copy_lap(window, file, window.lap, {sizeof(FileHeader) + start.header.size(), window.position}, copy);
  window.pinned.reset();
  return copy.finish(std::move(copied));
}

Result<uint64_t> save_recent(const std::string& path, uint64_t first_block, int64_t from_ns,
                             const SnapshotOptions& options) {
  DIO_ASSIGN(const BlockFile file, BlockFile::open(path));
  Index index;
  DIO_TRY(index.update(file));
  DIO_ASSIGN(Copy copy, Copy::begin(index.info(), options));
  return copy.finish(copy_recent(file, index, first_block, from_ns, copy));
}

std::string trigger_of(const std::string& path) {
  const auto file = BlockFile::open(path);
  SealedBlock start;
  const Result<TraceInfo> info = file ? read_start(*file, start) : file.error();
  return info ? info->trigger : "";
}

}  // namespace dio::store
