#include "store/stack_section.h"

#include <zstd.h>

#include <cstring>

namespace dio::store {
namespace {

// It is followed by a zstd frame.
struct SectionHeader {
  uint32_t magic = ZSTD_MAGIC_SKIPPABLE_START;
  uint32_t size = 0;  // of all that follows
  uint32_t raw_size = 0;
};

bool read_frames(ByteReader& in, std::vector<Frame>& frames) {
  std::vector<std::string_view> texts;
  const uint64_t text_count = in.number();
  if (text_count > uint64_t{3} * kMaxBlockFrames) return false;
  while (texts.size() < text_count && in.ok()) texts.push_back(in.text().substr(0, kMaxFrameNameBytes));
  const uint64_t count = in.number();
  while (frames.size() < count && in.ok()) {
    if (frames.size() == kMaxBlockFrames) return false;
    Frame& frame = frames.emplace_back();
    for (std::string_view* text : {&frame.function, &frame.module, &frame.file}) {
      const uint64_t index = in.number();
      if (index >= texts.size()) return false;
      *text = texts[index];
    }
    frame.line = static_cast<uint32_t>(in.number());
    frame.late_name = static_cast<uint32_t>(in.number());
    frame.address = in.number();
  }
  return in.ok();
}

bool read_lists(ByteReader& in, std::span<const Frame> frames, size_t max_stacks, BlockStacks& into) {
  const uint64_t count = in.number();
  if (count > max_stacks) return false;
  // Never outgrown, so the spans stay valid.
  into.frames.reserve(std::min<size_t>(in.left(), kMaxBlockFrames));
  while (into.stacks.size() < count) {
    const uint64_t head = in.number();
    const uint64_t depth = head >> 1;
    if (depth == 0 || depth > kMaxStackFrames || into.frames.size() + depth > into.frames.capacity()) return false;
    for (uint64_t level = 0; level < depth; ++level) {
      const uint64_t index = in.number();
      if (index >= frames.size()) return false;
      into.frames.push_back(frames[index]);
    }
    into.stacks.push_back({std::span(into.frames).last(depth), (head & 1) != 0});
  }
  return true;
}

}  // namespace

uint32_t StackWriter::intern(const Frame& frame) {
  for (const std::string_view text : {frame.function, frame.module, frame.file}) {
    texts_.entry().text(text.substr(0, kMaxFrameNameBytes));
    frames_.entry().number(texts_.finish_entry());
  }
  for (const uint64_t number : {uint64_t{frame.line}, uint64_t{frame.late_name}, frame.address})
    frames_.entry().number(number);
  return frames_.finish_entry();
}

uint32_t StackWriter::intern(const Stack& stack) {
  const size_t depth = std::min<size_t>(stack.frames.size(), kMaxStackFrames);
  if (depth == 0 || frame_count_ + depth > kMaxBlockFrames || bytes() > max_bytes_) return 0;
  stacks_.entry().number(depth << 1 | (stack.truncated || depth < stack.frames.size() ? 1 : 0));
  for (const Frame& frame : stack.frames.first(depth)) stacks_.entry().number(intern(frame));
  const uint32_t known = stacks_.size();
  const uint32_t index = stacks_.finish_entry();
  if (index == known) frame_count_ += depth;
  return index + 1;
}

void StackWriter::add(uint32_t event, uint32_t weight, uint32_t stack) {
  for (const uint32_t number : {event - next_event_, weight, stack}) events_.number(number);
  next_event_ = event + 1;
}

void StackWriter::append_to(SealedBlock& block, Compressor& compressor) {
  if (events_.size() == 0) return;
  ByteWriter raw;
  for (Dictionary* dictionary : {&texts_, &frames_, &stacks_}) {
    raw.number(dictionary->size());
    raw.raw(dictionary->bytes());
    dictionary->clear();
  }
  append_stack_section(std::array{raw.view(), events_.view()}, compressor, block);
  events_.cut_to(0);
  frame_count_ = next_event_ = 0;
}

void append_stack_section(std::span<const std::string_view> pieces, Compressor& compressor, SealedBlock& block) {
  SealedBlock section;
  compressor.compress(pieces, section);
  const SectionHeader header{.size = section.header.stored_size + static_cast<uint32_t>(sizeof header.raw_size),
                             .raw_size = section.header.raw_size};
  block.payload.append(bytes_of(header)).append(section.payload);
  block.header.stored_size = static_cast<uint32_t>(block.payload.size());
  block.header.payload_checksum = checksum(block.payload);
}

std::optional<SealedBlock> find_stack_section(const SealedBlock& block) {
  std::string_view rest = block.payload;
  rest.remove_prefix(std::min(ZSTD_findFrameCompressedSize(rest.data(), rest.size()), rest.size()));
  SectionHeader header;
  if (rest.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, rest.data(), sizeof header);
  if (header.magic != ZSTD_MAGIC_SKIPPABLE_START) return std::nullopt;
  return SealedBlock{{.raw_size = header.raw_size},
                     std::string(rest.substr(sizeof header, header.size - sizeof header.raw_size))};
}

bool read_stacks(const SealedBlock& block, Decompressor& decompressor, std::span<Event> events, BlockStacks& into) {
  into.frames.clear();
  into.stacks.clear();
  const std::optional<SealedBlock> section = find_stack_section(block);
  if (!section) return true;
  if (!decompressor.decompress(*section, into.raw)) return false;
  ByteReader in(into.raw);
  std::vector<Frame> frames;
  if (!read_frames(in, frames) || !read_lists(in, frames, events.size(), into)) return false;
  while (!in.done()) {
    const uint64_t skipped = in.number();
    const uint64_t weight = in.number();
    const uint64_t stack = in.number();
    if (skipped >= events.size() || weight == 0 || weight > UINT32_MAX || stack > into.stacks.size()) return false;
    events[skipped].stack_weight = static_cast<uint32_t>(weight);
    events[skipped].stack = stack != 0 ? &into.stacks[stack - 1] : nullptr;
    events = events.subspan(skipped + 1);
  }
  return in.ok();
}

}  // namespace dio::store
