// An event: one call that a traced program made. docs/events.md describes each field.
//
// Events do not own what they point to. Those read from a trace live as long as their Block.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace dio {

// The values of these enums are stored in trace files: add to them, never renumber.
enum class Source : uint8_t { syscall, io_uring, aio, process, fault, unknown = 255 };  // last: a newer release's
enum class Category : uint8_t { data, metadata, xattr, directory, network, process };
enum class FileType : uint8_t { unknown, file, dir, symlink, socket, pipe, block, character, other };

// Which way the bytes that a call's result counts have moved. A copy reads `file` and writes `file2`.
enum class Transfer : uint8_t { none, read, write, copy };

struct Call {
  std::string_view name;  // as strace names it; unique within a source
  Source source = Source::syscall;
  Category category = Category::data;
  Transfer transfer = Transfer::none;
  uint16_t id = 0;  // small and dense, for indexing arrays; may differ between releases
};

// Who made a call, as it was at the time. Ids are those of the tracer's PID namespace.
struct Thread {
  uint32_t pid = 0;
  uint32_t tid = 0;
  uint32_t parent_pid = 0;
  uint32_t uid = 0;  // effective
  std::string_view name;
  std::string_view process_name;
  std::string_view title;         // argv[0], which servers overwrite to say what each process does
  std::string_view container_id;  // empty outside a container
  // These are empty where the container's runtime did not tell.
  std::string_view container_name;
  std::string_view container_image;
  std::string_view pod;
  std::string_view pod_namespace;
  std::string_view volumes;  // for each, its path in the container and then on the host, each ended by a NUL

  bool operator==(const Thread&) const = default;
};

// What a call acted on. A call that only names a path (stat, unlink, a failed open) has `path` and nothing else.
struct File {
  std::string_view path;   // absolute, as the traced task sees it; empty for pipes and the like
  std::string_view label;  // what a file without a path is: "[eventfd]", "memfd:cache"
  std::string_view filesystem;
  FileType type = FileType::unknown;  // `inode` and the device hold only when this is known
  uint32_t device_major = 0;
  uint32_t device_minor = 0;
  uint64_t inode = 0;
  uint64_t tag = 0;  // identifies the file from creation to deletion; 0 for none
  bool deleted = false;
  bool path_truncated = false;
  bool other_links = false;  // it is `deleted`, but has another name

  bool operator==(const File&) const = default;
};

enum class Arg : uint16_t;  // which parameter an argument is for

// An argument that has no field of its own in Event. It holds a number or text, as its parameter says.
struct Argument {
  Arg id{};
  uint64_t number = 0;
  std::string_view text;

  std::string_view name() const;  // "flags"
  std::string describe() const;   // "O_WRONLY|O_CREAT"; text comes back as it is, unescaped

  bool operator==(const Argument&) const = default;
};

// One function of a call stack. What is not known is empty or 0.
struct Frame {
  std::string_view function;  // demangled, without parameters
  std::string_view module;    // the binary's path, as the traced task sees it; empty for JIT-compiled code
  std::string_view file;
  uint32_t line = 0;
  uint32_t late_name = 0;  // of JIT-compiled code without a name: the number under which the trace may name it later
  uint64_t address = 0;    // in the binary, as addr2line takes it; only where the function is not known

  bool operator==(const Frame&) const = default;
};

// The code that made a call.
struct Stack {
  std::span<const Frame> frames;  // innermost first, with a frame for each inlined function; never empty
  bool truncated = false;         // it does not reach the start of its thread
};

struct Event {
  // Stored in trace files.
  enum Flag : uint32_t {
    kHasDuration = 1U << 0,  // missing when the entry was not seen; `time_ns` is then the time of the exit
    kHasResult = 1U << 1,
    kHasFd = 1U << 2,
    kHasSize = 1U << 3,
    kHasOffset = 1U << 4,
    kHasDiskRead = 1U << 5,
    kOffsetUncertain = 1U << 6,
    kUnfinished = 1U << 7,        // never returned to the program; `duration_ns` is how long it had run
    kCompletionUnseen = 1U << 8,  // an asynchronous request that the kernel reported no end of; it has no result
    kNotRun = 1U << 9,            // seccomp stopped it; a result, if it has one, came from the filter or its supervisor
    kDurationUncertain = 1U << 10,  // the end of its work could not be seen
    kPathUnresolved = 1U << 11,     // a path is as given, since a symbolic link in it could not be followed
    kMoreCompletions = 1U << 12,    // a completion of a multishot request that went on
    kWriteFault = 1U << 13,         // a page fault of a store to a shared mapping
    kBeganEarlier = 1U << 14,       // an unfinished call that began before the trace, from whose start it is timed
  };

  uint64_t sequence = 0;  // unique and stable within the trace, from 1; not in time order
  int64_t time_ns = 0;    // of the entry, since the Unix epoch
  uint64_t duration_ns = 0;
  int64_t ret = 0;  // a negative errno on failure
  uint64_t size = 0;
  uint64_t offset = 0;
  uint64_t disk_read_bytes = 0;
  const Call* call = nullptr;
  const Thread* thread = nullptr;
  const File* file = nullptr;   // may be null
  const File* file2 = nullptr;  // the destination of a rename, link or copy; may be null
  std::span<const Argument> args;
  int32_t fd = 0;
  uint32_t cpu = 0;
  uint32_t flags = 0;  // a field whose flag is missing is 0
  // The call was chosen for a stack with a probability of 1 in this. 0 if it was not chosen.
  uint32_t stack_weight = 0;
  const Stack* stack = nullptr;  // null if the call was not chosen, or its stack was dropped

  bool has(Flag flag) const { return (flags & flag) != 0; }
  // A signal interrupted the call, and the kernel either restarts it or hands the program EINTR.
  bool restarted() const { return ret <= -512 && ret >= -516 && ret != -515; }
  bool failed() const { return ret < 0 && ret >= -4095 && !restarted(); }
  int64_t end_ns() const { return static_cast<int64_t>(static_cast<uint64_t>(time_ns) + duration_ns); }
  Transfer transfer() const { return has(kWriteFault) ? Transfer::write : call->transfer; }
  uint64_t bytes() const {
    return call->transfer != Transfer::none && ret > 0 && !has(kNotRun) ? static_cast<uint64_t>(ret) : 0;
  }

  const Argument* find(Arg id) const {
    for (const Argument& argument : args) {
      if (argument.id == id) return &argument;
    }
    return nullptr;
  }
};

// The words that event documents use. FileType::unknown has an empty name.
std::string_view name_of(Source source);
std::string_view name_of(Category category);
std::string_view name_of(FileType type);

}  // namespace dio
