// The web app as one page that needs no other file. The build makes it from web/.
#pragma once

#include <string_view>

namespace dio::viewer {

std::string_view page();

}  // namespace dio::viewer
