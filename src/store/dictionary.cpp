#include "store/dictionary.h"

#include "store/format.h"

namespace dio::store {

std::string_view Dictionary::at(uint32_t index) const {
  return bytes().substr(starts_[index], starts_[index + 1] - starts_[index]);
}

uint32_t& Dictionary::bucket_for(std::string_view wanted) {
  for (uint64_t probe = checksum(wanted);; ++probe) {
    uint32_t& bucket = buckets_[probe & (buckets_.size() - 1)];
    if (bucket == 0 || at(bucket - 1) == wanted) return bucket;
  }
}

uint32_t Dictionary::finish_entry() {
  uint32_t& bucket = bucket_for(bytes().substr(starts_.back()));
  if (bucket != 0) {
    bytes_.cut_to(starts_.back());
    return bucket - 1;
  }
  starts_.push_back(static_cast<uint32_t>(bytes_.size()));
  bucket = size();
  if (size_t{2} * size() > buckets_.size()) {
    buckets_.assign(buckets_.size() * 4, 0);
    for (uint32_t index = 0; index < size(); ++index) bucket_for(at(index)) = index + 1;
  }
  return size() - 1;
}

void Dictionary::clear() {
  bytes_.cut_to(0);
  starts_.resize(1);
  std::ranges::fill(buckets_, 0);
}

}  // namespace dio::store
