// Host names to addresses, without holding up the loop.
#pragma once

#include <sys/socket.h>

#include <future>
#include <optional>
#include <vector>

#include "bulk/http/endpoint.h"

namespace dio::bulk {

struct Address {
  sockaddr_storage storage{};
  socklen_t size = 0;
};
using Addresses = std::vector<Address>;

class Resolver {
 public:
  // No addresses if the name is unknown.
  // Nothing while the lookup runs: ask again. A name, unlike a number, takes a short-lived thread, as in libcurl.
  std::optional<Addresses> resolve(const Endpoint& node);

 private:
  const Endpoint* node_ = nullptr;
  std::future<Addresses> lookup_;
};

}  // namespace dio::bulk
