#include "elastic/export/channel.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"

namespace dio::elastic {
namespace {

using std::chrono::milliseconds;

// Rollups wait in the server's queue behind the batches of events in flight, so those are small while anyone watches.
constexpr size_t kLiveBatchBytes = size_t{512} << 10;

}  // namespace

Result<Channel> open_channel(TraceReader reader, bulk::Options options, Detail detail) {
  Follower trace(std::move(reader), detail == Detail::rollups);
  options.deadline = std::min(options.deadline, milliseconds{});  // a negative one stays, for the client to refuse
  options.credentials_verified = true;                            // no document leaves before the indexes are set up
  if (detail == Detail::rollups || trace.recording()) {
    options.batch_bytes = std::min(options.batch_bytes, kLiveBatchBytes);
  }
  if (detail == Detail::rollups) {
    options.connections = std::min(options.connections, 2U);
    options.batch_age = std::min(options.batch_age, kTick);
    options.memory_bytes = std::min(options.memory_bytes, 4 * kLiveBatchBytes);
    options.on_result = {};
  }
  DIO_ASSIGN(bulk::Client client, bulk::Client::open(std::move(options)));
  return Channel{std::move(trace), std::move(client)};
}

Result<bulk::Client> open_quick_client(bulk::Options options) {
  options.on_notice = {};
  options.connect_timeout = std::min(options.connect_timeout, milliseconds{2000});
  options.request_timeout = std::min(options.request_timeout, milliseconds{5000});
  return bulk::Client::open(std::move(options));
}

bool Watchdog::has_expired(std::initializer_list<bulk::Counters> clients, bool recording, Clock::time_point now) {
  uint64_t answered = 0;
  uint64_t pending = 0;
  uint64_t failures = 0;
  for (const bulk::Counters& counters : clients) {
    answered += counters.submitted - counters.pending();
    pending += counters.pending();
    failures += counters.failed_requests + counters.resent;
  }
  if (std::exchange(answered_, answered) != answered || pending == 0) {
    last_answer_ = stalled_since_ = now;
    failures_ = failures;
  }
  if (recording) stalled_since_ = now;
  // A server that is only slow is left to the client's request timeout.
  return deadline_.count() != 0 && now - stalled_since_ >= deadline_ && failures != failures_;
}

}  // namespace dio::elastic
