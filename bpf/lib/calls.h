// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The two halves of a call: noting at entry what will be gone by the exit, and making an event of it then.
#pragma once

#include "lib/details.h"
#include "lib/lookup.h"
#include "lib/offsets.h"
#include "lib/rings.h"
#include "lib/sampling.h"
#include "lib/tasks.h"
#include "lib/uring.h"
#include "lib/user_memory.h"

INLINE const struct dio_plan* plan_at(const volatile struct dio_plan* row) {
  const struct dio_plan* plan = (const struct dio_plan*)row;
  PIN(plan);  // or the compiler would take the settings for the zeros that they start as
  return plan;
}

INLINE void set_plan(struct call* call, const struct dio_plan* plan) {
  __builtin_memcpy(&call->plan, __builtin_assume_aligned(plan, 8), sizeof *plan);
}

INLINE const struct dio_plan* plan_for(const struct pt_regs* regs, __u64 number) {
  if (number >= DIO_SYSCALLS) return 0;
  const struct dio_plan* plan = plan_at(&settings.plans[MASKED(number, DIO_SYSCALLS - 1)]);
  return plan->call && !(plan->traits & DIO_MAPS && maps_no_file(regs)) ? plan : 0;
}

// Clears all that an earlier call could have left, but for the plan and the arguments.
INLINE void reset_call(struct call* call, __u64 task) {
  __builtin_memset(&call->record.head, 0, sizeof call->record.head);
  call->record.head.call = call->plan.call - 1;
  call->record.stack.weight = 0;
  call->record.detail = DIO_NO_DETAIL;
  call->task = task;
  call->text_sizes[0] = 0;
  call->text_sizes[1] = 0;
  for (int which = 0; which < 2; which++) {
    struct file_ref* ref = &call->files[which];
    ref->dentry = 0;
    ref->magic = 0;
    ref->type = 0;
    ref->appends = 0;
    ref->described = 0;
    ref->verdict = 0;
  }
}

// `files` is the task's struct files_struct.
INLINE void resolve_fd(struct call* call, struct file_ref* ref, __u64 files, __u32 fd) {
  set_file(ref, fd_table_lookup(files, fd));
  if (ref->dentry && call->plan.traits & (DIO_USES_POSITION | DIO_WRITES | DIO_COPIES)) note_position(call, ref);
}

static long resolve_mapping(struct task_struct* task, struct vm_area_struct* area, struct file_ref** context) {
  struct file_ref* ref = *context;
  set_mapped_file(ref, STORE_ADDRESS(ref->file, area));
  return 0;
}

// False if the mapping cannot be looked at now, since another thread is changing the address space.
INLINE bool find_mapped_file(struct call* call) {
  struct file_ref* ref = &call->files[0];
  const long found =
      bpf_find_vma(bpf_get_current_task_btf(), argument(call, call->plan.mapped), resolve_mapping, &ref, 0);
  return found == 0 || found == -ENOENT;
}

// A path is tried at entry too, so that a call that hangs can be named while it hangs.
CHECKED_ONCE int begin_file(struct call* call, int which) {
  if (!call) return 0;
  const __u64 side = MASKED(which, 1);
  struct file_ref* ref = &call->files[side];
  const bool has_path = call->plan.path[side] != DIO_NO_ARG;
  const bool has_fd = call->plan.fd[side] != DIO_NO_ARG;
  const __s32 fd = argument(call, call->plan.fd[side]);
  if (has_path && call->task == bpf_get_current_task()) {
    read_string(call, which, argument(call, call->plan.path[side]));
    if (call->text_sizes[side] && call->is_absolute[side]) return 0;
  }
  if (has_path && (!has_fd || fd == AT_FDCWD)) {
    ref->file = 0;
    set_path(ref, GET64(task_struct, call->task, fs) + OFFSET(fs_struct, pwd));
  } else if (call->plan.traits & DIO_ON_RING && has_plan_flag(call)) {
    set_file(ref, registered_ring(call->task, fd));
  } else if (has_fd) {
    resolve_fd(call, ref, GET64(task_struct, call->task, files), fd);
  }
  if (ref->dentry && call->plan.traits & DIO_REPLACES) {
    identify(ref, call->task);
    // Without memory it is left undescribed, to be tried again at exit, and counted as lost then.
    if (ref->dentry) describe(ref, call->task, which);
  }
  return 0;
}

