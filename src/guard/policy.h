// A policy: what a guarded command may ask of io_uring, and the keywords for it. docs/guard.md describes the file.
#pragma once

#include <array>
#include <bitset>
#include <string>
#include <vector>

#include "capture/options.h"
#include "dio/event.h"
#include "dio/result.h"

namespace dio::guard {

// What a policy has a list for.
enum Kind : uint8_t { kOpcode, kRequestFlag, kRegisterOperation, kSetupFlag };
inline constexpr std::array kKinds = {kOpcode, kRequestFlag, kRegisterOperation, kSetupFlag};

// Of opcodes, of operations, or of the positions of flags' bits.
using Set = std::bitset<256>;

struct Keyword {
  std::string name;         // "async"
  std::string kernel_name;  // "IOSQE_ASYNC"
  size_t bit = 0;           // of a Set
};

struct KeywordList {
  std::string_view noun;        // "request flag"
  std::string_view key_suffix;  // after "allow" or "deny"
  std::vector<Keyword> keywords;
};
const KeywordList& keyword_list(Kind kind);

// All that a list can allow. What has no name here is left out, since nothing is known of its safety.
Set supported(Kind kind);

inline constexpr auto kRuleKeys =
    std::to_array<std::string_view>({"action", "opcode", "linked-after", "flags", "min-length", "max-length", "fd",
                                     "path", "outside", "address", "port"});
inline constexpr size_t kMaxOutsidePaths = 64;

struct Policy {
  std::array<Set, kKinds.size()> allowed;  // within what is supported
  bool has_list = false;
  bool has_setup_list = false;
  std::vector<capture::RequestRule> rules;
};

Result<Policy> read_policy(const std::string& path);

// "10.0.0.0/8", "::1". Nothing if it is neither an address nor a network.
std::optional<capture::Network> parse_network(std::string_view text);

// The keywords of a set. What has none is "number N".
std::vector<std::string> names_of(Kind kind, Set set);

// 0 if the event lacks that argument.
uint64_t number_of(const Event& event, Arg id);

// What an event asks for, of each kind.
using Demands = std::array<Set, kKinds.size()>;
Demands demands_of(const Event& event);

}  // namespace dio::guard
