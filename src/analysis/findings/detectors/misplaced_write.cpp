// A write goes to its descriptor's position, which is not where the program takes the file's end to be. That leaves a
// hole, destroys another writer's data, or keeps the end of the old contents.
#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "analysis/findings/detector.h"

namespace dio::findings {
namespace {

class MisplacedWrite final : public Detector {
 public:
  using Detector::Detector;

  void see(const Step& step) override {
    if (!step.ok || !on_real_file(step)) return;
    const uint64_t tag = step.file_state->tag;
    // Some programs give 0 for an offset that they know to be ignored.
    if (step.action == Action::write && step.number(Arg::ignored_offset) != 0 &&
        (step.number(Arg::rw_flags) & RWF_APPEND) == 0)
      return report_append(step);
    if (step.action == Action::write && step.bytes != 0 && step.has_offset && step.fd) return write(step);
    const bool takes_stream = step.action == Action::open && step.event->ret <= STDERR_FILENO && step.event->ret != 0 &&
                              (step.open_flags & O_ACCMODE) == O_RDWR;
    if (takes_stream || (step.action == Action::truncate && step.offset == 0 &&
                         (step.first || step.file_state->last_write || step.event->find(Arg::file_size) != nullptr)))
      watch(step);
    Watched* file = files_.find(tag);
    if (file == nullptr) return;
    if (takes_stream) file->took_stream = step.ref();
    if (step.action == Action::truncate) {
      file->truncation = step.ref();
      file->truncater = step.process_label();
      for (Writer& writer : file->writers) writer.from = writer.to = writer.old_size = 0;
    }
  }

 private:
  // One descriptor of one process.
  struct Writer {
    uint64_t id = 0;
    uint32_t pid = 0;
    int32_t fd = 0;
    uint64_t descriptor = 0;
    uint64_t from = 0;  // its latest unbroken run
    uint64_t to = 0;
    uint64_t position = 0;
    uint64_t old_size = 0;  // of the file, if it began to write at the start of that
    bool is_stream = true;  // it only writes, at its position
    EventRef last_write;
    std::string process;
  };

  struct Watched {
    uint64_t tag = 0;
    std::vector<Writer> writers;
    EventRef truncation;
    EventRef took_stream;  // the open that made it standard output or standard error
    bool has_offset_writes = false;
    uint64_t last_end = 0;
    EventRef wrap;  // the last write, if it went on from the one before but for the upper half of the offset
    std::string truncater;
    std::string path;
  };
  static constexpr size_t kMaxWriters = 4;

  static uint64_t id_of(const Step& step) {
    return key_of(step.thread().pid, step.descriptor != nullptr ? step.descriptor->id : 0);
  }

  Watched& watch(const Step& step) {
    Watched& file = files_.get(step.file_state->tag, step.path().size() + sizeof(Writer));
    if (file.tag == 0) std::tie(file.tag, file.path) = std::pair(step.file_state->tag, step.path());
    return file;
  }

  bool is_open(const Writer& writer) const {
    return context.state.descriptor_id(writer.pid, writer.fd) == writer.descriptor;
  }

  Writer& writer_of(Watched& file, const Step& step) const {
    const auto known = std::ranges::find(file.writers, id_of(step), &Writer::id);
    if (known != file.writers.end()) return *known;
    // What an earlier one left of the old contents is this one's to deal with.
    for (Writer& earlier : file.writers) earlier.old_size = 0;
    std::erase_if(file.writers, [&](const Writer& each) { return !is_open(each); });
    if (file.writers.size() == kMaxWriters) file.writers.erase(file.writers.begin());
    const DescriptorState* descriptor = step.descriptor;
    return file.writers.emplace_back(
        Writer{.id = id_of(step),
               .pid = step.thread().pid,
               .fd = step.fd.value_or(0),
               .descriptor = descriptor != nullptr ? descriptor->id : 0,
               .from = step.offset,
               .to = step.offset,
               .position = step.offset,
               .old_size = step.offset == 0 && descriptor != nullptr && descriptor->opened ? step.file_state->size : 0,
               .process = step.process_label()});
  }

  void write(const Step& step) {
    const DescriptorState* descriptor = step.descriptor;
    if (descriptor != nullptr && (descriptor->flags & O_APPEND) != 0) return;
    Watched& file = watch(step);
    const uint64_t last_end = std::exchange(file.last_end, step.end());
    if (last_end > UINT32_MAX && step.offset == (last_end & UINT32_MAX)) file.wrap = step.ref();
    // One write there can be a header's.
    if (file.wrap && step.event->sequence != file.wrap.sequence) {
      if (step.offset == last_end) report_wrap(file.wrap, step);
      file.wrap = {};
    }
    file.has_offset_writes = file.has_offset_writes || !step.at_position();
    if (!step.at_position()) return;
    Writer& writer = writer_of(file, step);
    const uint64_t size = step.file_state->size;
    writer.is_stream = descriptor != nullptr && !descriptor->looked_inside;
    const bool is_first_since = file.truncation && writer.last_write.time_ns < file.truncation.time_ns;
    if (is_first_since && step.offset > size && step.offset == writer.position &&
        (writer.last_write || writer.is_stream))
      report_hole(file, step);
    if (file.took_stream && file.has_offset_writes && *step.fd <= STDERR_FILENO && step.offset < size)
      report_stray_output(file, step);
    for (const Writer& other : file.writers) {
      const bool overlaps = step.offset < other.to && other.from < step.end();
      if (&other != &writer && overlaps && writer.is_stream && other.is_stream && is_open(other) &&
          !step.file_state->locks)
        report_overwrite(other, step);
    }
    if (step.offset != writer.to) writer.from = step.offset;
    writer.to = writer.position = step.end();
    writer.last_write = step.ref();
  }

