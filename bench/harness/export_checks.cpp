// How fast `export` is, alone and against what a real backend can take.
#include <fmt/format.h>

#include <future>

#include "base/clock.h"
#include "base/errors.h"
#include "dio/bulk.h"
#include "harness/checks.h"
#include "harness/sink.h"
#include "harness/statistics.h"

namespace dio::bench {
namespace {

constexpr size_t kConnections = 4;  // as many as `export` has

Result<Usage> export_to(const std::string& url, const Run& run, const char* transport = "auto") {
  Usage usage;
  DIO_TRY(output_of({run.setup.dio_trace, "export", run.trace(), "--es", url, "--name", shipped_name(run),
                     "--es-transport", transport},
                    run, &usage));
  return usage;
}

Result<std::string> ask(bulk::Client& client, const Sink::Request& request) {
  const bool is_bulk = request.target.find("_bulk") != std::string::npos;
  DIO_ASSIGN(bulk::Response response, client.request(request.method, request.target, request.body,
                                                     is_bulk ? "application/x-ndjson" : "application/json"));
  if (!response.ok()) return client.explain(response, "cannot replay " + request.target);
  return std::move(response.body);
}

// Makes the indices, sends the bodies as they are, reads no answer, and refreshes, as the export's time includes that.
Result<int64_t> replay(const std::vector<Sink::Request>& requests, const Run& run) {
  const int64_t began = monotonic_ns();
  const bulk::Options options{.urls = {run.setup.backend}};
  DIO_ASSIGN(bulk::Client client, bulk::Client::open(options));
  std::vector<const Sink::Request*> bodies;
  for (const Sink::Request& request : requests) {
    if (request.target.find("_bulk") != std::string::npos) bodies.push_back(&request);
    if (request.method == "PUT" && request.target.ends_with("s-" + shipped_name(run))) DIO_TRY(ask(client, request));
  }
  std::atomic<size_t> next = 0;
  std::array<std::future<Result<>>, kConnections> senders;
  for (auto& sender : senders) {
    sender = std::async(std::launch::async, [&]() -> Result<> {
      DIO_ASSIGN(bulk::Client own, bulk::Client::open(options));
      for (size_t index = next++; index < bodies.size(); index = next++) DIO_TRY(ask(own, *bodies[index]));
      return {};
    });
  }
  for (auto& sender : senders) DIO_TRY(sender.get());
  DIO_TRY(ask(client, {"POST", "/dio-events-" + shipped_name(run) + "/_refresh"}));
  return monotonic_ns() - began;
}

// A way that lost documents would look fast.
Result<> count_and_delete(const Run& run, uint64_t events) {
  DIO_ASSIGN(bulk::Client client, bulk::Client::open({.urls = {run.setup.backend}}));
  DIO_ASSIGN(const std::string count, ask(client, {"GET", "/dio-events-" + shipped_name(run) + "/_count"}));
  DIO_TRY(output_of({run.setup.dio_trace, "delete", "--force", shipped_name(run), "--es", run.setup.backend}, run));
  if (count.find(fmt::format(R"("count":{},)", events)) != std::string::npos) return {};
  return Error{.context = fmt::format("the backend does not hold all {} events", events), .cause = count};
}

}  // namespace

Result<Verdicts> check_sink(const Plan& plan) {
  return with_recording(plan, 2'000'000, [&](const Run& run, uint64_t events) -> Result<Verdicts> {
    std::vector<double> rates;
    std::array<std::vector<double>, 2> cpu_ns;
    for (size_t turn = 0; turn < 2 * plan.rounds.value_or(7); ++turn) {
      DIO_ASSIGN(const auto sink, Sink::start());
      DIO_ASSIGN(const Usage usage, export_to(sink->url(), run, turn % 2 == 0 ? "io_uring" : "curl"));
      if (sink->documents() < events) return Error{.context = "the sink did not get every event"};
      cpu_ns[turn % 2].push_back(static_cast<double>(usage.cpu_ns) / static_cast<double>(events));
      if (turn % 2 == 0) rates.push_back(static_cast<double>(events) * kSecond / static_cast<double>(usage.elapsed_ns));
    }
    Verdicts verdicts;
    verdicts.push_back(judge("export to a sink, in documents", rates, {1'000'000, false, as_rate}));
    verdicts.push_back({"its processor time for a document", "",
                        fmt::format("{:.0f} ns with io_uring, {:.0f} ns with libcurl", spread_of(cpu_ns[0]).median,
                                    spread_of(cpu_ns[1]).median)});
    return verdicts;
  });
}

Result<Verdicts> check_backend(const Plan& plan) {
  return with_recording(plan, 200'000, [&](const Run& run, uint64_t events) -> Result<Verdicts> {
    DIO_ASSIGN(const auto sink, Sink::start(true));
    DIO_TRY(export_to(sink->url(), run));
    const std::vector<Sink::Request> requests = sink->take_requests();

    std::vector<double> ratios;
    std::vector<double> rates;
    // The first round only warms the server up.
    for (size_t round = 0; round <= plan.rounds.value_or(9); ++round) {
      Usage exported;
      int64_t replayed_ns = 0;
      for (const bool exports : {round % 2 == 0, round % 2 != 0}) {
        if (exports) {
          DIO_ASSIGN(exported, export_to(run.setup.backend, run));
        } else {
          DIO_ASSIGN(replayed_ns, replay(requests, run));
        }
        DIO_TRY(count_and_delete(run, events));
      }
      if (round == 0) continue;
      ratios.push_back(static_cast<double>(replayed_ns) / static_cast<double>(exported.elapsed_ns));
      rates.push_back(static_cast<double>(events) * kSecond / static_cast<double>(exported.elapsed_ns));
    }
    Verdicts verdicts;
    verdicts.push_back(judge("export's rate to the backend, against a replay's", ratios, {0.9, false, as_ratio}));
    verdicts.push_back({"that rate, in documents", "", as_rate(spread_of(rates).median)});
    return verdicts;
  });
}

}  // namespace dio::bench
