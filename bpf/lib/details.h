// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Facts about a file that explain a call, and that no argument shows.
#pragma once

#include "lib/files.h"

#define MIN_SPARSE_BYTES (1 << 20)

// For an open whose file is identified.
INLINE void note_opened_file(struct call* call) {
  const struct file_ref* ref = &call->files[0];
  if (!ref->dentry || !ref->file || ref->type != DIO_TYPE_FILE || is_unlinked(ref->dentry)) return;
  struct dio_long_record* record = &call->record;
  const __u32 mode = GET32(file, ref->file, f_mode);
  const __u64 size = GET64(inode, ref->inode, i_size);
  record->details[0] = size;
  if ((mode & (FMODE_WRITE | FMODE_CREATED)) == FMODE_WRITE) record->detail = DIO_FILE_SIZE;
  // Other filesystems count compressed blocks, or none. Data that was just written has pages and no blocks yet.
  const bool counts_blocks =
      ref->magic == EXT4_SUPER_MAGIC || ref->magic == XFS_SUPER_MAGIC || ref->magic == BTRFS_SUPER_MAGIC;
  if (size < MIN_SPARSE_BYTES || !counts_blocks) return;
  record->details[1] = GET64(inode, ref->inode, i_blocks) * 512;
  if (record->details[1] + GET64(inode, ref->inode, i_data.nrpages) * PAGE_BYTES < size / 2)
    record->detail = DIO_SPARSE_FILE;
}

// For a read or write that failed with EINVAL.
CHECKED_ONCE int note_alignment(struct call* call) {
  if (!call) return 0;
  const struct file_ref* ref = &call->files[0];
  if (!ref->dentry || !(GET32(file, ref->file, f_flags) & O_DIRECT)) return 0;
  const __u64 device = block_device_of(ref, ref->type);
  const __u64 queue = GET64(block_device, device, bd_queue);
  // A filesystem that names no device, such as an overlay, needs at least a sector.
  const __u32 block = GET32(request_queue, queue, limits.logical_block_size) ?: 512;
  const __u32 mask =
      queue && HAS_FIELD(queue_limits, dma_alignment) ? GET32(request_queue, queue, limits.dma_alignment) : block - 1;
  call->record.detail = DIO_ALIGNMENT;
  call->record.details[0] = block;
  call->record.details[1] = mask + 1;
  return 0;
}

INLINE bool may_be_misaligned(const struct call* call) {
  return call->record.head.ret == -EINVAL && call->plan.traits & (DIO_READS | DIO_WRITES);
}
