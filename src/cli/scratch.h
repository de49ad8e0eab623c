// Temporary copies of traces, which have no name and so cannot be left behind.
#pragma once

#include <string>

#include "base/fd.h"

namespace dio::cli {

struct Scratch {
  Fd file;
  std::string description;  // for errors
};
Result<Scratch> make_scratch();
// Gives an error for lack of space the hint that fits such a copy.
Error blame_scratch(Error error);

// A path that opens the file again, whatever has become of its name.
std::string path_of(const Fd& file);

}  // namespace dio::cli
