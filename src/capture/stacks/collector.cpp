#include "capture/stacks/collector.h"

#include <unistd.h>

#include <cstring>

#include "base/clock.h"
#include "base/errors.h"
#include "base/units.h"
#include "capture/programs.h"

namespace dio::capture {
namespace {

constexpr int64_t kTidyEveryNs = 500 * kMillisecond;
constexpr size_t kBatchBytes = 128 * kKiB;  // which fits a socket's buffer, and a core's cache
// A stack whose event was lost or filtered out is never asked for, so it goes when this many newer ones have come.
constexpr int32_t kKeptStacks = 1 << 17;

}  // namespace

StackCollector::StackCollector(Programs& programs, const Options& options)
    : programs_(programs),
      drain_every_ms_(static_cast<int>(options.flush_ns / 2 / kMillisecond)),
      resolver_(options.unwinder) {
  writer_.limit_to(std::min(options.block_bytes, UINT64_MAX / 4) * 4);
}

Result<std::unique_ptr<StackCollector>> StackCollector::open(Programs& programs, const Options& options) {
  std::unique_ptr<StackCollector> collector(new StackCollector(programs, options));
  StackCollector* self = collector.get();
  const auto take_mapping = [self](std::string_view record) {
    self->resolver_.add_mapping(record);
    return true;
  };
  DIO_ASSIGN(self->mapping_ring_, Ring::open(programs.mapping_ring(), take_mapping));
  DIO_ASSIGN(self->stack_ring_, Ring::open(programs.stack_ring(), std::bind_front(&StackCollector::take_stack, self)));
  return collector;
}

void StackCollector::start(std::function<void()> on_progress) {
  on_progress_ = std::move(on_progress);
  mapping_thread_ = std::thread([this] { watch_mappings(); });
  stack_thread_ = std::thread([this] { run(); });
}

void StackCollector::watch_mappings() {
  become_capture_thread("dio-binaries", {});
  for (; !stopping_; mapping_ring_->wait(-1)) drain_mappings();
}

void StackCollector::drain_mappings() {
  const std::scoped_lock lock(mapping_mutex_);
  mapping_ring_->drain();
}

bool StackCollector::take_stack(std::string_view record) {
  dio_stack_record head;
  std::memcpy(&head, record.data(), sizeof head);
  batch_.text(record.substr(0, sizeof head + head.size));
  batch_ids_.push_back(head.id);
  batch_spaces_.push_back(head.space);
  return batch_.size() < kBatchBytes;
}

void StackCollector::resolve_batch() {
  drain_mappings();
  std::vector<SharedStack> stacks = resolver_.resolve(batch_.view(), batch_spaces_);
  const std::scoped_lock lock(mutex_);
  for (size_t index = 0; index < stacks.size(); ++index) ready_[batch_ids_[index]] = std::move(stacks[index]);
  newest_id_ = batch_ids_.back();
  if (ready_.size() > size_t{kKeptStacks} * 3 / 2)
    erase_if(ready_, [&](const auto& entry) { return static_cast<int32_t>(newest_id_ - entry.first) > kKeptStacks; });
  batch_.cut_to(0);
  batch_ids_.clear();
  batch_spaces_.clear();
}

void StackCollector::run() {
  pthread_setname_np(pthread_self(), "dio-stacks");
  programs_.ignore_children_of(gettid());
  resolver_.start();
  for (int64_t tidy_due = 0; !stopping_;) {
    std::unique_lock lock(mutex_);
    const uint64_t wanted = flushes_wanted_;
    const bool flushing = wanted != flushes_done_;
    lock.unlock();
    // A flood never lets the ring run empty, so this ends after as much as it holds.
    bool emptied = false;
    for (const uint64_t limit = stack_ring_->bytes() + programs_.stack_ring_bytes();
         !emptied && stack_ring_->bytes() < limit;) {
      emptied = stack_ring_->drain();
      if (batch_ids_.empty()) break;
      resolve_batch();
      on_progress_();
    }
    if (flushing || monotonic_ns() >= tidy_due) {
      std::vector<store::LateName> names = resolver_.tidy(flushing);
      tidy_due = monotonic_ns() + kTidyEveryNs;
      lock.lock();
      std::ranges::move(names, std::back_inserter(late_names_));
      flushes_done_ = wanted;
      lock.unlock();
      flushed_.notify_all();
    }
    if (emptied) stack_ring_->wait(drain_every_ms_);
  }
}

bool StackCollector::flush(std::chrono::milliseconds patience) {
  if (!stack_thread_.joinable()) return true;
  std::unique_lock lock(mutex_);
  const uint64_t wanted = ++flushes_wanted_;
  stack_ring_->wake();
  return flushed_.wait_for(lock, patience, [&] { return flushes_done_ >= wanted; });
}

void StackCollector::finish() {
  constexpr std::chrono::seconds kPatience{30};
  if (!flush(kPatience)) resolver_.abandon();
  stop();
}

void StackCollector::stop() {
  if (!stack_thread_.joinable()) return;
  stopping_ = true;
  mapping_ring_->wake();
  stack_ring_->wake();
  mapping_thread_.join();
  stack_thread_.join();
}

bool StackCollector::has_all(std::span<const PendingStack> stacks) const {
  const std::scoped_lock lock(mutex_);
  // The last are the least likely to be there.
  return stopping_ || std::all_of(stacks.rbegin(), stacks.rend(), [&](const PendingStack& pending) {
           const uint32_t id = pending.stack.id;
           return id == 0 || ready_.contains(id) || static_cast<int32_t>(newest_id_ - id) > kKeptStacks;
         });
}

void StackCollector::append(std::span<const PendingStack> stacks, store::SealedBlock& block) {
  std::unique_lock lock(mutex_);
  HashMap<SharedStack, uint32_t> numbers{{nullptr, 0}};
  for (const PendingStack& pending : stacks) {
    SharedStack stack;
    if (const auto found = ready_.find(pending.stack.id); found != ready_.end()) {
      stack = std::move(found->second);
      ready_.erase(found);
    }
    const auto [number, fresh] = numbers.try_emplace(stack);
    if (fresh) number->second = writer_.intern(*stack);
    writer_.add(pending.event, pending.stack.weight, number->second);
    if (number->second == 0) ++dropped_;
  }
  lock.unlock();
  writer_.append_to(block, compressor_);
}

std::vector<store::LateName> StackCollector::take_late_names() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(late_names_, {});
}

uint64_t StackCollector::dropped() const {
  const std::scoped_lock lock(mutex_);
  return dropped_;
}

}  // namespace dio::capture
