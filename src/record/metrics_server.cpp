#include "record/metrics_server.h"

#include <fmt/core.h>
#include <httplib.h>

#include <future>

#include "base/errors.h"
#include "base/escape.h"
#include "base/text.h"

namespace dio::record {
namespace {

using httplib::Request;
using httplib::Response;

constexpr size_t kThreads = 4;

void answer(const Metrics& metrics, const Request& request, Response& response) {
  // httplib has no switch for either. It would choose Brotli at its slowest.
  auto& own = const_cast<Request&>(request);
  own.headers.erase("Accept-Encoding");
  own.ranges.clear();
  const bool is_scrape = request.path == "/metrics" && (request.method == "GET" || request.method == "HEAD");
  response.status = is_scrape ? 200 : 404;
  response.set_header("X-Content-Type-Options", "nosniff");
  response.set_content(is_scrape ? metrics.text() : "dio-trace serves only GET /metrics\n",
                       "text/plain; version=0.0.4; charset=utf-8");
}

}  // namespace

std::optional<ListenAddress> parse_listen_address(std::string_view text) {
  text = trim(text);
  const size_t colon = text.rfind(':');
  const auto port = parse_integer<uint16_t>(text.substr(colon + 1));
  std::string_view host = colon == std::string_view::npos ? "" : text.substr(0, colon);
  if (host.size() > 2 && host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
  } else if (host.find_first_of(":/[]*") != std::string_view::npos) {
    return std::nullopt;
  }
  if (!port) return std::nullopt;
  return host.empty() ? ListenAddress{.port = *port} : ListenAddress{to_lower(host), *port};
}

struct MetricsServer::State {
  httplib::Server server;
  std::future<bool> serving;
};

MetricsServer::MetricsServer() : state_(std::make_unique<State>()) {}

// A server that has not begun to listen ignores stop.
MetricsServer::~MetricsServer() {
  if (!state_->serving.valid()) return;
  const auto has_ended = [&] {
    return state_->serving.wait_for(std::chrono::milliseconds(1)) == std::future_status::ready;
  };
  while (!state_->server.is_running() && !has_ended()) {
  }
  state_->server.stop();
}

Result<std::unique_ptr<MetricsServer>> MetricsServer::start(const ListenAddress& address, const Metrics& metrics) {
  std::unique_ptr<MetricsServer> self(new MetricsServer);
  httplib::Server& server = self->state_->server;
  server.new_task_queue = [] { return new httplib::ThreadPool(kThreads); };
  // The default, SO_REUSEPORT, would share a port that is in use.
  server.set_socket_options([](int socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
  });
  server.set_keep_alive_max_count(1);
  server.set_pre_routing_handler([&metrics](const Request& request, Response& response) {
    answer(metrics, request, response);
    return httplib::Server::HandlerResponse::Handled;
  });
  const std::string host =
      printable(address.host.find(':') != std::string::npos ? '[' + address.host + ']' : address.host);
  errno = EADDRNOTAVAIL;  // for a name that does not resolve
  int port = address.port;
  if (port == 0) {
    port = server.bind_to_any_port(address.host);
  } else if (!server.bind_to_port(address.host, port)) {
    port = -1;
  }
  if (port < 0) {
    const int problem = errno;
    return os_error(problem, fmt::format("cannot listen on {}:{}", host, address.port),
                    "give --metrics a free port, and an address of this machine or none");
  }
  self->url_ = fmt::format("http://{}:{}/metrics", host, port);
  self->state_->serving = std::async(std::launch::async, [&server] { return server.listen_after_bind(); });
  return self;
}

}  // namespace dio::record
