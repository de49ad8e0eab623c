#include "cli/options/arguments.h"

#include <fmt/core.h>
#include <getopt.h>

#include <algorithm>
#include <array>

#include "base/escape.h"
#include "base/text.h"
#include "cli/options/filters.h"

namespace dio::cli {
namespace {

// getopt returns this plus an option's index for its long form.
constexpr int kFirstLong = 256;

// What to use instead of the options that users bring from strace.
struct Equivalent {
  std::string_view options;  // without their dashes
  std::string_view advice;
};

constexpr auto kStraceEquivalents = std::to_array<Equivalent>({
    {"c C w S summary summary-only summary-wall-clock summary-sort-by",
     "'dio-trace summary' counts and times the calls of a recorded trace, as strace -c does"},
    {"s string-limit",
     "paths are printed whole; 'dio-trace record --content BYTES' keeps the data of reads and writes"},
    {"T t y syscall-times absolute-timestamps decode-fds",
     "'dio-trace show' prints each call with its time, its duration and its files"},
    {"r relative-timestamps", "'dio-trace query' has each call's time since the start, in the column seconds"},
    {"v x no-abbrev strings-in-hex", "'dio-trace show --format json' prints every field in full"},
    {"z successful-only", "'dio-trace query' selects the calls that succeeded with WHERE error IS NULL"},
    {"f follow-forks", "a trace always has the threads and children of what was recorded"},
    {"E env", "set the variable with env, as in 'dio-trace record -- env NAME=VALUE COMMAND'"},
    {"k stack-trace stack-traces", "stacks are recorded by default, and 'dio-trace show -k' prints them"},
    {"attach", "-p selects a process"},
    {"trace-path", "-P selects a file or a directory"},
});

std::string see_help(const Command& command) {
  return fmt::format("'dio-trace {} --help' lists the options", command.name);
}

std::string spelling(const Option& option, bool is_long) {
  return is_long ? fmt::format("--{}", option.name) : std::string{'-', option.letter};
}

// What the user may have meant, or nothing.
std::string suggest(const Command& command, std::span<const Option> options, std::string_view word) {
  const bool is_long = word.starts_with("--");
  for (const auto& [names, advice] : kStraceEquivalents) {
    if (std::ranges::count(split(names, ' '), word.substr(is_long ? 2 : 1)) != 0) return fmt::format("{}; ", advice);
  }
  const auto is_among = [&](std::span<const Option> some, std::string_view text) {
    return std::ranges::any_of(some, [&](const Option& each) { return spelling(each, is_long) == text; });
  };
  if (command.name == "view" && is_among(reading_filter_options().options, word))
    return "filter in the browser: click a value there, or drag over a chart; ";
  if ((word == "--name" || word == "--process" || word == "--thread") && is_among(options, "--comm"))
    return "--comm selects by name, and --pid and --tid by id; ";
  std::vector<std::string> owners;
  for (const Command& other : commands()) {
    if (is_among(options_of(other), word)) owners.emplace_back(other.name);
  }
  if (!owners.empty()) return fmt::format("it is an option of {}; ", join(owners, ", "));
  if (!is_long) return {};
  std::vector<std::string_view> names(options.size());
  std::ranges::transform(options, names.begin(), &Option::name);
  return fmt::format("did you mean --{}? ", nearest(word.substr(2), names));
}

Error unknown_option(const Command& command, std::span<const Option> options, std::string_view word) {
  word = word.substr(0, word.find('='));  // the value could be a secret
  return {.context = fmt::format("{} has no option {}", command.name, printable(word)),
          .hint = suggest(command, options, word) + see_help(command)};
}

struct GetoptTables {
  std::string letters;
  std::vector<std::string> negations;
  std::vector<option> longs;
};

GetoptTables make_tables(const Command& command, std::span<const Option> options) {
  GetoptTables tables{.letters = command.runs_a_command ? "+:" : "-:"};
  for (const Option& each : options) {
    if (each.letter != 0) (tables.letters += each.letter) += each.value.empty() ? "" : ":";
    const int code = kFirstLong + static_cast<int>(tables.longs.size());
    tables.longs.push_back({each.name.data(), each.value.empty() ? no_argument : required_argument, nullptr, code});
  }
  // Each option has a second long form, which undoes it.
  for (const Option& each : options) tables.negations.push_back(fmt::format("no-{}", each.name));
  for (const std::string& name : tables.negations)
    tables.longs.push_back({name.c_str(), no_argument, nullptr, kFirstLong + static_cast<int>(tables.longs.size())});
  tables.longs.push_back({});
  return tables;
}

}  // namespace

std::vector<OptionGroup> with_strace_options(std::vector<OptionGroup> own) {
  own.push_back({"As in strace",
                 {{"absolute-timestamps", 't', "", "print each call's time of day (always on)"},
                  {"syscall-times", 'T', "", "print each call's duration (always on)"},
                  {"decode-fds", 'y', "", "print the file behind each descriptor (always on)"}}});
  return own;
}

OptionGroup common_options() {
  return {"Every command",
          {{"config", 0, "FILE", "read settings from this TOML file, whose keys are the long options"},
           {"help", 'h', "", "show this help"}}};
}

std::vector<Option> options_of(const Command& command) {
  std::vector<Option> options;
  for (const OptionGroup& group : command.groups)
    options.insert(options.end(), group.options.begin(), group.options.end());
  const OptionGroup common = common_options();
  options.insert(options.end(), common.options.begin(), common.options.end());
  return options;
}

Result<Settings> parse_arguments(const Command& command, std::span<char*> words) {
  const std::vector<Option> options = options_of(command);
  const GetoptTables tables = make_tables(command, options);
  std::vector<char*> argv{nullptr};
  argv.insert(argv.end(), words.begin(), words.end());
  const auto find = [&](int code) -> const Option* {
    if (code >= kFirstLong) return &options[static_cast<size_t>(code - kFirstLong) % options.size()];
    const auto found = std::ranges::find(options, code, &Option::letter);
    return code == 0 || found == options.end() ? nullptr : &*found;
  };

  Settings settings;
  for (optind = 0;;) {
    const auto position = static_cast<size_t>(std::max(optind, 1));
    const int code =
        getopt_long(static_cast<int>(argv.size()), argv.data(), tables.letters.c_str(), tables.longs.data(), nullptr);
    if (code == -1) break;
    if (code == 1) {
      settings.operands.emplace_back(optarg);
      continue;
    }
    const std::string_view word = argv[position];
    const bool is_long = word.starts_with("--");
    const int meant = code == ':' || code == '?' ? optopt : code;
    const Option* option = find(meant);
    const bool undoes = meant >= kFirstLong + static_cast<int>(options.size());
    const std::string long_form = option == nullptr ? "" : fmt::format("--{}{}", undoes ? "no-" : "", option->name);
    // getopt takes abbreviations, which a later option could make ambiguous and so break a script.
    if (option == nullptr || (is_long && word.substr(0, word.find('=')) != long_form)) {
      return unknown_option(command, options,
                            is_long ? std::string(word) : std::string{'-', static_cast<char>(optopt)});
    }
    const std::string origin = is_long ? long_form : fmt::format("-{}", option->letter);
    if (code == ':')
      return Error{.context = fmt::format("{} needs a value: {}", origin, option->value), .hint = see_help(command)};
    if (code == '?') return Error{.context = origin + " takes no value", .hint = see_help(command)};
    Settings::Value& value = settings.values[std::string(option->name)];
    if (!option->repeats || undoes) value.words.clear();
    if (!undoes) value.words.emplace_back(option->value.empty() ? "true" : optarg);
    value.origin = origin;
    value.typed = true;
  }
  settings.operands.insert(settings.operands.end(), argv.begin() + optind, argv.end());
  if (settings.operands.size() > command.max_operands) {
    return Error{.context = fmt::format("{} does not expect '{}'", command.name,
                                        printable(settings.operands[command.max_operands])),
                 .hint = fmt::format("usage: dio-trace {} [options] {}", command.name, command.operands)};
  }
  return settings;
}

std::string describe_options(const Settings& settings, const OptionGroup& group) {
  std::string words;
  for (const Option& option : group.options) {
    for (const std::string& value : settings.list(option.name)) {
      if (option.value.empty() && value != "true") continue;
      if (!words.empty()) words += ' ';
      words += spelling(option, option.letter == 0);
      if (!option.value.empty()) words += ' ' + shell_word(value);
    }
  }
  return words;
}

}  // namespace dio::cli
