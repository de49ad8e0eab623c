// dio-trace flame: which code made the calls, and what they waited for.
#include "analysis/stacks/flame.h"

#include <fmt/core.h>
#include <unistd.h>

#include "analysis/trace_facts.h"
#include "base/errors.h"
#include "cli/options/source.h"
#include "cli/output/console.h"
#include "cli/output/unmatched.h"
#include "store/user_files.h"

namespace dio::cli {
namespace {

struct Format {
  std::string_view name;
  std::string (*write)(const Profile&, const Profile*);
  store::FileKind kind;
};

constexpr auto kFormats = std::to_array<Format>({
    {"svg",
     flame_svg,
     {"a flame graph",
      [](std::string_view head) {
        return head.starts_with("<svg") && head.find("dio-trace-flame") != std::string_view::npos;
      }}},
    {"folded",
     flame_folded,
     {"a list of folded stacks",
      [](std::string_view head) { return head.find(';') <= 60 && head.find(';') < head.find('\n'); }}},
    // Of gzip's header, libdeflate leaves the time out, and the system unknown.
    {"pprof",
     flame_pprof,
     {"a profile",
      [](std::string_view head) { return head.starts_with(std::string_view("\x1f\x8b\x08\0\0\0\0\0\0\xff", 10)); }}},
});

Result<Profile> read_profile(const Settings& settings, size_t operand, Measure measure) {
  DIO_ASSIGN(const auto source,
             settings.operands.size() < 2 ? open_source(settings) : open_source(settings, settings.operands[operand]));
  DIO_ASSIGN(Profile profile, make_profile(*source, measure));
  const stats::StackCounts& counts = profile.counts;
  if (counts.stored == 0 && !profile.rows.empty()) {
    say(Error{.context = fmt::format("no call of {} here has a stack, so the graph has only the calls",
                                     printable(profile.info.name)),
              .hint = "record with --stacks sampled, which is the default, or with --stacks all"});
  } else if (counts.dropped != 0) {
    say("stacks: " + describe_stacks(counts));
  }
  for (const std::string_view flag : profile.runtime_flags) say(flag);
  warn_of_unmatched(settings, *source, !profile.rows.empty());
  warn_of_gaps(source->health());
  return profile;
}

Result<int> run(const Settings& settings) {
  DIO_ASSIGN(const size_t measure, settings.choice("by", "a measure", {kMeasureNames.begin(), kMeasureNames.end()}));
  std::vector<std::string> names(kFormats.size());
  std::ranges::transform(kFormats, names.begin(), &Format::name);
  DIO_ASSIGN(const size_t chosen, settings.choice("format", "a format", names));
  const Format& format = kFormats[chosen];
  const bool to_file = settings.has("output") && settings.text("output") != "-";
  if (!to_file && format.name != "folded" && isatty(STDOUT_FILENO) != 0) {
    return Error{.context = fmt::format("a terminal cannot show {}", format.name),
                 .hint = fmt::format("add -o flame.{}, or --format folded for text", format.name)};
  }
  std::optional<Profile> before;
  if (settings.operands.size() == 2) {
    DIO_ASSIGN(Profile first, read_profile(settings, 0, static_cast<Measure>(measure)));
    before.emplace(std::move(first));
  }
  DIO_ASSIGN(const Profile profile, read_profile(settings, 1, static_cast<Measure>(measure)));
  const std::string bytes = format.write(profile, before ? &*before : nullptr);
  DIO_TRY(to_file ? store::overwrite_file(settings.text("output"), format.kind, bytes) : print(bytes));
  return 0;
}

}  // namespace

Command flame_command() {
  return {.name = "flame",
          .operands = "[FILE | NAME --es URL | A B]",
          .summary = "Draw a flame graph of the code that made the calls; of two traces, the change.",
          .groups = with_source_options(
              {{"Output",
                {{"by", 0, "time|bytes|calls", "what the width stands for (default time)"},
                 {"format", 0, "FORMAT", "svg (the default), folded for other flame graph tools, or pprof"},
                 {"output", 'o', "FILE", "write it to this file in place of standard output"}}}}),
          .max_operands = 2,
          .run = run};
}

}  // namespace dio::cli
