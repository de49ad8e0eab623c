// An explanation as text and as JSON. docs/waits.md lists the fields.
#include <fmt/core.h>

#include "analysis/explain/explanation.h"
#include "analysis/text_table.h"
#include "analysis/trace_facts.h"
#include "analysis/wait_output.h"
#include "analysis/wait_story.h"
#include "base/units.h"
#include "model/stacks.h"

namespace dio {
namespace {

stats::WaitTotals waits_in(const Event& call) {
  stats::WaitTotals waits;
  waits.add(waits_of(call));
  return waits;
}

std::string describe_cause(const Explanation& story) {
  const Event& call = story.call();
  if (!story.has_waits) return "The trace has no waits. Record without --no-waits to get them.";
  if (!call.has(Event::kHasDuration)) return "The call's entry was not seen, so it has no time.";
  if (has_waits(call)) return describe_waits(call);
  return blocks_thread(*call.call) ? "It never left the CPU." : "No wait of this request was seen.";
}

void add_time(std::string& out, const Event& call) {
  if (!has_waits(call)) return;
  using enum TextTable::Kind;
  TextTable table({{"time"}, {"share"}, {"reason", word}, {"waiting", name}});
  const auto add = [&](uint64_t ns, std::string_view reason, std::string_view phrase) {
    table.add({format_duration(ns), format_share(stats::share_of(ns, call.duration_ns)), std::string(reason),
               std::string(phrase)});
  };
  const stats::WaitTotals waits = waits_in(call);
  for (const Wait wait : waits.ranked()) add(waits.time[wait], reason_of(wait).name(), reason_of(wait).phrase);
  add(running_ns(call), "-", blocks_thread(*call.call) ? "not at all: it ran" : "not at all, or unseen");
  table.append_to(out += '\n');
}

std::string describe_usual(const Explanation& story) {
  const stats::Figures& usual = story.usual;
  if (usual.count < 2) return "The trace has no other such call.";
  return fmt::format("{} like it{} took a median of {}, and a p99 of {}. This one took {:.1f} times the median.",
                     format_count(usual.count, call_name(*story.call().call) + " call"),
                     story.usual_is_of_file ? " on this file" : "", format_duration(usual.p50_ns),
                     format_duration(usual.p99_ns), stats::share_of(story.call().duration_ns, usual.p50_ns));
}

std::string describe_blocker(const Explanation& story) {
  const std::string blocker = blocker_of(story.call());
  if (blocker.empty()) return {};
  const uint64_t count = story.blocker_call_count;
  const std::string doing = count != 0 ? fmt::format("Meanwhile it made {}{}:", format_count(count, "call"),
                                                     count > story.blocker_calls.events().size() ? ", ending with" : "")
                            : story.blocker_is_traced ? "It made no traced call meanwhile."
                                                      : "It was not traced.";
  return fmt::format("{} held the lock. {}", blocker, doing);
}

void add_stack(std::string& out, const Event& call) {
  if (call.stack != nullptr) return append_stack_lines(out += "\nStack\n", "  ", *call.stack);
  add_fact(out, "Stack", call.stack_weight != 0 ? "It was dropped." : "None was taken for this call.");
}

std::string describe_thread(const Sample& time) {
  if (time.duration_ns == 0) return {};
  const auto share = [&](uint64_t ns) { return format_share(stats::share_of(ns, time.duration_ns)); };
  return fmt::format(
      "In the {} around the call it ran for {}, waited {} for a CPU and {} for storage, and slept elsewhere for {}.",
      format_duration(time.duration_ns), share(time.running_ns), share(time.runnable_ns + time.cpu_limit_ns),
      share(time.storage_ns), share(time.asleep_ns + time.completion_ns));
}

}  // namespace

std::vector<Fact> facts_of(const Explanation& story) {
  std::vector<Fact> facts{{"Cause", describe_cause(story)}, {kBlockerLabel, describe_blocker(story)}};
  for (const DeviceUsage& device : story.devices) facts.push_back({"Device", device.describe()});
  facts.push_back({"Usual", describe_usual(story)});
  facts.push_back({"Thread", describe_thread(story.thread_time)});
  const auto busiest =
      std::ranges::max_element(story.devices, {}, [](const DeviceUsage& device) { return device.load.queue_ns; });
  if (const auto wait = main_wait(story.call()))
    facts.push_back({"Fix", (busiest != story.devices.end() ? *busiest : DeviceUsage()).advice(*wait)});
  std::erase_if(facts, [](const Fact& fact) { return fact.text.empty(); });
  return facts;
}

std::string explanation_text(const Explanation& story, const EventFormatter& format) {
  const Event& call = story.call();
  std::string out = fmt::format("#{} {}", call.sequence, format(call));
  add_time(out, call);
  out += '\n';
  for (const auto& [label, text] : facts_of(story)) {
    add_fact(out, label, printable(text));
    if (label != kBlockerLabel) continue;
    for (const Event& event : story.blocker_calls.events())
      out += fmt::format("            #{} {}", event.sequence, format(event));
  }
  add_stack(out, call);
  return out;
}

std::string explanation_json(const Explanation& story, const EventFormatter& format) {
  const Event& call = story.call();
  const auto document = [&](const Event& event) { return Json::raw(format(event)); };
  const auto usage_json = [](const DeviceUsage& usage) {
    const auto user_json = [](const auto& entry) -> Json {
      return {{"name", entry.first}, {"outside", entry.second.outside != 0}, {"bytes", stats::bytes_of(entry.second)}};
    };
    return device_json(usage.device)
        .merge({{"others_bytes", usage.load.others_bytes}, {"others", Json::array(usage.others, user_json)}});
  };
  const auto wait = main_wait(call);
  const Json blocker{{"traced", story.blocker_is_traced},
                     {"call_count", story.blocker_call_count},
                     {"calls", Json::array(story.blocker_calls.events(), document)}};
  const Json json{{"event", document(call)},
                  {"cause", describe_cause(story)},
                  {"wait", wait ? Json(reason_of(*wait).name()) : Json()},
                  {"waits", waits_json(waits_in(call))},
                  {"running_ns", running_ns(call)},
                  {"blocker", blocker.only_if(call.find(Arg::blocker_tid) != nullptr)},
                  {"devices", Json::array(story.devices, usage_json)},
                  {"usual",
                   {{"count", story.usual.count},
                    {"same_file", story.usual_is_of_file},
                    {"p50_ns", story.usual.p50_ns},
                    {"p99_ns", story.usual.p99_ns}}},
                  {"thread_time", thread_time_json(story.thread_time).only_if(story.thread_time.duration_ns != 0)}};
  return json.str() + '\n';
}

}  // namespace dio
