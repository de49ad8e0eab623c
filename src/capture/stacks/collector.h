// The user stacks of a recording. One thread opens binaries as soon as the kernel names them. Another has the stacks
// unwound, and keeps them until the spool writes their events.
#pragma once

#include <condition_variable>
#include <thread>

#include "capture/options.h"
#include "capture/ring.h"
#include "capture/stacks/pending.h"
#include "capture/stacks/resolver.h"
#include "store/stack_section.h"

namespace dio::capture {

class Programs;

class StackCollector {
 public:
  static Result<std::unique_ptr<StackCollector>> open(Programs& programs, const Options& options);
  ~StackCollector() { stop(); }

  // `on_progress` is called on the collector's thread when more stacks are ready.
  void start(std::function<void()> on_progress);
  // Returns once the stacks taken so far are ready, or after `patience`, and then with false.
  bool flush(std::chrono::milliseconds patience);
  // The same, and then ends the threads and the unwinder.
  void finish();
  void stop();

  // Any thread may call these.
  bool has_all(std::span<const PendingStack> stacks) const;
  std::vector<store::LateName> take_late_names();
  uint64_t dropped() const;
  std::optional<Error> warning() const { return resolver_.warning(); }

  // For the spool's thread. Those that are not ready count as dropped.
  void append(std::span<const PendingStack> stacks, store::SealedBlock& block);

 private:
  StackCollector(Programs& programs, const Options& options);
  void watch_mappings();
  void drain_mappings();
  void run();
  bool take_stack(std::string_view record);
  void resolve_batch();

  Programs& programs_;
  int drain_every_ms_;  // seldom, since waking with cold caches costs as much as dozens of stacks
  std::function<void()> on_progress_;
  StackResolver resolver_;
  std::mutex mapping_mutex_;
  std::unique_ptr<Ring> mapping_ring_;
  std::unique_ptr<Ring> stack_ring_;
  store::ByteWriter batch_;
  std::vector<uint32_t> batch_ids_;
  std::vector<uint64_t> batch_spaces_;
  store::StackWriter writer_;
  store::Compressor compressor_;
  std::atomic<bool> stopping_ = false;

  mutable std::mutex mutex_;  // for the rest
  std::condition_variable flushed_;
  HashMap<uint32_t, SharedStack> ready_;
  uint32_t newest_id_ = 0;
  std::vector<store::LateName> late_names_;
  uint64_t dropped_ = 0;
  uint64_t flushes_wanted_ = 0;
  uint64_t flushes_done_ = 0;

  std::thread mapping_thread_;
  std::thread stack_thread_;
};

}  // namespace dio::capture
