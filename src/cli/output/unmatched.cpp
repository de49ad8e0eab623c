#include "cli/output/unmatched.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/clock.h"
#include "base/escape.h"
#include "cli/options/arguments.h"
#include "cli/options/filters.h"
#include "cli/options/source.h"
#include "cli/output/console.h"
#include "model/paths.h"

namespace dio::cli {
namespace {

constexpr std::string_view kWildcards = "*?[";

bool exists(const std::string& path) {
  std::error_code unknown;
  return std::filesystem::exists(path, unknown);
}

bool is_glob(const std::string& path) { return path.find_first_of(kWildcards) != std::string::npos && !exists(path); }

std::string path_hint(const std::string& path, bool in_container) {
  if (is_glob(path)) {
    const std::string_view directory = directory_of(std::string_view(path).substr(0, path.find_first_of(kWildcards)));
    return fmt::format("paths do not support wildcards; give each file, or a directory such as {}",
                       shell_word(directory.empty() ? "." : directory));
  }
  if (in_container) return "give the path as the container sees it, or the host's side of one of its volumes";
  std::error_code unknown;
  if (!path.starts_with('/')) {
    return fmt::format("a relative path starts from the current directory, so this one is {}",
                       printable(std::filesystem::absolute(path, unknown).lexically_normal().string()));
  }
  return "give the path as the program sees it, which in a container or a chroot is not the host's";
}

std::string calls_hint(const CallSet& chosen, bool default_calls) {
  const auto is_chosen = [&](const CallSpec& call) { return !chosen.empty() && chosen[call.id]; };
  const auto all_chosen = [&](auto holds) {
    return std::ranges::all_of(calls(), [&](const CallSpec& call) { return !is_chosen(call) || holds(call); });
  };
  if (all_chosen([](const CallSpec&) { return false; })) return "it excludes every call";
  if (all_chosen([](const CallSpec& call) { return call.source == Source::io_uring || call.source == Source::aio; }))
    return "only io_uring and AIO requests are traced under that name";
  if (default_calls && all_chosen([](const CallSpec& call) { return call.category == Category::network; }))
    return "socket calls are recorded only on request, as with -e %storage,%network";
  return "programs often use a related call, such as openat for open, or statx for stat; try a pattern or a class, "
         "as in -e /open or -e %file";
}

// One filter of the command line, or one value of it.
struct Part {
  std::string option;
  Settings settings;
  Filter filter;

