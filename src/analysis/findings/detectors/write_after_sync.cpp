// A new file is synced to make it durable, and only then gets its last data, as when fclose empties a buffer.
#include <fcntl.h>

#include "analysis/findings/detector.h"

namespace dio::findings {
namespace {

// A file that is synced again and again is a log or a database, which has its own way to recover its end.
class WriteAfterSync final : public Detector {
 public:
  using Detector::Detector;

  void see(const Step& step) override {
    if (!step.ok || step.file_state == nullptr || !step.file_state->durable) return;
    const FileState& state = *step.file_state;
    const uint64_t descriptor = step.descriptor != nullptr ? step.descriptor->id : 0;
    Synced* file = files_.find(state.tag);
    // Syncs that have had nothing to flush show the same for a log.
    const bool is_idle_log = state.syncs != 0 && !state.last_write && !state.mapped_shared && descriptor != 0;
    if (step.action == Action::sync && (is_idle_log || (file == nullptr && !state.last_sync && is_new(step)))) {
      files_.get(state.tag, step.path().size() + kNameBytes) = {step.thread().pid, step.fd.value_or(0), descriptor,
                                                                step.ref(), step.event->end_ns()};
      return;
    }
    if (file == nullptr) return;
    // A rename of unsynced data is unsynced-rename's.
    const bool is_late = step.action == Action::write && descriptor == file->descriptor &&
                         elapsed_ns(file->synced_ns, step.event->time_ns) < uint64_t{kSecond};
    if (!is_late && (step.action != Action::rename || file->writes.count != 0)) return files_.erase(state.tag);
    if (!is_late || step.bytes == 0) return;
    if (file->writes.count == 0) std::tie(file->path, file->process) = std::pair(step.path(), step.process_label());
    file->writes.add(step);
  }

 private:
  struct Synced {
    uint32_t pid = 0;
    int32_t fd = 0;
    uint64_t descriptor = 0;
    EventRef sync;
    int64_t synced_ns = 0;
    MatchedCalls writes;
    std::string path;
    std::string process;
  };

  static bool is_new(const Step& step) {
    const DescriptorState* descriptor = step.descriptor;
    return descriptor != nullptr && descriptor->tag != 0 && (descriptor->flags & (O_CREAT | O_TRUNC)) != 0 &&
           (descriptor->flags & (O_APPEND | O_DSYNC)) == 0;
  }

  void judge(const Synced& file) {
    const bool is_open = context.state.descriptor_id(file.pid, file.fd) == file.descriptor && !context.all_ended;
    if (file.writes.count == 0 || is_open || context.state.synced_ns(0) > file.writes.last.time_ns) return;
    report({
        .path = file.path,
        .message = fmt::format("{} synced this file, and wrote {} after the sync, which were never synced. A crash can "
                               "leave the file without them.",
                               file.process, format_count(file.writes.bytes, "byte")),
        .advice = "Empty the program's own buffer first, as with fflush, and then call fsync.",
        .evidence = {file.sync, file.writes.first, file.writes.last},
        .bytes_at_risk = file.writes.bytes,
        .figures = {{"unsynced_bytes", file.writes.bytes}},
    });
  }

  Table<Synced> files_{this, &WriteAfterSync::judge};  // by tag
};

}  // namespace

DetectorSpec write_after_sync() {
  using enum Action;
  return {.id = "write-after-sync",
          .actions = {write, sync, rename, unlink},
          .relies_on_absence = true,
          .sees_unselected = true,
          .is_about_data = true,
          .files_to_merge = 2,
          .make = make_detector<WriteAfterSync>};
}

}  // namespace dio::findings
