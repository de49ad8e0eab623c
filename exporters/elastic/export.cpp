#include "elastic/export.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "base/errors.h"
#include "base/units.h"
#include "elastic/event_index.h"
#include "elastic/follower.h"
#include "formats/json.h"

namespace dio::elastic {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

// How often the file is looked at, progress is told, and cancellation is asked about.
constexpr milliseconds kTick{100};

TraceInfo renamed(TraceInfo info, const std::string& name) {
  info.name = name;
  return info;
}

class Export {
 public:
  Export(const ExportOptions& options, TraceReader reader, bulk::Client client, const std::string& name)
      : options_(options),
        trace_(std::move(reader)),
        client_(std::move(client)),
        index_(client_, name),
        encoder_(renamed(trace_.info(), name)),
        claim_{trace_.info().id, options.filter},
        name_(name) {}

  Result<> run() {
    DIO_TRY(tick());
    DIO_TRY(set_up());
    while (!cancelled_ && (trace_.recording() || !trace_.caught_up())) {
      if (live_ && !trace_.recording()) {
        live_ = false;
        // Only speed depends on this, and an outage shows in the shipping.
        static_cast<void>(index_.refresh_seldom());
      }
      DIO_TRY(trace_.caught_up() ? wait() : ship_block());
    }
    while (!cancelled_ && client_.counters().pending() != 0) {
      DIO_TRY(client_.flush_for(kTick));
      DIO_TRY(tick());
    }
    if (!cancelled_ && manages_index_) finish();
    return {};
  }

  Progress progress() const {
    const bulk::Counters counters = client_.counters();
    return {.in_trace = trace_.events(),
            .settled = counters.delivered() + counters.rejected + filtered_out_ + trace_.overwritten(),
            .delivered = counters.delivered(),
            .already_there = counters.existed,
            .rejected = counters.rejected,
            .filtered_out = filtered_out_,
            .overwritten = trace_.overwritten(),
            .name = name_,
            .index = index_.name(),
            .address = client_.address(),
            .cancelled = cancelled_};
  }

 private:
  // No document may leave before this is done, or the server would make the index with a guessed mapping.
  Result<> set_up() {
    milliseconds pause = options_.client.first_backoff;
    for (bool told = false; !cancelled_; pause = std::min(pause * 2, options_.client.max_backoff)) {
      const bool recording = trace_.recording();
      DIO_ASSIGN(Attempt attempt, index_.claim(claim_, recording));
      if (attempt.state == Attempt::State::done) {
        manages_index_ = true;
        live_ = recording;
        break;
      }
      if (attempt.state == Attempt::State::forbidden) {
        attempt.why.hint =
            "shipping without checking the name or setting the mapping; for those, a login needs "
            "create_index and view_index_metadata on dio-*";
        notice(attempt.why);
        break;
      }
      if (!recording) return attempt.why;
      attempt.why.cause += "; trying again while the recording goes on";
      if (!std::exchange(told, true)) notice(attempt.why);
      const auto again = Clock::now() + pause;
      while (Clock::now() < again && trace_.recording() && !cancelled_) DIO_TRY(wait());
    }
    return {};
  }

  Result<> ship_block() {
    DIO_ASSIGN(const std::span<const Event> events, trace_.next());
    for (const Event& event : events) {
      if (cancelled_) break;
      if (options_.keep && !options_.keep(event)) {
        ++filtered_out_;
      } else {
        DIO_TRY(ship(event));
      }
    }
    return tick();
  }

  Result<> ship(const Event& event) {
    make_document_id(id_, claim_.trace_id, event.sequence);
    document_.clear();
    encoder_.append(document_, event);
    while (!cancelled_) {
      DIO_ASSIGN(const bool taken, client_.try_submit(index_.name(), id_, document_));
      if (taken) break;
      DIO_TRY(wait());
    }
    return {};
  }