  void report_hole(const Watched& file, const Step& step) const {
    const uint64_t hole = step.offset - step.file_state->size;
    report({
        .path = std::string(step.path()),
        .message = fmt::format("{} truncated this file, and {} wrote on at its old offset, {}. That left a hole of {}.",
                               file.truncater, step.process_label(), step.offset, format_count(hole, "NUL byte")),
        .advice = "Open a log with O_APPEND, or rotate it by renaming. If two processes each mean to write the whole "
                  "file, give each a temporary name of its own.",
        .evidence = {file.truncation, step.ref()},
        .bytes_at_risk = hole,
        .figures = {{"offset", step.offset}},
    });
  }

  void report_append(const Step& step) const {
    report({
        .severity = Severity::error,
        .path = std::string(step.path()),
        .message =
            fmt::format("{} wrote to offset {}, but the file is open with O_APPEND, so the data went to its end at {}.",
                        step.process_label(), step.number(Arg::ignored_offset), step.offset),
        .advice = "Open the file without O_APPEND, which on Linux overrides the offset of pwrite.",
        .evidence = {step.ref()},
        .bytes_at_risk = step.bytes,
        .figures = {{"offset", step.offset}},
    });
  }

  void report_wrap(const EventRef& first, const Step& step) const {
    report({
        .severity = Severity::error,
        .path = std::string(step.path()),
        .message = fmt::format("{} wrote in sequence past 4 GiB, and then went on at the start of the file. Its offset "
                               "wrapped at 32 bits.",
                               step.process_label()),
        .advice = "Keep offsets in 64 bits.",
        .evidence = {first, step.ref()},
        .bytes_at_risk = step.end(),
        .figures = {{"offset", step.offset}},
    });
  }

  void report_stray_output(const Watched& file, const Step& step) const {
    report({
        .severity = Severity::error,
        .path = std::string(step.path()),
        .message =
            fmt::format("This file was opened as descriptor {}, which had been closed. {} took that for standard {}, "
                        "and wrote over its data at offset {}.",
                        *step.fd, step.process_label(), *step.fd == STDERR_FILENO ? "error" : "output", step.offset),
        .advice =
            "Open /dev/null on descriptors 0, 1 and 2 in place of closing them, and open other files with O_CLOEXEC.",
        .evidence = {file.took_stream, step.ref()},
        .bytes_at_risk = step.bytes,
        .figures = {{"offset", step.offset}},
    });
  }

  void report_overwrite(const Writer& other, const Step& step) const {
    report({
        .severity = Severity::error,
        .path = std::string(step.path()),
        .message = fmt::format("{} wrote at offset {}, over what {} had written. Each has its own position in the "
                               "file, and takes that for the end.",
                               step.process_label(), step.offset, other.process),
        .advice = "Open the file with O_APPEND in every writer, or give each a file of its own.",
        .evidence = {other.last_write, step.ref()},
        .bytes_at_risk = std::min(step.end(), other.to) - std::max(step.offset, other.from),
        .figures = {{"offset", step.offset}},
    });
  }

  // A small write at the start of a large file updates its header.
  void judge(const Watched& file) {
    const FileState* state = context.state.file(file.tag);
    if (state == nullptr || state->locks || state->mapped_shared || file.has_offset_writes) return;
    for (const Writer& writer : file.writers) {
      const bool is_done = context.all_ended || !is_open(writer);
      if (!writer.is_stream || !is_done || writer.from != 0 || writer.to >= writer.old_size ||
          (writer.to < writer.old_size / 8 && writer.old_size > 4 * kKiB))
        continue;
      report({
          .path = file.path,
          .message = fmt::format("{} wrote {} over the start of a file of {}, and never truncated it. The last {} of "
                                 "the old contents follow the new.",
                                 writer.process, format_count(writer.to, "byte"), format_count(writer.old_size),
                                 format_count(writer.old_size - writer.to)),
          .advice = "Open the file with O_TRUNC, or call ftruncate after the last write.",
          .evidence = {writer.last_write},
          .bytes_at_risk = writer.old_size - writer.to,
          .figures = {{"offset", writer.to}},
      });
    }
  }

  Table<Watched> files_{this, &MisplacedWrite::judge};  // by tag
};

}  // namespace

DetectorSpec misplaced_write() {
  using enum Action;
  return {.id = "misplaced-write",
          .actions = {open, write, truncate},
          .relies_on_absence = true,
          .sees_unselected = true,
          .is_about_data = true,
          .make = make_detector<MisplacedWrite>};
}

}  // namespace dio::findings
