// Two processes read a file and each writes back its own version, so the later one discards the change of the earlier.
#include "analysis/findings/detector.h"

namespace dio::findings {
namespace {

class LostUpdate final : public Detector {
 public:
  using Detector::Detector;

  void see(const Step& step) override {
    const bool renames = step.action == Action::rename && step.event->file2 != nullptr;
    const FileState* old = renames                                               ? step.replaced
                           : step.action == Action::truncate && step.offset == 0 ? step.file_state
                                                                                 : nullptr;
    if (!step.ok || old == nullptr || old->synthetic) return;
    const std::string_view path = renames ? step.event->file2->path : step.path();
    const uint32_t pid = step.thread().pid;
    const int64_t read_ns = old->last_read_ns(pid);
    Update* last = updates_.find(path_key(step, path));
    const bool is_stale =
        last != nullptr && std::ranges::count(last->stale_readers, pid) != 0 && read_ns < last->commit.time_ns;
    if (is_stale) report_loss(*last, step, path, old->size);
    if (read_ns == 0 && !is_stale) return updates_.erase(path_key(step, path));

    Update next{step.ref(), last != nullptr ? last->stale_readers : std::vector<uint32_t>()};
    for (const FileState::Reader& reader : old->readers) next.stale_readers.push_back(reader.pid);
    std::erase_if(next.stale_readers,
                  [&](uint32_t other) { return other == 0 || other == pid || context.state.has_exited(other); });
    if (next.stale_readers.empty()) return updates_.erase(path_key(step, path));
    if (next.stale_readers.size() > kMaxReaders)
      next.stale_readers.erase(next.stale_readers.begin(), next.stale_readers.end() - kMaxReaders);
    next.process = step.process_label();
    updates_.get(path_key(step, path), 2 * kNameBytes) = std::move(next);
  }

 private:
  static constexpr size_t kMaxReaders = 16;

  // The latest change to a file by a process that had read it.
  struct Update {
    EventRef commit;
    std::vector<uint32_t> stale_readers;  // of an earlier version
    std::string process;
  };

  void report_loss(const Update& lost, const Step& step, std::string_view path, uint64_t size) const {
    report({
        .path = std::string(path),
        .message = fmt::format("{} read this file, {} then changed it, and the first wrote its own version without "
                               "reading it again. The change in between is lost.",
                               step.process_label(), lost.process),
        .advice =
            "Hold a lock from before the read until after the write, on a file that is never replaced or deleted.",
        .evidence = {lost.commit, step.ref()},
        .bytes_at_risk = size,
    });
  }

  RecentTable<Update> updates_{context.forgotten};  // by path_key
};

}  // namespace

DetectorSpec lost_update() {
  return {.id = "lost-update",
          .actions = {Action::rename, Action::truncate},
          .relies_on_absence = true,
          .sees_unselected = true,
          .is_about_data = true,
          .make = make_detector<LostUpdate>};
}

}  // namespace dio::findings
