#include "cli/shipment.h"

#include <fmt/core.h>

#include <cerrno>

#include "base/escape.h"
#include "base/units.h"
#include "cli/console.h"

namespace dio::cli {

Shipment::Shipment(elastic::ExportOptions options) : options_(std::move(options)) {
  options_.cancelled = [this] { return cancelled_.load(); };
  options_.on_progress = [this](const elastic::Progress& progress) {
    const std::scoped_lock lock(mutex_);
    progress_ = progress;
  };
  outcome_ = std::async(std::launch::async, [this] { return elastic::export_trace(options_); });
}

elastic::Progress Shipment::progress() const {
  const std::scoped_lock lock(mutex_);
  return progress_;
}

bool Shipment::is_done() const { return outcome_.wait_for(std::chrono::seconds(0)) == std::future_status::ready; }

std::string Shipment::status() const {
  return is_done() ? "export failed" : format_count(progress().backlog()) + " to export";
}

std::string Shipment::resume_command() const {
  const std::string address = progress().address;
  std::string command = fmt::format("{} export {} --es {}", shell_word(program_invocation_name),
                                    shell_word(options_.path), address.empty() ? "URL" : shell_word(address));
  if (!options_.name.empty()) command += " --name " + shell_word(options_.name);
  return options_.filter.empty() ? command : command + " " + options_.filter;
}

bool Shipment::finish(const Signals& signals, bool quiet) {
  while (!is_done()) {
    if (const auto signal = signals.wait(50); signal && signal->asks_to_stop()) cancelled_ = true;
    const elastic::Progress now = progress();
    if (quiet || now.in_trace == 0) continue;
    set_live_line(fmt::format("exporting: {} of {} ({}%); Ctrl-C stops, and the rest can go later",
                              format_count(now.settled), format_count(now.in_trace, "event"),
                              now.settled * 100 / now.in_trace));
  }
  set_live_line({});
  const Result<elastic::Progress> outcome = outcome_.get();
  if (!outcome || outcome->cancelled) {
    say(outcome ? Error{.context = fmt::format("the export was stopped with {} left",
                                               format_count(outcome->backlog(), "event"))}
                : outcome.error());
    if (!progress().address.empty())
      say_raw(fmt::format("  the trace file is untouched; to go on: {}\n", resume_command()));
    return false;
  }
  std::string words = fmt::format("{} in {} at {}", format_count(outcome->delivered, "event"), outcome->index,
                                  printable(outcome->address));
  for (const auto& [count, meaning] : {std::pair{outcome->already_there, "were there already"},
                                       {outcome->filtered_out, "left out by the filter"},
                                       {outcome->overwritten, "overwritten before they were shipped"},
                                       {outcome->rejected, "rejected"}}) {
    if (count != 0) words += fmt::format("; {} {}", format_count(count), meaning);
  }
  if (!quiet || outcome->rejected != 0 || outcome->overwritten != 0) say(words);
  return outcome->rejected == 0;
}

}  // namespace dio::cli
