// SPDX-License-Identifier: MIT OR GPL-2.0-only
// From a descriptor to its file, and from a file to its description: its path, built by walking up to the task's root,
// and what its inode says. A key stands for the description, and is much cheaper to work out.
#pragma once

#include "lib/state.h"
#include "lib/task_fields.h"

// A path with more components and mounts than this gets no key, and is described anew each time.
#define MAX_KEYED_STEPS 32

// `path` is the address of a struct path.
INLINE void set_path(struct file_ref* ref, __u64 path) {
  const __u64 dentry = GET64(path, path, dentry);
  ref->mount = GET64(path, path, mnt);
  ref->dentry = dentry;
  ref->inode = GET64(dentry, dentry, d_inode);
}

INLINE void set_file(struct file_ref* ref, __u64 file) {
  ref->file = file;
  ref->dentry = 0;
  if (file) set_path(ref, file + OFFSET(file, f_path));
}

INLINE void set_mapped_file(struct file_ref* ref, __u64 area) {
  const __u64 file = GET64(vm_area_struct, area, vm_file);
  set_file(ref, file);
  if (!file) return;
  // Since Linux 6.7 an overlay maps the file beneath it, on a private mount. The user's path follows that struct file.
  const __u64 user_path = file + bpf_core_type_size(struct file);
  const __u64 user_mount = GET64(path, user_path, mnt);
  const __u64 sb = GET64(vfsmount, user_mount, mnt_sb);
  if (GET64(mount, ref->mount - OFFSET(mount, mnt), mnt_ns) == (__u64)-EINVAL &&
      GET64(super_block, sb, s_magic) == OVERLAYFS_SUPER_MAGIC) {
    set_path(ref, user_path);
  }
}

INLINE __u8 type_of(__u64 inode, __u32 magic) {
  // These have the mode of a regular file on some kernels.
  if (magic == ANON_INODE_FS_MAGIC || magic == PIDFS_MAGIC || magic == NSFS_MAGIC) return DIO_TYPE_OTHER;
  // A nibble for each value of the mode's S_IFMT field.
  const __u64 types = 0x8888888888888888ULL & ~0x000f0f0f0f0f0ff0ULL;
  const __u64 known = (__u64)DIO_TYPE_PIPE << 4 | (__u64)DIO_TYPE_CHAR << 8 | (__u64)DIO_TYPE_DIR << 16 |
                      (__u64)DIO_TYPE_BLOCK << 24 | (__u64)DIO_TYPE_FILE << 32 | (__u64)DIO_TYPE_SYMLINK << 40 |
                      (__u64)DIO_TYPE_SOCKET << 48;
  _Static_assert(DIO_TYPE_OTHER == 8, "it fills the other nibbles");
  return (types | known) >> (GET16(inode, inode, i_mode) >> 12) * 4 & 15;
}

// What tells apart the files that have had the same inode number.
INLINE __u32 generation_of(__u64 inode, __u32 magic) {
  if (magic == OVERLAYFS_SUPER_MAGIC) {
    // Overlay inodes have none. One that was made in the upper layer has that inode's number, and its dentry follows
    // the VFS inode in struct ovl_inode. Any other keeps a lower inode's number, which is never reused.
    const __u64 upper_dentry = PEEK(__u64, inode + bpf_core_type_size(struct inode));
    if (!upper_dentry) return 0;
    const __u64 upper = GET64(dentry, upper_dentry, d_inode);
    if (GET64(inode, upper, i_ino) != GET64(inode, inode, i_ino)) return 0;
    inode = upper;
  }
  return GET32(inode, inode, i_generation);
}

INLINE __u32 device_of(__u64 inode, __u32 magic) {
  if (magic != BTRFS_SUPER_MAGIC || !settings.btrfs_device) {
    const __u64 sb = GET64(inode, inode, i_sb);
    return GET32(super_block, sb, s_dev);
  }
  // Each subvolume numbers its inodes anew, and has a device number of its own to show for it.
  const __u64 root = PEEK(__u64, inode - settings.btrfs_vfs_inode + settings.btrfs_root);
  return PEEK(__u32, root + settings.btrfs_device);
}

INLINE __u32 magic_of(__u64 inode) {
  const __u64 sb = GET64(inode, inode, i_sb);
  return GET64(super_block, sb, s_magic);
}

// The struct block_device that holds a file or that it is. 0 if the filesystem names none.
INLINE __u64 block_device_of(const struct file_ref* ref, __u8 type) {
  const __u64 sb = GET64(inode, ref->inode, i_sb);
  if (type != DIO_TYPE_BLOCK) return GET64(super_block, sb, s_bdev);
  const __u64 mapping = GET64(file, ref->file, f_mapping);
  return GET64(address_space, mapping, host) - OFFSET(bdev_inode, vfs_inode);
}

