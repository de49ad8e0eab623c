#include "analysis/stats/dimensions.h"

#include <fmt/core.h>

#include <bit>

#include "analysis/stats/figures.h"
#include "base/units.h"
#include "model/fields.h"
#include "model/names.h"
#include "model/parameters.h"

namespace dio::stats {
namespace {

constexpr uint64_t kAsyncFlag = 0x10;  // IOSQE_ASYNC

const Argument* mode_of(const Event& event) {
  return event.call->source == Source::io_uring ? event.find(Arg::request_mode) : nullptr;
}

bool has_error(const Event& event) { return event.failed() || event.restarted(); }

}  // namespace

std::span<const std::string_view> dimension_names() {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"call",    "source", "category",     "direction", "error", "outcome", "mode",       "cache",
       "latency", "size",   "request_size", "direct",    "async", "process", "pid",        "title",
       "thread",  "tid",    "container",    "path",      "tag",   "type",    "filesystem", "offset"});
  static_assert(kNames.size() == static_cast<size_t>(Dimension::offset) + 1);
  return kNames;
}

std::string_view value_of(Dimension dimension, const Event& event, std::string& scratch) {
  using Text = std::string_view;
  const auto number = [&](uint64_t value) { return Text(scratch = std::to_string(value)); };
  const auto flag = [](bool set) { return Text(set ? "yes" : "no"); };
  if (is_of_file(dimension) && event.file == nullptr) return {};
  switch (dimension) {
    using enum Dimension;
    case call: return event.call->name;
    case source: return name_of(event.call->source);
    case category: return name_of(event.call->category);
    case direction: return name_of(event.transfer());
    case error: return has_error(event) ? Text(scratch = error_name(event.ret)) : "";
    case outcome: return field_access::get_outcome(event).text;
    case mode: return mode_of(event) != nullptr ? Text(scratch = mode_of(event)->describe()) : "";
    case cache: return event.has(Event::kHasDiskRead) ? Text(event.disk_read_bytes != 0 ? "miss" : "hit") : "";
    case latency: return outcome_of(event).timed ? number(latency_class(event.duration_ns)) : "";
    case size: return event.has(Event::kHasSize) ? number(size_class(event.size)) : "";
    case request_size: return is_request(event) ? number(request_kind(event).size) : "";
    case direct: return is_request(event) ? flag(request_kind(event).direct) : "";
    case async: return is_request(event) ? flag(request_kind(event).async) : "";
    case process: return event.thread->process_name;
    case pid: return number(event.thread->pid);
    case title: return event.thread->title;
    case thread: return event.thread->name;
    case tid: return number(event.thread->tid);
    case container: return event.thread->container_id;
    case path: return file_name(event.file);
    case tag: return event.file->tag != 0 ? Text(scratch = fmt::format("{:016x}", event.file->tag)) : "";
    case type: return name_of(event.file->type);
    case filesystem: return event.file->filesystem;
    case offset: break;
  }
  return {};
}

// It is asked for each event, so it hashes nothing that it can pack.
uint64_t kind_key(const Event& event) {
  constexpr uint32_t kFlags = Event::kHasDuration | Event::kHasResult | Event::kHasSize | Event::kHasOffset |
                              Event::kHasDiskRead | Event::kUnfinished | Event::kNotRun | Event::kMoreCompletions |
                              Event::kWriteFault;
  uint64_t key = uint64_t{event.call->id} << 16 | (event.flags & kFlags);
  key = key << 12 | (has_error(event) ? static_cast<uint64_t>(-event.ret) : 0);
  key = key << 6 | static_cast<uint64_t>(std::countr_zero(latency_class(event.duration_ns)));
  key = key << 6 | static_cast<uint64_t>(std::countr_zero(size_class(event.size)));
  key = key << 2 | uint64_t{event.ret < 0} << 1 | uint64_t{event.disk_read_bytes != 0};
  if (event.call->source != Source::io_uring) return key;
  const RequestKind request = request_kind(event);
  const Argument* mode = mode_of(event);
  key = key << 3 | uint64_t{request.direct} << 2 | uint64_t{request.async} << 1 | uint64_t{mode != nullptr};
  return mix(mix(~key) + (mode != nullptr ? mode->number : 0));
}

uint64_t latency_class(uint64_t duration_ns) {
  return uint64_t{1} << std::clamp(static_cast<int>(std::bit_width(duration_ns)), 8, 37);
}

uint64_t size_class(uint64_t bytes) { return std::bit_ceil(std::clamp<uint64_t>(bytes, 512, 2 * kGiB)); }
uint64_t request_size_class(uint64_t bytes) { return std::clamp(size_class(bytes), 4 * kKiB, 32 * kMiB); }

bool is_request(const Event& event) {
  return event.call->source == Source::io_uring && !event.has(Event::kMoreCompletions) &&
         event.call->name != "cq_overflow";
}

RequestKind request_kind(const Event& request) {
  const Argument* flags = request.find(Arg::request_flags);
  return {.call_id = request.call->id,
          .size = request.has(Event::kHasSize) ? request_size_class(request.size) : 0,
          .direct = request.find(Arg::direct) != nullptr,
          .async = flags != nullptr && (flags->number & kAsyncFlag) != 0};
}

}  // namespace dio::stats
