// SPDX-License-Identifier: MIT OR GPL-2.0-only
// All that the kernel programs and user space share. Both compile this file, and ship together, so it can change
// freely: none of it is stored.
#pragma once

#include <linux/types.h>

#include "arch/native.h"

// Limits

#define DIO_SYSCALLS 512
#define DIO_MAX_CPUS 4096
#define DIO_MAX_RINGS 257  // one a CPU, shared beyond 256, and one for scans
#define DIO_FILE_SLOTS 16384
#define DIO_THREAD_SLOTS 1024
#define DIO_TEXT_BYTES 4096  // of a path, a command line or file content
#define DIO_MAX_NAMES 16     // of --comm
#define DIO_MAX_FILTER_DEPTH 63
#define DIO_URING_OPCODES 127  // the last plan of each of these tables is for all higher opcodes
#define DIO_AIO_OPCODES 15
#define DIO_MAX_RULES 24
#define DIO_SLEEPS 8       // distinct ones that a call keeps apart
#define DIO_FRAMES 16      // of a sleep's kernel stack
#define DIO_FRAME_NAME 64  // bytes
#define DIO_MAX_TRAFFIC 4096
#define DIO_MAX_MOUNTED 256
#define DIO_STACK_BYTES 65536  // of a user stack that is copied
#define DIO_SPACE_SLOTS 2048

// What to do for each call

enum dio_trait {
  DIO_ONE_FD = 1 << 0,  // all there is to read is one descriptor and the registers
  DIO_BRIEF = 1 << 1,   // struct dio_record alone holds the event
  DIO_READS = 1 << 2,
  DIO_WRITES = 1 << 3,
  DIO_COPIES = 1 << 4,  // from the first file to the second; its offsets are pointers
  DIO_USES_POSITION = 1 << 5,
  DIO_OPENS = 1 << 6,
  DIO_ACCEPTS = 1 << 7,
  DIO_REPLACES = 1 << 8,
  DIO_MAPS = 1 << 9,
  DIO_ONLY_FILES = 1 << 10,  // no event where no file is mapped
  DIO_ON_RING = 1 << 11,
  DIO_SUBMITS = 1 << 12,
  DIO_REAPS = 1 << 13,
  DIO_SILENT = 1 << 14,   // followed for the sake of its requests or of the rules, and no event by itself
  DIO_FOLLOWS = 1 << 15,  // a symbolic link at the end of its first path
  DIO_ONLY_FAILURES = 1 << 16,
  DIO_CLOSES = 1 << 17,  // it can drop the last reference to a file
  DIO_SIMPLE = 1 << 18,  // a request that can be simple, as lib/requests.h defines that
};

enum dio_data { DIO_DATA_NONE, DIO_DATA_BUFFER, DIO_DATA_IOVECS, DIO_DATA_MESSAGE };

enum dio_extra {
  DIO_EXTRA_NONE,
  DIO_EXTRA_STRING,
  DIO_EXTRA_OPEN_HOW,
  DIO_EXTRA_RING_PARAMETERS,
  DIO_EXTRA_LOCK,
  DIO_EXTRA_FD_PAIR,
  DIO_EXTRA_RANGE,
  DIO_EXTRA_CLONE,
  DIO_EXTRA_ADDRESS_IN,
  DIO_EXTRA_ADDRESS_OUT,
  DIO_EXTRA_MESSAGE,
};

// As the position of an argument: the call has none. The value there is 0.
#define DIO_NO_ARG 7

// A row of the call table, as the kernel needs it. Arrays are indexed by the call's first and second file.
struct __attribute__((aligned(8))) dio_plan {
  __u32 traits;
  // A bit of the argument at `flags` that changes what the first file is: the descriptor is an index among the task's
  // registered rings, the result is a detached mount, or DIO_FOLLOWS is reversed.
  __u32 flag;
  __u16 call;  // Call::id + 1, or 0 if the call is not traced
  __u8 flags;
  __u8 mapped;  // an address; the first file is the one mapped there
  __u8 fd[2];   // beside a path, its directory
  __u8 path[2];
  __u8 offset[2];
  __u8 size;
  __u8 rw_flags;
  __u8 data;
  __u8 data_kind;
  __u8 extra;  // an argument that points to something worth keeping
  __u8 extra_kind;
};

