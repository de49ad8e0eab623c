// A process waits for the device again and again, each time for very little data.
#include "analysis/findings/detector.h"

namespace dio::findings {
namespace {

// It counts by directory, since a storm can also be one sync on each of many small files.
class SyncStorm final : public Detector {
 public:
  using Detector::Detector;

  void see(const Step& step) override {
    if (!step.ok || step.file_state == nullptr || !step.file_state->durable) return;
    if (step.action == Action::write && is_synchronous(step)) sync(step, step.bytes);
    // How much was written through a mapping is unknown.
    if (step.action == Action::sync && !step.file_state->mapped_shared) sync(step, step.file_state->unsynced_bytes);
  }

 private:
  // Syncing by a timer is the fix.
  static constexpr uint64_t kPauseNs = 50 * kMillisecond;

  struct Storm {
    MatchedCalls small;
    uint64_t syncs = 0;
    uint64_t quick = 0;
    uint64_t bytes = 0;
    uint64_t synchronous_writes = 0;
    EventRef last_write;
    CommonPath common;
    std::string process;
  };

  void sync(const Step& step, uint64_t bytes) {
    Storm& storm = storms_.get(key_of(key_of(directory_of(step.path())), step.thread().pid), step.path().size());
    ++storm.syncs;
    if (bytes > size_) return;
    if (storm.small.count == 0) storm.process = step.process_label();
    storm.quick += storm.small.count == 0 || storm.small.is_followed_by(step, kPauseNs) ? 1 : 0;
    storm.small.add(step);
    storm.bytes += bytes;
    storm.synchronous_writes += step.action == Action::write ? 1 : 0;
    storm.last_write = step.file_state->last_write;
    storm.common.add(step.path());
  }

  void judge(const Storm& storm) {
    const MatchedCalls& small = storm.small;
    // A journal's commit record is small by nature, and comes with larger syncs.
    if (storm.quick < min_count_ || !is_share(small.count, storm.syncs, 60)) return;
    const bool by_flag = is_share(storm.synchronous_writes, small.count, 50);
    report({
        .path = storm.common.path,
        .message = fmt::format("{} {} {} times in {}, for {} each on average. That took {}.", storm.process,
                               by_flag                ? "wrote with O_SYNC or O_DSYNC"
                               : storm.common.several ? "synced files of this directory"
                                                      : "synced this file",
                               format_count(small.count), format_duration(small.span_ns()),
                               format_count(storm.bytes / small.count, "written byte"), format_duration(small.time_ns)),
        .advice = storm.common.several
                      ? "Write all the files first and then call syncfs once, or put the records in one file."
                      : "Let one sync cover many records: commit in groups, or sync by a timer if the latest writes "
                        "may be lost in a crash.",
        .evidence = {small.first, small.previous, storm.last_write, small.last},
        .time_ns = small.time_ns,
        .figures = {{"syncs", small.count}, {"bytes", storm.bytes}},
    });
  }

  const uint64_t size_ = threshold("sync-storm-size");
  const uint64_t min_count_ = threshold("sync-storm-count", 1);
  Table<Storm> storms_{this, &SyncStorm::judge};  // by directory and process
};

}  // namespace

DetectorSpec sync_storm() {
  using enum Threshold::Unit;
  return {.id = "sync-storm",
          .actions = {Action::sync, Action::write},
          .relies_on_absence = true,
          .is_judged_by_time = true,
          .thresholds = {{"sync-storm-size", size, "4KiB", "a sync of at most this much new data is small"},
                         {"sync-storm-count", count, "100",
                          "how many small syncs a process must make in quick succession in one directory"}},
          .make = make_detector<SyncStorm>};
}

}  // namespace dio::findings
