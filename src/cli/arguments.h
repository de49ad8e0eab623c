// Reads a command line by a command's table of options.
#pragma once

#include "cli/command.h"

namespace dio::cli {

// `words` follow the command's name. Every command also takes --help.
Result<Settings> parse_arguments(const Command& command, std::span<char*> words);

std::vector<Option> options_of(const Command& command);

}  // namespace dio::cli
