// The state model: what a trace has shown so far of each file, descriptor, process and thread, in bounded memory. All
// detectors read it. A new fact is a member of one of these records, and a line in the `apply` function of that record.
#pragma once

#include <map>

#include "analysis/state/locks.h"
#include "analysis/state/recent_table.h"
#include "analysis/state/step.h"
#include "analysis/stats/top_table.h"

namespace dio {

// A regular file, from its creation to its deletion. A reused path or inode number is another file.
struct FileState {
  struct Opener {
    uint32_t pid = 0;
    bool reads = false;  // with O_RDWR
  };

  struct Reader {
    uint32_t pid = 0;
    uint32_t program = 0;
    int64_t last_ns = 0;
  };

  uint64_t tag = 0;
  std::string path;   // its latest
  uint64_t size = 0;  // a lower bound, from writes, reads and seeks
  EventRef last_write;
  EventRef last_sync;
  uint64_t unsynced_bytes = 0;       // written since it, or all files, were last synced
  uint64_t unsynced_mapped = 0;      // what stores to a shared mapping can have changed since then
  EventRef last_map;                 // of that kind
  EventRef emptied;                  // by a truncation, when it was known to be older than that call
  std::unique_ptr<FileLocks> locks;  // null until it has had one
  std::array<Opener, 4> openers;     // the processes that opened it for writing, latest first
  std::array<Reader, 4> readers;     // the processes that read it as a stream, latest first
  uint32_t syncs = 0;
  bool is_new = false;           // it was created in the trace
  bool is_log = false;           // it was last opened for writing with O_APPEND, and not emptied by that
  bool durable = false;          // its data is meant to survive a reboot: it is not on tmpfs, /proc or /sys
  bool synthetic = false;        // see is_synthetic
  bool created = false;          // it was opened for writing with O_CREAT
  bool last_open_dsync = false;  // it was last opened for writing with O_SYNC or O_DSYNC
  bool seen_with_name = false;   // it was opened for writing, or written, while it had a name
  bool linked = false;           // it was given another name
  bool mapped_shared = false;
  bool is_derived = false;  // it was created as a program, or given its times as a copy is, so it can be made again
  bool indexed = false;     // it can be found by its path

  // The thread's process if that opened it for writing, and otherwise its parent. May be null.
  const Opener* opener_of(const Thread& thread) const;
  int64_t last_read_ns(uint32_t pid) const;  // 0 if it is not among the readers
  // Whether the step empties the file, which had contents or is older than the trace.
  bool is_emptied_by(const Step& step) const;
};

// One descriptor number of one process.
struct DescriptorState {
  bool open = false;
  uint64_t id = 0;   // differs each time that the number is reused
  uint64_t tag = 0;  // of the file that `flags` were given for; 0 if they are unknown
  uint64_t flags = 0;
  std::string path;     // at `opened`, or else at `closed`
  EventRef opened;      // unless it is a duplicate, was inherited across a fork or exec, or is older than the trace
  bool reused = false;  // after the process had opened another file
  bool looked_inside = false;      // it has read, or moved to an offset that the program chose
  bool read_only = false;          // at `closed`
  EventRef closed;                 // by a close of this very number, since the last exec
  uint64_t opens_at_last_use = 0;  // the value of ProcessState::opens then
};

struct ProcessState {
  Interval lifetime;  // from its fork to its exit; 0 for an end that was not seen
  // These three are of its selected opens of a path since the last exec.
  uint64_t opens = 0;
  std::string label;  // see Step::process_label
  EventRef first_emfile;
  std::map<uint32_t, DescriptorState> descriptors;
  size_t descriptor_bytes = 0;
};

// What a report shows of a thread.
struct ThreadTime {
  uint32_t pid = 0;
  uint32_t tid = 0;
  std::string name;
  std::string title;
  uint64_t calls = 0;
  uint64_t storage_ns = 0;  // in system calls and page faults, less their waits for a CPU
  uint64_t traced_ns = 0;   // that its process was in the trace, since the start and end of a thread are not events

