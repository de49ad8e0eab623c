// SPDX-License-Identifier: MIT OR GPL-2.0-only
// io_uring's types. A kernel can be built without them, so code that uses them must then be unreachable: a CHECKED_ONCE
// function, which is verified regardless, has to test settings.hooks_uring first.
#pragma once

#include "lib/peek.h"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct io_wq_work_list {
  struct io_wq_work_node* first;
  struct io_wq_work_node* last;
};
struct io_cqe {
  __u64 user_data;
  __s32 res;
};
struct io_kiocb {
  struct file* file;  // and the start of the opcode's own struct, which for reads and writes is a kiocb
  __u8 opcode;
  struct io_cqe cqe;
  struct io_ring_ctx* ctx;
  struct opaque comp_list;
  struct io_kiocb* link;
  struct opaque work;
  void* async_data;
  const struct cred* creds;
};
// What a request's first bytes hold, for its opcode.
struct io_rw {
  __u32 len;
};
struct io_sr_msg {
  unsigned int len;
};
struct io_sync {
  long long len;
};
struct io_splice {
  __u64 len;
};
struct io_provide_buf {
  __u32 len;
  __u32 nbufs;  // 16 bits before Linux 6.6
};
struct io_async_rw {
  unsigned long bytes_done;
  struct opaque s;  // until Linux 6.10
};
struct io_worker {
  struct io_wq_work* cur_work;
};
struct io_submit_link {
  struct io_kiocb* head;
  struct io_kiocb* last;
};
struct io_submit_state {
  struct io_wq_work_list compl_reqs;
  struct io_submit_link link;
};
struct io_file_table {
  void* files;
};
struct io_ring_ctx {
  unsigned int flags;
  __u32* sq_array;
  void* sq_sqes;
  unsigned int cached_sq_head;
  unsigned int sq_entries;
  struct io_file_table file_table;
  unsigned int nr_user_files;
  struct io_submit_state submit_state;
};
struct io_ring_ctx___since_6_13 {
  struct {
    struct {
      unsigned int nr;
      void** nodes;
    } data;
  } file_table;
};
struct io_rsrc_node {
  unsigned long file_ptr;
};

#pragma clang attribute pop
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

// Newer than the headers of Linux 6.1.
#define IORING_OP_READ_MULTISHOT 49
#define IORING_OP_RECV_ZC 58
#define IORING_OP_READV_FIXED 60
#define IORING_OP_WRITEV_FIXED 61

// The request that a worker thread is carrying out, or 0.
INLINE __u64 request_of_worker(__u64 task) {
  const __u64 worker = GET64(task_struct, task, worker_private);
  const __u64 work = GET64(io_worker, worker, cur_work);
  return work ? work - OFFSET(io_kiocb, work) : 0;
}

// A prepared request's length, from the kernel's own copy. `otherwise` is for an opcode that has none there.
INLINE __u64 prepared_length(__u64 request, __u8 opcode, __u64 otherwise) {
  switch (opcode) {
    case IORING_OP_READ:
    case IORING_OP_WRITE:
    case IORING_OP_READ_FIXED:
    case IORING_OP_WRITE_FIXED: return GET32(io_rw, request, len);
    case IORING_OP_SEND:
    case IORING_OP_RECV:
    case IORING_OP_SEND_ZC: return GET32(io_sr_msg, request, len);
    case IORING_OP_FALLOCATE: return GET64(io_sync, request, len);
    case IORING_OP_SPLICE:
    case IORING_OP_TEE: return GET64(io_splice, request, len);
    case IORING_OP_PROVIDE_BUFFERS: {
      const bool is_short = bpf_core_field_size(struct io_provide_buf, nbufs) == 2;
      const __u64 buffers = is_short ? GET16(io_provide_buf, request, nbufs) : GET32(io_provide_buf, request, nbufs);
      return buffers * GET32(io_provide_buf, request, len);
    }
    default: return otherwise;
  }
}
