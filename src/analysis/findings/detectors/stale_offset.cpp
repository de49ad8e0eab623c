// A reader starts a new file at the offset that it had reached in an earlier one, so the start is never read.
#include <cstdio>

#include "analysis/findings/detector.h"

namespace dio::findings {
namespace {

// Readers are told apart by name, since a follower that is started again takes its offsets from a file.
class StaleOffset final : public Detector {
 public:
  using Detector::Detector;

  void see(const Step& step) override {
    if (step.file_state == nullptr || !step.ok) return;
    if (step.action == Action::read && step.has_offset && !step.path().empty()) return read(step);
    if (step.action == Action::seek && step.number(Arg::whence) == SEEK_END) {
      // It has asked where this file ends, so its offset is no longer a carried one.
      Reader& reader = reader_of(step);
      reader.sought_end = reader.sought_end || !reader.last_read;
      return;
    }
    Watched* file = files_.find(step.file_state->tag);
    if (file == nullptr) return;
    if (step.action == Action::write && step.has_offset && step.bytes != 0) {
      file->written = std::max(file->written, step.end());
      if (!file->first_write) file->first_write = step.ref();
      const uint64_t writer = number_key(step);
      for (Reader& reader : file->readers) reader.writes = reader.writes || reader.descriptor == writer;
    }
    if (step.action == Action::truncate && step.offset == 0) start_again(*file);
  }

 private:
  // Where a reader stood in a file that it had followed to its end.
  struct SavedOffset {
    uint64_t tag = 0;
    uint64_t offset = 0;
    EventRef last_data;
  };

  struct Reader {
    uint64_t name = 0;
    uint64_t descriptor = 0;
    uint64_t position = 0;
    uint64_t min_offset = 0;  // the lowest offset that it has read at
    EventRef last_read;
    EventRef last_data;
    bool in_order = true;
    bool at_end = false;
    bool sought_end = false;
    bool writes = false;
    SavedOffset carried;  // set while it is suspected
    EventRef stale_read;
    std::string process;
  };

  struct Watched {
    std::string path;
    uint64_t written = 0;  // how far it is known to reach
    EventRef first_write;
    std::vector<Reader> readers;
  };
  static constexpr size_t kMaxReaders = 4;

  // By number, so a process that reopens the file to write it still counts as its writer.
  static uint64_t number_key(const Step& step) {
    return key_of(step.thread().pid, static_cast<uint64_t>(step.event->fd));
  }

  Reader& reader_of(const Step& step) {
    Watched& file = files_.get(step.file_state->tag, step.path().size() + 2 * sizeof(Reader));
    if (file.readers.empty()) file = {std::string(step.path()), step.file_state->size, step.file_state->last_write, {}};
    const uint64_t name = key_of(step.thread().process_name);
    const auto known = std::ranges::find(file.readers, name, &Reader::name);
    if (known != file.readers.end()) return *known;
    if (file.readers.size() == kMaxReaders) {
      file.readers.erase(std::ranges::min_element(file.readers, {}, [](const Reader& each) {
        return std::tuple(each.carried.offset != 0, each.last_read.time_ns);
      }));
    }
    return file.readers.emplace_back(Reader{.name = name});
  }

  // Followers keep their offsets by path, or by inode number.
  static std::array<uint64_t, 2> keys_of(const Step& step, const Reader& reader) {
    const File& file = *step.file;
    const uint64_t device = uint64_t{file.device_major} << 32 | file.device_minor;
    return {key_of(reader.name, path_key(step, file.path)), key_of(reader.name, key_of(device, file.inode))};
  }

  void read(const Step& step) {
    Reader& reader = reader_of(step);
    Watched& file = *files_.find(step.file_state->tag);
    if (!reader.last_read) begin(step, reader);
    reader.in_order = reader.in_order && (step.offset == reader.position || step.offset == 0 || !reader.at_end);
    reader.min_offset = std::min(reader.min_offset, step.offset);
    // The read that shows the bug is the first one that had something to miss.
    if (reader.carried.offset != 0 && reader.min_offset != 0 &&
        (!reader.stale_read || reader.stale_read.time_ns < file.first_write.time_ns)) {
      reader.stale_read = step.ref();
    }
    reader.descriptor = number_key(step);
    reader.position = step.end();
    reader.last_read = step.ref();
    if (step.bytes != 0) {
      reader.last_data = step.ref();
      file.written = std::max(file.written, step.end());
    }
    const bool whole = step.file_state->last_write && step.end() >= step.file_state->size;
    reader.at_end = step.bytes < step.event->size || whole;
    if (!reader.at_end || !reader.in_order || !reader.last_data || reader.writes) return;
    for (const uint64_t key : keys_of(step, reader))
      saved_.get(key) = {step.file_state->tag, step.end(), reader.last_data};
  }

  void begin(const Step& step, Reader& reader) {
    reader.min_offset = reader.position = step.offset;
    if (step.offset == 0 || reader.sought_end) {
      reader.carried = {};
      return;
    }
    for (const uint64_t key : keys_of(step, reader)) {
      const SavedOffset* saved = saved_.find(key);
      if (saved != nullptr && saved->tag != step.file_state->tag && saved->offset == step.offset)
        reader.carried = *saved;
    }
    if (reader.carried.offset != step.offset) reader.carried = {};
    if (reader.carried.offset != 0) reader.process = step.process_label();
  }

  // A file that is emptied is a new one to its readers, under the same tag.
  void start_again(Watched& file) {
    judge(file);
    file.written = 0;
    file.first_write = {};
    for (Reader& reader : file.readers) {
      const bool followed = reader.at_end && reader.in_order && !reader.writes;
      reader = {.name = reader.name,
                .carried = followed ? SavedOffset{0, reader.position, reader.last_data} : SavedOffset{}};
    }
  }

  void judge(const Watched& file) {
    for (const Reader& reader : file.readers) {
      if (reader.carried.offset == 0 || !reader.stale_read || reader.min_offset == 0 || reader.writes) continue;
      // With no write in the trace, the file may well be empty.
      const bool certain = file.written != 0;
      const bool emptied = reader.carried.tag == 0;
      if (certain ? reader.last_read.time_ns < file.first_write.time_ns : emptied) continue;
      const uint64_t missed = certain ? std::min(reader.min_offset, file.written) : reader.min_offset;
      report({
          .severity = certain ? Severity::error : Severity::warning,
          .path = file.path,
          .message = fmt::format("{} began to read {} at offset {}, where it had stopped {}. {}{} never read.",
                                 reader.process, emptied ? "the emptied file" : "a new file", reader.carried.offset,
                                 emptied ? "before" : "in an earlier one", certain ? "" : "Up to ",
                                 format_count(missed, "byte") + (missed == 1 ? " was" : " were")),
          .advice = "Start at offset 0 when the file is new or shorter than the saved offset. A path or an inode "
                    "number can be reused, so also compare the file's birth time or its first bytes.",
          .evidence = {reader.carried.last_data, file.first_write, reader.stale_read},
          .bytes_at_risk = missed,
          .figures = {{"offset", reader.carried.offset}, {"unread_bytes", missed}},
      });
    }
  }

  RecentTable<SavedOffset> saved_{context.forgotten};
  Table<Watched> files_{this, &StaleOffset::judge};  // by tag
};

}  // namespace

DetectorSpec stale_offset() {
  return {.id = "stale-offset",
          .actions = {Action::read, Action::write, Action::seek, Action::truncate},
          .relies_on_absence = true,
          .sees_unselected = true,
          .is_about_data = true,
          .make = make_detector<StaleOffset>};
}

}  // namespace dio::findings
