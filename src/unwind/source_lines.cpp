#include "unwind/source_lines.h"

#include <dwarf.h>

#include "model/paths.h"
#include "unwind/ranges.h"
#include "unwind/symbols.h"

namespace dio::unwind {
namespace {

constexpr int kMaxNesting = 64;

template <class Visit>
void each_child(Dwarf_Die& parent, Visit visit) {
  Dwarf_Die child;
  for (int status = dwarf_child(&parent, &child); status == 0 && visit(child);)
    status = dwarf_siblingof(&child, &child);
}

std::string text_of(Dwarf_Die& die, unsigned attribute) {
  Dwarf_Attribute found;
  const char* text = dwarf_formstring(dwarf_attr_integrate(&die, attribute, &found));
  return text != nullptr ? text : "";
}

uint64_t number_of(Dwarf_Die& die, unsigned attribute) {
  Dwarf_Attribute found;
  Dwarf_Word number = 0;
  dwarf_formudata(dwarf_attr(&die, attribute, &found), &number);
  return number;
}

std::string function_of(Dwarf_Die& die) {
  const std::string mangled = text_of(die, DW_AT_linkage_name);
  return mangled.empty() ? text_of(die, DW_AT_name) : demangle(mangled);
}

std::string path_in(Dwarf_Die& unit, const char* file) {
  std::string path = file != nullptr ? file : "";
  const std::string directory = text_of(unit, DW_AT_comp_dir);
  if (!path.empty() && directory.starts_with('/')) join_path(path, directory, file);
  return path;
}

// The inlined calls that hold the address, outermost first.
std::vector<Dwarf_Die> inlined_at(Dwarf_Die scope, uint64_t address) {
  std::vector<Dwarf_Die> calls;
  bool found = true;
  for (int depth = 0; found && depth < kMaxNesting && calls.size() + 1 < kMaxInlinedFrames; ++depth) {
    found = false;
    each_child(scope, [&](Dwarf_Die& child) {
      found = dwarf_haspc(&child, address) > 0;
      if (found) scope = child;
      return !found;
    });
    if (found && dwarf_tag(&scope) == DW_TAG_inlined_subroutine) calls.push_back(scope);
  }
  return calls;
}

}  // namespace

// The linker gives the address 0 to code that it dropped.
void SourceLines::add_ranges(Dwarf_Die& die, std::vector<Range>& ranges) {
  Dwarf_Addr base = 0;
  Range range{.die = die};
  for (ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &range.start, &range.end)) > 0;) {
    if (range.start != 0 && range.start < range.end) ranges.push_back(range);
  }
}

// Functions also lie in namespaces, and lambdas in classes inside other functions.
void SourceLines::add_functions(Dwarf_Die& parent, std::vector<Range>& ranges, int depth) {
  each_child(parent, [&](Dwarf_Die& child) {
    const int tag = dwarf_tag(&child);
    if (tag == DW_TAG_subprogram) add_ranges(child, ranges);
    if (depth < kMaxNesting && tag != DW_TAG_inlined_subroutine) add_functions(child, ranges, depth + 1);
    return true;
  });
}

SourceLines::SourceLines(Dwarf* dwarf) {
  Dwarf_Die die;
  for (Dwarf_CU* unit = nullptr; dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, &die, nullptr) == 0;) {
    if (die.addr != nullptr) add_ranges(die, units_);
  }
  std::ranges::sort(units_, {}, &Range::start);
}

const std::vector<SourceLines::Range>& SourceLines::functions_of(Dwarf_Die& unit) {
  const auto [entry, fresh] = functions_.try_emplace(dwarf_dieoffset(&unit));
  if (fresh) {
    add_functions(unit, entry->second, 0);
    std::ranges::sort(entry->second, {}, &Range::start);
  }
  return entry->second;
}

SourceFrames SourceLines::locate(uint64_t address) {
  const Range* holder = range_at(units_, address);
  if (holder == nullptr) return {};
  Dwarf_Die unit = holder->die;
  Dwarf_Line* row = dwarf_getsrc_die(&unit, address);
  int line = 0;
  dwarf_lineno(row, &line);
  SourceFrames frames{
      {.file = path_in(unit, dwarf_linesrc(row, nullptr, nullptr)), .line = static_cast<uint32_t>(line)}};
  const Range* function = range_at(functions_of(unit), address);
  if (function == nullptr) return frames;

  Dwarf_Files* files = nullptr;
  dwarf_getsrcfiles(&unit, &files, nullptr);
  for (auto calls = inlined_at(function->die, address); !calls.empty(); calls.pop_back()) {
    Dwarf_Die& call = calls.back();
    frames.back().function = function_of(call);
    frames.push_back({.file = path_in(unit, dwarf_filesrc(files, number_of(call, DW_AT_call_file), nullptr, nullptr)),
                      .line = number_of(call, DW_AT_call_line)});
  }
  Dwarf_Die outermost = function->die;
  frames.back().function = function_of(outermost);
  return frames;
}

}  // namespace dio::unwind
