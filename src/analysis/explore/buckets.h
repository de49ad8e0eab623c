// A question's time buckets, from 0. Without a series there is one, which holds all time.
#pragma once

#include "analysis/explore/explorer.h"

namespace dio::explore {

class Buckets {
 public:
  explicit Buckets(const Aggregation& asked) : width_(asked.bucket_ns) {
    if (width_ == 0) return;
    first_ = number_of(*asked.selection.from_ns);
    size_ = index_of(*asked.selection.to_ns - 1) + 1;
  }

  size_t size() const { return size_; }
  size_t index_of(int64_t time) const { return width_ == 0 ? 0 : static_cast<size_t>(number_of(time) - first_); }

  // Cut off at the ends of what a time can be.
  int64_t start_of(size_t index) const {
    if (width_ == 0) return index == 0 ? INT64_MIN : INT64_MAX;
    const int64_t number = first_ + static_cast<int64_t>(index);
    int64_t start = 0;
    if (__builtin_mul_overflow(number, width_, &start)) return number < 0 ? INT64_MIN : INT64_MAX;
    return start;
  }

 private:
  int64_t number_of(int64_t time) const { return time / width_ - (time % width_ < 0 ? 1 : 0); }

  int64_t width_;
  int64_t first_ = 0;
  size_t size_ = 1;
};

}  // namespace dio::explore
