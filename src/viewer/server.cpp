#include "viewer/server.h"

#include <fmt/core.h>
#include <httplib.h>
#include <unistd.h>

#include "base/errors.h"
#include "base/text.h"
#include "base/units.h"
#include "viewer/page.h"
#include "viewer/routes.h"

namespace dio::viewer {
namespace {

using httplib::Request;
using httplib::Response;
using Outcome = httplib::Server::HandlerResponse;

constexpr const char* kLoopback = "127.0.0.1";
// A thread serves one connection. Browsers open some ahead of need, and others wait for a report.
constexpr size_t kThreads = 32;
// A client that is cut off while it sends may never read the refusal, so a body is read and dropped up to this size.
constexpr size_t kMaxDrainedBytes = 16 * kMiB;

void send(Response& response, const Reply& reply) {
  response.status = reply.status;
  response.set_content(reply.json, "application/json");
}

Reply too_large() {
  return refuse(413, {.context = "the query is too large", .hint = "send at most " + format_size(kMaxQueryBytes)});
}

// Takes the same time wherever they differ.
bool is_token(std::string_view given, std::string_view token) {
  if (given.size() != token.size()) return false;
  volatile int difference = 0;  // so that the compiler cannot stop at the first
  for (size_t i = 0; i < token.size(); ++i) difference = difference | (given[i] ^ token[i]);
  return difference == 0;
}

// Any port passes, since a tunnel may change it.
bool is_loopback_host(std::string_view host) {
  const size_t colon = host.rfind(':');
  if (colon != std::string_view::npos && parse_integer<uint16_t>(host.substr(colon + 1))) host = host.substr(0, colon);
  return host == "127.0.0.1" || host == "[::1]" || to_lower(host) == "localhost";
}

// Loopback keeps other machines out, the token other users, and the Host and Origin headers the web sites that the user
// has open.
std::optional<Reply> refuse_stranger(const Request& request, const std::string& token) {
  const std::string host = request.get_header_value("Host");
  if (request.get_header_value_count("Host") != 1 || !is_loopback_host(host)) {
    return refuse(403, {.context = "the request is for a foreign host", .hint = "ask for 127.0.0.1 or localhost"});
  }
  if (request.has_header("Origin") && request.get_header_value("Origin") != "http://" + host) {
    return refuse(403, {.context = "the request comes from a foreign origin", .hint = "use the viewer's own page"});
  }
  if (is_token(request.get_header_value("Authorization"), "Bearer " + token)) return std::nullopt;
  if (is_token(request.get_param_value("token"), token)) return std::nullopt;
  return refuse(401, {.context = "the token is missing or wrong",
                      .hint = "open the whole address that dio-trace view printed; each run has a new one"});
}

// Before any of it is read.
std::optional<Reply> refuse_body(const Request& request) {
  if (request.has_header("Content-Encoding") || request.is_multipart_form_data()) {
    return refuse(415, {.context = "the query is compressed or in parts", .hint = "send plain JSON"});
  }
  if (request.get_header_value("Transfer-Encoding") == "chunked") return std::nullopt;
  const auto length = parse_integer<uint64_t>(request.get_header_value("Content-Length"));
  if (!length) return refuse(411, {.context = "the query has no length", .hint = "send JSON with a Content-Length"});
  return *length > kMaxDrainedBytes ? std::optional(too_large()) : std::nullopt;
}

// Nothing for a query whose body is to be read.
std::optional<Reply> answer_head(Routes& routes, const Request& request) {
  const Routes::Route* route = Routes::find(request.path);
  if (route == nullptr && request.path != "/") {
    return refuse(404, {.context = "there is no such route", .hint = "docs/viewer.md lists the routes"});
  }
  const std::string method = route != nullptr && route->is_query ? "POST" : "GET";
  if (route == nullptr || request.method != method) {
    return refuse(405, {.context = request.path + " does not take that method", .hint = "use " + method});
  }
  return route->is_query ? refuse_body(request) : routes.ask(*route, request.get_param_value("trace"));
}

Outcome on_head(Routes& routes, const std::string& token, const Request& request, Response& response) {
  // httplib has no switch for either. Its compression takes far longer than loopback does, and no answer has parts.
  auto& own = const_cast<Request&>(request);
  own.headers.erase("Accept-Encoding");
  own.ranges.clear();

  if (const auto refusal = refuse_stranger(request, token)) {
    send(response, *refusal);
  } else if (request.path == "/" && request.method == "GET") {
    response.status = 200;
    response.set_content(page().data(), page().size(), "text/html; charset=utf-8");
  } else if (const auto reply = answer_head(routes, request)) {
    send(response, *reply);
  } else {
    return Outcome::Unhandled;
  }
  return Outcome::Handled;
}

Reply answer_query(Routes& routes, const Request& request, const httplib::ContentReader& read) {
  std::string body;
  size_t size = 0;
  const bool whole = read([&](const char* bytes, size_t count) {
    size += count;
    if (size <= kMaxQueryBytes) body.append(bytes, count);
    return size <= kMaxDrainedBytes;
  });
  if (size > kMaxQueryBytes) return too_large();
  if (!whole) return refuse(400, {.context = "the query broke off", .hint = "send it again"});
  return routes.ask(*Routes::find(request.path), body);
}

// For what httplib itself refuses.
Outcome explain(const Request& /*request*/, Response& response) {
  if (!response.body.empty()) return Outcome::Unhandled;
  const bool too_long = response.status == 414;
  send(response, refuse(response.status, {.context = too_long ? "the address is too long" : "the request is malformed",
                                          .hint = "send HTTP/1.1 with lines of at most 8 KiB"}));
  return Outcome::Handled;
}

void configure(httplib::Server& server) {
  server.new_task_queue = [] { return new httplib::ThreadPool(kThreads); };
  // The default, SO_REUSEPORT, would share a port that is in use.
  server.set_socket_options([](int socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
  });
  server.set_tcp_nodelay(true);
  // The unread body of a refused request must not pass for the next request.
  server.set_keep_alive_max_count(1);
  server.set_post_routing_handler([](const Request& /*request*/, Response& response) {
    response.set_header("Cache-Control", "no-store");
    response.set_header("X-Content-Type-Options", "nosniff");
    response.set_header("Content-Security-Policy", "frame-ancestors 'none'");
    response.set_header("Cross-Origin-Resource-Policy", "same-origin");
    response.set_header("Referrer-Policy", "no-referrer");
    if (response.status == 401) response.set_header("WWW-Authenticate", "Bearer");
  });
  server.set_error_handler(httplib::Server::HandlerWithResponse(explain));
  server.set_exception_handler([](const Request& /*request*/, Response& response, const std::exception_ptr&) {
    send(response, refuse(500, {.context = "the viewer ran out of memory or threads",
                                .hint = "ask for less, or check the limits that ulimit -a shows"}));
  });
}

// httplib's backlog is 5, and a connection past it waits a second for its retry.
class Server : public httplib::Server {
 public:
  void widen_backlog() { ::listen(svr_sock_, SOMAXCONN); }
};

}  // namespace

Result<std::string> make_token() {
  std::string bytes(16, '\0');
  if (getentropy(bytes.data(), bytes.size()) != 0) return os_error(errno, "cannot make a random token");
  return to_hex(bytes);
}

Result<> serve(TraceProvider& provider, uint16_t port,
               const std::function<Result<>(const std::string& address)>& on_listening) {
  DIO_ASSIGN(const std::string token, make_token());
  Routes routes(provider);
  Server server;
  configure(server);
  server.set_pre_routing_handler(
      [&](const Request& request, Response& response) { return on_head(routes, token, request, response); });
  server.Post("/api/[a-z]+", [&](const Request& request, Response& response, const httplib::ContentReader& read) {
    send(response, answer_query(routes, request, read));
  });

  const int bound = port == 0 ? server.bind_to_any_port(kLoopback) : server.bind_to_port(kLoopback, port) ? port : -1;
  if (bound < 0) {
    const int problem = errno;
    return os_error(problem, fmt::format("cannot listen on {}:{}", kLoopback, port),
                    "give another --port, or none for any free one");
  }
  server.widen_backlog();
  DIO_TRY(on_listening(fmt::format("http://{}:{}/?token={}", kLoopback, bound, token)));
  server.listen_after_bind();
  return os_error(errno, "cannot accept connections");
}

}  // namespace dio::viewer
