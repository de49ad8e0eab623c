// One node's URL, taken apart.
#pragma once

#include <string>
#include <string_view>

#include "dio/result.h"

namespace dio::bulk {

struct Endpoint {
  bool tls = false;
  std::string host;  // an IPv6 address has no brackets
  std::string port;
  std::string authority;  // as in a Host header
  std::string prefix;     // no slash at its end
  std::string user;
  std::string password;

  std::string url() const { return (tls ? "https://" : "http://") + authority + prefix; }  // without the login
};

// Errors never quote the URL, since a malformed one may hold a password anywhere.
Result<Endpoint> parse_endpoint(std::string_view url);

// `path` with its query sorted and fully percent-encoded. SigV4 signs that form, and libcurl 7 signs what it is given.
std::string canonical_target(std::string_view path);

}  // namespace dio::bulk
