// A seccomp filter leaves a command one way to get a ring: its io_uring_setup calls go to a listener, which answers
// with restricted rings. Once the listener is gone they fail with ENOSYS.
#pragma once

#include <memory>
#include <thread>

#include "guard/ring_maker.h"

struct seccomp_notif;

namespace dio::guard {

// Fails if a command started now would have a ring already, or its calls could not be answered.
Result<> check_environment();

// Puts the calling process, which has one thread, and all its descendants under the filter for good. Returns the
// listener's descriptor, or -1 with errno set. With `own_rings` the filter lets io_uring_setup through.
int install_filter(const Policy& policy, bool own_rings);

class Listener {
 public:
  // `notifications` is what install_filter returned in the command.
  static Result<std::unique_ptr<Listener>> start(RingMaker maker, Fd notifications);
  ~Listener();

 private:
  Listener(RingMaker maker, Fd notifications, Fd stop);
  void serve() const;
  Result<> send_ring(const seccomp_notif& call) const;

  RingMaker maker_;
  Fd notifications_;
  Fd stop_;
  std::thread thread_;
};

}  // namespace dio::guard
