#include "elastic/query/explorer.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <mutex>

#include "base/clock.h"
#include "base/errors.h"
#include "base/escape.h"
#include "base/text.h"
#include "base/units.h"
#include "elastic/catalog/catalog.h"
#include "elastic/query/aggregate.h"
#include "elastic/query/samples.h"
#include "formats/json_decoder.h"
#include "model/sample_fields.h"

namespace dio::elastic {
namespace {

using explore::EventPage;
using simdjson::dom::element;

constexpr size_t kMaxIdleClients = 4;
// So many events that each have several of the longest paths still fit a reply.
constexpr size_t kReplyEvents = 2000;

// What one index holds of the trace.
struct Extent {
  uint64_t events = 0;
  int64_t first_ns = INT64_MAX;
  int64_t last_ns = INT64_MIN;
};

// By sorting, which unlike min and max keeps nanoseconds.
Result<Extent> measure(Searcher& searcher, Detail index) {
  const auto end = [&](std::string_view order, bool count) {
    const Json body{{"size", 1},
                    {"_source", false},
                    {"query", Filters().query(index)},
                    {"track_total_hits", count},
                    {"sort", {{"@timestamp", order}}},
                    {"aggs", metric_aggregation(index, Metric::count).only_if(count)}};
    return Search{index, body, index == Detail::rollups};
  };
  Extent extent;
  DIO_TRY(searcher.run({end("asc", true), end("desc", false)}, [&](size_t search, element reply) {
    if (search == 0) {
      extent.events = index == Detail::events ? uint64_t(reply["hits"]["total"]["value"])
                                              : read_number(reply["aggregations"], "count");
    }
    for (const element hit : simdjson::dom::array(reply["hits"]["hits"])) {
      const int64_t time_ns = std::min(int64_t(hit["sort"].at(0)), INT64_MAX - kSecond);
      extent.first_ns = std::min(extent.first_ns, time_ns);
      extent.last_ns = std::max(extent.last_ns, time_ns + (index == Detail::events ? 0 : kSecond - 1));
    }
    return Result<>();
  }));
  return extent;
}

std::string what_lacks(const CatalogEntry& entry, uint64_t held, bool growing) {
  std::vector<std::string> sentences;
  if (entry.rollups_only) sentences.emplace_back("The backend has only this trace's rollups, and no events.");
  if (!entry.filter.empty())
    sentences.push_back(fmt::format("It was exported with the filter {}.", printable(entry.filter)));
  if (entry.expired != 0)
    sentences.push_back(fmt::format("Retention has deleted its first {}.", format_count(entry.expired, "event")));
  const uint64_t expected = entry.expected();
  const std::string share =
      fmt::format("{} of {}{}", format_count(held), format_count(std::max(expected, held), "event"),
                  entry.rollups_only ? " in its rollups" : "");
  if (growing) {
    sentences.push_back(fmt::format("It is still being shipped, and the backend has {} so far.", share));
  } else if (entry.state != ExportState::complete) {
    sentences.push_back(fmt::format("Its export stopped with {}; run it again to go on.", share));
  } else if (held < expected) {
    sentences.push_back(fmt::format("The backend has only {}.", share));
  }
  return join(sentences, " ");
}

Json page_search(const EventPage& page, const Json& filter, size_t size) {
  const bool by_time = page.order == EventPage::Order::time;
  Json search{
      {"size", size},
      {"track_total_hits", false},
      {"query", by_time ? filter : all_of({filter, has_field("event.duration")})},
      {"sort", Json::array({by_time ? Json("@timestamp") : Json{{"event.duration", "desc"}}, "event.sequence"})}};
  // A negative duration stands for one past 2^63, which comes before all that a backend can hold.
  if (page.after && (by_time || page.after->value >= 0)) {
    search.add("search_after", Json::array({page.after->value, std::min<uint64_t>(page.after->sequence, INT64_MAX)}));
  }
  return search;
}

Result<> read_page(Searcher& searcher, EventPage page, const std::function<void(const Event&)>& visit) {
  DIO_ASSIGN(const Filters filters, Filters::of(page.selection));
  const Json filter = filters.query(Detail::events);
  const int64_t from_ns = page.selection.from_ns.value_or(INT64_MIN);
  JsonDecoder decoder;
  for (bool more = true; more && page.limit > 0;) {
    const size_t size = std::min(page.limit, kReplyEvents);
    DIO_TRY(searcher.run({{Detail::events, page_search(page, filter, size)}}, [&](size_t, element reply) -> Result<> {
      const simdjson::dom::array hits = reply["hits"]["hits"];
      for (const element hit : hits) {
        const Result<Event> event = decoder.decode(hit["_source"]);
        if (!event) {
          const std::string id = printable(std::string_view(hit["_id"]).substr(0, 64));
          return searcher.error(fmt::format("the document {} is not an event: {}", id, event.error().context),
                                "delete that document");
        }
        page.after = {hit["sort"].at(0), event->sequence};
        if (page.limit == 0 || !explore::reaches(event->time_ns, event->duration_ns, from_ns)) continue;
        visit(*event);
        --page.limit;
      }
      more = hits.size() == size;
      return {};
    }));
  }
  return {};
}

class BackendExplorer final : public explore::Explorer {
 public:
  BackendExplorer(const bulk::Options& backend, std::string name) : options_(backend), name_(std::move(name)) {
    // The pool's clients share these, and a host expects them one at a time.
    if (backend.on_notice) {
      options_.on_notice = [this, tell = backend.on_notice](const Error& error) {
        const std::lock_guard lock(callbacks_);
        tell(error);
      };
    }
    if (backend.fresh_credentials) {
      options_.fresh_credentials = [this, ask = backend.fresh_credentials] {
        const std::lock_guard lock(callbacks_);
        return ask();
      };
    }
  }

