#include "analysis/workers.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

#include "base/errors.h"

namespace dio {

size_t workers_for(size_t jobs, size_t max_workers) {
  cpu_set_t cpus;
  const size_t usable =
      sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? static_cast<size_t>(CPU_COUNT(&cpus)) : max_workers;
  return std::clamp<size_t>(std::min(usable, jobs), 1, max_workers);
}

Result<> share_out(size_t jobs, size_t workers, const std::function<Result<>(size_t, size_t)>& work) {
  std::atomic<size_t> next = 0;
  const auto run = [&](size_t worker) -> Result<> {
    for (size_t job = next++; job < jobs; job = next++) {
      if (auto done = work(worker, job); !done) {
        next = jobs;
        return done;
      }
    }
    return {};
  };
  // Where no thread can be started, a deferred worker finds that the first has done it all.
  std::vector<std::future<Result<>>> others;
  for (size_t worker = 1; worker < std::min(workers, jobs); ++worker) {
    others.push_back(std::async(std::launch::async | std::launch::deferred, run, worker));
  }
  DIO_TRY(run(0));
  for (auto& other : others) DIO_TRY(other.get());
  return {};
}

}  // namespace dio
