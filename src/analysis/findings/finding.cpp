#include "analysis/findings/finding.h"

#include <fnmatch.h>

#include <array>
#include <tuple>

#include "analysis/findings/detector.h"
#include "base/errors.h"
#include "base/escape.h"
#include "base/text.h"

namespace dio {
namespace {

constexpr std::array<std::string_view, 3> kSeverities = {"info", "warning", "error"};

}  // namespace

std::string_view name_of(Severity severity) { return kSeverities[static_cast<size_t>(severity)]; }

std::optional<Severity> parse_severity(std::string_view name) {
  for (size_t index = 0; index < kSeverities.size(); ++index) {
    if (kSeverities[index] == name) return static_cast<Severity>(index);
  }
  return std::nullopt;
}

bool is_worse(const Finding& one, const Finding& other) {
  const auto harm = [](const Finding& each) {
    return std::tuple(each.severity, each.severity != Severity::info ? each.bytes_at_risk : 0, each.time_ns,
                      each.bytes_at_risk);
  };
  return std::tuple(harm(one), other.id, std::string_view(other.path)) >
         std::tuple(harm(other), one.id, std::string_view(one.path));
}

Result<Acceptance> Acceptance::parse(std::string_view text) {
  const size_t colon = std::min(text.find(':'), text.size());
  Acceptance acceptance{std::string(trim(text.substr(0, colon)))};
  if (std::ranges::find(detectors(), acceptance.id, &DetectorSpec::id) == detectors().end()) {
    std::vector<std::string_view> ids(detectors().size());
    std::ranges::transform(detectors(), ids.begin(), &DetectorSpec::id);
    return Error{.context = fmt::format("there is no finding '{}'", printable(acceptance.id)),
                 .hint = fmt::format("did you mean '{}'? Write ID, or ID:PATH", nearest(acceptance.id, ids))};
  }
  if (colon == text.size()) return acceptance;
  const std::string_view path = trim(text.substr(colon + 1));
  if (path.starts_with('/')) {
    join_path(acceptance.path, "/", path);
  } else if (path.starts_with('*')) {
    acceptance.path = path;
  } else {
    return Error{.context = fmt::format("'{}' is not an absolute path", printable(path)),
                 .hint = fmt::format("write {0}:/the/whole/path, or {0}:*/{1}", acceptance.id, printable(path))};
  }
  return acceptance;
}

bool Acceptance::covers(const Finding& finding) const {
  return id == finding.id &&
         (path.empty() || is_within(finding.path, path) || fnmatch(path.c_str(), finding.path.c_str(), 0) == 0);
}

Result<uint64_t> Threshold::parse(std::string_view text) const {
  if (unit == Unit::size) return parse_size(text);
  if (unit == Unit::duration) {
    DIO_ASSIGN(const int64_t ns, parse_duration(text));
    return static_cast<uint64_t>(ns);
  }
  const bool percent = unit == Unit::percent;
  const auto number = parse_integer<uint32_t>(percent && text.ends_with('%') ? text.substr(0, text.size() - 1) : text);
  if (number && (!percent || *number <= 100)) return uint64_t{*number};
  return Error{.context = fmt::format("'{}' is not a {}", printable(text), percent ? "share" : "count"),
               .hint = fmt::format("give a whole {}, such as {}", percent ? "percentage" : "number", default_value)};
}

}  // namespace dio
