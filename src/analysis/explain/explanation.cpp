#include "analysis/explain/explanation.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "analysis/stats/dimensions.h"
#include "analysis/wait_story.h"
#include "base/errors.h"
#include "model/sample_fields.h"
#include "store/block_builder.h"
#include "store/block_decoder.h"

namespace dio {
namespace {

constexpr size_t kMaxBlockerCalls = 5;
constexpr uint64_t kMinUsualCalls = 10;
constexpr size_t kMaxDeviceSamples = size_t{1} << 16;

// Makes `block` hold copies of the events, which may be its own.
Result<> keep(std::span<const Event* const> events, Block& block) {
  store::BlockBuilder builder(true);
  for (const Event* event : events) builder.add(*event);
  block.storage().sealed = builder.seal();
  return store::decode_block(block.storage());
}

// Higher is better, and 0 is no candidate.
uint64_t rank_of(const Event& event, std::optional<uint64_t> sequence) {
  if (!sequence) return storage_time(event);
  return event.sequence == *sequence ? 1 : 0;
}

Result<> find_call(EventSource& source, std::optional<uint64_t> sequence, Block& kept) {
  std::mutex mutex;
  std::pair<uint64_t, uint64_t> best;  // of two as slow, the first
  Result<> status;
  DIO_TRY((sequence ? source.whole() : source).each_batch([&](size_t, const EventBatch& batch) {
    const auto key_of_call = [&](const Event& event) { return std::pair(rank_of(event, sequence), ~event.sequence); };
    if (batch.events.empty()) return;
    const Event* found = &*std::ranges::max_element(batch.events, {}, key_of_call);
    const std::scoped_lock lock(mutex);
    if (key_of_call(*found).first == 0 || key_of_call(*found) < best) return;
    best = key_of_call(*found);
    status = keep({&found, 1}, kept);
  }));
  if (best.first != 0) return status;
  if (!sequence)
    return Error{.context = "there is no timed call on storage to explain",
                 .hint = "'dio-trace show' lists the events"};
  return Error{.context = fmt::format("the trace has no event {}", *sequence),
               .hint = "give an event.sequence, as 'dio-trace report' shows after a #, or none for the slowest call"};
}

// Keeps the last of the blocker's calls that overlap the story's. Any thread may add.
class BlockerCalls {
 public:
  explicit BlockerCalls(Explanation& story) : story_(story) {}

  void add(std::span<const Event> events) {
    const Event& call = story_.call();
    const Argument* blocker = call.find(Arg::blocker_tid);
    if (blocker == nullptr) return;
    std::vector<const Event*> overlapping;
    for (const Event& event : events) {
      if (event.thread->tid == blocker->number && event.time_ns <= call.end_ns() && event.end_ns() >= call.time_ns)
        overlapping.push_back(&event);
    }
    if (overlapping.empty()) return;
    const std::scoped_lock lock(mutex_);
    story_.blocker_call_count += overlapping.size();
    story_.blocker_is_traced = true;
    for (const Event& event : story_.blocker_calls.events()) overlapping.push_back(&event);
    std::ranges::sort(overlapping, {}, [](const Event* event) { return std::pair(event->time_ns, event->sequence); });
    status = keep(std::span(overlapping).last(std::min(overlapping.size(), kMaxBlockerCalls)), story_.blocker_calls);
  }

  Result<> status;

