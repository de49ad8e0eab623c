// Steps from a frame to its caller's by a binary's .eh_frame or .debug_frame.
//
// libdw parses them and gives the rules for an address. Its own unwinder is not used, because that keeps its tables for
// each process, and these are shared by all that map the binary.
#pragma once

#include <elfutils/libdw.h>

#include <functional>

#include "base/hash_map.h"
#include "unwind/elf_file.h"
#include "unwind/registers.h"

namespace dio::unwind {

class CallFrames {
 public:
  // `debug_frame` is asked only for an address that .eh_frame lacks, and may give null.
  CallFrames(const ElfFile& elf, std::function<Dwarf_CFI*()> debug_frame);

  bool knows(uint64_t address) const { return rules_.contains(address); }
  Step step(uint64_t address, const StackCopy& stack, Registers& registers);

 private:
  using Expression = std::vector<Dwarf_Op>;
  struct Rules {
    Step result = Step::unknown;
    Expression frame_address;
    std::vector<std::pair<size_t, Expression>> saved;  // by register
  };

  Rules read_rules(uint64_t address);

  std::shared_ptr<Dwarf_CFI> eh_frame_;
  std::function<Dwarf_CFI*()> debug_frame_;
  HashMap<uint64_t, Rules> rules_;
};

}  // namespace dio::unwind
