#include "elastic/export/catalog_updater.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <sstream>
#include <thread>

#include "base/clock.h"
#include "base/errors.h"
#include "elastic/replies.h"

namespace dio::elastic {
namespace {

constexpr std::chrono::milliseconds kEntryEvery{2000};
// After a cancellation, enough for the last entry to reach a server that is only slow to answer.
constexpr std::chrono::milliseconds kLastWait{250};

int64_t last_event_of(const Follower& trace) {
  if (trace.recording() || trace.info().end_ns != 0) return 0;
  int64_t last_ns = trace.info().start_ns;
  for (const BlockInfo& block : trace.reader().blocks()) last_ns = std::max(last_ns, block.last_ns);
  return last_ns;
}

}  // namespace

Result<std::optional<ResumePoint>> CatalogUpdater::earlier_export(const std::string& name) {
  DIO_ASSIGN(const std::optional<CatalogEntry> earlier, catalog_.get(name));
  if (!earlier || earlier->info.id != trace_.info().id || earlier->filter != options_.filter)
    return std::optional<ResumePoint>();
  expired_earlier_ = earlier->expired;
  if (earlier->rollups_only) return std::optional<ResumePoint>();
  ResumePoint point;
  std::istringstream words(earlier->checkpoint);
  return std::optional(words >> point.events >> point.delivered ? point : ResumePoint{});
}

Result<bool> CatalogUpdater::claim(const Progress& progress) {
  DIO_ASSIGN(const bool stored, catalog_.put_new(entry(progress, {})));
  if (stored) return true;
  const auto other = catalog_.get(progress.name);
  if (!other && other.error().code != EBADMSG)
    return Error{other.error().context, other.error().cause, other.error().hint, EAGAIN};
  if (!other || !*other) return true;
  return (*other)->info.id == trace_.info().id || !(*other)->is_shipping() || (*other)->is_stalled(wall_ns());
}

Result<> CatalogUpdater::open(bool owns_name) {
  if (quick_) return {};
  bulk::Options options = options_.client;
  options.cancelled = [this, since = std::optional<Clock::time_point>()]() mutable {
    if (!since && options_.is_cancelled()) since = Clock::now();
    return since && Clock::now() - *since > kLastWait && watchdog_.silence() > kEntryEvery;
  };
  DIO_ASSIGN(bulk::Client client, open_quick_client(std::move(options)));
  quick_.emplace(quick_client_.emplace(std::move(client)));
  overwrites_ = owns_name;
  return {};
}

// A backend that has stopped answering would only block this request too.
bool CatalogUpdater::is_due() const {
  return overwrites_ && Clock::now() >= next_entry_ && watchdog_.silence() <= kEntryEvery;
}

void CatalogUpdater::update(const Progress& progress, const ResumePoint& reached) {
  const Result<> put = quick_->put(entry(progress, reached));
  next_entry_ = Clock::now() + kEntryEvery;
  stored_ = stored_ || put.ok();
  if (put || !is_refusal(put.error())) return;
  overwrites_ = false;
  options_.notify(
      {put.error().context, put.error().cause,
       fmt::format(
           "shipping goes on without checkpoints; for those, credentials need create_index, index and read on {}",
           kCatalogIndex)});
}

void CatalogUpdater::note_stopped(const Progress& progress, const ResumePoint& reached) {
  if (!overwrites_) return;
  CatalogEntry last = entry(progress, reached);
  last.state = ExportState::stopped;
  static_cast<void>(quick_->put(std::move(last)));  // the export has its own error to report
}

Result<> CatalogUpdater::note_complete(const Progress& progress, const ResumePoint& reached) {
  if (!quick_) return {};
  CatalogEntry last = entry(progress, reached);
  last.state = ExportState::complete;
  const auto start = Clock::now();
  const auto deadline = options_.client.deadline;
  auto pause = options_.client.first_backoff;
  for (bool reported = false;; pause = std::min(2 * pause, options_.client.max_backoff)) {
    const Result<> put = overwrites_ ? catalog_.put(last) : catalog_.add(last);
    if (put) return {};
    Error why = put.error();
    if (is_refusal(why) && !stored_) {
      if (std::exchange(overwrites_, false)) continue;
      why.hint = why.code == EEXIST
                     ? "the name's entry stays as it was; unless it is this trace's, two traces are now mixed"
                     : "the events are stored, but list, fetch and view will not know the trace";
      options_.notify(why);
      return {};
    }
    if (is_refusal(why) || options_.is_cancelled() || (deadline.count() != 0 && Clock::now() - start >= deadline)) {
      return Error{fmt::format("cannot mark {} as complete in {}", last.name, kCatalogIndex), why.cause,
                   "the events are stored; export the trace again, so that list and fetch see it as complete"};
    }
    if (!std::exchange(reported, true)) options_.notify({why.context, why.cause + "; trying again", why.hint});
    for (const auto again = Clock::now() + pause; Clock::now() < again && !options_.is_cancelled();) {
      std::this_thread::sleep_for(std::min(pause, kTick));
    }
  }
}

bool CatalogUpdater::is_refusal(const Error& error) const {
  return !is_transient(error) && !(error.code == EACCES && stored_);
}

CatalogEntry CatalogUpdater::entry(const Progress& progress, const ResumePoint& reached) const {
  return {.name = progress.name,
          .info = trace_.info(),
          .health = trace_.health(),
          .state = trace_.recording() ? ExportState::recording : ExportState::exporting,
          .filter = options_.filter,
          .rollups_only = options_.detail == Detail::rollups,
          .in_trace = progress.in_trace,
          .delivered = progress.delivered,
          .rejected = progress.rejected,
          .filtered_out = progress.filtered_out,
          .overwritten = progress.overwritten,
          .expired = progress.expired,
          .last_event_ns = last_event_of(trace_),
          .retention_ns = static_cast<uint64_t>(options_.retention_ns),
          .checkpoint = fmt::format("{} {}", reached.events, reached.delivered)};
}

}  // namespace dio::elastic
