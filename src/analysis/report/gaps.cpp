#include "analysis/report/gaps.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/units.h"
#include "model/filter.h"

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

// Adding calls, as -e %storage,%network does, is no gap.
bool keeps_storage_calls(const std::vector<std::string>& expressions) {
  const CallSet storage = calls_in(kStorage);
  const auto kept = parse_call_set(expressions, storage);
  return kept && std::ranges::equal(storage, *kept, [](bool wanted, bool has) { return has || !wanted; });
}

void add_filter(Gaps& gaps, std::string_view options, std::string_view how) {
  if (options.empty()) return;
  const std::vector<std::string> words = words_of(options);
  std::vector<std::string> expressions;
  bool hides_calls = false;
  bool narrows = false;
  for (size_t at = 0; at < words.size(); at += words[at] == "-Z" ? 1 : 2) {
    if (words[at] == "-e" && at + 1 < words.size()) {
      expressions.push_back(words[at + 1]);
    } else {
      (words[at] == "-Z" || words[at] == "--min-latency" || words[at] == "--type" ? hides_calls : narrows) = true;
    }
  }
  hides_calls = hides_calls || (!expressions.empty() && !keeps_storage_calls(expressions));
  if (hides_calls || narrows) gaps.reasons.push_back(fmt::format("the trace {} with {}", how, options));
  gaps.hides_calls = gaps.hides_calls || hides_calls;
}

}  // namespace

Gaps gaps_of(const TraceInfo& info, const TraceHealth& health, std::string_view reading_filter) {
  Gaps gaps;
  if (const uint64_t lost = health.lost.total(); lost != 0) {
    gaps.reasons.push_back(fmt::format("the trace lost {}", format_count(lost, "event")));
  }
  if (!health.damage.empty()) gaps.reasons.emplace_back("the trace has a damaged or missing part");
  if (!health.ended) {
    gaps.reasons.emplace_back(health.recording ? "the trace is still being recorded" : "the trace was cut off");
  }
  // Running processes are always left at some point, but a command is meant to be seen to its end.
  if (!info.stop_reason.empty() && !info.command.empty()) {
    gaps.reasons.push_back(fmt::format("the trace ended before its command did ({})", info.stop_reason));
  }
  gaps.has_losses = !gaps.reasons.empty();
  if (!info.targets.empty()) gaps.reasons.emplace_back("the trace began after its processes did");
  add_filter(gaps, info.filter, "was recorded");
  add_filter(gaps, reading_filter, "is read");
  return gaps;
}

}  // namespace dio
