// dio-trace summary: calls, latency, files, threads and losses.
#include "analysis/summary.h"

#include <fmt/core.h>

#include "base/errors.h"
#include "base/escape.h"
#include "base/units.h"
#include "cli/console.h"
#include "cli/filters.h"

namespace dio::cli {
namespace {

Result<int> run(const Settings& settings) {
  SummaryOptions options;
  const auto top = parse_integer<size_t>(settings.text("top", std::to_string(options.top)));
  if (!top || *top == 0 || *top > options.table_size) {
    return settings.blame("top",
                          Error{.context = fmt::format("'{}' is not a number of rows", printable(settings.text("top"))),
                                .hint = fmt::format("give one from 1 to {}", options.table_size)});
  }
  options.top = *top;
  DIO_ASSIGN(const auto source, open_source(settings));
  DIO_ASSIGN(const Summary summary, summarize(*source, options));
  DIO_TRY(print(settings.is_on("json") ? summary_json(summary) : summary_text(summary)));
  return 0;
}

}  // namespace

Command summary_command() {
  return {.name = "summary",
          .operands = "[FILE]",
          .summary = "Sum up a trace: calls, latency, files, threads and losses.",
          .groups = {{"Output",
                      {{"json", 0, "", "print one JSON document"},
                       {"top", 0, "N", "rows of files and of threads (default 10)"}}},
                     reading_filter_options()},
          .run = run};
}

}  // namespace dio::cli
