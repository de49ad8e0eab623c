#include "unwind/go_tables.h"

#include <algorithm>
#include <ranges>

#include "store/bytes.h"

namespace dio::unwind {
namespace {

constexpr uint32_t kMagicOf118 = 0xfffffff0;
constexpr uint32_t kMagicOf120 = 0xfffffff1;

struct Header {
  uint32_t magic;
  std::array<uint8_t, 2> padding;
  uint8_t instruction_bytes;
  uint8_t pointer_bytes;
  uint64_t function_count;
  uint64_t file_count;
  uint64_t unused;
  uint64_t names, units, files, values, functions;  // from the header's start
};

struct Entry {
  uint32_t start;  // from the start of the text
  uint32_t function;
};

// How a function's record starts.
struct Record {
  uint32_t start, name, argument_bytes, defer_return;
  uint32_t frame_sizes, files, lines;  // tables of values
  uint32_t table_count;
  uint32_t unit;
};

constexpr uint8_t kOutermost = 1;
constexpr uint8_t kSwitchesStacks = 2;
constexpr uint32_t kInlineIndexTable = 2;
constexpr uint32_t kInlineTreeData = 3;

std::string_view from(std::string_view bytes, uint64_t offset) { return bytes.substr(std::min(offset, bytes.size())); }

std::string text_at(std::string_view bytes, uint64_t offset) {
  bytes = from(bytes, offset);
  return std::string(bytes.substr(0, bytes.find('\0')));
}

}  // namespace

struct GoTables::Function {
  Record record;
  uint64_t into = 0;  // how far into it the address is
  uint8_t flags = 0;
  uint32_t inline_indexes = 0;
  std::string_view inline_tree;
};

std::optional<GoTables> GoTables::find(const ElfFile& elf) {
  GElf_Shdr section;
  GElf_Shdr text;
  if ((elf.section(".gopclntab", section) == nullptr && elf.section(".data.rel.ro.gopclntab", section) == nullptr) ||
      elf.section(".text", text) == nullptr) {
    return std::nullopt;
  }
  const std::string_view bytes = elf.bytes_at(section.sh_addr);
  const auto header = load<Header>(bytes, 0);
  if (header.magic != kMagicOf118 && header.magic != kMagicOf120) return std::nullopt;
  GoTables tables;
  tables.has_start_lines_ = header.magic == kMagicOf120;
  tables.instruction_bytes_ = header.instruction_bytes;
  tables.names_ = from(bytes, header.names);
  tables.units_ = from(bytes, header.units);
  tables.files_ = from(bytes, header.files);
  tables.values_ = from(bytes, header.values);
  tables.functions_ = from(bytes, header.functions);
  tables.function_count_ = std::min(header.function_count, tables.functions_.size() / sizeof(Entry));
  tables.text_ = text.sh_addr;
  tables.find_module_data(elf, section.sh_addr);
  return tables;
}

// Only the runtime's moduledata says where Go's text starts among C's, and where the trees of inlined calls are. It
// begins with pointers to the header and to the names.
void GoTables::find_module_data(const ElfFile& elf, uint64_t header_address) {
  const std::array start{header_address, header_address + load<Header>(elf.bytes_at(header_address), 0).names};
  for (const GElf_Phdr& segment : elf.segments()) {
    const std::string_view bytes = (segment.p_flags & PF_W) != 0 ? elf.bytes_at(segment.p_vaddr) : "";
    const size_t at = bytes.find(std::string_view(reinterpret_cast<const char*>(&start), sizeof start));
    if (at == std::string_view::npos) continue;
    const auto word = [&](uint64_t index) { return load<uint64_t>(bytes, at + index * kWordBytes); };
    text_ = word(22);
    function_data_ = elf.bytes_at(word(has_start_lines_ ? 40 : 38));
    return;
  }
}

std::optional<GoTables::Function> GoTables::function_at(uint64_t address) const {
  const auto entry = [&](uint64_t index) { return load<Entry>(functions_, index * sizeof(Entry)); };
  // An entry after the last gives the end.
  const auto indexes = std::views::iota(uint32_t{0}, static_cast<uint32_t>(function_count_ + 1));
  const auto after =
      std::ranges::partition_point(indexes, [&](uint32_t index) { return entry(index).start <= address - text_; });
  if (after == indexes.begin() || after == indexes.end()) return std::nullopt;
  const std::string_view bytes = from(functions_, entry(*after - 1).function);
  Function function{load<Record>(bytes, 0)};
  function.into = address - text_ - function.record.start;
  // Four bytes follow: an id, flags, padding and a count of data. Then come the offsets of its tables and of its data.
  const uint64_t tail = sizeof(Record) + (has_start_lines_ ? 4 : 0);
  const auto offset = [&](uint64_t index) { return load<uint32_t>(bytes, tail + 4 + 4 * index); };
  function.flags = load<uint8_t>(bytes, tail + 1);
  if (function.record.table_count > kInlineIndexTable && load<uint8_t>(bytes, tail + 3) > kInlineTreeData) {
    function.inline_indexes = offset(kInlineIndexTable);
    function.inline_tree = from(function_data_, offset(function.record.table_count + uint64_t{kInlineTreeData}));
  }
  return function;
}

// A table is pairs of a change in the value and the instructions that it holds for. -1 if it has none.
int64_t GoTables::value_at(uint32_t table, uint64_t into_function) const {
  store::ByteReader pairs(from(values_, table));
  auto value = static_cast<uint64_t>(-1);
  for (uint64_t end = 0; table != 0 && pairs.ok();) {
    const uint64_t change = pairs.number();
    if (change == 0 && end != 0) break;
    value += store::unzigzag(change);
    end += pairs.number() * instruction_bytes_;
    if (into_function < end) return static_cast<int64_t>(value);
  }
  return -1;
}

Step GoTables::step(uint64_t address, const StackCopy& stack, Registers& registers) const {
  const auto function = function_at(address);
  if (!function) return Step::unknown;
  if ((function->flags & kOutermost) != 0) return Step::outermost;
  const int64_t frame_bytes = value_at(function->record.frame_sizes, function->into);
  if ((function->flags & kSwitchesStacks) != 0 || frame_bytes < 0) return Step::failed;
  const uint64_t frame_end = registers[kStackPointer] + static_cast<uint64_t>(frame_bytes);
  if constexpr (!kHasLinkRegister) return return_through(frame_end, stack, registers);
  // A function that has a frame saves the link register at its bottom.
  const auto link = frame_bytes == 0 ? registers[kLinkRegister] : stack.word(registers[kStackPointer]);
  if (!link) return Step::failed;
  registers[kProgramCounter] = *link;
  registers[kStackPointer] = frame_end;
  return Step::caller;
}

SourceFrames GoTables::locate(uint64_t address) const {
  SourceFrames frames;
  const auto function = function_at(address);
  for (uint64_t into = function ? function->into : 0; function;) {
    const Record& record = function->record;
    SourceFrame& frame = frames.emplace_back();
    if (const int64_t file = value_at(record.files, into); file >= 0)
      frame.file = text_at(files_, load<uint32_t>(units_, 4 * (record.unit + static_cast<uint64_t>(file))));
    frame.line = static_cast<uint64_t>(std::max<int64_t>(value_at(record.lines, into), 0));
    const int64_t index = function->inline_tree.empty() ? -1 : value_at(function->inline_indexes, into);
    if (index < 0 || frames.size() == kMaxInlinedFrames) {
      frame.function = text_at(names_, record.name);
      break;
    }
    // An inlined call has its name, and then an instruction whose position is that of the call.
    const uint64_t name =
        has_start_lines_ ? 16 * static_cast<uint64_t>(index) + 4 : 20 * static_cast<uint64_t>(index) + 12;
    frame.function = text_at(names_, load<uint32_t>(function->inline_tree, name));
    into = load<uint32_t>(function->inline_tree, name + 4);
  }
  return frames;
}

}  // namespace dio::unwind
