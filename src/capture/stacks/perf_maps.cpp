#include "capture/stacks/perf_maps.h"

#include <fmt/core.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/stacks/address_spaces.h"
#include "capture/stacks/process_files.h"

namespace dio::capture {
namespace {

constexpr size_t kMaxProcesses = 128;
constexpr size_t kMaxAddresses = 65536;
constexpr uint64_t kMaxMapBytes = 256 * kMiB;  // of a longer map, its end

std::optional<uint64_t> take_hex(std::string_view& line) {
  const std::string_view word = line.substr(0, line.find(' '));
  line.remove_prefix(std::min(word.size() + 1, line.size()));
  return parse_integer<uint64_t>(word.substr(word.starts_with("0x") ? 2 : 0), 16);
}

// A last line without its newline is still being written.
void each_line(const Fd& file, uint64_t size, const std::function<void(std::string_view)>& visit) {
  std::string buffer(64 * kKiB, '\0');
  for (uint64_t at = size - std::min(size, kMaxMapBytes); at < size;) {
    const Result<size_t> got = read_at(file.get(), buffer, at);
    const std::string_view text(buffer.data(), got ? *got : 0);
    const size_t end = text.rfind('\n');
    if (end == std::string_view::npos && text.size() < buffer.size()) return;
    if (end != std::string_view::npos) std::ranges::for_each(split(text.substr(0, end), '\n'), visit);
    at += end != std::string_view::npos ? end + 1 : text.size();
  }
}

}  // namespace

void PerfMaps::want(const dio_mapping_record& process, uint64_t address) {
  const Key key{process.pid, process.started_ns};
  if (addresses_ >= kMaxAddresses || (processes_.size() == kMaxProcesses && !processes_.contains(key))) return;
  const auto [entry, fresh] = processes_.try_emplace(key, Process{process});
  Process& known = entry->second;
  for (const uint32_t pid : {process.pid, process.parent_pid, 0U}) {
    if (fresh && !known.root) known.root = root_of_process(pid);
  }
  if (!known.names.try_emplace(address).second) return;
  known.has_new_addresses = true;
  ++addresses_;
}

PerfMaps::Name PerfMaps::name_of(const dio_mapping_record& process, uint64_t address) {
  const auto known = processes_.find({process.pid, process.started_ns});
  if (known == processes_.end() || !known->second.names.contains(address)) return {};
  Name& name = known->second.names[address];
  if (name.function.empty() && name.late_name == 0) name.late_name = ++last_number_;
  return name;
}

// Anyone can put a file into /tmp, and an earlier process with this id may have left one.
Fd PerfMaps::open_map(Process& process) {
  const dio_mapping_record& record = process.record;
  const int64_t started_ns = static_cast<int64_t>(record.started_ns) + wall_ns() - monotonic_ns();
  const Fd found = find_in_root(process.root, fmt::format("/tmp/perf-{}.map", record.own_pid));
  return open_found(found, [&](const struct stat& status) {
    const int64_t written_ns = std::min<int64_t>(status.st_mtim.tv_sec, UINT32_MAX) * kSecond + status.st_mtim.tv_nsec;
    if (status.st_uid != record.uid || status.st_mtim.tv_sec < 0 || written_ns + kSecond < started_ns) return false;
    const bool changed =
        std::exchange(process.map_version, {status.st_size, written_ns}) != std::pair(status.st_size, written_ns);
    return std::exchange(process.has_new_addresses, false) || changed;
  });
}

// A line is a start, a size and a name. A later line replaces an earlier one, as its code did.
bool PerfMaps::read_map(Process& process, const Fd& map) {
  std::map<uint64_t, std::string> found;
  each_line(map, static_cast<uint64_t>(process.map_version.first), [&](std::string_view line) {
    const auto start = take_hex(line);
    const auto size = take_hex(line);
    if (!start || !size) return;
    for (auto name = process.names.lower_bound(*start); name != process.names.end() && name->first - *start < *size;
         ++name) {
      if (name->second.function.empty()) found[name->first] = trim(line).substr(0, store::kMaxFrameNameBytes);
    }
  });
  const size_t before = late_names_.size();
  for (auto& [address, function] : found) {
    Name& name = process.names[address];
    if (name.late_name != 0) late_names_.push_back({name.late_name, function});
    name = {std::move(function)};
  }
  return late_names_.size() != before;
}

bool PerfMaps::update(bool now) {
  const int64_t began = monotonic_ns();
  if (!now && began < due_ns_) return false;
  bool renamed = false;
  // When the table is full, the processes start afresh.
  const bool is_full = addresses_ >= kMaxAddresses;
  for (auto entry = processes_.begin(); entry != processes_.end();) {
    Process& process = entry->second;
    // Its last stacks can come after its end.
    const bool is_over = has_ended(process.record.pid) && std::exchange(process.has_ended, true);
    if (const Fd map = open_map(process)) renamed |= read_map(process, map);
    if (is_over || is_full) addresses_ -= process.names.size();
    entry = is_over || is_full ? processes_.erase(entry) : std::next(entry);
  }
  due_ns_ = began + 400 * (monotonic_ns() - began);
  return renamed;
}

}  // namespace dio::capture
