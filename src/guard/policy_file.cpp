// Reads a policy from its TOML file.
#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "base/toml_file.h"
#include "guard/coverage.h"
#include "model/paths.h"
#include "model/uring_constants.h"

namespace dio::guard {
namespace {

using capture::RequestRule;

class Reader {
 public:
  explicit Reader(const std::string& path) : path_(path) {}

  Result<Policy> policy(const toml::table& table) const {
    std::vector<std::string> keys{"rule"};
    for (const Kind kind : kKinds) keys.insert(keys.end(), {key_of("allow", kind), key_of("deny", kind)});
    DIO_TRY(check_keys(table, std::vector<std::string_view>(keys.begin(), keys.end()), "a policy"));
    Policy policy;
    for (const Kind kind : kKinds) {
      DIO_ASSIGN(policy.allowed[kind], allowed(table, kind));
      if (!table.contains(key_of("allow", kind)) && !table.contains(key_of("deny", kind))) continue;
      policy.has_list = true;
      if (kind == kSetupFlag) policy.has_setup_list = true;
    }
    if (const toml::node* list = table.get("rule")) {
      DIO_ASSIGN(policy.rules, rules(*list));
    }
    return policy;
  }

 private:
  static std::string key_of(std::string_view verb, Kind kind) {
    return fmt::format("{}{}", verb, keyword_list(kind).key_suffix);
  }

  Error error_at(const toml::node& node, std::string_view what, std::string hint) const {
    return {.context = fmt::format("{}: {}", line_of(path_, node.source()), what), .hint = std::move(hint)};
  }

  Result<> check_keys(const toml::table& table, std::span<const std::string_view> known, std::string_view owner) const {
    for (const auto& [key, node] : table) {
      if (std::ranges::count(known, key.str()) != 0) continue;
      const bool is_misplaced =
          known.data() == kRuleKeys.data() && (key.str().starts_with("allow") || key.str().starts_with("deny"));
      return error_at(
          node, fmt::format("{} has no key '{}'", owner, printable(key)),
          is_misplaced ? "move it above the first [[rule]]" : fmt::format("did you mean '{}'?", nearest(key, known)));
    }
    return {};
  }

  Result<size_t> bit(const toml::node& node, Kind kind) const {
    const KeywordList& known = keyword_list(kind);
    if (!node.is_string()) {
      return error_at(node, fmt::format("this is not the name of any {}", known.noun),
                      fmt::format(R"(write names in quotes, as in ["{}"])", known.keywords[0].name));
    }
    const std::string& given = node.as_string()->get();
    const std::string lower = to_lower(given);
    std::vector<std::string_view> names;
    for (const Keyword& keyword : known.keywords) {
      if (lower == keyword.name || given == keyword.kernel_name) return keyword.bit;
      names.insert(names.end(), {keyword.name, keyword.kernel_name});
    }
    return error_at(node, fmt::format("there is no {} '{}'", known.noun, printable(given)),
                    fmt::format("did you mean '{}'?", nearest(given, names)));
  }

  // One name, or a list of them.
  Result<Set> bits(const toml::node& node, Kind kind, const Set& possible = Set().set()) const {
    Set set;
    for (const toml::node* item : items_of(node)) {
      DIO_ASSIGN(const size_t found, bit(*item, kind));
      if (!possible[found]) {
        return error_at(*item, fmt::format("a list cannot allow '{}'", item->as_string()->get()),
                        "remove it, and it gives EINVAL; a program may have it only with no list of opcodes or flags");
      }
      set.set(found);
    }
    return set;
  }

  Result<Set> allowed(const toml::table& table, Kind kind) const {
    const toml::node* allow = table.get(key_of("allow", kind));
    const toml::node* deny = table.get(key_of("deny", kind));
    if (allow != nullptr && deny != nullptr) {
      return error_at(*deny,
                      fmt::format("{} and {} cannot be used together", key_of("allow", kind), key_of("deny", kind)),
                      "keep one: an allowlist denies everything that it does not list");
    }
    if (allow != nullptr) return bits(*allow, kind, supported(kind));
    if (deny == nullptr) return supported(kind);
    DIO_ASSIGN(const Set denied, bits(*deny, kind));
    return supported(kind) & ~denied;
  }

  // An empty list would read as "none" and match all.
  Result<Set> condition(const toml::node* node, Kind kind) const {
    if (node == nullptr) return Set();
    DIO_ASSIGN(const Set set, bits(*node, kind));
    if (set.none()) return error_at(*node, "this list is empty", "name at least one, or remove the key");
    return set;
  }

  Result<uint64_t> length(const toml::node* node, uint64_t otherwise) const {
    if (node == nullptr) return otherwise;
    if (const auto* bytes = node->as_integer(); bytes != nullptr && bytes->get() >= 0)
      return static_cast<uint64_t>(bytes->get());
    if (const auto* text = node->as_string()) {
      if (auto size = parse_size(text->get())) return size;
    }
    return error_at(*node, "this is not a length", R"(give a number of bytes, or a size such as "16MiB")");
  }

