// A file is emptied and written anew, so for a while its contents exist nowhere.
#include <fcntl.h>

#include "analysis/findings/detector.h"

namespace dio::findings {
namespace {

class InPlaceRewrite final : public Detector {
 public:
  using Detector::Detector;

  void see(const Step& step) override {
    if (!step.ok || !on_real_file(step)) return;
    const FileState& state = *step.file_state;
    if (state.is_emptied_by(step)) return empty(step);
    Rewrite* file = state.emptied ? files_.find(state.tag) : nullptr;
    if (file == nullptr) return;
    const bool is_writer = step.thread().pid == file->pid;
    if (step.action == Action::write && is_writer && step.bytes != 0) file->was_written = true;
    if (step.action == Action::sync && is_writer) file->was_synced = true;
    if (step.action != Action::read) return;
    if (step.bytes != 0) {
      // It was only waiting for the first output.
      if (file->miss && !file->reader_knew_contents && program_of(file->miss.kind) == program_of(step.kind))
        file->miss = {};
    } else if (!file->miss && state.size == 0 && step.offset == 0 && step.descriptor != nullptr &&
               step.descriptor->opened && (step.descriptor->flags & O_ACCMODE) == O_RDONLY &&
               !step.descriptor->looked_inside) {
      find_empty(*file, step);
    }
  }

 private:
  struct Rewrite {
    uint32_t pid = 0;
    uint32_t parent_pid = 0;
    EventRef truncation;
    uint64_t old_size = 0;
    bool was_read = false;  // by the writer, beforehand
    bool was_written = false;
    bool was_synced = false;
    EventRef miss;  // a read that found it empty
    bool by_writer = false;
    bool by_sibling = false;
    bool reader_knew_contents = false;
    std::string path;
    std::string writer;
    std::string reader;
  };

  void empty(const Step& step) {
    const FileState& state = *step.file_state;
    Rewrite& file = files_.get(state.tag, step.path().size() + kNameBytes);
    if (is_harm(file)) return;
    file = {.pid = step.thread().pid,
            .parent_pid = step.thread().parent_pid,
            .truncation = step.ref(),
            .old_size = state.size,
            .was_read = state.durable && state.last_read_ns(step.thread().pid) != 0,
            .path = std::string(step.path()),
            .writer = step.process_label()};
  }

  static void find_empty(Rewrite& file, const Step& step) {
    file.miss = step.ref();
    file.by_writer = step.thread().pid == file.pid;
    file.by_sibling = step.thread().parent_pid == file.parent_pid;
    file.reader_knew_contents =
        std::ranges::count(step.file_state->readers, program_of(file.miss.kind), &FileState::Reader::program) != 0;
    file.reader = step.process_label();
  }

  // A pipeline that reads the file that it writes to has nothing to write.
  static bool is_harm(const Rewrite& file) {
    return file.miss && (file.was_written || file.by_writer || file.by_sibling);
  }

  void judge(const Rewrite& file) {
    const bool was_missed = is_harm(file);
    if (!was_missed && !(file.was_read && file.was_written)) return;
    const bool is_own_input = was_missed && file.by_writer && !file.was_read;
    report({
        .severity = is_own_input                    ? Severity::error
                    : was_missed || file.was_synced ? Severity::warning
                                                    : Severity::info,
        .path = file.path,
        .message =
            is_own_input ? fmt::format("{} emptied this file, and then read it through another descriptor and got "
                                       "nothing. Its input and its output are the same file.",
                                       file.writer)
            : was_missed
                ? fmt::format("{} emptied this file to write it anew, and {} read it in between and found it empty.",
                              file.writer, file.reader)
                : fmt::format("{} read this file, emptied it and wrote it anew. A crash or a full disk in between "
                              "loses both the old contents and the new.",
                              file.writer),
        .advice = "Write the new contents to another file, sync that, and rename it over this one.",
        .evidence = {file.truncation, was_missed ? file.miss : EventRef()},
        .bytes_at_risk = file.old_size,
        .culprits = {file.truncation},
    });
  }

  Table<Rewrite> files_{this, &InPlaceRewrite::judge};  // by tag
};

}  // namespace

DetectorSpec in_place_rewrite() {
  using enum Action;
  return {.id = "in-place-rewrite",
          .actions = {truncate, read, write, sync},
          .relies_on_absence = true,
          .sees_unselected = true,
          .is_about_data = true,
          .files_to_merge = 2,
          .make = make_detector<InPlaceRewrite>};
}

}  // namespace dio::findings
