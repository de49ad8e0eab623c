#include "model/filter.h"

#include <fmt/format.h>

#include <algorithm>
#include <regex>

#include "base/errors.h"
#include "base/escape.h"
#include "base/text.h"
#include "model/containers.h"
#include "model/names.h"
#include "model/paths.h"
#include "model/sample_fields.h"

namespace dio {
namespace {

struct Group {
  std::string_view name;
  bool (*holds)(const CallSpec&);
};

constexpr auto kGroups = std::to_array<Group>({
    {"%storage", [](const CallSpec& call) { return (call.classes & kStorage) != 0; }},
    {"%file", [](const CallSpec& call) { return (call.classes & kFile) != 0; }},
    {"%desc", [](const CallSpec& call) { return (call.classes & kDesc) != 0; }},
    {"%network", [](const CallSpec& call) { return (call.classes & kNetwork) != 0; }},
    {"%data", [](const CallSpec& call) { return call.category == Category::data; }},
    {"%metadata", [](const CallSpec& call) { return call.category == Category::metadata; }},
    {"%xattr", [](const CallSpec& call) { return call.category == Category::xattr; }},
    {"%directory", [](const CallSpec& call) { return call.category == Category::directory; }},
    {"%process", [](const CallSpec& call) { return call.category == Category::process; }},
    {"%io_uring", [](const CallSpec& call) { return call.source == Source::io_uring || call.has(kOnRing); }},
    {"%aio", [](const CallSpec& call) { return call.source == Source::aio || call.has(kSubmits) || call.has(kReaps); }},
    {"%sync", [](const CallSpec& call) { return call.has(kSyncs); }},
    {"all", [](const CallSpec&) { return true; }},
    {"none", [](const CallSpec&) { return false; }},
});

// Other words for calls, as strace and the C library have them. Each also stands for the calls of its own name.
constexpr auto kAliases = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"execve", "exec"},
    {"execveat", "exec"},
    {"clone", "fork"},
    {"clone3", "fork"},
    {"vfork", "fork"},
    {"exit_group", "exit"},
    {"pread", "pread64"},
    {"pwrite", "pwrite64"},
    {"fadvise", "fadvise64"},
    {"posix_fadvise", "fadvise64,fadvise"},
    {"fdsync", "fdatasync"},
    {"fdatasync", "fdsync"},
    {"fstatat", "newfstatat"},
    {"send", "sendto"},
    {"recv", "recvfrom"},
    {"file", "%file"},
    {"desc", "%desc"},
    {"network", "%network"},
    {"process", "%process"},
    {"%net", "%network"},
    {"memory", "mmap,msync,madvise,io_destroy,io_uring_register"},
    {"%memory", "mmap,msync,madvise,io_destroy,io_uring_register"},
    {"%stat", "stat"},
    {"%lstat", "lstat"},
    {"%fstat", "fstat,newfstatat,statx"},
    {"%%stat", "stat,lstat,fstat,newfstatat,statx"},
    {"%statfs", "statfs"},
    {"%fstatfs", "fstatfs"},
    {"%%statfs", "statfs,fstatfs"},
});

Error unknown_call(std::string_view word) {
  std::vector<std::string_view> known;
  for (const CallSpec& call : calls()) known.push_back(call.name);
  for (const Group& group : kGroups) known.push_back(group.name);
  return {.context = fmt::format("'{}' is not a call or class that dio-trace knows", printable(word)),
          .hint = fmt::format("did you mean '{}'? 'dio-trace calls' lists them all", nearest(word, known))};
}

// These two return whether the name is known.
bool apply_call_or_class(std::string_view name, bool wanted, CallSet& set) {
  const auto* group = std::ranges::find(kGroups, name, &Group::name);
  bool known = group != kGroups.end();
  if (name == "all") set.assign(call_id_limit(), wanted);  // with the calls of newer releases
  for (const CallSpec& call : calls()) {
    if (group != kGroups.end() ? !group->holds(call) : call.name != name) continue;
    set[call.id] = wanted;
    known = true;
  }
  return known;
}

