// The readers of a trace file that is being recorded. Each has a thread of its own, so none can delay capture.
#pragma once

#include <atomic>
#include <future>
#include <mutex>
#include <thread>

#include "analysis/live/tail.h"
#include "elastic/export/export.h"

namespace dio::record {

using ErrorCallback = std::function<void(const Error&)>;

class BackgroundExport {
 public:
  // `on_error` is called as soon as the export fails, since a recording can go on for days.
  BackgroundExport(elastic::ExportOptions options, const ErrorCallback& on_error);
  ~BackgroundExport() { cancelled_ = true; }

  const elastic::ExportOptions& options() const { return options_; }
  elastic::Progress progress() const;
  bool is_done() const;
  // Returns whether it stopped within a few seconds. A DNS lookup cannot be cancelled.
  bool cancel();
  // Waits for the end. Call it once.
  Result<elastic::Progress> take_result() { return result_.get(); }

 private:
  elastic::ExportOptions options_;
  mutable std::mutex mutex_;
  elastic::Progress progress_;
  std::atomic<bool> cancelled_ = false;
  std::future<Result<elastic::Progress>> result_;  // last, since its destructor waits for the thread
};

// Hands over the events as they reach the file, a few blocks at a time. A call that ends late comes late.
class LiveReader {
 public:
  // It is called several times a second, also when there are no events. `cancelled` asks it to return soon.
  using Callback = std::function<void(const live::Tail&, const std::atomic<bool>& cancelled)>;
  LiveReader(const std::string& path, size_t max_blocks, Callback on_events, const ErrorCallback& on_error);
  ~LiveReader() { cancel(); }

  // Neither waits. The first has it end once it has read all that is in the file, and the second at once.
  void finish() { thread_.request_stop(); }
  void cancel() { cancelled_ = true; }
  bool is_done() const { return done_; }
  void wait() const { done_.wait(false); }
  // Once it is done: the events that a flight recorder overwrote before they were read.
  uint64_t missed() const { return missed_; }

 private:
  Result<> follow(const std::string& path, size_t max_blocks, const std::stop_token& stop);

  Callback on_events_;
  uint64_t missed_ = 0;
  std::atomic<bool> cancelled_ = false;
  std::atomic<bool> done_ = false;
  std::jthread thread_;
};

}  // namespace dio::record
