#include "capture/priority.h"

#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>

#include "kernel/abi.h"

namespace dio::capture {

void become_capture_thread(const std::string& name, std::span<const int> cpus) {
  constexpr int kNice = -15;
  pthread_setname_np(pthread_self(), name.c_str());
  setpriority(PRIO_PROCESS, static_cast<id_t>(gettid()), kNice);
  if (cpus.empty()) return;
  std::array<cpu_set_t, DIO_MAX_CPUS / CPU_SETSIZE> set{};
  for (const int cpu : cpus) CPU_SET_S(static_cast<size_t>(cpu), sizeof set, set.data());
  sched_setaffinity(0, sizeof set, set.data());
}

}  // namespace dio::capture
