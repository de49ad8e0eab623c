#include "capture/scanner.h"

#include <cstring>

#include "base/clock.h"
#include "base/errors.h"
#include "store/block_decoder.h"

namespace dio::capture {
namespace {

// While the same calls stay in flight, the trace hears of them again only this often.
constexpr int64_t kRepeatNoteNs = 10 * kSecond;

}  // namespace

Result<std::unique_ptr<Scanner>> Scanner::open(Programs& programs, const Options& options, SharedState& shared,
                                               Spool& spool) {
  std::unique_ptr<Scanner> scanner(new Scanner(programs, options, shared, spool));
  const auto take = [self = scanner.get()](std::string_view record) {
    self->take(record);
    return true;
  };
  DIO_ASSIGN(scanner->ring_, Ring::open(programs.scan_ring(), take));
  return scanner;
}

void Scanner::take(std::string_view record) {
  dio_record head{};
  std::memcpy(&head, record.data(), std::min(record.size(), sizeof head));
  const bool is_event = finishing_ || (head.flags & DIO_UNFINISHED) == 0;
  store::BlockBuilder& block = is_event ? event_block_ : in_flight_block_;
  if (std::exchange(last_block_, &block) != &block) decoder_.forget_indexes();
  const size_t stacks = decoder_.stacks().size();
  if (!decoder_.add(record, shared_.clock_offset_ns, block)) ++shared_.malformed;
  if (!is_event) decoder_.stacks().resize(stacks);
  if (!block.full()) return;
  if (is_event) return seal_events();
  // A note is one block. Of more calls than that holds, it names the last.
  std::ignore = block.seal();
  decoder_.forget_indexes();
}

void Scanner::seal_events() {
  if (event_block_.size() == 0) return;
  events_ += event_block_.size();
  spool_.push(event_block_.seal(store::BlockKind::events, shared_.clock_offset_ns),
              std::exchange(decoder_.stacks(), {}));
  decoder_.forget_indexes();
}

Result<int64_t> Scanner::scan(uint64_t slow_ns) {
  const auto drain = [&] { ring_->drain(); };
  auto alive = programs_.scan(slow_ns, drain);
  const auto swept = programs_.sweep(slow_ns, finishing_, drain);
  seal_events();
  spool_.push_samples(decoder_.samples(), shared_.clock_offset_ns);
  DIO_TRY(swept);
  return alive;
}

Result<> Scanner::publish_in_flight() {
  store::SealedBlock& note = in_flight_.storage().sealed;
  note = in_flight_block_.seal(store::BlockKind::in_flight, shared_.clock_offset_ns);
  decoder_.forget_indexes();
  DIO_TRY(store::decode_block(in_flight_.storage()));
  uint64_t signature = 0;
  for (const Event& call : in_flight()) signature += static_cast<uint64_t>(call.time_ns);
  const int64_t now = monotonic_ns();
  if (signature == noted_signature_ && (signature == 0 || now < note_due_)) return {};
  noted_signature_ = signature;
  note_due_ = now + kRepeatNoteNs;
  spool_.push(note);
  return {};
}

Result<int64_t> Scanner::scan_slow_calls() {
  DIO_ASSIGN(const int64_t alive, scan(kSecond));
  DIO_TRY(publish_in_flight());
  return alive;
}

Result<> Scanner::finish() {
  finishing_ = true;
  DIO_TRY(scan(0));
  return publish_in_flight();
}

}  // namespace dio::capture
