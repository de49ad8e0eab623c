// dio-trace record: traces a command, running processes or the machine into a trace file.
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/errors.h"
#include "base/escape.h"
#include "cli/launch.h"
#include "cli/options/arguments.h"
#include "cli/options/backend.h"
#include "cli/options/recording.h"
#include "cli/output/console.h"
#include "cli/output/progress.h"
#include "cli/output/unmatched.h"
#include "formats/text.h"
#include "record/session.h"

namespace dio::cli {
namespace {

// Of several, one on a file says more than a thread that idles on a pipe or a socket.
std::string describe_in_flight(std::span<const Event> calls) {
  const auto has_path = [](const Event& call) { return call.file != nullptr && !call.file->path.empty(); };
  const Event& worst = *std::ranges::max_element(calls, {}, [&](const Event& call) {
    return std::tuple(has_path(call) && call.file->type != FileType::character, call.duration_ns);
  });
  std::string file;
  if (worst.file != nullptr) file = printable(has_path(worst) ? worst.file->path : name_of(worst.file->type));
  return fmt::format("in flight {}: {}({}){}", format_duration(worst.duration_ns), worst.call->name, file,
                     calls.size() > 1 ? fmt::format(" and {} more", calls.size() - 1) : "");
}

void show_status(const record::Status& status) {
  std::string line = fmt::format("{}, {}/s, {} lost", format_count(status.progress.events, "event"),
                                 format_count(status.events_per_second), format_count(status.progress.lost.total()));
  if (const record::BackgroundExport* exporter = status.exporter)
    line +=
        exporter->is_done() ? ", export failed" : ", " + format_count(exporter->progress().backlog()) + " to export";
  if (!status.in_flight.empty()) line += ", " + describe_in_flight(status.in_flight);
  set_live_line(line);
}

void say_snapshot(const Result<record::Snapshot>& saved) {
  if (!saved) return say(saved.error());
  for (const std::string& path : saved->deleted) say(fmt::format("deleted {}, to make room", printable(path)));
  say(fmt::format("saved {} in {}, after {}", format_count(saved->events, "event"), printable(saved->path),
                  printable(saved->trigger)));
}

void print_events(TextEncoder& encoder, const live::Tail& tail, const std::atomic<bool>& cancelled) {
  constexpr size_t kPrintAt = 64 * kKiB;
  std::string text;
  for (const Event* event : tail.in_time_order()) {
    if (cancelled) return;
    encoder.append(text, *event);
    if (text.size() >= kPrintAt) say_raw(std::exchange(text, {}));
  }
  if (const live::InFlight* in_flight = tail.in_flight()) {
    for (const Event* call : in_flight->fresh()) encoder.append_in_flight(text, *call, in_flight->age_ns(*call));
  }
  if (!text.empty()) say_raw(text);
}

record::Callbacks make_callbacks(const Settings& settings) {
  record::Callbacks callbacks{.on_suspend = clear_live_line, .on_snapshot = say_snapshot, .on_notice = say_notice};
  if (settings.is_on("print")) {
    callbacks.on_events = [encoder = TextEncoder({})](const live::Tail& tail, const auto& cancelled) mutable {
      print_events(encoder, tail, cancelled);
    };
  } else if (!settings.is_on("quiet")) {
    callbacks.on_status = show_status;
  }
  return callbacks;
}

void say_shared_filesystem(const std::string& path) {
  say(Error{.context = fmt::format("note: {} is on the filesystem being measured", printable(path)),
            .hint = "writing it can slow the traced calls; for exact latencies give -o a file on another disk, or in "
                    "/dev/shm"});
}

void say_if_relocated(const std::string& expected, const std::string& actual) {
  if (actual.empty() || actual == expected) return;
  say(fmt::format("{} was moved or deleted during the run; the trace is in {}", printable(expected),
                  printable(actual)));
}

// What did not go as planned.
void say_surprises(const Settings& settings, const record::Outcome& outcome, const std::string& readable_path) {
  const std::string path = settings.text("output", kDefaultTracePath);
  if (outcome.events_missed != 0) {
    say(Error{.context = format_count(outcome.events_missed, "event") + " overwritten before they were printed",
              .hint = "raise --keep, or print less with a filter"});
  }
  if (outcome.events_cancelled) say("printing was stopped; dio-trace show prints every event");
  warn_of_unrecorded(settings, readable_path, outcome.progress);
  if (outcome.kept_earlier) say(fmt::format("nothing was recorded, so {} is still the earlier trace", printable(path)));
  if (outcome.moved_earlier && !settings.is_on("quiet")) say_earlier_trace_moved(path);
  say_if_relocated(path, outcome.path);
}

void say_totals(const record::Outcome& outcome) {
  const auto& [progress, info, path] = std::tie(outcome.progress, outcome.info, outcome.path);
  const std::string saved = path.empty() ? "no trace was saved"
                                         : fmt::format("trace {} is in {} ({})", printable(info.name), printable(path),
                                                       format_size(progress.file_bytes));
  say(fmt::format("{} in {}, {} lost; {}", format_count(progress.events, "event"),
                  format_duration(static_cast<uint64_t>(std::max<int64_t>(info.end_ns - info.start_ns, 0))),
                  progress.lost.total() == 0 ? "none" : format_count(progress.lost.total()), saved));
}

void say_overwritten(const std::string& path) {
  const auto reader = TraceReader::open(path);
  if (!reader || reader->health().lost[Loss::overwritten] == 0) return;
  say(fmt::format("it contains the newest {}; --keep overwrote {}", format_count(reader->health().events, "event"),
                  format_count(reader->health().lost[Loss::overwritten])));
}

// Records until the end, and says how it went. Returns the trace's path, or nothing if none was saved.
std::string record_and_report(const Settings& settings, const record::Plan& plan, record::Session& session,
                              bool check_filesystem) {
  const bool quiet = settings.is_on("quiet");
  if (plan.command.empty() && !quiet) say("recording; Ctrl-C stops");
  for (bool said = quiet; session.step();) {
    if (session.outlives_command() && !std::exchange(said, true))
      say("the command has exited, and other traced processes are still running; Ctrl-C stops");
  }
  if (!settings.is_on("print")) clear_live_line();  // --print has none, and may hold a terminal that is stuck
  const record::Outcome outcome = session.finish();
  say_surprises(settings, outcome, session.readable_path());
  const bool describes_file = !quiet && !outcome.path.empty();
  if (describes_file && check_filesystem && record::shared_filesystem_was_busy(session.readable_path()))
    say_shared_filesystem(outcome.path);
  if (!quiet) say_totals(outcome);
  if (describes_file && plan.output.keep != 0) say_overwritten(session.readable_path());
  warn_of_gaps({.ended = true, .lost = outcome.progress.lost});
  if (describes_file) {
    say_raw(fmt::format("  next: {0} summary{1}\n    or: {0} report{1}\n", shell_word(program_invocation_name),
                        outcome.path == kDefaultTracePath ? "" : " " + shell_word(outcome.path)));
  }
  return outcome.path;
}

int say_cannot_run(const Error& error) {
  say(error);
  return capture::shell_status(error);
}

// If the command died by a signal, so does this process.
Result<int> run(const Settings& settings) {
  occupy_closed_streams();
  const bool quiet = settings.is_on("quiet");
  DIO_ASSIGN(const record::Plan plan, read_plan(settings));
  DIO_ASSIGN(const std::string advice,
             plan.export_options ? resume_advice(settings, *plan.export_options) : std::string());
  withhold_credentials(settings);
  if (!plan.command.empty()) {
    if (const auto runnable = capture::check_program(plan.command[0]); !runnable)
      return say_cannot_run(runnable.error());
  }
  DIO_ASSIGN(const auto session, record::Session::attach(plan, make_callbacks(settings)));
  if (plan.metrics && !quiet) say("serving " + session->metrics_url());
  const bool shared =
      !quiet && plan.saves_trace && record::shares_filesystem(plan.output.path, plan.capture.filter.paths);
  if (shared) say_shared_filesystem(plan.output.path);
  if (const auto launched = session->launch(); !launched) {
    const int status = say_cannot_run(launched.error());
    return session->failed() ? kTracerFailed : status;
  }
  const std::string path = record_and_report(settings, plan, *session, !shared);

  if (session->command_runs()) {
    if (!quiet) say("the command continues untraced");
    session->wait_for_command();
    if (!path.empty()) say_if_relocated(path, session->locate_trace());
  }
  const bool exported =
      session->exporter() == nullptr || finish_export(*session->exporter(), session->signals(), advice, quiet);
  if (const auto ended = session->wait_status(); ended && WIFSIGNALED(*ended)) record::die_by(WTERMSIG(*ended));
  const int status = session->exit_status().value_or(0);
  return status == 0 && (session->failed() || !exported) ? kTracerFailed : status;
}

}  // namespace

Command record_command() {
  return {.name = "record",
          .operands = "[-- COMMAND [ARGUMENT...]]",
          .summary = "Trace a command, running processes or the whole machine. Needs root.",
          .groups = with_strace_options(record_options()),
          .max_operands = SIZE_MAX,
          .runs_a_command = true,
          .failure_status = kTracerFailed,
          .run = run};
}

}  // namespace dio::cli