enum dio_process_event { DIO_FORK, DIO_EXEC, DIO_EXIT, DIO_MAJOR_FAULTS, DIO_PAGE_FAULT, DIO_PROCESS_EVENTS };

// Settings, fixed before loading, so that the verifier removes the code for all that is off

// The values of the map of path filters: these bits, and above them one for each rule.
enum dio_verdict { DIO_INCLUDED = 1, DIO_EXCLUDED = 2 };
#define DIO_FIRST_RULE_BIT 2

// RequestRule in src/capture/options.h.
struct dio_rule {
  __u64 opcodes[4];
  __u64 linked_after[4];
  __u64 min_length;
  __u64 max_length;
  __s32 fd;
  __u8 flags;
  __u8 linked;
  __u8 has_fd;
  __u8 invalid_fd;
};

enum dio_action { DIO_LOG, DIO_KILL, DIO_DENY };  // as RuleAction

struct dio_match {
  __u8 rule;  // from 1
  __u8 action;
};

// Offsets that lead from a task to the bios that its cgroup's I/O limits hold back. All 0 if the kernel has no limits.
struct dio_throttling {
  __u32 controller;     // its index in css_set.subsys
  __u32 groups;         // blkcg.blkg_list
  __u32 group_node;     // blkcg_gq.blkcg_node
  __u32 group_queue;    // blkcg_gq.q
  __u32 group_parent;   // blkcg_gq.parent
  __u32 policies;       // blkcg_gq.pd
  __u32 queue_limiter;  // request_queue.td
  __u32 limiter;        // throtl_grp.td
  __u32 held;           // throtl_grp.service_queue.queued
};

enum dio_stacks { DIO_STACKS_OFF, DIO_STACKS_SAMPLED, DIO_STACKS_ALL };

struct dio_settings {
  struct dio_plan plans[DIO_SYSCALLS];
  struct dio_plan uring_plans[DIO_URING_OPCODES + 1];
  struct dio_plan aio_plans[DIO_AIO_OPCODES + 1];
  struct dio_rule rules[DIO_MAX_RULES];
  __u32 path_rules;  // a bit for each
  __u32 killing_rules;
  __u8 uring_opcodes;  // how many have rows of their own
  __u8 follows_aio;
  __u8 hooks_uring;  // the kernel has io_uring's types, and some of its hooks are loaded
  __u8 rule_count;
  __u8 report_denials;
  __u8 follows_waits;
  __u8 names_neighbours;
  __u8 stacks;                              // dio_stacks
  __u16 overflow_call;                      // as dio_plan.call
  __u16 multishot_call;                     // as dio_plan.call
  __u16 process_calls[DIO_PROCESS_EVENTS];  // as dio_plan.call
  __u8 ring_of_cpu[DIO_MAX_CPUS];
  __u32 scan_ring;
  __u32 page_bytes;
  __u32 wake_bytes;  // wake a consumer each time its ring has taken this much

  __u8 everything;
  __u8 by_cgroup;
  __u8 name_count;
  __u64 names[DIO_MAX_NAMES][2];       // padded with zeros
  __u64 name_masks[DIO_MAX_NAMES][2];  // the name and its NUL; what follows in a task's name is left over

  __u8 path_verdicts;  // the dio_verdict bits that any filter has
  __u8 failed_only;
  __u16 file_types;  // a bit for each dio_file_type, or 0 for all
  __u32 content_bytes;
  __u64 min_latency_ns;

  // From btrfs's own BTF, since it is usually a module. All 0 without it.
  __u32 btrfs_vfs_inode;
  __u32 btrfs_root;
  __u32 btrfs_device;

  // From the kernel's BTF, for types that not every kernel has. See Features in src/capture/features.h.
  __u32 mounted_flag;
  __u32 task_io_uring;
  __u32 registered_rings;
  __u8 completion_is_struct;
  struct dio_throttling throttling;
};

