// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Where a call's data really went, and how much of it came from storage.
#pragma once

#include "lib/state.h"

INLINE __u64 disk_bytes_read(const struct task_struct* task) {
  return HAS_FIELD(task_io_accounting, read_bytes) ? task->ioac.read_bytes : 0;
}

// Whether another thread or process could move the file's position.
INLINE bool is_shared(__u64 file, __u64 task) {
  const __u64 files = GET64(task_struct, task, files);
  if (GET32(files_struct, files, count) > 1) return true;
  if (HAS_FIELD(file, f_count)) return GET64(file, file, f_count) > 1;
  return GET64(file___since_6_13, file, f_ref) > 0;
}

// At entry. By the exit, whoever shared the position and moved it can be gone.
INLINE void note_position(struct call* call, struct file_ref* ref) {
  ref->position = GET64(file, ref->file, f_pos);
  if (call->plan.traits & (DIO_USES_POSITION | DIO_COPIES)) ref->shared = is_shared(ref->file, call->task);
  if (!(call->plan.traits & DIO_WRITES)) return;
  const __u64 flags = argument(call, call->plan.rw_flags);
  if ((GET32(file, ref->file, f_flags) & O_APPEND || flags & RWF_APPEND) && !(flags & RW_FLAG_NOAPPEND)) {
    ref->appends = true;
    ref->size = GET64(inode, ref->inode, i_size);
  }
}

INLINE bool has_offsets(const struct file_ref* ref) {
  return ref->dentry && (ref->type == DIO_TYPE_FILE || ref->type == DIO_TYPE_BLOCK) &&
         !(GET32(file, ref->file, f_mode) & FMODE_STREAM);
}

INLINE __u64 bytes_moved(const struct call* call) {
  const struct dio_record* head = &call->record.head;
  return head->ret > 0 && !(head->flags & DIO_NOT_RUN) ? head->ret : 0;
}

// The kernel holds the position's lock only inside the call. If the position moved by just what this call moved,
// nothing came between.
INLINE __u64 offset_at_position(struct call* call, const struct file_ref* ref) {
  const __u64 moved = bytes_moved(call);
  const __u64 expected = ref->appends ? ref->size : ref->position;
  if (!moved && ref->appends) return expected;
  const __u64 found = GET64(file, ref->file, f_pos) - moved;
  const bool saw_entry = !(call->record.head.flags & DIO_NO_ENTRY);
  if (found == expected && saw_entry) return found;
  if (ref->shared) {
    call->record.head.flags |= DIO_OFFSET_UNCERTAIN;
    return found;
  }
  // Files in /proc and /sys move their positions as they please.
  return ref->appends || !saw_entry ? found : expected;
}

// For a call with one file, once it is identified.
INLINE void finalize_offset(struct call* call) {
  struct dio_record* head = &call->record.head;
  const struct file_ref* ref = &call->files[0];
  const bool is_given = call->plan.offset[0] != DIO_NO_ARG;
  const bool uses_position = call->plan.traits & DIO_USES_POSITION;
  if ((!is_given && !uses_position) || !has_offsets(ref)) return;
  head->flags |= DIO_HAS_OFFSET;
  head->offset = argument(call, call->plan.offset[0]);
  if (uses_position && (!is_given || head->offset == -1ULL)) {
    head->offset = offset_at_position(call, ref);
  } else if (ref->appends) {  // Linux appends even when an offset is given
    if (head->offset != ref->size) call->record.detail = DIO_IGNORED_OFFSET;
    call->record.details[0] = head->offset;
    head->offset = ref->size;
    if (GET64(inode, ref->inode, i_size) != ref->size + bytes_moved(call)) head->flags |= DIO_OFFSET_UNCERTAIN;
  }
}

// For one side of a copy. The kernel has advanced the offset that the argument points to.
INLINE void finalize_copy_offset(struct call* call, int which, __u64* offset) {
  const struct file_ref* ref = &call->files[which];
  const void* pointer = (const void*)argument(call, call->plan.offset[which]);
  if (!has_offsets(ref)) return;
  if (!pointer) {
    *offset = offset_at_position(call, ref);
  } else if (call->task == bpf_get_current_task() && bpf_probe_read_user(offset, sizeof *offset, pointer) == 0) {
    *offset -= bytes_moved(call);
  } else {
    return;
  }
  call->record.head.flags |= DIO_HAS_OFFSET << which;
}

// Whether a read that fetched nothing was served from memory. Network and FUSE filesystems fetch without charging the
// task, or not on every path.
INLINE bool counts_disk_reads(const struct file_ref* ref) {
  const __u32 magic = ref->magic;
  if (magic == EXT4_SUPER_MAGIC || magic == OVERLAYFS_SUPER_MAGIC || magic == TMPFS_MAGIC || magic == RAMFS_MAGIC)
    return true;
  const __u64 sb = GET64(inode, ref->inode, i_sb);
  const __u64 fs_type = GET64(super_block, sb, s_type);
  return ref->type == DIO_TYPE_BLOCK ||
         (magic != FUSE_SUPER_MAGIC && GET32(file_system_type, fs_type, fs_flags) & FS_REQUIRES_DEV);
}

// A count of 0 is kept only where it means a page-cache hit.
INLINE void finalize_disk_read(struct call* call, __u64 read_bytes) {
  struct dio_record* head = &call->record.head;
  if (!HAS_FIELD(task_io_accounting, read_bytes) || head->flags & DIO_NO_ENTRY) return;
  head->disk_read_bytes = read_bytes - call->read_bytes;
  const bool reads_file = call->plan.traits & (DIO_READS | DIO_COPIES) && head->flags & DIO_HAS_OFFSET;
  if (head->disk_read_bytes || (reads_file && counts_disk_reads(&call->files[0]))) head->flags |= DIO_HAS_DISK_READ;
}
