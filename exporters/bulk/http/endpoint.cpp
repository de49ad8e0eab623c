#include "bulk/http/endpoint.h"

#include <curl/curl.h>
#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "base/text.h"

namespace dio::bulk {
namespace {

Error bad_url(std::string cause) {
  return {"cannot use the server's URL", std::move(cause),
          "write it as http[s]://[USER:PASSWORD@]HOST[:PORT][/PREFIX], with any of @ / ? # in a login percent-encoded"};
}

std::string part(CURLU* url, CURLUPart which, unsigned flags = 0) {
  char* text = nullptr;
  if (curl_url_get(url, which, &text, flags) != CURLUE_OK) return {};
  std::string copy = text;
  curl_free(text);
  return copy;
}

std::string encode_reserved(std::string_view text) {
  constexpr std::string_view kKept = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~%";
  std::string encoded;
  for (const char c : text) {
    if (kKept.find(c) != std::string_view::npos) {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return encoded;
}

}  // namespace

Result<Endpoint> parse_endpoint(std::string_view url) {
  std::string text(trim(url));
  if (text.empty()) return bad_url("it is empty");
  const bool has_scheme = text.find("://") != std::string::npos;
  if (!has_scheme) text.insert(0, "http://");

  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
  if (text.find('\0') != std::string::npos) return bad_url("it holds a zero byte");
  if (const CURLUcode code = curl_url_set(parsed.get(), CURLUPART_URL, text.c_str(), CURLU_NON_SUPPORT_SCHEME)) {
    return bad_url(to_lower(curl_url_strerror(code)));
  }
  const std::string scheme = part(parsed.get(), CURLUPART_SCHEME);
  if (scheme != "http" && scheme != "https") return bad_url("its scheme is neither http nor https");
  if (text.find_first_of("?#") != std::string::npos) return bad_url("it has a query or a fragment");

  Endpoint node{.tls = scheme == "https",
                .host = part(parsed.get(), CURLUPART_HOST),
                .port = part(parsed.get(), CURLUPART_PORT),
                .prefix = part(parsed.get(), CURLUPART_PATH),
                .user = part(parsed.get(), CURLUPART_USER, CURLU_URLDECODE),
                .password = part(parsed.get(), CURLUPART_PASSWORD, CURLU_URLDECODE)};
  if (node.prefix.find('@') != std::string::npos) return bad_url("it has an @ after a slash");
  while (node.prefix.ends_with('/')) node.prefix.pop_back();
  if (node.port.empty() && !has_scheme) node.port = "9200";
  node.authority = node.port.empty() ? node.host : node.host + ":" + node.port;
  if (node.port.empty()) node.port = node.tls ? "443" : "80";
  if (node.host.starts_with('[')) node.host = node.host.substr(1, node.host.size() - 2);
  return node;
}

std::string canonical_target(std::string_view path) {
  const size_t mark = path.find('?');
  std::string target(path.substr(0, mark));
  if (mark == std::string_view::npos) return target;
  std::vector<std::pair<std::string, std::string>> fields;
  for (const std::string_view field : split(path.substr(mark + 1), '&')) {
    const size_t equals = field.find('=');
    fields.emplace_back(encode_reserved(field.substr(0, equals)),
                        equals == std::string_view::npos ? "" : encode_reserved(field.substr(equals + 1)));
  }
  std::ranges::sort(fields);
  char separator = '?';
  for (const auto& [name, value] : fields) target += fmt::format("{}{}={}", std::exchange(separator, '&'), name, value);
  return target;
}

}  // namespace dio::bulk
