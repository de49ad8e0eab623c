// dio-trace summary: calls, latency, files, threads and losses.
#include "analysis/summary/summary.h"

#include "base/errors.h"
#include "cli/options/source.h"
#include "cli/output/console.h"
#include "cli/output/unmatched.h"

namespace dio::cli {
namespace {

Result<int> run(const Settings& settings) {
  SummaryOptions options;
  DIO_ASSIGN(options.top, settings.rows("top", options.top, options.table_size));
  DIO_ASSIGN(const auto source, open_source(settings));
  DIO_ASSIGN(const Summary summary, summarize(*source, options));
  DIO_TRY(print(settings.is_on("json") ? summary_json(summary) : summary_text(summary, output_width())));
  warn_of_unmatched(settings, *source, summary.events != 0);
  return 0;
}

}  // namespace

Command summary_command() {
  return {.name = "summary",
          .operands = "[FILE | NAME --es URL]",
          .summary = "Summarize a trace: calls, latency, files, threads and losses.",
          .groups = with_source_options({{"Output",
                                          {{"json", 0, "", "print one JSON document"},
                                           {"top", 0, "N", "how many files and threads to list (default 10)"}}}}),
          .run = run};
}

}  // namespace dio::cli
