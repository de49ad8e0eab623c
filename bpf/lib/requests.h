// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Asynchronous requests, of io_uring and of Linux AIO. One is noted when it is submitted, in the submitter's context,
// and becomes an event when it completes, in whichever task that is.
//
// A simple request names at most one file, by descriptor, and keeps no path, text or description outside its struct.
// All of AIO's are simple, and most of io_uring's. They have their own functions, which spares the verifier the rest.
#pragma once

#include "lib/calls.h"

#define MAX_REQUESTS 16384

struct request {
  struct call call;
  struct identity identity;
  struct io_uring_sqe sqe;  // a copy of the program's entry, for which the stack has no room
  __u64 slot_key;           // in request_slots: the key, SLOT_RESERVED, or 0 if the slot is free
  __u64 key;
  __u64 context;        // its ring, or 0 for AIO
  __u64 held_files[2];  // those that a descriptor does not give: registered ones, and later the one that an open made
  __u64 inode_ids[2];   // of its files, which can be freed before a request that was never seen to end is given up
  __u64 openers[2];     // the request before it in its chain that opens its registered file
  __u64 aio_context;    // struct kioctx
  __u64 turn_ns;        // when the last request before it in its chain was seen to complete
  __u64 done_ns;        // when its work was seen to end, before its completion
  __u64 queued_ns;      // when it was handed to the workers, until one takes it up
  __u64 bio_ns;         // when its submitter sent its first bio
  __u64 multishot;      // its key among the multishot requests
  __u32 ring_flags;
  __u32 owner;  // kernel-wide ids
  __u32 owner_process;
  __u32 pending;     // whoever clears this makes the event, and deletes the entry
  __u32 open_rules;  // a bit for each that it matches, but for the path
  __u8 opcode;
  __u8 registered;   // a bit for each file
  __u8 offset_open;  // the offset is known only at completion
  __u8 awaits_turn;
  __u8 ended_inline;
  __u8 cancelled;  // with the rest of its chain, at done_ns
};

// A request is kept in the slot that its key hashes to, which takes no helper call. If that is taken it goes to a hash
// map, which can cost microseconds, since the kernel refills its cache of values this large by interrupt.
#define REQUEST_SLOTS 2048
#define SLOT_RESERVED 1
MAP(request_slots, ARRAY, 0, REQUEST_SLOTS, __u32, struct request);
MAP(requests, HASH, BPF_F_NO_PREALLOC, MAX_REQUESTS, __u64, struct request);
__u64 hashed_requests;  // at least as many as are in that map
// Copies of the submitter's buffers, for the few requests that need them, by the request's key ^ which.
MAP(request_texts, HASH, BPF_F_NO_PREALLOC, MAX_REQUESTS, __u64, struct text_buffer);
MAP(request_paths, HASH, BPF_F_NO_PREALLOC, MAX_REQUESTS, __u64, struct path_buffer);
// Of those that are DIO_WAITED, in a worker. Allocated up front, since the scheduler's hooks fill it.
MAP(request_waits, HASH, 0, 1024, __u64, struct dio_waits);
TASK_STORAGE(drafts, struct request);
// By the request's key. With rules in security hooks, this is the map of guard.bpf.c.
MAP(guard_matches, LRU_HASH, 0, 1, __u64, struct dio_match);

// All but the last completion of a multishot request carry only its ring and user_data, which several can share.
struct multishot {
  __u64 key;  // 0 if it is shared
  __u64 count;
};
MAP(multishots, HASH, BPF_F_NO_PREALLOC, MAX_REQUESTS, __u64, struct multishot);

INLINE struct request* slot_for(__u64 key) {
  const __u32 index = MASKED(mix(0, key), REQUEST_SLOTS - 1);
  return bpf_map_lookup_elem(&request_slots, &index);
}

INLINE struct request* hashed_request_at(__u64 key) {
  return ONCE(hashed_requests) ? bpf_map_lookup_elem(&requests, &key) : 0;
}

INLINE struct request* request_at(__u64 key) {
  struct request* slot = slot_for(key);
  return slot && key > SLOT_RESERVED && ONCE(slot->slot_key) == key ? slot : hashed_request_at(key);
}

// Null if it is taken.
INLINE struct request* reserve_slot(__u64 key) {
  struct request* slot = slot_for(key);
  return slot && __sync_val_compare_and_swap(&slot->slot_key, 0, SLOT_RESERVED) == 0 ? slot : 0;
}

