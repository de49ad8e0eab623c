// The events of a trace file.
#include <algorithm>
#include <vector>

#include "analysis/source.h"
#include "analysis/workers.h"
#include "base/errors.h"
#include "dio/reader.h"

namespace dio {
namespace {

// Each worker has tables of its own, so this bounds memory on a large machine.
constexpr size_t kMostWorkers = 8;

class FileSource final : public EventSource {
 public:
  FileSource(TraceReader reader, EventPredicate predicate)
      : reader_(std::move(reader)),
        predicate_(std::move(predicate)),
        workers_(workers_for(reader_.blocks().size(), kMostWorkers)) {}

  const TraceInfo& info() const override { return reader_.info(); }
  TraceHealth health() const override { return reader_.health(); }
  bool narrowed() const override { return predicate_ != nullptr; }
  size_t workers() const override { return workers_; }

  Result<> each_batch(const std::function<void(size_t, const EventBatch&)>& visit) override {
    const std::span<const BlockInfo> blocks = reader_.blocks();
    std::vector<std::pair<Block, std::vector<Event>>> buffers(workers_);
    return share_out(blocks.size(), workers_, [&](size_t worker, size_t index) -> Result<> {
      auto& [block, kept] = buffers[worker];
      DIO_TRY(reader_.read(blocks[index], block));
      visit(worker, {narrow(block.events(), kept), block.threads(), block.files()});
      return {};
    });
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
