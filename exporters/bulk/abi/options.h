// The C API's options, as the rest of the library wants them.
#pragma once

#include "dio/bulk.h"

namespace dio::bulk {

dio_bulk_options default_options();
Result<Options> read_options(const dio_bulk_options* theirs);

}  // namespace dio::bulk
