// A recording from start to end: it starts the command, passes signals on, and decides when it is over. The caller
// owns the loop:
//
//   DIO_ASSIGN(const auto session, Session::attach(plan, callbacks));
//   DIO_TRY(session->launch());
//   while (session->step()) draw();
//   const Outcome outcome = session->finish();
#pragma once

#include "guard/guard.h"
#include "record/metrics_server.h"
#include "record/signals.h"
#include "record/snapshots.h"
#include "store/user_files.h"

namespace dio::record {

struct Status {
  capture::Recording::Progress progress;
  uint64_t events_per_second = 0;
  std::span<const Event> in_flight;  // for over a second
  const BackgroundExport* exporter = nullptr;
};

struct Callbacks {
  std::function<void(const Status&)> on_status;  // twice a second, from `step`
  std::function<void()> on_suspend;              // before SIGTSTP stops the process
  // These are called from other threads.
  LiveReader::Callback on_events;  // if it is unset, the events are not read back
  Snapshots::Callback on_snapshot = [](const Result<Snapshot>&) {};
  ErrorCallback on_notice = [](const Error&) {};  // warnings, and errors that do not end the session
};

struct Outcome {
  capture::Recording::Progress progress;
  TraceInfo info;
  std::string path;               // where the trace is now; empty if none was saved
  bool moved_earlier = false;     // the trace that had its path is now PATH.old
  bool kept_earlier = false;      // nothing was recorded, so that trace was put back
  bool events_cancelled = false;  // a signal cut on_events short
  uint64_t events_missed = 0;     // overwritten before on_events got them
};

class Session {
 public:
  // Forks the command, which then waits, and starts tracing. This takes over the process's signals for good, so call
  // it before starting any thread.
  static Result<std::unique_ptr<Session>> attach(Plan plan, Callbacks callbacks);
  // Lets the command run, if there is one. An error is that of its exec, and ends the session with no trace.
  Result<> launch();
  // Waits for up to 100 ms. Returns false when the recording is over.
  bool step();
  // Ends the trace, also before `step` has said so. A command that still runs goes on untraced.
  Outcome finish();
  // Then waits for that command, passing signals on.
  void wait_for_command();
  // The path of the saved trace, which the command may have moved or deleted. Empty if it is lost.
  std::string locate_trace();

  // As if the terminal had sent it SIGINT.
  void interrupt_command() const;

  bool was_interrupted() const { return interrupted_ns_.has_value(); }
  bool command_runs() const { return command_ && !wait_status_; }
  // Whether the command ended over a second ago, while other targets still run.
  bool outlives_command() const { return wait_status_ && !just_ended() && !reason_to_stop(); }
  std::optional<int> wait_status() const { return wait_status_; }  // the command's, as waitpid gives it
  std::optional<int> exit_status() const;                          // the same, as a shell gives it
  bool failed() const { return failed_; }                          // whether a notice was the tracer's own failure
  // Opens the trace file even after another file has taken its name.
  const std::string& readable_path() const { return readable_path_; }
  const Signals& signals() const { return signals_; }
  std::string metrics_url() const { return metrics_server_ ? metrics_server_->url() : ""; }
  // Null without an export. It goes on after `finish`, until it is done or the session is destroyed.
  BackgroundExport* exporter() { return exporter_.get(); }

 private:
  Session(Plan plan, Callbacks callbacks);
  Result<> fork_command();
  Result<> start_capture();
  void start_readers();
  void handle_signal(int wait_ms);
  void report_status();
  void update_metrics();
  std::optional<std::string> reason_to_stop() const;
  void end_rules();
  void drain(LiveReader& reader, Outcome& outcome);
  void settle_trace(Outcome& outcome);
  void notify(const Error& notice);
  void check(const Result<>& result);
  bool just_ended() const;
  bool has_recorded() const;
  bool takes_snapshots() const { return plan_.output.keep != 0 && plan_.saves_trace; }

  Plan plan_;
  Callbacks callbacks_;
  store::EarlierTrace earlier_;
  store::Scratch scratch_;
  std::unique_ptr<guard::Guard> guard_;  // null without a policy
  std::optional<capture::Command> command_;
  Signals signals_;
  std::unique_ptr<capture::Recording> recording_;
  std::string readable_path_;
  std::unique_ptr<BackgroundExport> exporter_;
  std::optional<LiveReader> reader_;
  std::optional<Snapshots> snapshots_;
  Metrics metrics_;
  std::unique_ptr<MetricsServer> metrics_server_;
  std::optional<LiveReader> metrics_reader_;
  std::optional<std::string> stop_reason_;
  std::vector<Error> held_notices_;
  std::optional<int> wait_status_;
  int64_t began_ns_ = 0;
  int64_t command_ended_ns_ = 0;
  std::optional<int64_t> interrupted_ns_;
  int64_t last_status_ns_ = 0;
  uint64_t last_status_events_ = 0;
  bool failed_ = false;
};

}  // namespace dio::record
