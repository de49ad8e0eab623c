#include "record/snapshot_folder.h"

#include <fmt/core.h>

#include <filesystem>
#include <map>

#include "base/errors.h"
#include "base/escape.h"
#include "store/snapshot.h"

namespace dio::record {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxAutomatic = 100;

fs::path path_of(const fs::path& trace, uint64_t number) {
  return trace.parent_path() /
         fmt::format("{}.snapshot-{}{}", trace.stem().string(), number, trace.extension().string());
}

struct Found {
  uint64_t last_number = 0;
  std::map<uint64_t, uint64_t> automatic;  // sizes by number
};

Found find_snapshots(const fs::path& trace, const fs::path& folder) {
  const size_t prefix = trace.stem().string().size() + std::string_view(".snapshot-").size();
  Found found;
  std::error_code unknown;
  for (fs::directory_iterator entry(folder, unknown); entry != fs::directory_iterator(); entry.increment(unknown)) {
    const std::string name = entry->path().filename();
    const std::string_view rest = std::string_view(name).substr(std::min(prefix, name.size()));
    const auto number = parse_integer<uint32_t>(rest.substr(0, rest.find('.')));
    if (!number || path_of(trace, *number).filename() != name) continue;
    found.last_number = std::max<uint64_t>(found.last_number, *number);
    if (entry->is_symlink(unknown) || !entry->is_regular_file(unknown)) continue;
    const std::string trigger = store::trigger_of(entry->path());
    const uint64_t size = entry->file_size(unknown);
    if (!unknown && !trigger.empty() && trigger != kSignalTrigger) found.automatic[*number] = size;
  }
  return found;
}

}  // namespace

Result<SnapshotPlace> make_place(const store::WriterOptions& recorder, uint64_t bytes, std::optional<uint64_t> budget,
                                 uint64_t last_number) {
  const fs::path trace(recorder.path);
  const fs::path folder = trace.has_parent_path() ? trace.parent_path() : ".";
  Found found = find_snapshots(trace, folder);
  if (!budget) found.automatic.clear();
  std::error_code problem;
  const fs::space_info space = fs::space(folder, problem);
  if (problem) return os_error(problem.value(), "cannot save a snapshot in " + printable(folder.string()));
  // The recorder stops at its own floor, so it keeps the room that it has yet to grow into, and a little more.
  const uint64_t floor =
      recorder.min_free.value_or(std::min(kGiB, space.capacity / 20)) + recorder.keep - std::min(recorder.keep, bytes);
  const uint64_t needed = space.capacity == 0 ? 0 : floor + bytes + kMiB;

  uint64_t held = 0;
  for (const auto& [number, size] : found.automatic) held += size;
  if (space.available + held < needed) {
    return Error{.context = "no snapshot was saved",
                 .cause = fmt::format("it needs {}, and its filesystem has {} free, of which {} must stay so",
                                      format_size(bytes), format_size(space.available), format_size(floor)),
                 .hint = "free some space, or lower --keep or --min-free",
                 .code = ENOSPC};
  }
  SnapshotPlace place{.number = std::max(found.last_number, last_number) + 1};
  place.output = {.path = path_of(trace, place.number), .owner = recorder.owner, .min_free = floor};
  for (uint64_t free = space.available; const auto& [number, size] : found.automatic) {
    if (held + bytes <= budget && free >= needed && found.automatic.size() - place.deleted.size() < kMaxAutomatic)
      break;
    fs::remove(place.deleted.emplace_back(path_of(trace, number)), problem);
    if (problem)
      return os_error(problem.value(), "no snapshot was saved: cannot delete " + printable(place.deleted.back()));
    held -= size;
    free += size;
  }
  return place;
}

}  // namespace dio::record
