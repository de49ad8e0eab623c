// The fixed parts of a trace file and its limits. docs/trace-format.md describes the whole.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

#include "dio/trace.h"

namespace dio::store {

static_assert(std::endian::native == std::endian::little, "headers are stored as they lie in memory");

inline constexpr uint32_t kFormatVersion = 2;
inline constexpr std::string_view kFileMagic{"\211DIO\r\n\032\n", 8};
inline constexpr std::string_view kSyncMarker{"\211DIOBLK\n", 8};

// A reader refuses blocks beyond these, which bounds its memory whatever a file claims.
inline constexpr uint32_t kMaxBlockEvents = 65536;
inline constexpr uint32_t kMaxBlockBytes = 8U << 20;  // before compression, and after
inline constexpr uint32_t kMaxEventArguments = 40;
inline constexpr uint32_t kMaxBlockSamples = 4096;
inline constexpr uint32_t kMaxBlockFrames = 1U << 18;  // of all its distinct stacks together
inline constexpr size_t kMaxFrameNameBytes = 1024;
inline constexpr size_t kMaxLateNameBytes = 16U << 20;  // of a whole trace
// A reader cuts a longer name of a file or a thread, since analyses keep thousands of them. No recording has one.
inline constexpr size_t kMaxNameBytes = 16384;
inline constexpr size_t kMaxSkipped = 32;  // the kinds of unknown content that a reader names
inline constexpr std::string_view kForgedHint =
    "dio-trace did not write this file as it is; get it again from its source";

using TraceId = std::array<char, 16>;

struct FileHeader {
  std::array<char, 8> magic{};
  uint32_t version = kFormatVersion;
  uint32_t reserved = 0;
  TraceId trace_id{};
  uint64_t checksum = 0;  // of all before it
};

// A reader skips blocks of other kinds, so a later release can add records that are not events.
enum class BlockKind : uint16_t { start, events, in_flight, end, samples, late_names };

// Set on every block of a file whose newest blocks overwrite its oldest.
inline constexpr uint16_t kCircular = 1;
// Set on a block of events from format 2 on, whose columns have ids, and whose calls and arguments describe themselves.
inline constexpr uint16_t kSelfDescribing = 2;

struct BlockHeader {
  std::array<char, 8> sync{};
  TraceId trace_id{};
  BlockKind kind = BlockKind::events;
  uint16_t flags = 0;
  uint32_t events = 0;
  uint32_t stored_size = 0;  // of the payload that follows
  uint32_t raw_size = 0;
  uint64_t number = 0;  // the start block is 0
  uint64_t events_before = 0;
  int64_t first_ns = 0;
  int64_t last_ns = 0;
  int64_t clock_offset_ns = 0;  // stored times minus the kernel's monotonic clock
  Losses lost;                  // totals so far, so that any later block makes up for a missing one
  uint64_t payload_checksum = 0;
  uint64_t checksum = 0;  // of all before it

  uint64_t events_after() const { return events_before + (kind == BlockKind::events ? events : 0); }
  uint64_t size() const { return sizeof(BlockHeader) + stored_size; }
};
static_assert(sizeof(FileHeader) == 40 && sizeof(BlockHeader) == 224);

// A compressed block. The writer fills in the header's position in the trace.
struct SealedBlock {
  BlockHeader header;
  std::string payload;
};

// The columns of a block of events. The values are their ids: add at the end. A reader skips those that it does not
// know.
enum class ColumnId : uint8_t {
  calls,
  threads,
  files,
  texts,
  call,
  flags,
  thread,
  file,
  file2,
  fd,
  cpu,
  time,
  duration,
  size,
  ret,
  offset,
  disk_read,
  arguments,
  sequence,
  containers,
  thread_containers,
};
inline constexpr size_t kColumns = static_cast<size_t>(ColumnId::thread_containers) + 1;

// Stored beside an event's own flags.
inline constexpr uint32_t kHasFile2 = 1U << 31;

uint64_t checksum(std::string_view bytes);

template <class Header>
std::string_view bytes_of(const Header& header) {
  return {reinterpret_cast<const char*>(&header), sizeof header};
}

template <class Header>
uint64_t header_checksum(const Header& header) {
  return checksum(bytes_of(header).substr(0, sizeof header - sizeof header.checksum));
}

}  // namespace dio::store
