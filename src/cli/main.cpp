// Finds the command, reads its arguments, and runs it.
#include <fmt/core.h>

#include "base/escape.h"
#include "cli/options/arguments.h"
#include "cli/options/recording.h"
#include "cli/output/console.h"
#include "cli/output/help.h"
#include "unwind/unwinder.h"

namespace dio::cli {
namespace {

int answer(const std::string& text) {
  const auto printed = print(text);
  if (!printed) say(printed.error());
  return printed ? 0 : kFailed;
}

int run(const Command& command, std::span<char*> words) {
  auto settings = parse_arguments(command, words);
  if (settings && settings->is_on("help")) return answer(help_for(command));
  if (settings) settings = configure(command, *std::move(settings));
  if (!settings) {
    say(settings.error());
    return command.failure_status == kFailed ? kMisused : command.failure_status;
  }
  for (const auto& [name, value] : settings->values) {
    for (const std::string& word : value.words) hide_secrets_of({"--" + name, word});
  }
  erase_secrets(words);
  try {
    const auto status = command.run(*settings);
    if (status) return *status;
    say(status.error());
  } catch (const std::exception& problem) {  // no memory, or no more threads
    say(Error{.context = fmt::format("{} failed", command.name),
              .cause = problem.what(),
              .hint = "check the limits that ulimit -a shows"});
  }
  return command.failure_status;
}

int dispatch(std::span<char*> words) {
  if (words.empty()) {
    say_raw(general_help());
    return kMisused;
  }
  hide_secrets_of({words.begin(), words.end()});
  const std::string_view first = words[0];
  if (first == "--version" || first == "-V") return answer(fmt::format("dio-trace {}\n", version()));
  if (first == kUnwinderOption) unwind::run_unwinder();
  if (first == "--man") return answer(man_page());
  if (first == "--complete") return answer(complete(words.subspan(1)));
  const bool wants_help = first == "--help" || first == "-h" || first == "help";
  if (wants_help && words.size() == 1) return answer(general_help());
  const std::string_view name = wants_help ? words[1] : first;
  if (const Command* command = find_command(name))
    return wants_help ? answer(help_for(*command)) : run(*command, words.subspan(1));
  say(Error{.context = fmt::format("'{}' is not a command", printable(name)),
            .hint = fmt::format("did you mean '{}'? To trace a program: sudo dio-trace record -- PROGRAM",
                                nearest_command(name))});
  return kMisused;
}

}  // namespace
}  // namespace dio::cli

int main(int argc, char** argv) {
  return dio::cli::dispatch(std::span(argv, static_cast<size_t>(argc)).subspan(argc > 0 ? 1 : 0));
}
