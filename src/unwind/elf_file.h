// An ELF file, which may be malformed.
#pragma once

#include <gelf.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/fd.h"

namespace dio::unwind {

class ElfFile {
 public:
  // Nothing unless it is a 64-bit ELF file.
  static std::optional<ElfFile> open(Fd file);

  Elf* get() const { return elf_.get(); }

  // Null if there is none with content.
  Elf_Scn* section(std::string_view name, GElf_Shdr& header) const;
  bool has_section(std::string_view name) const;

  // The address at which the code at this offset of the file is linked.
  std::optional<uint64_t> address_of(uint64_t offset) const;
  // The file's bytes from an address to the end of its segment.
  std::string_view bytes_at(uint64_t address) const;
  std::span<const GElf_Phdr> segments() const { return segments_; }  // those that are loaded

  std::string build_id() const;  // in hexadecimal
  std::string debug_link() const;

 private:
  Fd file_;
  std::shared_ptr<Elf> elf_;
  std::vector<GElf_Phdr> segments_;
};

}  // namespace dio::unwind
