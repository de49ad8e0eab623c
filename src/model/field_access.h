// How a row of the field table gets its value from an event, and puts it back.
#pragma once

#include <utility>

#include "dio/trace.h"
#include "model/waits.h"

namespace dio {

// A number or text, as the field's type says.
struct FieldValue {
  bool present = false;
  uint64_t number = 0;
  std::string_view text;
};

// What a value follows from, so that a writer can keep its text for the next event.
enum class FieldScope : uint8_t {
  call,  // and the trace
  thread,
  file,
  arguments,  // and the second file; absent from an event that has neither
  waits,      // absent unless it has_waits
  stack,      // absent unless it was chosen for one
  event,
};

// Whether every field of that scope is absent.
inline bool lacks(const Event& event, FieldScope scope) {
  if (scope == FieldScope::arguments) return event.args.empty() && event.file2 == nullptr;
  if (scope == FieldScope::stack) return event.stack_weight == 0;
  return scope == FieldScope::waits ? !has_waits(event) : scope == FieldScope::file && event.file == nullptr;
}

// An event that is being read back, with what it will point to.
struct EventParts {
  Event event;
  Thread thread;
  File file;
  File file2;
  Stack stack;
};

struct FieldAccess {
  FieldScope scope;
  FieldValue (*get)(const TraceInfo&, const Event&);
  bool (*set)(EventParts&, const FieldValue&) = nullptr;  // false if out of range; null if it follows from others
  std::optional<Arg> argument;                            // the one that holds it
};

namespace field_access {

constexpr FieldValue value_of(std::string_view text) { return {!text.empty(), 0, text}; }
constexpr FieldValue value_of(std::integral auto number, bool present = true) {
  return {present, static_cast<uint64_t>(number)};
}

template <class T>
constexpr bool assign(T& member, const FieldValue& value) {
  if constexpr (std::same_as<T, std::string_view>) {
    member = value.text;
    return true;
  } else {
    member = static_cast<T>(value.number);
    return static_cast<uint64_t>(member) == value.number;
  }
}

// A member of Event, which holds only with `Flag` if that is given.
template <auto Member, uint32_t Flag = 0>
inline constexpr FieldAccess kMember{
    FieldScope::event,
    [](const TraceInfo&, const Event& event) { return value_of(event.*Member, (event.flags & Flag) == Flag); },
    [](EventParts& parts, const FieldValue& value) {
      parts.event.flags |= Flag;
      return assign(parts.event.*Member, value);
    }};

template <Event::Flag Flag>
inline constexpr FieldAccess kFlag{FieldScope::event,
                                   [](const TraceInfo&, const Event& event) { return value_of(1, event.has(Flag)); },
                                   [](EventParts& parts, const FieldValue&) {
                                     parts.event.flags |= Flag;
                                     return true;
                                   }};

template <auto Member, bool MayBeZero = true>
inline constexpr FieldAccess kOfThread{
    FieldScope::thread,
    [](const TraceInfo&, const Event& event) {
      const FieldValue value = value_of(event.thread->*Member);
      return MayBeZero || value.number != 0 ? value : FieldValue();
    },
    [](EventParts& parts, const FieldValue& value) { return assign(parts.thread.*Member, value); }};

// `Get` and `Set` take the first or the second file.
template <int Which, auto Get, auto Set>
inline constexpr FieldAccess kOfFile{
    Which == 1 ? FieldScope::file : FieldScope::arguments,
    [](const TraceInfo&, const Event& event) {
      const File* file = Which == 1 ? event.file : event.file2;
      return file != nullptr ? Get(*file) : FieldValue();
    },
    [](EventParts& parts, const FieldValue& value) { return Set(Which == 1 ? parts.file : parts.file2, value); }};

// Absent if it is empty or 0.
template <auto Member>
FieldValue get_member(const File& file) {
  return file.*Member != File().*Member ? value_of(file.*Member) : FieldValue();
}
template <auto Member>
bool set_member(File& file, const FieldValue& value) {
  return assign(file.*Member, value);
}
template <int Which, auto Member>
inline constexpr FieldAccess kFileMember = kOfFile<Which, get_member<Member>, set_member<Member>>;

template <Arg Id>
inline constexpr FieldAccess kArgument{is_about_waits(Id) ? FieldScope::waits : FieldScope::arguments,
                                       [](const TraceInfo&, const Event& event) {
                                         const Argument* found = event.find(Id);
                                         return found != nullptr ? FieldValue{true, found->number, found->text}
                                                                 : FieldValue();
                                       },
                                       nullptr, Id};

// A value that `Get` works out from an event, or that the trace has.
template <FieldScope Scope, auto Get>
inline constexpr FieldAccess kDerived{Scope, [](const TraceInfo&, const Event& event) { return Get(event); }};
template <auto Member>
inline constexpr FieldAccess kOfTrace{FieldScope::call,
                                      [](const TraceInfo& trace, const Event&) { return value_of(trace.*Member); }};

}  // namespace field_access
}  // namespace dio
