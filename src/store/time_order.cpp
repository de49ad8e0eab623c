// Merges a trace's blocks into one stream by entry time.
//
// A block is needed from its earliest entry on, so any number can be open at once: one for each busy CPU, and each that
// holds the end of a long call. Only a few stay decoded. The others are packed into small pieces, and of a block that
// opens for a few long calls only those are kept, and the rest is read again in its time.
#include <algorithm>
#include <future>
#include <list>
#include <tuple>
#include <utility>
#include <vector>

#include "base/errors.h"
#include "base/units.h"
#include "store/block_decoder.h"
#include "store/sorted_block.h"

namespace dio {
namespace {

using store::Moment, store::moment_at, store::moment_of, store::SortedBlock;

constexpr size_t kMaxDecodedBytes = 10 * kMiB;  // of whole blocks
// Past this, the block needed last is dropped, to be read again.
constexpr size_t kMaxHeldBytes = 256 * kMiB;
constexpr size_t kMinOpenBytes = 256 * kKiB;  // for its decompressor
constexpr size_t kReadAhead = 2;              // blocks, each on a thread of its own
constexpr uint32_t kWorthAThread = 2048;      // events

// A place in a block. It is open if it has `held`.
struct Cursor {
  Moment next = 0;  // no event that is left comes before this
  const BlockInfo* info = nullptr;
  size_t done = 0;                    // in order of time
  std::unique_ptr<SortedBlock> held;  // the block, or its present piece
  size_t held_done = 0;
  bool is_packed = false;
  std::deque<store::SealedBlock> pieces;
  std::optional<Moment> after_pieces;  // the first event that is in none of them
  size_t bytes = 0;
};

void prefetch(const Event* event) {
  for (size_t offset = 0; offset <= sizeof(Event); offset += 64)
    __builtin_prefetch(reinterpret_cast<const char*>(event) + offset);
}

// The cursors are large, so a heap holds their keys.
using Entry = std::pair<Moment, Cursor*>;

void push(std::vector<Entry>& heap, Cursor& cursor) {
  heap.emplace_back(cursor.next, &cursor);
  std::ranges::push_heap(heap, std::greater(), &Entry::first);
}

Cursor& pop(std::vector<Entry>& heap) {
  std::ranges::pop_heap(heap, std::greater(), &Entry::first);
  Cursor& first = *heap.back().second;
  heap.pop_back();
  return first;
}

class Merger {
 public:
  explicit Merger(const TraceReader& reader) : reader_(reader) {
    for (const BlockInfo& info : reader.blocks()) {
      closed_.emplace_back(moment_at(info.first_ns, 0), &info, 0);
      ends_.push_back(info.last_ns);
    }
    std::ranges::make_heap(closed_, std::greater());
    std::ranges::sort(ends_);
  }

  // The cursor that the last run came from stays as it is until the next is asked for.
  Result<EventRun> next_run() {
    if (taken_ != nullptr) DIO_TRY(put_back(*std::exchange(taken_, nullptr)));
    while (first_closed_ <= first_of(open_) && first_closed_ != kNever) DIO_TRY(open_first());
    if (open_.empty()) return EventRun();
    Cursor& cursor = *(taken_ = &pop(open_));
    const EventRun events = EventRun(cursor.held->events).subspan(cursor.held_done);
    const Moment limit = std::min(first_of(open_), first_closed_);
    size_t count = 1;
    while (count < events.size() && moment_of(events[count]) <= limit) ++count;
    cursor.held_done += count;
    cursor.done += count;
    return events.first(count);
  }

 private:
  static constexpr Moment kNever = moment_at(INT64_MAX, UINT64_MAX);
  using Place = std::tuple<Moment, const BlockInfo*, size_t>;  // as the first three of a Cursor

  struct Reading {
    Moment next;
    std::future<Result<Cursor>> cursor;
  };

  static Moment first_of(const std::vector<Entry>& heap) { return heap.empty() ? kNever : heap.front().first; }

  void read_first() {
    std::ranges::pop_heap(closed_, std::greater());
    const auto [next, info, done] = closed_.back();
    closed_.pop_back();
    Cursor cursor{next, info, done, spare_ ? std::move(spare_) : std::make_unique<SortedBlock>()};
    readings_.push_back({next, std::async(info->events >= kWorthAThread ? std::launch::async : std::launch::deferred,
                                          &Merger::read, this, std::move(cursor), decoded_bytes_ > kMaxDecodedBytes)});
  }

  // It runs on any thread.
  Result<Cursor> read(Cursor cursor, bool is_crowded) const {
    DIO_TRY(reader_.read(*cursor.info, cursor.held->block));
    cursor.held->sort();
    cursor.held_done = std::min(cursor.done, cursor.held->events.size());
    const EventRun events = EventRun(cursor.held->events).subspan(cursor.held_done);
    const size_t long_calls = count_long_calls(events);
    if (events.empty() || (long_calls == 0 && !is_crowded)) return cursor;
    if (long_calls != 0) cursor.after_pieces = moment_of(events[long_calls]);
    cursor.pieces = store::pack(cursor.held->block, long_calls != 0 ? events.first(long_calls) : events);
    cursor.is_packed = true;
    return cursor;
  }

