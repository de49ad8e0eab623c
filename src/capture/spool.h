// The thread that writes blocks to the trace file, so that a slow disk stalls no consumer until its queue is full.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "capture/stacks/pending.h"
#include "dio/sample.h"
#include "store/writer.h"

namespace dio::capture {

class StackCollector;

class Spool {
 public:
  struct Status {
    uint64_t refused = 0;  // events
    uint64_t file_bytes = 0;
    std::optional<Error> failure;  // why the file takes no more
  };

  // `losses` gives the totals so far, and is called on the spool's thread. A spool that is destroyed before it was
  // given a block or finished undoes the making of its file.
  // A block waits up to `stack_wait` for `stacks`, which may be null, and less if the queue is filling.
  Spool(store::TraceWriter writer, std::function<Losses()> losses, StackCollector* stacks = nullptr,
        std::chrono::nanoseconds stack_wait = {});
  ~Spool();

  // Any thread may call these. push waits while the queue is full.
  void push(store::SealedBlock block, std::vector<PendingStack> stacks = {});
  void notice_stacks();                                                      // more are ready
  void push_samples(std::vector<Sample>& samples, int64_t clock_offset_ns);  // and empties them
  void wait_until_written();
  // Writes the blocks with calls that began by `until_ns`, on the kernel's monotonic clock, and pins the file.
  store::Window pin(int64_t until_ns);
  Status status() const;
  int descriptor() const { return writer_.descriptor(); }
  store::Destination* destination() const { return writer_.destination(); }

  // Writes what is queued, then ends the trace.
  Result<> finish(const TraceInfo& info);

 private:
  struct Queued {
    store::SealedBlock block;
    std::vector<PendingStack> stacks;
    std::chrono::steady_clock::time_point pushed;
    bool awaited = false;
  };

  std::unique_lock<std::mutex> write_until(int64_t until_ns);
  std::deque<Queued>::iterator next_block();
  std::chrono::steady_clock::time_point next_write();
  void run();
  void stop();

  store::TraceWriter writer_;
  std::function<Losses()> losses_;
  StackCollector* stacks_;
  std::chrono::nanoseconds stack_wait_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Queued> queue_;
  uint64_t queued_bytes_ = 0;
  size_t awaited_ = 0;  // of the queued blocks
  size_t waiters_ = 0;
  bool writing_ = false;
  bool used_ = false;
  bool stopping_ = false;
  Status status_;
  std::thread thread_;
};

}  // namespace dio::capture
