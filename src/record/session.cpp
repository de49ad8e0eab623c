#include "record/session.h"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/clock.h"
#include "base/errors.h"
#include "capture/secrets.h"

namespace dio::record {
namespace {

constexpr int kTickMs = 100;
constexpr int kShortTickMs = 5;
constexpr size_t kBlocksInOrder = 16;

}  // namespace

Session::Session(Plan plan, Callbacks callbacks)
    : plan_(std::move(plan)), callbacks_(std::move(callbacks)), earlier_(plan_.output.path) {}

Result<std::unique_ptr<Session>> Session::attach(Plan plan, Callbacks callbacks) {
  if (plan.info.name.empty()) plan.info.name = default_name(plan.command);
  plan.info.command = plan.capture.privacy.mask_secrets ? capture::mask_secrets(plan.command) : plan.command;
  std::unique_ptr<Session> session(new Session(std::move(plan), std::move(callbacks)));
  DIO_TRY(session->fork_command());
  DIO_TRY(session->start_capture());
  session->start_readers();
  return session;
}

Result<> Session::fork_command() {
  if (plan_.policy) {
    DIO_ASSIGN(guard_, guard::Guard::prepare(*plan_.policy, plan_.capture));
  }
  if (plan_.command.empty()) return {};
  capture::Command::Confinement confine;
  if (guard_) {
    // sudo has just cached this user's credentials, so the command could become root again with no password.
    const auto caller = store::sudo_user();
    const bool can_sudo = caller && caller->uid != 0 && plan_.user && plan_.user->uid == caller->uid;
    confine = [this, can_sudo] { return guard_->confine(can_sudo); };
  }
  DIO_ASSIGN(command_,
             capture::Command::prepare(plan_.command, plan_.user, confine, guard_ && guard_->kills_by_tracer()));
  return {};
}

Result<> Session::start_capture() {
  if (plan_.export_options) DIO_TRY(elastic::check_export(*plan_.export_options));
  DIO_ASSIGN(signals_,
             Signals::catch_all({SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGCHLD}, callbacks_.on_suspend));
  if (guard_ && command_) DIO_TRY(guard_->take_command(*command_));
  if (plan_.metrics) {
    DIO_ASSIGN(metrics_server_, MetricsServer::start(*plan_.metrics, metrics_));
  }
  store::WriterOptions& output = plan_.output;
  if (!plan_.saves_trace) {
    DIO_ASSIGN(scratch_, plan_.in_memory ? store::make_scratch_in_memory() : store::make_scratch());
    output.path = scratch_.description;
    output.fd = scratch_.file.get();
    if (output.keep == 0 && output.max_size == 0) output.keep = 256 * kMiB;  // since nobody can see it grow
  }
  // A flight recorder drops whole blocks, so each has to be a small part of it.
  if (output.keep != 0) plan_.capture.block_bytes = output.keep / 16;
  if (callbacks_.on_events) plan_.capture.flush_ns = 50 * kMillisecond;
  DIO_ASSIGN(recording_, capture::Recording::start(plan_.capture, output, plan_.info, command_ ? command_->pid() : 0));
  began_ns_ = monotonic_ns();
  last_status_ns_ = began_ns_;
  for (const Error& warning : recording_->warnings()) callbacks_.on_notice(warning);
  if (!guard_) return {};
  for (const Error& warning : guard_->warnings()) callbacks_.on_notice(warning);
  return guard_->adopt_running_targets();
}

void Session::start_readers() {
  // Whoever can write to the trace's directory can give its name to another file, so the name is only a fallback.
  readable_path_ = fmt::format("/proc/self/fd/{}", recording_->descriptor());
  if (access(readable_path_.c_str(), F_OK) != 0) readable_path_ = plan_.output.path;
  if (plan_.export_options) {
    plan_.export_options->path = readable_path_;
    exporter_ = std::make_unique<BackgroundExport>(*plan_.export_options, callbacks_.on_notice);
  }
  if (callbacks_.on_events) reader_.emplace(readable_path_, kBlocksInOrder, callbacks_.on_events, callbacks_.on_notice);
  if (takes_snapshots()) snapshots_.emplace(plan_, readable_path_, callbacks_.on_snapshot, callbacks_.on_notice);
  if (!plan_.metrics) return;
  metrics_reader_.emplace(
      readable_path_, 1, [this](const live::Tail& tail, const auto&) { metrics_.add(tail, monotonic_ns()); },
      callbacks_.on_notice);
}

Result<> Session::launch() {
  Result<> released = command_ ? command_->release() : Result<>();
  if (released) return {};
  recording_->forget_launch();
  wait_status_ = command_->reap();
  check(recording_->finish(capture::shell_status(released.error()), released.error().message()));
  if (plan_.saves_trace) check(recording_->destination()->undo());
  return released;
}

bool Session::step() {
  stop_reason_ = reason_to_stop();
  if (stop_reason_) return false;
  handle_signal(just_ended() ? kShortTickMs : kTickMs);
  if (const auto ticked = recording_->tick(); !ticked) {
    stop_reason_ = ticked.error().message();
    check(ticked);
    return false;
  }
  if (plan_.saves_trace && has_recorded()) recording_->destination()->commit();
  if (snapshots_) snapshots_->save_if_due(*recording_);
  if (plan_.metrics) update_metrics();
  if (callbacks_.on_status) report_status();
  return true;
}

// Empty text when the targets have simply ended.
std::optional<std::string> Session::reason_to_stop() const {
  const int64_t now = monotonic_ns();
  if (recording_->progress().failure) return "";  // the recording knows the cause
  if (plan_.duration_ns != 0 && now - began_ns_ >= plan_.duration_ns) return "it reached its time limit";
  if (command_runs()) return std::nullopt;
  if (plan_.capture.targets.open() ? command_.has_value() : !recording_->has_live_targets()) return "";
  if (!interrupted_ns_) return std::nullopt;
  // A signal that the command long outlived was meant for the command alone. After one that ended it, the children
  // that got it too have a moment to exit.
  const bool counts =
      !command_ || (*interrupted_ns_ > command_ended_ns_ - 5 * kSecond && now - command_ended_ns_ > 100 * kMillisecond);
  return counts ? std::optional<std::string>("it was interrupted") : std::nullopt;
}

void Session::handle_signal(int wait_ms) {
  const auto signal = signals_.wait(wait_ms);
  if (command_runs() && command_->has_ended()) {
    recording_->forget_launch();
    wait_status_ = command_->reap();
    command_ended_ns_ = monotonic_ns();
  }
  if (!signal || signal->number == SIGCHLD) return;
  if (signal->number == SIGUSR1 && takes_snapshots()) {
    if (snapshots_) return snapshots_->request();
    return callbacks_.on_snapshot(
        Error{"no snapshot was saved", "recording has ended, and the trace no longer changes"});
  }
  if (signal->asks_to_stop()) interrupted_ns_ = monotonic_ns();
  if (!command_runs() || signal->sender == command_->pid()) return;
  // Some commands, such as timeout, leave the group that the terminal signals.
  const bool has_it = signal->from_terminal && getpgid(command_->pid()) == getpgrp();
  if (!has_it) kill(command_->pid(), signal->number);
}

void Session::report_status() {
  const int64_t elapsed_ms = (monotonic_ns() - last_status_ns_) / kMillisecond;
  if (elapsed_ms < 500) return;
  const auto progress = recording_->progress();
  const uint64_t added = progress.events - std::min(progress.events, last_status_events_);
  last_status_ns_ = monotonic_ns();
  last_status_events_ = progress.events;
  callbacks_.on_status(
      {progress, added * 1000 / static_cast<uint64_t>(elapsed_ms), recording_->in_flight(), exporter_.get()});
}

void Session::update_metrics() {
  metrics_.set({.progress = recording_->progress(),
                .snapshots = snapshots_ ? snapshots_->saved() : 0,
                .exported = exporter_ ? std::optional(exporter_->progress()) : std::nullopt,
                .is_exporting = exporter_ && !exporter_->is_done()});
}

Outcome Session::finish() {
  if (guard_ && guard_->kills_by_tracer() && (command_runs() || recording_->has_live_targets())) end_rules();
  if (snapshots_) snapshots_->finish(*recording_);
  check(recording_->finish(exit_status(), stop_reason_.value_or("it was stopped")));
  snapshots_.reset();
  metrics_server_.reset();
  metrics_reader_.reset();
  if (const auto warning = recording_->stack_warning()) notify(*warning);
  Outcome outcome{.progress = recording_->progress(), .info = recording_->info()};
  if (reader_) drain(*reader_, outcome);
  if (const auto& failure = outcome.progress.failure) {
    callbacks_.on_notice({"recording stopped", failure->message(), failure->hint});
    // A size limit or a full disk ends a recording cleanly.
    if (failure->code != EFBIG && failure->code != ENOSPC && failure->code != EDQUOT) failed_ = true;
  }
  if (plan_.saves_trace) settle_trace(outcome);
  return outcome;
}

// A rule that kills lives in the recording's BPF programs, and is about to end before the processes that it watches.
void Session::end_rules() {
  guard_->refuse_new_rings();
  const bool kills = command_runs();
  if (kills) {
    kill(command_->pid(), SIGKILL);
    wait_for_command();
  }
  check(Error{
      .context = "the policy's rules end with the recording",
      .cause = fmt::format("{}remaining processes get no new ring, and on those they have that rule no longer kills",
                           kills ? "the command was killed; " : ""),
      .hint = "record for as long as the command runs; a flight recorder bounds the trace without ending it"});
}

void Session::drain(LiveReader& reader, Outcome& outcome) {
  const auto earlier_interrupt = interrupted_ns_;
  reader.finish();
  while (!reader.is_done()) {
    handle_signal(kShortTickMs);
    outcome.events_cancelled = interrupted_ns_ != earlier_interrupt;
    if (outcome.events_cancelled) reader.cancel();
  }
  outcome.events_missed = reader.missed();
  for (const Error& notice : std::exchange(held_notices_, {})) callbacks_.on_notice(notice);
}

void Session::settle_trace(Outcome& outcome) {
  outcome.kept_earlier = !has_recorded() && earlier_.was_moved();
  if (outcome.kept_earlier) return check(recording_->destination()->undo());
  recording_->destination()->commit();
  outcome.moved_earlier = earlier_.was_moved();
  outcome.path = locate_trace();
}

std::string Session::locate_trace() {
  const auto path = recording_->destination()->locate(store::scratch_directory());
  if (!path) check(path.error());
  return path ? *path : "";
}

void Session::interrupt_command() const {
  if (command_runs()) kill(command_->pid(), SIGINT);
}

void Session::wait_for_command() {
  while (command_runs()) handle_signal(kTickMs);
}

std::optional<int> Session::exit_status() const {
  if (!wait_status_) return std::nullopt;
  return WIFSIGNALED(*wait_status_) ? 128 + WTERMSIG(*wait_status_) : WEXITSTATUS(*wait_status_);
}

// A reader can be stuck on the output that notices go to, and this thread has to stay free for signals.
void Session::notify(const Error& notice) {
  if (stop_reason_ && reader_ && !reader_->is_done()) return held_notices_.push_back(notice);
  callbacks_.on_notice(notice);
}

void Session::check(const Result<>& result) {
  if (result) return;
  notify(result.error());
  failed_ = true;
}

// The last descendants usually end within moments of the command.
bool Session::just_ended() const { return wait_status_ && monotonic_ns() - command_ended_ns_ < kSecond; }

bool Session::has_recorded() const {
  const auto progress = recording_->progress();
  return progress.events != 0 || progress.lost.total() != 0 || !recording_->in_flight().empty();
}

}  // namespace dio::record