  // The events that begin well before the bulk, if whole blocks go by in between.
  size_t count_long_calls(EventRun events) const {
    if (events.size() < kWorthAThread) return 0;
    const auto time_at = [&](size_t eighths) {
      const Event* event = events[(events.size() - 1) * eighths / 8];
      return static_cast<double>(event->time_ns);
    };
    const double bulk_ns = time_at(4) - 3 * (time_at(7) - time_at(4));
    const auto bulk = std::ranges::partition_point(
        events, [&](const Event* event) { return static_cast<double>(event->time_ns) < bulk_ns; });
    if (bulk == events.end()) return 0;
    const auto passing =
        std::ranges::lower_bound(ends_, (*bulk)->time_ns) - std::ranges::lower_bound(ends_, events[0]->time_ns);
    return passing >= 2 ? static_cast<size_t>(bulk - events.begin()) : 0;
  }

  void note_first_closed() {
    first_closed_ = closed_.empty() ? kNever : std::get<Moment>(closed_.front());
    for (const Reading& reading : readings_) first_closed_ = std::min(first_closed_, reading.next);
  }

  Result<> open_first() {
    while (held_bytes_ > kMaxHeldBytes && open_.size() > 1) drop_last();
    note_first_closed();
    if (first_closed_ == kNever) return {};
    if (std::ranges::count(readings_, first_closed_, &Reading::next) == 0) read_first();
    while (readings_.size() < kReadAhead && !closed_.empty()) read_first();
    const auto first = std::ranges::find(readings_, first_closed_, &Reading::next);
    Result<Cursor> read = first->cursor.get();
    readings_.erase(first);
    if (!read) return read.error();
    if (free_.empty()) free_.push_back(&cursors_.emplace_back());
    Cursor& cursor = *free_.back() = *std::move(read);
    free_.pop_back();
    if (cursor.is_packed) {
      spare_ = std::exchange(cursor.held, std::make_unique<SortedBlock>());
      cursor.held->block.storage().decompressor = decompressor_;
      cursor.held_done = 0;
    }
    charge(cursor);
    note_first_closed();
    return put_back(cursor);
  }

  Result<> put_back(Cursor& cursor) {
    if (cursor.held_done == cursor.held->events.size() && !cursor.pieces.empty()) {
      Block::Storage& piece = cursor.held->block.storage();
      piece.sealed = std::move(cursor.pieces.front());
      cursor.pieces.pop_front();
      DIO_TRY(store::decode_block(piece));
      cursor.held->sort();
      cursor.held_done = 0;
      charge(cursor);
    }
    if (cursor.held_done == cursor.held->events.size()) {
      close(cursor, cursor.after_pieces);
    } else {
      cursor.next = moment_of(cursor.held->events[cursor.held_done]);
      push(open_, cursor);
      // By its next turn, hundreds of other blocks may have gone through the cache.
      if (cursor.held_done + 1 < cursor.held->events.size()) prefetch(cursor.held->events[cursor.held_done + 1]);
    }
    return {};
  }

  void charge(Cursor& cursor) {
    size_t bytes = cursor.held ? cursor.held->bytes() : 0;
    for (const store::SealedBlock& piece : cursor.pieces) bytes += sizeof piece + piece.payload.size();
    if (cursor.held) bytes = std::max(bytes, kMinOpenBytes);
    held_bytes_ += bytes - cursor.bytes;
    if (!cursor.is_packed) decoded_bytes_ += bytes - cursor.bytes;
    cursor.bytes = bytes;
  }

  void close(Cursor& cursor, std::optional<Moment> rest) {
    if (!cursor.is_packed) spare_ = std::move(cursor.held);
    cursor.held.reset();
    cursor.pieces.clear();
    charge(cursor);
    free_.push_back(&cursor);
    if (!rest) return;
    closed_.emplace_back(*rest, cursor.info, cursor.done);
    std::ranges::push_heap(closed_, std::greater());
    note_first_closed();
  }

  void drop_last() {
    std::iter_swap(std::ranges::max_element(open_), open_.end() - 1);
    close(*open_.back().second, open_.back().first);
    open_.pop_back();
    std::ranges::make_heap(open_, std::greater());
  }

  const TraceReader& reader_;
  std::vector<int64_t> ends_;                      // each block's last entry time, sorted
  std::vector<Place> closed_;                      // a heap
  std::vector<Entry> open_;                        // a heap
  Moment first_closed_ = moment_at(INT64_MIN, 0);  // with those that are being read
  std::deque<Cursor> cursors_;
  std::vector<Cursor*> free_;
  Cursor* taken_ = nullptr;
  std::unique_ptr<SortedBlock> spare_;
  store::Decompressor decompressor_;  // of all pieces
  size_t held_bytes_ = 0;
  size_t decoded_bytes_ = 0;
  std::list<Reading> readings_;  // last, since it waits for threads that use the rest
};

}  // namespace

Result<> TraceReader::each_in_time_order(const std::function<bool(const Event&)>& visit) const {
  Merger merger(*this);
  for (;;) {
    DIO_ASSIGN(const EventRun run, merger.next_run());
    if (run.empty()) return {};
    for (size_t index = 0; index < run.size(); ++index) {
      prefetch(run[std::min(index + 4, run.size() - 1)]);  // another core decoded it
      if (!visit(*run[index])) return {};
    }
  }
}

EventCursor TraceReader::cursor() const {
  return [merger = std::make_shared<Merger>(*this)] { return merger->next_run(); };
}

}  // namespace dio