INLINE __u64 socket_of(const struct file_ref* ref) {
  const __u64 socket = GET64(file, ref->file, private_data);
  return GET64(socket, socket, sk);
}

INLINE bool is_unlinked(__u64 dentry) { return GET64(dentry, dentry, d_hash.pprev) == 0; }

// `fs` is a task's struct fs_struct.
INLINE struct root root_of(__u64 fs) {
  return (struct root){.mount = GET64(fs_struct, fs, root.mnt), .dentry = GET64(fs_struct, fs, root.dentry)};
}

INLINE struct root root_for(const struct file_ref* ref, __u64 task) {
  return ref->submitters_root.dentry ? ref->submitters_root : root_of(GET64(task_struct, task, fs));
}

// Folds in the name of every component up to the task's root, by the hash and length that the kernel keeps for it.
// A rename or a move of a mount, by any task and any route, thus changes the result, with no hook to watch for it.
INLINE __u64 mix_path(__u64 key, const struct file_ref* ref, struct root root) {
  __u64 mount = ref->mount;
  __u64 dentry = ref->dentry;
  __u64 top = GET64(vfsmount, mount, mnt_root);
#pragma nounroll
  for (int step = 0; step < MAX_KEYED_STEPS; step++) {
    if (((dentry ^ root.dentry) | (mount ^ root.mount)) == 0) return key | 1ULL << 63;
    if (dentry == top) {
      const __u64 outer = mount - OFFSET(mount, mnt);
      const __u64 parent = GET64(mount, outer, mnt_parent);
      if (parent == outer) return key | 1ULL << 63;
      dentry = GET64(mount, outer, mnt_mountpoint);
      mount = parent + OFFSET(mount, mnt);
      top = GET64(vfsmount, mount, mnt_root);
      continue;
    }
    const __u64 parent = GET64(dentry, dentry, d_parent);
    key = mix(key + dentry, GET64(dentry, dentry, d_name.hash_len));
    if (parent == dentry) return key | 1ULL << 63;
    dentry = parent;
  }
  return 0;
}

// Sets the file's type and key. Drops it if it has been freed since the call's entry, which another thread's close
// can do in the moment between the call's end and its exit hook.
INLINE void identify_inline(struct file_ref* ref, struct root root) {
  const __u64 inode = ref->inode;
  if (!inode || GET64(dentry, ref->dentry, d_inode) != inode) {
    ref->dentry = 0;
    return;
  }
  const __u64 sb = GET64(inode, inode, i_sb);
  const __u32 magic = GET64(super_block, sb, s_magic);
  ref->magic = magic;
  ref->type = type_of(inode, magic);
  __u64 key = mix(inode, GET64(inode, inode, i_ino));
  if (is_unlinked(ref->dentry)) key = mix(key, GET32(inode, inode, i_nlink) != 0);
  key = mix(key + sb, generation_of(inode, magic));
  if (magic == SOCKFS_MAGIC) {
    const __u64 socket = socket_of(ref);
    key = mix(key + GET32(sock_common, socket, skc_daddr),
              (__u32)GET16(sock_common, socket, skc_dport) << 16 | GET16(sock_common, socket, skc_num));
    if (HAS_FIELD(sock_common, skc_v6_daddr) && GET16(sock_common, socket, skc_family) == AF_INET6) {
      const __u64 peer = socket + OFFSET(sock_common, skc_v6_daddr);
      key = mix(key + PEEK(__u64, peer), PEEK(__u64, peer + 8));
    }
  } else if (magic == ANON_INODE_FS_MAGIC) {
    // These share an inode, and the kernel keeps no hash of their names.
    const __u64 name = GET64(dentry, ref->dentry, d_name.name);
    key = mix(key, PEEK(__u64, name));
  }
  ref->key = mix_path(key, ref, root);
}

// The same, for all but the fastest path, where a call would cost more than the code's size does.
CHECKED_ONCE int identify(struct file_ref* ref, __u64 task) {
  if (ref && ref->dentry && !ref->described) identify_inline(ref, root_for(ref, task));
  return 0;
}

#define NAME_MAX 255
#define SHORT_NAME 16  // it is copied without a helper call
// Each step takes at least two bytes of a path, or crosses a mount.
#define MAX_WALK_STEPS DIO_TEXT_BYTES

