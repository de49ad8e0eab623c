// A directory in the BPF filesystem that keeps a guard's programs attached, whatever becomes of the tracer. A keeper
// process removes it once the tracer and the last guarded task have ended.
#pragma once

#include <string>

#include "base/fd.h"

namespace dio::guard {

class Pins {
 public:
  // `tasks` is the map of guarded tasks. This forks, so call it before starting any thread.
  static Result<Pins> create(int tasks);

  Result<> add(int object, const std::string& name) const;
  void remove() const;

 private:
  Pins(std::string directory, Fd lifeline) : directory_(std::move(directory)), lifeline_(std::move(lifeline)) {}

  std::string directory_;
  Fd lifeline_;  // the keeper waits for its end
};

}  // namespace dio::guard
