// Serves /metrics over HTTP, on threads of its own.
#pragma once

#include <memory>

#include "record/metrics.h"
#include "record/plan.h"

namespace dio::record {

// "9464", ":9464", "0.0.0.0:9464", "[::1]:9464". Without a host it is loopback.
std::optional<ListenAddress> parse_listen_address(std::string_view text);

class MetricsServer {
 public:
  // `metrics` must outlive it.
  static Result<std::unique_ptr<MetricsServer>> start(const ListenAddress& address, const Metrics& metrics);
  ~MetricsServer();

  const std::string& url() const { return url_; }

 private:
  struct State;
  MetricsServer();

  std::unique_ptr<State> state_;
  std::string url_;
};

}  // namespace dio::record