INLINE void publish_slot(struct request* slot) {
  ONCE(slot->slot_key) = slot->key;
  ONCE(slot->pending) = true;
}

INLINE struct request* current_draft(void) { return STORAGE_OF(&drafts, bpf_get_current_task_btf()); }

INLINE __u64 inode_id(const struct file_ref* ref) {
  return ref->dentry ? mix(GET64(inode, ref->inode, i_ino), generation_of(ref->inode, ref->magic)) : 0;
}

// Starts a request of the current task in `request`, with no plan or arguments yet. Null if it is counted as lost.
INLINE struct request* draft_request(struct task_state* state, struct request* request, __u64 now) {
  struct task_struct* task = bpf_get_current_task_btf();
  if (!state || !request) {
    count_loss(DIO_NO_MEMORY);
    return 0;
  }
  if (!is_fresh(&state->identity, task, now)) refresh_identity(&state->identity, bpf_get_current_task(), now);
  if (request->identity.key != state->identity.key || request->identity.task != state->identity.task)
    __builtin_memcpy(&request->identity, &state->identity, offsetof(struct identity, new_title));
  __builtin_memset(&request->call.record, 0, sizeof request->call.record);
  request->call.record.head.time_ns = now;
  __builtin_memset(&request->key, 0, sizeof *request - offsetof(struct request, key));
  request->owner = task->pid;
  request->owner_process = task->tgid;
  return request;
}

// Larger direct requests have to be split, which io_uring leaves to a worker.
INLINE void note_direct_io(struct call* call) {
  const struct file_ref* ref = &call->files[0];
  if (!(GET32(file, ref->file, f_flags) & O_DIRECT)) return;
  const __u64 device = block_device_of(ref, ref->type);
  const __u64 queue = GET64(block_device, device, bd_queue);
  call->record.direct = true;
  const __u32 limit = GET32(request_queue, queue, limits.max_sectors) / 2;
  call->record.max_sectors_kb = limit <= 0xffff ? limit : 0;
}

// Offsets as they stand before the request runs.
CHECKED_ONCE int set_request_offsets(struct request* request) {
  if (!request) return 0;
  struct call* call = &request->call;
  struct dio_record* head = &call->record.head;
  head->flags &= ~(DIO_HAS_OFFSET | DIO_HAS_OFFSET2 | DIO_OFFSET_UNCERTAIN);
  head->offset = 0;
  for (int which = 0; which < 2; which++) {
    const struct file_ref* ref = &call->files[which];
    request->inode_ids[which] = inode_id(ref);
    __u64 offset = argument(call, call->plan.offset[which]);
    // A file that its chain has yet to open may turn out to append, or to be a pipe.
    const bool unopened = head->flags & DIO_NAMED << which;
    if (call->plan.offset[which] == DIO_NO_ARG || (unopened ? offset == -1ULL : !has_offsets(ref))) continue;
    if (unopened) {
      head->flags |= DIO_OFFSET_UNCERTAIN;
    } else if (ref->appends || (offset == -1ULL && call->plan.traits & (DIO_USES_POSITION | DIO_COPIES))) {
      offset = ref->appends ? ref->size : ref->position;
      head->flags |= DIO_OFFSET_UNCERTAIN;
      request->offset_open = !(call->plan.traits & DIO_COPIES);
    }
    if (which == 0) head->offset = offset;
    if (which == 1) call->record.offset2 = offset;
    head->flags |= DIO_HAS_OFFSET << which;
  }
  if ((head->flags & (DIO_HAS_OFFSET | DIO_NAMED)) == DIO_HAS_OFFSET && call->plan.traits & (DIO_READS | DIO_WRITES))
    note_direct_io(call);
  return 0;
}

INLINE void set_held_file(struct call* call, int which, __u64 file) {
  struct file_ref* ref = &call->files[which];
  ref->appends = false;
  ref->described = false;
  set_file(ref, file);
  if (file) note_position(call, ref);
}

// For a draft that has its plan and arguments.
INLINE void reset_request(struct call* call) {
  const __u64 now = call->record.head.time_ns;
  reset_call(call, bpf_get_current_task());
  call->record.head.time_ns = now;
  note_registers(call);
  const struct root root = root_of(GET64(task_struct, call->task, fs));
  call->files[0].submitters_root = root;
  call->files[1].submitters_root = root;
}

