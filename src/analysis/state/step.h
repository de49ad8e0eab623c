// Events as the state model and the detectors see them: by their Action, whichever call or request it was.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <string>

#include "model/calls.h"
#include "model/waits.h"

namespace dio {

// The same for calls of one name, by processes of one name, that all failed or all did not.
inline uint32_t kind_of(const Event& event) {
  const std::string_view text = event.thread->process_name;
  std::array<uint64_t, 2> words{};
  if (text.size() >= 8) {
    std::memcpy(words.data(), text.data(), 8);
    std::memcpy(&words[1], &text[text.size() - 8], 8);
  } else {
    for (const char each : text) words[0] = words[0] << 8 | static_cast<uint8_t>(each);
  }
  const uint64_t name = (words[0] * 0x9e3779b97f4a7c15 + words[1]) * 0x9e3779b97f4a7c15 >> 44;
  return static_cast<uint32_t>(name << 12) | uint32_t{event.call->id} << 1 | (event.failed() ? 1 : 0);
}

inline uint32_t program_of(uint32_t kind) { return kind >> 12; }

// Refers to an event after its block is gone.
struct EventRef {
  uint64_t sequence = 0;  // 0 for none
  int64_t time_ns = 0;
  bool selected = true;  // by the report's filter
  uint32_t kind = 0;     // kind_of it

  explicit operator bool() const { return sequence != 0; }
};

struct Interval {
  int64_t from_ns = 0;
  int64_t to_ns = 0;
};

// 0 if `to_ns` is the earlier.
inline uint64_t elapsed_ns(int64_t from_ns, int64_t to_ns) {
  return to_ns > from_ns ? static_cast<uint64_t>(to_ns) - static_cast<uint64_t>(from_ns) : 0;
}

struct DescriptorState;
struct FileState;
struct ProcessState;
struct ThreadState;

// Most events are one step. A copy is a read and then a write, and an open with O_TRUNC is followed by a truncate.
// Steps come in order of entry time, and their pointers are valid only until the next one.
struct Step {
  const Event* event = nullptr;
  const File* file = nullptr;  // may be null
  std::optional<int32_t> fd;   // through which it reached that file
  uint64_t offset = 0;
  uint64_t bytes = 0;        // transferred
  uint64_t time_ns = 0;      // that the call took; 0 in an event's second step, so that sums count it once
  uint64_t cpu_wait_ns = 0;  // the part of its time that it was only waiting for a CPU
  uint64_t open_flags = 0;   // of an open, including those that creat implies
  uint32_t kind = 0;         // kind_of the event
  Action action = Action::other;
  bool ok = false;
  bool has_offset = false;  // and it is certain
  bool first = true;        // of its event's steps
  bool on_storage = false;  // not on a pipe, socket, terminal or the like, where a call mostly waits for its peer
  bool selected = true;     // by the report's filter; see DetectorSpec::sees_unselected

  // The state before this step, from StateModel::resolve. All but `process` may be null.
  const FileState* file_state = nullptr;  // also if the call names only a path
  const FileState* replaced = nullptr;    // by a rename
  const DescriptorState* descriptor = nullptr;
  const ProcessState* process = nullptr;
  const ThreadState* thread_state = nullptr;  // set if it is selected, and on storage or has a `file_state`

  const Thread& thread() const { return *event->thread; }
  EventRef ref() const { return {event->sequence, event->time_ns, selected, kind}; }
  std::string_view path() const { return file != nullptr ? file->path : std::string_view(); }
  bool failed_with(int code) const { return event->ret == -code; }
  uint64_t own_ns() const { return time_ns - std::min(cpu_wait_ns, time_ns); }  // without waits for a CPU
  // Whether it moved data at the descriptor's position, and not at an offset that it gave.
  bool at_position() const {
    return spec_of(*event->call).has(kUsesPosition) && spec_of(*event->call).position_of(Role::offset) < 0;
  }
  uint64_t end() const { return offset + bytes; }
  // The argument's number, or 0.
  uint64_t number(Arg id) const {
    const Argument* argument = event->find(id);
    return argument != nullptr ? argument->number : 0;
  }
  // "redis-server (pid 812)"
  std::string process_label() const;
};

// The part of an event's duration that is known to have gone into its own work, also if it never returned.
uint64_t working_time(const Event& event);
// Not a pipe, a socket or a terminal. It may be null.
bool is_stored(const File* one);

// Returns how many of `steps` it filled.
size_t steps_of(const Event& event, std::array<Step, 2>& steps);

// Keys for a RecentTable. Two different things collide with a probability of 2^-64.
inline uint64_t key_of(uint64_t one, uint64_t other) {
  const uint64_t mixed = (one ^ one >> 31) * 0x9e3779b97f4a7c15;
  return (mixed ^ mixed >> 29) + other;
}
inline uint64_t key_of(std::string_view text) { return std::hash<std::string_view>{}(text); }
// The same path in another container is another file.
inline uint64_t path_key(const Step& step, std::string_view path) {
  const std::string_view container = step.thread().container_id;
  return container.empty() ? key_of(path) : key_of(key_of(container), key_of(path));
}

}  // namespace dio
