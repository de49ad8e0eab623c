// The distinct threads, files or texts of one block, already in their stored form.
#pragma once

#include <cstdint>
#include <vector>

#include "store/bytes.h"

namespace dio::store {

class Dictionary {
 public:
  // Write an entry here, then call finish_entry.
  ByteWriter& entry() { return bytes_; }
  // The entry's index. An entry that was there already is not kept twice.
  uint32_t finish_entry();

  uint32_t size() const { return static_cast<uint32_t>(starts_.size() - 1); }
  std::string_view bytes() const { return bytes_.view(); }
  void clear();

 private:
  std::string_view at(uint32_t index) const;
  uint32_t& bucket_for(std::string_view wanted);

  ByteWriter bytes_;
  std::vector<uint32_t> starts_{0};                                // and the end of the last entry
  std::vector<uint32_t> buckets_ = std::vector<uint32_t>(256, 0);  // open addressing: an index + 1, or 0
};

}  // namespace dio::store
