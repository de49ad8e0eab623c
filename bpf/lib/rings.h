// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Sends a finished call to a ring.
//
// A thread or file is described once per ring, and afterwards named by its slot. The tables here mirror those of the
// ring's consumer. Several tasks can be in this code for one ring, by preemption or because CPUs share it, so:
// - a task that describes something first claims the slot, and frees it only once its record is in the ring;
// - a task that names a slot checks, after reserving its record, that the slot has not changed.
// Records are read in the order that they were reserved, so no record is ever read against the wrong description.
#pragma once

#include "lib/files.h"

// A slot holds a key's top 48 bits, a version, and this bit. The key's low bits choose the slot.
#define CLAIMED 1ULL
#define VERSION_BITS 0xfffeULL
#define KEY_BITS (~0xffffULL)

struct ring_tables {
  __u64 bytes_since_wake;
  __u64 threads[DIO_THREAD_SLOTS];
  __u64 files[DIO_FILE_SLOTS];
};

MAP(ring_tables, ARRAY, 0, 1, __u32, struct ring_tables);

struct ring {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
  __uint(max_entries, 4096);
};

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
  __uint(max_entries, DIO_MAX_RINGS);
  __type(key, __u32);
  __array(values, struct ring);
} rings SEC(".maps");

INLINE __u32 ring_of(__u32 cpu) { return settings.ring_of_cpu[MASKED(cpu, DIO_MAX_CPUS - 1)]; }
INLINE __u32 current_ring(void) { return ring_of(bpf_get_smp_processor_id()); }
INLINE bool holds(__u64 slot, __u64 key) { return key && ((slot ^ key) & KEY_BITS) == 0; }
INLINE __u64 thread_slot(const struct identity* identity) { return MASKED(identity->thread.tid, DIO_THREAD_SLOTS - 1); }
INLINE __u64 file_slot(const struct file_ref* ref) { return MASKED(ref->key, DIO_FILE_SLOTS - 1); }

// Consumers run on a timer, since a wake-up costs more than all else in an event. The count need not be exact.
INLINE __u64 wake_flag(struct ring_tables* tables, __u64 size) {
  tables->bytes_since_wake += size;
  if (tables->bytes_since_wake < settings.wake_bytes) return BPF_RB_NO_WAKEUP;
  tables->bytes_since_wake = 0;
  return BPF_RB_FORCE_WAKEUP;
}

// The fast paths are for a call whose thread and file the ring knows.
struct known_slots {
  struct ring_tables* tables;
  __u64 thread;
  __u64 file;
  bool is_lost;
};

// Null if the call needs descriptions, or is counted as lost. `size` has to be a constant.
INLINE void* reserve_for_known(struct known_slots* known, const struct call* call, const struct identity* identity,
                               __u32 index, __u64 size) {
  struct ring_tables* tables = bpf_map_lookup_elem(&ring_tables, &index);
  void* ring = bpf_map_lookup_elem(&rings, &index);
  if (!tables || !ring || !call->files[0].dentry) return 0;
  const __u64 thread = thread_slot(identity);
  const __u64 file = file_slot(&call->files[0]);
  const __u64 thread_seen = ONCE(tables->threads[thread]);
  const __u64 file_seen = ONCE(tables->files[file]);
  if (!holds(thread_seen, identity->key) || !holds(file_seen, call->files[0].key)) return 0;

  void* record = bpf_ringbuf_reserve(ring, size, 0);
  *known = (struct known_slots){tables, thread, file, !record};
  if (!record) {
    count_loss(DIO_RING_FULL);
  } else if (ONCE(tables->threads[thread]) != thread_seen || ONCE(tables->files[file]) != file_seen) {
    bpf_ringbuf_discard(record, BPF_RB_NO_WAKEUP);
    return 0;
  }
  return record;
}

// False if the call needs a long record.
INLINE bool send_brief(struct call* call, const struct identity* identity, __u32 index) {
  struct known_slots known = {};
  struct dio_record* record = reserve_for_known(&known, call, identity, index, sizeof *record);
  if (!record) return known.is_lost;
  // Field by field, since a load that spans several recent stores has to wait for them.
  const volatile struct dio_record* head = &call->record.head;
  record->type = DIO_RECORD_BRIEF;
  record->call = head->call;
  record->flags = head->flags;
  record->thread = known.thread;
  record->file = known.file;
  record->cpu = head->cpu;
  record->fd = head->fd;
  __builtin_memcpy(&record->time_ns, &call->record.head.time_ns, sizeof *record - offsetof(struct dio_record, time_ns));
  bpf_ringbuf_submit(record, wake_flag(known.tables, sizeof *record));
  return true;
}