  Result<> read_file_conditions(const toml::table& table, RequestRule& rule) const {
    if (const toml::node* fd = table.get("fd")) {
      rule.invalid_fd = fd->value_exact<std::string>() == "invalid";
      if (fd->is_integer()) rule.fd = fd->value<int32_t>();
      if (!rule.invalid_fd && !rule.fd)
        return error_at(*fd, "this is not a descriptor", R"(give its number, or "invalid" for any that is not open)");
    }
    if (const toml::node* path = table.get("path")) {
      DIO_ASSIGN(rule.path, absolute_path(*path));
    }
    const toml::node* outside = table.get("outside");
    if (outside == nullptr) return {};
    if (!rule.path.empty()) return error_at(*outside, "path and outside cannot be used together", "keep one");
    for (const toml::node* item : items_of(*outside)) {
      DIO_ASSIGN(rule.outside.emplace_back(), absolute_path(*item));
    }
    if (!rule.outside.empty() && rule.outside.size() <= kMaxOutsidePaths) return {};
    return error_at(*outside, fmt::format("outside takes from 1 to {} paths", kMaxOutsidePaths),
                    "name the directories that hold the files to allow");
  }

  Result<std::string> absolute_path(const toml::node& node) const {
    const std::string text = node.value_exact<std::string>().value_or("");
    if (!text.starts_with('/') || text.size() > kMaxPathLength || text.find('\0') != std::string::npos)
      return error_at(node, "this is not an absolute path", R"(give a file or directory, as in "/etc")");
    std::string path;
    join_path(path, "/", text);
    return path;
  }

  Result<> read_address_conditions(const toml::table& table, RequestRule& rule) const {
    if (const toml::node* address = table.get("address")) {
      rule.network = parse_network(address->value_or(std::string()));
      if (!rule.network) {
        return error_at(*address, "this is not an IP address or network",
                        R"(give one such as "10.0.0.0/8" or "::1"; the port has a key of its own)");
      }
    }
    if (const toml::node* port = table.get("port")) {
      rule.port = port->is_integer() ? port->value<uint16_t>().value_or(0) : 0;
      if (rule.port == 0) return error_at(*port, "this is not a port", "give a number from 1 to 65535");
    }
    return {};
  }

  Result<RequestRule> rule(const toml::table& table) const {
    DIO_TRY(check_keys(table, kRuleKeys, "a rule"));
    const toml::node* action = table.get("action");
    const auto verb = std::ranges::find(kRuleActions, to_lower(table["action"].value_or("")), &Constant::name);
    if (verb == kRuleActions.end()) {
      return error_at(action != nullptr ? *action : table, "a rule needs an action",
                      R"(write action = "deny", "kill" or "log")");
    }
    RequestRule rule{.action = static_cast<RuleAction>(verb->value)};
    DIO_ASSIGN(rule.opcodes, condition(table.get("opcode"), kOpcode));
    DIO_ASSIGN(rule.linked_after, condition(table.get("linked-after"), kOpcode));
    DIO_ASSIGN(const Set flags, condition(table.get("flags"), kRequestFlag));
    rule.flags = static_cast<uint8_t>(flags.to_ulong());
    DIO_ASSIGN(rule.min_length, length(table.get("min-length"), 0));
    DIO_ASSIGN(rule.max_length, length(table.get("max-length"), UINT64_MAX));
    if (rule.min_length > rule.max_length)
      return error_at(table, "this rule can never match", "make min-length at most max-length");
    DIO_TRY(read_file_conditions(table, rule));
    DIO_TRY(read_address_conditions(table, rule));
    if (const auto gap = rule.needs_security_hooks() ? gap_in_hooks(rule) : std::nullopt)
      return error_at(table, "this rule cannot be enforced: " + gap->context, gap->hint);
    return rule;
  }

  Result<std::vector<RequestRule>> rules(const toml::node& list) const {
    if (!list.is_array_of_tables())
      return error_at(list, "this is not a list of rules", "begin each rule with [[rule]]");
    std::vector<RequestRule> found;
    for (const toml::node& item : *list.as_array()) {
      if (found.size() == capture::kMaxRequestRules) {
        return error_at(item, fmt::format("a policy has at most {} rules", capture::kMaxRequestRules),
                        "give one rule several opcodes");
      }
      DIO_ASSIGN(found.emplace_back(), rule(*item.as_table()));
    }
    return found;
  }

  const std::string& path_;
};

}  // namespace

Result<Policy> read_policy(const std::string& path) {
  const TomlHints hints{
      .unreadable = "name a TOML file, such as one that 'dio-trace policy' printed",
      .repeated_key = "give it once, with all its names in one list; each rule begins with [[rule]]",
      .bad_syntax = R"(write key = value, with names in straight quotes, as in deny = ["unlinkat", "splice"])"};
  DIO_ASSIGN(const toml::table table, read_toml_file(path, hints));
  // More likely the output of a command that failed than a wish to allow everything.
  if (table.empty()) {
    return Error{.context = printable(path) + " has no list and no rule",
                 .hint = "add one, or write deny = [] to allow every opcode"};
  }
  return Reader(path).policy(table);
}

}  // namespace dio::guard
