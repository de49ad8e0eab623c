// The first and last block of a trace, which hold its TraceInfo as keys and values.
#pragma once

#include <array>
#include <utility>

#include "dio/trace.h"
#include "store/format.h"

namespace dio::store {

// The most bytes of a command line that a trace keeps. It bounds the room that the writer saves for the last block.
inline constexpr size_t kMaxCommandBytes = 16384;

// The members that are text, but for the id, which is in each block's header. A backend's catalog has these keys too.
inline constexpr auto kTextKeys = std::to_array<std::pair<std::string_view, std::string TraceInfo::*>>({
    {"name", &TraceInfo::name},
    {"host", &TraceInfo::host},
    {"kernel", &TraceInfo::kernel},
    {"architecture", &TraceInfo::architecture},
    {"tracer_version", &TraceInfo::tracer_version},
    {"targets", &TraceInfo::targets},
    {"filter", &TraceInfo::filter},
    {"stop_reason", &TraceInfo::stop_reason},
    {"trigger", &TraceInfo::trigger},
});

SealedBlock encode_info(const TraceInfo& info, BlockKind kind);
// Nothing if the block is malformed. Keys that this version does not know are passed over.
std::optional<TraceInfo> decode_info(const SealedBlock& block);

// A new random value for TraceInfo::id.
std::string make_trace_id();
std::optional<TraceId> parse_trace_id(std::string_view hex);

}  // namespace dio::store
