#include "base/fd.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/errors.h"
#include "base/escape.h"
#include "base/units.h"

namespace dio {

void Fd::reset(int fd) {
  if (fd_ >= 0) ::close(fd_);
  fd_ = fd;
}

Result<> write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(fd, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return os_error(errno, "cannot write");
    if (written > 0) bytes.remove_prefix(static_cast<size_t>(written));
  }
  return {};
}

Result<> write_all_at(int fd, std::string_view bytes, uint64_t offset) {
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t written = ::pwrite(fd, bytes.data() + done, bytes.size() - done, static_cast<off_t>(offset + done));
    if (written < 0 && errno != EINTR) return os_error(errno, "cannot write");
    if (written > 0) done += static_cast<size_t>(written);
  }
  return {};
}

Result<size_t> read_at(int fd, std::span<char> buffer, uint64_t offset) {
  size_t done = 0;
  while (done < buffer.size()) {
    const ssize_t got = ::pread(fd, buffer.data() + done, buffer.size() - done, static_cast<off_t>(offset + done));
    if (got == 0) break;
    if (got < 0 && errno != EINTR) return os_error(errno, "cannot read");
    if (got > 0) done += static_cast<size_t>(got);
  }
  return done;
}

Result<std::string> read_file(const std::string& path, size_t limit) {
  const std::string context = "cannot read " + printable(path);
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return os_error(errno, context);
  return read_all(file.get(), context, limit);
}

Result<std::string> read_all(int fd, const std::string& context, size_t limit) {
  std::string text;
  std::array<char, 16384> chunk;
  while (text.size() <= limit) {
    const ssize_t got = ::read(fd, chunk.data(), chunk.size());
    if (got == 0) return text;
    if (got < 0 && errno != EINTR) return os_error(errno, context);
    if (got > 0) text.append(chunk.data(), static_cast<size_t>(got));
  }
  return Error{.context = context, .cause = "it is larger than the limit of " + format_size(limit), .code = EFBIG};
}

}  // namespace dio