CHECKED_ONCE int begin_call(struct call* call) {
  if (!call) return 0;
  const struct dio_plan* plan = &call->plan;
  // At the exit of such a call its descriptor or directory is already another.
  const __u32 seen = call->record.head.flags & (DIO_NO_ENTRY | DIO_NOT_RUN);
  if (plan->traits & DIO_REPLACES && seen == DIO_NO_ENTRY && call->record.head.ret >= 0) return 0;
  if (plan->fd[0] != DIO_NO_ARG || plan->path[0] != DIO_NO_ARG) begin_file(call, 0);
  if (plan->fd[1] != DIO_NO_ARG || plan->path[1] != DIO_NO_ARG) begin_file(call, 1);
  if (plan->extra_kind >= DIO_EXTRA_ADDRESS_IN) call->address_room = AT_MOST(address_length(call), MAX_ADDRESS_BYTES);
  if (plan->mapped == DIO_NO_ARG || call->task != bpf_get_current_task() || !find_mapped_file(call)) return 0;
  call->plan.mapped = DIO_NO_ARG;  // or it is tried again at exit
  if (plan->traits & DIO_ONLY_FILES && !call->files[0].dentry) call->plan.traits |= DIO_SILENT;
  return 0;
}

// Decides what a path argument names. False if there is no memory for it.
CHECKED_ONCE int finalize_path(struct call* call, int which) {
  if (!call) return false;
  const __u64 side = MASKED(which, 1);
  struct file_ref* ref = &call->files[side];
  const __s64 ret = call->record.head.ret;
  const __u64 address = argument(call, call->plan.path[side]);
  const bool is_own = call->task == bpf_get_current_task();
  if (!call->text_sizes[side] && address && is_own && !read_string(call, which, address)) return false;
  if (call->text_sizes[side] <= 1) {
    // An empty or null path stands for the descriptor itself, unless the call refused it.
    const bool is_empty = call->text_sizes[side] == 1;
    if (is_empty ? ret == -ENOENT : address || ret == -EFAULT) ref->dentry = 0;
    return true;
  }
  if (call->is_absolute[side]) {
    ref->dentry = 0;
  } else if (!ref->dentry) {
    return true;  // relative to a descriptor that is not open
  }
  call->record.head.flags |= DIO_NAMED << side;
  call->record.name_starts[side] = 0;
  call->record.lookups[side] = 0;
  return true;
}

// The file that the call made replaces the text that named it. Filters match either.
INLINE void replace_file(struct call* call, int which, __u64 file) {
  struct file_ref* ref = &call->files[which];
  if (settings.path_verdicts && call->record.head.flags & DIO_NAMED << which) {
    identify(ref, call->task);
    ref->verdict = path_verdict(call, which);
  }
  call->record.head.flags &= ~(DIO_NAMED << which);
  ref->described = false;
  set_file(ref, file);
}

INLINE void replace_with_fd(struct call* call, int which, __u32 fd) {
  const __u64 file = file_of_fd(call->task, fd);
  if (file) replace_file(call, which, file);  // unless another thread has closed it already
}

// For an ioctl that makes its file share the blocks of another, which becomes the second file.
INLINE void finalize_clone(struct call* call) {
  struct dio_long_record* record = &call->record;
  const __u32 request = record->args[1];
  struct file_clone_range range = {.src_fd = record->args[2]};
  if (request != FICLONE && (request != FICLONERANGE || call->task != bpf_get_current_task() ||
                             bpf_probe_read_user(&range, sizeof range, (const void*)record->args[2]))) {
    return;
  }
  struct file_ref* source = &call->files[1];
  set_file(source, file_of_fd(call->task, range.src_fd));
  const __u64 size = source->dentry ? GET64(inode, source->inode, i_size) : 0;
  record->args[2] = range.src_fd;
  const bool to_end = range.src_length == 0 && size >= range.src_offset;
  record->head.size = to_end ? size - range.src_offset : range.src_length;
  record->head.offset = range.dest_offset;
  record->offset2 = range.src_offset;
  record->head.flags |= DIO_HAS_SIZE | DIO_HAS_OFFSET | DIO_HAS_OFFSET2;
}

