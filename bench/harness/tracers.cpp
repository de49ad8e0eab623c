#include "harness/tracers.h"

#include <simdjson.h>

#include <algorithm>
#include <array>

#include "base/errors.h"
#include "base/text.h"
#include "harness/peers.h"

namespace dio::bench {
namespace {

Words record(const Run& run, const Words& options, const Words& traced) {
  Words command = {run.setup.dio_trace, "record", "-o", run.trace()};
  command.insert(command.end(), options.begin(), options.end());
  command.emplace_back("--");
  command.insert(command.end(), traced.begin(), traced.end());
  return command;
}

Words alone(const Run&, const Words& traced) { return traced; }

Words under_floor(const Run& run, const Words& traced) {
  Words command = traced;
  command.insert(command.begin(), run.setup.helper("dio-bench-floor"));
  return command;
}

Words to_file(const Run& run, const Words& traced) { return record(run, {}, traced); }

Words without_waits(const Run& run, const Words& traced) { return record(run, {"--no-waits"}, traced); }

Words without_stacks(const Run& run, const Words& traced) { return record(run, {"--stacks", "off"}, traced); }

Words always_on(const Run& run, const Words& traced) {
  return record(run, {"--keep", "256MiB", "--snapshot-on", "1h", "--metrics", "0"}, traced);
}

// It computes every view, where the screen has one.
Words under_top(const Run& run, const Words& traced) {
  Words command = {run.setup.dio_trace, "top", "--json", "--top", "1", "--"};
  command.insert(command.end(), traced.begin(), traced.end());
  return command;
}

Words to_backend(const Run& run, const Words& traced) {
  return record(run, {"--es", run.setup.backend, "--name", shipped_name(run)}, traced);
}

Words guarded(const Run& run, const Words& traced) {
  return record(run, {"--guard", run.setup.helper("deny.toml"), "-u", "root"}, traced);
}

Words only_guarded(const Run& run, const Words& traced) {
  return record(run, {"--guard", run.setup.helper("deny.toml"), "-u", "root", "-e", "none"}, traced);
}

Result<EventCounts> count_trace(const Run& run) {
  DIO_ASSIGN(const std::string output, output_of({run.setup.dio_trace, "summary", run.trace(), "--json"}, run));
  simdjson::dom::parser parser;
  const auto summary = parser.parse(output);
  EventCounts counts;
  for (const auto& [name, count] : {std::pair{"events", &counts.kept},
                                    {"lost", &counts.lost},
                                    {"events_on_files", &counts.on_files},
                                    {"events_on_files_with_path", &counts.with_path}}) {
    if (summary[name].get(*count) != simdjson::SUCCESS) {
      return Error{.context = "cannot read dio-trace's summary", .cause = std::string("it has no count named ") + name};
    }
  }
  return counts;
}

constexpr Tracer kUntraced = {.name = "none", .command = alone};
constexpr std::array kTracers = {
    Tracer{.name = "dio-trace", .command = to_file, .count = count_trace},
    Tracer{.name = "dio-trace-es", .command = to_backend, .count = count_trace, .ships = true},
    Tracer{.name = "dio-no-waits", .command = without_waits, .count = count_trace, .usual = false},
    Tracer{.name = "dio-no-stacks", .command = without_stacks, .count = count_trace, .usual = false},
    Tracer{.name = "dio-always-on", .command = always_on, .count = count_trace, .usual = false},
    Tracer{.name = "dio-top", .command = under_top, .usual = false},
    Tracer{.name = "dio-guard", .command = guarded, .count = count_trace, .usual = false},
    Tracer{.name = "dio-guard-only", .command = only_guarded, .usual = false},
    Tracer{.name = "floor", .command = under_floor},
    Tracer{.name = "perf-record", .program = "perf", .command = under_perf_record, .count = count_perf_record},
    Tracer{
        .name = "bpftrace", .program = "bpftrace", .command = under_bpftrace, .count = count_bpftrace, .slowness = 4},
    Tracer{.name = "perf-trace",
           .program = "perf",
           .command = under_perf_trace,
           .count = count_perf_trace,
           .slowness = 10},
    Tracer{.name = "strace", .program = "strace", .command = under_strace, .count = count_strace, .slowness = 25},
};

}  // namespace

const Tracer& untraced() { return kUntraced; }
std::span<const Tracer> tracers() { return kTracers; }
const Tracer& find_tracer(std::string_view name) { return *std::ranges::find(kTracers, name, &Tracer::name); }

std::string shipped_name(const Run& run) { return to_lower(run.folder.substr(run.folder.rfind('/') + 1)); }

}  // namespace dio::bench
