#include "elastic/query/fetch.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/clock.h"
#include "base/errors.h"
#include "base/escape.h"
#include "base/json.h"
#include "elastic/catalog/parts.h"
#include "elastic/query/samples.h"
#include "elastic/replies.h"
#include "formats/json_decoder.h"
#include "store/block_builder.h"
#include "store/info_block.h"
#include "store/sample_block.h"

namespace dio::elastic {
namespace {

using simdjson::SUCCESS;

// A page of events that each have several of the longest paths still fits a reply.
constexpr size_t kPageEvents = 2000;

uint64_t less(uint64_t from, uint64_t amount) { return from - std::min(from, amount); }

// Rounded outwards to milliseconds, which every server compares alike. Absent if it would leave nothing out.
Json range_query(const FetchOptions& options) {
  const auto is_storable = [](std::optional<int64_t> time) { return time > kSecond && time < INT64_MAX - kSecond; };
  Json bounds;
  if (is_storable(options.from_ns)) bounds.add("gte", *options.from_ns / kMillisecond);
  if (is_storable(options.to_ns)) bounds.add("lte", *options.to_ns / kMillisecond + 1);
  if (bounds.absent()) return {};
  return {{"range", {{"@timestamp", Json{{"format", "epoch_millis"}}.merge(bounds)}}}};
}

class Fetch {
 public:
  Fetch(bulk::Client& client, const FetchOptions& options, CatalogEntry entry)
      : options_(options),
        server_(client, "cannot fetch " + entry.name),
        index_(events_index(entry.name)),
        range_(range_query(options)),
        info_(entry.info),
        id_in_parts_(id_in_parts(entry.info.id, entry.name)),
        expected_(entry.expected()),
        done_{.entry = std::move(entry)} {
    if (!info_.filter.empty() && !done_.entry.filter.empty()) info_.filter += ' ';
    info_.filter += done_.entry.filter;
  }

  Result<Fetched> run() {
    if (done_.entry.rollups_only) {
      return server_.error("it was exported with --es-detail rollups, so it has no events there",
                           "use its trace file, or export that again without --es-detail");
    }
    server_.refresh(index_);
    if (!range_.absent()) {
      DIO_ASSIGN(done_.held, count_all());
    }
    const Result<> copied = copy_pages();
    if (!copied) {
      Error error = copied.error();
      if (writer_ && !options_.output.fd && flush()) {
        error.cause +=
            fmt::format(" ({} has the first {})", printable(options_.output.path), format_count(done_.events, "event"));
      }
      return error;
    }
    DIO_TRY(open());
    DIO_TRY(flush());
    DIO_TRY(copy_samples());
    done_.missing = less(expected_, held());
    done_.held = held();
    done_.lost = losses();
    if (done_.entry.health.complete() && done_.missing == 0) DIO_TRY(writer_->finish(info_, done_.lost));
    return done_;
  }

 private:
  uint64_t held() const { return std::max(done_.held, done_.events); }

  // Paging tells of an index that is gone. A shard that does not answer makes its events count as missing.
  Result<uint64_t> count_all() {
    DIO_ASSIGN(const auto reply, server_.ask("GET", fmt::format("/{}/_count", index_)));
    uint64_t count = 0;
    if (reply && (*reply)["count"].get(count) != SUCCESS) return server_.strange_reply();
    return count;
  }

  Result<> copy_pages() {
    for (bool more = true; more;) {
      const Json search{{"size", kPageEvents},
                        {"track_total_hits", false},
                        {"search_after", Json::array({last_sequence_})},
                        {"query", range_},
                        {"sort", Json::array({"event.sequence"})}};
      DIO_ASSIGN(const auto hits, server_.search(index_, search.str()));
      if (!hits) {
        return server_.error(fmt::format("the index {} is gone", index_), "export the trace again from its file");
      }
      for (const simdjson::dom::element hit : *hits) DIO_TRY(take(hit));
      if (options_.on_progress) options_.on_progress(done_.events, expected_);
      more = hits->size() >= kPageEvents;
    }
    return {};
  }

  Result<> copy_samples() {
    server_.refresh(rollups_index(done_.entry.name));
    return read_samples(server_, done_.entry.name, range_, [&](std::span<const Sample> samples) -> Result<> {
      for (store::SealedBlock& block : store::seal_samples(samples))
        DIO_TRY(writer_->append(std::move(block), losses()));
      return {};
    });
  }

  Result<> take(simdjson::dom::element hit) {
    std::string_view id;
    simdjson::dom::element source;
    if (hit["_id"].get(id) != SUCCESS || hit["_source"].get(source) != SUCCESS) return server_.strange_reply();
    const Result<Event> event = decoder_.decode(source);
    if (!event) return bad_document(id, event.error());
    make_document_id(id_, id.starts_with(id_in_parts_) ? id_in_parts_ : info_.id, event->sequence);
    if (id != id_) return bad_document(id, {.context = "its id does not go with this trace and its event.sequence"});
    // This also ends the paging against a server that gives the same page for ever.
    if (event->sequence <= last_sequence_) return bad_document(id, {.context = "it comes out of order"});
    last_sequence_ = event->sequence;
    DIO_TRY(open());
    block_.add(*event);
    ++done_.events;
    return block_.full() ? flush() : Result<>();
  }

  Error bad_document(std::string_view id, const Error& why) const {
    return server_.error(fmt::format("the document {} in {} is not one of its events: {}", printable(id.substr(0, 64)),
                                     index_, why.context),
                         (why.hint.empty() ? "" : why.hint + "; otherwise ") + "delete that document, and fetch again");
  }

  // Late, so that a fetch that fails at once leaves a file that is already there alone.
  Result<> open() {
    if (writer_) return {};
    // The copy has other blocks, and so other rollups. Under the same id an export would add them to the original's.
    TraceInfo copy = info_;
    copy.id = store::make_trace_id();
    DIO_ASSIGN(writer_, store::TraceWriter::create(options_.output, copy));
    return {};
  }

  Result<> flush() { return block_.size() == 0 ? Result<>() : writer_->append(block_.seal(), losses()); }

  // Events that a flight recorder overwrote after they were shipped are not lost to this copy. Those that
  // retention has deleted are.
  Losses losses() const {
    const CatalogEntry& entry = done_.entry;
    Losses lost = entry.health.lost;
    lost[Loss::overwritten] = less(lost[Loss::overwritten], less(held() + entry.filtered_out, entry.health.events));
    lost[Loss::overwritten] = std::max(lost[Loss::overwritten], entry.expired);
    return lost;
  }

  const FetchOptions& options_;
  JsonClient server_;
  std::string index_;
  Json range_;
  TraceInfo info_;
  std::string id_in_parts_;
  uint64_t expected_;
  Fetched done_;
  JsonDecoder decoder_;
  store::BlockBuilder block_{true};
  std::optional<store::TraceWriter> writer_;
  uint64_t last_sequence_ = 0;
  std::string id_;
};

}  // namespace

Result<Fetched> fetch_trace(bulk::Client& client, const FetchOptions& options) {
  DIO_ASSIGN(CatalogEntry entry, Catalog(client).require(options.name));
  return fetch_trace(client, options, std::move(entry));
}

Result<Fetched> fetch_trace(bulk::Client& client, const FetchOptions& options, CatalogEntry entry) {
  return Fetch(client, options, std::move(entry)).run();
}

}  // namespace dio::elastic
