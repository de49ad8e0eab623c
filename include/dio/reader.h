// Reads trace files: finished ones, growing ones, and what is left of damaged ones.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "dio/event.h"
#include "dio/result.h"
#include "dio/sample.h"
#include "dio/trace.h"

namespace dio {

// Where a block is in its trace.
struct BlockInfo {
  uint64_t number = 0;         // rises through the recording, with gaps
  uint64_t events_before = 0;  // written before this block, whether or not they are still there
  uint32_t events = 0;
  int64_t first_ns = 0;  // the earliest and latest entry times
  int64_t last_ns = 0;
  uint64_t position = 0;  // in the file
  uint64_t size = 0;
};

// Decoded events and all that they point to. Reading into the same Block again reuses its memory.
class Block {
 public:
  struct Storage;

  Block();
  Block(Block&&) noexcept;
  Block& operator=(Block&&) noexcept;
  ~Block();

  std::span<const Event> events() const;
  // Every `thread`, `file`, `file2` and `stack` of the events points into these, so an index can stand for the entry.
  std::span<const Thread> threads() const;
  std::span<const File> files() const;
  std::span<const Stack> stacks() const;

  Storage& storage() { return *storage_; }

 private:
  std::unique_ptr<Storage> storage_;
};

// Each call gives the next few events, which last until the call after it, and none at the end.
using EventRun = std::span<const Event* const>;
using EventCursor = std::function<Result<EventRun>()>;

// Const methods may be called from several threads at once.
class TraceReader {
 public:
  // Reads the file through once, to find its intact blocks.
  static Result<TraceReader> open(const std::string& path);

  TraceReader(TraceReader&&) noexcept;
  TraceReader& operator=(TraceReader&&) noexcept;
  ~TraceReader();

  const TraceInfo& info() const;
  TraceHealth health() const;

  // Takes in what has been written since. Spans from blocks() end here.
  Result<> refresh();
  // For a reader that follows a trace for long, whose memory would grow with it: blocks with lower numbers are no
  // longer listed, and health() still counts them. Spans end here too.
  void forget_before(uint64_t number);

  // The blocks of events, by rising number. Their times overlap, since each CPU fills its own.
  std::span<const BlockInfo> blocks() const;

  // A block that a flight recorder has overwritten since it was listed comes back empty, and health() counts it.
  Result<> read(const BlockInfo& block, Block& into) const;

  // The blocks of samples, by rising number. Those of devices are in order of time.
  std::span<const BlockInfo> sample_blocks() const;
  Result<std::vector<Sample>> read_samples(const BlockInfo& block) const;

  // Gives back the page cache that the file takes before this block. Reading that part again still works.
  void leave_cache(const BlockInfo& block) const;

  // The calls that had been running for over a second when the tracer last looked. They are not counted as events.
  Result<> read_in_flight(Block& into) const;

  // Visits the events by entry time, then by sequence, until `visit` returns false. Memory stays bounded.
  Result<> each_in_time_order(const std::function<bool(const Event&)>& visit) const;
  // The same order, for a caller that pulls. The reader must outlive the cursor, and not be moved or refreshed.
  EventCursor cursor() const;

 private:
  struct State;
  explicit TraceReader(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace dio
