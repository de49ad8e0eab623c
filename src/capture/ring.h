// The reading end of a BPF ring buffer. libbpf's own maps all of it twice, and stores its position after each record,
// which takes that cache line from the core that is writing.
#pragma once

#include <functional>
#include <memory>

#include "base/fd.h"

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
  std::shared_ptr<uint64_t> read_to_;  // shared with the kernel, as are the next two
  std::shared_ptr<uint64_t> written_to_;
  const char* data_ = nullptr;
  uint64_t size_ = 0;
  uint64_t bytes_ = 0;
};

}  // namespace dio::capture
