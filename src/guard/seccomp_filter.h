// The seccomp filter that leaves a command one way to get a ring: asking the listener.
#pragma once

#include "guard/policy.h"

namespace dio::guard {

// Puts the calling process, which has one thread, and all its descendants under the filter for good. Returns the
// listener's descriptor, or -1 with errno set.
int install_filter(const Policy& policy);

}  // namespace dio::guard
