// What the devices were doing while a call ran, and for whom. It reads the trace's samples alongside its events.
#pragma once

#include <deque>
#include <map>
#include <set>

#include "analysis/source.h"
#include "model/waits.h"

namespace dio {

// Of a device's user: its group_name, or that of an untraced process.
std::string name_of_user(const Sample& user);

// One sample of a device, with its users.
struct DeviceInterval {
  struct User {
    Sample sample;
    std::string name;
    uint64_t group = 0;  // key_of the name
  };

  Sample device;
  std::vector<User> users;
};

// A device's load over some intervals, as one thread sees it. The others are the processes outside the trace, the
// threads of other groups, and one of its own group that did most of the work. Journals are nobody's.
struct DeviceLoad {
  uint64_t duration_ns = 0;
  uint64_t queue_ns = 0;
  uint64_t bytes = 0;
  uint64_t bios = 0;
  uint64_t others_bytes = 0;
  uint64_t others_bios = 0;
  uint64_t outside_bytes = 0;
  uint64_t outside_bios = 0;

  // `on_other` gets each of the others that has a name.
  void add(const DeviceInterval& interval, const Thread& thread, uint64_t group,
           const std::function<void(const DeviceInterval::User&, bool of_own_group)>& on_other = {});
  // Of the device's work, which is both bytes and bios.
  double others_share() const;
  bool is_mostly_others() const { return others_share() >= 2.0 / 3; }
};

// The same, with the others' names.
struct DeviceUsage {
  DeviceLoad load;
  Sample device;
  std::map<std::string, Sample> others;
  int64_t until_ns = INT64_MIN;  // intervals before this are not added again

  void add(std::span<const DeviceInterval* const> intervals, const Thread& thread);
  void merge(const DeviceUsage& more);
  // Whole sentences, or nothing if there are no intervals.
  std::string describe() const;
  // What to do about such a wait during these intervals.
  std::string advice(Wait wait) const;
};

class DeviceModel {
 public:
  explicit DeviceModel(SampleCursor samples) : next_(std::move(samples)) {}

  // The intervals that overlap a call, by device, for those under its file. Calls come in order of entry time, and the
  // pointers last until the next.
  std::vector<std::vector<const DeviceInterval*>> under(const Event& call);
  // Of those, the device that others used most.
  std::vector<const DeviceInterval*> most_shared(const Event& call, uint64_t group);

  Result<> status() const { return status_; }

 private:
  void read_until(int64_t time_ns);

  SampleCursor next_;  // null at the end
  Result<> status_;
  std::deque<DeviceInterval> intervals_;
  std::set<std::pair<std::string, std::string>> mounted_;  // filesystem and device
};

}  // namespace dio
