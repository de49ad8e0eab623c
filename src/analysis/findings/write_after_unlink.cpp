// Data is written to a file that has been deleted, and nobody reads it back.
#include <fcntl.h>
#include <fmt/core.h>

#include "analysis/findings/detectors.h"
#include "base/units.h"

namespace dio::findings {
namespace {

class WriteAfterUnlink final : public Detector {
 public:
  explicit WriteAfterUnlink(Scope& scope)
      : scope_(scope), files_(scope.forgotten, [this](Watched& file) { judge(file); }) {}

  void see(const Step& step) override {
    if (!step.ok) return;
    if (step.action == Action::rename && step.replaced != nullptr) return unlink(*step.replaced, step);
    // Files from O_TMPFILE and memfd_create have no path.
    if (step.life == nullptr || step.path().empty()) return;
    if (step.action == Action::unlink) return unlink(*step.life, step);
    if (step.action == Action::write) return write(step);
    if (step.action == Action::open && (step.open_flags() & O_ACCMODE) != O_RDONLY) {
      Watched& file = files_.get(step.life->tag, step.path().size());
      file.seen_alive = !step.file->deleted;
      file.opener = step.thread().pid;
      file.readable = file.readable || (step.open_flags() & O_ACCMODE) == O_RDWR;
    }
    if (!step.file->deleted || (step.action != Action::map && step.bytes == 0)) return;
    if (Watched* file = files_.find(step.life->tag)) file->read_back = true;
  }

  void finish() override { files_.retire_all(); }

 private:
  struct Watched {
    uint32_t opener = 0;
    bool readable = false;    // it was opened for reading and writing
    bool seen_alive = false;  // with its name
    bool deliberate = false;
    bool by_writer = false;  // it was unlinked by the process that had opened it
    bool read_back = false;
    uint64_t writes = 0;  // since it was deleted
    uint64_t bytes = 0;
    Mark removal;
    Mark first_write;
    Mark last_write;
    std::string path;
    std::string process;
  };

  // A temporary file is opened for reading too, and unlinked before anything is in it. A shell has rm do that.
  void unlink(const Life& life, const Step& step) {
    Watched* file = files_.find(life.tag);
    if (file == nullptr) return;
    const Thread& thread = step.thread();
    file->removal = step.mark();
    file->by_writer = thread.pid == file->opener;
    const bool at_once = !life.last_write && (file->by_writer || thread.parent_pid == file->opener);
    file->deliberate = life.linked || (file->readable && at_once);
  }

  void write(const Step& step) {
    if (step.bytes == 0) return;
    Watched& file = files_.get(step.life->tag, step.path().size());
    if (!step.file->deleted) {
      file.seen_alive = true;
      return;
    }
    if (file.writes++ == 0) {
      file.first_write = step.mark();
      file.path = step.path();
      file.process = name_process(step.thread());
    }
    file.bytes += step.bytes;
    file.last_write = step.mark();
  }

  void judge(const Watched& file) {
    if (file.writes == 0 || file.deliberate || file.read_back) return;
    scope_.found({
        // One that was deleted before the trace began cannot be told from a temporary file.
        .severity = !file.seen_alive ? Severity::info
                    : file.by_writer ? Severity::warning
                                     : Severity::error,
        .path = file.path,
        .message = fmt::format(
            "{} wrote {} in {} after the file was deleted, and nothing read them. They are lost "
            "when it closes the file, and take up space until then.{}",
            file.process, format_count(file.bytes, "byte"), format_count(file.writes, "call"),
            file.seen_alive ? "" : " It was deleted before it was first seen, so it may be a temporary file."),
        .advice = "Have the writer open the path again when the file is rotated, and delete the old file only after "
                  "that. For a temporary file, use O_TMPFILE.",
        .evidence = {file.removal, file.first_write, file.last_write},
        .bytes_at_risk = file.bytes,
        .figures = {{"writes", file.writes}},
    });
  }

  Scope& scope_;
  RecentTable<Watched> files_;  // by tag
};

}  // namespace

DetectorSpec write_after_unlink() {
  using enum Action;
  return {.id = "write-after-unlink",
          .actions = {open, read, write, map, unlink, rename},
          .rests_on_absence = true,
          .make = make_detector<WriteAfterUnlink>};
}

}  // namespace dio::findings
