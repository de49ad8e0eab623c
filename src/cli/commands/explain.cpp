// dio-trace explain: why one call took as long as it did.
#include <fmt/core.h>

#include <filesystem>

#include "analysis/explain/explanation.h"
#include "base/errors.h"
#include "base/escape.h"
#include "base/units.h"
#include "cli/options/source.h"
#include "cli/output/console.h"
#include "formats/json.h"
#include "formats/text.h"

namespace dio::cli {
namespace {

// Takes it off the operands. A lone number is a sequence, unless it names a trace.
Result<std::optional<uint64_t>> take_sequence(Settings& settings) {
  std::vector<std::string>& operands = settings.operands;
  if (operands.empty()) return std::optional<uint64_t>();
  const std::string& last = operands.back();
  const auto sequence = parse_integer<uint64_t>(last.starts_with('#') ? last.substr(1) : last);
  std::error_code unknown;
  if (operands.size() == 1 && (!sequence || settings.is_typed("es") || std::filesystem::is_regular_file(last, unknown)))
    return std::optional<uint64_t>();
  if (!sequence) {
    return Error{.context = fmt::format("'{}' is not an event's number", printable(last)),
                 .hint = "give the trace and then an event.sequence, as in 'dio-trace explain trace.dio 114'"};
  }
  operands.pop_back();
  return sequence;
}

template <class Encoder>
EventFormatter formatter(Encoder& encoder) {
  return [&](const Event& event) {
    std::string text;
    encoder.append(text, event);
    return text;
  };
}

Result<int> run(const Settings& given) {
  Settings settings = given;
  DIO_ASSIGN(const auto sequence, take_sequence(settings));
  DIO_ASSIGN(const auto source, open_source(settings, Download::all));
  DIO_ASSIGN(const Explanation story, explain(*source, sequence));
  JsonEncoder documents(source->info());
  TextEncoder lines(source->info());
  DIO_TRY(print(settings.is_on("json") ? explanation_json(story, formatter(documents))
                                       : explanation_text(story, formatter(lines))));
  warn_of_gaps(source->health());
  return 0;
}

}  // namespace

Command explain_command() {
  return {.name = "explain",
          .operands = "[FILE | NAME --es URL] [SEQUENCE]",
          .summary = "Explain why one call was slow; by default, a snapshot's trigger or the slowest on storage.",
          .groups = with_source_options({{"Output", {{"json", 0, "", "print one JSON document"}}}}),
          .max_operands = 2,
          .run = run};
}

}  // namespace dio::cli
