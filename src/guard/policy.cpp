#include "guard/policy.h"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cctype>

#include "base/text.h"
#include "base/units.h"
#include "model/calls.h"
#include "model/uring_constants.h"

namespace dio::guard {
namespace {

// The rest would tie a ring to the tracer, if that makes it. An SQPOLL thread runs requests with its maker's
// credentials, memory and descriptors; NO_MMAP, ATTACH_WQ and REGISTERED_FD_ONLY mean the maker's addresses and
// descriptors; SINGLE_ISSUER and DEFER_TASKRUN bind a ring to the task that enables it. R_DISABLED is left out because
// the kernel lets every register operation through until a ring is enabled.
constexpr auto kSafeSetupFlags =
    std::to_array<std::string_view>({"iopoll", "cqsize", "clamp", "submit_all", "coop_taskrun", "taskrun_flag",
                                     "sqe128", "cqe32", "no_sqarray", "hybrid_iopoll", "cqe_mixed", "sqe_mixed"});

std::vector<Keyword> opcode_keywords() {
  std::vector<Keyword> keywords;
  for (const CallSpec& call : calls()) {
    if (call.source != Source::io_uring || call.opcode < 0) continue;
    std::string upper(call.name);
    for (char& letter : upper) letter = static_cast<char>(std::toupper(letter));
    keywords.push_back({std::string(call.name), "IORING_OP_" + upper, static_cast<size_t>(call.opcode)});
  }
  return keywords;
}

std::vector<Keyword> keywords_of(Constants constants, std::string_view prefix, bool are_flags) {
  std::vector<Keyword> keywords;
  for (const Constant& constant : constants) {
    keywords.push_back({to_lower(constant.name.substr(prefix.size())), std::string(constant.name),
                        are_flags ? static_cast<size_t>(std::countr_zero(constant.value)) : constant.value});
  }
  return keywords;
}

}  // namespace

const KeywordList& keyword_list(Kind kind) {
  static const std::array<KeywordList, kKinds.size()> kLists = {{
      {"opcode", "", opcode_keywords()},
      {"request flag", "-flags", keywords_of(kRequestFlags, "IOSQE_", true)},
      {"register operation", "-register", keywords_of(kRegisterOperations, "IORING_", false)},
      {"setup flag", "-setup", keywords_of(kSetupFlags, "IORING_SETUP_", true)},
  }};
  return kLists[kind];
}

Set supported(Kind kind) {
  Set set;
  for (const Keyword& keyword : keyword_list(kind).keywords)
    set[keyword.bit] = kind != kSetupFlag || std::ranges::count(kSafeSetupFlags, keyword.name) != 0;
  return set;
}

std::vector<std::string> names_of(Kind kind, Set set) {
  std::vector<std::string> names;
  for (const Keyword& keyword : keyword_list(kind).keywords) {
    if (set[keyword.bit]) names.push_back(keyword.name);
    set.reset(keyword.bit);
  }
  for (size_t bit = 0; bit < set.size(); ++bit) {
    if (set[bit]) names.push_back(fmt::format("number {}", bit));
  }
  return names;
}

uint64_t number_of(const Event& event, Arg id) {
  const Argument* argument = event.find(id);
  return argument != nullptr ? argument->number : 0;
}

Demands demands_of(const Event& event) {
  Demands demands;
  if (event.call->source == Source::io_uring) {
    const int known = spec_of(*event.call).opcode;
    if (known < 0 && event.call->name != "unknown") return demands;
    demands[kOpcode].set(
        static_cast<uint8_t>(known >= 0 ? static_cast<uint64_t>(known) : number_of(event, Arg::opcode)));
    demands[kRequestFlag] = number_of(event, Arg::request_flags);
  } else if (event.call->name == "io_uring_register") {
    const uint64_t operation = number_of(event, Arg::register_operation);
    if (operation < Set().size()) demands[kRegisterOperation].set(operation);
  } else if (event.call->name == "io_uring_setup" && event.ret >= 0) {
    demands[kSetupFlag] = number_of(event, Arg::setup_flags);
  }
  return demands;
}

std::optional<capture::Network> parse_network(std::string_view text) {
  const size_t slash = text.find('/');
  const std::string host(text.substr(0, slash));
  const bool is_v4 = host.find(':') == std::string::npos;
  const unsigned width = is_v4 ? 32 : 128;
  const auto prefix = slash == std::string_view::npos ? width : parse_integer<unsigned>(text.substr(slash + 1));
  capture::Network network;
  if (!prefix || *prefix > width || host.find('\0') != std::string::npos ||
      inet_pton(AF_INET6, (is_v4 ? "::ffff:" + host : host).c_str(), network.address.data()) != 1) {
    return std::nullopt;
  }
  for (unsigned bit = 0; bit < 128 - width + *prefix; ++bit) network.mask[bit / 8] |= 0x80 >> bit % 8;
  std::ranges::transform(network.address, network.mask, network.address.begin(), std::bit_and{});
  return network;
}

}  // namespace dio::guard
