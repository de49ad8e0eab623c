#include "cli/settings.h"

#include "base/units.h"

namespace dio::cli {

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

Error Settings::blame(std::string_view name, Error error) const {
  if (const auto found = values.find(name); found != values.end())
    error.context = found->second.origin + ": " + error.context;
  return error;
}

std::string Settings::trace_path() const { return operands.empty() ? std::string(kDefaultTracePath) : operands[0]; }

}  // namespace dio::cli
