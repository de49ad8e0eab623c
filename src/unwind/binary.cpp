#include "unwind/binary.h"

#include <elfutils/libdwelf.h>

#include "base/text.h"
#include "unwind/symbols.h"

namespace dio::unwind {
namespace {

std::shared_ptr<Dwarf> read_dwarf(const ElfFile& file) {
  return {dwarf_begin_elf(file.get(), DWARF_C_READ, nullptr), dwarf_end};
}

}  // namespace

Binary::Binary(ElfFile elf, Hooks hooks)
    : hooks_(std::move(hooks)), elf_(std::move(elf)), go_(GoTables::find(elf_)), call_frames_(elf_, [this] {
        return debug_file().has_section(".debug_frame") ? dwarf_getcfi(dwarf()) : nullptr;
      }) {}

std::optional<ElfFile> Binary::open_debug_file(const std::string& build_id, const std::string& name) const {
  std::optional<ElfFile> file = ElfFile::open(hooks_.open_debug_file(build_id, name));
  if (file && file->build_id() != build_id) file.reset();
  return file;
}

const ElfFile& Binary::debug_file() {
  if (!std::exchange(looked_for_debug_file_, true) && !elf_.has_section(".debug_info"))
    debug_file_ = open_debug_file(elf_.build_id(), elf_.debug_link());
  return debug_file_ ? *debug_file_ : elf_;
}

Dwarf* Binary::dwarf() {
  if (dwarf_) return dwarf_->get();
  Dwarf* own = dwarf_.emplace(read_dwarf(debug_file())).get();
  const char* name = nullptr;
  const void* id = nullptr;
  const ssize_t id_size = own != nullptr ? dwelf_dwarf_gnu_debugaltlink(own, &name, &id) : 0;
  if (id_size > 0)
    shared_file_ = open_debug_file(to_hex({static_cast<const char*>(id), static_cast<size_t>(id_size)}), name);
  if (shared_file_) shared_dwarf_ = read_dwarf(*shared_file_);
  if (shared_dwarf_) dwarf_setalt(own, shared_dwarf_.get());
  return own;
}

Step Binary::step(uint64_t address, const StackCopy& stack, Registers& registers) {
  if (go_ || !call_frames_.knows(address)) hooks_.before_parsing();
  const Step result = go_ ? go_->step(address, stack, registers) : Step::unknown;
  return result != Step::unknown ? result : call_frames_.step(address, stack, registers);
}

SourceFrames Binary::locate(uint64_t address, bool with_lines) {
  hooks_.before_parsing();
  SourceFrames frames = go_ ? go_->locate(address) : SourceFrames();
  if (!frames.empty()) return frames;
  if (with_lines && !lines_) lines_.emplace(dwarf());
  if (with_lines) frames = lines_->locate(address);
  if (frames.empty()) frames.emplace_back();
  // DWARF has only the last part of the name of a function that is not exported.
  std::string symbol = Symbols(debug_file()).function_at(address);
  if (symbol.empty()) symbol = Symbols(elf_).function_at(address);
  if (!symbol.empty()) frames.back().function = std::move(symbol);
  return frames;
}

bool Binary::runs_python(uint64_t address) {
  const auto [known, fresh] = runs_python_.try_emplace(address);
  if (fresh) hooks_.before_parsing();
  if (fresh) known->second = Symbols(elf_).function_at(address) == "_PyEval_EvalFrameDefault";
  return known->second;
}

}  // namespace dio::unwind