bool apply_name(std::string_view name, bool wanted, CallSet& set) {
  const bool known = apply_call_or_class(name, wanted, set);
  const auto* alias = std::ranges::find_if(kAliases, [&](const auto& each) { return each.first == name; });
  if (alias == kAliases.end()) return known;
  for (const std::string_view other : split(alias->second, ',')) apply_call_or_class(other, wanted, set);
  return true;
}

// The pattern can come from a trace file's header, so it is bounded, and matched without backtracking.
Result<bool> apply_pattern(std::string_view pattern, bool wanted, CallSet& set) {
  constexpr size_t kMaxPatternLength = 256;
  const Error refusal{.context = fmt::format("cannot read the pattern '/{}'", printable(pattern)),
                      .hint =
                          "write a POSIX extended regular expression of at most 256 bytes and without { }, "
                          "as in -e '/^open'"};
  if (pattern.size() > kMaxPatternLength || pattern.find('{') != std::string_view::npos) return refusal;
  try {
    const std::regex regex(std::string(pattern), std::regex::extended | std::regex_constants::__polynomial);
    const auto matches = [&](std::string_view name) { return std::regex_search(std::string(name), regex); };
    bool known = false;
    for (const CallSpec& call : calls()) {
      // A process event also goes by the names of its system calls.
      const auto names_it = [&](const auto& alias) { return alias.second == call.name && matches(alias.first); };
      if (!matches(call.name) && !(call.source == Source::process && std::ranges::any_of(kAliases, names_it))) continue;
      set[call.id] = wanted;
      known = true;
    }
    return known;
  } catch (const std::regex_error&) {
    return refusal;
  }
}

Result<> apply_word(std::string_view word, bool wanted, CallSet& set) {
  const bool may_be_unknown = word.starts_with('?');  // as in strace
  if (may_be_unknown) word.remove_prefix(1);
  if (!word.starts_with('/')) return apply_name(word, wanted, set) || may_be_unknown ? Result<>() : unknown_call(word);
  DIO_ASSIGN(const bool known, apply_pattern(word.substr(1), wanted, set));
  if (known || may_be_unknown) return {};
  return Error{.context = fmt::format("no call matches '{}'", printable(word)),
               .hint = "'dio-trace calls' lists them all"};
}

bool in_any(std::string_view path, const std::vector<std::string>& trees) {
  return std::ranges::any_of(trees, [&](const std::string& tree) { return is_within(path, tree); });
}

bool climbs(std::string_view path) { return path.find("/../") != std::string_view::npos || path.ends_with("/.."); }

// A file is known by its own path, and also by the text that a call was given, unless that climbs with "..". Its
// path on the host can only include it: runtimes keep volumes in trees such as /var/lib, which people exclude as noise.
bool has_wanted_path(const Filter& filter, const Thread& thread, const File* file, const Argument* given) {
  if (file == nullptr) return false;
  if (file->path_truncated) return true;
  const std::string_view path = file->label.starts_with('/') ? file->label : file->path;
  std::string text;
  if (given != nullptr && given->text.starts_with('/') && !climbs(given->text)) join_path(text, "/", given->text);
  const auto either_in = [&](const std::vector<std::string>& trees) {
    return (!path.empty() && in_any(path, trees)) || (!text.empty() && in_any(text, trees));
  };
  const auto is_wanted_on_host = [&] {
    const std::string on_host = thread.volumes.empty() ? "" : path_on_host(thread.volumes, path);
    return !on_host.empty() && in_any(on_host, filter.paths);
  };
  return (filter.paths.empty() || either_in(filter.paths) || is_wanted_on_host()) && !either_in(filter.excluded_paths);
}

