#include "unwind/symbols.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include <tuple>

namespace dio::unwind {

std::string demangle(std::string_view name) {
  std::string plain(name.substr(0, name.find('@')));
  // Rust's older names are also valid C++ names.
  char* made = rust_demangle(plain.c_str(), 0);
  if (made == nullptr) made = cplus_demangle_v3(plain.c_str(), 0);
  const std::unique_ptr<char, void (*)(void*)> owner(made, free);
  if (made != nullptr) return made;
  for (const std::string_view suffix : {".cold", ".constprop.", ".isra.", ".llvm.", ".lto_priv.", ".part."})
    plain.resize(std::min(plain.size(), plain.find(suffix)));
  return plain;
}

Symbols::Symbols(const ElfFile& elf) : elf_(elf.get()) {
  GElf_Shdr header;
  Elf_Scn* section = elf.section(".symtab", header);
  if (section == nullptr) section = elf.section(".dynsym", header);
  const Elf_Data* data = elf_getdata(section, nullptr);
  if (data == nullptr || data->d_type != ELF_T_SYM || data->d_buf == nullptr) return;
  names_ = header.sh_link;
  table_ = {static_cast<const Elf64_Sym*>(data->d_buf), data->d_size / sizeof(Elf64_Sym)};
}

// A program makes its calls from few places, so scanning for each costs less than sorting the table.
std::string Symbols::function_at(uint64_t address) const {
  // Of aliases, the one that a programmer would write.
  const auto rank = [](std::string_view name) {
    return std::tuple(name.empty(), name.find_first_not_of('_'), std::min(name.size(), name.find('@')));
  };
  std::string_view best;
  for (const Elf64_Sym& symbol : table_) {
    if (address - symbol.st_value >= symbol.st_size || ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
    const char* name = elf_strptr(elf_, names_, symbol.st_name);
    if (name != nullptr && rank(name) < rank(best)) best = name;
  }
  return demangle(best);
}

}  // namespace dio::unwind
