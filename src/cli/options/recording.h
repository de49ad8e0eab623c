// The options of a recording, read and checked before anything starts.
#pragma once

#include "cli/command.h"
#include "record/plan.h"

namespace dio::cli {

// With this, dio-trace is the unwinder of the tracer that started it.
inline constexpr std::string_view kUnwinderOption = "--unwinder";

OptionGroup target_options();
std::vector<OptionGroup> record_options();
Result<record::Plan> read_plan(const Settings& settings);

}  // namespace dio::cli
