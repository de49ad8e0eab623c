// A file is synced, so it is meant to be durable, but the directory that gives it its name never is.
#include <fcntl.h>

#include "analysis/findings/detector.h"

namespace dio::findings {
namespace {

class MissingDirSync final : public Detector {
 public:
  using Detector::Detector;

  void see(const Step& step) override {
    if (!step.ok) return;
    if (step.action == Action::unlink) names_.erase(path_key(step, step.path()));
    if (step.file_state == nullptr || !step.file_state->durable) return;
    if (step.action == Action::rename && step.event->file2 != nullptr) rename(step);
    // Only O_EXCL proves that an open created the file.
    if (step.action == Action::open && (step.open_flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL)) {
      give_name(step, std::string(step.path()), false);
    }
    if (step.action == Action::sync) {
      if (Name* name = names_.find(path_key(step, step.path()))) name->note_sync(step.ref(), *step.file_state);
    }
  }

 private:
  struct Name {
    std::string path;
    std::string process;
    uint64_t directory = 0;  // its path_key
    EventRef given;
    EventRef file_sync;
    std::optional<int64_t> due_since_ns;  // if an earlier file of this name was already waiting for the directory
    uint64_t bytes = 0;
    bool by_rename = false;

    void note_sync(EventRef sync, const FileState& state) {
      file_sync = sync;
      bytes = state.size;
    }
  };

  Name& give_name(const Step& step, const std::string& path, bool by_rename) {
    Name& name = names_.get(path_key(step, path), path.size());
    const auto due_since_ns = due_since(name);
    name = {.path = path,
            .process = step.process_label(),
            .directory = path_key(step, directory_of(path)),
            .given = step.ref(),
            .due_since_ns = due_since_ns,
            .by_rename = by_rename};
    return name;
  }

  void rename(const Step& step) {
    const FileState& state = *step.file_state;
    std::string destination(step.event->file2->path);
    // A synced directory is known by its path without links, as the file's own is.
    if (const std::string_view given = directory_of(destination); given == directory_of(step.path()) && given != "/") {
      destination.replace(0, given.size(), directory_of(state.path));
    }
    names_.erase(path_key(step, state.path));
    Name& name = give_name(step, destination, true);
    if (state.unsynced_bytes + state.unsynced_mapped == 0 && (state.last_write || state.last_map))
      name.note_sync(state.last_sync, state);
  }

  // Since when the name has needed its directory synced, if it still does.
  std::optional<int64_t> due_since(const Name& name) const {
    const int64_t given_ns = name.given.time_ns;
    if (!name.file_sync || context.state.synced_ns(name.directory) > given_ns) return std::nullopt;
    return name.due_since_ns.value_or(std::max(given_ns, name.file_sync.time_ns));
  }

  void judge(const Name& name) {
    const auto since_ns = due_since(name);
    if (!since_ns || context.now_ns - *since_ns < grace_ns_) return;
    report({
        // The common filesystems commit a new file's name when the file is synced, though nothing promises it.
        .severity = name.by_rename ? Severity::warning : Severity::info,
        .path = name.path,
        .message =
            name.by_rename
                ? fmt::format("{} synced a file and renamed it to this name, but the directory was never synced. "
                              "A crash can undo the rename.",
                              name.process)
                : fmt::format("{} created and synced this file, but its directory was never synced. On some "
                              "filesystems a crash can lose the file.",
                              name.process),
        .advice = "If the name must survive a crash, open the directory and fsync it afterwards.",
        .evidence = {name.file_sync, name.given},
        .bytes_at_risk = name.bytes,
    });
  }

  const int64_t grace_ns_ = static_cast<int64_t>(threshold("missing-dir-sync-grace"));
  Table<Name> names_{this, &MissingDirSync::judge};  // by path_key
};

}  // namespace

DetectorSpec missing_dir_sync() {
  using enum Action;
  return {.id = "missing-dir-sync",
          .actions = {open, sync, rename, unlink},
          .relies_on_absence = true,
          .sees_unselected = true,
          .is_about_data = true,
          .files_to_merge = 2,
          .files_of_a_choice = 3,
          .thresholds = {{"missing-dir-sync-grace", Threshold::Unit::duration, "10s",
                          "how long a program that outlives the trace may take to sync a directory"}},
          .make = make_detector<MissingDirSync>};
}

}  // namespace dio::findings
