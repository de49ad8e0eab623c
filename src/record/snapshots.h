// Saves copies of a flight recorder's file, beside it.
#pragma once

#include "analysis/live/finding_watch.h"
#include "capture/recording.h"
#include "record/background.h"
#include "record/plan.h"

namespace dio::record {

struct Snapshot {
  std::string trigger;
  std::string path;
  uint64_t events = 0;
  std::vector<std::string> deleted;  // older ones, to make room
};

class Snapshots {
 public:
  using Callback = std::function<void(const Result<Snapshot>&)>;
  // `readable_path` opens the recorder's file.
  Snapshots(const Plan& plan, const std::string& readable_path, Callback on_saved, const ErrorCallback& on_error);

  void request() { is_requested_ = true; }
  // Starts one if it was requested, or a trigger is due.
  void save_if_due(capture::Recording& recording);
  // Looks at the last events too, and postpones none. The destructor waits for the last.
  void finish(capture::Recording& recording);
  uint64_t saved() const { return saved_; }

 private:
  void save(capture::Recording& recording, Trigger trigger);
  Result<Snapshot> copy(store::Window window, const Trigger& trigger);

  store::WriterOptions recorder_;
  uint64_t budget_;
  Callback on_saved_;
  bool is_requested_ = false;
  uint64_t last_number_ = 0;
  std::atomic<uint64_t> saved_ = 0;
  Triggers triggers_;
  // These have threads that use the rest.
  std::optional<LiveReader> reader_;
  std::optional<live::FindingWatch> findings_;
  std::future<void> saving_;
};

}  // namespace dio::record
