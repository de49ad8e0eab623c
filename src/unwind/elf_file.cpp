#include "unwind/elf_file.h"

#include <elfutils/libdwelf.h>

#include "base/text.h"

namespace dio::unwind {

std::optional<ElfFile> ElfFile::open(Fd file) {
  elf_version(EV_CURRENT);
  ElfFile opened;
  opened.elf_.reset(elf_begin(file.get(), ELF_C_READ_MMAP, nullptr), elf_end);
  opened.file_ = std::move(file);
  size_t count = 0;
  if (gelf_getclass(opened.get()) != ELFCLASS64 || elf_getphdrnum(opened.get(), &count) != 0) return std::nullopt;
  GElf_Phdr segment;
  for (int index = 0; static_cast<size_t>(index) < count && gelf_getphdr(opened.get(), index, &segment) != nullptr;
       ++index) {
    if (segment.p_type == PT_LOAD) opened.segments_.push_back(segment);
  }
  return opened;
}

Elf_Scn* ElfFile::section(std::string_view name, GElf_Shdr& header) const {
  size_t names = 0;
  if (elf_getshdrstrndx(get(), &names) != 0) return nullptr;
  for (Elf_Scn* each = nullptr; (each = elf_nextscn(get(), each)) != nullptr;) {
    const char* found = gelf_getshdr(each, &header) != nullptr ? elf_strptr(get(), names, header.sh_name) : nullptr;
    if (found != nullptr && found == name && header.sh_type != SHT_NOBITS) return each;
  }
  return nullptr;
}

bool ElfFile::has_section(std::string_view name) const {
  GElf_Shdr header;
  return section(name, header) != nullptr;
}

std::optional<uint64_t> ElfFile::address_of(uint64_t offset) const {
  for (const GElf_Phdr& segment : segments_) {
    if (offset - segment.p_offset < segment.p_filesz) return segment.p_vaddr + (offset - segment.p_offset);
  }
  return std::nullopt;
}

std::string_view ElfFile::bytes_at(uint64_t address) const {
  size_t size = 0;
  const char* start = elf_rawfile(get(), &size);
  for (const GElf_Phdr& segment : segments_) {
    const uint64_t into = address - segment.p_vaddr;
    if (start != nullptr && into < segment.p_filesz && segment.p_offset + into < size)
      return std::string_view(start, size).substr(segment.p_offset + into, segment.p_filesz - into);
  }
  return {};
}

std::string ElfFile::build_id() const {
  const void* bytes = nullptr;
  const ssize_t size = dwelf_elf_gnu_build_id(get(), &bytes);
  return size > 0 ? to_hex({static_cast<const char*>(bytes), static_cast<size_t>(size)}) : "";
}

std::string ElfFile::debug_link() const {
  GElf_Word checksum = 0;
  const char* name = dwelf_elf_gnu_debuglink(get(), &checksum);
  return name != nullptr ? name : "";
}

}  // namespace dio::unwind
