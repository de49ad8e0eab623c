#include "capture/consumer.h"

#include <fmt/core.h>

#include "base/clock.h"
#include "base/errors.h"
#include "capture/cpus.h"

namespace dio::capture {

Consumer::Consumer(const Options& options, SharedState& shared, Spool& spool)
    : shared_(shared),
      spool_(spool),
      flush_ns_(options.flush_ns),
      decoder_(options.privacy, options.filter, shared.hooks) {
  block_.limit_to(options.block_bytes);
}

Result<std::unique_ptr<Consumer>> Consumer::start(int ring, size_t number, const Options& options, SharedState& shared,
                                                  Spool& spool) {
  std::unique_ptr<Consumer> consumer(new Consumer(options, shared, spool));
  Consumer* self = consumer.get();
  DIO_ASSIGN(self->ring_, Ring::open(ring, [self](std::string_view record) { return self->take(record); }));
  self->thread_ = std::thread([self, number, cpus = options.consumer_cpus] {
    become_capture_thread(fmt::format("dio-ring-{}", number), cpus);
    self->run();
  });
  return consumer;
}

void Consumer::run() {
  constexpr int kDrainEveryMs = 50;
  while (!stopping_) {
    ring_->wait(kDrainEveryMs);
    const bool flushing = flush_wanted_;
    drain();
    if (flushing || monotonic_ns() >= block_due_) seal();
    if (flushing) {
      flush_wanted_ = false;
      flush_wanted_.notify_all();
    }
  }
  drain();
  seal();
}

// Ends when the ring is empty, or its records are newer than this call, which a flood could otherwise put off for ever.
void Consumer::drain() {
  const int64_t began = wall_ns();
  while (!ring_->drain()) {
    seal();
    const Event& last = decoder_.last();
    if (!stopping_ && last.time_ns + static_cast<int64_t>(last.duration_ns) > began) break;
  }
  events_.store(sealed_events_ + block_.size(), std::memory_order_relaxed);
}

bool Consumer::take(std::string_view record) {
  if (block_.size() == 0) [[unlikely]] {
    if (decoder_.samples().empty()) block_due_ = monotonic_ns() + flush_ns_;
    clock_offset_ns_ = shared_.clock_offset_ns;
  }
  if (!decoder_.add(record, clock_offset_ns_, block_)) [[unlikely]]
    ++shared_.malformed;
  return !block_.full();
}

void Consumer::seal() {
  spool_.push_samples(decoder_.samples(), clock_offset_ns_);
  if (block_.size() == 0) return;
  sealed_events_ += block_.size();
  events_.store(sealed_events_, std::memory_order_relaxed);
  spool_.push(block_.seal(store::BlockKind::events, clock_offset_ns_), std::exchange(decoder_.stacks(), {}));
  decoder_.forget_indexes();
}

void Consumer::flush() {
  if (!thread_.joinable()) return;
  flush_wanted_ = true;
  ring_->wake();
  flush_wanted_.wait(true);
}

void Consumer::stop() {
  if (!thread_.joinable()) return;
  stopping_ = true;
  ring_->wake();
  thread_.join();
}

}  // namespace dio::capture
