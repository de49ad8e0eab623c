// What a command that starts a traced program does first.
#pragma once

#include "cli/command.h"

namespace dio::cli {

// A closed standard stream would give its number to a file of the tracer's, and messages would land in that. The
// program still finds it closed.
void occupy_closed_streams();

// Keeps from the program the variables that hold the backend's credentials, and descriptors as in --es-key /dev/fd/3.
void withhold_credentials(const Settings& settings);

}  // namespace dio::cli
