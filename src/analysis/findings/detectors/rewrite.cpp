// A whole file is written anew, over and over.
#include <fcntl.h>

#include "analysis/findings/detector.h"

namespace dio::findings {
namespace {

// It goes by path, and a rename carries the count along, so a temporary name counts for the file that it becomes.
class Rewrite final : public Detector {
 public:
  using Detector::Detector;

  void see(const Step& step) override {
    if (!step.ok || !step.first || !on_real_file(step)) return;
    const uint64_t key = path_key(step, step.path());
    const bool is_new = step.action == Action::open && (step.open_flags & (O_TRUNC | O_EXCL)) != 0;
    Versions* file = is_new ? &files_.get(key, kNameBytes) : files_.find(key);
    if (file == nullptr) return;
    if (step.action == Action::unlink) return files_.erase(key);
    file->time_ns += step.own_ns();
    if (is_new) ++file->count;
    if (step.action == Action::write) file->writes.add(step);
    std::string_view path = step.path();
    if (step.action == Action::rename && step.event->file2 != nullptr) {
      const Versions moved = *file;
      files_.erase(key);
      path = step.event->file2->path;
      file = &files_.get(path_key(step, path), kNameBytes);
      file->count += moved.count;
      file->time_ns += moved.time_ns;
      file->renamed_bytes += moved.renamed_bytes + moved.writes.bytes;
      file->writes.last = moved.writes.last;
    }
    if (file->count >= min_count_ && file->path.empty())
      std::tie(file->path, file->process) = std::pair(path, step.process_label());
  }

 private:
  struct Versions {
    uint64_t count = 0;
    uint64_t time_ns = 0;
    uint64_t renamed_bytes = 0;
    MatchedCalls writes;
    std::string path;
    std::string process;
  };

  void judge(const Versions& file) {
    const uint64_t bytes = file.renamed_bytes + file.writes.bytes;
    if (file.count < min_count_ || bytes == 0) return;
    report({
        .path = file.path,
        .message =
            fmt::format("{} wrote this whole file anew {} times, with {} each on average and {} in all. That took {}.",
                        file.process, format_count(file.count), format_size(bytes / file.count), format_size(bytes),
                        format_duration(file.time_ns)),
        .advice = "Save once for many changes, or write only what has changed, as by appending it to a log.",
        .evidence = {file.writes.last},
        .time_ns = file.time_ns,
        .figures = {{"times", file.count}, {"bytes", bytes}},
    });
  }

  const uint64_t min_count_ = threshold("rewrite-times", 2);
  Table<Versions> files_{this, &Rewrite::judge};  // by path_key
};

}  // namespace

DetectorSpec rewrite() {
  using enum Action;
  return {.id = "rewrite",
          .actions = {open, write, sync, close, rename, unlink},
          .is_judged_by_time = true,
          .thresholds = {{"rewrite-times", Threshold::Unit::count, "20", "how many times a file must be written anew"}},
          .make = make_detector<Rewrite>};
}

}  // namespace dio::findings
