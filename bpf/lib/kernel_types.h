// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The kernel's types, with only the fields that are read. libbpf finds each field in the running kernel, so neither
// their order nor the build host's kernel matters. Every type here must exist in every supported kernel's own BTF:
// for one that is missing, libbpf searches modules, which takes CAP_SYS_ADMIN.
#pragma once

#include <linux/aio_abi.h>
#include <linux/errno.h>
#include <linux/fcntl.h>
#include <linux/fs.h>
#include <linux/io_uring.h>
#include <linux/magic.h>
#include <linux/mman.h>
#include <linux/uio.h>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

// Matches a member of any struct type, for those of which only the offset is used.
struct opaque {
  char unused;
};
struct timespec64 {
  __s64 tv_sec;
  long tv_nsec;
};

struct qstr {
  __u64 hash_len;
  const unsigned char* name;
};
struct hlist_bl_node {
  struct hlist_bl_node** pprev;
};
struct callback_head {
  struct callback_head* next;
};
struct dentry {
  unsigned int d_flags;
  struct hlist_bl_node d_hash;
  struct dentry* d_parent;
  struct qstr d_name;
  struct inode* d_inode;
  struct super_block* d_sb;
  struct opaque d_child;
  struct opaque d_subdirs;
};
struct dentry___since_6_8 {
  struct opaque d_sib;
  struct opaque d_children;
};
struct vfsmount {
  struct dentry* mnt_root;
  struct super_block* mnt_sb;
};
struct mount {
  struct mount* mnt_parent;
  struct dentry* mnt_mountpoint;
  struct vfsmount mnt;
  struct mnt_namespace* mnt_ns;
  struct opaque mnt_mounts;
  struct opaque mnt_child;
  int mnt_id;
};
struct path {
  struct vfsmount* mnt;
  struct dentry* dentry;
};
struct file_system_type {
  const char* name;
  int fs_flags;
};
struct queue_limits {
  unsigned int max_sectors;
  unsigned int logical_block_size;
  unsigned int dma_alignment;
};
struct request_queue {
  struct queue_limits limits;
};
struct gendisk {
  struct block_device* part0;
};
struct block_device {
  struct request_queue* bd_queue;
  struct gendisk* bd_disk;
  __u32 bd_dev;
};
struct bvec_iter {
  unsigned int bi_size;
  unsigned int bi_idx;
};
struct bio_vec {
  struct page* bv_page;
};
struct bio {
  struct block_device* bi_bdev;
  unsigned int bi_opf;
  struct bvec_iter bi_iter;
  struct bio_vec* bi_io_vec;
};
struct folio {
  struct address_space* mapping;
};
struct address_space {
  struct inode* host;
  struct opaque invalidate_lock;
  unsigned long nrpages;
};
struct super_block {
  struct block_device* s_bdev;
  __u32 s_dev;
  struct file_system_type* s_type;
  unsigned long s_magic;
};
struct inode {
  struct timespec64 i_mtime;
  unsigned short i_mode;
  struct super_block* i_sb;
  unsigned long i_ino;
  unsigned int i_nlink;
  long long i_size;
  __u64 i_blocks;
  __u32 i_generation;
  char* i_link;
  struct opaque i_rwsem;
  struct address_space* i_mapping;
  struct address_space i_data;
};
struct inode___since_6_7 {
  struct timespec64 __i_mtime;
};
struct inode___since_6_11 {
  __s64 i_mtime_sec;
  __u32 i_mtime_nsec;
};
struct bdev_inode {
  struct inode vfs_inode;
};
struct file {
  struct address_space* f_mapping;
  struct path f_path;
  unsigned int f_flags;
  unsigned int f_mode;
  long long f_pos;
  void* private_data;
  struct opaque f_count;
  struct inode* f_inode;
  void* f_security;
  struct callback_head f_rcuhead;
};
struct file___since_6_8 {
  struct callback_head f_task_work;
};
struct file___since_6_13 {
  struct opaque f_ref;  // one less than the count
};
struct fdtable {
  unsigned int max_fds;
  struct file** fd;
};
struct files_struct {
  struct opaque count;
  struct fdtable* fdt;
};
struct filename {
  const char* name;
};
struct nameidata {
  struct filename* name;
};
struct fs_struct {
  struct path root;
  struct path pwd;
};

struct sock_common {
  __be32 skc_daddr;
  __be32 skc_rcv_saddr;
  __be16 skc_dport;
  __u16 skc_num;
  unsigned short skc_family;
  struct opaque skc_v6_daddr;
  struct opaque skc_v6_rcv_saddr;
};
struct socket {
  struct sock* sk;
};
struct unix_sock {
  struct path path;
};
struct msghdr {
  void* msg_name;
  int msg_namelen;
};

