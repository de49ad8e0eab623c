// Files, lines and inlined functions from DWARF.
#pragma once

#include <elfutils/libdw.h>

#include <map>

#include "unwind/source_frame.h"

namespace dio::unwind {

class SourceLines {
 public:
  explicit SourceLines(Dwarf* dwarf);

  // None if no unit holds the address. The last frame's function may be empty.
  SourceFrames locate(uint64_t address);

 private:
  struct Range {
    uint64_t start;
    uint64_t end;
    Dwarf_Die die;
  };

  static void add_ranges(Dwarf_Die& die, std::vector<Range>& ranges);
  static void add_functions(Dwarf_Die& parent, std::vector<Range>& ranges, int depth);
  const std::vector<Range>& functions_of(Dwarf_Die& unit);

  std::vector<Range> units_;  // not from .debug_aranges, which clang leaves out
  std::map<Dwarf_Off, std::vector<Range>> functions_;
};

}  // namespace dio::unwind
