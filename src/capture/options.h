// What to record, and how.
#pragma once

#include <bitset>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/filter.h"

namespace dio::capture {

// Running tasks to trace, besides a launched command. They add up. Ids are those of the tracer's PID namespace.
struct Targets {
  std::vector<uint32_t> processes;      // with their threads and descendants
  std::vector<uint32_t> threads;        // alone
  std::vector<std::string> names;       // of processes, with their descendants
  std::vector<uint64_t> cgroups;        // by id, with the cgroups below them
  std::vector<std::string> containers;  // names and ids
  std::vector<std::string> pods;        // as NAMESPACE/NAME
  bool everything = false;

  bool names_containers() const { return !containers.empty() || !pods.empty(); }

  // Whether new targets can appear at any time, so that tracing has no natural end.
  bool open() const { return everything || !names.empty() || !cgroups.empty() || names_containers(); }
  bool any() const { return open() || !processes.empty() || !threads.empty(); }
};

// The maximum size of each read or write that can be kept or hashed.
inline constexpr uint32_t kMaxContentBytes = 4096;

// What becomes of the bytes that a program handles.
struct Privacy {
  uint32_t content_bytes = 0;
  bool hash_content = false;  // keep a hash of those bytes in their place
  bool mask_secrets = true;   // in command lines and titles
};

// Looks for a shape of io_uring request as it is submitted. All that is set has to hold. A request that matches is an
// event whatever the filters say, with the number of its first rule, from 1; a rule that kills goes before one that
// logs.
struct RequestRule {
  std::bitset<256> opcodes;       // none for any
  std::bitset<256> linked_after;  // the opcode of the request before it in a chain; none for no such condition
  uint8_t flags = 0;              // IOSQE_ bits that are all set
  uint64_t min_length = 0;        // bytes; of all its buffers together
  uint64_t max_length = UINT64_MAX;
  std::optional<int32_t> fd;
  bool invalid_fd = false;  // it names a descriptor that is not open
  std::string path;         // either of its files is this one or lies below it; absolute, or empty
  bool kills = false;       // SIGKILL to the process, which does not stop this request
};
inline constexpr size_t kMaxRequestRules = 24;

enum class StackMode : uint8_t { off, sampled, all };

struct Options {
  Targets targets;
  Filter filter;  // with no calls chosen, those of kStorage; its time range is not used
  Privacy privacy;
  std::vector<RequestRule> rules;
  bool waits = true;        // also page faults, threads' times and devices, which take the same hooks
  bool neighbours = false;  // name the untraced processes that use the devices
  StackMode stacks = StackMode::off;
  std::vector<std::string> unwinder;  // with stacks, a command that calls run_unwinder
  bool report_denials = false;     // a request that its ring refuses with EACCES is an event whatever the filters say
  uint64_t buffer_bytes = 0;       // for all rings together; 0 for the default
  std::vector<int> consumer_cpus;  // empty for any
  int64_t flush_ns = 500'000'000;  // the longest that an event waits in a block that is not full
  uint64_t block_bytes = UINT64_MAX;  // roughly the maximum size of a block of the trace
  bool uring_hooks = true;            // false makes a kernel seem to lack io_uring's tracepoints
  bool direct_loads = true;           // false makes a new kernel take the path of an old one
};

}  // namespace dio::capture
