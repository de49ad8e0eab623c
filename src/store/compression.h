// A block's payload: zstd over its sections.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "store/format.h"

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

namespace dio::store {

class Compressor {
 public:
  Compressor();
  // Sets the block's payload, with its sizes and checksum.
  void compress(std::span<const std::string_view> pieces, SealedBlock& block);

 private:
  std::shared_ptr<ZSTD_CCtx_s> context_;
  std::string buffer_;
};

class Decompressor {
 public:
  Decompressor();
  // False unless the payload yields exactly the size that its header gives.
  bool decompress(const SealedBlock& block, std::string& raw);

 private:
  std::shared_ptr<ZSTD_DCtx_s> context_;
};

}  // namespace dio::store