bool is_wanted_task(const Filter& filter, const Thread& thread) {
  const auto is_its_name = [&](std::string_view name) {
    constexpr size_t kMaxNameLength = 15;  // the kernel cuts a task's name to this
    name = name.substr(0, kMaxNameLength);
    return name == thread.process_name || name == thread.name;
  };
  return (filter.pids.empty() || std::ranges::find(filter.pids, thread.pid) != filter.pids.end()) &&
         (filter.tids.empty() || std::ranges::find(filter.tids, thread.tid) != filter.tids.end()) &&
         (filter.names.empty() || std::ranges::any_of(filter.names, is_its_name));
}

}  // namespace

CallSet calls_in(Class wanted) {
  CallSet set;
  for (const CallSpec& call : calls()) set.push_back((call.classes & wanted) != 0);
  set.resize(call_id_limit(), wanted == kStorage);
  return set;
}

std::vector<std::string_view> classes_of(const CallSpec& call) {
  std::vector<std::string_view> names;
  for (const Group& group : kGroups) {
    if (group.name.starts_with('%') && group.holds(call)) names.push_back(group.name);
  }
  return names;
}

Result<CallSet> parse_call_set(std::span<const std::string> expressions, const CallSet& start) {
  CallSet set;
  for (std::string_view expression : expressions) {
    if (expression.starts_with("trace=") || expression.starts_with("t="))
      expression.remove_prefix(expression.find('=') + 1);
    if (expression.empty() || expression.find('=') != std::string_view::npos) {
      return Error{.context = fmt::format("cannot read -e '{}'", printable(expression)),
                   .hint = expression == "status=failed"
                               ? "-Z keeps the calls that failed"
                               : "name calls and classes, as in -e 'trace=openat,%data,!read'"};
    }
    // As in strace, a '!' at the very start covers the whole list.
    const bool all_negated = expression.starts_with('!');
    for (std::string_view word : split(expression, ',')) {
      word = trim(word);
      const bool negated = all_negated || word.starts_with('!');
      if (word.starts_with('!')) word.remove_prefix(1);
      if (set.empty()) set = negated ? start : CallSet(call_id_limit(), false);
      DIO_TRY(apply_word(word, !negated, set));
    }
  }
  return set.empty() ? start : set;
}

Result<uint16_t> parse_file_types(std::span<const std::string> lists) {
  uint16_t types = 0;
  for (const std::string& list : lists) {
    for (const std::string_view word : split(list, ',')) {
      const auto type = parse_file_type(trim(word));
      if (!type) {
        return Error{.context = fmt::format("'{}' is not a file type", printable(word)),
                     .hint = fmt::format("choose from {}", fmt::join(file_type_names(), ", "))};
      }
      types |= 1U << static_cast<unsigned>(*type);
    }
  }
  return types;
}

bool Filter::matches_time_and_task(const Event& event) const {
  if ((from_ns && event.time_ns < *from_ns) || (to_ns && event.time_ns >= *to_ns)) return false;
  return is_wanted_task(*this, *event.thread);
}

bool Filter::matches(const Sample& sample) const {
  if ((from_ns && sample.end_ns() <= *from_ns) || (to_ns && sample.time_ns >= *to_ns)) return false;
  return sample.kind != Sample::Kind::thread || is_wanted_task(*this, thread_of(sample));
}

bool Filter::matches(const Event& event) const {
  if (!calls.empty() && !calls[event.call->id]) return false;
  if ((failed_only && !event.failed()) || event.duration_ns < min_latency_ns) return false;
  if (!matches_time_and_task(event)) return false;
  const auto has_wanted_type = [&](const File* file) {
    return file != nullptr && (file_types >> static_cast<unsigned>(file->type) & 1) != 0;
  };
  if (file_types != 0 && !has_wanted_type(event.file) && !has_wanted_type(event.file2)) return false;
  if ((paths.empty() && excluded_paths.empty()) || event.has(Event::kPathUnresolved)) return true;
  if (event.file == nullptr && event.file2 == nullptr) return paths.empty();
  return has_wanted_path(*this, *event.thread, event.file, event.find(Arg::path)) ||
         has_wanted_path(*this, *event.thread, event.file2, event.find(Arg::path2));
}

}  // namespace dio
