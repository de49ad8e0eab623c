// The names of flags and other constants, with Linux's generic values, which are also those of x86-64. They are
// written out here because a trace must read the same whatever headers the reading machine has.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace dio {

struct Constant {
  std::string_view name;
  uint64_t value;
  uint64_t field = 0;  // for a value within a field of several bits, such as O_RDONLY: that field

  constexpr uint64_t bits() const { return field != 0 ? field : value; }
};
using Constants = std::span<const Constant>;

// Code that reads a trace takes this from here, since <fcntl.h> has another value on arm64.
inline constexpr uint64_t kOpenDirect = 0x4000;

// A name that covers several flags comes before them.
// clang-format off
inline constexpr auto kOpenFlags = std::to_array<Constant>({
    {"O_RDONLY", 0, 3}, {"O_WRONLY", 1, 3}, {"O_RDWR", 2, 3}, {"O_CREAT", 0x40}, {"O_EXCL", 0x80}, {"O_NOCTTY", 0x100},
    {"O_TRUNC", 0x200}, {"O_APPEND", 0x400}, {"O_NONBLOCK", 0x800}, {"O_SYNC", 0x101000}, {"O_DSYNC", 0x1000},
    {"O_ASYNC", 0x2000}, {"O_DIRECT", kOpenDirect}, {"O_LARGEFILE", 0x8000}, {"O_NOFOLLOW", 0x20000},
    {"O_NOATIME", 0x40000}, {"O_CLOEXEC", 0x80000}, {"O_PATH", 0x200000}, {"O_TMPFILE", 0x410000},
    {"O_DIRECTORY", 0x10000}});
inline constexpr auto kFdFlags = std::to_array<Constant>({
    {"O_NONBLOCK", 0x800}, {"O_DIRECT", kOpenDirect}, {"O_CLOEXEC", 0x80000}});
inline constexpr auto kResolveFlags = std::to_array<Constant>({
    {"RESOLVE_NO_XDEV", 1}, {"RESOLVE_NO_MAGICLINKS", 2}, {"RESOLVE_NO_SYMLINKS", 4}, {"RESOLVE_BENEATH", 8},
    {"RESOLVE_IN_ROOT", 0x10}, {"RESOLVE_CACHED", 0x20}});
inline constexpr auto kWhences = std::to_array<Constant>({
    {"SEEK_SET", 0}, {"SEEK_CUR", 1}, {"SEEK_END", 2}, {"SEEK_DATA", 3}, {"SEEK_HOLE", 4}});
inline constexpr auto kRenameFlags = std::to_array<Constant>({
    {"RENAME_NOREPLACE", 1}, {"RENAME_EXCHANGE", 2}, {"RENAME_WHITEOUT", 4}});
inline constexpr auto kUnlinkFlags = std::to_array<Constant>({{"AT_REMOVEDIR", 0x200}});
inline constexpr auto kAtFlags = std::to_array<Constant>({
    {"AT_SYMLINK_NOFOLLOW", 0x100}, {"AT_SYMLINK_FOLLOW", 0x400}, {"AT_NO_AUTOMOUNT", 0x800},
    {"AT_EMPTY_PATH", 0x1000}});
inline constexpr auto kAccessFlags = std::to_array<Constant>({
    {"AT_SYMLINK_NOFOLLOW", 0x100}, {"AT_EACCESS", 0x200}, {"AT_EMPTY_PATH", 0x1000}});
inline constexpr auto kAccessModes = std::to_array<Constant>({{"F_OK", 0, 7}, {"R_OK", 4}, {"W_OK", 2}, {"X_OK", 1}});
inline constexpr auto kStatxFlags = std::to_array<Constant>({
    {"AT_SYMLINK_NOFOLLOW", 0x100}, {"AT_NO_AUTOMOUNT", 0x800}, {"AT_EMPTY_PATH", 0x1000},
    {"AT_STATX_FORCE_SYNC", 0x2000}, {"AT_STATX_DONT_SYNC", 0x4000}});
