#include "analysis/live/in_flight.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/stats/figures.h"
#include "analysis/trace_facts.h"
#include "analysis/wait_story.h"
#include "base/errors.h"

namespace dio::live {

Result<> InFlight::read(const TraceReader& reader) {
  is_recording_ = reader.health().recording;
  read_ns_ = wall_ns();
  fresh_.clear();
  DIO_TRY(reader.read_in_flight(block_));
  std::set<std::pair<uint32_t, int64_t>> known;
  for (const Event& call : calls()) {
    if (!known_.contains(*known.emplace(call.thread->tid, call.time_ns).first)) fresh_.push_back(&call);
  }
  // A small flight recorder can overwrite its note before it repeats it.
  if (!known.empty()) known_ = std::move(known);
  return {};
}

std::vector<const Event*> InFlight::stuck() const {
  std::vector<const Event*> found;
  for (const Event& call : calls()) {
    if (storage_time(call) > call.duration_ns / 2) found.push_back(&call);
  }
  std::ranges::sort(found, {}, [](const Event* call) { return std::pair(call->time_ns, call->thread->tid); });
  return found;
}

uint64_t InFlight::age_ns(const Event& call) const {
  const int64_t until_ns = read_ns_ - kLagNs;
  return std::max(call.duration_ns,
                  call.time_ns < until_ns ? static_cast<uint64_t>(until_ns) - static_cast<uint64_t>(call.time_ns) : 0);
}

std::string describe_call(const Event& call) {
  const std::string_view file = stats::file_name(call.file);
  return fmt::format("{}{}{} by {} (tid {})", call_name(*call.call), file.empty() ? "" : " of ", file,
                     call.thread->name, call.thread->tid);
}

}  // namespace dio::live
