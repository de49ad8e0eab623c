#include "harness/tracers.h"

#include <simdjson.h>

#include <array>

#include "base/errors.h"
#include "base/text.h"
#include "base/units.h"

namespace dio::bench {
namespace {

// A question mark lets strace pass over a call that this architecture lacks.
constexpr const char* kStorageCalls =
    "trace=read,pread64,readv,write,pwrite64,writev,fsync,fdatasync,readahead,?creat,?open,openat,close,lseek,"
    "truncate,ftruncate,?rename,?renameat,renameat2,?unlink,unlinkat,?readlink,readlinkat,?stat,?lstat,fstat,fstatfs,"
    "newfstatat,getxattr,lgetxattr,fgetxattr,setxattr,lsetxattr,fsetxattr,listxattr,llistxattr,flistxattr,"
    "removexattr,lremovexattr,fremovexattr,?mknod,mknodat";

Words no_prefix(const Run&) { return {}; }

Words strace_prefix(const Run& run) {
  return {"strace", "--seccomp-bpf", "-f", "-ttt", "-T", "-y", "-e", kStorageCalls, "-o", trace_path(run), "--"};
}

// strace holds each call until it has written it, so it loses none. Signals, exits and the second half of a call that
// another thread cut in two have no name after the thread and time.
Result<EventCounts> strace_count(const Run& run) {
  DIO_ASSIGN(const std::string output,
             output_of({"env", "LC_ALL=C", "grep", "-acE", "^[0-9]+ +[0-9.]+ [a-z]", trace_path(run)}, run));
  const auto calls = parse_integer<uint64_t>(trim(output));
  if (!calls) return Error{.context = "cannot count strace's lines", .cause = "grep printed no number"};
  return EventCounts{.kept = *calls};
}

// perf needs tracefs. Mounting it in a namespace of its own leaves the machine as it was.
Words perf_prefix(const Run& run) {
  constexpr const char* kScript =
      "mountpoint -q /sys/kernel/tracing || mount -t tracefs tracefs /sys/kernel/tracing || exit\n"
      "exec perf record -m 16M -e raw_syscalls:sys_enter,raw_syscalls:sys_exit "
      "--no-buildid --no-buildid-cache --no-bpf-event \"$@\"";
  return {"unshare", "-m", "sh", "-c", kScript, "perf", "-o", trace_path(run), "--"};
}

Words dio_trace_prefix(const Run& run) { return {run.programs.dio_trace, "record", "-o", trace_path(run), "--"}; }

Words dio_guard_prefix(const Run& run) {
  return {run.programs.dio_trace, "record", "-o", trace_path(run), "--guard", run.programs.policy, "--"};
}

Words dio_guard_only_prefix(const Run& run) {
  return {run.programs.dio_trace, "record", "-o", trace_path(run), "--guard", run.programs.policy, "-e", "none", "--"};
}

Result<EventCounts> dio_trace_count(const Run& run) {
  DIO_ASSIGN(const std::string output, output_of({run.programs.dio_trace, "summary", trace_path(run), "--json"}, run));
  simdjson::dom::parser parser;
  const auto summary = parser.parse(output);
  EventCounts counts;
  if (summary["events"].get(counts.kept) != simdjson::SUCCESS ||
      summary["lost"].get(counts.lost) != simdjson::SUCCESS) {
    return Error{.context = "cannot read dio-trace's summary", .cause = "it has no counts named events and lost"};
  }
  return counts;
}

constexpr Tracer kUntraced = {.name = "none", .prefix = no_prefix};
constexpr std::array kTracers = {
    Tracer{.name = "dio-trace", .prefix = dio_trace_prefix, .count = dio_trace_count},
    Tracer{.name = "dio-guard", .prefix = dio_guard_prefix, .count = dio_trace_count},
    Tracer{.name = "dio-guard-only", .prefix = dio_guard_only_prefix},
    Tracer{.name = "perf-record", .prefix = perf_prefix},
    Tracer{.name = "strace", .prefix = strace_prefix, .count = strace_count},
};

}  // namespace

std::string trace_path(const Run& run) { return run.folder + "/trace"; }

const Tracer& untraced() { return kUntraced; }
std::span<const Tracer> tracers() { return kTracers; }

}  // namespace dio::bench
