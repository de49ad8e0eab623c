// HTTP through libcurl's multi-socket API, with our loop watching its sockets.
#include <curl/curl.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <utility>

#include "base/units.h"
#include "bulk/http/exchange.h"

namespace dio::bulk {
namespace {

constexpr long kUploadBuffer = 512 * kKiB;
constexpr unsigned kFirstWithoutSigpipe = 0x075700;  // 7.87 sends TLS records with MSG_NOSIGNAL

struct Transfer {
  CURL* easy = nullptr;
  curl_slist* headers = nullptr;
  Exchange* exchange = nullptr;
  size_t reply_limit = 0;
  std::array<char, CURL_ERROR_SIZE> message{};
};

size_t on_body(char* bytes, size_t /*one*/, size_t size, void* context) {
  const auto& transfer = *static_cast<Transfer*>(context);
  if (transfer.exchange->reply.size() + size > transfer.reply_limit) return 0;
  transfer.exchange->reply.append(bytes, size);
  return size;
}

long number(CURL* easy, CURLINFO which) {
  long value = 0;
  curl_easy_getinfo(easy, which, &value);
  return value;
}

Failure failure_of(const Transfer& transfer, CURLcode code, bool proxied) {
  const std::string detail = transfer.message[0] != 0 ? transfer.message.data() : curl_easy_strerror(code);
  if (number(transfer.easy, CURLINFO_HTTP_CONNECTCODE) >= 300) return {FailureKind::kProxy, detail};
  switch (code) {
    case CURLE_COULDNT_RESOLVE_HOST: return {FailureKind::kUnknownHost};
    case CURLE_COULDNT_CONNECT: {
      const auto os_code = static_cast<int>(number(transfer.easy, CURLINFO_OS_ERRNO));
      return {proxied ? FailureKind::kProxy : FailureKind::kUnreachable, detail, os_code};
    }
    case CURLE_OPERATION_TIMEDOUT:
      if (number(transfer.easy, CURLINFO_REQUEST_SIZE) == 0) return {FailureKind::kUnreachable, {}, ETIMEDOUT};
      return {FailureKind::kTimedOut};
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_PROXY: return {FailureKind::kProxy, detail};
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_WEIRD_SERVER_REPLY: return {FailureKind::kNotHttp, detail};
    case CURLE_WRITE_ERROR: return {FailureKind::kTooLong};
    case CURLE_SSL_CONNECT_ERROR: return {FailureKind::kHandshake, detail};
    case CURLE_PEER_FAILED_VERIFICATION: return {FailureKind::kUntrusted, detail};
    case CURLE_SSL_CERTPROBLEM:
    case CURLE_SSL_CACERT_BADFILE: return {FailureKind::kTlsFiles, detail};
    case CURLE_GOT_NOTHING: return {FailureKind::kClosed};
    default: return {FailureKind::kClosed, detail};
  }
}

// A distribution's libcurl knows where its CA file is. The static executable's cannot.
std::string find_system_ca_file() {
  const curl_version_info_data* built = curl_version_info(CURLVERSION_NOW);
  if (built->cainfo != nullptr || built->capath != nullptr) return {};
  // Debian, Ubuntu and Arch; Fedora and RHEL; SUSE; Alpine.
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (access(path, R_OK) == 0) return path;
  }
  return {};
}

class CurlClient final : public HttpClient {
 public:
  // Takes over one reference to libcurl's global state.
  CurlClient(Loop& loop, const Options& options, size_t slots)
      : loop_(loop), options_(options), multi_(curl_multi_init()), transfers_(slots) {
    for (Transfer& transfer : transfers_) transfer.easy = curl_easy_init();
    curl_multi_setopt(multi_, CURLMOPT_MAXCONNECTS, static_cast<long>(slots));
    curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, on_watch);
    curl_multi_setopt(multi_, CURLMOPT_SOCKETDATA, this);
    curl_multi_setopt(multi_, CURLMOPT_TIMERFUNCTION, on_timer);
    curl_multi_setopt(multi_, CURLMOPT_TIMERDATA, this);
    loop_.on_socket([this](int socket, uint32_t events) {
      act(socket, ((events & (EPOLLIN | EPOLLHUP | EPOLLERR)) != 0 ? CURL_CSELECT_IN : 0) |
                      ((events & EPOLLOUT) != 0 ? CURL_CSELECT_OUT : 0));
    });
  }

  ~CurlClient() override {
    loop_.on_socket(nullptr);
    for (const Transfer& transfer : transfers_) {
      if (transfer.exchange != nullptr) curl_multi_remove_handle(multi_, transfer.easy);
      curl_easy_cleanup(transfer.easy);
      curl_slist_free_all(transfer.headers);
    }
    curl_multi_cleanup(multi_);
    curl_global_cleanup();
  }

  void start(Exchange& exchange) override {
    Transfer& transfer = transfers_[exchange.slot];
    transfer.exchange = &exchange;
    transfer.reply_limit = options_.reply_bytes;
    transfer.message[0] = 0;
    curl_easy_reset(transfer.easy);
    set_connection(transfer.easy);
    set_request(transfer);
    if (curl_multi_add_handle(multi_, transfer.easy) != CURLM_OK) finish(transfer, CURLE_FAILED_INIT);
  }