 private:
  Explanation& story_;
  std::mutex mutex_;
};

void set_usual(Explanation& story, const stats::Figures& on_any_file, const stats::Figures& on_its_file) {
  story.usual_is_of_file = on_its_file.count >= kMinUsualCalls;
  story.usual = story.usual_is_of_file ? on_its_file : on_any_file;
}

Result<> add_other_calls(EventSource& source, Explanation& story) {
  const Event& call = story.call();
  std::vector<std::array<stats::Distribution, 2>> alike(source.workers());  // on any file, and on the same
  BlockerCalls blocker(story);
  DIO_TRY(source.each_batch([&](size_t worker, const EventBatch& batch) {
    blocker.add(batch.events);
    for (const Event& event : batch.events) {
      const stats::Outcome outcome = stats::outcome_of(event);
      if (event.call != call.call || !outcome.timed || stats::size_class(event.size) != stats::size_class(call.size))
        continue;
      alike[worker][0].add(event, outcome);
      if (call.file != nullptr && stats::file_name(event.file) == stats::file_name(call.file))
        alike[worker][1].add(event, outcome);
    }
  }));
  std::array<stats::Distribution, 2> sums;
  for (const auto& part : alike) {
    sums[0].merge(part[0]);
    sums[1].merge(part[1]);
  }
  set_usual(story, sums[0].figures(), sums[1].figures());
  return blocker.status;
}

// From just before the call to just after it, so that what only touches it overlaps.
explore::Selection around(const Event& call) {
  return {.from_ns = std::max(call.time_ns, INT64_MIN + 1) - 1,
          .to_ns = std::clamp(call.end_ns(), std::min(call.time_ns, INT64_MAX - 1), INT64_MAX - 1) + 1,
          .overlapping = true};
}

Result<> add_other_calls(explore::Explorer& explorer, Explanation& story) {
  using enum stats::Dimension;
  const Event& own = story.call();
  std::string scratch;
  const auto like_it = [&](stats::Dimension dimension) {
    return explore::Condition{dimension, {std::string(stats::value_of(dimension, own, scratch))}};
  };
  explore::Aggregation alike{
      .selection = {.where = {like_it(call), like_it(source), like_it(size), {latency, {""}, true}}},
      .percentiles = true};
  DIO_ASSIGN(const explore::Table on_any_file, explorer.aggregate(alike));
  alike.selection.where.push_back(own.file != nullptr ? like_it(path) : explore::Condition{path, {}});
  DIO_ASSIGN(const explore::Table on_its_file, explorer.aggregate(alike));
  set_usual(story, on_any_file.total.figures, on_its_file.total.figures);

  const Argument* blocker_tid = own.find(Arg::blocker_tid);
  if (blocker_tid == nullptr) return {};
  explore::Selection meanwhile = around(own);
  meanwhile.where = {{tid, {std::to_string(blocker_tid->number)}}};
  BlockerCalls blocker(story);
  DIO_TRY(explorer.each_batch(meanwhile, [&](std::span<const Event> events) { blocker.add(events); }));
  return blocker.status;
}

void add_thread_sample(Explanation& story, const Sample& sample) {
  if (sample.kind != Sample::Kind::thread) return;
  const Event& call = story.call();
  story.has_waits = true;
  if (const Argument* blocker = call.find(Arg::blocker_tid); blocker != nullptr && sample.tid == blocker->number)
    story.blocker_is_traced = true;
  if (sample.tid == call.thread->tid && sample.time_ns <= call.end_ns() && sample.end_ns() >= call.time_ns)
    merge(story.thread_time, sample);
}

Result<Explanation> finish(Explanation story, SampleCursor samples) {
  const Event& call = story.call();
  story.has_waits |= has_waits(call);
  DeviceModel devices(std::move(samples));
  for (const auto& intervals : devices.under(call)) story.devices.emplace_back().add(intervals, *call.thread);
  DIO_TRY(devices.status());
  return story;
}

}  // namespace

Result<Explanation> explain(EventSource& source, std::optional<uint64_t> sequence) {
  Explanation story;
  if (!sequence && !source.narrowed() && source.info().trigger_event != 0) sequence = source.info().trigger_event;
  DIO_TRY(find_call(source, sequence, story.kept));
  DIO_TRY(add_other_calls(source.whole(), story));
  DIO_TRY(source.whole().each_sample([&](const Sample& sample) { add_thread_sample(story, sample); }));
  return finish(std::move(story), source.whole().samples());
}

Result<Explanation> explain(explore::Explorer& explorer, uint64_t sequence) {
  Explanation story;
  Result<> found = explore::refusal(fmt::format("the trace has no event {}", sequence), "give an event.sequence");
  DIO_TRY(explorer.each_event({.selection = {.sequences = {sequence}}, .limit = 1},
                              [&](const Event& event) { found = keep(std::array{&event}, story.kept); }));
  DIO_TRY(found);
  DIO_TRY(add_other_calls(explorer, story));
  const explore::Selection range = around(story.call());
  std::vector<Sample> of_devices;
  DIO_TRY(explorer.each_sample(range.from_ns.value_or(0), range.to_ns.value_or(0), true, [&](const Sample& sample) {
    add_thread_sample(story, sample);
    if (sample.kind != Sample::Kind::thread && of_devices.size() < kMaxDeviceSamples) of_devices.push_back(sample);
  }));
  return finish(std::move(story), [&]() -> Result<std::vector<Sample>> { return std::exchange(of_devices, {}); });
}

}  // namespace dio
