// The text that flamegraph.pl, speedscope and inferno read.
#include <algorithm>
#include <map>

#include "analysis/stacks/flame.h"
#include "base/capped.h"
#include "base/digits.h"
#include "base/escape.h"

namespace dio {
namespace {

std::string line_of(const Profile::Row& row) {
  std::string line;
  for (const Level& level : levels_of(row)) {
    if (!line.empty()) line += ';';
    for (const char each : printable(level.name)) each == ';' ? line += "\\x3b" : line += each;
  }
  return line;
}

}  // namespace

std::string flame_folded(const Profile& profile, const Profile* before) {
  std::map<std::string, std::array<uint64_t, 2>> lines;
  for (const Profile::Row& row : profile.rows) add_capped(lines[line_of(row)][1], row.value);
  for (const Profile::Row& row : before != nullptr ? std::span(before->rows) : std::span<const Profile::Row>())
    add_capped(lines[line_of(row)][0], row.value);
  std::string out;
  for (const auto& [line, values] : lines) {
    out += line;
    for (const uint64_t value : std::span(values).last(before != nullptr ? 2 : 1)) append_number(out += ' ', value);
    out += '\n';
  }
  return out;
}

}  // namespace dio
