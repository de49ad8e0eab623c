#include "store/late_names.h"

#include "store/bytes.h"
#include "store/compression.h"

namespace dio::store {

std::vector<SealedBlock> seal_late_names(std::span<const LateName> names) {
  constexpr size_t kBlockBytes = 64U << 10;
  std::vector<SealedBlock> blocks;
  ByteWriter out;
  for (const LateName& each : names) {
    out.number(each.number);
    out.text(each.name);
    if (out.size() < kBlockBytes && &each != &names.back()) continue;
    Compressor().compress(std::array{out.view()}, blocks.emplace_back(SealedBlock{{.kind = BlockKind::late_names}}));
    out.cut_to(0);
  }
  return blocks;
}

bool LateNames::add(const SealedBlock& block) {
  constexpr size_t kEntryBytes = 64;
  std::string raw;
  if (!Decompressor().decompress(block, raw)) return false;
  ByteReader in(raw);
  while (!in.done() && bytes_ < kMaxLateNameBytes) {
    const auto number = static_cast<uint32_t>(in.number());
    const std::string_view name = in.text().substr(0, kMaxFrameNameBytes);
    if (number != 0 && names_.try_emplace(number, name).second) bytes_ += kEntryBytes + name.size();
  }
  return in.ok();
}

void LateNames::apply(std::span<Frame> frames) const {
  if (names_.empty()) return;
  for (Frame& frame : frames) {
    const auto known = frame.late_name != 0 ? names_.find(frame.late_name) : names_.end();
    if (known != names_.end()) frame = {.function = known->second};
  }
}

}  // namespace dio::store
