// The events of a trace file.
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

#include "analysis/source.h"
#include "base/errors.h"
#include "dio/reader.h"

namespace dio {
namespace {

// Each worker has tables of its own, so this bounds memory on a large machine.
constexpr size_t kMostWorkers = 8;

size_t usable_cpus() {
  cpu_set_t cpus;
  return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? static_cast<size_t>(CPU_COUNT(&cpus)) : kMostWorkers;
}

class FileSource final : public EventSource {
 public:
  FileSource(TraceReader reader, EventPredicate predicate)
      : reader_(std::move(reader)),
        predicate_(std::move(predicate)),
        workers_(std::clamp<size_t>(std::min(usable_cpus(), reader_.blocks().size()), 1, kMostWorkers)) {}

  const TraceInfo& info() const override { return reader_.info(); }
  TraceHealth health() const override { return reader_.health(); }
  bool narrowed() const override { return predicate_ != nullptr; }
  size_t workers() const override { return workers_; }

  Result<> each_batch(const std::function<void(size_t, const EventBatch&)>& visit) override {
    const std::span<const BlockInfo> blocks = reader_.blocks();
    std::atomic<size_t> next = 0;
    const auto work = [&](size_t worker) -> Result<> {
      Block block;
      std::vector<Event> kept;
      for (size_t index = next++; index < blocks.size(); index = next++) {
        if (auto read = reader_.read(blocks[index], block); !read) {
          next = blocks.size();
          return read;
        }
        visit(worker, {narrow(block.events(), kept), block.threads(), block.files()});
      }
      return {};
    };
    // Where no thread can be started, a deferred worker finds that the first has done it all.
    std::vector<std::future<Result<>>> others;
    for (size_t worker = 1; worker < workers_; ++worker) {
      others.push_back(std::async(std::launch::async | std::launch::deferred, work, worker));
    }
    DIO_TRY(work(0));
    for (auto& other : others) DIO_TRY(other.get());
    return {};
  }

  Result<> each_in_time_order(const std::function<bool(const Event&)>& visit) override {
    if (!predicate_) return reader_.each_in_time_order(visit);
    return reader_.each_in_time_order([&](const Event& event) { return !predicate_(event) || visit(event); });
  }

  EventCursor cursor() override {
    if (!predicate_) return reader_.cursor();
    return [this, all = reader_.cursor(), kept = std::vector<const Event*>()]() mutable -> Result<EventRun> {
      for (kept.clear(); kept.empty();) {
        DIO_ASSIGN(const EventRun run, all());
        if (run.empty()) break;
        std::ranges::copy_if(run, std::back_inserter(kept), [&](const Event* event) { return predicate_(*event); });
      }
      return EventRun(kept);
    };
  }

  Result<> each_in_flight(const std::function<void(const Event&)>& visit) override {
    if (reader_.health().ended) return {};
    Block block;
    std::vector<Event> kept;
    DIO_TRY(reader_.read_in_flight(block));
    for (const Event& event : narrow(block.events(), kept)) visit(event);
    return {};
  }

 private:
  std::span<const Event> narrow(std::span<const Event> events, std::vector<Event>& kept) const {
    if (!predicate_) return events;
    kept.clear();
    std::ranges::copy_if(events, std::back_inserter(kept), std::cref(predicate_));
    return kept;
  }

  TraceReader reader_;
  EventPredicate predicate_;
  size_t workers_;
};

}  // namespace

Result<std::unique_ptr<EventSource>> open_trace(const std::string& path, EventPredicate predicate) {
  DIO_ASSIGN(TraceReader reader, TraceReader::open(path));
  return std::unique_ptr<EventSource>(std::make_unique<FileSource>(std::move(reader), std::move(predicate)));
}

}  // namespace dio
