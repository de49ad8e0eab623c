// Compresses request bodies, for speed rather than size.
#pragma once

#include <libdeflate.h>

#include <memory>
#include <string>
#include <string_view>

namespace dio::bulk {

class Gzip {
 public:
  // The result lies in `buffer`, which only grows.
  std::string_view compress(std::string_view bytes, std::string& buffer) {
    if (!compressor_) compressor_.reset(libdeflate_alloc_compressor(1));
    if (!compressor_) throw std::bad_alloc();
    const size_t bound = libdeflate_gzip_compress_bound(compressor_.get(), bytes.size());
    if (buffer.size() < bound) buffer.resize(bound);
    return {buffer.data(),
            libdeflate_gzip_compress(compressor_.get(), bytes.data(), bytes.size(), buffer.data(), bound)};
  }

 private:
  std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> compressor_{nullptr,
                                                                                       libdeflate_free_compressor};
};

}  // namespace dio::bulk
