#include "elastic/export.h"

#include <fmt/core.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <set>

#include "base/errors.h"
#include "base/escape.h"
#include "base/units.h"
#include "elastic/event_feed.h"
#include "elastic/event_index.h"
#include "elastic/ledger.h"
#include "elastic/rollup_feed.h"

namespace dio::elastic {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

// How often the file is looked at, progress is told, and cancellation is asked about.
constexpr milliseconds kTick{100};
constexpr milliseconds kEntryEvery{2000};
// Rollups wait in the server's queue behind the batches of events in flight, so those are small while anyone watches.
constexpr size_t kLiveBatchBytes = size_t{512} << 10;

// For a request that must not hold anything up for long.
bulk::Options impatient(bulk::Options options) {
  options.on_notice = {};
  options.connect_timeout = std::min(options.connect_timeout, milliseconds{2000});
  options.request_timeout = std::min(options.request_timeout, milliseconds{5000});
  return options;
}

// One way from the file to the backend. Rollups and events each have their own.
struct Lane {
  Follower trace;
  bulk::Client client;
};

class Export {
 public:
  Export(const ExportOptions& options, Lane& rollups, Lane* events, const std::string& name)
      : options_(options),
        rollups_(rollups),
        events_(events != nullptr ? *events : rollups),
        rollup_feed_(options, rollups.trace, rollups.client, name),
        index_(rollups.client, name),
        rollup_index_(rollups.client, name, Detail::rollups),
        catalogue_(rollups.client, options.client.on_notice),
        claim_{rollups.trace.info().id, options.filter},
        name_(name) {
    if (events != nullptr) event_feed_.emplace(options, events->trace, events->client, name);
  }

  Result<> run() {
    DIO_TRY(tick());
    DIO_TRY(set_up());
    if (!cancelled_ && manages_index_) open_entry();
    while (!cancelled_ && !done()) DIO_TRY(step());
    if (cancelled_) return {};
    if (manages_index_) finish();
    const uint64_t rejected = rollups_.client.counters().rejected;
    if (event_feed_ || rejected == 0) return {};
    return Error{"the rollups at " + rollups_.client.address() + " are incomplete",
                 "it rejected " + format_count(rejected, "rollup"), "export the trace again once it would take them"};
  }

  void close_entry(bool succeeded) {
    if (!keeps_entry_) return;
    CatalogueEntry last = entry();
    last.state = succeeded && !cancelled_ ? ExportState::complete : ExportState::stopped;
    if (last.state == ExportState::complete) {
      catalogue_.put(std::move(last));
    } else if (auto client = bulk::Client::open(impatient(options_.client))) {
      Catalogue(*client).put(std::move(last));
    }
  }

  Progress progress() const {
    Progress progress{.in_trace = events_.trace.events(),
                      .delivered = rollup_feed_.settled().summed,
                      .filtered_out = rollup_feed_.settled().filtered_out,
                      .overwritten = events_.trace.overwritten(),
                      .rollups = rollups_.client.counters().delivered(),
                      .name = name_,
                      .index = event_feed_ ? index_.name() : rollup_index_.name(),
                      .address = events_.client.address(),
                      .cancelled = cancelled_};
    if (event_feed_) {
      const bulk::Counters counters = events_.client.counters();
      const ResumePoint& resumed = event_feed_->resumed();
      progress.delivered = resumed.delivered + counters.delivered();
      progress.already_there = resumed.delivered + counters.existed;
      progress.rejected = counters.rejected;
      progress.filtered_out = event_feed_->filtered_out();
      progress.resumed = resumed.events;
    }
    progress.settled = progress.delivered + progress.rejected + progress.filtered_out + progress.overwritten;
    return progress;
  }

 private:
  bool recording() const { return rollups_.trace.recording() || events_.trace.recording(); }
  bool all_submitted() const {
    return !recording() && rollup_feed_.caught_up() && (!event_feed_ || event_feed_->caught_up());
  }
  bool done() const {
    return all_submitted() && rollups_.client.counters().pending() == 0 && events_.client.counters().pending() == 0;
  }

  // The index of events holds the name, so it is made even if it is to stay empty.
  Result<Attempt> claim_indexes(bool live) {
    DIO_ASSIGN(Attempt attempt, index_.claim(claim_, live));
    if (attempt.state != Attempt::State::done) return attempt;
    return rollup_index_.claim(claim_, live);
  }

