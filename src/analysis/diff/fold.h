// Gives the same name to files whose names differ from run to run. docs/diff.md lists the rules.
#pragma once

#include <string>
#include <string_view>

namespace dio {

// The path with "*" for each part that looks random or counted: /tmp/tmp.AbC123xyz/000123.sst is /tmp/tmp.*/*.sst.
std::string fold_path(std::string_view path);

}  // namespace dio
