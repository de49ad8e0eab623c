#include "cli/command.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/escape.h"
#include "base/text.h"
#include "base/units.h"

namespace dio::cli {

std::span<const Command> commands() {
  static const std::vector<Command> kCommands = {
      record_command(),     top_command(),    show_command(),  summary_command(), report_command(),
      explain_command(),    flame_command(),  diff_command(),  query_command(),   view_command(),
      export_command(),     list_command(),   fetch_command(), delete_command(),  setup_command(),
      dashboards_command(), policy_command(), calls_command(), check_command()};
  return kCommands;
}

const Command* find_command(std::string_view name) {
  const auto found = std::ranges::find(commands(), name, &Command::name);
  return found != commands().end() ? &*found : nullptr;
}

std::string_view nearest_command(std::string_view name) {
  std::vector<std::string_view> names(commands().size());
  std::ranges::transform(commands(), names.begin(), &Command::name);
  return nearest(name, names);
}

std::string_view version() { return DIO_VERSION; }

bool Settings::is_typed(std::string_view name) const {
  const auto found = values.find(name);
  return found != values.end() && found->second.typed;
}

std::string Settings::text(std::string_view name, std::string_view otherwise) const {
  const auto found = values.find(name);
  return std::string(found == values.end() || found->second.words.empty() ? otherwise : found->second.words.back());
}

std::vector<std::string> Settings::list(std::string_view name) const {
  const auto found = values.find(name);
  return found == values.end() ? std::vector<std::string>{} : found->second.words;
}

Result<uint64_t> Settings::size(std::string_view name) const { return blame(name, parse_size(text(name, "0"))); }
Result<int64_t> Settings::duration(std::string_view name) const { return blame(name, parse_duration(text(name, "0"))); }

Result<size_t> Settings::rows(std::string_view name, size_t otherwise, size_t max) const {
  const auto count = parse_integer<size_t>(text(name, std::to_string(otherwise)));
  if (count && *count != 0 && *count <= max) return *count;
  return invalid(name, "a number of rows", fmt::format("give one from 1 to {}", max));
}

Result<size_t> Settings::choice(std::string_view name, std::string_view noun,
                                const std::vector<std::string>& choices) const {
  const auto found = std::ranges::find(choices, text(name, choices[0]));
  if (found != choices.end()) return static_cast<size_t>(found - choices.begin());
  return invalid(name, noun, "choose " + join({choices.data(), choices.size() - 1}, ", ") + " or " + choices.back());
}

Error Settings::invalid(std::string_view name, std::string_view noun, std::string hint) const {
  return error(name, fmt::format("'{}' is not {}", printable(text(name)), noun), std::move(hint));
}

Error Settings::error(std::string_view name, std::string context, std::string hint) const {
  return blame(name, Error{.context = std::move(context), .hint = std::move(hint)});
}

Error Settings::blame(std::string_view name, Error error) const {
  if (const auto found = values.find(name); found != values.end())
    error.context = found->second.origin + ": " + error.context;
  return error;
}

std::string Settings::trace_path() const { return operands.empty() ? std::string(kDefaultTracePath) : operands[0]; }

}  // namespace dio::cli
