// Why direct I/O failed with EINVAL.
#pragma once

#include <string>

#include "dio/event.h"

namespace dio::findings {

class Misalignment {
 public:
  // It takes only the calls that were refused on a file with O_DIRECT.
  void add(const Event& event);
  explicit operator bool() const { return alignment_ != 0; }

  // Whole sentences.
  std::string describe() const;
  std::string advice() const;

 private:
  uint64_t alignment_ = 0;
  uint64_t memory_alignment_ = 0;
  // How many had each wrong.
  uint64_t sizes_ = 0;
  uint64_t offsets_ = 0;
  uint64_t addresses_ = 0;
  uint64_t others_ = 0;
};

}  // namespace dio::findings
