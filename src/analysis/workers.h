// Spreading a list of jobs over the processor's cores.
#pragma once

#include <functional>

#include "dio/result.h"

namespace dio {

// How many threads to use for so many jobs: at least one, and no more than this process has cores.
size_t workers_for(size_t jobs, size_t max_workers);

// Does each job once, beginning them in order, on `workers` threads. An error ends them all.
Result<> share_out(size_t jobs, size_t workers, const std::function<Result<>(size_t worker, size_t job)>& work);

}  // namespace dio
