// A small bbolt database, for a test and as a fuzzer's seed.
#pragma once

#include <string>

#include "store/format.h"

namespace dio::test {

// Two meta pages, a branch, and two leaves, of which the second holds a bucket with its own page inline.
inline std::string bolt_database() {
  const auto words = [](auto... each) { return (std::string(store::bytes_of(each)) + ...); };
  const auto header = [&](uint16_t kind, uint16_t count) { return words(0UL, kind, count, 0U); };
  const auto leaf = [&](const std::string& key, const std::string& value) {
    return header(2, 1) + words(0U, 16U, static_cast<uint32_t>(key.size()), static_cast<uint32_t>(value.size())) + key +
           value;
  };
  const auto meta = [&](uint64_t root, uint64_t transaction) {
    return header(4, 0) + words(0xED0CDAEDU, 2U, 256U, 0U, root, 0UL, 0UL, 5UL, transaction);
  };
  std::string bytes;
  for (std::string page : {meta(3, 6), meta(2, 7), header(1, 2) + words(32U, 1U, 3UL, 17U, 1U, 4UL) + "am",
                           leaf("a", "first"), leaf("v1", words(0UL, 0UL) + leaf("image", "redis"))}) {
    page.resize(256);
    bytes += page;
  }
  return bytes;
}

}  // namespace dio::test
