#include "model/calls.h"

#include <algorithm>
#include <deque>
#include <mutex>

#include "model/call_rows.h"
#include "model/waits.h"

namespace dio {
namespace {

std::vector<Arg> arguments_of(const Slot& slot) {
  switch (slot.role) {
    case Role::value:
    case Role::text: return {slot.arg};
    case Role::fd2:
    case Role::fd_pair: return {Arg::fd2};
    case Role::ioctl_argument: return {Arg::fd2, Arg::offset2};
    case Role::dirfd: return {Arg::dirfd};
    case Role::dirfd2: return {Arg::dirfd2};
    case Role::path: return {Arg::path};
    case Role::path2: return {Arg::path2};
    case Role::create_mode: return {Arg::mode};
    case Role::open_how: return {Arg::open_flags, Arg::mode, Arg::resolve};
    case Role::ring_parameters: return {Arg::setup_flags};
    case Role::fcntl_argument:
      return {Arg::fcntl_argument, Arg::lock_type, Arg::whence, Arg::lock_start, Arg::length, Arg::lock_pid};
    case Role::mapped_address: return {Arg::memory_address};
    case Role::address_in:
    case Role::address_out:
    case Role::message:
    case Role::messages: return {Arg::address};
    default: return {};
  }
}

Transfer transfer_of(Action action) {
  if (action == Action::read || action == Action::fault) return Transfer::read;
  if (action == Action::write) return Transfer::write;
  return action == Action::copy ? Transfer::copy : Transfer::none;
}

uint16_t traits_of(Action action) {
  if (action == Action::open) return kOpens;
  if (action == Action::map) return kMaps;
  return action == Action::sync || action == Action::sync_all ? kSyncs : 0;
}

CallSpec make_spec(const rows::Row& row, Source source, size_t id, int opcode) {
  CallSpec spec{{row.name.text, source, row.category, transfer_of(row.action), static_cast<uint16_t>(id)},
                row.classes,
                static_cast<uint16_t>(row.traits | traits_of(row.action)),
                row.action,
                opcode,
                row.name.number,
                row.slots};
  // Nothing else shows what goes through a ring, so all of it is on by default.
  if (row.category != Category::network || source == Source::io_uring) spec.classes |= kStorage;
  for (const Slot& slot : row.slots) std::ranges::copy(arguments_of(slot), std::back_inserter(spec.arguments));
  if (spec.transfer == Transfer::copy) {
    spec.arguments.push_back(Arg::offset2);
  } else if (spec.transfer != Transfer::none && source != Source::fault) {
    spec.arguments.insert(spec.arguments.end(), {Arg::content, Arg::content_hash, Arg::content_size});
  }
  const auto add = [&](std::initializer_list<Arg> more) { spec.arguments.insert(spec.arguments.end(), more); };
  if (spec.has(kOnRing)) add({Arg::ring, Arg::file_index});
  if (source == Source::aio) add({Arg::aio_data, Arg::completion_delay});
  if (source == Source::io_uring) add({Arg::user_data, Arg::ring});
  if (source == Source::io_uring && (opcode >= 0 || spec.name == "unknown"))
    add({Arg::request_flags, Arg::request_mode, Arg::rule, Arg::rule_action, Arg::link_wait, Arg::completion_delay});
  if (source == Source::io_uring && (spec.position_of(Role::fd) >= 0 || spec.has(kOpens))) add({Arg::file_index});
  if (opcode >= 0 && spec.position_of(Role::offset) >= 0 && spec.transfer != Transfer::none)
    add({Arg::direct, Arg::max_sectors_kb});
  if (source == Source::process) return spec;
  if (source == Source::syscall && spec.action == Action::write) add({Arg::ignored_offset});
  if (source == Source::syscall && spec.action == Action::open) add({Arg::file_size, Arg::allocated_bytes});
  if (spec.action == Action::read || spec.action == Action::write)
    add({Arg::alignment, Arg::memory_alignment, Arg::memory_address});
  for (const WaitReason& reason : kWaitReasons) add({reason.argument});
  add({Arg::wait_site, Arg::blocker_pid, Arg::blocker_tid, Arg::blocker_name});
  return spec;
}

std::vector<CallSpec> make_table() {
  std::vector<CallSpec> table;
  const auto add = [&](const std::vector<rows::Row>& rows, Source source, bool by_opcode) {
    for (size_t index = 0; index < rows.size(); ++index) {
      if (rows[index].name.text.empty()) continue;
      table.push_back(make_spec(rows[index], source, table.size(), by_opcode ? static_cast<int>(index) : -1));
    }
  };
  add(rows::system_calls(), Source::syscall, false);
  add(rows::process_events(), Source::process, false);
  add(rows::io_uring_requests(), Source::io_uring, true);
  add(rows::io_uring_notices(), Source::io_uring, false);
  add(rows::aio_requests(), Source::aio, true);
  add(rows::faults(), Source::fault, false);
  return table;
}

}  // namespace

int CallSpec::position_of(Role role) const {
  const auto* found = std::ranges::find(slots, role, &Slot::role);
  return found == slots.end() ? -1 : static_cast<int>(found - slots.begin());
}

std::span<const CallSpec> calls() {
  static const std::vector<CallSpec> kTable = make_table();
  return kTable;
}

const CallSpec* find_call(std::string_view name, Source source) {
  for (const CallSpec& call : calls()) {
    if (call.source == source && call.name == name) return &call;
  }
  return nullptr;
}

const CallSpec& foreign_call(const Call& call) {
  static std::mutex mutex;
  static std::deque<std::pair<std::string, CallSpec>> known;
  const std::scoped_lock lock(mutex);
  for (const auto& [name, spec] : known) {
    if (name == call.name && spec.source == call.source) return spec;
  }
  if (known.size() == kMaxForeignCalls) return known.back().second;
  const Call taken = known.size() + 1 < kMaxForeignCalls ? call : Call{"unknown", Source::unknown, Category::metadata};
  const auto id = static_cast<uint16_t>(calls().size() + known.size());
  auto& [name, spec] = known.emplace_back(taken.name, CallSpec{taken, kStorage});
  spec.name = name;
  spec.id = id;
  for (const Action action : {Action::read, Action::write, Action::copy}) {
    if (transfer_of(action) == taken.transfer) spec.action = action;
  }
  return spec;
}

}  // namespace dio
