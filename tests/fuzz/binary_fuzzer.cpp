// Go's tables, the one part of a binary that the unwinder parses without libdw.
#include <elf.h>
#include <fcntl.h>

#include "fuzzer.h"
#include "unwind/go_tables.h"

namespace dio::fuzz {
namespace {

template <class T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// An ELF file with one writable segment, which is the input. Its two sections both start there.
std::string wrap(std::string_view tables) {
  constexpr std::string_view kNames{"\0.gopclntab\0.text\0", 18};
  struct Head {
    Elf64_Ehdr file;
    Elf64_Phdr segment;
    std::array<Elf64_Shdr, 4> sections;
  };
  const Head head{.file = {.e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                           .e_version = EV_CURRENT,
                           .e_phoff = offsetof(Head, segment),
                           .e_shoff = offsetof(Head, sections),
                           .e_phnum = 1,
                           .e_shnum = 4,
                           .e_shstrndx = 3},
                  .segment = {.p_type = PT_LOAD,
                              .p_flags = PF_W,
                              .p_offset = sizeof(Head) + kNames.size(),
                              .p_filesz = tables.size()},
                  .sections = {{{},
                                {.sh_name = 1, .sh_type = SHT_PROGBITS},
                                {.sh_name = 12, .sh_type = SHT_PROGBITS},
                                {.sh_type = SHT_STRTAB, .sh_offset = sizeof(Head), .sh_size = kNames.size()}}}};
  return bytes_of(head).append(kNames).append(tables);
}

std::optional<unwind::ElfFile> open_wrapped(const MemoryFile& file) {
  return unwind::ElfFile::open(Fd(open(file.path().c_str(), O_RDONLY)));
}

}  // namespace

// A header, a name, a table of values, the list of functions, and one function.
std::vector<std::string> seeds() {
  const std::string seed =
      bytes_of(std::array<uint64_t, 9>{0x08010000fffffff1, 1, 1, 1, 72, 72, 72, 80, 88}) +
      std::string("main.f\0\0\0\x12\x40\0\0\0\0\0", 16) +
      bytes_of(std::array<uint32_t, 22>{0, 16, 64, 0, 0, 0, 0, 0, 1, 1, 1, 3, 0, 0, 0x04000000, 0, 0, 1});
  const MemoryFile file(wrap(seed));
  const auto elf = open_wrapped(file);
  const auto tables = elf ? unwind::GoTables::find(*elf) : std::nullopt;
  require(tables && tables->locate(5).at(0).function == "main.f", "the seed has a function");
  return {seed};
}

void try_input(std::string_view input) {
  const MemoryFile file(wrap(input));
  const auto elf = open_wrapped(file);
  const auto tables = elf ? unwind::GoTables::find(*elf) : std::nullopt;
  for (uint64_t address = 0; tables && address < 128; address += 5) {
    unwind::Registers registers{};
    tables->step(address, {0, input}, registers);
    require(tables->locate(address).size() <= unwind::kMaxInlinedFrames, "an address has few frames");
  }
}

}  // namespace dio::fuzz
