#include "analysis/live/finding_watch.h"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <condition_variable>

#include "base/errors.h"

namespace dio::live {
namespace {

constexpr uint64_t kMaxEvents = 1'000'000;
constexpr size_t kMaxRemembered = 4096;

}  // namespace

FindingWatch::FindingWatch(Options options)
    : options_(std::move(options)), thread_([this](const std::stop_token& stop) {
        if (const sched_param none{}; options_.only_when_idle) sched_setscheduler(0, SCHED_IDLE, &none);
        if (const Result<> ran = run(stop); !ran) options_.on_error(ran.error());
      }) {}

void FindingWatch::finish() {
  thread_ = {};
  Result<> looked = refresh(0);
  if (looked) looked = look({});
  if (!looked) options_.on_error(looked.error());
}

Result<> FindingWatch::refresh(int64_t lag_ns) {
  if (!trace_) {
    DIO_ASSIGN(TraceReader reader, TraceReader::open(options_.path));
    trace_.emplace(std::move(reader));
  }
  return trace_->refresh(lag_ns);
}

Result<> FindingWatch::run(const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any never;
  for (uint64_t judged = 0; !stop.stop_requested();) {
    const int64_t began_ns = monotonic_ns();
    DIO_TRY(refresh(kLagNs));
    const bool is_recording = trace_->reader().health().recording;
    const std::span<const BlockInfo> blocks = trace_->reader().blocks();
    if (!blocks.empty() && blocks.back().number != judged) {
      if (blocks.back().last_ns < trace_->until_ns() - kLagNs) judged = blocks.back().number;
      DIO_TRY(look(stop));
    }
    if (!is_recording) break;
    const int64_t pause_ns = std::clamp(19 * (monotonic_ns() - began_ns), kSecond, kRecentNs / 4);
    never.wait_for(lock, stop, std::chrono::nanoseconds(pause_ns), [] { return false; });
  }
  return {};
}

Result<> FindingWatch::look(const std::stop_token& stop) {
  const auto source = narrow(trace_->newest(kMaxEvents, options_.max_bytes), options_.filter);
  const uint64_t events = trace_->reader().health().events;
  options_.report.stop = stop;
  DIO_ASSIGN(const Report report, make_report(*source, options_.report));
  // What was overwritten under the reader could have disproved a finding.
  if (stop.stop_requested() || trace_->reader().health().events != events) return {};
  const int64_t now_ns = monotonic_ns();
  std::erase_if(last_seen_, [&](const auto& seen) { return seen.second < now_ns - 2 * kRecentNs; });
  for (const Finding& finding : report.findings) {
    if (finding.severity == Severity::info || last_seen_.size() >= kMaxRemembered) continue;
    const std::string key = fmt::format("{} {} {}", name_of(finding.severity), finding.id, finding.path);
    if (last_seen_.insert_or_assign(key, now_ns).second) options_.on_finding(finding);
  }
  return {};
}

}  // namespace dio::live
