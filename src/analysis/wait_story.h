// One call's waits in words.
#pragma once

#include <string>

#include "model/waits.h"

namespace dio {

// The wait that took most of a call's time off the CPU, unless it spent longer running.
std::optional<Wait> main_wait(const Event& event);

// Its time on storage, which includes waits for locks and not those for a peer. 0 for a call on anything else.
uint64_t storage_time(const Event& event);

// A whole sentence on where the call's time went, or nothing if it never waited.
std::string describe_waits(const Event& event);

}  // namespace dio
