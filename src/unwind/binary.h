// An executable or a library, with all that unwinding and naming take. Each part is read when it is first needed.
#pragma once

#include "unwind/call_frames.h"
#include "unwind/go_tables.h"
#include "unwind/source_lines.h"

namespace dio::unwind {

class Binary {
 public:
  struct Hooks {
    // A separate file of debug information, by either of these. It may give none, or the wrong one.
    std::function<Fd(const std::string& build_id, const std::string& name)> open_debug_file;
    std::function<void()> before_parsing;
  };

  Binary(ElfFile elf, Hooks hooks);
  Binary(const Binary&) = delete;

  std::optional<uint64_t> address_of(uint64_t offset) const { return elf_.address_of(offset); }
  Step step(uint64_t address, const StackCopy& stack, Registers& registers);
  // At least one, which may be empty.
  SourceFrames locate(uint64_t address, bool with_lines);
  // Whether the address is in CPython's function for running a frame.
  bool runs_python(uint64_t address);

 private:
  std::optional<ElfFile> open_debug_file(const std::string& build_id, const std::string& name) const;
  const ElfFile& debug_file();  // or the binary itself
  Dwarf* dwarf();               // may be null

  Hooks hooks_;
  ElfFile elf_;
  std::optional<GoTables> go_;
  bool looked_for_debug_file_ = false;
  std::optional<ElfFile> debug_file_;
  std::optional<ElfFile> shared_file_;  // what dwz moved out of the debug file
  std::shared_ptr<Dwarf> shared_dwarf_;
  std::optional<std::shared_ptr<Dwarf>> dwarf_;
  std::optional<SourceLines> lines_;
  CallFrames call_frames_;
  HashMap<uint64_t, bool> runs_python_;
};

}  // namespace dio::unwind
