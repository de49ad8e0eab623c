// A large file is read or written in small pieces at random offsets.
#include "analysis/findings/detector.h"
#include "model/constants.h"

namespace dio::findings {
namespace {

class RandomIo final : public Detector {
 public:
  using Detector::Detector;

  void see(const Step& step) override {
    if (!step.has_offset || step.bytes == 0 || !on_real_file(step)) return;
    const bool writes = step.action == Action::write;
    const uint64_t key = key_of(step.file_state->tag, writes ? 1 : 0);
    // Any number of threads can each go through a part of one file in order.
    const ThreadState::Position& own = step.thread_state->position;
    const bool continues =
        own.tag == step.file_state->tag && own.action == step.action && is_near(step.offset, own.end);

    // A file that is only ever accessed sequentially from its start costs no memory.
    const bool may_jump = !continues && step.offset != 0 && requested_bytes(step) <= size_;
    Flow* flow = may_jump ? &flows_.get(key, kNameBytes) : flows_.find(key);
    if (flow == nullptr) return;
    auto* stream = std::ranges::find_if(flow->ends, [&](uint64_t end) { return is_near(step.offset, end); });
    const bool is_new = stream == flow->ends.end();
    if (is_new) stream = &flow->ends[flow->streams++ % flow->ends.size()];
    *stream = step.end();
    ++flow->calls;
    flow->writes = writes;
    if (may_jump && is_new) jump(*flow, step);
  }

 private:
  struct Flow {
    std::array<uint64_t, 8> ends{};  // of the latest runs, since a merge reads several in turn
    uint64_t streams = 0;
    uint64_t calls = 0;
    MatchedCalls jumps;
    uint64_t min_offset = UINT64_MAX;
    uint64_t max_end = 0;
    uint64_t to_device = 0;
    uint64_t cached = 0;
    EventRef last_to_device;
    bool writes = false;
    std::string path;
    std::string process;
  };

  // Read-ahead covers a short skip, and a log in pages writes its last one again.
  static bool is_near(uint64_t offset, uint64_t end) { return offset - end <= 16 * kKiB || end - offset <= 8 * kKiB; }

  void jump(Flow& flow, const Step& step) const {
    const Event& event = *step.event;
    flow.jumps.add(step);
    flow.min_offset = std::min(flow.min_offset, step.offset);
    flow.max_end = std::max(flow.max_end, step.end());
    const bool direct = event.call->source != Source::syscall
                            ? event.find(Arg::direct) != nullptr
                            : step.descriptor != nullptr && (step.descriptor->flags & kOpenDirect) != 0;
    if (direct || (flow.writes ? is_synchronous(step) : event.disk_read_bytes != 0)) {
      ++flow.to_device;
      flow.last_to_device = step.ref();
    } else if (!flow.writes && event.has(Event::kHasDiskRead)) {
      ++flow.cached;
    }
    if (flow.jumps.count != min_count_) return;
    flow.path = step.path();
    flow.process = step.process_label();
  }

  void judge(const Flow& flow) {
    const MatchedCalls& jumps = flow.jumps;
    const uint64_t span = flow.max_end - flow.min_offset;
    if (jumps.count < min_count_ || span < min_span_ || !is_share(jumps.count, flow.calls, 50)) return;
    const bool is_costly = flow.to_device >= min_count_ || is_share(flow.to_device, jumps.count, 10);
    const std::string device_note =
        flow.to_device != 0          ? fmt::format(" {} of them went to the device.", format_count(flow.to_device))
        : flow.cached == jumps.count ? " All hit the page cache, but each would wait for the device if it were cold."
                                     : "";
    report({
        .severity = is_costly ? Severity::warning : Severity::info,
        .path = flow.path,
        .message = fmt::format("{} made {} of {} on average at random offsets across {}, which took {}.{}",
                               flow.process, format_count(jumps.count, flow.writes ? "write" : "read"),
                               format_size(jumps.bytes / jumps.count), format_size(span),
                               format_duration(jumps.time_ns), device_note),
        .advice = flow.cached == jumps.count ? "Nothing, as long as the file fits in the page cache."
                  : flow.writes
                      ? "Sort the writes by offset and merge adjacent ones, or append them to a log."
                      : "Sort the reads by offset and merge adjacent ones, or keep several in flight with io_uring "
                        "or POSIX_FADV_WILLNEED. If most of the file is needed, read it once in order.",
        .evidence = {jumps.first, jumps.previous, jumps.last, flow.last_to_device},
        .time_ns = jumps.time_ns,
        .figures =
            {{"calls", jumps.count}, {"bytes", jumps.bytes}, {"span_bytes", span}, {"device_calls", flow.to_device}},
        .culprits = {jumps.last},
    });
  }

  const uint64_t size_ = threshold("random-io-size");
  const uint64_t min_count_ = threshold("random-io-count", 1);
  const uint64_t min_span_ = threshold("random-io-span");
  Table<Flow> flows_{this, &RandomIo::judge};  // by tag and direction
};

}  // namespace

DetectorSpec random_io() {
  using enum Threshold::Unit;
  return {.id = "random-io",
          .actions = {Action::read, Action::write},
          .relies_on_absence = true,
          .is_judged_by_time = true,
          .thresholds = {{"random-io-size", size, "64KiB", "the largest read or write that counts as random"},
                         {"random-io-count", count, "500", "how many random reads, or writes, a file must get"},
                         {"random-io-span", size, "2MiB", "how much of the file they must be spread over"}},
          .make = make_detector<RandomIo>};
}

}  // namespace dio::findings
