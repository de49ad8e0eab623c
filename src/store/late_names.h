// Names of JIT-compiled code that became known after its stacks were stored. A JVM writes its perf map as it exits.
#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "dio/event.h"
#include "store/format.h"

namespace dio::store {

struct LateName {
  uint32_t number = 0;  // as in Frame::late_name
  std::string name;
};

// As many blocks as the names need.
std::vector<SealedBlock> seal_late_names(std::span<const LateName> names);

class LateNames {
 public:
  // False if the block is malformed. Names past kMaxLateNameBytes are passed over.
  bool add(const SealedBlock& block);
  // The frames then point into this.
  void apply(std::span<Frame> frames) const;

 private:
  std::unordered_map<uint32_t, std::string> names_;  // whose entries never move
  size_t bytes_ = 0;
};

}  // namespace dio::store