// A long record with no parts but an empty path has a fixed size, which spares it four helper calls. False if the call
// needs more.
CHECKED_ONCE int send_fixed(struct call* call, const struct identity* identity, __u32 index) {
  if (!call || !identity) return false;
  struct known_slots known = {};
  struct {
    struct dio_long_record fixed;
    __u64 empty_path;
  }* record = reserve_for_known(&known, call, identity, index, sizeof *record);
  if (!record) return known.is_lost;
  __builtin_memcpy(&record->fixed, &call->record, sizeof call->record);
  record->fixed.head.type = DIO_RECORD_LONG;
  record->fixed.head.thread = known.thread;
  record->fixed.head.file = known.file;
  record->fixed.file2 = DIO_NO_FILE;
  __builtin_memset(record->fixed.part_sizes, 0, sizeof record->fixed.part_sizes);
  record->fixed.part_sizes[DIO_PART_TEXT] = call->text_sizes[0];
  record->empty_path = 0;
  bpf_ringbuf_submit(record, wake_flag(known.tables, sizeof *record));
  return true;
}

INLINE __u64* slot_at(struct ring_tables* tables, __u64 index) {
  return (__u64*)((char*)tables->threads + AT_MOST(index, DIO_THREAD_SLOTS + DIO_FILE_SLOTS - 1) * 8);
}

INLINE bool is_known(struct slot_uses* uses, struct ring_tables* tables, int part) {
  uses->seen[part] = ONCE(*slot_at(tables, uses->indexes[part]));
  if (holds(uses->seen[part], uses->keys[part])) uses->named |= 1 << part;
  return uses->named & 1 << part;
}

INLINE bool claim(struct slot_uses* uses, struct ring_tables* tables, int part) {
  const __u64 seen = uses->seen[part];
  if (!uses->keys[part] || seen & CLAIMED) return false;
  if (__sync_val_compare_and_swap(slot_at(tables, uses->indexes[part]), seen, CLAIMED) != seen) return false;
  uses->claimed |= 1 << part;
  return true;
}

// A long path would make the consumer's tables large, for a case that is rare.
#define MAX_CACHED_PATH 512

// Decides whether the record names one of its files or describes it. False if there is no memory to describe it.
INLINE bool prepare_file(struct call* call, struct ring_tables* tables, int which, int use_slots) {
  struct slot_uses* uses = &call->slot_uses;
  const __u64 side = MASKED(which, 1);
  const __u64 part = DIO_PART_FILE + side;
  struct file_ref* ref = &call->files[side];
  __u16 slot = DIO_NO_FILE;
  call->record.part_sizes[part] = 0;
  if (ref->dentry) {
    slot = file_slot(ref);
    uses->keys[part] = use_slots ? ref->key : 0;
    uses->indexes[part] = DIO_THREAD_SLOTS + slot;
    if (!is_known(uses, tables, part)) {
      const struct path_buffer* path = describe(ref, call->task, which) ? current_path_buffer(which) : 0;
      if (!path) return false;
      const __u64 length = DIO_TEXT_BYTES - path->start;
      call->record.part_sizes[part] = length + sizeof path->file;
      if (ref->key != uses->keys[part] || length > MAX_CACHED_PATH || !claim(uses, tables, part)) slot = DIO_UNCACHED;
    }
  }
  *(which ? &call->record.file2 : &call->record.head.file) = slot;
  return true;
}

INLINE void put_path(struct bpf_dynptr* out, __u32 at, int which, __u64 size) {
  const struct path_buffer* path = current_path_buffer(which);
  if (!path) return;
  __u64 from = path->start;
#pragma nounroll
  for (int i = 0; i <= DIO_TEXT_BYTES / CHUNK && size; i++) {
    const __u64 chunk = AT_MOST(size, CHUNK);
    bpf_dynptr_write(out, at, (char*)path + AT_MOST(from, DIO_TEXT_BYTES + sizeof path->file), chunk, 0);
    at += CHUNK;
    from += CHUNK;
    size = size > CHUNK ? size - CHUNK : 0;
  }
}

INLINE void put_text(struct bpf_dynptr* out, __u32 at, int which, __u64 size) {
  struct text_buffer* text = current_text_buffer(which);
  if (text) bpf_dynptr_write(out, at, text->bytes, AT_MOST(size, DIO_TEXT_BYTES + 1), 0);
}

enum outcome { SENT, NO_ROOM, SLOT_CHANGED, NO_BUFFER };

