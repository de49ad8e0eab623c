// The commands that manage the traces on a backend: list, fetch, delete and setup.
#include "elastic/catalog/catalog.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "analysis/text_table.h"
#include "base/clock.h"
#include "base/errors.h"
#include "base/escape.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/options/backend.h"
#include "cli/options/source.h"
#include "cli/output/console.h"
#include "cli/output/progress.h"
#include "elastic/catalog/removal.h"
#include "elastic/catalog/templates.h"
#include "elastic/query/remote_source.h"
#include "store/user_files.h"

namespace dio::cli {
namespace {

using elastic::CatalogEntry;

std::string state_of(const CatalogEntry& entry) {
  std::string state(entry.is_stalled(wall_ns()) ? "stalled" : name_of(entry.state));
  if (entry.rollups_only) state += ",rollups";
  if (!entry.filter.empty()) state += ",filtered";
  return state;
}

std::string as_table(const std::vector<CatalogEntry>& entries) {
  using enum TextTable::Kind;
  TextTable table({{"name", word},
                   {"started (UTC)", word},
                   {"host", word},
                   {"events", figure},
                   {"lost", figure},
                   {"state", word},
                   {"command", name}});
  for (const CatalogEntry& entry : entries) {
    table.add({entry.name, format_timestamp(entry.info.start_ns).substr(0, 16).replace(10, 1, " "),
               shorten(printable(entry.info.host), 24), format_count(entry.held()),
               format_count(entry.health.lost.total()), state_of(entry),
               printable(entry.info.command.empty() ? entry.info.targets : join(entry.info.command, " "))});
  }
  std::string text;
  table.append_to(text);
  return text;
}

// One trace to a line, for grep.
std::string as_json(const std::vector<CatalogEntry>& entries) {
  const auto line = [](CatalogEntry entry) {
    entry.checkpoint.clear();
    return Json::raw("\n" + entry_json(entry));
  };
  std::string text = Json{{"traces", Json::array(entries, line)}}.str();
  return text.insert(text.rfind(']'), "\n") + "\n";
}

Result<int> run_list(const Settings& settings) {
  DIO_ASSIGN(const elastic::CatalogQuery wanted, read_catalog_query(settings));
  DIO_ASSIGN(bulk::Client client, open_backend(settings));
  DIO_ASSIGN(auto entries, elastic::Catalog(client, say_notice).list(wanted));
  std::ranges::sort(entries, {}, [](const CatalogEntry& entry) { return std::tie(entry.info.start_ns, entry.name); });
  if (settings.is_on("json")) {
    DIO_TRY(print(as_json(entries)));
  } else if (entries.empty()) {
    const bool narrowed = !wanted.hosts.empty() || wanted.from_ns || wanted.to_ns;
    say(fmt::format("there are no {}traces at {}", narrowed ? "such " : "", printable(client.address())));
  } else {
    DIO_TRY(print(as_table(entries)));
  }
  return 0;
}

void say_what_is_missing(const elastic::Fetched& fetched) {
  const CatalogEntry& entry = fetched.entry;
  if (!entry.filter.empty()) say("the trace was exported with the filter " + printable(entry.filter));
  if (entry.expired != 0) say("retention has deleted its first " + format_count(entry.expired, "event"));
  if (fetched.missing != 0) {
    say(Error{.context = "the copy is partial",
              .cause = describe_missing(fetched),
              .hint = entry.is_shipping() ? "fetch it again when the export has ended"
                                          : "export the trace file again, then fetch it again"});
  }
  warn_of_gaps(original_health(fetched));
}

Result<int> run_fetch(const Settings& settings) {
  if (settings.operands.empty()) return no_trace_named();
  const std::string& name = settings.operands[0];
  const bool quiet = settings.is_on("quiet");
  DIO_ASSIGN(bulk::Client client, open_backend(settings));
  elastic::FetchOptions options{
      .name = name, .output = {.path = settings.text("output", name + ".dio"), .owner = store::sudo_user()}};
  if (!quiet) options.on_progress = show_fetch_progress;
  const store::EarlierTrace earlier(options.output.path);
  const auto fetched = elastic::fetch_trace(client, options);
  clear_live_line();
  if (!quiet && earlier.was_moved()) say_earlier_trace_moved(options.output.path);
  if (!fetched) return fetched.error();
  if (!quiet) say(fmt::format("{} in {}", format_count(fetched->events, "event"), printable(options.output.path)));
  say_what_is_missing(*fetched);
  return 0;
}

struct Deletion {
  std::vector<elastic::Removal> removals;
  bool refused_some = false;
};

// A mistake in one name deletes nothing.
Result<Deletion> plan_by_name(bulk::Client& client, const Settings& settings) {
  Deletion plan;
  for (const std::string& name : std::set(settings.operands.begin(), settings.operands.end())) {
    DIO_ASSIGN(plan.removals.emplace_back(), elastic::plan_removal(client, name, settings.is_on("force")));
  }
  return plan;
}

// This often runs unattended, so one trace that has to stay does not keep the others.
Result<Deletion> plan_by_age(bulk::Client& client, const Settings& settings) {
  DIO_ASSIGN(const int64_t age, settings.duration("older-than"));
  const int64_t limit = wall_ns() - age;
  DIO_ASSIGN(const auto entries, elastic::Catalog(client, say_notice).list());
  Deletion plan;
  for (const CatalogEntry& entry : entries) {
    if (entry.last_active_ns() >= limit) continue;
    if (auto removal = elastic::plan_removal(client, entry.name, settings.is_on("force"))) {
      plan.removals.push_back(*std::move(removal));
    } else {
      say(removal.error());
      plan.refused_some = true;
    }
  }
  if (plan.removals.empty() && !plan.refused_some) say("no trace is that old");
  return plan;
}

Result<int> run_delete(const Settings& settings) {
  const bool by_age = settings.has("older-than");
  if (by_age != settings.operands.empty()) {
    return settings.error("older-than", by_age ? "trace names were also given" : "no trace name was given",
                          "give either names that 'dio-trace list --es URL' shows, or --older-than TIME, such as 30d");
  }
  DIO_ASSIGN(bulk::Client client, open_backend(settings));
  DIO_ASSIGN(const Deletion plan, by_age ? plan_by_age(client, settings) : plan_by_name(client, settings));
  const bool dry_run = settings.is_on("dry-run");
  for (const elastic::Removal& removal : plan.removals) {
    if (!dry_run) DIO_TRY(elastic::remove_trace(client, removal));
    DIO_TRY(print(fmt::format("{} {}\n", dry_run ? "would delete" : "deleted", removal.name)));
  }
  return plan.refused_some ? kFailed : 0;
}

Result<int> run_setup(const Settings& settings) {
  DIO_ASSIGN(bulk::Client client, open_backend(settings));
  DIO_TRY(elastic::install_templates(client, elastic::LegacyTemplates::override));
  say("the index templates are installed at " + printable(client.address()));
  return 0;
}

}  // namespace

Command list_command() {
  return {.name = "list",
          .operands = "--es URL",
          .summary = "List the traces on a backend.",
          .groups = {{"Output", {{"json", 0, "", "print one JSON document"}}}, catalog_options(), backend_options()},
          .max_operands = 0,
          .run = run_list};
}

Command fetch_command() {
  return {.name = "fetch",
          .operands = "NAME --es URL",
          .summary = "Copy a trace from a backend into a trace file.",
          .groups = {{"Output",
                      {{"output", 'o', "FILE",
                        "the file to write (default NAME.dio); an existing trace is moved to FILE.old"},
                       {"quiet", 'q', "", "print only errors and what is missing from the copy"}}},
                     backend_options()},
          .run = run_fetch};
}

Command delete_command() {
  return {.name = "delete",
          .operands = "[NAME...] --es URL",
          .summary = "Delete traces from a backend, by name or by age.",
          .groups = {{"What to delete",
                      {{"older-than", 0, "TIME",
                        "delete every trace that was recorded and last exported longer ago than this, such as 30d"},
                       {"dry-run", 0, "", "only print what would be deleted"},
                       {"force", 0, "",
                        "also delete a trace that is being exported, or whose catalog entry is missing or wrong"}}},
                     backend_options()},
          .max_operands = SIZE_MAX,
          .run = run_delete};
}

Command setup_command() {
  return {.name = "setup",
          .operands = "--es URL",
          .summary = "Install the index templates on a backend, for use with write-only credentials.",
          .groups = {backend_options()},
          .max_operands = 0,
          .run = run_setup};
}

}  // namespace dio::cli
