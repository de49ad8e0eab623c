// A file that is mostly holes is read as if it were full.
#include "analysis/findings/detector.h"

namespace dio::findings {
namespace {

class SparseRead final : public Detector {
 public:
  using Detector::Detector;

  void see(const Step& step) override {
    if (!step.ok || step.file_state == nullptr) return;
    const uint64_t tag = step.file_state->tag;
    if (const Argument* allocated = step.action == Action::open ? step.event->find(Arg::allocated_bytes) : nullptr) {
      Sparse& file = files_.get(tag, step.path().size() + kNameBytes);
      std::tie(file.size, file.allocated, file.path) =
          std::tuple(step.number(Arg::file_size), allocated->number, step.path());
    }
    Sparse* file = step.action != Action::open && step.bytes != 0 ? files_.find(tag) : nullptr;
    if (file == nullptr) return;
    if (step.action == Action::write) {
      file->allocated += step.bytes;
    } else if (step.offset >= file->read_to) {
      if (file->reads.count == 0) file->process = step.process_label();
      file->reads.add(step);
      file->read_to = step.end();
    }
  }

 private:
  struct Sparse {
    uint64_t size = 0;
    uint64_t allocated = 0;
    uint64_t read_to = 0;
    MatchedCalls reads;  // of one pass
    std::string path;
    std::string process;
  };

  void judge(const Sparse& file) {
    const MatchedCalls& reads = file.reads;
    if (reads.bytes < kMiB || reads.bytes / 2 < file.allocated) return;
    const uint64_t holes = reads.bytes - file.allocated;
    report({
        .path = file.path,
        .message = fmt::format(
            "{} read {} of this sparse file, which took {}. It holds only {}, so the rest was holes, read as zeros.",
            file.process, format_size(reads.bytes), format_duration(reads.time_ns), format_size(file.allocated)),
        .advice = "Skip the holes with lseek's SEEK_DATA and SEEK_HOLE, which cp and tar do with their sparse options.",
        .evidence = reads.evidence(),
        .time_ns = reads.time_ns,
        .figures = {{"hole_bytes", holes}, {"size", file.size}},
    });
  }

  Table<Sparse> files_{this, &SparseRead::judge};  // by tag
};

}  // namespace

DetectorSpec sparse_read() {
  using enum Action;
  return {.id = "sparse-read",
          .actions = {open, read, write},
          .is_judged_by_time = true,
          .make = make_detector<SparseRead>};
}

}  // namespace dio::findings
