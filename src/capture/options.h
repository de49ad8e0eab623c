// What to record, and how.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/filter.h"
#include "model/parameters.h"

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

// IPv6 addresses, among which IPv4 is mapped.
struct Network {
  std::array<uint8_t, 16> address{};
  std::array<uint8_t, 16> mask{};

  bool operator==(const Network&) const = default;
};

// Looks for a shape of io_uring request. All that is set has to hold. A request that matches is an event whatever the
// filters say, with the number of its first rule, from 1; a rule that kills goes first, and one that logs last.
struct RequestRule {
  std::bitset<256> opcodes;       // none for any
  std::bitset<256> linked_after;  // the opcode of the request before it in a chain; none for no such condition
  uint8_t flags = 0;              // IOSQE_ bits that are all set
  uint64_t min_length = 0;        // bytes; of all its buffers together
  uint64_t max_length = UINT64_MAX;
  std::optional<int32_t> fd;
  bool invalid_fd = false;  // it names a descriptor that is not open
  std::string path;         // either of its files is this one or lies below it; absolute, or empty
  RuleAction action = RuleAction::log;
  std::vector<std::string> outside;  // one of its files is within none of these
  std::optional<Network> network;    // of the address that it names
  uint16_t port = 0;                 // of that address; 0 for any

  bool has_address() const { return network || port != 0; }
  // Whether the tracer's tracepoints are of no use for it.
  bool needs_security_hooks() const { return action == RuleAction::deny || !outside.empty() || has_address(); }
};
inline constexpr size_t kMaxRequestRules = 24;

// Descriptors of the maps of bpf/guard.bpf.c, or -1.
struct GuardMaps {
  int matches = -1;
  int cgroups = -1;  // gets those of the containers that are traced
};

enum class StackMode : uint8_t { off, sampled, all };

struct Options {
  Targets targets;
  Filter filter;  // with no calls chosen, those of kStorage; its time range is not used
  Privacy privacy;
  std::vector<RequestRule> rules;
  GuardMaps guard_maps;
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
