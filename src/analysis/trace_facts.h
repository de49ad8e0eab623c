// What the summary, the report and the diff all say of a trace, as text and as JSON.
#pragma once

#include <string>
#include <string_view>

#include "analysis/stats/figures.h"
#include "analysis/stats/stack_counts.h"
#include "base/escape.h"
#include "base/json.h"
#include "dio/event.h"
#include "dio/trace.h"

namespace dio {

// A labelled value, if it is not empty. The value is printable already.
void add_fact(std::string& out, std::string_view label, std::string_view value);
// The trace's name, and what was traced.
void add_subject(std::string& out, const TraceInfo& info);
// Starts with an empty line, if there are losses.
void add_losses(std::string& out, const TraceHealth& health);

std::string call_name(const Call& call);  // "write", "io_uring:write"
std::string call_name(std::string_view source, std::string_view name);
// Printable. The title is added where it says more than the name.
std::string task_name(std::string_view name, std::string_view title);

std::string describe_stacks(const stats::StackCounts& stacks);  // empty if there are none

Json figures_json(const stats::Figures& figures);
Json stacks_json(const stats::StackCounts& stacks);
Json trace_json(const TraceInfo& info);
Json losses_json(const Losses& lost);  // members, to merge into a document

}  // namespace dio
