#include "elastic/export/event_feed.h"

#include <algorithm>

#include "base/errors.h"

namespace dio::elastic {
namespace {

constexpr double kBurstSeconds = 0.25;
// What waits in the client during an outage arrives all at once after it.
constexpr double kPendingSeconds = 2;

TraceInfo renamed(TraceInfo info, const std::string& name) {
  info.name = name;
  return info;
}

}  // namespace

EventFeed::EventFeed(const ExportOptions& options, Follower& trace, bulk::Client& client, Router& router,
                     const std::string& name)
    : options_(options), trace_(trace), client_(client), router_(router) {
  while (slices_.size() < kSlices) slices_.push_back({JsonEncoder(renamed(trace.info(), name))});
}

void EventFeed::resume(const ResumePoint& point) {
  if (point.delivered > point.events || !trace_.skip(point.events)) return;
  resumed_ = passed_ = reached_ = point;
  filtered_out_ = point.events - point.delivered;
}

void EventFeed::begin_at(const Part& oldest, uint64_t expired) {
  trace_.skip_to(oldest.first_block, oldest.events_before);
  resumed_ = passed_ = reached_ = {oldest.events_before, expired};
  filtered_out_ = oldest.events_before - expired;
}

Result<bool> EventFeed::step() {
  const bool fresh = rest_.empty() && !trace_.caught_up();
  if (fresh) {
    DIO_ASSIGN(rest_, trace_.next());
    unencoded_ = rest_;
    current_ = 0;
    for (Slice& slice : slices_) encode_next_in(slice);
  }
  if (rest_.empty()) return fresh;
  DIO_ASSIGN(const auto index, router_.index_for(Detail::events, trace_, trace_.block_number()));
  if (!index) return fresh;
  const size_t before = rest_.size();
  for (uint64_t allowed = allowance(); !rest_.empty(); rest_ = rest_.subspan(1)) {
    const Event& event = rest_.front();
    const std::string_view document = next_document();
    if (document.empty()) {
      ++filtered_out_;
    } else {
      if (allowed-- == 0) break;
      make_document_id(id_, router_.id(), event.sequence);
      DIO_ASSIGN(const bool taken, client_.try_submit(*index, id_, document));
      if (!taken) break;
      ++passed_.delivered;
      credit_ -= 1;
    }
    unbroken_ = unbroken_ && event.sequence == ++passed_.events;
    if (rest_.size() == 1 && unbroken_) block_ends_.push_back(passed_);
  }
  return fresh || rest_.size() != before;
}

uint64_t EventFeed::allowance() {
  if (options_.max_rate == 0) return UINT64_MAX;
  const auto rate = static_cast<double>(std::min<uint64_t>(options_.max_rate, UINT32_MAX));
  const auto now = Clock::now();
  const std::chrono::duration<double> elapsed = now - std::exchange(credited_, now);
  credit_ = std::min(credit_ + elapsed.count() * rate, 1 + kBurstSeconds * rate);
  const double room = kPendingSeconds * rate - static_cast<double>(client_.counters().pending());
  return static_cast<uint64_t>(std::clamp(room, 0.0, credit_));
}

void EventFeed::encode_next_in(Slice& slice) {
  constexpr size_t kEvents = 2048;
  slice.events = unencoded_.first(std::min(kEvents, unencoded_.size()));
  unencoded_ = unencoded_.subspan(slice.events.size());
  // The filter need not be safe on other threads.
  slice.ends.clear();
  for (const Event& event : slice.events) slice.ends.push_back(!options_.keep || options_.keep(event) ? 1 : 0);
  slice.encoded = std::async(slice.events.size() == kEvents ? std::launch::async : std::launch::deferred, [&slice] {
    slice.documents.clear();
    for (size_t index = 0; size_t& end : slice.ends) {
      if (end != 0) slice.encoder.append(slice.documents, slice.events[index]);
      end = slice.documents.size();
      ++index;
    }
  });
}

std::string_view EventFeed::next_document() {
  if (rest_.data() == std::to_address(slices_[current_].events.end())) {
    encode_next_in(slices_[current_]);
    current_ = (current_ + 1) % kSlices;
  }
  Slice& slice = slices_[current_];
  if (slice.encoded.valid()) slice.encoded.get();
  const auto index = static_cast<size_t>(rest_.data() - slice.events.data());
  const size_t begin = index == 0 ? 0 : slice.ends[index - 1];
  return std::string_view(slice.documents).substr(begin, slice.ends[index] - begin);
}

// The point stays before a gap or a rejection, so that a later export tries those events again and counts them.
void EventFeed::note_acknowledged() {
  const bulk::Counters counters = client_.counters();
  if (counters.rejected != 0) {
    unbroken_ = false;
    block_ends_.clear();
  }
  const uint64_t stored = resumed_.delivered + counters.settled_prefix;
  for (; !block_ends_.empty() && block_ends_.front().delivered <= stored; block_ends_.pop_front()) {
    reached_ = block_ends_.front();
  }
}

}  // namespace dio::elastic
