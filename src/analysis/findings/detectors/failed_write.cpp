// Data that the kernel refused, or took only a part of, is never written again.
#include <cerrno>

#include "analysis/findings/detector.h"
#include "analysis/findings/misalignment.h"
#include "base/capped.h"
#include "model/names.h"

namespace dio::findings {
namespace {

class FailedWrite final : public Detector {
 public:
  using Detector::Detector;

  void see(const Step& step) override {
    if (step.replaced != nullptr && step.ok) discard(step.replaced->tag);
    if (!on_real_file(step)) return;
    const uint64_t tag = step.file_state->tag;
    if (step.action == Action::unlink && step.ok) return discard(tag);
    if (step.action == Action::close && is_refusal(step))
      return refuse(step, 0, std::max<uint64_t>(step.file_state->unsynced_bytes, 1));
    Refusals* known = files_.find(tag);
    // A program that empties the file starts again.
    if (known != nullptr && step.action == Action::truncate && step.ok && step.offset == 0) known->starts_again = true;
    if (step.action != Action::write || !step.event->has(Event::kHasResult)) return;
    if (known != nullptr && step.bytes != 0) make_good(*known, step);
    // A copy may move less than it was asked to, and asks for more than there is.
    if (step.event->call->transfer == Transfer::copy) {
      if (step.failed_with(ENOSPC) || step.failed_with(EDQUOT) || step.failed_with(EFBIG)) refuse(step, step.offset, 1);
    } else if (step.ok ? step.bytes < step.event->size : is_refusal(step)) {
      refuse(step, step.end(), step.event->size - step.bytes);
    }
  }

 private:
  static constexpr size_t kMaxRanges = 1024;

  struct Refusals {
    std::map<uint64_t, uint64_t> ranges;  // their ends by their starts; they do not touch
    uint64_t unlisted_bytes = 0;
    MatchedCalls calls;
    EventRef emptied;
    int64_t error = 0;  // the last; 0 if the writes were only short
    bool discarded = false;
    bool starts_again = false;
    bool was_closed = false;  // the error came from the close, so the size is not known
    Misalignment misalignment;
    std::string path;
    std::string process;
  };

  // The others ask for another try, or belong to bad-fd.
  static bool is_refusal(const Step& step) {
    return step.event->failed() && std::ranges::none_of(std::array{EAGAIN, EINTR, EBADF, ECANCELED, EOPNOTSUPP, ENOSYS},
                                                        [&](int code) { return step.failed_with(code); });
  }

  void discard(uint64_t tag) {
    if (Refusals* known = files_.find(tag)) known->discarded = true;
  }

  void refuse(const Step& step, uint64_t from, uint64_t bytes) {
    if (bytes == 0) return;
    const uint64_t tag = step.file_state->tag;
    Refusals& file = files_.get(tag, step.path().size() + kNameBytes);
    if (file.ranges.empty()) file = {.path = std::string(step.path()), .process = step.process_label()};
    file.calls.add(step);
    file.emptied = step.file_state->emptied;
    file.discarded = step.file->deleted;
    file.was_closed = step.action == Action::close;
    if (!step.ok) file.error = step.event->ret;
    file.misalignment.add(*step.event);
    uint64_t to = from;
    add_capped(to, bytes);
    auto next = file.ranges.upper_bound(from);
    if (next != file.ranges.begin() && std::prev(next)->second >= from) from = (--next)->first;
    for (; next != file.ranges.end() && next->first <= to; next = file.ranges.erase(next))
      to = std::max(to, next->second);
    if (file.ranges.size() < kMaxRanges &&
        files_.resize(tag, step.path().size() + kNameBytes * (file.ranges.size() + 1))) {
      file.ranges[from] = to;
    } else {
      add_capped(file.unlisted_bytes, to - from);
    }
  }

  // An append lands wherever the end is by then, so without an offset the oldest refusal is meant.
  static void make_good(Refusals& file, const Step& step) {
    if (std::exchange(file.starts_again, false)) file.ranges.clear();
    if (file.ranges.empty()) return;
    const uint64_t from = step.has_offset ? step.offset : file.ranges.begin()->first;
    const uint64_t to = from + step.bytes;
    auto next = file.ranges.upper_bound(from);
    if (next != file.ranges.begin() && std::prev(next)->second > from) --next;
    while (next != file.ranges.end() && next->first < to) {
      const auto [start, end] = *next;
      next = file.ranges.erase(next);
      if (start < from) file.ranges[start] = from;
      if (end > to) file.ranges[to] = end;
    }
  }

  static std::string describe(const Refusals& file, uint64_t bytes) {
    if (file.was_closed)
      return fmt::format("{} closed the file and got {}, so what it wrote may not be stored.", file.process,
                         error_name(file.error));
    std::string text =
        fmt::format("{} of {} {}, and {} never written again.", format_count(file.calls.count, "write"), file.process,
                    file.error != 0 ? "failed with " + error_name(file.error) : "took only part of the data",
                    format_count(bytes, "byte") + (bytes == 1 ? " was" : " were"));
    if (file.misalignment) text += " " + file.misalignment.describe();
    if (file.emptied) text += " The file had been emptied first, so its old contents are gone too.";
    if (file.discarded) text += " The file was deleted or replaced, so the program may have noticed.";
    return text;
  }

  void judge(const Refusals& file) {
    if (file.ranges.empty()) return;
    uint64_t bytes = file.unlisted_bytes;
    for (const auto& [from, to] : file.ranges) add_capped(bytes, to - from);
    report({
        .severity = file.discarded ? Severity::info : Severity::error,
        .path = file.path,
        .message = describe(file, bytes),
        .advice = file.misalignment ? file.misalignment.advice()
                  : file.error == 0 ? "Check how much each write took, and write the rest in a loop."
                  : file.emptied ? "Write a new file, check each call, and rename it over the old one only when all is "
                                   "stored. If a call fails, delete the new file."
                                 : "Check the result of each write and close. Keep the data and write it again once "
                                   "the cause is gone, or delete the incomplete file.",
        .evidence = {file.emptied, file.calls.first, file.calls.last},
        .bytes_at_risk = bytes,
        .figures = {{"writes", file.calls.count}, {"refused_bytes", bytes}},
    });
  }

  Table<Refusals> files_{this, &FailedWrite::judge};  // by tag
};

}  // namespace

DetectorSpec failed_write() {
  using enum Action;
  return {.id = "failed-write",
          .actions = {write, close, truncate, unlink, rename},
          .relies_on_absence = true,
          .sees_unselected = true,
          .is_about_data = true,
          .make = make_detector<FailedWrite>};
}

}  // namespace dio::findings
