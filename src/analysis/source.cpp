// The events of a trace file, and some of another source's.
#include "analysis/source.h"

#include <algorithm>
#include <vector>

#include "analysis/workers.h"
#include "base/errors.h"

namespace dio {
namespace {

// Each worker has tables of its own, so this bounds memory on a large machine.
constexpr size_t kMaxWorkers = 8;

class FileSource final : public EventSource {
 public:
  explicit FileSource(std::shared_ptr<const TraceReader> reader)
      : owner_(std::move(reader)), reader_(*owner_), workers_(workers_for(reader_.blocks().size(), kMaxWorkers)) {}

  const TraceInfo& info() const override { return reader_.info(); }
  TraceHealth health() const override { return reader_.health(); }
  bool narrowed() const override { return false; }
  size_t workers() const override { return workers_; }

  Result<> each_batch(const std::function<void(size_t, const EventBatch&)>& visit) override {
    return visit_blocks(reader_.blocks(), visit);
  }

  Result<> each_batch_at(std::span<const int64_t> times,
                         const std::function<void(size_t, const EventBatch&)>& visit) override {
    std::vector<BlockInfo> blocks;
    std::ranges::copy_if(reader_.blocks(), std::back_inserter(blocks), [&](const BlockInfo& block) {
      const auto first = std::ranges::lower_bound(times, block.first_ns);
      return first != times.end() && *first <= block.last_ns;
    });
    return visit_blocks(blocks, visit);
  }

  Result<> each_in_time_order(const std::function<bool(const Event&)>& visit) override {
    return reader_.each_in_time_order(visit);
  }

  EventCursor cursor() override { return reader_.cursor(); }

  Result<> each_in_flight(const std::function<void(const Event&)>& visit) override {
    if (reader_.health().ended) return {};
    Block block;
    DIO_TRY(reader_.read_in_flight(block));
    for (const Event& event : block.events()) visit(event);
    return {};
  }

  SampleCursor samples() override {
    return [this, blocks = reader_.sample_blocks()]() mutable -> Result<std::vector<Sample>> {
      std::vector<Sample> samples;
      for (; samples.empty() && !blocks.empty(); blocks = blocks.subspan(1)) {
        DIO_ASSIGN(samples, reader_.read_samples(blocks.front()));
      }
      return samples;
    };
  }

 private:
  Result<> visit_blocks(std::span<const BlockInfo> blocks,
                        const std::function<void(size_t, const EventBatch&)>& visit) const {
    std::vector<Block> buffers(workers_);
    return share_out(blocks.size(), workers_, [&](size_t worker, size_t index) -> Result<> {
      Block& block = buffers[worker];
      DIO_TRY(reader_.read(blocks[index], block));
      visit(worker, {block.events(), block.threads(), block.files()});
      return {};
    });
  }

  std::shared_ptr<const TraceReader> owner_;
  const TraceReader& reader_;
  size_t workers_;
};

class NarrowedSource : public EventSource {
 public:
  NarrowedSource(std::unique_ptr<EventSource> whole, Filter filter, EventPredicate predicate)
      : whole_(std::move(whole)), filter_(std::move(filter)), predicate_(std::move(predicate)) {}

  const TraceInfo& info() const override { return whole_->info(); }
  TraceHealth health() const override { return whole_->health(); }
  bool narrowed() const override { return true; }
  EventSource& whole() override { return *whole_; }
  bool selects(const Event& event) const override { return predicate_ ? predicate_(event) : filter_.matches(event); }
  const Filter& filter() const override { return filter_; }
  size_t workers() const override { return whole_->workers(); }

  Result<> each_batch(const std::function<void(size_t, const EventBatch&)>& visit) override {
    std::vector<std::vector<Event>> buffers(workers());
    return whole_->each_batch([&](size_t worker, const EventBatch& batch) {
      std::vector<Event>& kept = buffers[worker];
      kept.clear();
      std::ranges::copy_if(batch.events, std::back_inserter(kept), [&](const Event& event) { return selects(event); });
      visit(worker, {kept, batch.threads, batch.files, batch.events});
    });
  }

  Result<> each_in_time_order(const std::function<bool(const Event&)>& visit) override {
    return whole_->each_in_time_order([&](const Event& event) { return !selects(event) || visit(event); });
  }

  EventCursor cursor() override {
    return [this, all = whole_->cursor(), kept = std::vector<const Event*>()]() mutable -> Result<EventRun> {
      for (kept.clear(); kept.empty();) {
        DIO_ASSIGN(const EventRun run, all());
        if (run.empty()) break;
        std::ranges::copy_if(run, std::back_inserter(kept), [&](const Event* event) { return selects(*event); });
      }
      return EventRun(kept);
    };
  }

  Result<> each_in_flight(const std::function<void(const Event&)>& visit) override {
    return whole_->each_in_flight([&](const Event& event) {
      if (selects(event)) visit(event);
    });
  }

  SampleCursor samples() override {
    return [this, all = whole_->samples()]() -> Result<std::vector<Sample>> {
      while (true) {
        DIO_ASSIGN(std::vector<Sample> samples, all());
        const size_t dropped = std::erase_if(samples, [&](const Sample& sample) { return !filter_.matches(sample); });
        if (!samples.empty() || dropped == 0) return samples;
      }
    };
  }

 private:
  std::unique_ptr<EventSource> whole_;
  Filter filter_;
  EventPredicate predicate_;
};

class Excerpt final : public NarrowedSource {
 public:
  Excerpt(const std::shared_ptr<const TraceReader>& reader, int64_t from_ns, int64_t to_ns)
      : NarrowedSource(std::make_unique<FileSource>(reader), {},
                       [=](const Event& event) { return event.end_ns() >= from_ns && event.end_ns() < to_ns; }) {
    for (const BlockInfo& block : reader->blocks()) listed_ += block.events;
  }

  bool narrowed() const override { return false; }
  EventSource& whole() override { return *this; }
  TraceHealth health() const override {
    TraceHealth health = NarrowedSource::health();
    const uint64_t forgotten = health.events - std::min(health.events, listed_);
    health.events -= forgotten;
    health.lost[Loss::overwritten] += forgotten;
    return health;
  }

 private:
  uint64_t listed_ = 0;
};

}  // namespace

const Filter& EventSource::filter() const {
  static const Filter kNone;
  return kNone;
}

Result<> EventSource::each_sample(const std::function<void(const Sample&)>& visit) {
  for (const SampleCursor next = samples();;) {
    DIO_ASSIGN(const std::vector<Sample> batch, next());
    if (batch.empty()) return {};
    std::ranges::for_each(batch, visit);
  }
}

std::unique_ptr<EventSource> narrow(std::unique_ptr<EventSource> whole, Filter filter, EventPredicate predicate) {
  return std::make_unique<NarrowedSource>(std::move(whole), std::move(filter), std::move(predicate));
}

std::unique_ptr<EventSource> source_of(TraceReader reader) {
  return std::make_unique<FileSource>(std::make_shared<TraceReader>(std::move(reader)));
}

std::unique_ptr<EventSource> excerpt(const std::shared_ptr<const TraceReader>& reader, int64_t from_ns, int64_t to_ns) {
  return std::make_unique<Excerpt>(reader, from_ns, to_ns);
}

Result<std::unique_ptr<EventSource>> open_trace(const std::string& path, EventPredicate predicate) {
  DIO_ASSIGN(TraceReader reader, TraceReader::open(path));
  auto source = source_of(std::move(reader));
  if (predicate) source = narrow(std::move(source), {}, std::move(predicate));
  return source;
}

}  // namespace dio
