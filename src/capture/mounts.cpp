#include "capture/mounts.h"

#include <algorithm>

#include "base/fd.h"
#include "base/text.h"
#include "base/units.h"
#include "model/paths.h"

namespace dio::capture {
namespace {

// The kernel writes white space and backslashes in octal.
std::string unescape_path(std::string_view text) {
  std::string path;
  while (!text.empty()) {
    const auto code =
        text.starts_with('\\') && text.size() >= 4 ? parse_integer<uint8_t>(text.substr(1, 3), 8) : std::nullopt;
    path += code ? static_cast<char>(*code) : text.front();
    text.remove_prefix(code ? 4 : 1);
  }
  return path;
}

}  // namespace

std::vector<Mount> read_mounts() {
  const auto table = read_file("/proc/self/mountinfo", 16 * kMiB);
  std::vector<Mount> mounts;
  for (const std::string_view line : split(table ? std::string_view(*table) : "", '\n')) {
    const auto fields = split(line, ' ');
    const auto device = fields.size() >= 5 ? Device::parse(fields[2]) : std::nullopt;
    const auto dash = std::ranges::find(fields, "-");
    if (!device || fields.end() - dash < 2) continue;
    mounts.push_back(
        {parse_integer<uint64_t>(fields[0]).value_or(0), *device, unescape_path(fields[4]), std::string(dash[1])});
  }
  return mounts;
}

const Mount* mount_holding(const std::vector<Mount>& mounts, std::string_view path) {
  const Mount* found = nullptr;
  for (const Mount& mount : mounts) {
    if ((found == nullptr || mount.path.size() >= found->path.size()) && is_within(path, mount.path)) found = &mount;
  }
  return found;
}

}  // namespace dio::capture