  void finish() {
    if (live_) static_cast<void>(index_.refresh_seldom());
    if (const Result<> refreshed = index_.refresh_now(); !refreshed) {
      notice({refreshed.error().context, refreshed.error().cause,
              "the events are stored, and become searchable within a minute"});
    }
  }

  Result<> wait() {
    DIO_TRY(client_.poll(std::max(std::chrono::ceil<milliseconds>(next_tick_ - Clock::now()), milliseconds{})));
    return tick();
  }

  Result<> tick() {
    const auto now = Clock::now();
    if (now < next_tick_) return {};
    next_tick_ = now + kTick;
    DIO_TRY(trace_.refresh());
    if (options_.on_progress) options_.on_progress(progress());
    cancelled_ = cancelled_ || (options_.cancelled && options_.cancelled());
    return cancelled_ ? Result<>() : check_deadline(now);
  }

  Result<> check_deadline(Clock::time_point now) {
    const bulk::Counters counters = client_.counters();
    const uint64_t answered = counters.submitted - counters.pending();
    const uint64_t failures = counters.failed_requests + counters.resent;
    if (std::exchange(answered_, answered) != answered || counters.pending() == 0) {
      stalled_since_ = now;
      failures_ = failures;
    }
    if (trace_.recording()) stalled_since_ = now;
    const milliseconds deadline = options_.client.deadline;
    // A server that is only slow is left to the client's request timeout.
    if (deadline == milliseconds{} || now - stalled_since_ < deadline || failures == failures_) return {};
    return Error{"gave up on " + client_.address(),
                 "it has taken no event for " +
                     format_duration(static_cast<uint64_t>(std::chrono::nanoseconds(deadline).count())),
                 "the trace file has them all; export it again once the server is well"};
  }

  void notice(const Error& error) const {
    if (options_.client.on_notice) options_.client.on_notice(error);
  }

  const ExportOptions& options_;
  Follower trace_;
  bulk::Client client_;
  EventIndex index_;
  JsonEncoder encoder_;
  Claim claim_;
  std::string name_;
  std::string id_;
  std::string document_;
  uint64_t filtered_out_ = 0;
  bool manages_index_ = false;
  bool live_ = false;  // the index refreshes each second
  bool cancelled_ = false;
  Clock::time_point next_tick_;

  // As they were when the server last took something.
  Clock::time_point stalled_since_;
  uint64_t answered_ = 0;
  uint64_t failures_ = 0;
};

}  // namespace

Result<> check_export(const ExportOptions& options) {
  if (!options.name.empty()) DIO_TRY(check_trace_name(options.name));
  // The export itself gives the notices, and a silent host must not hold up tracing for long.
  bulk::Options quick = options.client;
  quick.on_notice = {};
  quick.connect_timeout = std::min(quick.connect_timeout, milliseconds{2000});
  quick.request_timeout = std::min(quick.request_timeout, milliseconds{5000});
  DIO_ASSIGN(bulk::Client client, bulk::Client::open(std::move(quick)));
  // No trace has the empty name, so asking for it only tries the login.
  DIO_TRY(EventIndex(client, options.name).check_free());
  return {};
}

Result<Progress> export_trace(const ExportOptions& options) {
  DIO_ASSIGN(TraceReader reader, TraceReader::open(options.path));
  const std::string name = options.name.empty() ? legal_trace_name(reader.info().name) : options.name;
  DIO_TRY(check_trace_name(name));
  // The client cannot know when the recording ends, so the deadline is kept here.
  bulk::Options patient = options.client;
  patient.deadline = std::min(patient.deadline, milliseconds{});
  DIO_ASSIGN(bulk::Client client, bulk::Client::open(std::move(patient)));

  Export job(options, std::move(reader), std::move(client), name);
  const Result<> outcome = job.run();
  Progress progress = job.progress();
  if (options.on_progress) options.on_progress(progress);
  if (outcome) return progress;
  Error error = outcome.error();
  error.cause = fmt::format("{} ({} left to export)", error.cause, format_count(progress.backlog(), "event"));
  return error;
}

}  // namespace dio::elastic
