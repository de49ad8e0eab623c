#include "analysis/state/device_model.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/state/state_model.h"
#include "analysis/wait_output.h"
#include "base/text.h"
#include "base/units.h"
#include "model/sample_fields.h"

namespace dio {
namespace {

using stats::bytes_of;
using stats::share_of;

// A call that runs for longer is judged by its first half hour.
constexpr size_t kMaxIntervals = 16384;
constexpr size_t kMaxUsers = 256;  // of an interval, and of a DeviceUsage
constexpr size_t kMaxMounted = 4096;
// Roughly what a disk could move in the time that it spends on a request of any size.
constexpr uint64_t kBytesPerBio = 32 * kKiB;

}  // namespace

std::string name_of_user(const Sample& user) {
  if (user.outside == 0) return user.thread.empty() ? "an unnamed thread" : group_name(thread_of(user));
  return fmt::format("{} (pid {}{})", user.process, user.pid, user.cgroup.empty() ? "" : ", cgroup " + user.cgroup);
}

void DeviceLoad::add(const DeviceInterval& interval, const Thread& thread, uint64_t group,
                     const std::function<void(const DeviceInterval::User&, bool)>& on_other) {
  const Sample& device = interval.device;
  duration_ns += device.duration_ns;
  queue_ns += device.queue_ns;
  bytes += stats::submitted_bytes(device);
  bios += device.bios;
  outside_bytes += device.outside_bytes;
  outside_bios += device.outside_bios;
  others_bytes += device.outside_bytes;
  others_bios += device.outside_bios;
  for (const DeviceInterval::User& user : interval.users) {
    const Sample& sample = user.sample;
    const bool is_bulk = 2 * bytes_of(sample) > stats::submitted_bytes(device) && bytes_of(sample) >= kMiB;
    if (sample.outside == 0 && (sample.tid == thread.tid || (user.group == group && !is_bulk))) continue;
    if (on_other) on_other(user, user.group == group);
    if (sample.outside != 0) continue;
    others_bytes += bytes_of(sample);
    others_bios += sample.bios;
  }
}

double DeviceLoad::others_share() const {
  return share_of(others_bytes + kBytesPerBio * others_bios, bytes + kBytesPerBio * bios);
}

void DeviceUsage::add(std::span<const DeviceInterval* const> intervals, const Thread& thread) {
  for (const DeviceInterval* interval : intervals) {
    if (interval->device.time_ns <= until_ns) continue;
    until_ns = interval->device.time_ns;
    dio::merge(device, interval->device);
    load.add(*interval, thread, key_of(group_name(thread)), [&](const DeviceInterval::User& user, bool of_own_group) {
      const std::string name = of_own_group ? "another " + user.name : user.name;
      if (others.size() < kMaxUsers || others.contains(name)) dio::merge(others[name], user.sample);
    });
  }
}

void DeviceUsage::merge(const DeviceUsage& more) {
  for (const auto sum :
       {&DeviceLoad::duration_ns, &DeviceLoad::queue_ns, &DeviceLoad::bytes, &DeviceLoad::bios,
        &DeviceLoad::others_bytes, &DeviceLoad::others_bios, &DeviceLoad::outside_bytes, &DeviceLoad::outside_bios}) {
    load.*sum += more.load.*sum;
  }
  dio::merge(device, more.device);
  for (const auto& [name, sample] : more.others) dio::merge(others[name], sample);
}

std::string DeviceUsage::describe() const {
  if (load.duration_ns == 0) return {};
  std::string text = fmt::format("Meanwhile {} moved {} a second, with {:.1f} requests queued and a latency of {}.",
                                 device.device_name, format_size(stats::bytes_per_second(device)),
                                 stats::queue_depth(device), format_duration(stats::mean_latency_ns(device)));
  // Bytes say more, where they tell the same story.
  const bool by_bios = share_of(load.others_bytes, load.bytes) < 0.5 && load.others_share() >= 0.5;
  const auto share = [&](uint64_t bytes, uint64_t bios) {
    return by_bios ? share_of(bios, load.bios) : share_of(bytes, load.bytes);
  };
  constexpr double kMinShare = 0.05;
  constexpr size_t kMaxNamed = 3;
  std::multimap<double, std::string, std::greater<>> traced;
  std::multimap<double, std::string, std::greater<>> untraced;
  for (const auto& [name, sample] : others)
    (sample.outside != 0 ? untraced : traced).emplace(share(bytes_of(sample), sample.bios), name);
  const auto list = [&](const auto& users) {
    std::vector<std::string> parts;
    for (const auto& [part, name] : users) {
      if (part >= kMinShare && parts.size() < kMaxNamed)
        parts.push_back(fmt::format("{} from {}", format_share(part), name));
    }
    return join(parts, ", ");
  };
  if (const double outside = share(load.outside_bytes, load.outside_bios); outside >= kMinShare) {
    const std::string names = list(untraced);
    traced.emplace(outside, "processes outside the trace" + (names.empty() ? "" : ": " + names));
  }
  const std::string sources = list(traced);
  if (sources.empty())
    return text + " Hardly any of that came from threads with other names, or from outside the trace.";
  return text + fmt::format(" Of its {}, {} came from others: {}.", by_bios ? "requests" : "traffic",
                            format_share(share(load.others_bytes, load.others_bios)), sources);
}

std::string DeviceUsage::advice(Wait wait) const {
  if (reason_of(wait).resource != Resource::device || !load.is_mostly_others())
    return std::string(reason_of(wait).advice);
  const bool has_names = std::ranges::any_of(others, [](const auto& entry) { return entry.second.outside != 0; });
  const bool needs_names = !has_names && 2 * load.outside_bytes > load.others_bytes;
  return std::string("Limit the rate of the others' I/O, or move one of the two to another device.") +
         (needs_names ? " Record with --neighbours to see which processes they are." : "");
}

void DeviceModel::read_until(int64_t time_ns) {
  while (next_ && intervals_.size() < kMaxIntervals &&
         (intervals_.empty() || intervals_.back().device.time_ns <= time_ns)) {
    auto samples = next_();
    if (!samples) status_ = samples.error();
    if (!samples || samples->empty()) {
      next_ = nullptr;
      return;
    }
    for (Sample& sample : *samples) {
      if (sample.kind == Sample::Kind::device) {
        for (const std::string_view filesystem : split(sample.filesystems, ' ')) {
          if (mounted_.size() < kMaxMounted) mounted_.emplace(filesystem, sample.device);
        }
        intervals_.push_back({std::move(sample)});
      } else if (sample.kind == Sample::Kind::device_user && !intervals_.empty() &&
                 intervals_.back().users.size() < kMaxUsers) {
        const std::string name = name_of_user(sample);
        intervals_.back().users.push_back({std::move(sample), name, key_of(name)});
      }
    }
  }
}

std::vector<std::vector<const DeviceInterval*>> DeviceModel::under(const Event& call) {
  const int64_t end_ns = call.end_ns();
  const auto is_past = [&] { return !intervals_.empty() && intervals_.front().device.end_ns() <= call.time_ns; };
  do {
    while (is_past()) intervals_.pop_front();
    read_until(end_ns);
  } while (is_past());

  // A call that only names a path could be on any of them.
  const File* file =
      call.transfer() == Transfer::copy && call.file2 != nullptr && waits_of(call)[Wait::device_read] == 0 ? call.file2
                                                                                                           : call.file;
  const bool is_known = file != nullptr && file->type != FileType::unknown;
  std::pair<std::string, std::string> pair(is_known ? fmt::format("{}:{}", file->device_major, file->device_minor) : "",
                                           "");
  std::vector<std::vector<const DeviceInterval*>> devices;
  for (const DeviceInterval& interval : intervals_) {
    if (interval.device.time_ns > end_ns) break;
    pair.second = interval.device.device;
    if (is_known && !mounted_.contains(pair)) continue;
    auto same = std::ranges::find(devices, pair.second, [](const auto& each) { return each.front()->device.device; });
    (same != devices.end() ? *same : devices.emplace_back()).push_back(&interval);
  }
  return devices;
}

std::vector<const DeviceInterval*> DeviceModel::most_shared(const Event& call, uint64_t group) {
  auto devices = under(call);
  if (devices.empty()) return {};
  // The others' part of the queue, so that an idle disk beneath a slow device does not stand for it.
  return std::move(*std::ranges::max_element(devices, {}, [&](const auto& intervals) {
    DeviceLoad load;
    for (const DeviceInterval* interval : intervals) load.add(*interval, *call.thread, group);
    return (0.1 + load.others_share()) * static_cast<double>(load.queue_ns + 1);
  }));
}

}  // namespace dio
