// An owned file descriptor, and whole reads and writes.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "dio/result.h"

namespace dio {

class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(other.release()) {}
  Fd& operator=(Fd&& other) noexcept {
    reset(other.release());
    return *this;
  }
  ~Fd() { reset(); }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  int release() { return std::exchange(fd_, -1); }
  void reset(int fd = -1);

 private:
  int fd_ = -1;
};

// These go on after a short transfer or a signal. Their errors have a generic context for the caller to replace.
Result<> write_all(int fd, std::string_view bytes);
Result<> write_all_at(int fd, std::string_view bytes, uint64_t offset);
// Fills `buffer`, less only at the end of the file, and returns the bytes read.
Result<size_t> read_at(int fd, std::span<char> buffer, uint64_t offset);

// A whole file, which may be a pipe or in /proc. One longer than `limit` is an error.
Result<std::string> read_file(const std::string& path, size_t limit = size_t{1} << 20);
// The same for what is left of an open one. `context` opens the error.
Result<std::string> read_all(int fd, const std::string& context, size_t limit);

}  // namespace dio
