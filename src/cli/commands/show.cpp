// dio-trace show: a trace's events, in order of entry time.
#include <thread>

#include "analysis/live/tail.h"
#include "base/errors.h"
#include "base/units.h"
#include "cli/options/arguments.h"
#include "cli/options/filters.h"
#include "cli/options/source.h"
#include "cli/output/console.h"
#include "cli/output/unmatched.h"
#include "formats/chrome.h"
#include "formats/csv.h"
#include "formats/json.h"
#include "formats/text.h"
#include "model/sample_fields.h"

namespace dio::cli {
namespace {

constexpr size_t kPrintAt = 64 * kKiB;

// Prints `out`, which may hold a heading, and then each event, followed by `separator`.
template <class Encoder>
Result<> print_events(EventSource& source, Encoder&& encoder, std::string out = {}, std::string_view separator = {}) {
  Result<> printed;
  DIO_TRY(source.each_in_time_order([&](const Event& event) {
    encoder.append(out, event);
    if (!separator.empty()) out += separator;
    if (out.size() < kPrintAt) return true;
    printed = print(out);
    out.clear();
    return printed.ok();
  }));
  return printed ? print(out) : printed;
}

Result<> print_samples(EventSource& source, const std::function<void(std::string&, const Sample&)>& append) {
  for (const SampleCursor next = source.samples();;) {
    DIO_ASSIGN(const std::vector<Sample> samples, next());
    if (samples.empty()) return {};
    std::string out;
    for (const Sample& sample : samples) append(out, sample);
    DIO_TRY(print(out));
  }
}

Result<> print_samples_as(std::string_view format, EventSource& source) {
  TextEncoder lines(source.info());
  if (format == "text")
    return print_samples(source, [&](std::string& out, const Sample& each) { lines.append(out, each); });
  if (format == "json")
    return print_samples(source,
                         [](std::string& out, const Sample& each) { out += timed_sample_json(each).str() + '\n'; });
  return Error{.context = "samples are shown as text or json",
               .hint = "for CSV, use 'dio-trace query --format csv'; --format chrome has them without --samples"};
}

Result<> print_as(std::string_view format, EventSource& source, bool with_stacks) {
  if (format == "text") return print_events(source, TextEncoder(source.info(), with_stacks));
  if (format == "json") return print_events(source, JsonEncoder(source.info()), "", "\n");
  if (format == "csv") return print_events(source, CsvEncoder(source.info()), CsvEncoder::heading());
  ChromeEncoder encoder(source.info());
  DIO_TRY(print_events(source, encoder, ChromeEncoder::opening()));
  DIO_TRY(print_samples(source, [&](std::string& out, const Sample& sample) { encoder.append(out, sample); }));
  return print(encoder.closing());
}

// What the file holds, in order of time, and then what comes, until the recording is over.
template <class Encoder>
Result<> follow(const Settings& settings, live::Tail& tail, Encoder encoder, std::string out = {},
                std::string_view separator = {}) {
  constexpr size_t kBlocksInOrder = 16;
  DIO_ASSIGN(const Filter filter, read_reading_filter(settings, tail.reader().info(), tail.reader().blocks()));
  Result<> printed;
  const auto show = [&](const Event& event) {
    if (!filter.matches(event)) return true;
    encoder.append(out, event);
    out += separator;
    if (out.size() >= kPrintAt) printed = print(std::exchange(out, {}));
    return printed.ok();
  };
  DIO_TRY(tail.reader().each_in_time_order(show));
  tail.skip();
  for (TextEncoder lines(tail.reader().info()); printed;) {
    DIO_TRY(tail.advance(kBlocksInOrder));
    std::ignore = std::ranges::all_of(tail.in_time_order(), [&](const Event* event) { return show(*event); });
    DIO_TRY(printed);
    DIO_TRY(print(std::exchange(out, {})));
    const live::InFlight* in_flight = tail.in_flight();
    if (in_flight == nullptr) continue;
    if (!tail.reader().health().recording) break;
    for (const Event* call : in_flight->fresh()) {
      if (filter.matches(*call)) lines.append_in_flight(out, *call, in_flight->age_ns(*call));
    }
    // In another format it would pass for an event, and the call would count twice.
    if (!std::same_as<Encoder, TextEncoder> && !out.empty()) say_raw(std::exchange(out, {}));
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  return printed;
}

Result<int> run_following(const Settings& settings, std::string_view format) {
  if (format == "chrome" || settings.is_on("samples") || is_name(settings, settings.trace_path()))
    return settings.error("follow", "only the events of a trace file can be followed, as text, json or csv",
                          "remove it");
  DIO_ASSIGN(TraceReader reader, TraceReader::open(settings.trace_path()));
  const TraceInfo info = reader.info();
  live::Tail tail(std::move(reader));
  DIO_TRY(format == "text"   ? follow(settings, tail, TextEncoder(info, settings.is_on("stack-trace")))
          : format == "json" ? follow(settings, tail, JsonEncoder(info), "", "\n")
                             : follow(settings, tail, CsvEncoder(info), CsvEncoder::heading()));
  if (tail.missed() != 0) say(format_count(tail.missed(), "event") + " overwritten before they were printed");
  warn_of_gaps(tail.reader().health());
  return 0;
}

Result<int> run(const Settings& settings) {
  const std::vector<std::string> formats{"text", "json", "csv", "chrome"};
  DIO_ASSIGN(const size_t format, settings.choice("format", "a format", formats));
  if (settings.is_on("follow")) return run_following(settings, formats[format]);
  DIO_ASSIGN(const auto source, open_source(settings));
  DIO_TRY(settings.is_on("samples") ? print_samples_as(formats[format], *source)
                                    : print_as(formats[format], *source, settings.is_on("stack-trace")));
  if (source->health().events == 0) say("no events");
  warn_of_unmatched(settings, *source, false);
  warn_of_gaps(source->health());
  return 0;
}

}  // namespace

Command show_command() {
  return {.name = "show",
          .operands = "[FILE | NAME --es URL]",
          .summary = "Print a trace's events in order of time.",
          .groups = with_strace_options(with_source_options(
              {{"Output",
                {{"format", 0, "FORMAT",
                  "text (the default), json with one document a line, csv for a spreadsheet, or chrome for Perfetto"},
                 {"stack-trace", 'k', "", "in text, print the stack under each call that has one"},
                 {"follow", 0, "", "go on printing while the trace is recorded, also the calls that are stuck"},
                 {"samples", 0, "", "print the samples of devices and of threads' times in place of events"}}}})),
          .run = run};
}

}  // namespace dio::cli
