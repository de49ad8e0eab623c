// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The rules of a guard policy, in the kernel's security hooks. Those run in whichever task executes a request, once its
// files are resolved and before it acts. docs/guard.md gives the design.
#include "guard/paths.h"

// By the request's address. The tracer uses it in place of its own map of this name.
MAP(guard_matches, LRU_HASH, 0, 16384, __u64, struct dio_match);

INLINE __u64 length_of(const struct guarded_task* task, __u64 request, __u8 opcode) {
  switch (opcode) {
    case IORING_OP_READV:
    case IORING_OP_WRITEV:
    case IORING_OP_READV_FIXED:
    case IORING_OP_WRITEV_FIXED:
    case IORING_OP_READ_MULTISHOT: {
      const __u64 progress = GET64(io_kiocb, request, async_data);
      return GET32(io_kiocb, request, cqe.res) + GET64(io_async_rw, progress, bytes_done);  // the first is what is left
    }
    case IORING_OP_SEND:
    case IORING_OP_SEND_ZC:
    case IORING_OP_SENDMSG:
    case IORING_OP_SENDMSG_ZC:
    case IORING_OP_RECV:
    case IORING_OP_RECVMSG: return task->size;
    default: return prepared_length(request, opcode, 0);
  }
}

// The rule's bit, unless its address or, if that is known, its length rules it out.
CHECKED_ONCE __u32 bit_if_met(const struct guarded_task* task, __u32 index, __u64 length, bool has_length) {
  const volatile struct dio_guard_rule* rule = &settings.rules[AT_MOST(index, DIO_MAX_RULES - 1)];
  const __u32 bit = 1U << index;
  if (!task || (has_length && (length < rule->min_length || length > rule->max_length))) return 0;
  if (!(settings.address_rules & bit)) return bit;
  const bool is_in_network = (task->address[0] & rule->netmask[0]) == rule->network[0] &&
                             (task->address[1] & rule->netmask[1]) == rule->network[1];
  return task->has_address && is_in_network && (!rule->port || rule->port == task->port) ? bit : 0;
}

// Those of `rules` that the hook's files and address, and the length, meet.
INLINE __u32 matching(struct guarded_task* task, __u32 rules, __u64 length, bool has_length) {
  __u32 met = 0;
  for (__u32 index = 0; index < DIO_MAX_RULES && index < settings.rule_count; index++)
    met |= bit_if_met(task, index, length, has_length);
  const __u32 with_files = settings.path_rules | settings.outside_rules;
  if (!(rules & met & with_files)) return rules & met;
  return rules & met & (rules_by_file(task, 0) | rules_by_file(task, 1) | ~with_files);
}

// overlayfs and its like pass a request on to their own files, with their own credentials.
INLINE bool is_filesystems_work(__u64 request) {
  const __u64 self = bpf_get_current_task();
  const __u64 credentials = GET64(task_struct, self, cred);
  return credentials != GET64(task_struct, self, real_cred) && credentials != GET64(io_kiocb, request, creds);
}

// 0, or the errno value with which the hook fails.
CHECKED_ONCE int judge(struct guarded_task* task) {
  if (!task) return 0;
  const __u64 request = current_request(task);
  if (!request) {
    if (task->in_syscall || !matching(task, settings.denying_rules | settings.killing_rules, 0, false)) return 0;
    // io_uring tries it again. Before Linux 6.10 it would read the iovecs anew, which the program may have reused.
    return task->sends_iovecs ? EINTR : EAGAIN;
  }
  const __u8 opcode = PEEK(__u8, request + OFFSET(io_kiocb, opcode));
  const __u32 candidates = settings.rules_of_opcode[opcode];
  if (!candidates || is_filesystems_work(request)) return 0;
  const __u32 matched = matching(task, candidates, length_of(task, request, opcode), true);
  if (!matched) return 0;
  const __u32 killing = matched & settings.killing_rules;
  const __u32 stopping = killing ? killing : matched & settings.denying_rules;
  struct dio_match match = {first_rule(stopping ? stopping : matched), stopping ? DIO_DENY : DIO_LOG};
  if (killing) match.action = DIO_KILL;
  bpf_map_update_elem(&guard_matches, &request, &match, BPF_ANY);
  if (killing) bpf_send_signal(SIGKILL);
  return stopping ? EACCES : 0;
}

// As constants, since the verifier has to see that a hook's result is 0 or an error.
INLINE int hook_result(int code) {
  int result = 0;
  if (code) result = -EACCES;
  PIN(result);
  if (code == EAGAIN) result = -EAGAIN;
  PIN(result);
  if (code == EINTR) result = -EINTR;
  PIN(result);
  return result;
}

INLINE void set_entry(struct guarded_task* task, int which, __u64 mount, __u64 dentry) {
  task->mounts[which] = mount;
  task->dentries[which] = dentry;
}

INLINE void set_path(struct guarded_task* task, __u64 path) {
  set_entry(task, 0, GET64(path, path, mnt), GET64(path, path, dentry));
}