  Result<> open() {
    return with_client<void>([&](bulk::Client& client, Searcher&) -> Result<> {
      DIO_ASSIGN(const CatalogEntry entry, Catalog(client).require(name_));
      rollups_only_ = entry.rollups_only;
      if (entry.state == ExportState::complete) return {};
      // An export refreshes only when it ends well.
      for (const auto& index : {events_index(name_), rollups_index(name_)}) JsonClient(client, {}).refresh(index);
      return {};
    });
  }

  Result<explore::TraceState> state() override {
    return with_client<explore::TraceState>(
        [&](bulk::Client& client, Searcher& searcher) -> Result<explore::TraceState> {
          DIO_ASSIGN(const CatalogEntry entry, Catalog(client).require(name_));
          rollups_only_ = entry.rollups_only;
          DIO_ASSIGN(const Extent events, measure(searcher, Detail::events));
          DIO_ASSIGN(const Extent rollups, measure(searcher, Detail::rollups));
          explore::TraceState state{entry.info, entry.health};
          state.health.events = std::max(events.events, rollups.events);
          state.health.lost[Loss::overwritten] = std::max(state.health.lost[Loss::overwritten], entry.expired);
          // Rollups begin at whole seconds, so they count only while they hold more.
          const Extent& ahead = rollups.events > events.events ? rollups : events;
          state.set_range(std::min(events.first_ns, ahead.first_ns), std::max(events.last_ns, ahead.last_ns));
          state.rollups_only = entry.rollups_only;
          state.growing = entry.is_shipping() && !entry.is_stalled(wall_ns());
          state.health.recording = state.health.recording && state.growing;
          state.note = what_lacks(entry, (entry.rollups_only ? rollups : events).events, state.growing);
          return state;
        });
  }

  Result<explore::Table> aggregate(const explore::Aggregation& aggregation) override {
    return with_client<explore::Table>(
        [&](bulk::Client&, Searcher& searcher) { return answer(searcher, aggregation, rollups_only_); });
  }

  Result<> each_event(const EventPage& page, const std::function<void(const Event&)>& visit) override {
    return with_client<void>([&](bulk::Client&, Searcher& searcher) -> Result<> {
      if (rollups_only_) return lacks_events(searcher, "single events");
      return read_page(searcher, page, visit);
    });
  }

  Result<> each_batch(const explore::Selection& selection, const BatchVisit& visit) override {
    return each_event({.selection = selection, .limit = SIZE_MAX}, [&](const Event& event) { visit({&event, 1}); });
  }

  Result<> each_sample(int64_t from_ns, int64_t to_ns, bool of_threads_too, const SampleVisit& visit) override {
    const Json kinds = negation(has_term("dio.sample.kind", name_of(Sample::Kind::thread))).only_if(!of_threads_too);
    const Json filter = all_of({about_overlapping(from_ns, to_ns, "dio.sample.duration_ns"), kinds});
    return with_client<void>([&](bulk::Client& client, Searcher&) {
      JsonClient server(client, "cannot read the samples of " + name_);
      return read_samples(server, name_, filter, [&](std::span<const Sample> samples) {
        for (const Sample& sample : samples) {
          if (explore::reaches(sample.time_ns, sample.duration_ns, from_ns)) visit(sample);
        }
        return Result<>();
      });
    });
  }

 private:
  Result<bulk::Client> take_client() {
    if (const std::lock_guard lock(pool_); !idle_.empty()) {
      bulk::Client client = std::move(idle_.back());
      idle_.pop_back();
      return client;
    }
    return bulk::Client::open(options_);
  }

  // A client that has failed may have stopped for good, so it is not used again.
  template <class T>
  Result<T> with_client(const std::function<Result<T>(bulk::Client&, Searcher&)>& work) {
    DIO_ASSIGN(bulk::Client client, take_client());
    Searcher searcher(client, name_);
    Result<T> result = work(client, searcher);
    if (const std::lock_guard lock(pool_); result && idle_.size() < kMaxIdleClients) idle_.push_back(std::move(client));
    return result;
  }

  bulk::Options options_;
  std::string name_;
  std::atomic<bool> rollups_only_ = false;
  std::mutex callbacks_;
  std::mutex pool_;
  std::vector<bulk::Client> idle_;
};

}  // namespace

Result<std::unique_ptr<explore::Explorer>> open_explorer(const bulk::Options& backend, const std::string& name) {
  DIO_TRY(check_trace_name(name));
  auto explorer = std::make_unique<BackendExplorer>(backend, name);
  DIO_TRY(explorer->open());
  return std::unique_ptr<explore::Explorer>(std::move(explorer));
}

}  // namespace dio::elastic
