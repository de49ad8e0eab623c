// Sets up a thread on the capture path.
#pragma once

#include <span>
#include <string>

namespace dio::capture {

// Names the calling thread, keeps it on `cpus` if there are any, and puts it ahead of the programs that it has to keep
// up with. What the system refuses, such as a priority without CAP_SYS_NICE, is done without.
void become_capture_thread(const std::string& name, std::span<const int> cpus);

}  // namespace dio::capture
