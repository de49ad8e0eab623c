// io_uring hands many of a process's requests to kernel worker threads, at the cost of a wake-up and a switch each.
#include <linux/io_uring.h>

#include "analysis/findings/detector.h"

namespace dio::findings {
namespace {

enum class Cause : uint8_t { asked, ordered, opcode, too_large, direct, buffered_write, buffered_read };

// What would be the likely reason, if this request went to a worker.
Cause cause_of(const Step& step) {
  const Event& event = *step.event;
  const uint64_t flags = step.number(Arg::request_flags);
  if (event.call->transfer != Transfer::read && event.call->transfer != Transfer::write) return Cause::opcode;
  // Only these take a buffered write without a worker. On the others, dropping a flag would change nothing.
  const bool can_write_inline =
      step.file != nullptr && (step.file->filesystem == "xfs" || step.file->filesystem == "btrfs");
  if (step.action == Action::write && event.find(Arg::direct) == nullptr && !can_write_inline)
    return Cause::buffered_write;
  if ((flags & IOSQE_ASYNC) != 0) return Cause::asked;
  if ((flags & IOSQE_IO_DRAIN) != 0) return Cause::ordered;
  if (event.find(Arg::direct) == nullptr)
    return step.action == Action::write ? Cause::buffered_write : Cause::buffered_read;
  const uint64_t limit = step.number(Arg::max_sectors_kb);
  return limit != 0 && event.size > limit * kKiB ? Cause::too_large : Cause::direct;
}

class UringPunted final : public Detector {
 public:
  using Detector::Detector;

  void see(const Step& step) override {
    const Event& event = *step.event;
    if (event.call->source != Source::io_uring || !step.first || !step.on_storage) return;
    const Argument* mode = event.find(Arg::request_mode);
    if (mode == nullptr) return;
    const Cause cause = cause_of(step);
    Kind& kind = kinds_.get(key_of(step.thread().pid, uint64_t{event.call->id} << 8 | static_cast<uint64_t>(cause)),
                            step.path().size() + kNameBytes);
    ++kind.requests;
    if (mode->number != static_cast<uint64_t>(RequestMode::worker)) return;
    if (kind.punted.count == 0) {
      kind.cause = cause;
      kind.call = event.call->name;
      kind.max_sectors_kb = step.number(Arg::max_sectors_kb);
      kind.filesystem =
          step.file != nullptr && !step.file->filesystem.empty() ? step.file->filesystem : "the filesystem";
      kind.process = step.process_label();
    }
    kind.punted.add(step);
    const uint64_t tag = step.file_state != nullptr ? step.file_state->tag : 0;
    if (tag == 0 || std::exchange(kind.last_tag, tag) != tag) kind.common.add(step.path());
  }

 private:
  struct Kind {
    uint64_t requests = 0;
    MatchedCalls punted;
    Cause cause{};
    std::string_view call;
    uint64_t max_sectors_kb = 0;
    uint64_t last_tag = 0;
    CommonPath common;
    std::string filesystem;
    std::string process;
  };

  // The cause, and the advice.
  static std::pair<std::string, std::string> explain(const Kind& kind) {
    switch (kind.cause) {
      case Cause::asked:
        return {"They requested that with IOSQE_ASYNC.", "Do not set IOSQE_ASYNC on requests that rarely block."};
      case Cause::ordered:
        return {"They had IOSQE_IO_DRAIN, which defers a request.",
                "Order requests with IOSQE_IO_LINK, or in the program."};
      case Cause::opcode:
        return {"That is how the kernel runs this opcode whenever it might block.",
                "If the program only waits for each one, the plain system call is cheaper."};
      case Cause::too_large:
        return {fmt::format("The likely cause: they are direct, and larger than the device's max_sectors_kb of {}.",
                            kind.max_sectors_kb),
                fmt::format("Split them into requests of at most {} KiB.", kind.max_sectors_kb)};
      case Cause::direct:
        return {
            "The likely cause: they are direct, but had to extend the file, allocate blocks, or wait for a lock or "
            "for room in the device's queue.",
            "Write the file out to its full size first, align requests to its blocks, and keep fewer in flight."};
      case Cause::buffered_write:
        return {
            fmt::format("The likely cause: they are buffered writes, which {} could not accept without blocking.",
                        kind.filesystem),
            "Use O_DIRECT on a file that is already allocated, make the writes fewer and larger, or use plain pwrite."};
      case Cause::buffered_read: break;
    }
    return {fmt::format("The likely cause: they are buffered reads, which {} could not serve without blocking.",
                        kind.filesystem),
            "Use O_DIRECT, make the reads fewer and larger, or use plain pread."};
  }

  void judge(const Kind& kind) {
    const MatchedCalls& punted = kind.punted;
    if (punted.count < min_count_ || !is_share(punted.count, kind.requests, share_)) return;
    auto [cause, advice] = explain(kind);
    const bool expected = kind.cause == Cause::asked || kind.cause == Cause::ordered || kind.cause == Cause::opcode;
    report({
        .severity = expected ? Severity::info : Severity::warning,
        .path = kind.common.path,
        .message = fmt::format("{} of {} {} requests of {} went to kernel worker threads, and took {} on average. {}",
                               format_count(punted.count), format_count(kind.requests), kind.call, kind.process,
                               format_duration(punted.time_ns / punted.count), cause),
        .advice = std::move(advice),
        .evidence = punted.evidence(),
        .time_ns = punted.time_ns,
        .figures = {{"punted", punted.count}, {"requests", kind.requests}},
    });
  }

  const uint64_t min_count_ = threshold("uring-punted-count", 1);
  const uint64_t share_ = threshold("uring-punted-share");
  Table<Kind> kinds_{this, &UringPunted::judge};  // by process, opcode and cause
};

}  // namespace

DetectorSpec uring_punted() {
  using enum Threshold::Unit;
  return {
      .id = "uring-punted",
      .relies_on_absence = true,
      .is_judged_by_time = true,
      .thresholds = {{"uring-punted-count", count, "50", "how many similar requests of a process must go to workers"},
                     {"uring-punted-share", percent, "10%", "what share of such requests they must be"}},
      .make = make_detector<UringPunted>};
}

}  // namespace dio::findings
