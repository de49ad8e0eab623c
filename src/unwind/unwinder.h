// The unwinder: a process of its own that turns copies of stacks into frames for the tracer.
#pragma once

namespace dio::unwind {

// Confines the process, and serves the socket that is its standard input until that is closed.
[[noreturn]] void run_unwinder();

}  // namespace dio::unwind
