// Who may ask the viewer. Loopback keeps other machines out, the token other users, and the Host and Origin headers
// the web sites that the user has open.
#pragma once

#include <string>
#include <string_view>

#include "dio/result.h"

namespace dio::viewer {

// 128 random bits, in hexadecimal.
Result<std::string> make_token();
// Takes the same time wherever they differ.
bool is_token(std::string_view given, std::string_view token);

// Any port passes, since a tunnel may change it.
bool is_loopback_host(std::string_view host);

}  // namespace dio::viewer