  // No document may leave before this is done, or the server would make the index with a guessed mapping.
  Result<> set_up() {
    milliseconds pause = options_.client.first_backoff;
    for (bool told = false; !cancelled_; pause = std::min(pause * 2, options_.client.max_backoff)) {
      const bool live = recording();
      DIO_ASSIGN(Attempt attempt, claim_indexes(live));
      if (attempt.state == Attempt::State::done) {
        manages_index_ = true;
        live_ = live;
        break;
      }
      if (attempt.state == Attempt::State::forbidden) {
        attempt.why.hint =
            "shipping without checking the name or setting the mapping; for those, a login needs "
            "create_index and view_index_metadata on dio-*";
        notice(attempt.why);
        break;
      }
      if (!live) return attempt.why;
      attempt.why.cause += "; trying again while the recording goes on";
      if (!std::exchange(told, true)) notice(attempt.why);
      const auto again = Clock::now() + pause;
      while (Clock::now() < again && recording() && !cancelled_) {
        wait(false);
        DIO_TRY(rollups_.client.poll());
        DIO_TRY(tick());
      }
    }
    return {};
  }

  void open_entry() {
    const auto earlier =
        index_.existed() ? earlier_export(catalogue_, name_, claim_.trace_id, claim_.filter) : std::nullopt;
    // Shipping only rollups takes no events away, so it leaves their entry alone.
    keeps_entry_ = event_feed_ || !earlier;
    if (event_feed_ && earlier && earlier->events != 0 && index_.count_up_to(earlier->events) == earlier->delivered) {
      event_feed_->resume(*earlier);
    }
    last_answer_ = Clock::now();
    // Making the catalogue's index would delay a recording's first documents.
    next_entry_ = Clock::now() + (live_ ? kEntryEvery / 2 : milliseconds{});
    update_entry();
  }

  CatalogueEntry entry() const {
    return make_entry(options_, events_.trace, progress(), event_feed_ ? event_feed_->reached() : ResumePoint{});
  }

  void update_entry() {
    // A backend that has stopped answering would only block this request too.
    if (!keeps_entry_ || Clock::now() < next_entry_ || Clock::now() - last_answer_ > kEntryEvery) return;
    catalogue_.put(entry());
    next_entry_ = Clock::now() + kEntryEvery;
  }

  Result<> step() {
    if (live_ && !recording()) {
      live_ = false;
      // Only speed depends on this, and an outage shows in the shipping.
      static_cast<void>(index_.refresh_seldom());
    }
    DIO_ASSIGN(bool busy, rollup_feed_.step());
    // A client that is not polled sends nothing, which leaves the server to the rollups.
    const bool events_move = event_feed_ && !rollup_feed_.late();
    if (events_move && !busy) {
      DIO_ASSIGN(busy, event_feed_->step());
    }
    if (!busy) wait(events_move);
    DIO_TRY(move(rollups_.client));
    if (events_move) DIO_TRY(move(events_.client));
    rollup_feed_.note_acknowledged();
    if (event_feed_) event_feed_->note_acknowledged();
    DIO_TRY(tick());
    if (!cancelled_) update_entry();
    return {};
  }

  Result<> move(bulk::Client& client) const {
    if (!all_submitted()) return client.poll();
    DIO_TRY(client.flush_for({}));
    return client.poll();
  }

  // Until the next tick at most. A signal or a failure only ends it early.
  void wait(bool for_events) const {
    std::array<pollfd, 2> clients{
        {{rollups_.client.descriptor(), POLLIN, 0}, {events_.client.descriptor(), POLLIN, 0}}};
    const milliseconds left = std::max(std::chrono::ceil<milliseconds>(next_tick_ - Clock::now()), milliseconds{});
    ::poll(clients.data(), for_events ? 2 : 1, static_cast<int>(left.count()));
  }

  void finish() {
    if (live_) static_cast<void>(index_.refresh_seldom());
    Result<> refreshed = rollup_index_.refresh_now();
    if (refreshed) refreshed = index_.refresh_now();
    if (refreshed) return;
    notice({refreshed.error().context, refreshed.error().cause,
            "the events are stored, and become searchable within a minute"});
  }

  Result<> tick() {
    const auto now = Clock::now();
    if (now < next_tick_) return {};
    next_tick_ = now + kTick;
    DIO_TRY(rollups_.trace.refresh());
    if (event_feed_) DIO_TRY(events_.trace.refresh());
    if (options_.on_progress) options_.on_progress(progress());
    cancelled_ = cancelled_ || (options_.cancelled && options_.cancelled());
    return cancelled_ ? Result<>() : check_deadline(now);
  }