CHECKED_ONCE int begin_simple_request(struct request* request) {
  if (!request) return 0;
  struct call* call = &request->call;
  reset_request(call);
  if (call->plan.fd[0] != DIO_NO_ARG) {
    set_held_file(call, 0, request->registered ? request->held_files[0] : file_of_fd(call->task, call->record.head.fd));
    request->held_files[0] = 0;
    identify(&call->files[0], call->task);
  }
  if (call->plan.data_kind == DIO_DATA_IOVECS) read_data(call);
  return set_request_offsets(request);
}

// Reads all that the program may change or free once it has submitted. False if there is no memory for that.
CHECKED_ONCE int begin_request(struct request* request) {
  if (!request) return false;
  struct call* call = &request->call;
  reset_request(call);
  if (call->plan.mapped != DIO_NO_ARG) find_mapped_file(call);
  for (int which = 0; which < 2; which++) {
    if (request->registered >> which & 1) {
      set_held_file(call, which, request->held_files[which]);
    } else if (call->plan.fd[which] != DIO_NO_ARG || call->plan.path[which] != DIO_NO_ARG) {
      begin_file(call, which);
    }
    if (call->plan.path[which] != DIO_NO_ARG && !finalize_path(call, which)) return false;
    if (call->files[which].dentry) identify(&call->files[which], call->task);
    request->held_files[which] = 0;
  }
  call->address_room = MAX_ADDRESS_BYTES;
  if (call->plan.extra_kind && !(call->plan.traits & DIO_READS) && !read_extra(call)) return false;
  if (call->plan.data_kind > DIO_DATA_BUFFER && !read_data(call)) return false;
  set_request_offsets(request);
  return true;
}

INLINE bool stash(void* map, __u64 key, const void* buffer) {
  return buffer && bpf_map_update_elem(map, &key, buffer, BPF_ANY) == 0;
}

INLINE void drop_stash(const struct request* request, int which) {
  const __u64 part = request->key ^ which;
  if (request->call.text_sizes[which]) bpf_map_delete_elem(&request_texts, &part);
  if (request->call.files[which].described) bpf_map_delete_elem(&request_paths, &part);
}

INLINE void drop_stashes(const struct request* request) {
  drop_stash(request, 0);
  drop_stash(request, 1);
  const __u64 key = request->multishot;
  struct multishot* multishot = key ? bpf_map_lookup_elem(&multishots, &key) : 0;
  if (multishot && __sync_fetch_and_add(&multishot->count, -1) == 1) bpf_map_delete_elem(&multishots, &key);
}

// A file that can be gone before the request is seen to end is described now. False if there is no memory for that.
INLINE bool stash_file(struct request* request, int which) {
  struct call* call = &request->call;
  struct file_ref* ref = &call->files[which];
  if (ref->dentry && (call->record.request_flags & IOSQE_CQE_SKIP_SUCCESS || call->plan.traits & DIO_REPLACES))
    describe(ref, call->task, which);
  return !ref->described || stash(&request_paths, request->key ^ which, current_path_buffer(which));
}

// Gives a kept request the file that it turns out to act on.
CHECKED_ONCE int attach_file(struct request* request, int which, __u64 file) {
  if (!request) return 0;
  const __u64 side = MASKED(which, 1);
  struct call* call = &request->call;
  if (request->openers[side]) {
    drop_stash(request, side);
    call->text_sizes[side] = 0;
    call->record.head.flags &= ~(DIO_NAMED << side);
    request->openers[side] = 0;
  }
  set_held_file(call, side, file);
  identify(&call->files[side], call->task);
  set_request_offsets(request);
  if (!stash_file(request, side)) {
    call->files[side].dentry = 0;
    call->files[side].described = false;
  }
  return 0;
}

// Keeps a draft until it ends. False if it is counted as lost.
INLINE bool keep_simple_request(struct request* request) {
  const __u64 key = request->key;
  if (!(request->call.plan.traits & DIO_SILENT)) sample_request(&request->call, &request->identity);
  struct request* slot = reserve_slot(key);
  request->slot_key = slot ? SLOT_RESERVED : 0;
  request->pending = !slot;
  if (slot) {
    bpf_probe_read_kernel(slot, sizeof *slot, request);
    publish_slot(slot);
    return true;
  }
  __sync_fetch_and_add(&hashed_requests, 1);
  if (bpf_map_update_elem(&requests, &key, request, BPF_NOEXIST) == 0) return true;
  __sync_fetch_and_add(&hashed_requests, -1);
  count_loss(DIO_NO_MEMORY);
  return false;
}

