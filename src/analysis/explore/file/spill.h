// Records that do not fit in memory, in a temporary file, to be read back one partition at a time.
#pragma once

#include <array>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "store/user_files.h"

namespace dio::explore {

class Spill {
 public:
  static constexpr size_t kPartitions = 256;

  bool empty() const { return !scratch_; }
  // From any thread. An error shows in `each`.
  void append(size_t partition, std::string_view records);
  // Visits what each append gave.
  Result<> each(size_t partition, const std::function<void(std::string_view)>& visit) const;

 private:
  struct Extent {
    uint64_t position;
    size_t size;
  };

  std::mutex mutex_;
  std::optional<Result<store::Scratch>> scratch_;
  uint64_t size_ = 0;
  std::array<std::vector<Extent>, kPartitions> extents_;
};

}  // namespace dio::explore
