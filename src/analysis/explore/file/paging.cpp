#include "analysis/explore/file/paging.h"

#include <algorithm>
#include <forward_list>

#include "base/errors.h"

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
    for (Argument& argument : args_) own(argument.text);
    event_.thread = &thread_;
    event_.args = args_;
    for (const File** file : {&event_.file, &event_.file2}) {
      if (*file == nullptr) continue;
      File& copy = files_.emplace_front(**file);
      for (auto* text : {&copy.path, &copy.label, &copy.filesystem}) own(*text);
      *file = &copy;
    }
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
};

// Keeps the first of a batch's events in `heap`, which has the last of them on top.
void consider(const EventPage& page, const Scan::Batch& batch, std::vector<Candidate>& heap) {
  const Columns& columns = batch.columns;
  const bool by_time = page.order == EventPage::Order::time;
  if (!by_time && heap.size() == page.limit && rank_of(page.order, columns.duration.greatest()) > heap[0].rank.first)
    return;
  const Column::View values = (by_time ? columns.time : columns.duration).view();
  const EventPage::Cursor cursor = page.after.value_or(EventPage::Cursor{});
  const Rank after(rank_of(page.order, static_cast<uint64_t>(cursor.value)), cursor.sequence);
  for (const uint32_t index : batch.picks) {
    const Rank rank(rank_of(page.order, values[index]), columns.sequence(index));
    if ((heap.size() == page.limit && rank >= heap[0].rank) || (page.after && rank <= after)) continue;
    if (!by_time && !columns.traits[columns.ids[kKind][index]].has_duration) continue;
    if (heap.size() == page.limit) {
      std::pop_heap(heap.begin(), heap.end());
      heap.pop_back();
    }
    heap.push_back({rank, &batch.slot, index});
    std::push_heap(heap.begin(), heap.end());
  }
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

}  // namespace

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

}  // namespace dio::explore
