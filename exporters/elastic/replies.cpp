#include "elastic/replies.h"

#include <fmt/core.h>

#include <cerrno>
#include <thread>

#include "base/errors.h"

namespace dio::elastic {
namespace {

using simdjson::SUCCESS;
using simdjson::dom::element;

// A 404 from a proxy, or from a wrong prefix, must not pass for an empty backend.
bool says_absent(element reply) {
  std::string_view word;
  bool found = true;
  return (reply["error"]["type"].get(word) == SUCCESS && word == "index_not_found_exception") ||
         (reply["result"].get(word) == SUCCESS && word == "not_found") ||
         (reply["found"].get(found) == SUCCESS && !found);
}

}  // namespace

bool refused_with(const Result<bulk::Response>& response, std::string_view type) {
  return response && !response->ok() && response->body.find(type) != std::string::npos;
}

bool lacks_privilege(const Result<bulk::Response>& response) {
  return refused_with(response, "security_exception") && response->status == 403;
}

Result<> check_response(const bulk::Client& client, const Result<bulk::Response>& response, std::string_view context) {
  if (response && response->ok()) return {};
  Error why =
      response ? client.explain(*response, fmt::format("{} at {}", context, client.address())) : response.error();
  const int status = response ? response->status : 0;
  if (!response || status == 408 || status == 429 || status >= 500 ||
      refused_with(response, "cluster_block_exception")) {
    why.code = EAGAIN;
  } else if (status == 401 || status == 403) {
    why.code = lacks_privilege(response) ? EACCES : EKEYREJECTED;
  }
  return why;
}

bool is_transient(const Error& error) { return error.code == EAGAIN || error.code == EKEYREJECTED; }

Result<bulk::Response> request_once_started(bulk::Client& client, std::string_view method, std::string_view path,
                                            std::string_view body) {
  constexpr int kMaxTries = 30;
  for (int tries = 1;; ++tries) {
    Result<bulk::Response> response = client.request(method, path, body);
    const bool is_starting = response && response->status == 503 &&
                             (refused_with(response, "no_shard_available_action_exception") ||
                              refused_with(response, "search_phase_execution_exception"));
    if (!is_starting || tries == kMaxTries) return response;
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
}

Result<bulk::Response> put_mapped(bulk::Client& client, std::string_view path, const Json& mappings,
                                  const Json& settings, const std::function<Json(Json)>& wrap) {
  auto made = client.request("PUT", path, wrap({{"mappings", mappings}, {"settings", settings}}).str());
  // Hosted services keep some settings to themselves.
  if (!refused_with(made, "illegal_argument_exception")) return made;
  return client.request("PUT", path, wrap({{"mappings", mappings}}).str());
}

Result<std::optional<element>> JsonClient::ask(std::string_view method, std::string_view path, std::string_view body) {
  DIO_ASSIGN(const bulk::Response response, request_once_started(client_, method, path, body));
  element reply;
  const bool parsed = parser_.parse(response.body).get(reply) == SUCCESS && reply.is_object();
  if (response.ok()) {
    if (!parsed) return strange_reply();
    return std::optional(reply);
  }
  if (response.status == 404 && parsed && says_absent(reply)) return std::optional<element>();
  Error why = check_response(client_, response, context_).error();
  if (why.code == EACCES) {
    why.hint =
        "on dio-*, credentials need read to list and fetch; to delete, also delete, delete_index and "
        "view_index_metadata (OpenSearch: delete, indices:admin/delete and indices:admin/mappings/get), and those for "
        "aliases in docs/connecting.md";
  }
  return why;
}

Result<std::optional<simdjson::dom::array>> JsonClient::search(std::string_view index, std::string_view body) {
  DIO_ASSIGN(const auto reply, ask("POST", fmt::format("/{}/_search", index), body));
  if (!reply) return std::optional<simdjson::dom::array>();
  simdjson::dom::array hits;
  uint64_t total = 0;
  uint64_t successful = 0;
  bool timed_out = false;
  if ((*reply)["hits"]["hits"].get(hits) != SUCCESS || (*reply)["_shards"]["total"].get(total) != SUCCESS ||
      (*reply)["_shards"]["successful"].get(successful) != SUCCESS || (*reply)["timed_out"].get(timed_out) != SUCCESS) {
    return strange_reply();
  }
  if (successful < total || timed_out) {
    return error(fmt::format("only a part of {} answered", index), "try again once the cluster is healthy");
  }
  return std::optional(hits);
}

void JsonClient::refresh(std::string_view index) {
  static_cast<void>(client_.request("POST", fmt::format("/{}/_refresh", index)));
}

Error JsonClient::error(std::string cause, std::string hint) const {
  return {fmt::format("{} at {}", context_, client_.address()), std::move(cause), std::move(hint)};
}

Error JsonClient::strange_reply() const {
  return error("the reply is not from a search server",
               "check that the URL points to Elasticsearch or OpenSearch itself");
}

}  // namespace dio::elastic
