// Varints and counted strings: writing them fast, and reading them from bytes that cannot be trusted.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

namespace dio::store {

// Small magnitudes of either sign become small numbers. Both work on differences that have wrapped around.
constexpr uint64_t zigzag(uint64_t value) { return value << 1 ^ (0 - (value >> 63)); }
constexpr uint64_t unzigzag(uint64_t value) { return value >> 1 ^ (0 - (value & 1)); }

// Keeps its memory when cleared, so that a warm writer never allocates.
class ByteWriter {
 public:
  void number(uint64_t value) {
    constexpr size_t kLongestVarint = 10;
    Byte* const start = room(kLongestVarint);
    Byte* next = start;
    for (; value >= 0x80; value >>= 7) *next++ = static_cast<Byte>(value | 0x80);
    *next++ = static_cast<Byte>(value);
    size_ += static_cast<size_t>(next - start);
  }
  void raw(std::string_view bytes) {
    if (!bytes.empty()) std::memcpy(room(bytes.size()), bytes.data(), bytes.size());
    size_ += bytes.size();
  }
  void text(std::string_view bytes) {
    number(bytes.size());
    raw(bytes);
  }

  size_t size() const { return size_; }
  std::string_view view() const { return {reinterpret_cast<const char*>(bytes_.data()), size_}; }
  void cut_to(size_t size) { size_ = size; }

 private:
  // A store through uint8_t could change anything, so the compiler would load the event's fields anew after each.
  using Byte = char8_t;

  Byte* room(size_t wanted) {
    if (bytes_.size() - size_ < wanted) [[unlikely]]
      grow(wanted);
    return bytes_.data() + size_;
  }
  // Apart, which leaves `number` small enough to inline.
  [[gnu::noinline]] void grow(size_t wanted) { bytes_.resize(std::max(2 * bytes_.size(), size_ + wanted)); }

  std::vector<Byte> bytes_;
  size_t size_ = 0;
};

// Reading past the end gives zeros and empty text, and clears ok(), so that one check serves many reads.
class ByteReader {
 public:
  ByteReader() = default;
  explicit ByteReader(std::string_view bytes) : next_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  uint64_t number() {
    uint64_t value = 0;
    for (unsigned shift = 0; next_ != end_ && shift < 64; shift += 7) {
      const auto byte = static_cast<uint8_t>(*next_++);
      value |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
    ok_ = false;
    return 0;
  }
  std::string_view raw(uint64_t size) {
    if (size > static_cast<uint64_t>(end_ - next_)) {
      ok_ = false;
      next_ = end_;
      return {};
    }
    next_ += size;
    return {next_ - size, size};
  }
  std::string_view text() { return raw(number()); }

  bool ok() const { return ok_; }
  bool done() const { return next_ == end_; }

 private:
  const char* next_ = nullptr;
  const char* end_ = nullptr;
  bool ok_ = true;
};

}  // namespace dio::store