struct kernfs_node {
  struct kernfs_node* parent;
  const char* name;
  __u64 id;
};
struct kernfs_node___since_6_15 {
  struct kernfs_node* __parent;
};
struct cgroup {
  struct kernfs_node* kn;
};
struct css_set {
  struct cgroup* dfl_cgrp;
  struct cgroup_subsys_state* subsys[1];
};
struct cgroup_subsys_state {
  struct cgroup_subsys_state* parent;
};

struct upid {
  int nr;
  struct pid_namespace* ns;
};
struct pid {
  unsigned int level;
  struct upid numbers[1];
};
struct cred {
  struct opaque euid;
};
struct kioctx {
  unsigned long user_id;
  unsigned int tail;
};
struct kioctx_table {
  unsigned int nr;
  struct kioctx* table[];
};
struct aio_kiocb {
  struct kioctx* ki_ctx;
  struct io_event ki_res;
};
struct kiocb {
  long long ki_pos;
  long (*dio_complete)(void*);
};
struct maple_range_64 {
  unsigned long pivot[1];
  void* slot[1];
};
struct maple_arange_64 {
  unsigned long pivot[1];
  void* slot[1];
};
struct maple_tree {
  void* ma_root;
};
struct mm_struct {
  struct maple_tree mm_mt;
  struct opaque mmap_lock;
  unsigned long exec_vm;
  unsigned long start_stack;
  struct kioctx_table* ioctx_table;
  unsigned long arg_start;
  unsigned long arg_end;
};
struct vm_area_struct {
  struct file* vm_file;
  struct mm_struct* vm_mm;
  unsigned long vm_start;
  unsigned long vm_end;
  unsigned long vm_pgoff;
  unsigned long vm_flags;
};
struct sigpending {
  struct opaque signal;
};
struct signal_struct {
  struct opaque live;
  int group_exit_code;
};
struct task_io_accounting {
  __u64 syscr;
  __u64 syscw;
  __u64 read_bytes;
};
struct action_cache {
  unsigned long allow_native[1];
};
struct seccomp_filter {
  struct action_cache cache;
};
struct seccomp {
  int mode;
  struct seccomp_filter* filter;
};
struct thread_info {
  __u32 cpu;
};
struct cfs_rq {
  int throttle_count;
};
struct sched_entity {
  struct cfs_rq* cfs_rq;
};
struct task_struct {
  __u64 self_exec_id;
  unsigned int __state;
  void* stack;
  struct sched_entity se;
  bool throttled;
  unsigned in_iowait : 1;
  void* worker_private;
  struct thread_info thread_info;
  unsigned int flags;
  int pid;
  int tgid;
  int exit_code;
  __u64 start_time;
  unsigned long maj_flt;
  char comm[16];
  struct task_struct* real_parent;
  struct task_struct* group_leader;
  struct pid* thread_pid;
  const struct cred* cred;
  const struct cred* real_cred;
  struct mm_struct* mm;
  struct mm_struct* active_mm;
  struct nameidata* nameidata;
  struct fs_struct* fs;
  struct files_struct* files;
  struct signal_struct* signal;
  struct sigpending pending;
  struct css_set* cgroups;
  struct task_io_accounting ioac;
  struct seccomp seccomp;
  struct callback_head* task_works;
  unsigned long nvcsw;
};
struct linux_binprm {
  struct file* file;
  const char* filename;
};

struct bpf_iter_meta {
  struct seq_file* seq;
};
struct bpf_iter__task {
  struct bpf_iter_meta* meta;
  struct task_struct* task;
};

#pragma clang attribute pop
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

// Constants that the kernel keeps to itself, or whose headers clash with the types above.
#define MAX_ERRNO 4095
#define ERESTARTSYS 512
#define ERESTART_RESTARTBLOCK 516
#define FMODE_WRITE 0x2
#define FMODE_CREATED 0x100000
#define FMODE_STREAM 0x200000
#define TASK_UNINTERRUPTIBLE 0x2
#define LCB_F_SPIN 0x1
#define RWSEM_WRITER_OR_WAITERS 0x3
#define FAULT_FLAG_WRITE 0x1
#define FAULT_FLAG_TRIED 0x20
#define FAULT_FLAG_USER 0x40
#define VM_EXEC 0x4
#define VM_SHARED 0x8
#define MAPLE_LEAF_64 1
#define MAPLE_ARANGE_64 3
#define REQ_OP_MASK 0xff
#define REQ_OP_READ 0
#define REQ_OP_WRITE 1
#define PF_EXITING 0x4
#define PF_IO_WORKER 0x10
#define PF_LOCAL_THROTTLE 0x100000
#define PF_KTHREAD 0x200000
#define SIGKILL 9
#define SIGSYS 31
#define SECCOMP_MODE_DEAD 3
#define FS_REQUIRES_DEV 1
#define AF_UNSPEC 0
#define AF_INET 2
#define AF_INET6 10

// Those that are newer than the headers of Linux 6.1.
#define RW_FLAG_NOAPPEND 0x20
#define PIDFS_MAGIC 0x50494446
