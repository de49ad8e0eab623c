// Data is written to a file that has been deleted, and is not all read back.
#include "analysis/findings/detector.h"

namespace dio::findings {
namespace {

class WriteAfterUnlink final : public Detector {
 public:
  using Detector::Detector;

  void see(const Step& step) override {
    if (!step.ok) return;
    if (step.action == Action::rename && step.replaced != nullptr) return unlink(*step.replaced, step);
    // Files from O_TMPFILE and memfd_create have no path.
    if (step.file_state == nullptr || step.path().empty()) return;
    if (step.action == Action::unlink) return unlink(*step.file_state, step);
    if (!step.file->deleted || step.file->other_links) return;
    if (step.action == Action::write && step.bytes != 0) write(step);
    // A read gets only what has been written by then, but a mapping also sees later writes.
    if (step.action == Action::map) files_.get(step.file_state->tag, step.path().size()).mapped = true;
    Watched* file = step.action == Action::read && step.bytes != 0 ? files_.find(step.file_state->tag) : nullptr;
    if (file != nullptr && file->writes != 0) file->read_bytes += bytes_of_late_data(*file, step);
  }

 private:
  struct Watched {
    uint32_t remover = 0;
    uint32_t owner = 0;  // the process whose temporary file it is
    bool seen_with_name = false;
    bool linked = false;
    bool mapped = false;
    bool by_others = false;  // than its remover; `process` is then one of those
    bool by_several = false;
    uint32_t writer = 0;  // the one that `process` names
    uint64_t writes = 0;  // since it was deleted
    uint64_t bytes = 0;
    uint64_t min_offset = UINT64_MAX;  // of those writes
    uint64_t read_bytes = 0;
    uint64_t read_to = 0;
    bool may_have_old_reader = false;
    EventRef removal;
    EventRef first_write;
    EventRef last_write;
    std::string path;
    std::string process;
  };

  // Reading what was there before the deletion, or the same bytes again, saves nothing.
  static uint64_t bytes_of_late_data(Watched& file, const Step& read) {
    if (!read.has_offset) return read.bytes;
    const uint64_t from = std::max({read.offset, file.min_offset, file.read_to});
    file.read_to = std::max(file.read_to, read.end());
    return read.end() - std::min(from, read.end());
  }

  // Those that inherit a temporary file share it. One that opened the file on its own expects it to have a name.
  static bool is_temporary(const Watched& file, const Step& write) {
    const FileState::Opener* opener = write.file_state->opener_of(write.thread());
    if (file.owner == 0 || (opener != nullptr && opener->pid != file.owner)) return false;
    return write.thread().pid == file.owner || write.file_state->created;
  }

  // A temporary file is opened for reading too, and unlinked before anything is in it. A shell has rm do that.
  void unlink(const FileState& state, const Step& step) {
    Watched& file = files_.get(state.tag, step.path().size());
    file.seen_with_name = true;
    file.removal = step.ref();
    file.remover = step.thread().pid;
    file.linked = state.linked;
    const FileState::Opener* opener = state.opener_of(step.thread());
    file.owner = opener != nullptr && opener->reads && !state.last_write ? opener->pid : 0;
  }

  void write(const Step& step) {
    Watched& file = files_.get(step.file_state->tag, step.path().size());
    file.seen_with_name = file.seen_with_name || step.file_state->seen_with_name;
    if (is_temporary(file, step)) return;
    const Thread& thread = step.thread();
    const bool by_other = thread.pid != file.remover;
    file.by_several = file.by_several || (file.writes != 0 && thread.pid != file.writer);
    if (file.writes++ == 0 || (by_other && !file.by_others)) {
      file.first_write = step.ref();
      file.path = step.path();
      file.writer = thread.pid;
      file.process = step.process_label();
      file.by_others = by_other;
    }
    file.bytes += step.bytes;
    file.min_offset = std::min(file.min_offset, step.offset);
    file.read_to = std::min(file.read_to, step.offset);
    file.may_have_old_reader = step.process->lifetime.from_ns == 0 && !file.removal;
    file.last_write = step.ref();
  }

  void judge(const Watched& file) {
    // A process that deletes its own file and then reads some of it has a scratch file.
    if (file.writes == 0 || file.linked || file.mapped ||
        (file.read_bytes != 0 && (!file.by_others || !file.seen_with_name)))
      return;
    if (file.read_bytes >= file.bytes) return;
    report({
        // One that was deleted before the trace began cannot be told from a temporary file.
        .severity = !file.seen_with_name ? Severity::info
                    : file.by_others     ? Severity::error
                                         : Severity::warning,
        .path = file.path,
        .message = fmt::format(
            "{}{} wrote {} in {} after the file was deleted, and {} lost when the file is closed, and take up space "
            "until then.{}",
            file.process, file.by_several ? " and others" : "", format_count(file.bytes, "byte"),
            format_count(file.writes, "call"),
            file.read_bytes != 0 ? fmt::format("only {} were read back. The rest are", format_count(file.read_bytes))
                                 : "nothing read them. They are",
            file.seen_with_name ? "" : " It was deleted before it was first seen, so it may be a temporary file."),
        .advice = "Have the writer open the path again when the file is rotated, and delete the old file only after "
                  "that. For a temporary file, use O_TMPFILE.",
        .evidence = {file.removal, file.first_write, file.last_write},
        .bytes_at_risk = file.bytes - file.read_bytes,
        .figures = {{"writes", file.writes}},
        .may_predate = file.may_have_old_reader,
    });
  }

  Table<Watched> files_{this, &WriteAfterUnlink::judge};  // by tag
};

}  // namespace

DetectorSpec write_after_unlink() {
  using enum Action;
  return {.id = "write-after-unlink",
          .actions = {read, write, map, unlink, rename},
          .relies_on_absence = true,
          .sees_unselected = true,
          .is_about_data = true,
          .make = make_detector<WriteAfterUnlink>};
}

}  // namespace dio::findings
