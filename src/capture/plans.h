// Turns rows of the call table into the kernel's instructions.
#pragma once

#include <optional>

#include "capture/options.h"
#include "kernel/abi.h"

namespace dio::capture {

// Nothing if this architecture lacks the call.
std::optional<uint32_t> syscall_number(std::string_view name);

dio_plan make_plan(const CallSpec& call, const Privacy& privacy);

}  // namespace dio::capture
