#include "record/metrics.h"

#include <algorithm>

#include "analysis/state/state_model.h"
#include "analysis/trace_facts.h"
#include "base/hash_map.h"

namespace dio::record {
namespace {

constexpr int64_t kTidyEveryNs = 10 * kSecond;
constexpr size_t kContainerDigits = 12;

enum Label : uint8_t { kCall, kProcess, kContainer, kMount };

}  // namespace

// A filesystem that is mounted only in another namespace goes by its type.
std::string_view Metrics::mount_of(const File& file) const {
  if (!is_stored(&file) || is_synthetic(file)) return {};
  if (file.type == FileType::unknown) {
    const capture::Mount* mount = file.path.empty() ? nullptr : capture::mount_holding(mounts_, file.path);
    return mount != nullptr && !is_synthetic({.filesystem = mount->filesystem}) ? std::string_view(mount->path) : "";
  }
  const auto found = mounts_by_device_.find({file.device_major, file.device_minor});
  return found != mounts_by_device_.end() ? found->second : file.filesystem;
}

Metrics::Series& Metrics::series_for(Labels labels) {
  if (const auto found = series_.find(labels); found != series_.end()) return found->second;
  if (full_sets_ >= kMaxFullLabelSets) labels[kProcess] = labels[kContainer] = kOther;
  if (series_.size() >= kMaxLabelSets && !series_.contains(labels)) {
    labels[kProcess] = labels[kContainer] = kOther;
    if (!labels[kMount].empty()) labels[kMount] = kOther;
  }
  if (labels[kContainer] != kOther) ++full_sets_;
  return series_[std::move(labels)];
}

void Metrics::add(const Block& block, int64_t now_ns) {
  std::vector<std::string_view> mounts{""};
  std::vector<uint64_t> mount_indexes;
  for (const File& file : block.files()) {
    const std::string_view mount = mount_of(file);
    mount_indexes.push_back(static_cast<uint64_t>(std::ranges::find(mounts, mount) - mounts.begin()));
    if (mount_indexes.back() == mounts.size()) mounts.push_back(mount);
  }
  HashMap<uint64_t, Series*> known;
  const auto series_of = [&](const Event& event, const File* file) -> Series& {
    const uint64_t mount = file != nullptr ? mount_indexes[static_cast<size_t>(file - block.files().data())] : 0;
    Series*& series = known[uint64_t{event.call->id} << 48 |
                            static_cast<uint64_t>(event.thread - block.threads().data()) << 24 | mount];
    if (series != nullptr) return *series;
    series =
        &series_for({call_name(*event.call), std::string(event.thread->process_name),
                     std::string(event.thread->container_id.substr(0, kContainerDigits)), std::string(mounts[mount])});
    series->used_ns = now_ns;
    return *series;
  };
  for (const Event& event : block.events()) {
    const stats::Outcome outcome = stats::outcome_of(event);
    Series& series = series_of(event, event.file);
    if (event.call->transfer == Transfer::copy) [[unlikely]] {
      stats::Figures call;
      call.add(event, outcome);
      const stats::FileShares shares = stats::split(call);
      series.figures.merge(shares.first);
      series_of(event, event.file2).figures.merge(shares.written);
    } else {
      series.figures.add(event, outcome);
    }
    if (outcome.failed) ++series.errors[static_cast<size_t>(std::ranges::find(kErrors, -event.ret) - kErrors.begin())];
    if (!outcome.timed) continue;
    ++series.buckets[static_cast<size_t>(std::ranges::lower_bound(kBucketsNs, event.duration_ns) - kBucketsNs.begin())];
    if (has_waits(event)) series.waits.merge(waits_of(event));
  }
}

void Metrics::add(const live::Tail& tail, int64_t now_ns) {
  const std::scoped_lock lock(mutex_);
  if (!tidied_ns_ || now_ns - *tidied_ns_ >= kTidyEveryNs) {
    tidied_ns_ = now_ns;
    mounts_by_device_.clear();
    mounts_ = capture::read_mounts();
    for (const capture::Mount& mount : mounts_) {
      std::string_view& path = mounts_by_device_[mount.device];
      if (path.empty() || mount.path.size() < path.size()) path = mount.path;
    }
    std::erase_if(series_, [&](const auto& entry) { return now_ns - entry.second.used_ns >= kLabelSetLifeNs; });
    full_sets_ = static_cast<size_t>(
        std::ranges::count_if(series_, [](const auto& entry) { return entry.first[kContainer] != kOther; }));
  }
  for (const Block& block : tail.blocks()) add(block, now_ns);
  backlog_ = tail.backlog();
  missed_ = tail.missed();
  if (const live::InFlight* in_flight = tail.in_flight()) {
    const std::vector<const Event*> stuck = in_flight->stuck();
    stuck_calls_ = stuck.size();
    stuck_ns_ = stuck.empty() ? 0 : in_flight->age_ns(*stuck.front());
  }
}

void Metrics::set(TracerStatus status) {
  const std::scoped_lock lock(mutex_);
  status_ = std::move(status);
}

}  // namespace dio::record
