#include "analysis/findings/misalignment.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "model/parameters.h"

namespace dio::findings {

void Misalignment::add(const Event& event) {
  const Argument* block = event.find(Arg::alignment);
  const Argument* memory = event.find(Arg::memory_alignment);
  if (block == nullptr || memory == nullptr || block->number == 0 || memory->number == 0) return;
  alignment_ = block->number;
  memory_alignment_ = memory->number;
  const Argument* address = event.find(Arg::memory_address);
  const bool by_size = event.size % alignment_ != 0;
  const bool by_offset = event.offset % alignment_ != 0;
  // Some kernels and filesystems want a whole block's alignment in memory too.
  if (address != nullptr && !by_size && !by_offset && address->number % memory_alignment_ == 0)
    memory_alignment_ = std::max(memory_alignment_, alignment_);
  const bool by_address = address != nullptr && address->number % memory_alignment_ != 0;
  sizes_ += by_size ? 1 : 0;
  offsets_ += by_offset ? 1 : 0;
  addresses_ += by_address ? 1 : 0;
  others_ += by_size || by_offset || by_address ? 0 : 1;
}

std::string Misalignment::describe() const {
  std::vector<std::string> parts;
  const auto add_part = [&](uint64_t count, std::string_view what, uint64_t unit) {
    if (count != 0)
      parts.push_back(fmt::format("in {} the {} was not a multiple of {}", format_count(count), what, unit));
  };
  add_part(sizes_, "size", alignment_);
  add_part(offsets_, "offset", alignment_);
  add_part(addresses_, "buffer's address", memory_alignment_);
  if (others_ != 0)
    parts.push_back(fmt::format("in {} one of several buffers was misaligned, or the filesystem needs more than {}",
                                format_count(others_), alignment_));
  return fmt::format("The file has O_DIRECT, and {}.", join(parts, "; "));
}

std::string Misalignment::advice() const {
  return fmt::format("Align each call's size, offset and buffer to {} bytes, or open the file without O_DIRECT.",
                     std::max(alignment_, memory_alignment_));
}

}  // namespace dio::findings
