// The public client: puts the parts together, and does the waiting.
#include <ctime>

#include "base/errors.h"
#include "bulk/checks.h"
#include "bulk/shipper.h"
#include "dio/bulk.h"

namespace dio::bulk {
namespace {

// Changes every few milliseconds, and is cheap enough to read for each document.
long clock_tick() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_nsec;
}

}  // namespace

class Client::Impl {
 public:
  explicit Impl(Options options) : options_(std::move(options)), checker_(options_.memory_bytes), backlog_(options_) {}

  Result<> open() {
    DIO_ASSIGN(link_, Link::open(options_));
    shipper_ = std::make_unique<Shipper>(options_, backlog_, *link_);
    return {};
  }

  Result<bool> submit(std::string_view index, std::string_view id, std::string_view source, bool wait) {
    DIO_TRY(health());
    DIO_ASSIGN(const Document document, checker_.check(index, id, source));
    uint64_t& submitted = shipper_->counters().submitted;
    Backlog::Added added = backlog_.add(submitted, document);
    while (added == Backlog::Added::kNoRoom) {
      step(wait ? kNever : kNow);
      DIO_TRY(health());
      added = backlog_.add(submitted, document);
      if (added == Backlog::Added::kNoRoom && !wait) return false;
    }
    ++submitted;
    // Keeps requests moving for a host that only submits. The document is taken, so an error waits for the next call.
    if (const long tick = clock_tick(); std::exchange(tick_, tick) != tick || added == Backlog::Added::kToNewBatch) {
      step(kNow);
    }
    return true;
  }

  Result<> poll(int64_t until) {
    step(health() ? until : kNow);
    return health();
  }

  // Only a wait with an end is cut short by a signal.
  Result<bool> flush(int64_t until) {
    backlog_.seal();
    for (bool go_on = true; go_on && !backlog_.empty() && health();) {
      go_on = (step(until) || until == kNever) && monotonic_ns() < until;
    }
    DIO_TRY(health());
    return backlog_.empty();
  }

  Result<Response> request(std::string_view method, std::string_view path, std::string_view body,
                           std::string_view content_type) {
    DIO_TRY(check_request(method, path, content_type));
    if (broken_) return *broken_;
    Exchange& exchange = link_->exchange(options_.connections);
    exchange.method = method;
    exchange.target = path;
    exchange.body = exchange.storage = body;
    bool renewed = false;
    for (size_t nodes_left = link_->node_count();;) {
      DIO_TRY(carry(exchange, content_type));
      if (exchange.failure) {
        link_->fail_over(exchange);
        if (--nodes_left == 0) return link_->describe(exchange);
        continue;
      }
      if (renewed || (exchange.status != 401 && exchange.status != 403)) break;
      DIO_ASSIGN(renewed, link_->renew_login(exchange));
      if (!renewed) break;
    }
    return Response{exchange.status, std::move(exchange.reply)};
  }

  Counters counters() const {
    Counters counters = shipper_->counters();
    counters.settled_prefix = backlog_.first_position().value_or(counters.submitted);
    counters.buffered_bytes = backlog_.bytes();
    return counters;
  }

  const Link& link() const { return *link_; }

 private:
  Result<> health() const {
    if (broken_) return *broken_;
    if (const auto& why = shipper_->stopped()) return *why;
    return {};
  }

  // False if a signal ended the wait, or the loop broke.
  bool step(int64_t until) {
    if (broken_) return false;
    const Result<bool> undisturbed = shipper_->step(until);
    if (!undisturbed) broken_ = undisturbed.error();
    return undisturbed && *undisturbed;
  }

  Result<> carry(Exchange& exchange, std::string_view content_type) {
    link_->start(exchange, content_type);
    while (exchange.state != Exchange::State::kDone && !broken_) step(kNever);
    if (broken_) return *broken_;
    exchange.state = Exchange::State::kIdle;
    return {};
  }

  Options options_;
  DocumentChecker checker_;
  Backlog backlog_;  // before the link, which may read its batches until it is gone
  std::unique_ptr<Link> link_;
  std::unique_ptr<Shipper> shipper_;
  std::optional<Error> broken_;
  long tick_ = 0;
};

Result<Client> Client::open(Options options) {
  DIO_TRY(check_options(options));
  auto impl = std::make_unique<Impl>(std::move(options));
  DIO_TRY(impl->open());
  return Client(std::move(impl));
}

Client::Client(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Client::Client(Client&&) noexcept = default;
Client& Client::operator=(Client&&) noexcept = default;
Client::~Client() = default;

Result<> Client::submit(std::string_view index, std::string_view id, std::string_view document) {
  DIO_TRY(impl_->submit(index, id, document, true));
  return {};
}

Result<bool> Client::try_submit(std::string_view index, std::string_view id, std::string_view document) {
  return impl_->submit(index, id, document, false);
}

Result<> Client::poll(std::chrono::milliseconds wait) { return impl_->poll(monotonic_ns() + to_ns(wait)); }

Result<> Client::flush() {
  DIO_TRY(impl_->flush(kNever));
  return {};
}

Result<bool> Client::flush_for(std::chrono::milliseconds wait) { return impl_->flush(monotonic_ns() + to_ns(wait)); }

int Client::descriptor() const { return impl_->link().loop().descriptor(); }

Result<Response> Client::request(std::string_view method, std::string_view path, std::string_view body,
                                 std::string_view content_type) {
  return impl_->request(method, path, body, content_type);
}

Error Client::explain(const Response& response, std::string context) const {
  AnswerReader reader;
  return to_error(reader.error(response.status, response.body), std::move(context), impl_->link().login());
}

Counters Client::counters() const { return impl_->counters(); }

Transport Client::transport() const { return impl_->link().loop().has_ring() ? Transport::kIoUring : Transport::kCurl; }

std::string Client::address() const { return impl_->link().node().url(); }

}  // namespace dio::bulk