static long walk_step(__u64 step, struct path_buffer** context) {
  struct path_buffer* path = *context;
  const __u64 dentry = path->dentry;
  const __u64 outer = path->mount - OFFSET(mount, mnt);
  if (dentry == path->root.dentry && path->mount == path->root.mount) goto reached_top;
  if (dentry == GET64(vfsmount, path->mount, mnt_root)) {
    const __u64 parent = GET64(mount, outer, mnt_parent);
    if (parent == outer) goto reached_top;  // outside the task's root, where /proc/self/fd starts from the top too
    path->dentry = GET64(mount, outer, mnt_mountpoint);
    path->mount = parent + OFFSET(mount, mnt);
    return 0;
  }
  const __u64 parent = GET64(dentry, dentry, d_parent);
  const __u64 length = GET64(dentry, dentry, d_name.hash_len) >> 32;
  if ((parent == dentry && step != 0) || length > NAME_MAX || length + 1 >= path->start) return 1;
  const __u64 start = MASKED(path->start - length - 1, DIO_TEXT_BYTES - 1);
  const __u64 name = GET64(dentry, dentry, d_name.name);
  if (DIO_DIRECT_LOADS && length <= SHORT_NAME && parent != dentry && start >= SHORT_NAME) {
    // What lies before the name comes along, and lands before the start of the path.
    __u64* words = (__u64*)&path->bytes[MASKED(start + 1 + length - SHORT_NAME, DIO_TEXT_BYTES - 1)];
    words[0] = length > 8 ? PEEK(__u64, name + length - 16) : 0;
    words[1] = PEEK(__u64, name + length - 8);
  } else {
    bpf_probe_read_kernel(&path->bytes[start + 1], AT_MOST(length, NAME_MAX), (void*)name);
  }
  path->bytes[start] = '/';
  path->start = start;
  path->dentry = parent;
  if (parent != dentry) return 0;
  path->file.flags = DIO_PSEUDO;
reached_top:
  path->file.flags &= ~DIO_TRUNCATED;
  return 1;
}

INLINE void walk(struct path_buffer* path, const struct file_ref* ref, __u64 task) {
  path->root = root_for(ref, task);
  path->mount = ref->mount;
  path->dentry = ref->dentry;
  path->start = DIO_TEXT_BYTES;
  path->file.flags = DIO_TRUNCATED;
  if (is_unlinked(ref->dentry) && GET64(dentry, ref->dentry, d_parent) != ref->dentry) {
    const bool temporary = ref->file && GET32(file, ref->file, f_flags) & __O_TMPFILE;
    path->file.flags |= temporary ? DIO_TEMPORARY : DIO_DELETED;
    if (!temporary && GET32(inode, ref->inode, i_nlink)) path->file.flags |= DIO_OTHER_LINKS;
  }
  bpf_loop(MAX_WALK_STEPS, walk_step, &path, 0);
}

INLINE void read_endpoints(struct dio_file* file, __u64 socket) {
  file->family = GET16(sock_common, socket, skc_family);
  file->local_port = GET16(sock_common, socket, skc_num);
  file->peer_port = GET16(sock_common, socket, skc_dport);
  if (file->family == AF_INET) {
    bpf_probe_read_kernel(file->local_address, 4, (void*)(socket + OFFSET(sock_common, skc_rcv_saddr)));
    bpf_probe_read_kernel(file->peer_address, 4, (void*)(socket + OFFSET(sock_common, skc_daddr)));
  } else if (file->family == AF_INET6 && HAS_FIELD(sock_common, skc_v6_daddr)) {
    bpf_probe_read_kernel(file->local_address, 16, (void*)(socket + OFFSET(sock_common, skc_v6_rcv_saddr)));
    bpf_probe_read_kernel(file->peer_address, 16, (void*)(socket + OFFSET(sock_common, skc_v6_daddr)));
  }
}

INLINE void read_inode(struct path_buffer* path, const struct file_ref* ref) {
  struct dio_file* file = &path->file;
  const __u64 inode = ref->inode;
  const __u64 sb = GET64(inode, inode, i_sb);
  const __u64 fs_type = GET64(super_block, sb, s_type);
  file->inode = GET64(inode, inode, i_ino);
  file->generation = generation_of(inode, ref->magic);
  file->device = device_of(inode, ref->magic);
  file->type = ref->type;
  if (ref->magic == ANON_INODE_FS_MAGIC) file->flags |= DIO_SHARED_INODE;
  if (fs_type != path->fs_type)
    bpf_probe_read_kernel_str(file->filesystem, sizeof file->filesystem, (void*)GET64(file_system_type, fs_type, name));
  path->fs_type = fs_type;
  file->family = 0;
  if (ref->magic == SOCKFS_MAGIC) read_endpoints(file, socket_of(ref));
}

// Leaves the description of an identified file in the current task's first or second path buffer. False if there is
// no memory for that.
CHECKED_ONCE int describe(struct file_ref* ref, __u64 task, int which) {
  if (!ref || ref->described) return true;
  struct path_buffer* path = current_path_buffer(which);
  if (!path) return false;
  // A rename during the walk could mix two names, and shows as a change of key.
  for (int attempt = 0; attempt < 3 && (!ref->key || path->key != ref->key); attempt++) {
    walk(path, ref, task);
    read_inode(path, ref);
    path->key = ref->key;
    if (!ref->key) break;
    identify(ref, task);
    if (path->key != ref->key) path->key = 0;
  }
  if (!path->key) ref->key = 0;
  ref->described = true;
  return true;
}
