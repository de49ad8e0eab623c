// Written data takes a file's name without an fsync, so a crash can leave neither the old contents nor the new.
#include <fmt/core.h>

#include <cerrno>
#include <cstdio>

#include "analysis/findings/detectors.h"
#include "base/units.h"

namespace dio::findings {
namespace {

class UnsyncedRename final : public Detector {
 public:
  explicit UnsyncedRename(Scope& scope) : scope_(scope), exists_(scope.forgotten) {}

  void see(const Step& step) override {
    if (step.action == Action::rename) return rename(step);
    if (!step.ok && !step.failed_with(ENOENT)) return;
    exists_.get(path_key(step.thread(), step.path())) = step.ok && step.action != Action::unlink;
  }

 private:
  void rename(const Step& step) {
    if (step.event->file2 == nullptr) return;
    const std::string_view target = step.event->file2->path;
    const uint64_t key = path_key(step.thread(), target);
    if (step.failed_with(EEXIST)) exists_.get(key) = true;
    if (!step.ok) return;

    const uint64_t flags = step.number(Arg::rename_flags);
    const bool* seen = exists_.find(key);
    const bool replaces = step.replaced != nullptr || (seen != nullptr && *seen) || (flags & RENAME_EXCHANGE) != 0;
    const bool is_new = !replaces && (seen != nullptr || (flags & RENAME_NOREPLACE) != 0);
    if (!is_new && step.life != nullptr && !is_rotation(step)) report(step, replaces);
    exists_.get(key) = true;
    exists_.get(path_key(step.thread(), step.path())) = (flags & RENAME_EXCHANGE) != 0;
  }

  // app.log becomes app.log.1, whose old contents nobody wants.
  static bool is_rotation(const Step& step) { return step.event->file2->path.starts_with(step.path()); }

  void report(const Step& step, bool replaces) {
    const Life& life = *step.life;
    if (life.unsynced_bytes == 0 || !life.durable) return;
    scope_.found({
        .severity = Severity::warning,
        .path = std::string(step.event->file2->path),
        .message = fmt::format("{} renamed {} {} this name with {} not synced. After a crash the name can hold an "
                               "empty or partial file{}.",
                               name_process(step.thread()), step.path(), replaces ? "over the file of" : "to",
                               format_count(life.unsynced_bytes, "written byte"),
                               replaces ? ", with the old contents gone" : ""),
        .advice =
            "If the contents must outlast a crash, fsync the new file before the rename, and its directory after.",
        .evidence = {life.last_write, step.mark()},
        .bytes_at_risk = life.unsynced_bytes,
        .figures = {{"unsynced_bytes", life.unsynced_bytes}},
    });
  }

  Scope& scope_;
  RecentTable<bool> exists_;  // by path_key, as last seen
};

}  // namespace

DetectorSpec unsynced_rename() {
  return {.id = "unsynced-rename",
          .actions = {Action::rename, Action::open, Action::lookup, Action::unlink},
          .rests_on_absence = true,
          .make = make_detector<UnsyncedRename>};
}

}  // namespace dio::findings
