// The same bytes of a file are read over and over while nothing changes them.
#include <cstdio>

#include "analysis/findings/detector.h"

namespace dio::findings {
namespace {

// The range from the lowest offset to the highest holds all that was read, so bytes read over its length can only
// understate how often each was.
class Reread final : public Detector {
 public:
  using Detector::Detector;

  void see(const Step& step) override {
    if (!step.ok || !on_real_file(step)) return;
    if (step.action == Action::seek) return seek_back(step);
    if (!step.has_offset || step.bytes == 0) return;
    Version& file = files_.get(step.file_state->tag, kNameBytes);
    if (file.written != step.file_state->last_write.sequence) {
      judge(file);
      file = {.written = step.file_state->last_write.sequence};
    }
    file.reads.add(step);
    file.last = {step.offset, step.end()};
    file.min_offset = std::min(file.min_offset, step.offset);
    file.max_end = std::max(file.max_end, step.end());

    const uint32_t pid = step.thread().pid;
    auto* reader = std::ranges::find(file.readers, pid, &Reader::pid);
    if (reader == file.readers.end()) {
      reader = std::ranges::min_element(file.readers, {}, &Reader::bytes);
      *reader = {pid};
    }
    reader->bytes += step.bytes;
    if (file.path.empty() && repeats(file, file.reads.bytes)) file.path = step.path();
    if (reader->bytes > file.named.bytes && repeats(file, reader->bytes)) {
      if (file.named.pid != pid) file.process = step.process_label();
      file.named = *reader;
    }
  }

 private:
  struct Reader {
    uint32_t pid = 0;
    uint64_t bytes = 0;
  };
  // A file between two writes.
  struct Version {
    uint64_t written = 0;  // the sequence of the first of them
    MatchedCalls reads;
    uint64_t min_offset = UINT64_MAX;
    uint64_t max_end = 0;
    std::array<Reader, 4> readers{};     // the busiest
    std::pair<uint64_t, uint64_t> last;  // the range of the last read
    uint64_t seeks_into_last = 0;
    Reader named;
    std::string path;
    std::string process;

    uint64_t range() const { return max_end - min_offset; }
  };

  bool repeats(const Version& file, uint64_t bytes) const { return bytes >= times_ * file.range(); }

  // A shell reads a block, keeps one line, and seeks back, as it must where its children share the position.
  void seek_back(const Step& step) {
    Version* file = files_.find(step.file_state->tag);
    if (file == nullptr) return;
    if (const auto to = static_cast<uint64_t>(step.event->ret); to > file->last.first && to < file->last.second)
      ++file->seeks_into_last;
    const uint64_t distance = step.number(Arg::seek_offset);
    if (static_cast<int64_t>(distance) >= 0 || step.number(Arg::whence) != SEEK_CUR) return;
    const auto subtract = [&](uint64_t& bytes) { bytes -= std::min(bytes, -distance); };
    subtract(file->reads.bytes);
    if (file->named.pid == step.thread().pid) subtract(file->named.bytes);
    for (Reader& reader : file->readers) {
      if (reader.pid == step.thread().pid) subtract(reader.bytes);
    }
  }

  void judge(const Version& file) {
    const uint64_t range = file.range();
    if (file.path.empty() || range == 0 || !repeats(file, file.reads.bytes)) return;
    // A database looks at a counter in its header to learn whether it has to read the rest again.
    if (file.min_offset != 0 && range < 512) return;
    const bool by_one = repeats(file, file.named.bytes);
    // Every program that starts reads the headers of its libraries, and some small settings.
    if (!by_one && range < 64 * kKiB) return;
    const uint64_t bytes = by_one ? file.named.bytes : file.reads.bytes;
    const double again = static_cast<double>(bytes - range) / static_cast<double>(file.reads.bytes);
    const auto time_ns = static_cast<uint64_t>(static_cast<double>(file.reads.time_ns) * again);
    report({
        .severity = bytes - range >= size_ ? Severity::warning : Severity::info,
        .path = file.path,
        .message =
            fmt::format("{} read {} from the same {}, which is {} times its size, with no traced write in between. "
                        "Reading it again took about {}.",
                        by_one ? file.process : "Several processes", format_size(bytes), format_size(range),
                        format_count(bytes / range), format_duration(time_ns)),
        .advice = is_share(file.seeks_into_last, file.reads.count, 50)
                      ? "It keeps seeking into what it has just read, which drops its buffer. Seek only when the "
                        "position has to change."
                  : by_one ? "Keep what was read in memory, or enlarge the program's cache. To notice a change, use "
                             "inotify or compare the file's mtime."
                           : "Have one process do the work of many, so that the file is read once.",
        .evidence = file.reads.evidence(),
        .time_ns = time_ns,
        .figures = {{"times", bytes / range}, {"bytes", bytes}, {"span_bytes", range}},
    });
  }

  const uint64_t times_ = threshold("reread-times", 2);
  const uint64_t size_ = threshold("reread-size");
  Table<Version> files_{this, &Reread::judge};  // by tag
};

}  // namespace

DetectorSpec reread() {
  using enum Threshold::Unit;
  return {.id = "reread",
          .actions = {Action::read, Action::seek},
          .relies_on_absence = true,
          .is_judged_by_time = true,
          .thresholds = {{"reread-times", count, "20", "how many times the same bytes must be read"},
                         {"reread-size", size, "1MiB", "how much must be read again for a warning"}},
          .make = make_detector<Reread>};
}

}  // namespace dio::findings
