// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Counts each disk's bios by whose they are. A page that is written back belongs to the task that last dirtied its
// file, whichever thread submits it. Without settings.names_neighbours, all untraced processes are one owner.
#include "lib/faults.h"
#include "lib/requests.h"

MAP(traffic, HASH, 0, DIO_MAX_TRAFFIC, struct dio_traffic_key, struct dio_traffic);
MAP(owner_names, LRU_HASH, 0, 2048, __u32, struct dio_thread);
MAP(mounted, HASH, 0, DIO_MAX_MOUNTED, struct dio_mounted, __u8);

// By the hash of a struct address_space. Every task writes its file's slot, so a collision lasts until the next page.
#define DIRTIER_SLOTS 65536
__u32 dirtiers[DIRTIER_SLOTS];

INLINE __u32* dirtier_of(__u64 mapping) { return &dirtiers[MASKED(mix(0, mapping), DIRTIER_SLOTS - 1)]; }

// Kernel threads work for others, and the tracer's own writes are nobody's neighbour.
INLINE __u32 owner_of(const struct task_struct* task) {
  if (mark_of(task->pid)) return DIO_OWN | task->pid;
  if (task->flags & PF_KTHREAD || is_tracer(bpf_get_current_task())) return DIO_NOBODY;
  return DIO_OUTSIDE | (settings.names_neighbours ? task->tgid : 0);
}

// Of the current task, which may be gone when its pages are written.
CHECKED_ONCE int remember_owner(__u32 owner) {
  struct task_struct* current = bpf_get_current_task_btf();
  const struct task_state* state = owner & DIO_OWN ? bpf_task_storage_get(&states, current, 0, 0) : 0;
  if (state && state->identity.task) return bpf_map_update_elem(&owner_names, &owner, &state->identity.thread, BPF_ANY);
  if (!(owner & DIO_OWNER_ID)) return 0;
  const __u64 task = bpf_get_current_task();
  struct dio_thread thread __attribute__((aligned(8))) = {.pid = visible_pid(task)};
  read_name(thread.process_name, GET64(task_struct, task, group_leader));
  if (owner & DIO_OWN) {
    thread.tid = visible_tid(task);
    read_name(thread.name, task);
  } else {
    const __u64 node = cgroup_node(task);
    bpf_probe_read_kernel_str(thread.cgroup, sizeof thread.cgroup, (const void*)GET64(kernfs_node, node, name));
  }
  return bpf_map_update_elem(&owner_names, &owner, &thread, BPF_ANY);
}

// Of a struct block_device, which may be a partition.
INLINE __u32 disk_of(__u64 device) {
  const __u64 disk = GET64(block_device, device, bd_disk);
  const __u64 whole = GET64(gendisk, disk, part0);
  return GET32(block_device, whole, bd_dev);
}

INLINE void note_mounted(const struct file_ref* ref, __u32 disk) {
  if (!ref->dentry || !disk) return;
  const __u32 magic = magic_of(ref->inode);
  if (magic != OVERLAYFS_SUPER_MAGIC && magic != BTRFS_SUPER_MAGIC && type_of(ref->inode, magic) != DIO_TYPE_BLOCK)
    return;
  const struct dio_mounted pair = {.filesystem = device_of(ref->inode, magic), .disk = disk};
  const __u8 seen = true;
  if (!bpf_map_lookup_elem(&mounted, &pair)) bpf_map_update_elem(&mounted, &pair, &seen, BPF_NOEXIST);
}

SEC("raw_tp/writeback_dirty_folio")
int on_dirty(const __u64* arguments) {
  struct task_struct* task = bpf_get_current_task_btf();
  const __u64 mapping = arguments[1];
  const __u32 owner = owner_of(task);
  // A kernel thread only dirties a page anew while writing it back, unless it serves a loop device or NFS.
  if (*dirtier_of(mapping) == owner || (task->flags & (PF_KTHREAD | PF_LOCAL_THROTTLE)) == PF_KTHREAD) return 0;
  *dirtier_of(mapping) = owner;
  remember_owner(owner);
  const struct task_state* state = owner & DIO_OWN ? bpf_task_storage_get(&states, task, 0, 0) : 0;
  if (!state || !state->call.active) return 0;
  const __u64 inode = GET64(address_space, mapping, host);
  const __u64 sb = GET64(inode, inode, i_sb);
  note_mounted(&state->call.files[0], disk_of(GET64(super_block, sb, s_bdev)));
  return 0;
}

