// The functions of an ELF symbol table.
#pragma once

#include "unwind/elf_file.h"

namespace dio::unwind {

// A C++ or Rust name as its source has it, without parameters or a compiler's suffix. Any other stays as it is.
std::string demangle(std::string_view name);

class Symbols {
 public:
  // From .symtab, or else .dynsym. They point into `elf`.
  explicit Symbols(const ElfFile& elf);

  // Empty if no function holds the address, as where a stripped binary does not export it.
  std::string function_at(uint64_t address) const;

 private:
  Elf* elf_;
  size_t names_ = 0;
  std::span<const Elf64_Sym> table_;
};

}  // namespace dio::unwind