  void advance(int64_t now) override {
    if (now < due_) return;
    due_ = kNever;
    act(CURL_SOCKET_TIMEOUT, 0);
    // libcurl does not repeat a time that it has announced, even if it found that time not quite reached.
    long wait_ms = -1;
    curl_multi_timeout(multi_, &wait_ms);
    on_timer(multi_, wait_ms, this);
  }

  int64_t due() const override { return due_; }

 private:
  static int on_watch(CURL* /*easy*/, curl_socket_t socket, int what, void* context, void* /*socket_context*/) {
    Loop& loop = static_cast<CurlClient*>(context)->loop_;
    if (what == CURL_POLL_REMOVE) {
      loop.unwatch(socket);
    } else {  // if this fails, the request times out and is sent again
      loop.watch(socket, ((what & CURL_POLL_IN) != 0 ? EPOLLIN : 0U) | ((what & CURL_POLL_OUT) != 0 ? EPOLLOUT : 0U));
    }
    return 0;
  }

  static int on_timer(CURLM* /*multi*/, long wait_ms, void* context) {
    static_cast<CurlClient*>(context)->due_ = wait_ms < 0 ? kNever : monotonic_ns() + wait_ms * kMillisecond;
    return 0;
  }

  void set_connection(CURL* easy) const {
    const auto set_file = [&](CURLoption option, const std::string& path) {
      if (!path.empty()) curl_easy_setopt(easy, option, path.c_str());
    };
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL,
                     curl_version_info(CURLVERSION_NOW)->version_num >= kFirstWithoutSigpipe ? 1L : 0L);
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
    curl_easy_setopt(easy, CURLOPT_PROXY, options_.proxy.c_str());
    curl_easy_setopt(easy, CURLOPT_NOPROXY, "");
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, static_cast<long>(options_.connect_timeout.count()));
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, static_cast<long>(options_.request_timeout.count()));
    curl_easy_setopt(easy, CURLOPT_UPLOAD_BUFFERSIZE, kUploadBuffer);
    static const std::string kSystemCaFile = find_system_ca_file();
    set_file(CURLOPT_PROXY_CAINFO, kSystemCaFile);
    set_file(CURLOPT_CAINFO, options_.tls.ca_file.empty() ? kSystemCaFile : options_.tls.ca_file);
    if (!options_.tls.ca_file.empty()) curl_easy_setopt(easy, CURLOPT_CAPATH, nullptr);  // trust that CA alone
    set_file(CURLOPT_SSLCERT, options_.tls.certificate_file);
    set_file(CURLOPT_SSLKEY, options_.tls.key_file);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, options_.tls.insecure ? 0L : 1L);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, options_.tls.insecure ? 0L : 2L);
  }

  void set_request(Transfer& transfer) const {
    CURL* easy = transfer.easy;
    const Exchange& exchange = *transfer.exchange;
    curl_easy_setopt(easy, CURLOPT_URL, (exchange.node->url() + exchange.target).c_str());
    curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
    if (exchange.method == "HEAD") {
      curl_easy_setopt(easy, CURLOPT_NOBODY, 1L);
    } else if (!exchange.body.empty() || exchange.method != "GET") {
      curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, exchange.method.c_str());
      curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(exchange.body.size()));
      curl_easy_setopt(easy, CURLOPT_POSTFIELDS, exchange.body.empty() ? "" : exchange.body.data());
    }
    // The empty header spares each large body a round trip.
    curl_slist_free_all(std::exchange(transfer.headers, curl_slist_append(nullptr, "Expect:")));
    for (const std::string& header : exchange.headers) {
      transfer.headers = curl_slist_append(transfer.headers, header.c_str());
    }
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, transfer.headers);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, &transfer);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer.message.data());
  }

  void act(curl_socket_t socket, int events) {
    int count = 0;
    curl_multi_socket_action(multi_, socket, events, &count);
    while (const CURLMsg* ended = curl_multi_info_read(multi_, &count)) {
      finish(*std::ranges::find(transfers_, ended->easy_handle, &Transfer::easy), ended->data.result);
    }
  }

  void finish(Transfer& transfer, CURLcode code) {
    Exchange& exchange = *std::exchange(transfer.exchange, nullptr);
    exchange.status = static_cast<int>(number(transfer.easy, CURLINFO_RESPONSE_CODE));
    if (code != CURLE_OK) exchange.fail(failure_of(transfer, code, !options_.proxy.empty()));
    exchange.state = Exchange::State::kDone;
    curl_multi_remove_handle(multi_, transfer.easy);
  }

  Loop& loop_;
  const Options& options_;
  CURLM* multi_;
  std::vector<Transfer> transfers_;
  int64_t due_ = kNever;
};

}  // namespace

Result<std::unique_ptr<HttpClient>> make_curl_client(Loop& loop, const Options& options, size_t slots) {
  // libcurl counts these calls, so a host that uses it too is not disturbed.
  if (const CURLcode code = curl_global_init(CURL_GLOBAL_DEFAULT)) {
    return Error{"cannot start libcurl", curl_easy_strerror(code)};
  }
  return std::unique_ptr<HttpClient>(std::make_unique<CurlClient>(loop, options, slots));
}

}  // namespace dio::bulk