INLINE void keep_request(struct request* request) {
  bool stashed = true;
  for (int which = 0; which < 2; which++) {
    stashed &= stash_file(request, which);
    if (request->call.text_sizes[which])
      stashed &= stash(&request_texts, request->key ^ which, current_text_buffer(which));
  }
  if (!stashed) count_loss(DIO_NO_MEMORY);
  if (!stashed || !keep_simple_request(request)) drop_stashes(request);
}

// Brings back what keep_request put aside into the current task's buffers. False if there is no memory for that.
CHECKED_ONCE int unstash(const struct request* request) {
  if (!request) return false;
  for (int which = 0; which < 2; which++) {
    const __u64 part = request->key ^ which;
    if (request->call.text_sizes[which]) {
      const struct text_buffer* kept = bpf_map_lookup_elem(&request_texts, &part);
      struct text_buffer* text = current_text_buffer(which);
      if (!kept || !text) return false;
      bpf_probe_read_kernel(text, sizeof *text, kept);
    }
    if (request->call.files[which].described) {
      const struct path_buffer* kept = bpf_map_lookup_elem(&request_paths, &part);
      struct path_buffer* path = current_path_buffer(which);
      if (!kept || !path) return false;
      bpf_probe_read_kernel(path, sizeof *path, kept);
    }
  }
  return true;
}

// Drops the files that are gone, and takes in the one that the request made.
CHECKED_ONCE int finalize_request_files(struct request* request) {
  if (!request) return 0;
  struct call* call = &request->call;
  for (int which = 0; which < 2; which++) {
    struct file_ref* ref = &call->files[which];
    if (ref->dentry && !ref->described && inode_id(ref) != request->inode_ids[which]) ref->dentry = 0;
    if (request->held_files[which]) replace_file(call, which, request->held_files[which]);
    if (ref->dentry) identify(ref, call->task);
  }
  return 0;
}

// The same for a request that can have paths, whose texts are in the task's buffers.
CHECKED_ONCE int finalize_request(struct request* request) {
  if (!request) return 0;
  finalize_request_files(request);
  resolve_paths(&request->call);
  return 0;
}

// Makes the event of a request whose files and result, or lack of one, are set.
CHECKED_ONCE int send_request(struct request* request, __u32 ring) {
  if (!request) return 0;
  struct call* call = &request->call;
  const __u64 key = request->key;
  const struct dio_match* match = settings.rule_count ? bpf_map_lookup_elem(&guard_matches, &key) : 0;
  if (match && call->record.action != DIO_KILL) {
    call->record.rule = match->rule;
    call->record.action = match->action;
    call->record.forced = true;
  }
  if (!request->call.record.forced) {
    if (call->plan.traits & DIO_SILENT || !passes_result_filters(&call->record.head)) return 0;
    if (files_are_filtered() && !passes_file_filters(call)) return 0;
  }
  const bool same_memory = GET64(task_struct, call->task, mm) == GET64(task_struct, bpf_get_current_task(), mm);
  if (settings.content_bytes && call->plan.data_kind == DIO_DATA_BUFFER && same_memory && !call->text_sizes[0])
    read_data(call);
  if (may_be_misaligned(call)) note_alignment(call);
  struct dio_waits* waits = call->record.head.flags & DIO_WAITED ? bpf_map_lookup_elem(&request_waits, &key) : 0;
  if (!waits) call->record.head.flags &= ~DIO_WAITED;
  send_long(call, &request->identity, waits, ring);
  return 0;
}

INLINE bool claim_request(struct request* request) { return __sync_lock_test_and_set(&request->pending, false); }

INLINE void delete_request(struct request* request) {
  const __u64 key = request->key;
  if (request->call.record.head.flags & DIO_WAITED) bpf_map_delete_elem(&request_waits, &key);
  if (request->slot_key) {
    ONCE(request->slot_key) = 0;
  } else if (bpf_map_delete_elem(&requests, &key) == 0) {
    __sync_fetch_and_add(&hashed_requests, -1);
  }
}

