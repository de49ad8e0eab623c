// The tables that Go's runtime uses for its own tracebacks, from Go 1.18 on. A stripped program still has them, and
// none has .eh_frame. Their layout is in runtime/symtab.go.
#pragma once

#include "unwind/elf_file.h"
#include "unwind/registers.h"
#include "unwind/source_frame.h"

namespace dio::unwind {

class GoTables {
 public:
  // They point into `elf`.
  static std::optional<GoTables> find(const ElfFile& elf);

  Step step(uint64_t address, const StackCopy& stack, Registers& registers) const;
  SourceFrames locate(uint64_t address) const;

 private:
  struct Function;

  void find_module_data(const ElfFile& elf, uint64_t header_address);
  std::optional<Function> function_at(uint64_t address) const;
  int64_t value_at(uint32_t table, uint64_t into_function) const;

  bool has_start_lines_ = false;  // Go 1.20
  uint64_t instruction_bytes_ = 1;
  uint64_t function_count_ = 0;
  uint64_t text_ = 0;
  std::string_view names_;
  std::string_view units_;
  std::string_view files_;
  std::string_view values_;
  std::string_view functions_;
  std::string_view function_data_;
};

}  // namespace dio::unwind
