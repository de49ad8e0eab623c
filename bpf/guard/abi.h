// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What guard.bpf.c and src/guard share.
#pragma once

#include "../abi.h"

#define DIO_MAX_GUARDED_TASKS 32768
#define DIO_MAX_GUARDED_FILES 16384
#define DIO_MAX_GUARDED_CGROUPS 1024

struct dio_guard_rule {
  __u64 min_length;
  __u64 max_length;
  __u64 network[2];  // IPv6, or IPv4 mapped into it; in network order
  __u64 netmask[2];
  __u16 port;  // in network order; 0 for any
};

// A set of rules is a bit for each.
struct dio_guard_settings {
  struct dio_guard_rule rules[DIO_MAX_RULES];
  __u32 rules_of_opcode[256];
  __u32 path_rules;
  __u32 outside_rules;
  __u32 address_rules;
  __u32 killing_rules;
  __u32 denying_rules;
  __u32 rule_count;
  __u32 by_cgroup;
};

// Unlike a path, it is the same through any link or mount.
struct dio_inode_id {
  __u64 number;
  __u32 device;
  __u32 generation;
};

// A file or directory that rules name.
struct dio_anchor {
  __u32 rules;
  __u32 has_names;  // it is a directory, and rules name entries of it
};

struct dio_entry_name {
  struct dio_inode_id directory;
  char name[256];
};

struct dio_guard_control {
  struct dio_inode_id inode;  // the answer of identify_file
  __u32 hooks_run;
  __u32 takes_all;  // of the tasks that adopt_tasks visits
  __u32 adopted;
  __u32 overflowed;
  __u32 tracer_tgid;
};
