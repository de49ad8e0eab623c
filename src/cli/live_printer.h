// record --print: follows the trace file and prints its events. A slow terminal delays only this.
#pragma once

#include <string>
#include <thread>

namespace dio::cli {

// Ending it waits until all that is in the file is printed.
class LivePrinter {
 public:
  explicit LivePrinter(const std::string& path);

 private:
  std::jthread thread_;
};

}  // namespace dio::cli
