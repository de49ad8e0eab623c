// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The maps and globals. All scratch space belongs to a task, never to a CPU, since these programs can be preempted.
#pragma once

#include "abi.h"
#include "lib/peek.h"

const volatile struct dio_settings settings;
struct dio_control control;

// Where a task's paths start. The addresses are only compared, so they may outlive their objects.
struct root {
  __u64 mount;
  __u64 dentry;
};

// A file that a call acts on, or the directory that its path starts from.
struct file_ref {
  __u64 file;    // 0 for the working directory
  __u64 mount;   // struct vfsmount
  __u64 dentry;  // 0 if there is no file
  __u64 inode;
  __s64 position;  // at entry, as is size
  __s64 size;
  __u64 key;  // changes when anything in its description does; 0 if it could not be worked out
  __u32 magic;
  __u8 type;
  __u8 appends;
  __u8 shared;
  __u8 described;  // the task's path buffer holds it, and its kernel objects may be gone
  __u8 verdict;    // of the path filters, on the text that opened it
  // Only a request has this, since it can outlive its task. A system call takes its task's present root.
  struct root submitters_root;
};

// How one record uses the slots of its thread and its two files, indexed by dio_part. A key of 0 uses none.
struct slot_uses {
  __u64 keys[3];
  __u64 indexes[3];  // into both tables as one
  __u64 seen[3];
  __u32 claimed;
  __u32 named;
};

// An event in the making. It also holds what would not fit the 512 bytes of stack that a chain of calls may take.
struct call {
  struct dio_long_record record;
  struct dio_plan plan;
  __u64 task;
  __u64 read_bytes;  // at entry, as is transfers
  __u64 transfers;
  __u32 number;
  __u32 active;
  struct file_ref files[2];
  __u16 text_sizes[2];
  __u8 is_absolute[2];  // the text starts with a slash
  __u16 address_room;
  __u64 iovecs;  // where a walk over iovecs has got to, and the content that it still has to copy
  __u64 content_left;
  struct slot_uses slot_uses;
};

struct identity {
  __u64 task;
  __u64 key;
  __u64 fresh_until;
  __u64 cred;
  __u64 cgroups;
  __u64 refreshes;
  union {
    struct dio_thread thread;
    __u64 words[sizeof(struct dio_thread) / 8];
  };
  char new_title[sizeof(((struct dio_thread*)0)->title)] __attribute__((aligned(8)));
};

#define MAX_CHAIN_OPENS 8

// The io_uring requests that a task is linking together.
struct chain {
  struct {
    __u64 key;
    __u64 slot;
  } opens[MAX_CHAIN_OPENS];  // those that open into a registered file's slot
  __u32 open_count;
  __u32 posts;  // one of them posts a completion even if it succeeds
};

// A task's wait for completions inside io_uring_enter.
struct ring_wait {
  __u64 context;   // 0 if it has not begun to wait
  __u64 switches;  // its voluntary context switches until then
  __u64 wakes_on_each;
};

// The ring that a task last submitted to.
struct last_ring {
  __u64 context;
  __u64 created;  // rings_created then
  __u64 number;
};

// A task's time off the CPU.
struct sleeper {
  __u64 left_ns;   // when it left the CPU; 0 while it runs
  __u64 woken_ns;  // 0 while it sleeps
  __u64 seen_ns;   // of an io_uring worker: when it was last seen, so its present request began no earlier
  __u64 bio_ns;    // when it last submitted one
  __u32 bio_fact;  // dio_sleep_fact
  __u32 facts;
  __u32 kind;  // dio_time, of this sleep; DIO_RUNNABLE if it did not sleep
  __u32 throttled;
  __u64 in_fault;
  __u64 context;  // for STORE_ADDRESS
  struct dio_waker waker;
  __u64 times[DIO_TIMES];  // totals
  __u64 reported[DIO_TIMES];
  __u64 reported_ns;
};

// A task's latest page fault. Nothing marks a fault's end, so it ends with its last wait, and becomes an event at the
// task's next hook.
struct fault {
  __u64 ip;  // of the instruction; 0 if the fault is known to be no event
  __u64 address;
  __u64 began_ns;
  __u64 major_faults;  // the task's until then, as is read_bytes
  __u64 read_bytes;
  __u32 pending;  // it has slept or begun I/O; whoever clears this makes the event
  __u8 writes;
  __u8 resolved;
  __u8 blocked;  // it slept for something other than a lock or a signal
  __u8 switched;
  __u64 ended_ns;
  __u64 disk_read_bytes;
  __u64 offset;
  struct dio_stack_ref stack;
  struct file_ref file;
  struct dio_waits waits;
};