inline constexpr auto kStatxMask = std::to_array<Constant>({
    {"STATX_BASIC_STATS", 0x7ff}, {"STATX_TYPE", 1}, {"STATX_MODE", 2}, {"STATX_NLINK", 4}, {"STATX_UID", 8},
    {"STATX_GID", 0x10}, {"STATX_ATIME", 0x20}, {"STATX_MTIME", 0x40}, {"STATX_CTIME", 0x80}, {"STATX_INO", 0x100},
    {"STATX_SIZE", 0x200}, {"STATX_BLOCKS", 0x400}, {"STATX_BTIME", 0x800}, {"STATX_MNT_ID", 0x1000},
    {"STATX_DIOALIGN", 0x2000}});
inline constexpr auto kXattrFlags = std::to_array<Constant>({{"XATTR_CREATE", 1}, {"XATTR_REPLACE", 2}});
inline constexpr auto kRwFlags = std::to_array<Constant>({
    {"RWF_HIPRI", 1}, {"RWF_DSYNC", 2}, {"RWF_SYNC", 4}, {"RWF_NOWAIT", 8}, {"RWF_APPEND", 0x10},
    {"RWF_NOAPPEND", 0x20}, {"RWF_ATOMIC", 0x40}, {"RWF_DONTCACHE", 0x80}});
inline constexpr auto kFcntlCommands = std::to_array<Constant>({
    {"F_DUPFD", 0}, {"F_GETFD", 1}, {"F_SETFD", 2}, {"F_GETFL", 3}, {"F_SETFL", 4}, {"F_GETLK", 5}, {"F_SETLK", 6},
    {"F_SETLKW", 7}, {"F_SETOWN", 8}, {"F_GETOWN", 9}, {"F_SETSIG", 10}, {"F_GETSIG", 11}, {"F_SETOWN_EX", 15},
    {"F_GETOWN_EX", 16}, {"F_OFD_GETLK", 36}, {"F_OFD_SETLK", 37}, {"F_OFD_SETLKW", 38}, {"F_SETLEASE", 1024},
    {"F_GETLEASE", 1025}, {"F_NOTIFY", 1026}, {"F_DUPFD_CLOEXEC", 1030}, {"F_SETPIPE_SZ", 1031},
    {"F_GETPIPE_SZ", 1032}, {"F_ADD_SEALS", 1033}, {"F_GET_SEALS", 1034}, {"F_GET_RW_HINT", 1035},
    {"F_SET_RW_HINT", 1036}});
inline constexpr auto kLockTypes = std::to_array<Constant>({{"F_RDLCK", 0}, {"F_WRLCK", 1}, {"F_UNLCK", 2}});
inline constexpr auto kFlockOperations = std::to_array<Constant>({
    {"LOCK_SH", 1}, {"LOCK_EX", 2}, {"LOCK_NB", 4}, {"LOCK_UN", 8}});
inline constexpr auto kMemfdFlags = std::to_array<Constant>({
    {"MFD_CLOEXEC", 1}, {"MFD_ALLOW_SEALING", 2}, {"MFD_HUGETLB", 4}, {"MFD_NOEXEC_SEAL", 8}, {"MFD_EXEC", 0x10}});
inline constexpr auto kCloseRangeFlags = std::to_array<Constant>({
    {"CLOSE_RANGE_UNSHARE", 2}, {"CLOSE_RANGE_CLOEXEC", 4}});
inline constexpr auto kFallocateFlags = std::to_array<Constant>({
    {"FALLOC_FL_KEEP_SIZE", 1}, {"FALLOC_FL_PUNCH_HOLE", 2}, {"FALLOC_FL_COLLAPSE_RANGE", 8},
    {"FALLOC_FL_ZERO_RANGE", 0x10}, {"FALLOC_FL_INSERT_RANGE", 0x20}, {"FALLOC_FL_UNSHARE_RANGE", 0x40}});
inline constexpr auto kAdvice = std::to_array<Constant>({
    {"POSIX_FADV_NORMAL", 0}, {"POSIX_FADV_RANDOM", 1}, {"POSIX_FADV_SEQUENTIAL", 2}, {"POSIX_FADV_WILLNEED", 3},
    {"POSIX_FADV_DONTNEED", 4}, {"POSIX_FADV_NOREUSE", 5}});
