// A followed file is truncated, rotated or deleted before its reader got to the end.
#include "analysis/findings/detector.h"

namespace dio::findings {
namespace {

class UnreadData final : public Detector {
 public:
  using Detector::Detector;

  void see(const Step& step) override {
    if (!step.ok) return;
    if (step.replaced != nullptr && step.replaced != step.file_state) remove(*step.replaced, step, "replaced");
    if (step.file_state == nullptr) return;
    if (step.action == Action::read) return read(step);
    if (step.action == Action::rename) return remove(*step.file_state, step, "renamed");
    if (step.action == Action::unlink && !step.file_state->linked) return remove(*step.file_state, step, "deleted");
    Watched* file = files_.find(step.file_state->tag);
    if (file == nullptr) return;
    if (step.action == Action::write) write(*file, step);
    if (step.action == Action::truncate && step.offset < file->size) truncate(*file, step);
  }

 private:
  struct Reader {
    uint32_t pid = 0;
    int32_t fd = 0;
    uint64_t descriptor = 0;  // its id; 0 if it has none, as with a ring's fixed file
    uint64_t position = 0;
    EventRef last_read;
    bool writes = false;
    bool grew = false;       // the file did, since its last read
    bool held_open = false;  // while it grew
    bool came_back = false;  // for more, which proves that it follows the file
    std::string process;
  };

  struct Watched {
    std::string path;
    uint64_t size = 0;
    EventRef last_write;
    EventRef removal;
    std::string_view outcome;
    std::vector<Reader> readers;
  };
  static constexpr size_t kMaxReaders = 4;

  void read(const Step& step) {
    if (!step.has_offset || step.path().empty()) return;
    Watched& file = files_.get(step.file_state->tag, step.path().size() + 2 * sizeof(Reader));
    if (file.readers.empty()) file = {std::string(step.path()), step.file_state->size, step.file_state->last_write};
    auto reader = std::ranges::find(file.readers, step.thread().pid, &Reader::pid);
    if (reader == file.readers.end()) {
      reader = file.readers.size() < kMaxReaders
                   ? file.readers.emplace(file.readers.end())
                   : std::ranges::min_element(
                         file.readers, {},
                         [](const Reader& each) { return std::tuple(each.came_back, each.last_read.time_ns); });
      *reader = {.pid = step.thread().pid, .position = step.offset};
    }
    const bool in_order = step.offset == reader->position;
    reader->came_back = in_order && (reader->came_back || reader->grew);
    reader->held_open = in_order && reader->held_open;
    reader->grew = false;
    reader->fd = step.fd.value_or(0);
    reader->descriptor = step.descriptor != nullptr ? step.descriptor->id : 0;
    reader->position = step.end();
    reader->last_read = step.ref();
    if (reader->process.empty()) reader->process = step.thread().process_name;
  }

  bool is_open(const Reader& reader) const {
    return reader.descriptor == 0 || context.state.descriptor_id(reader.pid, reader.fd) == reader.descriptor;
  }

  void write(Watched& file, const Step& step) const {
    const uint64_t descriptor = step.descriptor != nullptr ? step.descriptor->id : 0;
    const bool grows = step.has_offset && step.bytes != 0 && step.end() > file.size;
    for (Reader& reader : file.readers) {
      // A file that is rewritten in place, or through the reader's own descriptor, is not a followed log.
      reader.writes =
          reader.writes ||
          (reader.pid == step.thread().pid && reader.descriptor == descriptor && reader.fd == step.fd.value_or(0)) ||
          (step.has_offset && step.end() <= reader.position && !grows);
      reader.grew = reader.grew || grows;
      reader.held_open = reader.held_open || (grows && is_open(reader));
    }
    if (!grows) return;
    file.size = step.end();
    file.last_write = step.ref();
  }

  void remove(const FileState& state, const Step& step, std::string_view outcome) {
    Watched* file = files_.find(state.tag);
    if (file == nullptr || file->removal) return;
    std::erase_if(file->readers, [&](const Reader& reader) { return context.state.has_exited(reader.pid); });
    file->removal = step.ref();
    file->outcome = outcome;
  }

  void truncate(Watched& file, const Step& step) {
    for (Reader& reader : file.readers) {
      if (!context.state.has_exited(reader.pid))
        report_case(file, reader, std::max(reader.position, step.offset), step.ref(), "truncated");
      // Whether it then goes back to the start is for stale-offset to check.
      reader.position = std::min(reader.position, step.offset);
      reader.grew = false;
    }
    file.size = step.offset;
  }

  // A reader can finish a file that has lost its name, so this waits as long as it can.
  void judge(const Watched& file) {
    if (!file.removal) return;
    const int64_t latest_ns = std::max(file.removal.time_ns, file.last_write.time_ns);
    for (const Reader& reader : file.readers) {
      const bool may_continue = is_open(reader) && !context.state.has_exited(reader.pid) &&
                                context.now_ns - std::max(latest_ns, reader.last_read.time_ns) < grace_ns_;
      if (!may_continue) report_case(file, reader, reader.position, file.removal, file.outcome);
    }
  }

  void report_case(const Watched& file, const Reader& reader, uint64_t from, EventRef cause, std::string_view outcome) {
    if (reader.writes || !(reader.came_back || reader.held_open) || from >= file.size) return;
    const uint64_t unread = file.size - from;
    report({
        .severity = reader.came_back ? Severity::error : Severity::warning,
        .path = file.path,
        .message = fmt::format(
            "The file was {}, and {} (pid {}), which {}, had read only to offset {} of {}. It never read "
            "the last {}.",
            outcome, reader.process, reader.pid, reader.came_back ? "was following it" : "had it open as it grew",
            reader.position, file.size, format_count(unread, "byte")),
        .advice = outcome == "truncated"
                      ? "Rotate by renaming, not by copying and truncating, so that the reader can finish the old file."
                      : "Keep the old file open and read it to its end, until the writer has moved to the new one.",
        .evidence = {reader.last_read, file.last_write, cause},
        .bytes_at_risk = unread,
        .figures = {{"offset", reader.position}, {"size", file.size}, {"unread_bytes", unread}},
    });
  }

  const int64_t grace_ns_ = static_cast<int64_t>(threshold("unread-data-grace"));
  Table<Watched> files_{this, &UnreadData::judge};  // by tag
};

}  // namespace

DetectorSpec unread_data() {
  using enum Action;
  return {.id = "unread-data",
          .actions = {read, write, truncate, rename, unlink},
          .relies_on_absence = true,
          .sees_unselected = true,
          .is_about_data = true,
          .thresholds = {{"unread-data-grace", Threshold::Unit::duration, "10s",
                          "how long a reader that still has the old file open may take to finish it"}},
          .make = make_detector<UnreadData>};
}

}  // namespace dio::findings