// A call as lib/sampling.h sees it.
struct candidate {
  __u64 now;
  __u64 duration_ns;
  __u64 cost;  // nanoseconds, and half of one for each byte
  __u64 draw;  // of 32 bits
  // These stand for the call and its error, in each of those.
  __u64 on_file;
  __u64 in_thread;
  __u64 in_program;
};

struct task_state {
  struct call call;
  struct identity identity;
  struct fault fault;
  struct sleeper sleeper;
  struct dio_waits waits;  // of the call, if that is DIO_WAITED
  __u64 submitting;        // its latest io_uring request, until it waits or returns
  __u64 faults_reported;
  __u64 address;       // for STORE_ADDRESS
  __u64 releasing;     // the object whose freeing ends a call that is DIO_RELEASING
  __u64 submitted_ns;  // of its latest io_uring request
  struct candidate candidate;
  struct dio_stack_ref last_stack;  // copied as the recording ends
  __u64 last_stack_ns;
  struct ring_wait ring_wait;
  struct last_ring last_ring;
  struct chain chain;
  struct iocb iocb;   // the AIO request that is being read
  __u64 iocbs_noted;  // by an io_submit
  __u64 aio_context;  // struct kioctx
  __u64 jobs;         // for the slow path: a stack of bytes, since an interrupt can come between push and pop
};

// Text is copied in chunks of at most this, so that the verifier can see that each stays inside its buffer.
#define CHUNK 1024

// A path is built backwards, so it ends where its description begins.
struct path_buffer {
  char bytes[DIO_TEXT_BYTES];
  struct dio_file file;
  char slack[256 + CHUNK];
  __u64 key;      // of the file that it holds
  __u64 fs_type;  // whose name it holds
  __u64 start;
  __u64 mount, dentry;  // of the walk
  struct root root;
};

struct text_buffer {
  char bytes[DIO_TEXT_BYTES + CHUNK + 8];
};

// Values are made on first use. Newer kernels refuse any that comes near 8 KiB.
#define TASK_STORAGE(name, value_type) MAP(name, TASK_STORAGE, BPF_F_NO_PREALLOC, 0, int, value_type)

TASK_STORAGE(states, struct task_state);
TASK_STORAGE(paths, struct path_buffer);
TASK_STORAGE(paths2, struct path_buffer);
TASK_STORAGE(texts, struct text_buffer);
TASK_STORAGE(texts2, struct text_buffer);

#define STORAGE_OF(map, task) bpf_task_storage_get(map, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE)

INLINE struct path_buffer* current_path_buffer(int which) {
  struct task_struct* task = bpf_get_current_task_btf();
  return which ? STORAGE_OF(&paths2, task) : STORAGE_OF(&paths, task);
}

INLINE struct text_buffer* current_text_buffer(int which) {
  struct task_struct* task = bpf_get_current_task_btf();
  return which ? STORAGE_OF(&texts2, task) : STORAGE_OF(&texts, task);
}

INLINE __u64 argument(const struct call* call, __u64 position) { return call->record.args[MASKED(position, 7)]; }

INLINE bool has_plan_flag(const struct call* call) { return argument(call, call->plan.flags) & call->plan.flag; }

MAP(losses, PERCPU_ARRAY, 0, DIO_LOSSES, __u32, __u64);

INLINE void count_loss(__u32 cause) {
  __u64* count = bpf_map_lookup_elem(&losses, &cause);
  if (count) __sync_fetch_and_add(count, 1);
}

// What a hook can leave to probes/slow_path.c.
enum job {
  JOB_FORK,
  JOB_EXEC,
  JOB_TASK_EXIT,
  JOB_RELEASE,
  JOB_FAULT,
  JOB_SWEEP,
  JOB_URING_SUBMIT,
  JOB_URING_DRAFT,  // the same, once the request is in the task's draft
  JOB_URING_REFUSAL,
  JOB_URING_END,
  JOB_URING_MULTISHOT,
  JOB_URING_OVERFLOW,
};

MAP(tail_calls, PROG_ARRAY, 0, 1, __u32, __u32);

// For a raw_tp program, which this ends. It returns only if there is no memory, and counts that as a loss.
INLINE void jump_to_slow_path(const __u64* arguments, enum job job) {
  struct task_state* state = STORAGE_OF(&states, bpf_get_current_task_btf());
  if (state) {
    state->jobs = state->jobs << 8 | job;
    bpf_tail_call((void*)arguments, &tail_calls, 0);
  }
  count_loss(DIO_NO_MEMORY);
}
