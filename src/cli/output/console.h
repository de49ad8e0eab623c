// The program's output: results on standard output, and its own words on standard error.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "dio/result.h"
#include "dio/trace.h"

namespace dio::cli {

// From now on `say` masks the secrets in these words, which are read as a command line, wherever a message repeats
// them.
void hide_secrets_of(const std::vector<std::string>& words);
// Overwrites the secrets in this process's own arguments, which every user can read.
void erase_secrets(std::span<char*> arguments);

// Any thread may call these three. Each first clears the live line.
void say(std::string_view line);  // as "dio-trace: LINE"
void say(const Error& error);
void say_raw(std::string_view text);
// For a library's callback.
inline void say_notice(const Error& notice) { say(notice); }

// A line on the screen's last row, if standard error is a terminal with this process in the foreground. It has to be
// cleared before the process stops or ends.
void set_live_line(std::string_view text);
void clear_live_line();
// For a command that does not catch signals: one that ends the process clears the line first.
void clear_live_line_when_killed();

// A reader that has gone, as `head` does, ends the process quietly through SIGPIPE.
Result<> print(std::string_view text);

// The columns of the terminal that standard output is, and SIZE_MAX for a pipe or a file.
size_t output_width();

// Warns of what is missing from a trace, for commands whose output does not show that.
void warn_of_gaps(const TraceHealth& health);

}  // namespace dio::cli
