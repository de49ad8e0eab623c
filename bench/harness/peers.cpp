#include "harness/peers.h"

#include <fmt/format.h>
#include <sys/syscall.h>

#include <sstream>

#include "base/errors.h"
#include "base/text.h"

namespace dio::bench {
namespace {

struct StorageCall {
  std::string_view name;
  int number;
};

// Fewer than dio-trace follows, which is to the peers' advantage. They are all that the workloads make often.
#define CALL(name) \
  StorageCall { #name, SYS_##name }
constexpr std::array kCalls = {CALL(read),   CALL(pread64),   CALL(readv),      CALL(write),         CALL(pwrite64),
                               CALL(writev), CALL(fsync),     CALL(fdatasync),  CALL(openat),        CALL(close),
                               CALL(lseek),  CALL(ftruncate), CALL(rename),     CALL(unlink),        CALL(unlinkat),
                               CALL(fstat),  CALL(statx),     CALL(newfstatat), CALL(io_uring_enter)};
#undef CALL

template <class Word>
std::string list_calls(std::string_view separator, Word word) {
  Words words;
  for (const StorageCall& call : kCalls) words.push_back(word(call));
  return join(words, separator);
}

std::string call_names() {
  return list_calls(",", [](const StorageCall& call) { return std::string(call.name); });
}

// They need tracefs. Mounting it in a namespace of their own leaves the machine as it was.
Words with_tracefs(const Words& tracer, const Words& traced = {}) {
  constexpr const char* kScript =
      "mountpoint -q /sys/kernel/tracing || mount -t tracefs tracefs /sys/kernel/tracing || exit\n"
      "exec \"$@\"";
  Words command = {"unshare", "-m", "sh", "-c", kScript, "sh"};
  for (const Words* part : {&tracer, &traced}) command.insert(command.end(), part->begin(), part->end());
  return command;
}

// Runs a shell script, with the tracer's output as $0, that prints the counts in the order of EventCounts.
Result<EventCounts> count_by(const Run& run, const char* script) {
  DIO_ASSIGN(const std::string output, output_of({"env", "LC_ALL=C", "sh", "-c", script, run.trace()}, run));
  EventCounts counts;
  if (std::istringstream(output) >> counts.kept >> counts.lost >> counts.on_files >> counts.with_path) return counts;
  return Error{.context = "cannot count the tracer's events", .cause = "its output has an unknown form"};
}

}  // namespace

Words under_strace(const Run& run, const Words& traced) {
  Words command = {"strace", "--seccomp-bpf",         "-f", "-ttt",      "-T", "-y", "-s", "0",
                   "-e",     "trace=" + call_names(), "-o", run.trace(), "--"};
  command.insert(command.end(), traced.begin(), traced.end());
  return command;
}

// strace holds each call until it has written it, so it loses none. Signals, exits and the second half of a call that
// another thread cut in two have no name after the thread and time.
Result<EventCounts> count_strace(const Run& run) {
  return count_by(run, R"(awk '$3 ~ /^[a-z]/ { kept++ } $3 ~ /^[a-z0-9_]+\([0-9]/ { files++ }
                               $3 ~ /^[a-z0-9_]+\([0-9]+</ { named++ } END { print kept + 0, 0, files + 0, named + 0 }' "$0")");
}

// A filter costs more than it spares unless there are other calls for it to leave out.
Words under_perf_record(const Run& run, const Words& traced) {
  Words perf = {"perf",           "record", "-m",       "16M", "--no-buildid", "--no-buildid-cache",
                "--no-bpf-event", "-o",     run.trace()};
  for (const char* event : {"raw_syscalls:sys_enter", "raw_syscalls:sys_exit"}) {
    perf.insert(perf.end(), {"-e", event});
    if (!run.mixed_calls) continue;
    perf.insert(
        perf.end(),
        {"--filter", list_calls("||", [](const StorageCall& call) { return fmt::format("id=={}", call.number); })});
  }
  perf.emplace_back("--");
  return with_tracefs(perf, traced);
}

// A call is two samples.
Result<EventCounts> count_perf_record(const Run& run) {
  return count_by(run, R"(perf report --stats -i "$0" | awk '/ stats:/ { own = $1 != "Aggregated" }
      own && $1 == "SAMPLE" { kept += $3 } own && $1 == "LOST_SAMPLES" { lost += $3 }
      END { if (kept) printf "%d %d %d 0", kept / 2, lost / 2, kept / 2 }')");
}

Words under_perf_trace(const Run& run, const Words& traced) {
  return with_tracefs({"perf", "trace", "-m", "16M", "-e", call_names(), "-o", run.trace(), "--"}, traced);
}

// It tells of losses in samples, two to a call.
Result<EventCounts> count_perf_trace(const Run& run) {
  return count_by(run, R"(awk '/LOST [0-9]+ events/ { sub(/.*LOST /, ""); lost += $1; next } / = / { kept++ }
                               /\(fd: [0-9]/ { files++ } /\(fd: [0-9]+</ { named++ }
                               END { printf "%d %d %d %d", kept, lost / 2, files, named }' "$0")");
}

// It pairs entry and exit, and prints a line without a path, which bpftrace cannot get at these hooks.
Words under_bpftrace(const Run& run, const Words& traced) {
  const std::string program = fmt::format(
      R"(BEGIN {{ @ours[(uint64)cpid] = 1; }}
         tracepoint:sched:sched_process_fork /@ours[(uint64)tid]/ {{ @ours[(uint64)args->child_pid] = 1; }}
         tracepoint:sched:sched_process_exit {{ delete(@ours[(uint64)tid]); }}
         tracepoint:raw_syscalls:sys_enter /@ours[(uint64)tid] && ({0})/ {{ @call[tid] = (nsecs, args->args[0]); }}
         tracepoint:raw_syscalls:sys_exit /@ours[(uint64)tid] && ({0})/ {{
           $call = @call[tid];
           printf("call %d %d %ld %ld %lu %lu\n", tid, args->id, $call.1, args->ret, $call.0, nsecs - $call.0);
         }}
         END {{ clear(@ours); clear(@call); }})",
      list_calls(" || ", [](const StorageCall& call) { return fmt::format("args->id == {}", call.number); }));
  return with_tracefs({"env", "BPFTRACE_PERF_RB_PAGES=4096", "bpftrace", "-q", "-B", "full", "-o", run.trace(), "-e",
                       program, "-c", join(traced, " ")});
}

Result<EventCounts> count_bpftrace(const Run& run) {
  return count_by(
      run,
      R"(awk '$1 == "call" { kept++ } $1 == "Lost" { lost += $2 } END { print kept + 0, lost + 0, kept + 0, 0 }' "$0")");
}

}  // namespace dio::bench
