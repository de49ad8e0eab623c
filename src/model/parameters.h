// The parameters that calls have besides descriptor, size and offset: their names, and how their values read.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "dio/event.h"
#include "model/constants.h"
#include "model/uring_constants.h"

namespace dio {

// The values are stored in trace files: add at the end, never renumber.
enum class Arg : uint16_t {
  path,
  path2,
  fd2,
  offset2,
  dirfd,
  dirfd2,
  open_flags,
  mode,
  iov_count,
  seek_offset,
  whence,
  length,
  rename_flags,
  unlink_flags,
  at_flags,
  attribute,
  xattr_flags,
  device,
  rw_flags,
  resolve,
  statx_flags,
  statx_mask,
  access_mode,
  access_flags,
  target,
  owner,
  group,
  fcntl_command,
  fcntl_argument,
  lock_type,
  lock_start,
  flock_operation,
  request,
  fd_flags,
  name,
  memfd_flags,
  first_fd,
  last_fd,
  close_range_flags,
  fallocate_flags,
  advice,
  sync_range_flags,
  protection,
  map_flags,
  memory_address,
  msync_flags,
  splice_flags,
  raw_flags,
  family,
  socket_type,
  protocol,
  address,
  backlog,
  socket_flags,
  how,
  level,
  option,
  message_flags,
  count,
  argv,
  argv_truncated,
  exit_code,
  signal,
  content,
  content_hash,
  content_size,
  user_data,
  ring,
  request_flags,
  request_mode,
  file_index,
  direct,
  max_sectors_kb,
  rule,
  rule_action,
  opcode,
  fsync_flags,
  entries,
  setup_flags,
  to_submit,
  min_complete,
  enter_flags,
  register_operation,
  aio_data,
  completion_delay,
  link_wait,
  memory_advice,
  open_tree_flags,
  inotify_mask,
  fanotify_flags,
  fanotify_mask,
  wait_cpu,
  wait_cpu_limit,
  wait_device_read,
  wait_device_write,
  wait_device_flush,
  wait_writeback,
  wait_dirty_limit,
  wait_journal,
  wait_inode_lock,
  wait_file_lock,
  wait_memory,
  wait_io_limit,
  wait_server,
  wait_peer,
  wait_worker,
  wait_completion,
  wait_other,
  wait_site,
  blocker_pid,
  blocker_tid,
  blocker_name,
  lock_pid,
  file_size,
  allocated_bytes,
  alignment,
  memory_alignment,
  ignored_offset,
};

// The values of Arg::request_mode and Arg::rule_action.
enum class RequestMode : uint8_t { in_line, poll, worker };
enum class RuleAction : uint8_t { log, kill, deny };

enum class ValueKind : uint8_t {
  integer,    // signed
  boolean,    // present only when true
  hex,        // "0x5401"
  octal,      // "0644"
  choice,     // one name of `constants`; the number in decimal if it has none
  flags,      // names of `constants`, then any other bits in hexadecimal
  text,       // any bytes
  text_list,  // pieces of text, each ended by a NUL
};

// How much of its register the kernel looks at. The rest can hold anything.
enum class Width : uint8_t { full, int32, uint32 };

struct Parameter {
  Arg id;
  std::string_view name;  // in dio.args, unless model/fields.h gives it a field; unique within a call
  ValueKind kind;
  Width width;
  Constants constants;