// Keys of the map of wanted targets: one of these, shifted left by 56, with a pid, a tid or a cgroup's id.
enum dio_target_kind { DIO_TARGET_PROCESS = 1, DIO_TARGET_THREAD, DIO_TARGET_CGROUP };

// Keys of the map of path filters: this hash over the bytes of a path, ended before each slash and after the last
// byte. The root is "".
#define DIO_PATH_HASH_START 0xcbf29ce484222325ULL
#define DIO_PATH_HASH_STEP(hash, byte) ((((hash) ^ (hash) >> 29) + (__u8)(byte)) * 0x9e3779b97f4a7c15ULL)
#define DIO_PATH_HASH_END(hash) ((hash) & ~3ULL)

// What changes while tracing

enum dio_scan { DIO_SCAN_MARK, DIO_SCAN_REPORT, DIO_SCAN_CONTINUE, DIO_SCAN_FINISH };

struct dio_control {
  // Set by identify_tracer.
  __u64 clock_ns;
  __u64 pid_namespace;
  __u32 pid_level;
  __u32 tracer_tgid;

  __u32 unwinder_parent;  // the tracer's thread that starts the unwinder

  __u32 launch_pid;  // traced from its exec on; cleared then
  __u32 scan;        // dio_scan: what the next run of the task iterator does
  __u64 slow_ns;     // it reports the calls that have run this long
  __u64 marked_ns;   // when running targets were last marked
  __s64 scan_count;  // tasks newly marked, or found alive; of a sweep, whether it has to go on
  __s64 live;        // traced tasks that have not exited
  __u32 detaching;   // entries are no longer seen
};

enum dio_loss { DIO_RING_FULL, DIO_NO_MEMORY, DIO_MISSED_EXIT, DIO_UNSUPPORTED_ABI, DIO_LOSSES };

// Records

enum dio_record_flag {
  DIO_NO_ENTRY = 1 << 0,
  DIO_UNFINISHED = 1 << 1,  // with DIO_NO_ENTRY, it is timed from when its task was marked
  DIO_HAS_SIZE = 1 << 2,
  DIO_HAS_OFFSET = 1 << 3,
  DIO_HAS_OFFSET2 = 1 << 4,
  DIO_OFFSET_UNCERTAIN = 1 << 5,
  DIO_HAS_DISK_READ = 1 << 6,
  DIO_NAMED = 1 << 7,  // the first file is the given path; the record's file, if any, is where that starts
  DIO_NAMED2 = 1 << 8,
  DIO_UNSEEN = 1 << 9,  // a request that ended without a completion
  DIO_NOT_RUN = 1 << 10,
  DIO_NO_RESULT = 1 << 11,
  DIO_DURATION_UNCERTAIN = 1 << 12,
  DIO_MORE = 1 << 13,       // a completion of a multishot request that goes on
  DIO_RELEASING = 1 << 14,  // the call has returned, and its task is releasing a file
  DIO_WAITED = 1 << 15,     // it left the CPU, so it has a struct dio_waits
};

// Why user space has to resolve a given path.
enum dio_lookup {
  DIO_LINK_UNREADABLE = 1 << 0,
  DIO_SEARCH_TOO_LONG = 1 << 1,
  DIO_FOLLOW_LAST = 1 << 2,  // beside one of those
};

// In place of a slot.
#define DIO_NO_FILE 0xffff
#define DIO_UNCACHED 0xfffe  // described in this record, for this record only

// Every record starts with its type, in 16 bits. A record that is not an event takes a new type and its own struct.
enum dio_record_type {
  DIO_RECORD_BRIEF = 1,  // struct dio_record
  DIO_RECORD_LONG,       // struct dio_long_record, and its parts
  DIO_RECORD_TIMES,      // struct dio_times_record
};

// One cache line, which is all that a plain read or write takes.
struct dio_record {
  __u16 type;
  __u16 call;  // Call::id
  __u16 flags;
  __u16 thread;  // slots in the ring's tables
  __u16 file;
  __u16 cpu;
  __s32 fd;
  __u64 time_ns;  // monotonic
  __u64 duration_ns;
  __s64 ret;
  __u64 size;
  __u64 offset;
  __u64 disk_read_bytes;
};

