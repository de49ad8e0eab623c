#include "cli/command.h"

namespace dio::cli {

std::string_view version() { return DIO_VERSION; }

}  // namespace dio::cli
