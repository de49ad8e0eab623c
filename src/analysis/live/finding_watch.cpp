#include "analysis/live/finding_watch.h"

#include <fmt/core.h>

#include <condition_variable>

#include "analysis/workers.h"
#include "base/errors.h"

namespace dio::live {
namespace {

constexpr uint64_t kMaxEvents = 1'000'000;
constexpr size_t kMaxRemembered = 4096;

}  // namespace

FindingWatch::FindingWatch(Options options)
    : options_(std::move(options)), thread_([this](const std::stop_token& stop) {
        yield_to_others();
        if (const Result<> ran = run(stop); !ran) options_.on_error(ran.error());
      }) {}

void FindingWatch::finish() {
  is_finishing_ = true;
  thread_ = {};
}

Result<> FindingWatch::run(const std::stop_token& stop) {
  DIO_ASSIGN(TraceReader reader, TraceReader::open(options_.path));
  RecentTrace trace(std::move(reader));
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any never;
  for (uint64_t judged = 0; !stop.stop_requested();) {
    const int64_t began_ns = monotonic_ns();
    DIO_TRY(trace.refresh());
    const TraceHealth health = trace.reader().health();
    const std::span<const BlockInfo> blocks = trace.reader().blocks();
    if (!blocks.empty() && blocks.back().number != judged) {
      if (blocks.back().last_ns < trace.until_ns() - kLagNs) judged = blocks.back().number;
      DIO_TRY(look(trace));
    }
    if (!health.recording) return {};
    never.wait_for(lock, stop, std::chrono::nanoseconds(std::max(kSecond, 9 * (monotonic_ns() - began_ns))),
                   [] { return false; });
  }
  if (!is_finishing_) return {};
  DIO_TRY(trace.refresh(0));
  return look(trace);
}

Result<> FindingWatch::look(RecentTrace& trace) {
  auto source = narrow(trace.newest(kMaxEvents, options_.max_bytes), options_.filter);
  const uint64_t events = trace.reader().health().events;
  DIO_ASSIGN(const Report report, make_report(*source, options_.report));
  // What was overwritten under the reader could have disproved a finding.
  if (trace.reader().health().events != events) return {};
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
