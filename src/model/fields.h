// The field table: a row for each field of an event. JSON both ways, CSV, SQL, the index mapping, the viewer's details
// and the table in docs/events.md follow from it.
#pragma once

#include <algorithm>
#include <vector>

#include "model/field_access.h"
#include "model/names.h"
#include "model/stacks.h"

namespace dio {

enum class FieldType : uint8_t {
  // These have a number.
  count,
  integer,  // signed, so that whatever a program passes fits a backend's `long`
  boolean,  // present only when true
  time,
  decimal,  // written as a string
  tag,      // 16 hexadecimal digits
  device,   // major << 32 | minor
  error,    // a call's result, written as its name
  // These have text.
  word,  // needs no escaping
  name,  // any bytes
  path,
  argument,         // as its parameter says
  other_arguments,  // stands for all that have no row
  frames,           // of the stack
};

struct EventField {
  std::string_view name;  // in the document
  FieldType type;
  std::string_view column;  // in SQL, if it has one
  FieldAccess access;
  std::string_view meaning;
};

namespace field_access {

inline FieldValue get_action(const Event& event) { return value_of(event.call->name); }
inline FieldValue get_source(const Event& event) { return value_of(name_of(event.call->source)); }
inline FieldValue get_category(const Event& event) { return value_of(name_of(event.call->category)); }
inline FieldValue get_error(const Event& event) { return value_of(event.ret, event.failed() || event.restarted()); }
inline FieldValue get_restart(const Event& event) { return value_of(1, event.restarted()); }
inline FieldValue get_nothing(const Event& /*event*/) { return {}; }

inline FieldValue get_outcome(const Event& event) {
  if (event.failed()) return value_of("failure");
  const bool known = event.has(Event::kHasResult) || event.call->source == Source::process;
  return known && !event.restarted() && !event.has(Event::kNotRun) ? value_of("success") : FieldValue();
}

inline FieldValue get_type(const File& file) { return value_of(name_of(file.type)); }
inline bool set_type(File& file, const FieldValue& value) {
  file.type = parse_file_type(value.text).value_or(FileType::unknown);
  return file.type != FileType::unknown;
}

inline FieldValue get_inode(const File& file) { return value_of(file.inode, file.type != FileType::unknown); }

inline FieldValue get_device(const File& file) {
  return value_of(uint64_t{file.device_major} << 32 | file.device_minor, file.type != FileType::unknown);
}
inline bool set_device(File& file, const FieldValue& value) {
  file.device_major = static_cast<uint32_t>(value.number >> 32);
  file.device_minor = static_cast<uint32_t>(value.number);
  return true;
}

inline FieldValue get_frames(const Event& event) { return value_of(1, event.stack != nullptr); }

inline FieldValue get_call_site(const Event& event) {
  for (const Frame& frame : event.stack != nullptr ? event.stack->frames : std::span<const Frame>()) {
    if (!frame.function.empty() && !is_runtime(frame)) return value_of(frame.function);
  }
  return {};
}

inline constexpr FieldAccess kStackWeight{
    FieldScope::stack,
    [](const TraceInfo&, const Event& event) { return value_of(event.stack_weight, event.stack_weight != 0); },
    [](EventParts& parts, const FieldValue& value) { return assign(parts.event.stack_weight, value); }};

inline constexpr FieldAccess kStackTruncated{
    FieldScope::stack,
    [](const TraceInfo&, const Event& event) { return value_of(1, event.stack != nullptr && event.stack->truncated); },
    [](EventParts& parts, const FieldValue&) { return parts.stack.truncated = true; }};

}  // namespace field_access

// In the order of the document, so the members of one object stand together.
inline constexpr auto kEventFields = [] {
  using namespace field_access;
  using enum FieldType;
  using enum FieldScope;
  // clang-format off
  return std::to_array<EventField>({
      {"@timestamp", time, "timestamp", kMember<&Event::time_ns>,
       "the entry, in UTC with nine decimals; the exit if the entry was not seen"},
      {"event.action", word, "call", kDerived<call, get_action>,
       "the syscall as strace names it, or a request's opcode"},
      {"event.duration", count, "duration_ns", kMember<&Event::duration_ns, Event::kHasDuration>,
       "nanoseconds; for a request, from submission to the end of its work; absent if the entry was not seen"},
      {"event.sequence", count, "sequence", kMember<&Event::sequence>,
       "unique and stable within the trace, from 1; not in time order"},
      {"event.outcome", word, "", kDerived<event, get_outcome>,
       "`success` or `failure`; absent for a restart, an unfinished call, and one that did not run and has no error"},
      {"error.code", error, "", kDerived<event, get_error>,
       "`ENOENT`; `ERESTARTSYS` and the like for a restart; `E1234` for a code without a name"},
      {"process.pid", count, "pid", kOfThread<&Thread::pid>,
       "in the tracer's PID namespace"},
      {"process.name", name, "process", kOfThread<&Thread::process_name>,
       "the kernel's name for the process, of at most 15 bytes"},
      {"process.title", name, "title", kOfThread<&Thread::title>,
       "the first 127 bytes of `argv[0]`, which servers overwrite to say what each process does"},
      {"process.parent.pid", count, "parent_pid", kOfThread<&Thread::parent_pid, false>,
       "the parent process"},
      {"process.thread.id", count, "tid", kOfThread<&Thread::tid>,
       "in the tracer's PID namespace"},
      {"process.thread.name", name, "thread", kOfThread<&Thread::name>,
       "the kernel's name for the thread"},
      {"process.args", argument, "", kArgument<Arg::argv>,
       "the command line, on `exec`"},
      {"process.exit_code", argument, "exit_code", kArgument<Arg::exit_code>,
       "on `exit`"},
      {"user.id", decimal, "uid", kOfThread<&Thread::uid>,
       "the effective user"},
      {"container.id", name, "container", kOfThread<&Thread::container_id>,
       "the container that the process is in"},
      {"container.name", name, "container_name", kOfThread<&Thread::container_name>,
       "its name; in Kubernetes, its name within the pod"},
      {"container.image.name", name, "container_image", kOfThread<&Thread::container_image>,
       "its image, as the runtime names it"},
      {"orchestrator.namespace", name, "pod_namespace", kOfThread<&Thread::pod_namespace>,
       "the Kubernetes namespace of its pod"},
      {"orchestrator.resource.name", name, "pod", kOfThread<&Thread::pod>,
       "its pod"},
      {"file.path", path, "path", kFileMember<1, &File::path>,
       "absolute, as the task sees it: the descriptor's file, or where the path argument led"},
      {"file.type", word, "file_type", kOfFile<1, get_type, set_type>,
       "`file`, `dir`, `symlink`, `socket`, `pipe`, `block`, `char` or `other`; absent if the call only named a path"},
      {"file.inode", decimal, "inode", kOfFile<1, get_inode, set_member<&File::inode>>,
       "the inode number"},
      {"file.device", device, "device", kOfFile<1, get_device, set_device>,
       "`major:minor`"},
      {"host.name", name, "", kOfTrace<&TraceInfo::host>,
       "the machine"},
      {"dio.trace", name, "", kOfTrace<&TraceInfo::name>,
       "the trace's name"},
      {"dio.source", word, "source", kDerived<call, get_source>,
       "`syscall`, `io_uring`, `aio`, `process` or `fault`"},
      {"dio.category", word, "category", kDerived<call, get_category>,
       "`data`, `metadata`, `xattr`, `directory`, `network` or `process`"},
      {"dio.ret", integer, "ret", kMember<&Event::ret, Event::kHasResult>,
       "the kernel's result; a negative errno on failure"},
      {"dio.fd", integer, "fd", kMember<&Event::fd, Event::kHasFd>,
       "the file descriptor"},
      {"dio.size", integer, "size", kMember<&Event::size, Event::kHasSize>,
       "the bytes asked for, as a signed 64-bit number"},
      {"dio.offset", integer, "offset", kMember<&Event::offset, Event::kHasOffset>,
       "where the data was read or written, also for `read` and `write`; signed"},
      {"dio.disk_read_bytes", count, "disk_read_bytes", kMember<&Event::disk_read_bytes, Event::kHasDiskRead>,
       "fetched from storage during the call, readahead included; 0 on a page-cache hit"},
      {"dio.cpu", count, "cpu", kMember<&Event::cpu>,
       "the CPU that it ended on"},
      {"dio.restart", boolean, "", kDerived<event, get_restart>,
       "a signal interrupted the call; the kernel restarts it or returns `EINTR`"},
      {"dio.unfinished", boolean, "unfinished", kFlag<Event::kUnfinished>,
       "the call never returned; its duration is how long it had run"},
      {"dio.began_earlier", boolean, "", kFlag<Event::kBeganEarlier>,
       "an unfinished call that began before the trace, so it had run for at least its duration"},
      {"dio.completion_unseen", boolean, "completion_unseen", kFlag<Event::kCompletionUnseen>,
       "the kernel reported no end of this request, so it has no result or duration"},
      {"dio.offset_uncertain", boolean, "offset_uncertain", kFlag<Event::kOffsetUncertain>,
       "another thread may have moved the file's position, or appended"},
      {"dio.not_run", boolean, "not_run", kFlag<Event::kNotRun>,
       "seccomp stopped the call; a result came from the filter or its supervisor"},
      {"dio.duration_uncertain", boolean, "duration_uncertain", kFlag<Event::kDurationUncertain>,
       "the end of the work was not seen, so the duration may be far off"},
      {"dio.path_unresolved", boolean, "path_unresolved", kFlag<Event::kPathUnresolved>,
       "a symbolic link in the path could not be followed, so the path is as given"},
      {"dio.more_completions", boolean, "more_completions", kFlag<Event::kMoreCompletions>,
       "a completion of a multishot request that went on"},
      {"dio.write_fault", boolean, "", kFlag<Event::kWriteFault>,
       "a page fault of a store to a shared mapping, which counts as a write"},
      {"dio.label", name, "label", kFileMember<1, &File::label>,
       "what a file without a path is, such as `[eventfd]`"},
      {"dio.file_tag", tag, "file_tag", kFileMember<1, &File::tag>,
       "identifies one file from creation to deletion, even if its inode number is reused"},
      {"dio.filesystem", name, "filesystem", kFileMember<1, &File::filesystem>,
       "`ext4`, `tmpfs`"},
      {"dio.deleted", boolean, "deleted", kFileMember<1, &File::deleted>,
       "the file had been unlinked; the path is its last"},
      {"dio.path_truncated", boolean, "path_truncated", kFileMember<1, &File::path_truncated>,
       "the path is only the tail of a longer one"},
      {"dio.other_links", boolean, "other_links", kFileMember<1, &File::other_links>,
       "the file was unlinked at this path, but has another name"},
      {"dio.completion_delay", argument, "completion_delay_ns", kArgument<Arg::completion_delay>,
       "nanoseconds from the end of a request's work until its completion was posted or reaped"},
      {"dio.uring.opcode", argument, "", kArgument<Arg::opcode>,
       "on an `unknown` request"},
      {"dio.uring.user_data", argument, "", kArgument<Arg::user_data>,
       "hexadecimal; an AIO request's is `dio.args.user_data`"},
      {"dio.uring.ring", argument, "", kArgument<Arg::ring>,
       "the ring, unique within the trace; also on the io_uring syscalls"},
      {"dio.uring.flags", argument, "", kArgument<Arg::request_flags>,
       "the request's flags, such as `IOSQE_ASYNC`"},
      {"dio.uring.mode", argument, "uring_mode", kArgument<Arg::request_mode>,
       "`inline`, `poll` (it waited for its file to be ready) or `worker` (it went to a worker thread)"},
      {"dio.uring.link_wait", argument, "link_wait_ns", kArgument<Arg::link_wait>,
       "the part of the duration that a linked request waited for those before it"},
      {"dio.uring.file_index", argument, "", kArgument<Arg::file_index>,
       "the registered file or ring, in place of `dio.fd`"},
      {"dio.guard.rule", argument, "", kArgument<Arg::rule>,
       "the rule of the policy that the request matched, from 1"},
      {"dio.guard.action", argument, "", kArgument<Arg::rule_action>,
       "`log`, `kill` or `deny`"},
      {"dio.wait.cpu", argument, "wait_cpu_ns", kArgument<Arg::wait_cpu>,
       "runnable, while other threads had the CPUs"},
      {"dio.wait.cpu_limit", argument, "wait_cpu_limit_ns", kArgument<Arg::wait_cpu_limit>,
       "runnable, but its cgroup had used up its quota"},
      {"dio.wait.device_read", argument, "wait_device_read_ns", kArgument<Arg::wait_device_read>,
       "reading from the device"},
      {"dio.wait.device_write", argument, "wait_device_write_ns", kArgument<Arg::wait_device_write>,
       "writing directly to the device, or waiting for room in its queue"},
      {"dio.wait.device_flush", argument, "wait_device_flush_ns", kArgument<Arg::wait_device_flush>,
       "the device flushing its write cache"},
      {"dio.wait.writeback", argument, "wait_writeback_ns", kArgument<Arg::wait_writeback>,
       "a page being written back"},
      {"dio.wait.dirty_limit", argument, "wait_dirty_limit_ns", kArgument<Arg::wait_dirty_limit>,
       "throttled for dirtying pages faster than the device writes them"},
      {"dio.wait.journal", argument, "wait_journal_ns", kArgument<Arg::wait_journal>,
       "the filesystem's journal or log"},
      {"dio.wait.inode_lock", argument, "wait_inode_lock_ns", kArgument<Arg::wait_inode_lock>,
       "the kernel's lock on a file or directory"},
      {"dio.wait.file_lock", argument, "wait_file_lock_ns", kArgument<Arg::wait_file_lock>,
       "a `flock` or `fcntl` lock, or a lease"},
      {"dio.wait.memory", argument, "wait_memory_ns", kArgument<Arg::wait_memory>,
       "memory reclaim, or swapping in"},
      {"dio.wait.io_limit", argument, "wait_io_limit_ns", kArgument<Arg::wait_io_limit>,
       "held back by its cgroup's I/O limit"},
      {"dio.wait.server", argument, "wait_server_ns", kArgument<Arg::wait_server>,
       "the server of a FUSE or network filesystem"},
      {"dio.wait.peer", argument, "wait_peer_ns", kArgument<Arg::wait_peer>,
       "the other end of a pipe, socket or terminal"},
      {"dio.wait.worker", argument, "wait_worker_ns", kArgument<Arg::wait_worker>,
       "an io_uring request waiting for a worker thread"},
      {"dio.wait.completion", argument, "wait_completion_ns", kArgument<Arg::wait_completion>,
       "the thread's own asynchronous requests"},
      {"dio.wait.other", argument, "wait_other_ns", kArgument<Arg::wait_other>,
       "anything that cannot be told for certain"},
      {"dio.wait_site", argument, "wait_site", kArgument<Arg::wait_site>,
       "the kernel function of the longest sleep"},
      {"dio.blocker.pid", argument, "blocker_pid", kArgument<Arg::blocker_pid>,
       "the process of the blocker"},
      {"dio.blocker.tid", argument, "blocker_tid", kArgument<Arg::blocker_tid>,
       "the blocker: the thread that ended the longest wait for a lock"},
      {"dio.blocker.name", argument, "blocker_name", kArgument<Arg::blocker_name>,
       "the blocker's thread name"},
      {"dio.file_size", argument, "file_size", kArgument<Arg::file_size>,
       "after an open for writing that did not create the file, or any open of a file that is mostly holes"},
      {"dio.allocated_bytes", argument, "allocated_bytes", kArgument<Arg::allocated_bytes>,
       "what a file that is mostly holes takes up, on its open"},
      {"dio.stack", frames, "stack", kDerived<stack, get_frames>,
       "the user stack, innermost first: a list of `{function, module, file, line, address}` with what is known"},
      {"dio.call_site", name, "call_site", kDerived<stack, get_call_site>,
       "the stack's innermost named function outside the C library and the runtime"},
      {"dio.stack_weight", count, "stack_weight", kStackWeight,
       "how many calls this one stands for among those with a stack; without `dio.stack`, its stack was dropped"},
      {"dio.stack_truncated", boolean, "stack_truncated", kStackTruncated,
       "the stack does not reach the start of its thread"},
      {"dio.args.*", other_arguments, "", kDerived<arguments, get_nothing>,
       "the call's other arguments"},
      {"dio.args.file2.path", path, "path2", kFileMember<2, &File::path>,
       "the second file: the destination of a rename, link or copy"},
      {"dio.args.file2.type", word, "", kOfFile<2, get_type, set_type>,
       "as `file.type`"},
      {"dio.args.file2.inode", decimal, "", kOfFile<2, get_inode, set_member<&File::inode>>,
       "as `file.inode`"},
      {"dio.args.file2.device", device, "", kOfFile<2, get_device, set_device>,
       "as `file.device`"},
      {"dio.args.file2.label", name, "", kFileMember<2, &File::label>,
       "as `dio.label`"},
      {"dio.args.file2.tag", tag, "file_tag2", kFileMember<2, &File::tag>,
       "as `dio.file_tag`"},
      {"dio.args.file2.filesystem", name, "", kFileMember<2, &File::filesystem>,
       "as `dio.filesystem`"},
      {"dio.args.file2.deleted", boolean, "", kFileMember<2, &File::deleted>,
       "as `dio.deleted`"},
      {"dio.args.file2.path_truncated", boolean, "", kFileMember<2, &File::path_truncated>,
       "as `dio.path_truncated`"},
      {"dio.args.file2.other_links", boolean, "", kFileMember<2, &File::other_links>,
       "as `dio.other_links`"},
  });
  // clang-format on
}();

constexpr size_t index_of_field(std::string_view name) {
  return static_cast<size_t>(std::ranges::find(kEventFields, name, &EventField::name) - kEventFields.begin());
}

// By Arg: whether it is written under dio.args.
inline constexpr auto kIsOtherArgument = [] {
  std::array<bool, kParameters.size()> others{};
  others.fill(true);
  for (const EventField& field : kEventFields) {
    if (field.access.argument) others[static_cast<size_t>(*field.access.argument)] = false;
  }
  return others;
}();

bool is_number(const EventField& field);  // in the document
bool is_list(const EventField& field);

// A value that is present and no list, as text. Names come out as they are, unescaped.
void append_field_text(std::string& out, const EventField& field, const FieldValue& value);
// The number that it wrote as `text`.
std::optional<uint64_t> parse_field_number(const EventField& field, std::string_view text);

}  // namespace dio
