#include "analysis/explore/device_series.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "analysis/explore/buckets.h"
#include "analysis/state/device_model.h"
#include "analysis/stats/sample_totals.h"
#include "base/errors.h"

namespace dio::explore {
namespace {

constexpr size_t kMaxDevices = 16;
constexpr size_t kMaxUsers = 256;  // of a device

double sum_of(const std::vector<double>& values) { return std::accumulate(values.begin(), values.end(), 0.0); }

struct Device {
  struct User {
    bool outside = false;
    std::vector<double> bytes;
  };

  std::string name;
  std::vector<double> queue_ns;
  std::array<std::vector<double>, 3> bytes;  // of traced threads, untraced processes and the kernel
  std::map<std::string, User> users;
};

class SeriesMaker {
 public:
  explicit SeriesMaker(const Aggregation& asked)
      : buckets_(asked), from_ns_(asked.selection.from_ns.value_or(0)), to_ns_(asked.selection.to_ns.value_or(0)) {}

  void add(const Sample& sample) {
    if (devices_.size() >= kMaxDevices && !devices_.contains(sample.device)) return;
    Device& device = devices_[sample.device];
    if (sample.kind == Sample::Kind::device) {
      device.name = sample.device_name;
      spread(device.queue_ns, sample, sample.queue_ns);
      for (size_t party = 0; const uint64_t bytes : {sample.own_bytes, sample.outside_bytes, sample.kernel_bytes})
        spread(device.bytes[party++], sample, bytes);
    } else if (const std::string name = name_of_user(sample);
               device.users.size() < kMaxUsers || device.users.contains(name)) {
      Device::User& user = device.users[name];
      user.outside = sample.outside != 0;
      spread(user.bytes, sample, stats::bytes_of(sample));
    }
  }

  std::vector<DeviceSeries> finish(size_t limit) {
    std::vector<DeviceSeries> all;
    for (auto& [number, device] : devices_) {
      if (!device.queue_ns.empty()) all.push_back({device.name, device.queue_ns, top_users(device, limit)});
    }
    std::ranges::sort(all, {}, [](const DeviceSeries& each) { return std::pair(-sum_of(each.queue_ns), each.name); });
    return all;
  }

 private:
  void spread(std::vector<double>& values, const Sample& sample, uint64_t amount) const {
    values.resize(buckets_.size());
    const int64_t from_ns = std::max(sample.time_ns, from_ns_);
    const int64_t to_ns = std::min(sample.end_ns(), to_ns_);
    if (from_ns >= to_ns) return;
    for (size_t bucket = buckets_.index_of(from_ns); bucket <= buckets_.index_of(to_ns - 1); ++bucket) {
      const int64_t inside_ns =
          std::min(to_ns, buckets_.start_of(bucket + 1)) - std::max(from_ns, buckets_.start_of(bucket));
      values[bucket] +=
          static_cast<double>(amount) * stats::share_of(static_cast<uint64_t>(inside_ns), sample.duration_ns);
    }
  }

  // What the named ones leave of each party's bytes is a user too.
  static std::vector<DeviceSeries::User> top_users(Device& device, size_t limit) {
    std::multimap<double, std::string, std::greater<>> ranked;
    for (const auto& [name, user] : device.users) ranked.emplace(sum_of(user.bytes), name);
    std::vector<DeviceSeries::User> users;
    for (const auto& [bytes, name] : ranked) {
      if (users.size() == limit) break;
      const Device::User& user = device.users[name];
      std::vector<double>& rest = device.bytes[user.outside ? 1 : 0];
      std::ranges::transform(rest, user.bytes, rest.begin(),
                             [](double all, double part) { return std::max(all - part, 0.0); });
      users.push_back({name, user.bytes});
    }
    for (size_t party = 0; const char* name : {"other traced threads", "outside the trace", "the kernel"})
      users.push_back({name, device.bytes[party++]});
    std::erase_if(users, [](const DeviceSeries::User& user) { return sum_of(user.bytes) < 1; });
    std::ranges::sort(users, {},
                      [](const DeviceSeries::User& user) { return std::pair(-sum_of(user.bytes), user.name); });
    return users;
  }

  Buckets buckets_;
  int64_t from_ns_;
  int64_t to_ns_;
  std::map<std::string, Device> devices_;
};

}  // namespace

Result<std::vector<DeviceSeries>> device_series(Explorer& explorer, const Aggregation& asked) {
  SeriesMaker maker(asked);
  DIO_TRY(explorer.each_sample(asked.selection.from_ns.value_or(0), asked.selection.to_ns.value_or(0), false,
                               [&](const Sample& sample) { maker.add(sample); }));
  return maker.finish(asked.limit);
}

}  // namespace dio::explore
