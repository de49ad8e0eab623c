#include "elastic/export/export.h"

#include <fmt/core.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <map>

#include "base/errors.h"
#include "base/escape.h"
#include "base/units.h"
#include "elastic/catalog/templates.h"
#include "elastic/catalog/trace_index.h"
#include "elastic/export/catalog_updater.h"
#include "elastic/export/event_feed.h"
#include "elastic/export/retention.h"
#include "elastic/export/rollup_feed.h"
#include "elastic/replies.h"

namespace dio::elastic {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

class Export {
 public:
  Export(const ExportOptions& options, Channel& rollups, Channel* events, const std::string& name)
      : options_(options),
        rollups_(rollups),
        events_(events != nullptr ? *events : rollups),
        owner_{rollups.trace.info().id, options.filter},
        name_(name),
        router_(options, rollups.client, name_, owner_),
        retention_(options, rollups.client, router_, name_),
        rollup_feed_(options, rollups.trace, rollups.client, router_, name),
        index_(rollups.client, name),
        rollup_index_(rollups.client, name, Detail::rollups),
        watchdog_(options.client.deadline),
        updater_(options, events_.trace, rollups.client, watchdog_) {
    if (events != nullptr) event_feed_.emplace(options, events->trace, events->client, router_, name);
  }

  Result<> run() {
    Result<> outcome = ship();
    if (outcome && !cancelled_ && progress().rejected == 0) {
      outcome = updater_.note_complete(progress(), reached());
      if (outcome) return {};
    }
    updater_.note_stopped(progress(), reached());
    // A cancellation fails the request that it interrupts.
    cancelled_ = cancelled_ || (!outcome && options_.is_cancelled());
    return cancelled_ ? Result<>() : outcome;
  }

