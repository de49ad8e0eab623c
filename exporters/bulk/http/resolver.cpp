#include "bulk/http/resolver.h"

#include <netdb.h>

#include <cstring>

namespace dio::bulk {
namespace {

Addresses look_up(const std::string& host, const std::string& port, int flags) {
  const addrinfo hints{.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), port.c_str(), &hints, &found) != 0) return {};
  Addresses addresses;
  for (const addrinfo* next = found; next != nullptr; next = next->ai_next) {
    Address& address = addresses.emplace_back();
    address.size = next->ai_addrlen;
    std::memcpy(&address.storage, next->ai_addr, next->ai_addrlen);
  }
  freeaddrinfo(found);
  return addresses;
}

}  // namespace

std::optional<Addresses> Resolver::resolve(const Endpoint& node) {
  if (auto numeric = look_up(node.host, node.port, AI_NUMERICHOST); !numeric.empty()) return numeric;
  if (lookup_.valid()) {
    if (lookup_.wait_for(std::chrono::seconds(0)) == std::future_status::timeout) return std::nullopt;
    auto found = lookup_.get();
    if (node_ == &node) return found;
  }
  node_ = &node;
  // Deferred is the fallback when no thread can be made.
  lookup_ = std::async(std::launch::async | std::launch::deferred, look_up, node.host, node.port, 0);
  return std::nullopt;
}

}  // namespace dio::bulk
