// The unwinder parses files that the traced program chose, so it gives up all that it does not need for that.
#pragma once

namespace dio::unwind {

// Leaves this process with standard input, and with what that hands it: no root, no capabilities, and no syscall that
// opens a file, makes a socket or starts a program. False if it could not.
bool confine_process();

}  // namespace dio::unwind
