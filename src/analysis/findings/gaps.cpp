// Works out what a trace lacks, from its losses and from the filters of its recording and its reading.
#include <fmt/core.h>

#include <algorithm>

#include "analysis/findings/report.h"
#include "base/text.h"
#include "base/units.h"

namespace dio {
namespace {

// Undoes shell_word far enough to tell options from values. Escapes keep only their last character.
std::vector<std::string> words_of(std::string_view options) {
  std::vector<std::string> words(1);
  bool quoted = false;
  bool with_escapes = false;
  for (size_t at = 0; at < options.size(); ++at) {
    const char letter = options[at];
    if (letter == '\\' && (!quoted || with_escapes) && at + 1 < options.size()) {
      words.back() += options[++at];
    } else if (letter == '\'') {
      quoted = !quoted;
      with_escapes = quoted && at > 0 && options[at - 1] == '$';
    } else if (letter == ' ' && !quoted) {
      words.emplace_back();
    } else {
      words.back() += letter;
    }
  }
  return words;
}

// Adding calls, as -e %storage,%network does, is not a gap. No finding relies on the absence of a page fault.
bool drops_storage_calls(const CallSet& kept) {
  return !kept.empty() && std::ranges::any_of(calls(), [&](const CallSpec& call) {
    return (call.classes & kStorage) != 0 && !kept[call.id] && call.action != Action::fault;
  });
}

// A trace keeps its filter only as the options that were typed.
void add_recording_filter(TraceGaps& gaps, const std::string& options) {
  const std::vector<std::string> words = options.empty() ? std::vector<std::string>() : words_of(options);
  std::vector<std::string> expressions;  // the values of -e
  std::vector<std::string_view> others;  // the other options, without their values
  for (size_t at = 0; at < words.size(); at += words[at] == "-Z" ? 1 : 2) {
    if (words[at] == "-e" && at + 1 < words.size()) {
      expressions.push_back(words[at + 1]);
    } else {
      others.emplace_back(words[at]);
    }
  }
  const auto count = [&](std::string_view option) { return std::ranges::count(others, option); };
  const auto records = [&](Action action) {
    return std::ranges::all_of(calls(),
                               [&](const CallSpec& call) { return call.action != action || gaps.recorded[call.id]; });
  };
  const auto kept = parse_call_set(expressions, calls_in(kStorage));
  gaps.recorded = kept ? *kept : CallSet(call_id_limit(), false);
  gaps.hides_calls = drops_storage_calls(gaps.recorded) || count("-Z") + count("--min-latency") + count("--type") != 0;
  if (gaps.hides_calls || !others.empty()) gaps.reasons.push_back("the trace was recorded with " + options);
  gaps.has_every_mmap = records(Action::map) && others.empty();
  gaps.has_every_fault = records(Action::major_faults) && std::ssize(others) == count("--exclude-path");
  gaps.has_the_end = gaps.has_the_end && count("--to") == 0;  // a fetched copy has its export's filter too
}

void add_reading_filter(TraceGaps& gaps, const Filter& filter, std::string_view options) {
  const bool hides_calls =
      drops_storage_calls(filter.calls) || filter.failed_only || filter.min_latency_ns != 0 || filter.file_types != 0;
  const bool narrows = !filter.paths.empty() || !filter.excluded_paths.empty() || filter.from_ns || filter.to_ns ||
                       !filter.pids.empty() || !filter.tids.empty() || !filter.names.empty();
  if (hides_calls || narrows) gaps.reasons.push_back(fmt::format("the trace is read with {}", options));
  gaps.hides_calls = gaps.hides_calls || hides_calls;
}

}  // namespace

std::string TraceGaps::caveat(bool follows_files, bool may_predate) const {
  std::vector<std::string> touching = holes;
  if (follows_files) touching.insert(touching.end(), outcomes.begin(), outcomes.end());
  if (may_predate && !late_start.empty()) touching.push_back(late_start);
  return touching.empty() ? "" : "This may be wrong, since " + join(touching, ", and ") + ".";
}

TraceGaps find_gaps(const TraceInfo& info, const TraceHealth& health, const Filter& filter, std::string_view options) {
  TraceGaps gaps{.has_the_end = info.exit_status && info.stop_reason.empty()};
  if (const uint64_t lost = health.lost.total(); lost != 0) {
    gaps.reasons.push_back(fmt::format("the trace lost {}", format_count(lost, "event")));
  }
  if (!health.damage.empty()) gaps.reasons.emplace_back("the trace has a damaged or missing part");
  // A flight recorder's losses are all before its first event.
  const bool only_overwritten = health.damage.empty() && health.lost.total() == health.lost[Loss::overwritten];
  if (!only_overwritten) gaps.holes = gaps.reasons;
  if (only_overwritten && !gaps.reasons.empty()) gaps.late_start = gaps.reasons[0];
  const auto since = [&](size_t first) {
    gaps.outcomes.insert(gaps.outcomes.end(), gaps.reasons.begin() + static_cast<ptrdiff_t>(first), gaps.reasons.end());
  };
  const size_t inside = gaps.reasons.size();
  if (!health.ended) {
    gaps.reasons.emplace_back(health.recording ? "the trace is still being recorded" : "the trace was cut off");
  }
  // Running processes are always left at some point, but a command is meant to be seen to its end.
  if (!info.stop_reason.empty() && !info.command.empty()) {
    gaps.reasons.push_back(fmt::format("the trace ended before its command did ({})", info.stop_reason));
  }
  gaps.has_losses = !gaps.reasons.empty();
  since(inside);
  if (!info.targets.empty()) gaps.late_start = gaps.reasons.emplace_back("the trace began after its processes did");
  const size_t unfiltered = gaps.reasons.size();
  add_recording_filter(gaps, info.filter);
  since(unfiltered);
  add_reading_filter(gaps, filter, options);
  gaps.has_every_call = gaps.reasons.size() == unfiltered && health.lost.total() == 0;
  return gaps;
}

}  // namespace dio
