// Other tracers, each set up to record the storage calls of one command as cheaply as its manual allows.
#pragma once

#include "harness/tracers.h"

namespace dio::bench {

Words under_strace(const Run& run, const Words& traced);
Words under_perf_record(const Run& run, const Words& traced);
Words under_perf_trace(const Run& run, const Words& traced);
Words under_bpftrace(const Run& run, const Words& traced);

Result<EventCounts> count_strace(const Run& run);
Result<EventCounts> count_perf_record(const Run& run);
Result<EventCounts> count_perf_trace(const Run& run);
Result<EventCounts> count_bpftrace(const Run& run);

}  // namespace dio::bench
