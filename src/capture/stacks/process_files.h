// Opens files as a traced process sees them. Their names come from that process, and the tracer is root.
#pragma once

#include <sys/stat.h>

#include <functional>

#include "base/fd.h"

namespace dio::capture {

// The process's root directory, or the tracer's for 0.
Fd root_of_process(uint32_t pid);

// These only find a file, so a device or a FIFO notices nothing. Links cannot lead out of `root`.
Fd find_in_root(const Fd& root, const std::string& path);
Fd find_file(const std::string& path);

// Opens what was found for reading, if it is a regular file that passes the test.
Fd open_found(const Fd& found, const std::function<bool(const struct stat&)>& is_right);

// The same file on a mount of its own, where the kernel allows that. The program can then still unmount the original.
Fd detach_from_mount(Fd found);

}  // namespace dio::capture
