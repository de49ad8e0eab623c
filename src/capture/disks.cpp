#include "capture/disks.h"

#include <fmt/core.h>

#include <filesystem>

#include "base/clock.h"
#include "base/fd.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/mounts.h"

namespace dio::capture {
namespace {

std::string first_line(const std::string& path) {
  const auto text = read_file(path);
  return text ? std::string(trim(*text)) : "";
}

std::optional<Device> device_holding(std::string_view path) {
  const std::vector<Mount> mounts = read_mounts();
  const Mount* mount = mount_holding(mounts, path);
  return mount != nullptr ? std::optional(mount->device) : std::nullopt;
}

void add_disks(std::optional<Device> device, std::set<Device>& disks) {
  if (!device || device->major == 0) return;
  const std::string folder = "/sys/dev/block/" + device->text();
  std::error_code missing;
  if (std::filesystem::exists(folder + "/partition", missing))
    return add_disks(Device::parse(first_line(folder + "/../dev")), disks);
  if (!disks.insert(*device).second) return;
  for (const auto& lower : std::filesystem::directory_iterator(folder + "/slaves", missing))
    add_disks(Device::parse(first_line(lower.path() / "dev")), disks);
  if (const std::string file = first_line(folder + "/loop/backing_file"); !file.empty())
    add_disks(device_holding(file), disks);
}

}  // namespace

std::optional<Device> Device::parse(std::string_view text) {
  const auto numbers = split(text, ':');
  if (numbers.size() != 2) return std::nullopt;
  return Device{parse_integer<uint32_t>(numbers[0]).value_or(0), parse_integer<uint32_t>(numbers[1]).value_or(0)};
}

std::string Device::text() const { return fmt::format("{}:{}", major, minor); }

std::map<Device, DiskCounters> parse_diskstats(std::string_view text) {
  constexpr uint64_t kSectorBytes = 512;
  constexpr size_t kColumns = 20;
  std::map<Device, DiskCounters> disks;
  for (const std::string_view line : split(text, '\n')) {
    auto words = split(line, ' ');
    std::erase(words, "");
    if (words.size() < kColumns) continue;
    const auto number = [&](size_t column) { return parse_integer<uint64_t>(words[column]).value_or(0); };
    const auto time = [&](size_t column) { return number(column) * kMillisecond; };
    const Device device{static_cast<uint32_t>(number(0)), static_cast<uint32_t>(number(1))};
    disks[device] = {.totals = {.kind = Sample::Kind::device,
                                .device = device.text(),
                                .device_name = std::string(words[2]),
                                .read_bytes = number(5) * kSectorBytes,
                                .written_bytes = number(9) * kSectorBytes,
                                .reads = number(3),
                                .writes = number(7),
                                .flushes = number(18),
                                .read_ns = time(6),
                                .write_ns = time(10),
                                .flush_ns = time(19),
                                .busy_ns = time(12),
                                .queue_ns = time(13)},
                     .in_flight = number(11)};
  }
  return disks;
}

std::set<Device> disks_under(Device device) {
  std::set<Device> disks;
  add_disks(device, disks);
  return disks;
}

}  // namespace dio::capture
