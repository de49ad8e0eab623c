#include "analysis/explore/file_explorer.h"

#include <algorithm>
#include <forward_list>

#include "analysis/explore/file/aggregate.h"
#include "analysis/stacks/stack_table.h"
#include "base/errors.h"
#include "model/containers.h"

namespace dio::explore {
namespace {

// Rises in the order of the page.
using Rank = std::pair<uint64_t, uint64_t>;

uint64_t rank_of(EventPage::Order order, uint64_t value) {
  return order == EventPage::Order::time ? value ^ uint64_t { 1 } << 63 : ~value;
}

struct Candidate {
  Rank rank;
  const BlockCache::Slot* slot;
  uint32_t index;

  bool operator<(const Candidate& other) const { return rank < other.rank; }
};

// An event that outlives its block. A page can come from thousands of blocks, too many to hold.
class EventCopy {
 public:
  explicit EventCopy(const Event& event)
      : event_(event), thread_(*event.thread), args_(event.args.begin(), event.args.end()) {
    for (auto* text : {&thread_.name, &thread_.process_name, &thread_.title, &thread_.container_id}) own(*text);
    for (const auto text : kContainerTexts) own(thread_.*text);
    for (Argument& argument : args_) own(argument.text);
    event_.thread = &thread_;
    event_.args = args_;
    for (const File** file : {&event_.file, &event_.file2}) {
      if (*file == nullptr) continue;
      File& copy = files_.emplace_front(**file);
      for (auto* text : {&copy.path, &copy.label, &copy.filesystem}) own(*text);
      *file = &copy;
    }
    if (event.stack != nullptr) event_.stack = stacks_.keep(*event.stack);
  }
  EventCopy(const EventCopy&) = delete;
  EventCopy& operator=(const EventCopy&) = delete;

  const Event& event() const { return event_; }

 private:
  void own(std::string_view& text) { text = text.empty() ? std::string_view() : texts_.emplace_front(text); }

