// From words back to the model's enums, and the names of errors.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "dio/event.h"
#include "dio/trace.h"

namespace dio {

std::optional<Source> parse_source(std::string_view name);
std::optional<FileType> parse_file_type(std::string_view name);
std::span<const std::string_view> file_type_names();

// "ENOENT" for the result -2. A code without a name comes out as "E1234".
std::string error_name(int64_t ret);

}  // namespace dio
