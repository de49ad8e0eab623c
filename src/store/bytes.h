// Varints and counted strings: writing them fast, and reading them from bytes that cannot be trusted.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>

namespace dio::store {

// Small magnitudes of either sign become small numbers. Both work on differences that have wrapped around.
constexpr uint64_t zigzag(uint64_t value) { return value << 1 ^ (0 - (value >> 63)); }
constexpr uint64_t unzigzag(uint64_t value) { return value >> 1 ^ (0 - (value & 1)); }

// A value that lies at any address. Zeros if `bytes` is too short.
template <class T>
T load(std::string_view bytes, uint64_t offset) {
  T value{};
  if (offset < bytes.size() && sizeof value <= bytes.size() - offset) std::memcpy(&value, &bytes[offset], sizeof value);
  return value;
}

// Keeps its memory when cleared, so that a warm writer never allocates.
class ByteWriter {
 public:
  void number(uint64_t value) {
    constexpr size_t kMaxVarintLength = 10;
    Byte* next = room(kMaxVarintLength);
    for (; value >= 0x80; value >>= 7) *next++ = static_cast<Byte>(value | 0x80);
    *next = static_cast<Byte>(value);
    next_ = next + 1;
  }
  void raw(std::string_view bytes) {
    if (!bytes.empty()) std::memcpy(room(bytes.size()), bytes.data(), bytes.size());
    next_ += bytes.size();
  }
  void text(std::string_view bytes) {
    number(bytes.size());
    raw(bytes);
  }

  size_t size() const { return static_cast<size_t>(next_ - bytes_.get()); }
  std::string_view view() const { return {reinterpret_cast<const char*>(bytes_.get()), size()}; }
  void cut_to(size_t size) { next_ = bytes_.get() + size; }

 private:
  // A store through uint8_t could change anything, so the compiler would load the event's fields anew after each.
  using Byte = char8_t;

  Byte* room(size_t wanted) {
    if (static_cast<size_t>(end_ - next_) < wanted) [[unlikely]]
      grow(wanted);
    return next_;
  }
  // Apart, which leaves `number` small enough to inline.
  [[gnu::noinline]] void grow(size_t wanted) {
    const size_t capacity = size() + std::max(size(), wanted);
    auto larger = std::make_unique_for_overwrite<Byte[]>(capacity);
    next_ = std::copy(bytes_.get(), next_, larger.get());
    end_ = larger.get() + capacity;
    bytes_ = std::move(larger);
  }

  std::unique_ptr<Byte[]> bytes_;
  Byte* next_ = nullptr;
  Byte* end_ = nullptr;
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
  size_t left() const { return static_cast<size_t>(end_ - next_); }
  bool done() const { return next_ == end_; }

 private:
  const char* next_ = nullptr;
  const char* end_ = nullptr;
  bool ok_ = true;
};

}  // namespace dio::store
