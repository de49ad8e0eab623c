// Prometheus metrics of the traced calls, and of the tracer. docs/metrics.md lists them.
#pragma once

#include <map>
#include <mutex>

#include "analysis/live/tail.h"
#include "analysis/stats/figures.h"
#include "capture/mounts.h"
#include "capture/recording.h"
#include "elastic/export/export.h"
#include "model/waits.h"

namespace dio::record {

// Past the first limit, a new process and container count as kOther. Past the second, so does a new mount.
inline constexpr size_t kMaxFullLabelSets = 500;
inline constexpr size_t kMaxLabelSets = 700;
inline constexpr std::string_view kOther = "(other)";
// A label set that has had no call for so long gives its place to another.
inline constexpr int64_t kLabelSetLifeNs = 3600 * kSecond;

struct TracerStatus {
  capture::Recording::Progress progress;
  uint64_t snapshots = 0;
  std::optional<elastic::Progress> exported;
  bool is_exporting = false;
};

// Any thread may call it. Times of `now_ns` are monotonic.
class Metrics {
 public:
  void add(const live::Tail& tail, int64_t now_ns);
  void set(TracerStatus status);
  // In Prometheus's text format.
  std::string text() const;

  static constexpr std::array<uint64_t, 13> kBucketsNs = {
      10'000,     30'000,      100'000,     300'000,       1'000'000,     3'000'000,     10'000'000,
      30'000'000, 100'000'000, 300'000'000, 1'000'000'000, 3'000'000'000, 10'000'000'000};
  // Any other error counts as "other".
  static constexpr std::array kErrors = {ENOENT, EAGAIN, EACCES, EIO, ENOSPC, EDQUOT, EROFS, EMFILE};

 private:
  using Labels = std::array<std::string, 4>;  // call, process, container, mount
  struct Series {
    stats::Figures figures;
    std::array<uint64_t, kBucketsNs.size() + 1> buckets{};  // not cumulative
    std::array<uint64_t, kErrors.size() + 1> errors{};
    Waits waits;
    int64_t used_ns = 0;
  };

  void add(const Block& block, int64_t now_ns);
  std::string_view mount_of(const File& file) const;
  Series& series_for(Labels labels);
  void append_calls(std::string& out) const;
  void append_tracer(std::string& out) const;

  mutable std::mutex mutex_;
  std::map<Labels, Series> series_;
  size_t full_sets_ = 0;
  std::vector<capture::Mount> mounts_;
  std::map<capture::Device, std::string_view> mounts_by_device_;
  std::optional<int64_t> tidied_ns_;
  uint64_t stuck_calls_ = 0;
  uint64_t stuck_ns_ = 0;
  uint64_t backlog_ = 0;
  uint64_t missed_ = 0;
  TracerStatus status_;
};

}  // namespace dio::record
