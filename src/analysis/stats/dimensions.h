// The dimensions that events are selected and grouped by. A value is text, as the event document has it but with names
// unescaped, and empty where the dimension does not apply.
#pragma once

#include <span>
#include <string>

#include "dio/event.h"

namespace dio::stats {

// In the order of their scopes.
enum class Dimension : uint8_t {
  call,  // event.action
  source,
  category,
  direction,     // "read", "write" or "copy"
  error,         // error.code
  outcome,       // event.outcome
  mode,          // dio.uring.mode
  cache,         // "miss" if dio.disk_read_bytes is over 0, "hit" if it is 0
  latency,       // latency_class, of a call that has a time
  size,          // size_class
  request_size,  // this and the next two are a RequestKind's
  direct,        // "yes" or "no"
  async,
  process,  // its name
  pid,
  title,
  thread,  // its name
  tid,
  container,
  path,  // file_name
  tag,
  type,
  filesystem,
  offset,  // dio.offset, rounded down to a step; only for grouping
};
std::span<const std::string_view> dimension_names();  // indexed by Dimension

// Every dimension but the offset follows from one of three things about an event: what kind of call it was, its
// thread, or a file. So a value is worked out once for each of those, and not for each event.
enum Scope : uint8_t { kKind, kThread, kFile };
inline constexpr size_t kScopes = 3;
// The first dimension of each scope, and the end of the last.
inline constexpr Dimension kScopeBounds[] = {Dimension::call, Dimension::process, Dimension::path, Dimension::offset};

constexpr bool is_of_file(Dimension dimension) { return dimension >= Dimension::path && dimension < Dimension::offset; }

// Reads only what its scope needs of `event`. The result may point into `scratch`. Not for the offset.
std::string_view value_of(Dimension dimension, const Event& event, std::string& scratch);
// Equal for two events only if their kinds' values, Outcomes and flags for a duration and an offset are.
uint64_t kind_key(const Event& event);

inline uint64_t mix(uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

// Classes are powers of two, of which the last also stands for all above it.
uint64_t latency_class(uint64_t duration_ns);  // the least over it, from 2^8 to 2^37
uint64_t size_class(uint64_t bytes);           // the least not under it, from 2^9 to 2^31
uint64_t request_size_class(uint64_t bytes);   // the same from 2^12 to 2^25

// io_uring requests that can be expected to run alike.
struct RequestKind {
  uint16_t call_id = 0;
  uint64_t size = 0;  // request_size_class, or 0 if they have no size
  bool direct = false;
  bool async = false;  // with IOSQE_ASYNC

  auto operator<=>(const RequestKind&) const = default;
};
// Of an io_uring request. An overflow is not one, nor is a completion after which a multishot request went on.
bool is_request(const Event& event);
RequestKind request_kind(const Event& request);

}  // namespace dio::stats