INLINE void set_file(struct guarded_task* task, __u64 file) { set_path(task, file + OFFSET(file, f_path)); }

INLINE void set_child(struct guarded_task* task, int which, __u64 directory, __u64 dentry) {
  set_entry(task, which, GET64(path, directory, mnt), dentry);
}

INLINE void set_peer(struct guarded_task* task, __u64 sock) { set_path(task, sock + OFFSET(unix_sock, path)); }

// `name` is the kernel's copy of a struct sockaddr. As a destination, the wildcard address is the loopback one.
INLINE void set_address(struct guarded_task* task, __u64 name, int length, bool is_destination) {
  const __u64 mapped = 0xffff0000;  // ::ffff:0.0.0.0
  const __u16 family = PEEK(__u16, name);
  task->port = PEEK(__u16, name + 2);
  // IPv4 sockets take AF_UNSPEC too.
  if (length >= 16 && (family == AF_INET || (family == AF_UNSPEC && task->port))) {
    task->address[0] = 0;
    task->address[1] = mapped | (__u64)PEEK(__u32, name + 4) << 32;
  } else if (length >= 24 && family == AF_INET6) {
    task->address[0] = PEEK(__u64, name + 8);
    task->address[1] = PEEK(__u64, name + 16);
  } else {
    return;
  }
  task->has_address = true;
  if (!is_destination || task->address[0]) return;
  if (task->address[1] == mapped) task->address[1] |= 0x0100007fULL << 32;
  if (task->address[1] == 0) task->address[1] = 1ULL << 56;
}

// Null if the current task is not guarded.
INLINE struct guarded_task* begin_hook(const __u64* arguments) {
  struct guarded_task* task = current_guarded_task();
  if (!task) return 0;
  ONCE(task->frame) = (__u64)arguments;
  task->dentries[0] = 0;
  task->dentries[1] = 0;
  task->has_address = false;
  return task;
}

#define ARG(index) argument_at(arguments, index)

// The statements say what the hook is asked about.
#define HOOK(name, ...)                                \
  SEC("lsm/" #name)                                    \
  int on_##name(const __u64* arguments) {              \
    struct guarded_task* task = begin_hook(arguments); \
    if (!task) return 0;                               \
    __VA_ARGS__;                                       \
    return hook_result(judge(task));                   \
  }

HOOK(file_open, set_file(task, ARG(0)))
HOOK(file_permission, set_file(task, ARG(0)))
HOOK(file_truncate, set_file(task, ARG(0)))
HOOK(uring_cmd, set_file(task, PEEK(__u64, ARG(0))))  // its struct begins with the file
HOOK(inode_getattr, set_path(task, ARG(0)))
HOOK(inode_getxattr, set_entry(task, 0, 0, ARG(0)))
HOOK(inode_setxattr, set_entry(task, 0, 0, ARG(1)))
HOOK(inode_get_acl, set_entry(task, 0, 0, ARG(1)))
HOOK(inode_set_acl, set_entry(task, 0, 0, ARG(1)))
HOOK(path_mknod, set_child(task, 0, ARG(0), ARG(1)))  // before an open creates its file
HOOK(path_mkdir, set_child(task, 0, ARG(0), ARG(1)))
HOOK(path_rmdir, set_child(task, 0, ARG(0), ARG(1)))
HOOK(path_unlink, set_child(task, 0, ARG(0), ARG(1)))
HOOK(path_symlink, set_child(task, 0, ARG(0), ARG(1)))
HOOK(path_rename, set_child(task, 0, ARG(0), ARG(1)), set_child(task, 1, ARG(2), ARG(3)))
HOOK(socket_create)
HOOK(socket_listen)
HOOK(socket_accept)
HOOK(socket_shutdown)
HOOK(socket_bind, set_address(task, ARG(1), ARG(2), false))
HOOK(socket_connect, set_address(task, ARG(1), ARG(2), true))
HOOK(socket_sendmsg, task->size = (__u32)ARG(2),
     set_address(task, GET64(msghdr, ARG(1), msg_name), GET32(msghdr, ARG(1), msg_namelen), true))
HOOK(socket_recvmsg, task->size = (__u32)ARG(2))
HOOK(unix_stream_connect, set_peer(task, ARG(1)))
HOOK(unix_may_send, set_peer(task, GET64(socket, ARG(1), sk)))

SEC("lsm/path_link")
int on_path_link(const __u64* arguments) {
  struct guarded_task* task = begin_hook(arguments);
  if (!task) return 0;
  set_child(task, 0, ARG(1), ARG(0));
  set_child(task, 1, ARG(1), ARG(2));
  const int code = judge(task);
  return hook_result(code || follow_link(task) ? code : EACCES);
}

// The programs load and attach even where the kernel was booted without BPF among its security modules.
SEC("lsm/file_fcntl")
int on_trial(const __u64* arguments) {
  if (!control.hooks_run) control.hooks_run = true;
  return 0;
}

char program_license[] SEC("license") = "Dual MIT/GPL";
