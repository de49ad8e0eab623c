// What the kernel's security hooks can judge of each opcode. docs/guard.md has the same table.
#pragma once

#include "guard/policy.h"

namespace dio::guard {

// The opcodes for which the hooks apply a rule: those that it names, or all if it names none, less those of which they
// do not see all that it asks about.
Set hooked_opcodes(const capture::RequestRule& rule);

// Why the hooks cannot apply a rule to every request that it stands for, if they cannot.
std::optional<Error> gap_in_hooks(const capture::RequestRule& rule);

}  // namespace dio::guard
