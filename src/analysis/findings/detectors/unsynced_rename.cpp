// Written data takes a file's name without an fsync, so a crash can leave neither the old contents nor the new.
#include <cctype>
#include <cstdio>

#include "analysis/findings/detector.h"

namespace dio::findings {
namespace {

class UnsyncedRename final : public Detector {
 public:
  using Detector::Detector;

  void see(const Step& step) override {
    const FileState* file = step.file_state;
    if (!step.ok || step.event->file2 == nullptr || file == nullptr || !file->durable) return;
    const uint64_t bytes = std::max(file->unsynced_bytes, file->unsynced_mapped);
    if (bytes == 0) return;
    const uint64_t flags = step.number(Arg::rename_flags);
    const std::optional<bool> exists = context.state.exists(path_key(step, step.event->file2->path));
    const bool replaces = step.replaced != nullptr || exists.value_or(false) || (flags & RENAME_EXCHANGE) != 0;
    const bool is_new = !replaces && (exists.has_value() || (flags & RENAME_NOREPLACE) != 0);
    if (is_new || is_rotation(step) || (file->is_log && !replaces)) return;
    const bool is_mapped = file->unsynced_mapped > file->unsynced_bytes;
    report({
        // A process id is not worth a sync.
        .severity = bytes < min_bytes_ || file->is_derived ? Severity::info : Severity::warning,
        .path = std::string(step.event->file2->path),
        .message = fmt::format(
            "{} renamed {} {} with {} not synced. After a crash the name can hold an "
            "empty or partial file{}.",
            step.process_label(), step.path(), replaces ? "over this file" : "to this name",
            is_mapped ? format_count(bytes, "byte") + " of a writable mapping" : format_count(bytes, "written byte"),
            replaces ? ", with the old contents gone" : ""),
        .advice = fmt::format(
            "If the contents must survive a crash, {} the new file before the rename, and fsync its directory after.",
            is_mapped         ? "msync"
            : file->last_sync ? "flush the program's buffer and then fsync"
                              : "fsync"),
        .evidence = {is_mapped ? file->last_map : file->last_write, step.ref()},
        .bytes_at_risk = bytes,
        .figures = {{"unsynced_bytes", bytes}},
    });
  }

 private:
  // app.log becomes app.log.1, and that app.log.2, whose old contents nobody wants.
  static bool is_rotation(const Step& step) {
    constexpr std::string_view kDigits = "0123456789";
    std::string_view from = step.path();
    std::string_view to = step.event->file2->path;
    if (to.starts_with(from)) return to == from || std::isalpha(static_cast<unsigned char>(to[from.size()])) == 0;
    const std::string_view shared(from.begin(), std::ranges::mismatch(from, to).in1);
    const size_t start = shared.find_last_not_of(kDigits) + 1;
    const auto take_number = [&](std::string_view& path) {
      const std::string_view digits = path.substr(start, path.find_first_not_of(kDigits, start) - start);
      path.remove_prefix(start + digits.size());
      return parse_integer<uint32_t>(digits);
    };
    const auto older = take_number(from);
    const auto newer = take_number(to);
    return older && newer == *older + 1 && from == to && from.find('/') == std::string_view::npos;
  }

  const uint64_t min_bytes_ = threshold("unsynced-rename-size");
};

}  // namespace

DetectorSpec unsynced_rename() {
  return {
      .id = "unsynced-rename",
      .actions = {Action::rename},
      .relies_on_absence = true,
      .sees_unselected = true,
      .is_about_data = true,
      .files_to_merge = 2,
      .files_of_a_choice = 5,
      .thresholds = {{"unsynced-rename-size", Threshold::Unit::size, "8", "how much must be unsynced for a warning"}},
      .make = make_detector<UnsyncedRename>};
}

}  // namespace dio::findings
