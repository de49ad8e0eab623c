#include "store/info_block.h"

#include <random>

#include "base/text.h"
#include "base/units.h"
#include "store/bytes.h"
#include "store/compression.h"

namespace dio::store {

SealedBlock encode_info(const TraceInfo& info, BlockKind kind) {
  ByteWriter out;
  const auto put = [&](std::string_view key, std::string_view value) {
    out.text(key);
    out.text(value.substr(0, kMaxCommandBytes));
  };
  for (const auto& [key, member] : kTextKeys) put(key, info.*member);
  size_t room = kMaxCommandBytes;
  for (const std::string& word : info.command) {
    const bool fits = word.size() < room;
    put("command", fits ? word : "...");
    if (!fits) break;
    room -= word.size() + 1;
  }
  put("start_ns", std::to_string(info.start_ns));
  put("end_ns", std::to_string(info.end_ns));
  put("ring_bytes", std::to_string(info.ring_bytes));
  if (info.trigger_event != 0) put("trigger_event", std::to_string(info.trigger_event));
  if (info.exit_status) put("exit_status", std::to_string(*info.exit_status));

  SealedBlock block;
  block.header.kind = kind;
  Compressor().compress(std::array{out.view()}, block);
  return block;
}

std::optional<TraceInfo> decode_info(const SealedBlock& block) {
  std::string raw;
  if (!Decompressor().decompress(block, raw)) return std::nullopt;
  TraceInfo info;
  info.id = to_hex(bytes_of(block.header.trace_id));
  ByteReader in(raw);
  while (!in.done()) {
    const std::string_view key = in.text();
    const std::string_view value = in.text();
    for (const auto& [text_key, member] : kTextKeys) {
      if (key == text_key) info.*member = value;
    }
    if (key == "command" && info.command.size() <= kMaxCommandBytes) info.command.emplace_back(value);
    if (key == "start_ns") info.start_ns = parse_integer<int64_t>(value).value_or(0);
    if (key == "end_ns") info.end_ns = parse_integer<int64_t>(value).value_or(0);
    if (key == "ring_bytes") info.ring_bytes = parse_integer<uint64_t>(value).value_or(0);
    if (key == "trigger_event") info.trigger_event = parse_integer<uint64_t>(value).value_or(0);
    if (key == "exit_status") info.exit_status = parse_integer<int>(value);
  }
  if (!in.ok()) return std::nullopt;
  return info;
}

std::string make_trace_id() {
  std::random_device random;
  TraceId id;
  for (char& byte : id) byte = static_cast<char>(random());
  return to_hex(bytes_of(id));
}

std::optional<TraceId> parse_trace_id(std::string_view hex) {
  TraceId id;
  if (hex.size() != 2 * id.size()) return std::nullopt;
  for (size_t index = 0; index < id.size(); ++index) {
    const auto byte = parse_integer<uint8_t>(hex.substr(2 * index, 2), 16);
    if (!byte) return std::nullopt;
    id[index] = static_cast<char>(*byte);
  }
  return id;
}

}  // namespace dio::store
