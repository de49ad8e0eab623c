// Makes rings on which the kernel itself refuses what a policy does not allow.
#pragma once

#include <linux/io_uring.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "base/fd.h"
#include "guard/policy.h"

namespace dio::guard {

// A ring is made with its caller's ids, so that it counts against the caller's limits and passes only its checks.
struct Identity {
  uid_t uid = 0;
  uid_t effective_uid = 0;
  gid_t gid = 0;
  gid_t effective_gid = 0;
  std::vector<gid_t> groups;
  rlim_t memlock_limit = 0;
};
Result<Identity> identity_of(pid_t thread);

class RingMaker {
 public:
  // Fits the policy's lists to this kernel, on a trial ring. Fails if the kernel cannot enforce them.
  static Result<RingMaker> create(const Policy& policy);

  // As io_uring_setup would for `caller`. An error's code is the one for the caller.
  Result<Fd> make(const Identity& caller, uint32_t entries, io_uring_params& parameters) const;

  // Whether the lists refuse any opcode or request flag that this kernel has.
  bool restricts_requests() const { return restricts_requests_; }

 private:
  RingMaker(std::vector<io_uring_restriction> restrictions, uint32_t setup_flags, bool restricts_requests)
      : restrictions_(std::move(restrictions)), setup_flags_(setup_flags), restricts_requests_(restricts_requests) {}

  std::vector<io_uring_restriction> restrictions_;
  uint32_t setup_flags_;
  bool restricts_requests_;
};

}  // namespace dio::guard
