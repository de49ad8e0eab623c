// The reading of rings: a thread for each drains it into blocks, and hands them to the spool.
#pragma once

#include <atomic>
#include <thread>

#include "capture/decoder.h"
#include "capture/ring.h"
#include "capture/spool.h"

namespace dio::capture {

// What the threads of a recording tell each other.
struct SharedState {
  std::atomic<int64_t> clock_offset_ns = 0;  // the wall clock minus the kernel's monotonic one
  std::atomic<uint64_t> malformed = 0;       // records
  DecoderHooks hooks;
};

// Per event it takes no lock and allocates nothing.
class Consumer {
 public:
  static Result<std::unique_ptr<Consumer>> start(int ring, size_t number, const Options& options, SharedState& shared,
                                                 Spool& spool);
  ~Consumer() { stop(); }

  // Returns once all that the ring held at the call is with the spool.
  void flush();
  // Takes what is left in the ring, so the hooks should be gone.
  void stop();

  uint64_t events() const { return events_.load(std::memory_order_relaxed); }
  uint64_t ring_bytes() const { return ring_->bytes(); }  // after stop

 private:
  Consumer(const Options& options, SharedState& shared, Spool& spool);
  void run();
  void drain();
  bool take(std::string_view record);
  void seal();

  SharedState& shared_;
  Spool& spool_;
  int64_t flush_ns_;
  std::unique_ptr<Ring> ring_;
  RingDecoder decoder_;
  store::BlockBuilder block_;
  int64_t block_due_ = 0;
  int64_t clock_offset_ns_ = 0;  // one for a whole block
  uint64_t sealed_events_ = 0;
  std::atomic<uint64_t> events_ = 0;
  std::atomic<bool> flush_wanted_ = false;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace dio::capture
