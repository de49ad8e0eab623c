// Acting with another task's ids, so that what is made for it counts against its limits and passes only its checks.
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <functional>
#include <vector>

#include "dio/result.h"

namespace dio::guard {

struct Identity {
  uid_t uid = 0;
  uid_t effective_uid = 0;
  gid_t gid = 0;
  gid_t effective_gid = 0;
  std::vector<gid_t> groups;
  rlim_t lockable_bytes = 0;
};

Result<Identity> identity_of(pid_t thread);

// Runs `work` with those ids and no capability in effect, and returns its result: 0 or an errno value. It runs in a
// process that shares this one's memory and descriptors, so it may only make system calls.
int run_as(const Identity& identity, const std::function<int()>& work);

}  // namespace dio::guard
