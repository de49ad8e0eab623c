#include "elastic/dashboards/definitions.h"

#include "elastic/query/filters.h"

namespace dio::elastic::dashboards {
namespace {

using enum Chart;
using enum Data;

// Of rollups. One stands for many calls, so they are never counted.
constexpr Aggregation kCalls{"sum", "dio.rollup.count", "Calls"};
constexpr Aggregation kErrors{"sum", "dio.rollup.errors", "Errors"};
constexpr Aggregation kBytes{"sum", "dio.rollup.bytes", "Bytes"};
constexpr Aggregation kRead{"sum", "dio.rollup.read_bytes", "Read"};
constexpr Aggregation kWritten{"sum", "dio.rollup.written_bytes", "Written"};
constexpr Aggregation kTimeSpent{"sum", "dio.rollup.duration.sum", "Time in calls"};
constexpr Aggregation kLongest{"max", "dio.rollup.duration.max", "Longest"};
// Of events.
constexpr Aggregation kEvents{"count", "", "Calls"};
constexpr Aggregation kRequests{"count", "", "Requests"};
constexpr Aggregation kLatency{"percentiles", "event.duration", "latency"};
constexpr Aggregation kSlowest{"max", "event.duration", "Longest"};
constexpr Aggregation kDuration{"sum", "event.duration", "Time in calls"};
// Of both.
constexpr Aggregation kFromDisk{"sum", "dio.disk_read_bytes", "Read from disk"};

constexpr Split top(int size, std::string_view field, std::string_view label, std::string_view missing = {}) {
  return {Split::Kind::top, field, label, size, missing};
}

constexpr Split kTime{Split::Kind::time, "@timestamp"};
constexpr Split kDecades{Split::Kind::decades, "event.duration", "Latency"};
constexpr Split kOffsets{Split::Kind::steps, "dio.offset", "Offset"};
constexpr Split kCall = top(8, "event.action", "Call");
constexpr Split kEveryCall = top(50, "event.action", "Call");
constexpr Split kMode = top(3, "dio.uring.mode", "Mode");
// A rollup that stands for several files or processes has no name.
constexpr Split kFile = top(8, "file.path", "File", "(other, or no path)");
constexpr Split kEveryFile = top(100, "file.path", "File", "(other, or no path)");
constexpr Split kThread = top(10, "process.thread.name", "Thread", "(other)");
constexpr Split kProcess = top(10, "process.name", "Process", "(other)");

constexpr std::string_view kAtOffset = "dio.category:data AND _exists_:dio.offset";
constexpr std::string_view kFailed = "event.outcome:failure";
constexpr std::string_view kTimed = "_exists_:event.duration";
constexpr std::string_view kUring = "dio.source:io_uring";

std::vector<Aggregation> columns(std::initializer_list<std::string_view> fields) {
  std::vector<Aggregation> all;
  for (const std::string_view field : fields) all.push_back({.field = field});
  return all;
}

// A sum for each reason, but for those that mean that a thread had nothing to do.
std::vector<Aggregation> wait_sums() {
  static const auto kFields = [] {
    std::array<std::string, kWaitReasons.size()> fields;
    for (const WaitReason& reason : kWaitReasons)
      fields[static_cast<size_t>(reason.id)] = wait_field(Detail::rollups, reason.id);
    return fields;
  }();
  std::vector<Aggregation> sums;
  for (const WaitReason& reason : kWaitReasons) {
    if (reason.resource != Resource::elsewhere)
      sums.push_back({"sum", kFields[static_cast<size_t>(reason.id)], reason.name()});
  }
  return sums;
}

Panel waits_over_time(std::string_view id) {
  return {id, "Time waited, by reason", bars, rollups, wait_sums(), {kTime}, "", kFullWidth};
}

// clang-format off
Dashboard overview() {
  return {"overview", "Overview", "Waits, calls, bytes, files and threads. It needs only the rollups.", {
    {"totals", "Totals", numbers, rollups, {kCalls, kErrors, kRead, kWritten, kFromDisk, kLongest}, {}, "", kFullWidth},
    waits_over_time("waits-over-time"),
    {"calls-over-time", "Calls over time", bars, rollups, {kCalls}, {kCall, kTime}},
    {"bytes-over-time", "Bytes over time", lines, rollups, {kRead, kWritten, kFromDisk}, {kTime}},
    {"calls", "Calls", table, rollups, {kCalls, kErrors, kBytes, kTimeSpent, kLongest}, {kEveryCall}},
    {"top-threads", "Threads by time in calls", table, rollups, {kTimeSpent, kCalls, kBytes}, {kProcess, kThread}},
    {"top-files", "Files by time in calls", table, rollups, {kTimeSpent, kCalls, kBytes}, {kEveryFile}, "", kFullWidth},
  }};
}

Dashboard files() {
  return {"files", "Files and offsets", "Filter by a file to see where it was read and written.", {
    {"file-bytes", "Files by bytes", table, rollups, {kBytes, kRead, kWritten, kFromDisk, kCalls}, {kEveryFile}},
    {"file-bytes-over-time", "Bytes over time, by file", bars, rollups, {kBytes}, {kFile, kTime}},
    {"offsets", "Offsets over time", heat_map, events, {kEvents}, {kOffsets, kTime}, kAtOffset},
    {"highest-offset", "Highest offset, by call", lines, events,
     {{"max", "dio.offset", "Offset"}}, {kCall, kTime}, kAtOffset},
    {"file-lives", "Files at each path", table, events,
     {kEvents, {"min", "@timestamp", "First"}, {"max", "@timestamp", "Last"}, {"max", "dio.offset", "Highest offset"}},
     {top(20, "file.path", "File"), top(10, "dio.file_tag", "File tag")}, kAtOffset},
    {"cache-misses", "Page-cache misses, by file", bars, events,
     {kFromDisk}, {top(8, "file.path", "File"), kTime}, "dio.disk_read_bytes:>0"},
    {"accesses", "Reads and writes", list, events,
     columns({"@timestamp", "process.name", "event.action", "file.path", "dio.file_tag", "dio.offset", "dio.ret"}),
     {}, kAtOffset, kFullWidth},
  }};
}

Dashboard threads() {
  return {"threads", "Threads over time", "Which threads do the I/O, and when they get in each other's way.", {
    {"thread-calls", "Calls, by thread name", bars, rollups, {kCalls}, {kThread, kTime}, "", kFullWidth},
    {"thread-bytes", "Bytes, by thread name", bars, rollups, {kBytes}, {kThread, kTime}},
    {"thread-time", "Time in calls, by thread name", bars, rollups, {kTimeSpent}, {kThread, kTime}},
    {"thread-longest", "Longest call, by thread name", lines, rollups, {kLongest}, {kThread, kTime}},
    {"process-calls", "Calls, by process", bars, rollups, {kCalls}, {kProcess, kTime}},
    {"thread-lanes", "The busiest threads", heat_map, events,
     {kEvents}, {top(20, "process.thread.id", "Thread id"), kTime}},
    {"thread-latency", "Latency, by thread", table, events,
     {kEvents, kLatency, kSlowest}, {top(20, "process.thread.name", "Thread"), top(10, "process.thread.id", "Id")}},
  }};
}

Dashboard latency() {
  return {"latency", "Latency and errors", "Slow calls and failed ones.", {
    {"percentiles", "Latency over time", lines, events, {kLatency}, {kTime}, kTimed},
    {"latency-map", "Calls by latency", heat_map, events, {kEvents}, {kDecades, kTime}, kTimed},
    {"call-latency", "Latency, by call", table, events, {kEvents, kLatency, kSlowest}, {kEveryCall}, kTimed},
    {"slowest", "The slowest calls", list, events,
     columns({"event.duration", "process.thread.name", "event.action", "file.path"}), {}, kTimed},
    {"errors-over-time", "Errors over time", bars, events, {kEvents}, {top(8, "error.code", "Error"), kTime}, kFailed},
    {"errors", "Errors, by call and file", table, events,
     {kEvents}, {top(10, "error.code", "Error"), kCall, top(10, "file.path", "File", "(no path)")}, kFailed},
  }};
}

Dashboard waits() {
  std::vector<Aggregation> by_reason = wait_sums();
  by_reason.insert(by_reason.begin(), kTimeSpent);
  return {"waits", "Waits and devices", "What the calls waited for, who was in their way, and their code.", {
    waits_over_time("wait-reasons"),
    {"device-traffic", "Device traffic, by origin", bars, rollups,
     {{"sum", "dio.sample.own_bytes", "Traced threads"}, {"sum", "dio.sample.outside_bytes", "Outside the trace"},
      {"sum", "dio.sample.kernel_bytes", "The kernel"}}, {kTime}, "dio.sample.kind:device"},
    {"device-queue", "Requests' time at each device", lines, rollups,
     {{"sum", "dio.sample.queue_ns", "Time queued"}}, {top(8, "dio.sample.device_name", "Device"), kTime},
     "dio.sample.kind:device"},
    {"thread-waits", "Waits, by thread name", table, rollups, by_reason, {kThread}, "_exists_:dio.rollup.count",
     kFullWidth},
    {"wait-sites", "Where calls slept", table, events,
     {kDuration, kEvents, kSlowest}, {top(20, "dio.wait_site", "Kernel function")}},
    {"blockers", "Who held the lock", table, events,
     {kDuration, kEvents, kSlowest}, {top(10, "dio.blocker.name", "Blocker"), top(10, "process.thread.name", "Waiter")},
     "_exists_:dio.blocker.name"},
    {"slow-call-sites", "The code behind the longest sleeps", table, events,
     {kSlowest}, {top(20, "dio.call_site", "Call site"), top(3, "dio.wait_site", "Kernel function")},
     "_exists_:dio.wait_site", kFullWidth},
  }};
}

Dashboard io_uring() {
  return {"io-uring", "io_uring", "Requests that ran inline, waited for their file, or went to a worker.", {
    {"uring-totals", "Requests in all", numbers, events,
     {kRequests, {"cardinality", "dio.uring.ring", "Rings"}, {"sum", "dio.size", "Bytes asked for"}, kSlowest},
     {}, kUring, kFullWidth},
    {"uring-modes", "Requests, by mode", bars, events, {kRequests}, {kMode, kTime}, kUring},
    {"uring-longest", "Longest request, by mode", lines, events, {kSlowest}, {kMode, kTime}, kUring},
    {"uring-opcodes", "By opcode and mode", table, events,
     {kRequests, kLatency, kSlowest}, {top(50, "event.action", "Opcode"), kMode}, kUring},
    {"uring-sizes", "By size and mode", table, events,
     {kRequests, kLatency}, {top(20, "dio.size", "Size"), kMode}, kUring},
    {"uring-slowest", "The slowest requests", list, events,
     columns({"event.duration", "event.action", "dio.uring.mode", "dio.uring.flags", "file.path", "dio.size"}),
     {}, kUring, kFullWidth},
  }};
}
// clang-format on

}  // namespace

std::vector<Dashboard> all_dashboards() { return {overview(), files(), threads(), latency(), waits(), io_uring()}; }

Panel traces_panel() {
  return {.id = "traces",
          .title = "Traces in this time range",
          .chart = table,
          .data = rollups,
          .metrics = {{"max", "@timestamp", "Last"}, {"min", "@timestamp", "First"}, kCalls},
          .splits = {top(100, "dio.trace", "Trace"), top(1, "host.name", "Host", "(none)")}};
}

Panel losses_panel() {
  return {.id = "losses",
          .title = "Lost events, which no panel counts",
          .chart = table,
          .data = catalog,
          .metrics = {{"sum", "trace.lost", "Lost"},
                      {"sum", "trace.events", "In the trace"},
                      {"sum", "export.delivered", "Exported"},
                      {"sum", "export.filtered_out", "Filtered out"},
                      {"sum", "export.rejected", "Rejected"}},
          .splits = {top(100, "name", "Trace"), top(1, "state", "Export")},
          .width = kFullWidth};
}

}  // namespace dio::elastic::dashboards
