// Where an analysis gets its events, so that it need not know whether they lie in a file or on a backend.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "dio/event.h"
#include "dio/reader.h"
#include "dio/result.h"
#include "dio/trace.h"
#include "model/filter.h"

namespace dio {

// Some events, valid during the call that hands them over. Their `thread`, `file` and `file2` point into `threads`
// and `files`, so an index can stand for the entry. Entries that no event uses may be there too.
struct EventBatch {
  std::span<const Event> events;
  std::span<const Thread> threads;
  std::span<const File> files;
  std::span<const Event> unfiltered;  // in a narrowed source, `events` and those that were left out
};

// True for the events to keep. Called from several threads at once.
using EventPredicate = std::function<bool(const Event&)>;

// Each call gives the next few samples, and none at the end.
using SampleCursor = std::function<Result<std::vector<Sample>>()>;

class EventSource {
 public:
  virtual ~EventSource() = default;

  virtual const TraceInfo& info() const = 0;
  // Of the whole trace, whatever the predicate. Ask after reading, which can find more missing.
  virtual TraceHealth health() const = 0;
  // Whether a predicate leaves events out.
  virtual bool narrowed() const = 0;
  // For what is true of the trace whatever is selected: the source with all its events, the predicate, and the filter
  // that the predicate stands for.
  virtual EventSource& whole() { return *this; }
  virtual bool selects(const Event& /*event*/) const { return true; }
  virtual const Filter& filter() const;

  // Hands over every event once, in any order, from up to workers() threads. Calls with the same `worker`, which is
  // below workers(), never overlap.
  virtual size_t workers() const = 0;
  virtual Result<> each_batch(const std::function<void(size_t worker, const EventBatch&)>& visit) = 0;

  // By entry time, then by sequence, until `visit` returns false.
  // It may leave out the batches that have no event from any of these times, which are sorted.
  virtual Result<> each_batch_at(std::span<const int64_t> /*times*/,
                                 const std::function<void(size_t, const EventBatch&)>& visit) {
    return each_batch(visit);
  }
  virtual Result<> each_in_time_order(const std::function<bool(const Event&)>& visit) = 0;
  // The same order, for a caller that pulls. Several can be open at once, and none may outlive the source.
  virtual EventCursor cursor() = 0;

  // The calls that had been running for over a second when the tracer last looked. None once the trace has ended,
  // since they are then among its events.
  virtual Result<> each_in_flight(const std::function<void(const Event&)>& visit) = 0;

  // Those of devices are in order of time, each followed by its users. It may not outlive the source.
  virtual SampleCursor samples() = 0;
  Result<> each_sample(const std::function<void(const Sample&)>& visit);
};

// A trace file, as far as it has been written now.
Result<std::unique_ptr<EventSource>> open_trace(const std::string& path, EventPredicate predicate = {});
std::unique_ptr<EventSource> source_of(TraceReader reader);
// The calls that ended in [from_ns, to_ns), as a whole trace. Blocks that the reader has forgotten count as
// overwritten.
std::unique_ptr<EventSource> excerpt(const std::shared_ptr<const TraceReader>& reader, int64_t from_ns, int64_t to_ns);

// The events of `whole` that pass `filter`, or `predicate` if there is one.
std::unique_ptr<EventSource> narrow(std::unique_ptr<EventSource> whole, Filter filter, EventPredicate predicate = {});

}  // namespace dio
