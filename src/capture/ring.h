// The reading end of a BPF ring buffer.
#pragma once

#include <functional>
#include <memory>

#include "base/fd.h"

struct ring_buffer;

namespace dio::capture {

class Ring {
 public:
  // Takes each record. Returning false ends a drain early, which a flooded ring never would by itself.
  using Handler = std::function<bool(std::string_view record)>;

  static Result<std::unique_ptr<Ring>> open(int map, Handler handler);

  // False if the handler ended it.
  bool drain();
  uint64_t bytes() const { return bytes_; }  // of all records so far

  // Until the kernel side or `wake` asks for a drain, or the time is up. A negative time has no end.
  void wait(int ms) const;
  void wake() const;  // from any thread

 private:
  explicit Ring(Handler handler);

  Handler handler_;
  Fd waker_;
  Fd poller_;
  std::shared_ptr<ring_buffer> buffer_;
  uint64_t bytes_ = 0;
};

}  // namespace dio::capture