// A long record is followed by these parts, in this order. A thread or file that comes with a slot stays in that slot
// for later records of the same ring.
enum dio_part {
  DIO_PART_THREAD,  // struct dio_thread
  DIO_PART_FILE,    // the path, then struct dio_file
  DIO_PART_FILE2,
  DIO_PART_TEXT,   // the path as given, with its NUL; or file content
  DIO_PART_TEXT2,  // the second path as given; or the plan's extra
  DIO_PART_WAITS,  // struct dio_waits
  DIO_PARTS,
};

// An event's user stack, which travels apart from it in a struct dio_stack_record.
struct dio_stack_ref {
  __u32 id;      // 0 if there was no room for it
  __u32 weight;  // the call was chosen with a probability of 1 in this; 0 if it was not chosen
};

// What the two `details` of a long record are.
enum dio_detail {
  DIO_NO_DETAIL,
  DIO_FILE_SIZE,       // of a file that an open for writing found
  DIO_SPARSE_FILE,     // the size of an opened file that is mostly holes, and the bytes that it takes up
  DIO_IGNORED_OFFSET,  // the one that a write gave, when it was appended elsewhere
  DIO_ALIGNMENT,       // what direct I/O that was refused needs: of its size and offset, and of its buffer
};

enum dio_mode { DIO_INLINE, DIO_POLL, DIO_WORKER };

// Where a request's user_data is among its args.
#define DIO_USER_DATA 6

struct dio_long_record {
  struct dio_record head;
  __u16 file2;
  __u16 part_sizes[DIO_PARTS];
  // Of requests, and the first also of system calls on rings.
  __u32 ring;
  __u16 max_sectors_kb;
  __u8 request_flags;
  __u8 mode;
  __u8 registered;  // `head.fd` is an index among the ring's files, or among the task's rings
  __u8 direct;
  __u8 rule;  // from 1
  __u8 action;
  __u8 forced;  // an event whatever the filters say
  __u8 detail;  // dio_detail
  // Of each file that is DIO_NAMED: where the part of the text begins that goes on from the record's file, and the
  // dio_lookup bits. With any of those, the mount id and inode number of the task's root.
  __u16 name_starts[2];
  __u8 lookups[2];
  __u32 root_mount;
  __u32 root_inode;
  struct dio_stack_ref stack;
  // Of requests, in nanoseconds.
  __u64 completion_delay;
  __u64 link_wait;
  __u64 worker_wait;      // until a worker took it up
  __u64 threadless_wait;  // from its first bio on, or while it was polled for before going to a worker
  __u64 offset2;
  __u64 details[2];
  __u64 args[8];  // six, DIO_USER_DATA, and a zero
};

struct dio_thread {
  __u32 pid;
  __u32 tid;
  __u32 parent_pid;
  __u32 uid;
  char name[16];
  char process_name[16];
  char title[128];
  __u64 cgroup_id;
  char cgroup[96];  // the nearest one whose name is long enough to hold a container's id
};

enum dio_file_type {
  DIO_TYPE_FILE = 1,
  DIO_TYPE_DIR,
  DIO_TYPE_SYMLINK,
  DIO_TYPE_SOCKET,
  DIO_TYPE_PIPE,
  DIO_TYPE_BLOCK,
  DIO_TYPE_CHAR,
  DIO_TYPE_OTHER,
};

enum dio_file_flag {
  DIO_DELETED = 1 << 0,
  DIO_TRUNCATED = 1 << 1,
  DIO_PSEUDO = 1 << 2,     // in no directory: the text is a slash and the kernel's name for it
  DIO_TEMPORARY = 1 << 3,  // from O_TMPFILE: the last component is made up
  DIO_SHARED_INODE = 1 << 4,
  DIO_OTHER_LINKS = 1 << 5,  // beside DIO_DELETED
};

