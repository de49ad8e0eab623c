// Bytes over a Unix socket, with a descriptor beside them.
#pragma once

#include "base/fd.h"

namespace dio {

// Both go on until all is transferred, and are false if the other end has gone. A `file` of -1 is none.
bool send_with_descriptor(int socket, std::span<const std::string_view> pieces, int file);
bool receive_with_descriptor(int socket, std::span<char> bytes, Fd& file);

}  // namespace dio
