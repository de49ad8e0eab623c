// The devices' load over time, and whose it was, in an aggregation's buckets.
#pragma once

#include "analysis/explore/explorer.h"

namespace dio::explore {

// Each vector has a value for each bucket. A sample is shared among the buckets that it overlaps.
struct DeviceSeries {
  struct User {
    std::string name;  // a thread's group, an untraced process, or a description of the rest
    std::vector<double> bytes;
  };

  std::string name;
  std::vector<double> queue_ns;
  std::vector<User> users;  // the heaviest first
};

// Of the aggregation it reads the range, which must be set, the bucket, and the limit on each device's users. The
// device with the longest queue is first.
Result<std::vector<DeviceSeries>> device_series(Explorer& explorer, const Aggregation& asked);

}  // namespace dio::explore
