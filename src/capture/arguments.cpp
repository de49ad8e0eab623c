#include "capture/arguments.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <xxhash.h>

#include <algorithm>
#include <cstring>

#include "capture/descriptions.h"
#include "capture/secrets.h"

namespace dio::capture {
namespace {

bool creates(uint64_t flags) { return (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE; }

// A trace has the same values on every architecture.
uint64_t generic_open_flags(uint64_t own) {
  uint64_t differing = 0;
  uint64_t generic = 0;
  for (const auto& [from, to] : std::initializer_list<std::pair<uint64_t, uint64_t>>{DIO_OWN_OPEN_FLAGS}) {
    differing |= from;
    if ((own & from) != 0) generic |= to;
  }
  return (own & ~differing) | generic;
}

// The kernel ignores the other bits of these arguments, so a program can leave anything there.
uint64_t used_bits(const CallSpec& call, Arg id) {
  if (id == Arg::mode) return call.name.starts_with("mknod") ? S_IFMT | ALLPERMS : ALLPERMS;
  return id == Arg::register_operation ? INT32_MAX : UINT64_MAX;  // its top bit says how the ring is named
}

bool takes_a_number(uint32_t fcntl_command) {
  switch (fcntl_command) {
    case F_DUPFD:
    case F_DUPFD_CLOEXEC:
    case F_SETFD:
    case F_SETFL:
    case F_SETOWN:
    case F_SETSIG:
    case F_SETLEASE:
    case F_NOTIFY:
    case F_SETPIPE_SZ:
    case F_ADD_SEALS: return true;
    default: return false;
  }
}

}  // namespace

void ArgumentDecoder::add(Arg id, uint64_t raw) {
  if (id == Arg::open_flags || id == Arg::fd_flags) raw = generic_open_flags(raw);
  arguments_.at(count_++) = {id, parameter(id).from_register(raw), {}};
}
void ArgumentDecoder::add_text(Arg id, std::string_view text) { arguments_.at(count_++) = {id, 0, text}; }

template <class T>
std::optional<T> ArgumentDecoder::extra_as() const {
  T value;
  if (texts_[1].size() != sizeof value) return std::nullopt;
  std::memcpy(&value, texts_[1].data(), sizeof value);
  return value;
}

void ArgumentDecoder::decode(const CallSpec& call, const dio_long_record& record, std::array<std::string_view, 2> texts,
                             Event& event) {
  call_ = &call;
  record_ = &record;
  texts_ = texts;
  count_ = 0;
  for (size_t position = 0; position < call.slots.size(); ++position) decode_slot(position, event);
  if ((record.head.flags & DIO_HAS_OFFSET2) != 0) add(Arg::offset2, record.offset2);
  const bool has_content = (call.transfer == Transfer::read || call.transfer == Transfer::write) && !texts[0].empty() &&
                           (record.head.flags & DIO_NAMED) == 0;
  if (has_content) decode_content();
  if (call.has(kOnRing) && record.ring != 0) add(Arg::ring, record.ring);
  if (call.has(kOnRing) && record.registered != 0) decode_registered(event);
  if (call.source == Source::io_uring || call.source == Source::aio) decode_request(event);
  if (record.detail != DIO_NO_DETAIL) decode_details();
  event.args = std::span(arguments_).first(count_);
}

void ArgumentDecoder::decode_slot(size_t position, Event& event) {
  const Slot& slot = call_->slots[position];
  const uint64_t raw = record_->args[position];
  switch (slot.role) {
    case Role::value: {
      // A process ends with a code or by a signal, never both.
      const bool is_absent = slot.arg == Arg::exit_code
                                 ? record_->args[position + 1] != 0
                                 : raw == 0 && (slot.arg == Arg::signal || slot.arg == Arg::argv_truncated);
      if (!is_absent) add(slot.arg, raw & used_bits(*call_, slot.arg));
      break;
    }
    case Role::text:
      if (texts_[1].empty()) break;
      if (slot.arg != Arg::argv) return add_text(slot.arg, without_nul(texts_[1]));
      scratch_ = texts_[1];
      if (privacy_.mask_secrets) mask_secrets(texts_[1], scratch_);
      if (!scratch_.ends_with('\0')) scratch_ += '\0';
      return add_text(Arg::argv, scratch_);
    case Role::fd2: return add(Arg::fd2, raw);
    case Role::dirfd: return add(Arg::dirfd, raw);
    case Role::dirfd2: return add(Arg::dirfd2, raw);
    case Role::mapped_address: return add(Arg::memory_address, raw);
    case Role::fcntl_argument: return decode_fcntl(raw, event);
    case Role::ioctl_argument:
      if (event.has(Event::kHasSize)) add(Arg::fd2, raw);
      break;
    case Role::range_pointer:
      if (const auto range = extra_as<std::array<uint64_t, 2>>()) {
        event.flags |= Event::kHasOffset | Event::kHasSize;
        event.offset = (*range)[0];
        event.size = (*range)[1];
      }
      break;
    case Role::path:
      if (!texts_[0].empty()) add_text(Arg::path, without_nul(texts_[0]));
      break;
    case Role::path2:
      if (!texts_[1].empty()) add_text(Arg::path2, without_nul(texts_[1]));
      break;
    case Role::create_mode:
      if (creates(record_->args[position - 1])) add(Arg::mode, raw & used_bits(*call_, Arg::mode));
      break;
    case Role::open_how:
      if (const auto how = extra_as<open_how>()) {
        add(Arg::open_flags, how->flags);
        if (creates(how->flags)) add(Arg::mode, how->mode);
        add(Arg::resolve, how->resolve);
      }
      break;
    case Role::ring_parameters:
      if (const auto start = extra_as<std::array<uint32_t, 3>>()) add(Arg::setup_flags, start->back());
      break;
    case Role::fd_pair:
      if (const auto pair = extra_as<std::array<int32_t, 2>>()) {
        event.flags |= Event::kHasFd;
        event.fd = (*pair)[0];
        add(Arg::fd2, static_cast<uint64_t>((*pair)[1]));
      }
      break;
    case Role::address_in:
    case Role::address_out:
    case Role::message:
    case Role::messages:
      scratch_.clear();
      append_address(scratch_, texts_[1]);
      if (!scratch_.empty()) add_text(Arg::address, scratch_);
      break;
    default: break;  // the record's head holds it
  }
}

void ArgumentDecoder::decode_fcntl(uint64_t raw, Event& event) {
  const auto command = static_cast<uint32_t>(record_->args[1]);
  if (const auto lock = extra_as<struct flock>()) {
    add(Arg::lock_type, static_cast<uint64_t>(lock->l_type));
    add(Arg::whence, static_cast<uint64_t>(lock->l_whence));
    add(Arg::lock_start, static_cast<uint64_t>(lock->l_start));
    add(Arg::length, static_cast<uint64_t>(lock->l_len));
    if ((command == F_GETLK || command == F_OFD_GETLK) && lock->l_type != F_UNLCK && record_->head.ret == 0)
      add(Arg::lock_pid, static_cast<uint64_t>(lock->l_pid));
  } else if (takes_a_number(command)) {
    add(Arg::fcntl_argument, command == F_SETFL ? generic_open_flags(raw) : raw);
  } else if (command == F_GETFL && event.ret > 0) {
    event.ret = static_cast<int64_t>(generic_open_flags(static_cast<uint64_t>(event.ret)));
  }
}

void ArgumentDecoder::decode_request(Event& event) {
  static_assert(DIO_WORKER == static_cast<int>(RequestMode::worker) && DIO_POLL == static_cast<int>(RequestMode::poll));
  const dio_long_record& record = *record_;
  const auto add_if = [&](bool holds, Arg id, uint64_t raw) {
    if (holds && std::ranges::find(call_->arguments, id) != call_->arguments.end()) add(id, raw);
  };
  add(call_->source == Source::aio ? Arg::aio_data : Arg::user_data, record.args[DIO_USER_DATA]);
  add_if(record.ring != 0, Arg::ring, record.ring);
  add_if(true, Arg::request_flags, record.request_flags);
  add_if(true, Arg::request_mode, record.mode);
  add_if(record.rule != 0, Arg::rule, record.rule);
  add_if(record.rule != 0, Arg::rule_action, record.action);
  add_if(record.link_wait != 0, Arg::link_wait, record.link_wait);
  add_if(record.completion_delay != 0, Arg::completion_delay, record.completion_delay);
  if (record.registered != 0) decode_registered(event);
  add_if(record.direct != 0, Arg::direct, 1);
  add_if(record.max_sectors_kb != 0, Arg::max_sectors_kb, record.max_sectors_kb);
}

void ArgumentDecoder::decode_registered(Event& event) {
  if (std::ranges::find(call_->arguments, Arg::file_index) != call_->arguments.end())
    add(Arg::file_index, static_cast<uint64_t>(record_->head.fd));
  event.flags &= ~Event::kHasFd;
}

void ArgumentDecoder::decode_details() {
  const dio_long_record& record = *record_;
  const auto takes = [&](Arg id) { return std::ranges::count(call_->arguments, id) != 0; };
  if (record.detail == DIO_IGNORED_OFFSET) {
    if (takes(Arg::ignored_offset)) add(Arg::ignored_offset, record.details[0]);
  } else if (record.detail != DIO_ALIGNMENT && takes(Arg::file_size)) {
    add(Arg::file_size, record.details[0]);
    if (record.detail == DIO_SPARSE_FILE) add(Arg::allocated_bytes, record.details[1]);
  } else if (record.detail == DIO_ALIGNMENT && takes(Arg::alignment)) {
    add(Arg::alignment, record.details[0]);
    add(Arg::memory_alignment, record.details[1]);
    if (const int buffer = call_->position_of(Role::buffer); buffer >= 0) add(Arg::memory_address, record.args[buffer]);
  }
}

void ArgumentDecoder::decode_content() {
  if (!privacy_.hash_content) return add_text(Arg::content, texts_[0]);
  add(Arg::content_hash, XXH64(texts_[0].data(), texts_[0].size(), 0));
  add(Arg::content_size, texts_[0].size());
}

}  // namespace dio::capture