// The result of io_uring_setup can be an index among the task's registered rings.
INLINE bool makes_registered_ring(const struct call* call) {
  const __u32 registered_fd_only = 0x8000;
  const bool has_parameters = call->plan.extra_kind == DIO_EXTRA_RING_PARAMETERS && call->text_sizes[1];
  const struct text_buffer* parameters = has_parameters ? current_text_buffer(1) : 0;
  return parameters && ((const __u32*)parameters->bytes)[2] & registered_fd_only;
}

// Reads what the arguments point to, and settles the call's files. False if there is no memory for that.
CHECKED_ONCE int finalize_files(struct call* call) {
  if (!call) return false;
  const struct dio_plan* plan = &call->plan;
  const struct dio_record* head = &call->record.head;
  if (plan->path[0] != DIO_NO_ARG && !finalize_path(call, 0)) return false;
  if (plan->path[1] != DIO_NO_ARG && !finalize_path(call, 1)) return false;
  if (plan->extra_kind && call->task == bpf_get_current_task() && !read_extra(call)) return false;
  if (plan->extra_kind == DIO_EXTRA_CLONE) finalize_clone(call);
  call->record.registered = plan->traits & DIO_ON_RING && (has_plan_flag(call) || makes_registered_ring(call));
  if (head->ret >= 0 && !(head->flags & (DIO_UNFINISHED | DIO_NO_RESULT))) {
    if (plan->traits & DIO_OPENS && call->record.registered) {
      call->record.head.fd = head->ret;
      set_file(&call->files[0], registered_ring(call->task, head->ret));
    } else if (plan->traits & DIO_OPENS && !has_plan_flag(call)) {
      replace_with_fd(call, 0, head->ret);
    }
    if (plan->traits & DIO_ACCEPTS) replace_with_fd(call, 1, head->ret);
    const struct text_buffer* pair =
        plan->extra_kind == DIO_EXTRA_FD_PAIR && call->text_sizes[1] ? current_text_buffer(1) : 0;
    if (pair) replace_with_fd(call, 0, *(const __u32*)pair->bytes);
  }
  if (call->files[0].dentry) identify(&call->files[0], call->task);
  if (call->files[1].dentry) identify(&call->files[1], call->task);
  if (plan->traits & DIO_OPENS && head->ret >= 0 && !(head->flags & DIO_NAMED)) note_opened_file(call);
  if (may_be_misaligned(call)) note_alignment(call);
  return true;
}

CHECKED_ONCE int finalize_offsets(struct call* call) {
  if (!call) return 0;
  if (call->plan.traits & DIO_COPIES) {
    finalize_copy_offset(call, 0, &call->record.head.offset);
    finalize_copy_offset(call, 1, &call->record.offset2);
  } else {
    finalize_offset(call);
  }
  if (HAS_FIELD(task_io_accounting, read_bytes))
    finalize_disk_read(call, GET64(task_struct, call->task, ioac.read_bytes));
  return 0;
}

INLINE void note_registers(struct call* call) {
  struct dio_record* head = &call->record.head;
  head->fd = argument(call, call->plan.fd[0]);
  head->size = argument(call, call->plan.size);
  if (call->plan.size != DIO_NO_ARG) head->flags |= DIO_HAS_SIZE;
}

INLINE void init_call(struct call* call, const struct dio_plan* plan, const struct pt_regs* regs, __u64 task) {
  set_plan(call, plan);
  read_arguments(regs, call->record.args);
  reset_call(call, task);
  note_registers(call);
}

// For a call whose entry was not seen. The registers still say what it was.
INLINE void init_call_at_exit(struct task_state* state, const struct dio_plan* plan, const struct pt_regs* regs,
                              __s64 ret, __u32 flags) {
  struct call* call = &state->call;
  init_call(call, plan, regs, bpf_get_current_task());
  call->record.head.ret = flags & DIO_NO_RESULT ? 0 : ret;
  call->record.head.time_ns = bpf_ktime_get_ns();
  call->record.head.flags |= DIO_NO_ENTRY | flags;
  begin_call(call);
  refresh_identity(&state->identity, call->task, call->record.head.time_ns);
}

