// The options that name a backend and say how to reach it.
#pragma once

#include "cli/command.h"
#include "dio/bulk.h"

namespace dio::cli {

OptionGroup backend_options();
Result<bulk::Options> read_backend(const Settings& settings);

}  // namespace dio::cli
