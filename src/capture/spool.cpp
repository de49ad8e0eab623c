#include "capture/spool.h"

#include "capture/priority.h"

namespace dio::capture {
namespace {

// A second or more of events at the highest rates.
constexpr uint64_t kMostQueuedBytes = 16 * kMiB;

}  // namespace

Spool::Spool(store::TraceWriter writer, std::function<Losses()> losses)
    : writer_(std::move(writer)), losses_(std::move(losses)), thread_([this] { run(); }) {}

Spool::~Spool() { stop(); }

void Spool::push(store::SealedBlock block) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return queued_bytes_ < kMostQueuedBytes; });
  queued_bytes_ += block.header.size();
  ++pushed_;
  queue_.push_back(std::move(block));
  changed_.notify_all();
}

void Spool::wait_until_written() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&, target = pushed_] { return written_ >= target; });
}

Spool::Status Spool::status() const {
  const std::scoped_lock lock(mutex_);
  return status_;
}

void Spool::run() {
  become_capture_thread("dio-spool", {});
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return stopping_ || !queue_.empty(); });
    if (queue_.empty()) return;
    store::SealedBlock block = std::move(queue_.front());
    queue_.pop_front();
    const uint64_t size = block.header.size();
    lock.unlock();
    const auto appended = writer_.append(std::move(block), losses_());
    lock.lock();
    status_ = {writer_.refused(), writer_.size(), appended ? std::nullopt : std::optional(appended.error())};
    queued_bytes_ -= size;
    ++written_;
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
  auto finished = writer_.finish(info, losses_());
  status_.file_bytes = writer_.size();
  return finished;
}

}  // namespace dio::capture