inline constexpr auto kMemoryAdvice = std::to_array<Constant>({
    {"MADV_NORMAL", 0}, {"MADV_RANDOM", 1}, {"MADV_SEQUENTIAL", 2}, {"MADV_WILLNEED", 3}, {"MADV_DONTNEED", 4},
    {"MADV_FREE", 8}, {"MADV_REMOVE", 9}, {"MADV_DONTFORK", 10}, {"MADV_DOFORK", 11}, {"MADV_HUGEPAGE", 14},
    {"MADV_NOHUGEPAGE", 15}, {"MADV_DONTDUMP", 16}, {"MADV_DODUMP", 17}, {"MADV_COLD", 20}, {"MADV_PAGEOUT", 21},
    {"MADV_POPULATE_READ", 22}, {"MADV_POPULATE_WRITE", 23}, {"MADV_COLLAPSE", 25}});
inline constexpr auto kOpenTreeFlags = std::to_array<Constant>({
    {"OPEN_TREE_CLONE", 1}, {"AT_SYMLINK_NOFOLLOW", 0x100}, {"AT_NO_AUTOMOUNT", 0x800}, {"AT_EMPTY_PATH", 0x1000},
    {"AT_RECURSIVE", 0x8000}, {"OPEN_TREE_CLOEXEC", 0x80000}});
inline constexpr auto kInotifyMask = std::to_array<Constant>({
    {"IN_ACCESS", 1}, {"IN_MODIFY", 2}, {"IN_ATTRIB", 4}, {"IN_CLOSE_WRITE", 8}, {"IN_CLOSE_NOWRITE", 0x10},
    {"IN_OPEN", 0x20}, {"IN_MOVED_FROM", 0x40}, {"IN_MOVED_TO", 0x80}, {"IN_CREATE", 0x100}, {"IN_DELETE", 0x200},
    {"IN_DELETE_SELF", 0x400}, {"IN_MOVE_SELF", 0x800}, {"IN_ONLYDIR", 0x1000000}, {"IN_DONT_FOLLOW", 0x2000000},
    {"IN_EXCL_UNLINK", 0x4000000}, {"IN_MASK_CREATE", 0x10000000}, {"IN_MASK_ADD", 0x20000000},
    {"IN_ONESHOT", 0x80000000}});
inline constexpr auto kFanotifyFlags = std::to_array<Constant>({
    {"FAN_MARK_ADD", 1}, {"FAN_MARK_REMOVE", 2}, {"FAN_MARK_DONT_FOLLOW", 4}, {"FAN_MARK_ONLYDIR", 8},
    {"FAN_MARK_MOUNT", 0x10}, {"FAN_MARK_IGNORED_MASK", 0x20}, {"FAN_MARK_FLUSH", 0x80},
    {"FAN_MARK_FILESYSTEM", 0x100}});
inline constexpr auto kFanotifyMask = std::to_array<Constant>({
    {"FAN_ACCESS", 1}, {"FAN_MODIFY", 2}, {"FAN_ATTRIB", 4}, {"FAN_CLOSE_WRITE", 8}, {"FAN_CLOSE_NOWRITE", 0x10},
    {"FAN_OPEN", 0x20}, {"FAN_MOVED_FROM", 0x40}, {"FAN_MOVED_TO", 0x80}, {"FAN_CREATE", 0x100}, {"FAN_DELETE", 0x200},
    {"FAN_OPEN_PERM", 0x10000}, {"FAN_ACCESS_PERM", 0x20000}, {"FAN_EVENT_ON_CHILD", 0x8000000},
    {"FAN_ONDIR", 0x40000000}});
inline constexpr auto kSyncRangeFlags = std::to_array<Constant>({
    {"SYNC_FILE_RANGE_WAIT_BEFORE", 1}, {"SYNC_FILE_RANGE_WRITE", 2}, {"SYNC_FILE_RANGE_WAIT_AFTER", 4}});
inline constexpr auto kProtections = std::to_array<Constant>({
    {"PROT_NONE", 0, 7}, {"PROT_READ", 1}, {"PROT_WRITE", 2}, {"PROT_EXEC", 4}});
