// One call's story: what it waited for, who was in its way, and what is usual for such a call.
#pragma once

#include <optional>

#include "analysis/explore/explorer.h"
#include "analysis/state/device_model.h"
#include "analysis/stats/figures.h"
#include "dio/reader.h"

namespace dio {

struct Explanation {
  Block kept;              // holds the call
  bool has_waits = false;  // the trace does

  // The finished calls of the same kind and size class on its file or, if those are few, on any.
  stats::Figures usual;
  bool usual_is_of_file = false;

  Block blocker_calls;  // the last few that overlap it
  uint64_t blocker_call_count = 0;
  bool blocker_is_traced = false;

  std::vector<DeviceUsage> devices;  // under its file, while it ran
  Sample thread_time;                // of its thread, in the samples that overlap it

  const Event& call() const { return kept.events().front(); }
};

// Of the event with this number, or else of a snapshot's trigger, or else of the slowest selected call on storage.
// All else is of the whole trace.
Result<Explanation> explain(EventSource& source, std::optional<uint64_t> sequence);
// The same without reading the whole trace. A number that it lacks is a refusal.
Result<Explanation> explain(explore::Explorer& explorer, uint64_t sequence);

// What an explanation says in sentences, each under a label such as "Cause". They are raw bytes, and none is empty.
struct Fact {
  std::string_view label;
  std::string text;
};
std::vector<Fact> facts_of(const Explanation& explanation);
inline constexpr std::string_view kBlockerLabel = "Blocker";  // its calls follow

// `format` gives an event as a line with its newline, or as a document. Both end with a newline.
using EventFormatter = std::function<std::string(const Event&)>;
std::string explanation_text(const Explanation& explanation, const EventFormatter& format);
std::string explanation_json(const Explanation& explanation, const EventFormatter& format);

}  // namespace dio