struct dio_file {
  __u64 inode;
  __u32 device;  // the kernel's form: major << 20 | minor
  __u32 generation;
  __u8 type;
  __u8 flags;
  char filesystem[18];
  // For a socket.
  __u16 family;
  __u16 local_port;
  __be16 peer_port;
  __u8 local_address[16];
  __u8 peer_address[16];
};

// User stacks. These two records have a ring each, so that they never take an event's room.

// It is followed by the top of the stack. A part that was not resident is zeros.
struct dio_stack_record {
  __u32 id;
  __u32 size;
  __u64 space;       // stands for the process and the files that it has mapped as code
  __u64 address;     // of the first byte
  __u64 initial_sp;  // of the process
  __u64 registers[DIO_REGISTERS];
};

// One executable mapping of a file. All of a space's come before its first stack. The file's path and its
// struct dio_file come before this in the record.
struct dio_mapping_record {
  __u64 space;
  __u64 start;
  __u64 end;
  __u64 offset;
  __u64 file_size;
  __u64 file_version;  // changes when it is written
  __u64 started_ns;    // of the process
  __u32 slot;          // a space is not used again once another has taken its slot, unless it is sent again
  __u32 pid;
  __u32 parent_pid;
  __u32 own_pid;  // in its own namespace
  __u32 uid;
};

// Waits

// What is known of a sleep besides its stack.
enum dio_sleep_fact {
  DIO_IOWAIT = 1 << 0,
  DIO_INTERRUPTIBLE = 1 << 1,
  DIO_ON_LOCK = 1 << 2,  // a mutex or a read-write semaphore
  DIO_ON_INODE_LOCK = 1 << 3,
  // The last bio that the call submitted.
  DIO_AFTER_READ = 1 << 4,
  DIO_AFTER_WRITE = 1 << 5,
  DIO_AFTER_FLUSH = 1 << 6,
  // The task's cgroup had bios held back on the file's device.
  DIO_READS_HELD = 1 << 7,
  DIO_WRITES_HELD = 1 << 8,
};
#define DIO_SLEEP_FACTS 0xffffULL

struct dio_sleep {
  __u64 key;  // its facts, and above them its stack's key in the map `stacks`, or 0
  __u64 ns;
};

// Its frames are kernel addresses, which stay in the kernel.
struct dio_stack_names {
  char frames[DIO_FRAMES][DIO_FRAME_NAME];
};

struct dio_waker {
  __u32 pid;
  __u32 tid;  // 0 if it is not known
  char name[16];
};

// A call's time off the CPU, in nanoseconds.
struct dio_waits {
  struct dio_sleep sleeps[DIO_SLEEPS];  // summed by key
  __u64 unlisted;                       // the shortest, if there were more keys
  __u64 cpu;
  __u64 cpu_limit;
  struct dio_sleep longest;
  struct dio_sleep contended;  // the longest that may have been for a lock
  struct dio_waker waker;      // of that one
};

// Why a thread is off the CPU.
enum dio_time { DIO_RUNNABLE, DIO_THROTTLED, DIO_IN_STORAGE, DIO_ON_REQUESTS, DIO_ASLEEP, DIO_TIMES };

// A thread's time since its last such record. The rest of the duration it ran.
struct dio_times_record {
  __u16 type;
  __u64 time_ns;
  __u64 duration_ns;
  __u64 times[DIO_TIMES];
  struct dio_thread thread;
};

// Block devices. Their numbers have the kernel's form.

// Whose a bio is: one of these, with the kernel-wide id of a traced thread or an untraced process, or 0 for any.
enum dio_owner { DIO_NOBODY = 0, DIO_OWN = 1 << 24, DIO_OUTSIDE = 2 << 24 };
#define DIO_OWNER_ID 0xffffff

struct dio_traffic_key {
  __u32 disk;
  __u32 owner;
};

// As submitted. A flush is a request of no bytes.
struct dio_traffic {
  __u64 requests;
  __u64 read_bytes;
  __u64 written_bytes;
};

// A filesystem whose own device number says nothing of its disk, such as an overlay, and a disk that it has used.
struct dio_mounted {
  __u32 filesystem;
  __u32 disk;
};
