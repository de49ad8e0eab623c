#include "viewer/access.h"

#include <unistd.h>

#include <cerrno>

#include "base/errors.h"
#include "base/text.h"
#include "base/units.h"

namespace dio::viewer {

Result<std::string> make_token() {
  std::string bytes(16, '\0');
  if (getentropy(bytes.data(), bytes.size()) != 0) return os_error(errno, "cannot make a random token");
  return to_hex(bytes);
}

bool is_token(std::string_view given, std::string_view token) {
  if (given.size() != token.size()) return false;
  volatile int difference = 0;  // so that the compiler cannot stop at the first
  for (size_t i = 0; i < token.size(); ++i) difference = difference | (given[i] ^ token[i]);
  return difference == 0;
}

bool is_loopback_host(std::string_view host) {
  const size_t colon = host.rfind(':');
  if (colon != std::string_view::npos && parse_integer<uint16_t>(host.substr(colon + 1))) host = host.substr(0, colon);
  return host == "127.0.0.1" || host == "[::1]" || to_lower(host) == "localhost";
}

}  // namespace dio::viewer
