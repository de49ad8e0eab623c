// The system calls of the call table: name, category, strace's classes, arguments, traits, transfer.
#include "model/call_rows.h"

namespace dio::rows {

std::vector<Row> system_calls() {
  using enum Category;
  using enum Transfer;
  constexpr uint8_t kBoth = kFile | kDesc;
  // clang-format off
  return {
      {"read", data, kDesc, {fd, buffer, size}, kUsesPosition, read},
      {"pread64", data, kDesc, {fd, buffer, size, offset}, 0, read},
      {"readv", data, kDesc, {fd, iovecs, iov_count}, kUsesPosition, read},
      {"write", data, kDesc, {fd, buffer, size}, kUsesPosition, write},
      {"pwrite64", data, kDesc, {fd, buffer, size, offset}, 0, write},
      {"writev", data, kDesc, {fd, iovecs, iov_count}, kUsesPosition, write},
      {"fsync", data, kDesc, {fd}, kSyncs},
      {"fdatasync", data, kDesc, {fd}, kSyncs},
      {"readahead", data, kDesc, {fd, offset, size}},

      {"creat", metadata, kBoth, {path, mode}, kOpens},
      {"open", metadata, kBoth, {path, value(Arg::open_flags), create_mode}, kOpens},
      {"openat", metadata, kBoth, {dirfd, path, value(Arg::open_flags), create_mode}, kOpens},
      {"close", metadata, kDesc, {fd}, kReplaces},
      {"lseek", metadata, kDesc, {fd, value(Arg::seek_offset), value(Arg::whence)}},
      {"truncate", metadata, kFile, {path, value(Arg::length)}},
      {"ftruncate", metadata, kDesc, {fd, value(Arg::length)}},
      {"rename", metadata, kFile, {path, path2}},
      {"renameat", metadata, kBoth, {dirfd, path, dirfd2, path2}},
      {"renameat2", metadata, kBoth, {dirfd, path, dirfd2, path2, value(Arg::rename_flags)}},
      {"unlink", metadata, kFile, {path}},
      {"unlinkat", metadata, kBoth, {dirfd, path, value(Arg::unlink_flags)}},
      {"readlink", metadata, kFile, {path, skip, size}},
      {"readlinkat", metadata, kBoth, {dirfd, path, skip, size}},
      {"stat", metadata, kFile, {path}},
      {"lstat", metadata, kFile, {path}},
      {"fstat", metadata, kDesc, {fd}},
      {"fstatfs", metadata, kDesc, {fd}},
      {"newfstatat", metadata, kBoth, {dirfd, path, skip, at_flags}},

      {"getxattr", xattr, kFile, {path, attribute, skip, size}},
      {"lgetxattr", xattr, kFile, {path, attribute, skip, size}},
      {"fgetxattr", xattr, kDesc, {fd, attribute, skip, size}},
      {"setxattr", xattr, kFile, {path, attribute, skip, size, value(Arg::xattr_flags)}},
      {"lsetxattr", xattr, kFile, {path, attribute, skip, size, value(Arg::xattr_flags)}},
      {"fsetxattr", xattr, kDesc, {fd, attribute, skip, size, value(Arg::xattr_flags)}},
      {"listxattr", xattr, kFile, {path, skip, size}},
      {"llistxattr", xattr, kFile, {path, skip, size}},
      {"flistxattr", xattr, kDesc, {fd, skip, size}},
      {"removexattr", xattr, kFile, {path, attribute}},
      {"lremovexattr", xattr, kFile, {path, attribute}},
      {"fremovexattr", xattr, kDesc, {fd, attribute}},

      {"mknod", directory, kFile, {path, mode, value(Arg::device)}},
      {"mknodat", directory, kBoth, {dirfd, path, mode, value(Arg::device)}},
  };
  // clang-format on
}

// Their arguments are no registers: the kernel side fills them in this order.
std::vector<Row> process_events() { return {}; }

}  // namespace dio::rows
