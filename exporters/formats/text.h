// Events as lines in the manner of `strace -f -tt -T -y`:
//   14:03:59.123456 812<worker> pread64(3</data/x>, 4096, @8192) = 4096 <0.000001234>
#pragma once

#include <optional>
#include <string>

#include "dio/event.h"
#include "dio/sample.h"
#include "dio/trace.h"

namespace dio {

// For one thread at a time.
class TextEncoder {
 public:
  // `with_stacks` adds a line for each frame after the line of an event that has a stack.
  explicit TextEncoder(const TraceInfo& info, bool with_stacks = false);

  // One line, with its newline and no other control character. The time of day is in the reader's time zone.
  void append(std::string& out, const Event& event);
  // For a call that has been in flight for so long, and may yet return.
  void append_in_flight(std::string& out, Event call, uint64_t age_ns);
  void append(std::string& out, const Sample& sample);

 private:
  void append_time(std::string& out, int64_t time_ns);

  bool with_stacks_;
  std::optional<int64_t> second_;  // the one that `clock_` shows
  std::string clock_;
};

}  // namespace dio