// Completes any call whose result and times are set. It may be another task's, copied by a scan. False if it is to be
// no event.
CHECKED_ONCE int finalize_call(struct call* call) {
  if (!call || call->plan.traits & DIO_SILENT) return false;
  if (!finalize_files(call)) goto no_memory;
  resolve_paths(call);
  if (call->plan.traits & DIO_ON_RING) note_ring(call);
  if (files_are_filtered() && !passes_file_filters(call)) return false;
  finalize_offsets(call);
  const bool has_data = call->plan.data_kind > (settings.content_bytes ? DIO_DATA_NONE : DIO_DATA_BUFFER);
  if (has_data && call->task == bpf_get_current_task() && !read_data(call)) goto no_memory;
  return true;
no_memory:
  count_loss(DIO_NO_MEMORY);
  return false;
}

// Makes an event of the current task's call.
INLINE void finish_call(struct task_state* state, __u32 ring) {
  if (!finalize_call(&state->call)) return;
  sample_call(&state->call, &state->identity);
  send_long(&state->call, &state->identity, &state->waits, ring);
}

// For the current task's call, from a hook other than its exit's.
INLINE void end_call(struct task_state* state) {
  struct dio_record* head = &state->call.record.head;
  head->cpu = bpf_get_smp_processor_id();
  if (passes_result_filters(head)) finish_call(state, ring_of(head->cpu));
}

// As finish_call, for a plan with DIO_ONE_FD, which is most calls of most programs. It makes no function call.
INLINE void finish_one_fd(struct task_state* state, const struct task_struct* task, __u32 ring) {
  struct call* call = &state->call;
  struct identity* identity = &state->identity;
  if (call->files[0].dentry) identify_inline(&call->files[0], root_of(STORE_ADDRESS(state->address, task->fs)));
  if (files_are_filtered() && !passes_file_filters(call)) return;
  finalize_offset(call);
  finalize_disk_read(call, disk_bytes_read(task));
  if (may_be_misaligned(call)) note_alignment(call);
  const bool has_stack = sample_call(call, identity);
  const bool is_brief =
      call->plan.traits & DIO_BRIEF && !(call->record.head.flags & DIO_WAITED) && !has_stack && !call->record.detail;
  if (!is_brief || !send_brief(call, identity, ring)) send_long(call, identity, &state->waits, ring);
}

// Starts a process event about `task` in the current task's call. False if the event is not wanted.
INLINE bool begin_process_event(struct call* call, int kind, __u64 task) {
  if (!settings.process_calls[kind]) return false;
  if (call->active) count_loss(DIO_MISSED_EXIT);
  call->active = false;
  call->plan.call = settings.process_calls[kind];
  __builtin_memset(call->record.args, 0, sizeof call->record.args);
  reset_call(call, task);
  call->record.head.flags = DIO_NO_ENTRY;
  call->record.head.time_ns = bpf_ktime_get_ns();
  call->record.head.cpu = bpf_get_smp_processor_id();
  return true;
}

CHECKED_ONCE int finish_process_event(struct task_state* state, __u32 ring) {
  if (!state) return 0;
  struct call* call = &state->call;
  if (!passes_result_filters(&call->record.head) || (files_are_filtered() && !passes_file_filters(call))) return 0;
  refresh_identity(&state->identity, call->task, call->record.head.time_ns);
  send_long(call, &state->identity, &state->fault.waits, ring);
  return 0;
}

// Reports a thread's major faults since the last report. A scan and the thread's own exit can both be here.
INLINE bool report_major_faults(struct task_state* state, struct task_state* owner, __u64 task, __u32 ring) {
  const __u64 faults = GET64(task_struct, task, maj_flt);
  const __u64 reported = ONCE(owner->faults_reported);
  if (faults <= reported || __sync_val_compare_and_swap(&owner->faults_reported, reported, faults) != reported)
    return false;
  if (!begin_process_event(&state->call, DIO_MAJOR_FAULTS, task)) return false;
  state->call.record.args[0] = faults - reported;
  finish_process_event(state, ring);
  return true;
}