  Progress progress() const {
    Progress progress{.in_trace = events_.trace.events(),
                      .delivered = rollup_feed_.settled().summed,
                      .filtered_out = rollup_feed_.settled().filtered_out,
                      .overwritten = events_.trace.overwritten(),
                      .expired = router_.expired(),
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
  Result<> ship() {
    DIO_TRY(tick());
    DIO_TRY(set_up());
    if (cancelled_) return {};
    DIO_TRY(resume());
    if (index_.checked()) {
      // For others, whose credentials may only write. This export needs no template, and may lack the privilege.
      static_cast<void>(install_templates(rollups_.client, LegacyTemplates::respect));
    } else {
      options_.notify({"cannot check that no other trace has the name " + name_, "these credentials may only write",
                       "use a name of its own for each trace; it is listed once its export is complete"});
    }
    while (!cancelled_ && !done()) DIO_TRY(step());
    if (cancelled_) return {};
    DIO_TRY(router_.check_still_there(true));
    DIO_TRY(check_stored());
    retention_.finish();
    return check_delivered();
  }

  bool recording() const { return rollups_.trace.recording() || events_.trace.recording(); }
  bool all_submitted() const {
    return !recording() && rollup_feed_.caught_up() && (!event_feed_ || event_feed_->caught_up());
  }
  bool done() const {
    return all_submitted() && rollups_.client.counters().pending() == 0 && events_.client.counters().pending() == 0;
  }

  // The index of events holds the name, so it is made even if it is to stay empty. Neither is made until both are known
  // to be free, and the entry follows the first at once, so that no failure leaves an index that `list` does not show.
  Result<> make_indexes() {
    DIO_TRY(index_.inspect(owner_));
    DIO_TRY(rollup_index_.inspect(owner_));
    const bool may_have_parts =
        !options_.own_index && !index_.hidden() && rollup_index_.existed() == rollup_index_.has_parts();
    if (may_have_parts && !index_.existed() && !index_.has_parts() && !lacks_aliases_) DIO_TRY(begin_parts());
    if (index_.has_parts()) {
      rollup_index_.note_parts();
      DIO_TRY(router_.open());
    }
    DIO_TRY(index_.make(owner_, live_));
    if (!index_.existed()) DIO_TRY(write_first_entry());
    return rollup_index_.make(owner_, live_);
  }

  // Two exports can both add an alias, so the catalog reserves the name. Where the credentials or the server refuse any
  // of this, the trace gets indexes of its own.
  Result<> begin_parts() {
    const Result<bool> claimed = updater_.claim(progress());
    if (claimed && !*claimed) return index_.taken_by_another();
    DIO_TRY(index_.inspect(owner_));
    if (index_.existed()) return {};
    Result<> begun = claimed ? router_.begin(rollups_.trace) : claimed.error();
    if (begun) index_.note_parts();
    if (begun || is_transient(begun.error())) return begun;
    lacks_aliases_ = true;
    if (options_.retention_ns != 0) {
      options_.notify({"retention can delete " + name_ + " only as a whole", begun.error().message(),
                       "to delete its old parts while it grows, credentials need to manage aliases"});
    }
    return {};
  }

  // No document may leave before this is done, or the server would make the index with a guessed mapping.
  Result<> set_up() {
    const bool began_live = recording();  // so check_export has tried the credentials
    const milliseconds deadline = options_.client.deadline;
    milliseconds pause = options_.client.first_backoff;
    auto since = Clock::now();  // or since the recording ended
    for (int reported = 0; !cancelled_; pause = std::min(pause * 2, options_.client.max_backoff)) {
      live_ = recording();
      const Result<> made = make_indexes();
      if (made) break;
      Error why = made.error();
      if (!is_transient(why) && why.code != EACCES) return why;
      const bool may_pass = why.code != EAGAIN && (began_live || (why.code == EKEYREJECTED && index_.answered()));
      if (!live_ && (!may_pass || (deadline.count() != 0 && Clock::now() - since >= deadline))) return why;
      why.cause += live_ ? "; trying again while the recording goes on" : "; trying again";
      if (std::exchange(reported, why.code) != why.code) options_.notify(why);
      const auto again = Clock::now() + pause;
      while (Clock::now() < again && recording() == live_ && !cancelled_) {
        wait(false);
        DIO_TRY(rollups_.client.poll());
        DIO_TRY(tick());
      }
      if (live_) since = Clock::now();
    }
    return {};
  }

  Result<> resume() {
    if (!index_.existed()) return {};
    // Not for rollups, whose mapping tells which release's definitions they follow. The privilege is optional.
    static_cast<void>(index_.map_new_fields());
    const Part oldest = router_.oldest();
    const auto found = updater_.earlier_export(name_);
    router_.note_expired(updater_.expired_earlier());
    rollup_feed_.begin_at(oldest, router_.expired());
    if (event_feed_) event_feed_->begin_at(oldest, router_.expired());
    // Shipping only rollups takes no events away, so it does not overwrite an entry that may be theirs.
    if (!event_feed_ && (!found || *found)) return {};
    const std::optional<ResumePoint> earlier = found ? *found : std::nullopt;
    if (earlier && earlier->events > oldest.events_before) {
      static_cast<void>(index_.refresh_now());  // without it the count can only be too low
      if (index_.count(earlier->events) == earlier->delivered - router_.expired()) event_feed_->resume(*earlier);
    }
    return write_first_entry();
  }

  Result<> write_first_entry() {
    watchdog_.note_answer();
    DIO_TRY(updater_.open(index_.checked()));
    update_entry();
    return {};
  }

  ResumePoint reached() const { return event_feed_ ? event_feed_->reached() : ResumePoint{}; }

  void update_entry() {
    if (updater_.is_due()) updater_.update(progress(), reached());
  }

  Result<> step() {
    if (live_ && !recording()) {
      live_ = false;
      router_.refresh_seldom();
    }
    DIO_ASSIGN(bool busy, rollup_feed_.step());
    // A client that is not polled sends nothing, which leaves the server to the rollups.
    const bool events_move = event_feed_ && !rollup_feed_.late();
    if (events_move && !busy) {
      DIO_ASSIGN(busy, event_feed_->step());
    }
    if (!busy) wait(events_move);
    DIO_TRY(drive(rollups_.client));
    if (events_move) DIO_TRY(drive(events_.client));
    rollup_feed_.note_acknowledged();
    if (event_feed_) event_feed_->note_acknowledged();
    DIO_TRY(tick());
    if (cancelled_) return {};
    if (updater_.is_due()) DIO_TRY(router_.check_still_there(false));
    update_entry();
    retention_.step({{{rollups_.client, rollup_feed_.position()},
                      {events_.client, event_feed_ ? event_feed_->position() : UINT64_MAX}}});
    return {};
  }

  Result<> drive(bulk::Client& client) const {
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

  // Makes all searchable, and counts it: an index can be deleted, or an ingest pipeline drop documents, with no error.
  Result<> check_stored() {
    if (!index_.checked()) return {};
    if (live_) router_.refresh_seldom();
    const Progress now = progress();
    for (const auto& [index, taken] :
         {std::pair{&rollup_index_, router_.oldest().first_block == 0 ? now.rollups : 0},
          {&index_, event_feed_ ? now.delivered - std::min(now.delivered, now.expired) : 0}}) {
      if (Result<> refreshed = index->refresh_now(); !refreshed) {
        if (options_.is_cancelled()) return refreshed;
        options_.notify({refreshed.error().context, refreshed.error().cause,
                         "the events are stored, and become searchable within a minute"});
        return {};
      }
      const uint64_t held = index->count().value_or(taken);
      if (held >= taken) continue;
      return Error{fmt::format("{} at {} is incomplete", index->name(), now.address),
                   fmt::format("the server took {}, and holds {}", format_count(taken, "document"), format_count(held)),
                   "check that nothing deletes the index or drops documents, and export the trace again"};
    }
    return {};
  }

  // Rejected events are left to the caller, who has their count.
  Result<> check_delivered() const {
    const Progress now = progress();
    if (const uint64_t rejected = rollups_.client.counters().rejected; rejected != 0) {
      return Error{"the rollups at " + now.address + " are incomplete",
                   "it rejected " + format_count(rejected, "rollup"), "export the trace again once it accepts them"};
    }
    const TraceHealth health = events_.trace.health();
    const bool truly_empty = now.in_trace == 0 && health.lost.total() == 0 && health.complete();
    if (now.delivered != 0 || now.rejected != 0 || truly_empty) return {};
    const bool filtered = now.filtered_out != 0;
    return Error{
        "no event was delivered to " + now.address,
        filtered ? fmt::format("the filter {} matches none of {}", printable(options_.filter),
                               format_count(now.filtered_out, "event"))
                 : "the trace's events were overwritten, lost or damaged before they could be shipped",
        fmt::format("{}, and free the name with 'dio-trace delete {} --es URL'",
                    filtered ? "try the filter with 'dio-trace show'" : "see 'dio-trace summary' for the cause", name_),
        ENODATA};
  }

  Result<> tick() {
    const auto now = Clock::now();
    if (now < next_tick_) return {};
    next_tick_ = now + kTick;
    DIO_TRY(rollups_.trace.refresh());
    if (event_feed_) DIO_TRY(events_.trace.refresh());
    if (options_.on_progress) options_.on_progress(progress());
    cancelled_ = cancelled_ || options_.is_cancelled();
    if (cancelled_) return {};
    if (!watchdog_.has_expired({rollups_.client.counters(), events_.client.counters()}, recording(), now)) return {};
    const std::chrono::nanoseconds deadline = options_.client.deadline;
    return Error{"gave up on " + events_.client.address(),
                 "it has taken no event for " + format_duration(static_cast<uint64_t>(deadline.count())),
                 "the trace file has them all; export it again once the server is healthy"};
  }

  const ExportOptions& options_;
  Channel& rollups_;  // its client also makes the requests outside the batches
  Channel& events_;   // the same channel, when only rollups are shipped
  IndexOwner owner_;
  std::string name_;
  Router router_;
  Retention retention_;
  RollupFeed rollup_feed_;
  std::optional<EventFeed> event_feed_;
  TraceIndex index_;
  TraceIndex rollup_index_;
  Watchdog watchdog_;
  CatalogUpdater updater_;
  bool live_ = false;  // the index of events refreshes each second
  bool lacks_aliases_ = false;
  bool cancelled_ = false;
  Clock::time_point next_tick_;
};

}  // namespace

Result<> check_export(const ExportOptions& options) {
  if (!options.name.empty()) DIO_TRY(check_trace_name(options.name));
  // The export itself gives the notices, and a silent host must not hold up tracing for long.
  DIO_ASSIGN(bulk::Client client, open_quick_client(options.client));
  // No trace has the empty name, so asking for it only tries the credentials.
  Result<> free = TraceIndex(client, options.name).check_free();
  if (!free && free.error().code != EAGAIN) return free;
  return {};
}

Result<Progress> export_trace(const ExportOptions& options) {
  DIO_ASSIGN(TraceReader reader, TraceReader::open(options.path));
  const std::string name = options.name.empty() ? legal_trace_name(reader.info().name) : options.name;
  DIO_TRY(check_trace_name(name));

  // Both clients report the same problems.
  std::map<std::string, Clock::time_point> quiet_until;
  bulk::Options client = options.client;
  client.on_notice = [&](const Error& error) {
    Clock::time_point& until = quiet_until[error.message()];
    if (Clock::now() < until) return;
    until = Clock::now() + std::chrono::minutes(1);
    options.notify(error);
  };
  client.cancelled = options.cancelled;
  DIO_ASSIGN(Channel rollups, open_channel(std::move(reader), client, Detail::rollups));
  std::optional<Channel> events;
  if (options.detail == Detail::events) {
    DIO_ASSIGN(TraceReader again, TraceReader::open(options.path));
    if (again.info().id != rollups.trace.info().id) {
      return Error{"cannot export " + printable(options.path), "it was replaced while being opened", "try again"};
    }
    DIO_ASSIGN(events, open_channel(std::move(again), client, Detail::events));
  }

  Export job(options, rollups, events ? &*events : nullptr, name);
  const Result<> outcome = job.run();
  Progress progress = job.progress();
  if (options.on_progress) options.on_progress(progress);
  if (outcome) return progress;
  Error error = outcome.error();
  if (progress.backlog() != 0)
    error.cause = fmt::format("{} ({} left to export)", error.cause, format_count(progress.backlog(), "event"));
  return error;
}

}  // namespace dio::elastic
