#include "capture/spool.h"

#include <tuple>

#include "capture/cpus.h"
#include "capture/stacks/collector.h"
#include "store/sample_block.h"

namespace dio::capture {
namespace {

using Clock = std::chrono::steady_clock;

// A second or more of events at the highest rates.
constexpr uint64_t kMaxQueuedBytes = 16 * kMiB;

// A ring can hold more than a small flight recorder does, so the backlog of one consumer could overwrite all the newer
// events of another. Blocks therefore wait this long, and go into a circular file oldest first.
constexpr std::chrono::milliseconds kReorderDelay{250};

}  // namespace

Spool::Spool(store::TraceWriter writer, std::function<Losses()> losses, StackCollector* stacks,
             std::chrono::nanoseconds stack_wait)
    : writer_(std::move(writer)), losses_(std::move(losses)), stacks_(stacks), stack_wait_(stack_wait), thread_([this] {
        run();
      }) {}

Spool::~Spool() {
  stop();
  if (!used_ && destination() != nullptr) std::ignore = destination()->undo();
}

void Spool::push(store::SealedBlock block, std::vector<PendingStack> stacks) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return queued_bytes_ < kMaxQueuedBytes; });
  queued_bytes_ += block.header.size() + stacks.size() * sizeof(PendingStack);
  used_ = used_ || block.header.kind != store::BlockKind::samples;
  queue_.push_back({std::move(block), std::move(stacks), Clock::now()});
  changed_.notify_all();
}

void Spool::notice_stacks() {
  const std::scoped_lock lock(mutex_);
  if (!queue_.empty()) changed_.notify_all();
}

void Spool::push_samples(std::vector<Sample>& samples, int64_t clock_offset_ns) {
  for (store::SealedBlock& block : store::seal_samples(samples, clock_offset_ns)) push(std::move(block));
  samples.clear();
}

// The writer is idle for as long as the caller holds the lock.
std::unique_lock<std::mutex> Spool::write_until(int64_t until_ns) {
  std::unique_lock lock(mutex_);
  if (stopping_) return lock;  // nothing would write what has come since
  for (Queued& each : queue_) {
    if (store::first_entry_ns(each.block.header) <= until_ns && !std::exchange(each.awaited, true)) ++awaited_;
  }
  ++waiters_;
  changed_.notify_all();
  changed_.wait(lock, [&] { return awaited_ == 0 && !writing_; });
  --waiters_;
  changed_.notify_all();
  return lock;
}

void Spool::wait_until_written() { write_until(INT64_MAX); }

store::Window Spool::pin(int64_t until_ns) {
  const auto idle = write_until(until_ns);
  return writer_.pin(until_ns);
}

Spool::Status Spool::status() const {
  const std::scoped_lock lock(mutex_);
  return status_;
}

// Samples and notes of calls in flight keep their order.
std::deque<Spool::Queued>::iterator Spool::next_block() {
  const auto time_of = [](const Queued& each) { return store::last_entry_ns(each.block.header); };
  auto next = queue_.begin();
  for (auto each = next; writer_.circular() && each != queue_.end(); ++each) {
    if (each->block.header.kind == store::BlockKind::events && time_of(*each) < time_of(*next)) next = each;
  }
  return next;
}

// Unless something changes first.
Clock::time_point Spool::next_write() {
  if (waiters_ != 0 || queue_.empty()) return awaited_ != 0 ? Clock::time_point() : Clock::time_point::max();
  if (stopping_ || queued_bytes_ > kMaxQueuedBytes / 2) return {};
  const Clock::time_point due = writer_.circular() ? queue_.front().pushed + kReorderDelay : Clock::time_point();
  if (stacks_ == nullptr || due > Clock::now()) return due;
  const auto next = next_block();
  return stacks_->has_all(next->stacks) ? due : next->pushed + stack_wait_;
}

void Spool::run() {
  become_capture_thread("dio-spool", {});
  std::unique_lock lock(mutex_);
  while (!stopping_ || !queue_.empty()) {
    if (const Clock::time_point due = next_write(); due > Clock::now()) {
      changed_.wait_until(lock, due);
      continue;
    }
    const auto next = next_block();
    Queued taken = std::move(*next);
    if (taken.awaited) --awaited_;
    queue_.erase(next);
    const uint64_t size = taken.block.header.size() + taken.stacks.size() * sizeof(PendingStack);
    writing_ = true;
    lock.unlock();
    if (!taken.stacks.empty()) stacks_->append(taken.stacks, taken.block);
    const auto appended = writer_.append(std::move(taken.block), losses_());
    lock.lock();
    writing_ = false;
    status_ = {writer_.refused(), writer_.size(), appended ? std::nullopt : std::optional(appended.error())};
    queued_bytes_ -= size;
    changed_.notify_all();
  }
}

void Spool::stop() {
  if (!thread_.joinable()) return;
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

Result<> Spool::finish(const TraceInfo& info) {
  stop();
  used_ = true;
  const auto trimmed = writer_.trim();
  const auto finished = writer_.finish(info, losses_());
  status_.file_bytes = writer_.size();
  return finished ? trimmed : finished;
}

}  // namespace dio::capture