inline constexpr auto kMapFlags = std::to_array<Constant>({
    {"MAP_SHARED", 1, 0xf}, {"MAP_PRIVATE", 2, 0xf}, {"MAP_SHARED_VALIDATE", 3, 0xf}, {"MAP_FIXED", 0x10},
    {"MAP_GROWSDOWN", 0x100}, {"MAP_DENYWRITE", 0x800}, {"MAP_EXECUTABLE", 0x1000}, {"MAP_LOCKED", 0x2000},
    {"MAP_NORESERVE", 0x4000}, {"MAP_POPULATE", 0x8000}, {"MAP_NONBLOCK", 0x10000}, {"MAP_STACK", 0x20000},
    {"MAP_HUGETLB", 0x40000}, {"MAP_SYNC", 0x80000}, {"MAP_FIXED_NOREPLACE", 0x100000}});
inline constexpr auto kMsyncFlags = std::to_array<Constant>({{"MS_ASYNC", 1}, {"MS_INVALIDATE", 2}, {"MS_SYNC", 4}});
inline constexpr auto kSpliceFlags = std::to_array<Constant>({
    {"SPLICE_F_MOVE", 1}, {"SPLICE_F_NONBLOCK", 2}, {"SPLICE_F_MORE", 4}, {"SPLICE_F_GIFT", 8}});
inline constexpr auto kFamilies = std::to_array<Constant>({
    {"AF_UNSPEC", 0}, {"AF_UNIX", 1}, {"AF_INET", 2}, {"AF_INET6", 10}, {"AF_NETLINK", 16}, {"AF_PACKET", 17},
    {"AF_ALG", 38}, {"AF_VSOCK", 40}, {"AF_XDP", 44}});
inline constexpr auto kSocketTypes = std::to_array<Constant>({
    {"SOCK_STREAM", 1, 0xf}, {"SOCK_DGRAM", 2, 0xf}, {"SOCK_RAW", 3, 0xf}, {"SOCK_SEQPACKET", 5, 0xf},
    {"SOCK_NONBLOCK", 0x800}, {"SOCK_CLOEXEC", 0x80000}});
inline constexpr auto kSocketFlags = std::to_array<Constant>({{"SOCK_NONBLOCK", 0x800}, {"SOCK_CLOEXEC", 0x80000}});
inline constexpr auto kShutdownModes = std::to_array<Constant>({{"SHUT_RD", 0}, {"SHUT_WR", 1}, {"SHUT_RDWR", 2}});
inline constexpr auto kSocketLevels = std::to_array<Constant>({
    {"SOL_IP", 0}, {"SOL_SOCKET", 1}, {"SOL_TCP", 6}, {"SOL_UDP", 17}, {"SOL_IPV6", 41}});
inline constexpr auto kMessageFlags = std::to_array<Constant>({
    {"MSG_OOB", 1}, {"MSG_PEEK", 2}, {"MSG_DONTROUTE", 4}, {"MSG_TRUNC", 0x20}, {"MSG_DONTWAIT", 0x40},
    {"MSG_EOR", 0x80}, {"MSG_WAITALL", 0x100}, {"MSG_CONFIRM", 0x800}, {"MSG_ERRQUEUE", 0x2000},
    {"MSG_NOSIGNAL", 0x4000}, {"MSG_MORE", 0x8000}, {"MSG_WAITFORONE", 0x10000}, {"MSG_ZEROCOPY", 0x4000000},
    {"MSG_FASTOPEN", 0x20000000}, {"MSG_CMSG_CLOEXEC", 0x40000000}});
inline constexpr auto kSignals = std::to_array<Constant>({
    {"SIGHUP", 1}, {"SIGINT", 2}, {"SIGQUIT", 3}, {"SIGILL", 4}, {"SIGTRAP", 5}, {"SIGABRT", 6}, {"SIGBUS", 7},
    {"SIGFPE", 8}, {"SIGKILL", 9}, {"SIGUSR1", 10}, {"SIGSEGV", 11}, {"SIGUSR2", 12}, {"SIGPIPE", 13}, {"SIGALRM", 14},
    {"SIGTERM", 15}, {"SIGXCPU", 24}, {"SIGXFSZ", 25}, {"SIGSYS", 31}});
// clang-format on

}  // namespace dio
