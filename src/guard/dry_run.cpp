#include "guard/dry_run.h"

#include <fmt/format.h>
#include <linux/io_uring.h>

#include <algorithm>

#include "base/escape.h"
#include "base/units.h"
#include "guard/coverage.h"
#include "model/paths.h"
#include "model/uring_constants.h"

namespace dio::guard {
namespace {

using capture::RequestRule;

std::string_view address_of(const Event& event) {
  const Argument* address = event.find(Arg::address);
  return address != nullptr ? address->text : "";
}

// Its files, and the Unix socket that it names. Each is absolute or empty.
std::array<std::string_view, 3> paths_of(const Event& event) {
  return {event.file != nullptr ? event.file->path : "", event.file2 != nullptr ? event.file2->path : "",
          address_of(event).starts_with('/') ? address_of(event) : ""};
}

std::string_view subject_of(const Event& event) {
  return address_of(event).empty() ? paths_of(event)[0] : address_of(event);
}

bool meets_address(const RequestRule& rule, const Event& event) {
  const std::string_view text = address_of(event);  // "10.0.0.1:80" or "[::1]:80"
  const size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return false;
  std::string_view host = text.starts_with('[') ? text.substr(1, colon - 2) : text.substr(0, colon);
  if (event.call->name != "bind" && (host == "0.0.0.0" || host == "::")) host = host == "::" ? "::1" : "127.0.0.1";
  auto given = parse_network(host);
  if (!given || (rule.port != 0 && parse_integer<uint16_t>(text.substr(colon + 1)) != rule.port)) return false;
  if (!rule.network) return true;
  std::ranges::transform(given->address, rule.network->mask, given->address.begin(), std::bit_and{});
  return given->address == rule.network->address;
}

// The file or address by which it matches, which may be empty. The opcode is the caller's to check.
std::optional<std::string_view> match(const RequestRule& rule, const Event& event, const Set& linked_after) {
  const uint64_t length = event.size * (event.call->name == "provide_buffers" ? number_of(event, Arg::count) : 1);
  if ((rule.linked_after.any() && (rule.linked_after & linked_after).none()) ||
      (number_of(event, Arg::request_flags) & rule.flags) != rule.flags || length < rule.min_length ||
      length > rule.max_length || (rule.fd && (!event.has(Event::kHasFd) || event.fd != *rule.fd)) ||
      (rule.invalid_fd && (event.file != nullptr || event.ret != -EBADF)) ||
      (rule.has_address() && !meets_address(rule, event))) {
    return std::nullopt;
  }
  if (rule.path.empty() && rule.outside.empty()) return subject_of(event);
  for (const std::string_view path : paths_of(event)) {
    const auto holds = [&](const std::string& tree) { return is_within(path, tree); };
    if (!path.empty() && (rule.outside.empty() ? holds(rule.path) : std::ranges::none_of(rule.outside, holds)))
      return path;
  }
  return std::nullopt;
}

}  // namespace

DryRun::DryRun(Policy policy) : policy_(std::move(policy)) {
  const auto allows_all = [&](Kind kind) { return policy_.allowed[kind] == supported(kind); };
  if (!policy_.has_setup_list && allows_all(kOpcode) && allows_all(kRequestFlag)) policy_.allowed[kSetupFlag].set();
  for (const RequestRule& rule : policy_.rules) {
    const Set named = rule.opcodes.any() ? rule.opcodes : Set().set();
    opcodes_.push_back(rule.needs_security_hooks() ? hooked_opcodes(rule) : named);
  }
}

void DryRun::add(const Event& event) {
  const Demands demands = demands_of(event);
  if (event.has(Event::kMoreCompletions) || demands == Demands()) return;
  ++judged_;
  Set linked_after;
  if (demands[kOpcode].any()) {
    const bool links = (number_of(event, Arg::request_flags) & (IOSQE_IO_LINK | IOSQE_IO_HARDLINK)) != 0;
    linked_after = std::exchange(last_links_[number_of(event, Arg::ring)], links ? demands[kOpcode] : Set());
  }
  for (const Kind kind : kKinds) {
    const Set refused = demands[kind] & ~policy_.allowed[kind];
    if (refused.none()) continue;
    return note(event, RuleAction::deny, fmt::format("{} {}", keyword_list(kind).noun, names_of(kind, refused)[0]),
                subject_of(event));
  }
  for (const RuleAction action : {RuleAction::kill, RuleAction::deny, RuleAction::log}) {
    for (size_t index = 0; index < policy_.rules.size(); ++index) {
      if (policy_.rules[index].action != action || (opcodes_[index] & demands[kOpcode]).none()) continue;
      if (const auto subject = match(policy_.rules[index], event, linked_after))
        return note(event, action, fmt::format("rule {}", index + 1), *subject);
    }
  }
}

void DryRun::note(const Event& event, RuleAction action, std::string reason, std::string_view example) {
  if (action != RuleAction::log) ++stopped_;
  Tally& tally = tallies_[{action, std::move(reason), event.call->name}];
  if (tally.count++ == 0) tally.example = printable(example);
}

std::string DryRun::report() const {
  std::string text;
  for (const auto& [key, tally] : tallies_) {
    const auto& [action, reason, call] = key;
    text += fmt::format("{:<4} {:>9}  {}, by {}{}{}\n", kRuleActions.at(static_cast<size_t>(action)).name, tally.count,
                        call, reason, tally.example.empty() ? "" : ", first on ", tally.example);
  }
  return text + fmt::format("The policy would have stopped {} of {}.\n", stopped_, format_count(judged_, "operation"));
}

}  // namespace dio::guard
