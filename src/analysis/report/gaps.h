// What a trace lacks, and what that does to a finding that rests on something being absent.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "dio/trace.h"

namespace dio {

struct Gaps {
  std::vector<std::string> reasons;  // each reads "the trace ...", without a full stop
  bool hides_calls = false;          // a filter leaves out whole kinds of call, so absence means nothing
  bool has_losses = false;           // events are missing that nobody chose to leave out
};

// `reading_filter` is the options that narrow this reading, as TraceInfo::filter gives those of the recording.
Gaps gaps_of(const TraceInfo& info, const TraceHealth& health, std::string_view reading_filter = {});

}  // namespace dio
