#include "guard/usage.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>

#include "base/escape.h"
#include "guard/coverage.h"
#include "model/paths.h"

namespace dio::guard {
namespace {

using Paths = std::set<std::string, std::less<>>;

// Those that lie within no other.
std::vector<std::string> outermost(const Paths& paths) {
  std::vector<std::string> kept;
  for (const std::string& path : paths) {
    std::string_view above = path;
    while (above != "/" && !paths.contains(directory_of(above))) above = directory_of(above);
    if (above == "/") kept.push_back(path);
  }
  return kept;
}

std::string as_list(const std::vector<std::string>& names) {
  return names.empty() ? "[]" : fmt::format("[\"{}\"]", fmt::join(names, "\", \""));
}

}  // namespace

void Usage::add(const Event& event) {
  static const Set kOnFiles = hooked_opcodes({.path = "/"});
  const Demands demands = demands_of(event);
  for (const Kind kind : kKinds) used_[kind] |= demands[kind];
  if (event.ret != -EACCES) not_denied_ |= demands[kOpcode];
  if (event.failed()) return;
  if (event.call->name == "io_uring_setup") saw_setup_ = true;
  if (event.call->name.starts_with("mkdir") && event.file != nullptr) made_.emplace(event.file->path);
  if ((demands[kOpcode] & kOnFiles).none()) return;
  add_file(event.file);
  add_file(event.file2);
}

void Usage::add_file(const File* file) {
  if (file == nullptr || !file->path.starts_with('/')) return;
  std::string_view place = directory_of(file->path);
  const bool is_device = file->type == FileType::block || file->type == FileType::character;
  // A process's id and a terminal's number change from run to run.
  if (is_within(place, "/proc")) {
    place = "/proc";
  } else if (file->type == FileType::dir || place == "/" || (is_device && place != "/dev/pts")) {
    place = file->path;
  }
  if (!places_.contains(place)) places_.emplace(place);
}

void Usage::add(const Usage& other) {
  for (const Kind kind : kKinds) used_[kind] |= other.used_[kind];
  not_denied_ |= other.not_denied_;
  saw_setup_ = saw_setup_ || other.saw_setup_;
  places_.insert(other.places_.begin(), other.places_.end());
  made_.insert(other.made_.begin(), other.made_.end());
}

// A directory that the run made can have another name next time, so the one above it stands for it. So does the one
// above a name that would need an escape.
std::vector<std::string> Usage::directories() const {
  Paths paths;
  for (const std::string_view place : places_) {
    std::string_view chosen = place;
    for (std::string_view above = place; above != "/"; above = directory_of(above)) {
      if (made_.contains(above) || printable(above) != above || above.find('"') != std::string_view::npos)
        chosen = directory_of(above);
    }
    paths.emplace(chosen);
  }
  while (true) {
    const std::vector<std::string> kept = outermost(paths);
    if (kept.size() <= kMaxOutsidePaths) return kept;
    const auto depth = [](const std::string& path) { return std::ranges::count(path, '/'); };
    const auto deepest = depth(std::ranges::max(kept, {}, depth));
    paths.clear();
    for (const std::string& path : kept) paths.emplace(depth(path) == deepest ? directory_of(path) : path);
  }
}

std::string Usage::policy(bool limits_directories) const {
  std::string text;
  for (const Kind kind : kKinds) {
    text += fmt::format("allow{} = {}\n", keyword_list(kind).key_suffix,
                        as_list(names_of(kind, used_[kind] & supported(kind))));
  }
  if (places_.empty()) return text;
  text += limits_directories ? "\n" : "\n# Where the run's requests had their files. This rule needs BPF LSM.\n";
  return text + fmt::format("{0}[[rule]]\n{0}outside = {1}\n{0}action = \"deny\"\n", limits_directories ? "" : "# ",
                            as_list(directories()));
}

std::vector<std::string> Usage::warnings() const {
  std::vector<std::string> warnings;
  if (!saw_setup_) {
    warnings.emplace_back(used_[kOpcode].none()
                              ? "the trace has no io_uring request, so this policy allows none"
                              : "the trace does not show a ring being set up, so its flags are missing");
  }
  for (const Kind kind : kKinds) {
    const std::vector<std::string> names = names_of(kind, used_[kind] & ~supported(kind));
    if (names.empty()) continue;
    warnings.push_back(fmt::format("the run used {}s that a list cannot allow, so they will be denied: {}",
                                   keyword_list(kind).noun, fmt::join(names, ", ")));
  }
  if (const Set refused = used_[kOpcode] & ~not_denied_; refused.any()) {
    warnings.push_back(fmt::format("these are allowed though they always failed with EACCES, as denied requests do: {}",
                                   fmt::join(names_of(kOpcode, refused), ", ")));
  }
  return warnings;
}

}  // namespace dio::guard