  Event event_;
  Thread thread_;
  std::vector<Argument> args_;
  std::forward_list<File> files_;
  std::forward_list<std::string> texts_;
  StackTable stacks_{SIZE_MAX};
};

// Keeps the first of a batch's events in `heap`, which has the last of them on top.
void consider(const EventPage& page, const Scan::Batch& batch, std::vector<Candidate>& heap) {
  const PackedBlock& block = batch.block;
  const bool by_time = page.order == EventPage::Order::time;
  if (!by_time && heap.size() == page.limit && rank_of(page.order, block.duration.max()) > heap[0].rank.first) return;
  const PackedArray::View values = (by_time ? block.time : block.duration).view();
  const EventPage::Cursor cursor = page.after.value_or(EventPage::Cursor{});
  const Rank after(rank_of(page.order, static_cast<uint64_t>(cursor.value)), cursor.sequence);
  const auto keep_if_early = [&](uint32_t index) {
    const Rank rank(rank_of(page.order, values[index]), block.sequence(index));
    if ((heap.size() == page.limit && rank >= heap[0].rank) || (page.after && rank <= after)) return;
    if (!by_time && !block.kind(index).has_duration) return;
    if (heap.size() == page.limit) {
      std::pop_heap(heap.begin(), heap.end());
      heap.pop_back();
    }
    heap.push_back({rank, &batch.slot, index});
    std::push_heap(heap.begin(), heap.end());
  };
  std::ranges::for_each(batch.picks, keep_if_early);
  std::ranges::for_each(batch.two_file_calls, keep_if_early, &TwoFileCall::event);
}

Result<std::vector<Candidate>> choose(Scan& scan, const EventPage& page) {
  std::vector<std::vector<Candidate>> heaps(scan.workers());
  const auto skip = [&](size_t worker, const BlockInfo& block) {
    if (page.order != EventPage::Order::time) return false;
    if (page.after && block.last_ns < page.after->value) return true;
    const std::vector<Candidate>& heap = heaps[worker];
    return heap.size() == page.limit && rank_of(page.order, static_cast<uint64_t>(block.first_ns)) > heap[0].rank.first;
  };
  DIO_TRY(
      scan.run(page.selection, [&](const Scan::Batch& batch) { consider(page, batch, heaps[batch.worker]); }, skip));
  std::vector<Candidate> chosen;
  for (const auto& heap : heaps) chosen.insert(chosen.end(), heap.begin(), heap.end());
  std::sort(chosen.begin(), chosen.end());
  chosen.resize(std::min(chosen.size(), page.limit));
  return chosen;
}

// The packed blocks say which events they are, and only the blocks that hold them are decoded in full.
Result<> visit_page(Scan& scan, const EventPage& page, const std::function<void(const Event&)>& visit) {
  DIO_ASSIGN(const std::vector<Candidate> chosen, choose(scan, page));
  std::vector<const BlockCache::Slot*> slots;
  for (const Candidate& candidate : chosen) {
    if (std::ranges::find(slots, candidate.slot) == slots.end()) slots.push_back(candidate.slot);
  }
  std::vector<std::optional<EventCopy>> copies(chosen.size());
  DIO_TRY(scan.read(slots, [&](size_t block, std::span<const Event> events) {
    for (size_t at = 0; at < chosen.size(); ++at) {
      if (chosen[at].slot == slots[block] && chosen[at].index < events.size())
        copies[at].emplace(events[chosen[at].index]);
    }
  }));
  for (const auto& copy : copies) {
    if (copy) visit(copy->event());
  }
  return {};
}

Result<Table> tabulate(Scan& scan, const Aggregation& asked) {
  RankedTable ranked;
  if (!asked.group.empty()) {
    DIO_ASSIGN(ranked, rank_groups(scan, asked));
  }
  if (asked.group.empty() || !asked.is_plain_ranking() || asked.waits) DIO_TRY(add_series(scan, asked, ranked));
  // The second pass's percentiles can differ a little from those that chose the rows.
  std::ranges::sort(ranked.table.rows, [&](const Row& a, const Row& b) { return ranks_before(a, b, asked.order); });
  if (scan.missed_some()) ranked.table.note = "Some events were overwritten before they could be counted.";
  return std::move(ranked.table);
}

Result<> visit_batches(Scan& scan, const Selection& selection, const Explorer::BatchVisit& visit) {
  std::vector<std::vector<Event>> buffers(scan.workers());
  std::vector<Result<>> outcomes(scan.workers());
  DIO_TRY(scan.run(selection, [&](const Scan::Batch& batch) {
    const auto events = scan.decode(batch);
    if (!events) outcomes[batch.worker] = events.error();
    if (!events || events->empty()) return;
    if (batch.picks.size() == events->size()) return visit(*events);
    std::vector<Event>& kept = buffers[batch.worker];
    kept.clear();
    for (const uint32_t index : batch.picks) kept.push_back((*events)[index]);
    for (const TwoFileCall& call : batch.two_file_calls) kept.push_back((*events)[call.event]);
    visit(kept);
  }));
  for (const Result<>& outcome : outcomes) DIO_TRY(outcome);
  return {};
}

class FileExplorer final : public Explorer {
 public:
  FileExplorer(TraceReader reader, size_t cache_bytes) : cache_(std::move(reader), cache_bytes) {}

  Result<TraceState> state() override { return cache_.refresh(); }

  Result<Table> aggregate(const Aggregation& aggregation) override {
    cache_.make_room(aggregation.selection);
    Scan scan(cache_, aggregation.involves_files());
    return tabulate(scan, aggregation);
  }

  Result<> each_event(const EventPage& page, const std::function<void(const Event&)>& visit) override {
    Scan scan(cache_, page.selection.involves_files());
    return visit_page(scan, page, visit);
  }

  Result<> each_batch(const Selection& selection, const BatchVisit& visit) override {
    Scan scan(cache_, selection.involves_files());
    return visit_batches(scan, selection, visit);
  }

  Result<> each_sample(int64_t from_ns, int64_t to_ns, bool of_threads_too, const SampleVisit& visit) override {
    return cache_.each_sample(to_ns, [&](const Sample& sample) {
      const bool overlaps = sample.time_ns < to_ns && reaches(sample.time_ns, sample.duration_ns, from_ns);
      if (overlaps && (of_threads_too || sample.kind != Sample::Kind::thread)) visit(sample);
    });
  }

 private:
  BlockCache cache_;
};

}  // namespace

Result<std::unique_ptr<Explorer>> open_file(const std::string& path, size_t cache_bytes) {
  DIO_ASSIGN(TraceReader reader, TraceReader::open(path));
  return std::unique_ptr<Explorer>(std::make_unique<FileExplorer>(std::move(reader), cache_bytes));
}

}  // namespace dio::explore