CHECKED_ONCE int write_long(struct call* call, struct identity* identity, const struct slot_uses* uses, __u32 index,
                            struct dio_waits* waits) {
  struct ring_tables* tables = bpf_map_lookup_elem(&ring_tables, &index);
  void* ring = bpf_map_lookup_elem(&rings, &index);
  if (!call || !identity || !uses || !tables || !ring) return NO_BUFFER;
  const volatile __u16* sizes = call->record.part_sizes;
  const __u32 total = sizeof call->record + sizes[0] + sizes[1] + sizes[2] + sizes[3] + sizes[4] + sizes[5];

  struct bpf_dynptr out;
  int outcome = bpf_ringbuf_reserve_dynptr(ring, total, 0, &out) == 0 ? SENT : NO_ROOM;
  for (int part = 0; part < 3 && outcome == SENT; part++) {
    if (uses->named & 1 << part && ONCE(*slot_at(tables, uses->indexes[part])) != uses->seen[part])
      outcome = SLOT_CHANGED;
  }
  if (outcome != SENT) {
    bpf_ringbuf_discard_dynptr(&out, BPF_RB_NO_WAKEUP);
    return outcome;
  }
  __u32 at = sizeof call->record;
  bpf_dynptr_write(&out, 0, &call->record, sizeof call->record, 0);
  if (sizes[DIO_PART_THREAD]) bpf_dynptr_write(&out, at, &identity->thread, sizeof identity->thread, 0);
  at += sizes[DIO_PART_THREAD];
  for (int which = 0; which < 2; which++) {
    const __u32 size = sizes[DIO_PART_FILE + which];
    if (size) put_path(&out, at, which, size);
    at += size;
  }
  for (int which = 0; which < 2; which++) {
    const __u32 size = sizes[DIO_PART_TEXT + which];
    if (size) put_text(&out, at, which, size);
    at += size;
  }
  if (waits && sizes[DIO_PART_WAITS]) bpf_dynptr_write(&out, at, waits, sizeof *waits, 0);
  bpf_ringbuf_submit_dynptr(&out, wake_flag(tables, total));
  return SENT;
}

CHECKED_ONCE int try_long(struct call* call, struct identity* identity, __u32 index, int use_slots,
                          struct dio_waits* waits) {
  struct ring_tables* tables = bpf_map_lookup_elem(&ring_tables, &index);
  if (!call || !identity || !tables) return NO_BUFFER;
  struct dio_long_record* record = &call->record;
  struct slot_uses* uses = &call->slot_uses;
  uses->keys[DIO_PART_THREAD] = use_slots ? identity->key : 0;
  uses->indexes[DIO_PART_THREAD] = thread_slot(identity);
  uses->claimed = 0;
  uses->named = 0;
  record->head.type = DIO_RECORD_LONG;
  record->head.thread = thread_slot(identity);
  record->part_sizes[DIO_PART_THREAD] = 0;
  if (!is_known(uses, tables, DIO_PART_THREAD)) {
    record->part_sizes[DIO_PART_THREAD] = sizeof identity->thread;
    if (!claim(uses, tables, DIO_PART_THREAD)) record->head.thread = DIO_UNCACHED;
  }
  record->part_sizes[DIO_PART_TEXT] = call->text_sizes[0];
  record->part_sizes[DIO_PART_TEXT2] = call->text_sizes[1];
  record->part_sizes[DIO_PART_WAITS] = record->head.flags & DIO_WAITED ? sizeof *waits : 0;
  record->file2 = DIO_NO_FILE;
  record->part_sizes[DIO_PART_FILE2] = 0;

  int outcome = NO_BUFFER;
  if (prepare_file(call, tables, 0, use_slots) &&
      (!call->files[1].dentry || prepare_file(call, tables, 1, use_slots))) {
    outcome = write_long(call, identity, uses, index, waits);
  }
  for (int part = 0; part < 3; part++) {
    if (!(uses->claimed & 1 << part)) continue;
    const __u64 key = outcome == SENT ? uses->keys[part] : uses->seen[part];
    ONCE(*slot_at(tables, uses->indexes[part])) = (key & KEY_BITS) | ((uses->seen[part] + 2) & VERSION_BITS);
  }
  return outcome;
}

// Sends any call, or counts it as lost. One that is DIO_WAITED needs `waits`.
INLINE void send_long(struct call* call, struct identity* identity, struct dio_waits* waits, __u32 index) {
  const bool has_empty_path = call->text_sizes[0] == 1 && call->plan.path[0] != DIO_NO_ARG;
  const __u64 parts = (call->text_sizes[0] ^ has_empty_path) | call->text_sizes[1] | call->files[1].dentry |
                      (call->record.head.flags & DIO_WAITED);
  if (!parts && send_fixed(call, identity, index)) return;
  int outcome = try_long(call, identity, index, true, waits);
  if (outcome == SLOT_CHANGED) outcome = try_long(call, identity, index, false, waits);
  if (outcome != SENT) count_loss(outcome == NO_ROOM ? DIO_RING_FULL : DIO_NO_MEMORY);
}