  // `default_calls` says that the trace was recorded without a filter.
  std::string hint(bool in_container, bool default_calls = false) const {
    if (option == "path") return path_hint(settings.text(option), in_container);
    if (option == "trace") return calls_hint(filter.calls, default_calls);
    if (option == "type") return "a call that only names a path, such as stat, has no type";
    if (option == "pid") return "'dio-trace summary' lists the processes; a thread's id goes with --tid";
    if (option == "tid") return "'dio-trace summary' lists the threads";
    if (option == "comm") return "give the whole name, as 'dio-trace summary' lists it, without a directory";
    if (option == "min-latency") return "no call took that long";
    return option == "failed-only" ? "no call failed" : "it excludes every call";
  }
};

// Each path, id and name is a part of its own, since one that matches must not hide another that does not.
std::vector<Part> parts_of(const Settings& settings, const OptionGroup& group) {
  std::vector<Part> parts;
  const auto add = [&](const std::string& option, std::vector<std::string> words) {
    Settings own;
    own.values[option].words = std::move(words);
    const auto filter = read_reading_filter(own, {});
    if (filter && !describe_filters(own).empty()) parts.push_back({option, std::move(own), *filter});
  };
  for (const Option& each : group.options) {
    const std::string option(each.name);
    if (option == "pid" || option == "tid") {
      const auto ids = read_ids(settings, option);
      for (const uint32_t id : ids ? *ids : std::vector<uint32_t>()) add(option, {std::to_string(id)});
    } else if (option == "path" || option == "comm") {
      for (const std::string& value : settings.list(option)) add(option, {value});
    } else if (option != "from" && option != "to" && settings.has(option)) {
      add(option, settings.list(option));
    }
  }
  return parts;
}

bool has_alternatives(const std::vector<Part>& parts) {
  return std::ranges::adjacent_find(parts, {}, &Part::option) != parts.end();
}

void warn_of_excluded_globs(const Settings& settings) {
  for (const std::string& path : settings.list("exclude-path")) {
    if (!is_glob(path)) continue;
    say(Error{.context = fmt::format("--exclude-path {} matches only a file with exactly that name", shell_word(path)),
              .hint = path_hint(path, false)});
  }
}

// What one look at a trace's events, within the filter's time range, has shown.
struct Survey {
  std::vector<Part> unmatched;
  bool any_in_range = false;
  bool any_selected = false;
  bool in_container = false;
};

Result<Survey> survey(EventSource& source, std::vector<Part> parts) {
  const Filter range{.from_ns = source.filter().from_ns, .to_ns = source.filter().to_ns};
  Survey found{std::move(parts)};
  const Result<> read = source.whole().each_in_time_order([&](const Event& event) {
    if (!range.matches(event)) return !range.to_ns || event.time_ns < *range.to_ns;
    found.any_in_range = true;
    found.any_selected = found.any_selected || source.selects(event);
    found.in_container = found.in_container || !event.thread->container_id.empty();
    std::erase_if(found.unmatched, [&](const Part& part) { return part.filter.matches(event); });
    return !found.any_selected || !found.unmatched.empty();
  });
  if (!read) return read.error();
  return found;
}

}  // namespace

void warn_of_unmatched(const Settings& settings, EventSource& source, bool matched) {
  const TraceInfo& info = source.info();
  if (!source.narrowed() || source.health().events == 0) return;
  warn_of_excluded_globs(settings);
  std::vector<Part> parts = parts_of(settings, reading_filter_options());
  if (matched && !has_alternatives(parts)) return;
  const auto found = survey(source, std::move(parts));
  if (!found) return;  // the command's own reading reports that

  const std::string none = settings.operands.size() > 1 ? "no event of " + printable(info.name) : "no event";
  if (!found->any_in_range) {
    return say(Error{
        .context = none + " is in the time range",
        .hint = fmt::format("the trace began at {}{}; a time without a zone is local", format_timestamp(info.start_ns),
                            info.end_ns != 0 ? " and ended at " + format_timestamp(info.end_ns) : "")});
  }
  const std::string_view when = source.filter().from_ns || source.filter().to_ns ? " in the time range" : "";
  const std::string recorded =
      info.filter.empty() ? "" : "the trace was recorded with " + printable(info.filter) + "; ";
  for (const Part& part : found->unmatched) {
    say(Error{.context = fmt::format("{}{} matches {}", none, when, describe_filters(part.settings)),
              .hint = recorded + part.hint(found->in_container, info.filter.empty())});
  }
  if (found->any_selected || !found->unmatched.empty()) return;
  say(Error{.context = fmt::format("{} matches {}", none, describe_filters(settings)),
            .hint = "each filter matches some events, but an event must pass them all; remove one"});
}

void warn_of_unmatched(const Settings& settings, const std::string& path) {
  if (describe_filters(settings).empty()) return;
  const auto source = open_file(settings, path);
  if (source && !(*source)->health().recording) warn_of_unmatched(settings, **source, false);
}

void warn_of_unrecorded(const Settings& settings, const std::string& path,
                        const capture::Recording::Progress& outcome) {
  // Looking for a path that never comes reads the whole trace, which must not hold up the end of a long recording.
  constexpr uint64_t kMaxSurveyed = 1'000'000;
  warn_of_excluded_globs(settings);
  std::vector<Part> parts = parts_of(settings, recording_filter_options());
  if (outcome.failure || outcome.lost.total() != 0) return;  // what is missing may have matched
  const uint64_t events = outcome.events;
  bool in_container = settings.has("container") || settings.has("pod");
  if (events != 0) {
    if (!has_alternatives(parts)) return;
    std::erase_if(parts, [&](const Part& part) {
      return part.option != "path" || (events > kMaxSurveyed && !is_glob(part.settings.text("path")));
    });
    if (events <= kMaxSurveyed) {
      const auto source = open_trace(path);
      const auto found = source ? survey(**source, std::move(parts)) : source.error();
      if (!found || (*source)->health().lost.total() != 0) return;
      parts = found->unmatched;
      in_container = found->in_container;
    }
    for (const Part& part : parts)
      say(Error{.context = "no call matched " + describe_filters(part.settings), .hint = part.hint(in_container)});
    return;
  }

  if (settings.text("trace") == "none") return;  // as for a guard alone
  if (parts.empty()) {
    if (!settings.has("comm")) return;
    return say(Error{.context = "no process of that name made a call",
                     .hint = "give --comm the whole name, as 'ps -e' shows it, without a directory"});
  }
  // The kernel does not say which filter dropped the calls, so this names the likeliest.
  const auto suspicion = [&](const Part& part) {
    if (part.option != "path") return part.option == "exclude-path" ? 0 : part.option == "trace" ? 2 : 3;
    return in_container || !exists(part.settings.text("path")) ? 4 : 1;
  };
  say(Error{.context = "no call matched " + describe_options(settings, recording_filter_options()),
            .hint = std::ranges::max_element(parts, {}, suspicion)->hint(in_container)});
}

}  // namespace dio::cli