  double share() const { return traced_ns == 0 ? 0 : static_cast<double>(storage_ns) / static_cast<double>(traced_ns); }
};

// From a thread's selected steps.
struct ThreadState : ThreadTime {
  struct Position {
    uint64_t tag = 0;
    Action action = Action::other;
    uint64_t end = 0;
  };

  Interval active;     // from its first call on storage to the end of its last
  uint64_t group = 0;  // key_of its group_name
  Position position;   // after its last read or write

  uint64_t weight() const { return storage_ns; }
};

class StateModel {
 public:
  static constexpr size_t kMaxThreads = 32768;

  explicit StateModel(uint64_t& forgotten)
      : forgotten_(forgotten), files_(forgotten), tags_(forgotten), synced_(forgotten), processes_(forgotten) {}

  // Each step is first resolved, which sets its pointers to the state, then shown to the detectors, and then applied.
  void resolve(Step& step);
  void apply(const Step& step);

  const auto& processes() const { return processes_; }
  const FileState* file(uint64_t tag) const { return files_.peek(tag); }  // may be null
  int64_t exit_ns(uint32_t pid) const;                                    // 0 if it has not exited
  bool has_exited(uint32_t pid) const { return exit_ns(pid) != 0; }
  // The DescriptorState::id of an open descriptor, or 0.
  uint64_t descriptor_id(uint32_t pid, int32_t fd) const;
  // Those that made system calls on storage, by their time in them. `trace` is the time that the events are from.
  std::vector<ThreadTime> threads(Interval trace) const;

  // Whether a recent call found this path_key to exist, if one looked.
  std::optional<bool> exists(uint64_t path) const;
  // When the directory of this path_key, or everything, was last synced.
  int64_t synced_ns(uint64_t directory) const;
  // At most how many bytes this step has to flush.
  uint64_t bytes_to_sync(const Step& step) const;

 private:
  struct Lookup {
    uint64_t path = 0;
    bool exists = false;
  };

  // In files.cpp.
  void resolve_files(Step& step);
  FileState* file_of_descriptor(const Step& step);
  FileState* file_at(const Step& step, const File* file);
  void apply_to_names(const Step& step);
  void apply_to_file(const Step& step);
  void apply_open(const Step& step);
  void apply_map(const Step& step);
  void note_reader(const Step& step);

  void resolve_thread(const Step& step);
  DescriptorState* put_descriptor(const Step& step, int64_t fd, DescriptorState descriptor);
  void apply_to_descriptors(const Step& step);
  void apply_to_process(const Step& step);
  void apply_to_thread(const Step& step);

  uint64_t& forgotten_;
  RecentTable<FileState> files_;  // by tag
  RecentTable<uint64_t> tags_;    // by path_key, since rename and unlink name only a path
  RecentTable<int64_t> synced_;   // when each directory last was, by path_key
  // A program looks a name up shortly before it acts on it, so a later lookup may take the slot.
  std::vector<std::array<Lookup, 4>> lookups_{2048};       // each has its latest first
  RecentTable<ProcessState, size_t{48} << 20> processes_;  // by pid, with their descriptors
  TopTable<uint64_t, ThreadState> threads_{kMaxThreads};   // by pid and tid
  EventRef last_sync_all_;
  uint64_t unsynced_bytes_ = 0;  // of all files, at most

  // Of the step that was last resolved. `thread_` is kept after its step, to save a lookup.
  FileState* file_ = nullptr;
  FileState* replaced_ = nullptr;
  DescriptorState* descriptor_ = nullptr;
  ProcessState* process_ = nullptr;
  ThreadState* thread_ = nullptr;
};

// Whether the kernel generates the file, as in /proc and /sys.
bool is_synthetic(const File& file);
// Whether this write, which has a `file_state`, waits for the device.
bool is_synchronous(const Step& write);
// The name that a thread shares with those that do the same job: "rocksdb:low#", "postgres: checkpointer".
std::string group_name(const Thread& thread);

}  // namespace dio