  bool holds_text() const { return kind == ValueKind::text || kind == ValueKind::text_list; }
  uint64_t from_register(uint64_t raw) const;
};

// Indexed by Arg.
inline constexpr auto kParameters = [] {
  using enum ValueKind;
  const auto plain = [](Arg id, std::string_view name, ValueKind kind, Width width = Width::full) {
    return Parameter{id, name, kind, width, {}};
  };
  const auto flag_set = [](Arg id, Constants constants, std::string_view name = "flags") {
    return Parameter{id, name, flags, Width::uint32, constants};
  };
  const auto one_of = [](Arg id, std::string_view name, Constants constants) {
    return Parameter{id, name, choice, Width::int32, constants};
  };
  return std::to_array<Parameter>({
      plain(Arg::path, "path", text),
      plain(Arg::path2, "path2", text),
      plain(Arg::fd2, "fd2", integer, Width::int32),
      plain(Arg::offset2, "offset2", integer),
      plain(Arg::dirfd, "dirfd", integer, Width::int32),
      plain(Arg::dirfd2, "dirfd2", integer, Width::int32),
      flag_set(Arg::open_flags, kOpenFlags),
      plain(Arg::mode, "mode", octal, Width::uint32),
      plain(Arg::iov_count, "iov_count", integer, Width::int32),
      plain(Arg::seek_offset, "offset", integer),
      one_of(Arg::whence, "whence", kWhences),
      plain(Arg::length, "length", integer),
      flag_set(Arg::rename_flags, kRenameFlags),
      flag_set(Arg::unlink_flags, kUnlinkFlags),
      flag_set(Arg::at_flags, kAtFlags),
      plain(Arg::attribute, "attribute", text),
      flag_set(Arg::xattr_flags, kXattrFlags),
      plain(Arg::device, "device", hex, Width::uint32),
      flag_set(Arg::rw_flags, kRwFlags),
      flag_set(Arg::resolve, kResolveFlags, "resolve"),
      flag_set(Arg::statx_flags, kStatxFlags),
      flag_set(Arg::statx_mask, kStatxMask, "mask"),
      flag_set(Arg::access_mode, kAccessModes, "access"),
      flag_set(Arg::access_flags, kAccessFlags),
      plain(Arg::target, "target", text),
      plain(Arg::owner, "owner", integer, Width::int32),
      plain(Arg::group, "group", integer, Width::int32),
      one_of(Arg::fcntl_command, "command", kFcntlCommands),
      plain(Arg::fcntl_argument, "argument", integer, Width::int32),
      one_of(Arg::lock_type, "lock", kLockTypes),
      plain(Arg::lock_start, "start", integer),
      flag_set(Arg::flock_operation, kFlockOperations),
      plain(Arg::request, "request", hex, Width::uint32),
      flag_set(Arg::fd_flags, kFdFlags),
      plain(Arg::name, "name", text),
      flag_set(Arg::memfd_flags, kMemfdFlags),
      plain(Arg::first_fd, "first_fd", integer, Width::uint32),
      plain(Arg::last_fd, "last_fd", integer, Width::uint32),
      flag_set(Arg::close_range_flags, kCloseRangeFlags),
      flag_set(Arg::fallocate_flags, kFallocateFlags),
      one_of(Arg::advice, "advice", kAdvice),
      flag_set(Arg::sync_range_flags, kSyncRangeFlags),
      flag_set(Arg::protection, kProtections, "protection"),
      flag_set(Arg::map_flags, kMapFlags),
      plain(Arg::memory_address, "memory_address", hex),
      flag_set(Arg::msync_flags, kMsyncFlags),
      flag_set(Arg::splice_flags, kSpliceFlags),
      flag_set(Arg::raw_flags, {}),
      one_of(Arg::family, "family", kFamilies),
      flag_set(Arg::socket_type, kSocketTypes, "type"),
      plain(Arg::protocol, "protocol", integer, Width::int32),
      plain(Arg::address, "address", text),
      plain(Arg::backlog, "backlog", integer, Width::int32),
      flag_set(Arg::socket_flags, kSocketFlags),
      one_of(Arg::how, "how", kShutdownModes),
      one_of(Arg::level, "level", kSocketLevels),
      plain(Arg::option, "option", integer, Width::int32),
      flag_set(Arg::message_flags, kMessageFlags),
      plain(Arg::count, "count", integer, Width::uint32),
      plain(Arg::argv, "args", text_list),
      plain(Arg::argv_truncated, "args_truncated", boolean),
      plain(Arg::exit_code, "exit_code", integer),
      one_of(Arg::signal, "signal", kSignals),
      plain(Arg::content, "content", text),
      plain(Arg::content_hash, "content_hash", hex),
      plain(Arg::content_size, "content_size", integer),
      plain(Arg::user_data, "user_data", hex),
      plain(Arg::ring, "ring", integer),
      flag_set(Arg::request_flags, kRequestFlags),
      one_of(Arg::request_mode, "mode", kRequestModes),
      plain(Arg::file_index, "file_index", integer, Width::int32),
      plain(Arg::direct, "direct", boolean),
      plain(Arg::max_sectors_kb, "max_sectors_kb", integer),
      plain(Arg::rule, "rule", integer),
      one_of(Arg::rule_action, "action", kRuleActions),
      plain(Arg::opcode, "opcode", integer),
      flag_set(Arg::fsync_flags, kFsyncFlags),
      plain(Arg::entries, "entries", integer, Width::uint32),
      flag_set(Arg::setup_flags, kSetupFlags),
      plain(Arg::to_submit, "to_submit", integer, Width::uint32),
      plain(Arg::min_complete, "min_complete", integer, Width::uint32),
      flag_set(Arg::enter_flags, kEnterFlags),
      one_of(Arg::register_operation, "operation", kRegisterOperations),
      plain(Arg::aio_data, "user_data", hex),
      plain(Arg::completion_delay, "completion_delay", integer),
      plain(Arg::link_wait, "link_wait", integer),
      one_of(Arg::memory_advice, "advice", kMemoryAdvice),
      flag_set(Arg::open_tree_flags, kOpenTreeFlags),
      flag_set(Arg::inotify_mask, kInotifyMask, "mask"),
      flag_set(Arg::fanotify_flags, kFanotifyFlags),
      flag_set(Arg::fanotify_mask, kFanotifyMask, "mask"),
      plain(Arg::wait_cpu, "cpu", integer),
      plain(Arg::wait_cpu_limit, "cpu_limit", integer),
      plain(Arg::wait_device_read, "device_read", integer),
      plain(Arg::wait_device_write, "device_write", integer),
      plain(Arg::wait_device_flush, "device_flush", integer),
      plain(Arg::wait_writeback, "writeback", integer),
      plain(Arg::wait_dirty_limit, "dirty_limit", integer),
      plain(Arg::wait_journal, "journal", integer),
      plain(Arg::wait_inode_lock, "inode_lock", integer),
      plain(Arg::wait_file_lock, "file_lock", integer),
      plain(Arg::wait_memory, "memory", integer),
      plain(Arg::wait_io_limit, "io_limit", integer),
      plain(Arg::wait_server, "server", integer),
      plain(Arg::wait_peer, "peer", integer),
      plain(Arg::wait_worker, "worker", integer),
      plain(Arg::wait_completion, "completion", integer),
      plain(Arg::wait_other, "other", integer),
      plain(Arg::wait_site, "wait_site", text),
      plain(Arg::blocker_pid, "blocker_pid", integer),
      plain(Arg::blocker_tid, "blocker_tid", integer),
      plain(Arg::blocker_name, "blocker_name", text),
      plain(Arg::lock_pid, "pid", integer, Width::int32),
      plain(Arg::file_size, "file_size", integer),
      plain(Arg::allocated_bytes, "allocated_bytes", integer),
      plain(Arg::alignment, "alignment", integer),
      plain(Arg::memory_alignment, "memory_alignment", integer),
      plain(Arg::ignored_offset, "ignored_offset", integer),
  });
}();

constexpr const Parameter& parameter(Arg id) { return kParameters[static_cast<size_t>(id)]; }

// A number as its parameter reads, with flags joined by '|'. Flags with nothing set read "0".
void append_value(std::string& out, const Parameter& parameter, uint64_t number);
// The number that append_value wrote as `text`.
std::optional<uint64_t> parse_value(const Parameter& parameter, std::string_view text);

}  // namespace dio
