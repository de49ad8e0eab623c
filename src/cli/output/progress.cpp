#include "cli/output/progress.h"

#include <fmt/core.h>

#include <cerrno>

#include "base/escape.h"
#include "base/units.h"
#include "cli/output/console.h"
#include "store/destination.h"

namespace dio::cli {
namespace {

void say_stopped(const elastic::Progress& progress) {
  say(fmt::format("the export was stopped with {} left", format_count(progress.backlog(), "event")));
}

std::string describe_export(const elastic::Progress& done, elastic::Detail detail) {
  const std::string events = format_count(done.delivered, "event");
  std::string text = detail == elastic::Detail::rollups
                         ? fmt::format("{} aggregated in the rollups of {}", events, done.name)
                         : fmt::format("{} in {}", events, done.index);
  text += " at " + printable(done.address);
  for (const auto& [count, meaning] : {std::pair{done.expired, "of them since deleted by retention"},
                                       {done.already_there, "already indexed"},
                                       {done.filtered_out, "filtered out"},
                                       {done.overwritten, "overwritten before they were exported"},
                                       {done.rejected, "rejected"}}) {
    if (count != 0) text += fmt::format("; {} {}", format_count(count), meaning);
  }
  return text;
}

}  // namespace

void say_earlier_trace_moved(const std::string& path) {
  say(fmt::format("moved the earlier {} to {}", printable(path), printable(store::old_path_of(path))));
}

void show_fetch_progress(uint64_t events, uint64_t expected) {
  clear_live_line_when_killed();
  set_live_line(fmt::format("fetching: {} of {}", format_count(events), format_count(expected, "event")));
}

bool finish_export(record::BackgroundExport& exporter, const record::Signals& signals, const std::string& resume_advice,
                   bool quiet) {
  bool said_resumed = false;
  for (bool done = false; !done;) {
    done = exporter.is_done();
    const auto signal = done ? std::nullopt : signals.wait(50);
    if (signal && signal->asks_to_stop() && !exporter.cancel()) {
      say_stopped(exporter.progress());
      say_raw(resume_advice);
      record::die_by(signal->number);
    }
    const elastic::Progress now = exporter.progress();
    if (quiet) continue;
    if (now.resumed != 0 && !std::exchange(said_resumed, true))
      say(fmt::format("resuming after {} from an earlier export", format_count(now.resumed, "event")));
    if (done || now.in_trace == 0) continue;
    set_live_line(fmt::format("exporting: {} of {} ({}%); Ctrl-C stops, and you can resume later",
                              format_count(now.settled), format_count(now.in_trace, "event"),
                              now.settled * 100 / now.in_trace));
  }
  clear_live_line();
  const Result<elastic::Progress> result = exporter.take_result();
  if (!result || result->cancelled) {
    if (result) say_stopped(*result);
    // The same command would meet the same name conflict, or have as little to deliver.
    const bool futile = !result && (result.error().code == EEXIST || result.error().code == ENODATA);
    if (!futile && !exporter.progress().address.empty()) say_raw(resume_advice);
    return false;
  }
  if (!quiet || result->rejected != 0 || result->overwritten != 0)
    say(describe_export(*result, exporter.options().detail));
  return result->rejected == 0;
}

}  // namespace dio::cli