// The struct address_space of a bio's first page, or 0 if that is not in the page cache.
INLINE __u64 mapping_of(__u64 bio) {
  const __u64 vector =
      GET64(bio, bio, bi_io_vec) + (__u64)GET32(bio, bio, bi_iter.bi_idx) * bpf_core_type_size(struct bio_vec);
  __u64 page = GET64(bio_vec, vector, bv_page);
  // A folio's later pages have this bit, with the address of its first page or, from Linux 7.1, a mask that gives it.
  const __u64 head = PEEK(__u64, page + 8);
  if (head & 1) page = head >> 32 == 0xffffffff ? page & (head - 1) : head - 1;
  const __u64 mapping = GET64(folio, page, mapping);
  const __u64 inode = GET64(address_space, mapping, host);
  return mapping && GET64(inode, inode, i_mapping) == mapping ? mapping : 0;
}

// `fact` says what kind of bio the current task is submitting.
INLINE void note_own_bio(struct task_struct* task, __u32 disk, __u32 fact) {
  struct task_state* state = bpf_task_storage_get(&states, task, 0, 0);
  if (!state) return;
  const __u64 now = bpf_ktime_get_ns();
  state->sleeper.bio_ns = now;
  state->sleeper.bio_fact = fact;
  const struct file_ref* ref = state->call.active ? &state->call.files[0] : 0;
  if (follows_faults() && may_be_in_fault(&state->fault, task) && follow_fault(&state->fault, task, now))
    ref = &state->fault.file;
  // The first request of a chain is issued only when its last has been submitted.
  struct request* request = state->submitting ? request_at(state->submitting) : 0;
  if (request && request->call.record.head.time_ns == state->submitted_ns && !request->awaits_turn) {
    if (!request->bio_ns && request->call.record.mode == DIO_INLINE) request->bio_ns = now;
    ref = &request->call.files[0];
  }
  if (ref) note_mounted(ref, disk);
}

INLINE struct dio_traffic* traffic_of(struct dio_traffic_key key, __u32 submitter) {
  struct dio_traffic* sums = bpf_map_lookup_elem(&traffic, &key);
  if (sums) return sums;
  if (key.owner == submitter) remember_owner(submitter);
  const struct dio_traffic none = {};
  bpf_map_update_elem(&traffic, &key, &none, BPF_NOEXIST);
  return bpf_map_lookup_elem(&traffic, &key);
}

SEC("raw_tp/block_bio_queue")
int on_bio(const __u64* arguments) {
  const __u64 bio = arguments[0];
  const __u32 operation = GET32(bio, bio, bi_opf) & REQ_OP_MASK;
  if (operation != REQ_OP_READ && operation != REQ_OP_WRITE) return 0;
  const __u64 bytes = GET32(bio, bio, bi_iter.bi_size);
  struct task_struct* task = bpf_get_current_task_btf();
  const __u32 submitter = owner_of(task);
  struct dio_traffic_key key = {.disk = disk_of(GET64(bio, bio, bi_bdev)), .owner = submitter};
  const __u64 mapping = operation == REQ_OP_WRITE && bytes ? mapping_of(bio) : 0;
  if (mapping && *dirtier_of(mapping)) key.owner = *dirtier_of(mapping);

  struct dio_traffic* sums = traffic_of(key, submitter);
  if (sums) {
    __sync_fetch_and_add(&sums->requests, 1);
    __sync_fetch_and_add(operation == REQ_OP_READ ? &sums->read_bytes : &sums->written_bytes, bytes);
  }
  if (submitter & DIO_OWN)
    note_own_bio(task, key.disk, operation == REQ_OP_READ ? DIO_AFTER_READ : bytes ? DIO_AFTER_WRITE : DIO_AFTER_FLUSH);
  return 0;
}
