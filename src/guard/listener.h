// Answers a guarded command's io_uring_setup calls with restricted rings. Once it is gone they fail with ENOSYS.
#pragma once

#include <memory>
#include <thread>

#include "guard/ring_maker.h"

struct seccomp_notif;

namespace dio::guard {

// Fails if a command started now would have a ring already, or its calls could not be answered.
Result<> check_surroundings();

class Listener {
 public:
  // `notifications` is what install_filter returned in the command.
  static Result<std::unique_ptr<Listener>> start(const Policy& policy, Fd notifications);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

 private:
  Listener(RingMaker maker, Fd notifications, Fd stop);
  void serve() const;
  Result<> give_ring(const seccomp_notif& call) const;

  RingMaker maker_;
  Fd notifications_;
  Fd stop_;
  std::thread thread_;
};

}  // namespace dio::guard
