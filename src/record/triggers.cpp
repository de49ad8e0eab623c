#include "record/triggers.h"

#include <fmt/core.h>

#include "analysis/wait_story.h"
#include "base/units.h"

namespace dio::record {
namespace {

constexpr int64_t kAfterNs = 2 * kSecond;
// A stall that ends by then is saved whole.
constexpr int64_t kMaxWaitNs = 10 * kSecond;
// Slow calls come in bursts, and a copy for each would make the trouble worse. The interval doubles while it lasts.
constexpr int64_t kMinIntervalNs = 10 * kSecond;
constexpr int64_t kMaxIntervalNs = 640 * kSecond;

std::string describe(const Event& call, uint64_t time_ns) {
  const bool is_stuck = call.has(Event::kUnfinished);
  const std::string waits = describe_waits(call);
  return fmt::format("{} {} {}{}.{}{}", live::describe_call(call), is_stuck ? "was stuck for" : "took",
                     call.has(Event::kBeganEarlier) ? "at least " : "", format_duration(time_ns),
                     waits.empty() ? "" : " ", waits);
}

}  // namespace

void Triggers::offer(Trigger trigger, uint64_t weight, int64_t now_ns) {
  if (!pending_) pending_ = {.first_ns = now_ns, .last_ns = now_ns};
  pending_->trigger = std::move(trigger);
  pending_->weight = weight;
  pending_->bytes = bytes_;
}

void Triggers::see(const Event& call, uint64_t time_ns, int64_t now_ns) {
  const bool is_stuck = call.has(Event::kUnfinished);
  // The last snapshot has it as a slow call, finished or not.
  const auto noticed_ns = static_cast<int64_t>(std::max<uint64_t>(options_.slow_ns, kSecond));
  if (time_ns < options_.slow_ns || (!is_stuck && call.end_ns() <= covered_ns_) ||
      call.time_ns + noticed_ns <= covered_ns_)
    return;
  const bool is_same =
      pending_ && pending_->trigger.time_ns == call.time_ns && pending_->trigger.tid == call.thread->tid;
  if (is_same && is_stuck && !pending_->is_stuck) return;
  if (!pending_ || is_same || time_ns > pending_->weight || bytes_ - pending_->bytes > keep_ / 2) {
    // What led up to a stall is overwritten while it lasts.
    const uint64_t bytes = is_same ? pending_->bytes : bytes_;
    offer({describe(call, time_ns), call.time_ns, call.thread->tid}, time_ns, now_ns);
    pending_->bytes = bytes;
    pending_->is_stuck = is_stuck;
  }
  if (is_stuck) pending_->last_ns = now_ns;
}

void Triggers::see(const live::Tail& tail, int64_t now_ns) {
  const std::scoped_lock lock(mutex_);
  bytes_ = tail.bytes();
  if (options_.slow_ns == 0) return;
  for (const Block& block : tail.blocks()) {
    for (const Event& call : block.events()) {
      if (call.duration_ns >= options_.slow_ns) [[unlikely]]
        see(call, options_.all_calls || storage_time(call) >= options_.slow_ns ? call.duration_ns : 0, now_ns);
    }
  }
  const live::InFlight* in_flight = tail.in_flight();
  if (in_flight == nullptr) return;
  for (const Event* call : in_flight->stuck()) see(*call, in_flight->age_ns(*call), now_ns);
  for (const Event& call : options_.all_calls ? in_flight->calls() : std::span<const Event>())
    see(call, in_flight->age_ns(call), now_ns);
}

void Triggers::see(const Finding& finding, int64_t now_ns) {
  const std::scoped_lock lock(mutex_);
  if (finding.severity != Severity::error || (pending_ && pending_->weight == UINT64_MAX)) return;
  offer({fmt::format("error {}{}{}. {}", finding.id, finding.path.empty() ? "" : " on ", finding.path, finding.message),
         finding.evidence.empty() ? 0 : finding.evidence.back().time_ns},
        UINT64_MAX, now_ns);
}

std::optional<Trigger> Triggers::take_due(int64_t now_ns, bool last_chance) {
  const std::scoped_lock lock(mutex_);
  if (!pending_) return std::nullopt;
  // A snapshot without its trigger would only push out one that has it.
  if (bytes_ - pending_->bytes > keep_ / 4 * 3) {
    pending_.reset();
    return std::nullopt;
  }
  const int64_t since_ns = saved_ns_ ? now_ns - *saved_ns_ : INT64_MAX;
  const bool is_settled = now_ns >= std::min(pending_->last_ns + kAfterNs, pending_->first_ns + kMaxWaitNs);
  const bool is_about_to_go = bytes_ - pending_->bytes > keep_ / 3;
  if (!last_chance && !(is_settled && since_ns >= interval_ns_) &&
      !(is_about_to_go && (since_ns >= kMinIntervalNs || interval_ns_ <= 2 * kMinIntervalNs)))
    return std::nullopt;
  const bool goes_on = saved_ns_ && pending_->first_ns - *saved_ns_ < interval_ns_;
  interval_ns_ = goes_on ? std::min(2 * interval_ns_, kMaxIntervalNs) : kMinIntervalNs;
  saved_ns_ = now_ns;
  covered_ns_ = wall_ns();
  Trigger due = std::move(pending_->trigger);
  pending_.reset();
  return due;
}

}  // namespace dio::record
