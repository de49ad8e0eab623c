// Merges a trace's blocks into one stream by entry time.
#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>
#include <vector>

#include "base/errors.h"
#include "dio/reader.h"
#include "store/block_decoder.h"

namespace dio {
namespace {

// A block with a long call starts early and is needed again much later, so any number can be open at one moment of
// trace time. Past this many decoded events, the block needed last is dropped, to be read again.
constexpr size_t kMaxHeldEvents = size_t{2} << 20;

using Moment = std::tuple<int64_t, uint64_t>;
Moment moment_of(const Event* event) { return {event->time_ns, event->sequence}; }

struct Sorted {
  Block block;
  std::vector<const Event*> events;
};

struct Cursor {
  Moment next;  // no event that is left comes before this
  const BlockInfo* info;
  size_t done = 0;
  std::unique_ptr<Sorted> held;
};

class Merger {
 public:
  explicit Merger(const TraceReader& reader) : reader_(reader) {
    for (const BlockInfo& info : reader.blocks()) heap_.push_back({{info.first_ns, 0}, &info, 0, nullptr});
    std::ranges::make_heap(heap_, std::greater{}, &Cursor::next);
  }

  // The block that the last run came from stays at the back of the heap, and held, until the next is asked for.
  Result<EventRun> next_run() {
    for (put_back(); !heap_.empty(); put_back()) {
      std::ranges::pop_heap(heap_, std::greater{}, &Cursor::next);
      Cursor& cursor = heap_.back();
      if (!cursor.held) DIO_TRY(load(cursor));
      taken_ = true;
      const EventRun events = cursor.held->events;
      const Moment limit = heap_.size() > 1 ? heap_.front().next : Moment{INT64_MAX, UINT64_MAX};
      const size_t first = cursor.done;
      while (cursor.done < events.size() && moment_of(events[cursor.done]) <= limit) ++cursor.done;
      if (cursor.done > first) return events.subspan(first, cursor.done - first);
    }
    return EventRun();
  }

 private:
  void put_back() {
    if (!std::exchange(taken_, false)) return;
    Cursor& cursor = heap_.back();
    if (cursor.done < cursor.held->events.size()) {
      cursor.next = moment_of(cursor.held->events[cursor.done]);
      std::ranges::push_heap(heap_, std::greater{}, &Cursor::next);
    } else {
      release(cursor);
      heap_.pop_back();
    }
  }

  Result<> load(Cursor& cursor) {
    while (held_events_ > kMaxHeldEvents) {
      release(
          *std::ranges::max_element(heap_, {}, [](const Cursor& each) { return std::tuple(!!each.held, each.next); }));
    }
    cursor.held = spare_ ? std::move(spare_) : std::make_unique<Sorted>();
    DIO_TRY(reader_.read(*cursor.info, cursor.held->block));
    const std::span<const Event> events = cursor.held->block.events();
    cursor.held->events.resize(events.size());
    std::iota(cursor.held->events.begin(), cursor.held->events.end(), events.data());
    if (!std::ranges::is_sorted(cursor.held->events, {}, moment_of)) {
      std::ranges::sort(cursor.held->events, {}, moment_of);
    }
    held_events_ += weight(cursor);
    return {};
  }

  void release(Cursor& cursor) {
    held_events_ -= weight(cursor);
    spare_ = std::move(cursor.held);
  }

  // In events. Even a block of one has its buffers, and a forged one can have megabytes beside it.
  static size_t weight(const Cursor& cursor) {
    const Block::Storage& block = cursor.held->block.storage();
    const size_t bytes = block.sealed.payload.capacity() + block.raw.capacity() +
                         block.files.capacity() * sizeof(File) + block.threads.capacity() * sizeof(Thread) +
                         block.arguments.size() * sizeof(Argument) + block.stacks.raw.capacity() +
                         block.stacks.frames.capacity() * sizeof(Frame);
    return std::max({cursor.held->events.capacity(), bytes / sizeof(Event), size_t{2048}});
  }

  const TraceReader& reader_;
  std::vector<Cursor> heap_;
  std::unique_ptr<Sorted> spare_;
  size_t held_events_ = 0;
  bool taken_ = false;
};

}  // namespace

Result<> TraceReader::each_in_time_order(const std::function<bool(const Event&)>& visit) const {
  Merger merger(*this);
  for (;;) {
    DIO_ASSIGN(const EventRun run, merger.next_run());
    if (run.empty() || !std::ranges::all_of(run, [&](const Event* event) { return visit(*event); })) return {};
  }
}

EventCursor TraceReader::cursor() const {
  return [merger = std::make_shared<Merger>(*this)] { return merger->next_run(); };
}

}  // namespace dio