  Result<> check_deadline(Clock::time_point now) {
    uint64_t answered = 0;
    uint64_t pending = 0;
    uint64_t failures = 0;
    for (const Lane* lane : {&rollups_, &events_}) {
      const bulk::Counters counters = lane->client.counters();
      answered += counters.submitted - counters.pending();
      pending += counters.pending();
      failures += counters.failed_requests + counters.resent;
    }
    if (std::exchange(answered_, answered) != answered || pending == 0) {
      last_answer_ = stalled_since_ = now;
      failures_ = failures;
    }
    if (recording()) stalled_since_ = now;
    const milliseconds deadline = options_.client.deadline;
    // A server that is only slow is left to the client's request timeout.
    if (deadline == milliseconds{} || now - stalled_since_ < deadline || failures == failures_) return {};
    return Error{"gave up on " + events_.client.address(),
                 "it has taken no event for " +
                     format_duration(static_cast<uint64_t>(std::chrono::nanoseconds(deadline).count())),
                 "the trace file has them all; export it again once the server is well"};
  }

  void notice(const Error& error) const {
    if (options_.client.on_notice) options_.client.on_notice(error);
  }

  const ExportOptions& options_;
  Lane& rollups_;  // its client also makes the requests outside the batches
  Lane& events_;   // the same lane, when only rollups are shipped
  RollupFeed rollup_feed_;
  std::optional<EventFeed> event_feed_;
  EventIndex index_;
  EventIndex rollup_index_;
  Catalogue catalogue_;
  Claim claim_;
  std::string name_;
  bool manages_index_ = false;
  bool keeps_entry_ = false;
  bool live_ = false;  // the index of events refreshes each second
  bool cancelled_ = false;
  Clock::time_point next_tick_;
  Clock::time_point next_entry_;

  // As they were when the server last took something.
  Clock::time_point last_answer_;
  Clock::time_point stalled_since_;  // or when the recording ended
  uint64_t answered_ = 0;
  uint64_t failures_ = 0;
};

Result<Lane> open_lane(TraceReader reader, bulk::Options options, Detail carries) {
  Follower trace(std::move(reader));
  // The client cannot know when the recording ends, so the export keeps the deadline.
  options.deadline = std::min(options.deadline, milliseconds{});
  if (carries == Detail::rollups || trace.recording()) {
    options.batch_bytes = std::min(options.batch_bytes, kLiveBatchBytes);
  }
  if (carries == Detail::rollups) {
    options.connections = std::min(options.connections, 2U);
    options.batch_age = std::min(options.batch_age, kTick);
    options.memory_bytes = std::min(options.memory_bytes, 4 * kLiveBatchBytes);
    options.on_result = {};
  }
  DIO_ASSIGN(bulk::Client client, bulk::Client::open(std::move(options)));
  return Lane{std::move(trace), std::move(client)};
}

}  // namespace

Result<> check_export(const ExportOptions& options) {
  if (!options.name.empty()) DIO_TRY(check_trace_name(options.name));
  // The export itself gives the notices, and a silent host must not hold up tracing for long.
  DIO_ASSIGN(bulk::Client client, bulk::Client::open(impatient(options.client)));
  // No trace has the empty name, so asking for it only tries the login.
  DIO_TRY(EventIndex(client, options.name).check_free());
  return {};
}

Result<Progress> export_trace(const ExportOptions& options) {
  DIO_ASSIGN(TraceReader reader, TraceReader::open(options.path));
  const std::string name = options.name.empty() ? legal_trace_name(reader.info().name) : options.name;
  DIO_TRY(check_trace_name(name));

  // Both clients meet the same trouble.
  std::set<std::string> told;
  bulk::Options client = options.client;
  client.on_notice = [&](const Error& error) {
    if (told.insert(error.message()).second && options.client.on_notice) options.client.on_notice(error);
  };
  DIO_ASSIGN(Lane rollups, open_lane(std::move(reader), client, Detail::rollups));
  std::optional<Lane> events;
  if (options.detail == Detail::events) {
    DIO_ASSIGN(TraceReader again, TraceReader::open(options.path));
    if (again.info().id != rollups.trace.info().id) {
      return Error{"cannot export " + printable(options.path), "it was replaced while being opened", "try again"};
    }
    DIO_ASSIGN(events, open_lane(std::move(again), client, Detail::events));
  }

  Export job(options, rollups, events ? &*events : nullptr, name);
  const Result<> outcome = job.run();
  job.close_entry(static_cast<bool>(outcome));
  Progress progress = job.progress();
  if (options.on_progress) options.on_progress(progress);
  if (outcome) return progress;
  Error error = outcome.error();
  error.cause = fmt::format("{} ({} left to export)", error.cause, format_count(progress.backlog(), "event"));
  return error;
}

}  // namespace dio::elastic
