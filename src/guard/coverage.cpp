#include "guard/coverage.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace dio::guard {
namespace {

using capture::RequestRule;

enum Sight : uint8_t { kPath = 1, kLength = 2, kAddress = 4, kOnlyByPath = 8 };

struct Row {
  std::string_view opcodes;
  unsigned sight;
};

constexpr auto kRows = std::to_array<Row>({
    {"read readv read_fixed readv_fixed read_multishot write writev write_fixed writev_fixed fallocate",
     kPath | kLength},
    {"splice", kPath | kLength | kOnlyByPath},  // between two pipes it meets no hook
    {"openat openat2 statx renameat unlinkat mkdirat symlinkat linkat ftruncate uring_cmd uring_cmd128", kPath},
    {"getxattr fgetxattr setxattr fsetxattr", kPath},
    {"connect bind", kPath | kAddress},
    {"send sendmsg send_zc sendmsg_zc", kLength | kAddress},
    {"recv recvmsg", kLength},
    {"socket listen accept shutdown", 0},
});

unsigned asked_by(const RequestRule& rule) {
  return (!rule.path.empty() || !rule.outside.empty() ? kPath : 0) |
         (rule.min_length != 0 || rule.max_length != UINT64_MAX ? kLength : 0) | (rule.has_address() ? kAddress : 0);
}

bool asks_how_it_was_submitted(const RequestRule& rule) {
  return rule.linked_after.any() || rule.flags != 0 || rule.fd || rule.invalid_fd;
}

// Empty if the hooks see all of `asked`.
std::string why_unseen(std::string_view opcode, unsigned asked) {
  const auto row = std::ranges::find_if(
      kRows, [&](const Row& each) { return std::ranges::count(split(each.opcodes, ' '), opcode); });
  if (row == kRows.end()) return fmt::format("the kernel has no security hook for '{}'", opcode);
  if ((row->sight & kOnlyByPath) != 0 && (asked & kPath) == 0)
    return fmt::format("the kernel has no security hook for '{}' unless it has a path", opcode);
  const unsigned missing = asked & ~row->sight;
  if (missing == 0) return "";
  const char* other = (missing & kLength) != 0 ? "length" : "address";
  return fmt::format("the kernel's security hooks see no {} of '{}'", (missing & kPath) != 0 ? "path" : other, opcode);
}

}  // namespace

Set hooked_opcodes(const RequestRule& rule) {
  Set hooked;
  if (asks_how_it_was_submitted(rule)) return hooked;
  for (const Keyword& opcode : keyword_list(kOpcode).keywords)
    hooked[opcode.bit] =
        (rule.opcodes.none() || rule.opcodes[opcode.bit]) && why_unseen(opcode.name, asked_by(rule)).empty();
  return hooked;
}

std::optional<Error> gap_in_hooks(const RequestRule& rule) {
  if (asks_how_it_was_submitted(rule)) {
    return Error{.context = "the kernel's security hooks do not see flags, fd or linked-after",
                 .hint = "remove that key, or use deny-flags, or a rule that only logs or kills"};
  }
  for (const std::string& opcode : names_of(kOpcode, rule.opcodes)) {
    if (std::string reason = why_unseen(opcode, asked_by(rule)); !reason.empty())
      return Error{.context = std::move(reason),
                   .hint = "take it out of the rule; the list 'deny' refuses a whole opcode"};
  }
  if (hooked_opcodes(rule).none())
    return Error{.context = "no request has all that this rule asks about", .hint = "make it two rules"};
  if (rule.opcodes.none() && (asked_by(rule) & (kPath | kAddress)) == 0) {
    return Error{.context = "the kernel has no security hook for some opcodes, and this rule stands for all",
                 .hint = R"(name them, as in opcode = ["write", "writev", "write_fixed"])"};
  }
  return std::nullopt;
}

}  // namespace dio::guard