// This and end_request are for a request that the caller has claimed.
INLINE void end_simple_request(struct request* request) {
  request->call.record.head.cpu = bpf_get_smp_processor_id();
  // One that ended as it was submitted has only just identified its file.
  if (!request->ended_inline || request->held_files[0] | request->held_files[1]) finalize_request_files(request);
  send_request(request, ring_of(request->call.record.head.cpu));
  delete_request(request);
}

// The first half of end_request. False if the request is counted as lost, and deleted.
INLINE bool restore_request(struct request* request) {
  const bool restored = unstash(request);
  drop_stashes(request);
  request->call.record.head.cpu = bpf_get_smp_processor_id();
  if (restored) {
    finalize_request(request);
  } else {
    count_loss(DIO_NO_MEMORY);
    delete_request(request);
  }
  return restored;
}

INLINE void end_request(struct request* request, __u32 ring) {
  if (!restore_request(request)) return;
  send_request(request, ring);
  delete_request(request);
}

// Makes a copy of a request that goes on, for an event of its own. Null if there is no memory for that.
INLINE struct request* copy_request(const struct request* request) {
  struct request* copy = current_draft();
  if (!copy) return 0;
  bpf_probe_read_kernel(copy, sizeof *copy, request);
  copy->call.record.stack.weight = 0;  // the stack goes with its last event
  return ONCE(request->pending) && unstash(copy) ? copy : 0;
}

INLINE void set_end(struct request* request, __u64 end_ns) {
  struct dio_long_record* record = &request->call.record;
  record->head.duration_ns = end_ns > record->head.time_ns ? end_ns - record->head.time_ns : 0;
  if (request->turn_ns > record->head.time_ns) record->link_wait = request->turn_ns - record->head.time_ns;
  if (request->cancelled) record->link_wait = record->head.duration_ns;
  if (request->bio_ns && end_ns > request->bio_ns) record->threadless_wait = end_ns - request->bio_ns;
}

// For a request that the worker `sleeper` is seen to be carrying out.
INLINE void note_worker(struct request* request, const struct sleeper* sleeper) {
  const __u64 queued_ns = request->queued_ns;
  if (queued_ns && sleeper->seen_ns > queued_ns) request->call.record.worker_wait += sleeper->seen_ns - queued_ns;
  request->queued_ns = 0;
}

// A duration that can be too long by more than this, and by more than a quarter, is flagged.
#define MIN_UNCERTAINTY_NS 100000

// For a request whose completion is seen at `now`, and could have been ready for `uncertainty_ns` by then.
INLINE void set_result(struct request* request, __s64 result, __u64 now, __u64 uncertainty_ns) {
  struct dio_long_record* record = &request->call.record;
  const __u64 done_ns = ONCE(request->done_ns);
  record->head.ret = result;
  set_end(request, done_ns ? done_ns : now);
  if (done_ns) {
    record->completion_delay = now > done_ns ? now - done_ns : 1;
  } else if (uncertainty_ns > MIN_UNCERTAINTY_NS && record->head.duration_ns > MIN_UNCERTAINTY_NS &&
             uncertainty_ns > record->head.duration_ns / 4) {
    record->head.flags |= DIO_DURATION_UNCERTAIN;
  }
}

// For a claimed request that has ended without a completion.
INLINE void set_unseen(struct request* request) {
  if (request->cancelled) {
    request->call.record.head.ret = -ECANCELED;
    set_end(request, request->done_ns);
  } else {
    request->call.record.head.flags |= DIO_UNSEEN;
  }
}

// A key is reused only after its request has ended, so one that is still here ended unseen. The caller has to end it.
INLINE struct request* claim_stale_request(__u64 key) {
  struct request* stale = request_at(key);
  if (!stale || !claim_request(stale)) return 0;
  set_unseen(stale);
  return stale;
}

// An io_uring request that ends during submission joins a list, which is posted once the batch is through.
INLINE void note_inline_end(__u64 context, __u64 now) {
  if (!GET64(io_ring_ctx, context, submit_state.compl_reqs.first)) return;
  struct request* request =
      request_at(GET64(io_ring_ctx, context, submit_state.compl_reqs.last) - OFFSET(io_kiocb, comp_list));
  if (!request || request->ended_inline) return;
  request->done_ns = now;
  request->ended_inline = true;
}
