#include "viewer/query.h"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "analysis/text_table.h"
#include "base/errors.h"
#include "base/escape.h"
#include "base/text.h"
#include "base/units.h"

namespace dio::viewer {
namespace {

using explore::EventPage;
using explore::refusal;
using Element = simdjson::dom::element;
using Names = std::span<const std::string_view>;

// Over 70 years, and small enough that explorers can add and round times without overflow.
constexpr int64_t kMaxNumber = int64_t{1} << 61;

Error wrong_type(std::string_view key, std::string_view wanted) {
  return refusal(fmt::format("'{}' has a value of the wrong type", key), fmt::format("give {}", wanted));
}

Error unknown(std::string_view word, std::string_view what, Names known) {
  const std::vector<std::string> names(known.begin(), known.end());
  return refusal(fmt::format("'{}' is not {}", shorten(printable(word), 60), what), "choose from " + join(names, ", "));
}

// Each `read` takes the value of the member `key` into its last parameter.
Result<> read(std::string_view key, Element json, bool& on) {
  if (json.get(on) != simdjson::SUCCESS) return wrong_type(key, "true or false");
  return {};
}

Result<> read(std::string_view key, Element json, int64_t& number) {
  if (json.get(number) == simdjson::SUCCESS && number >= -kMaxNumber && number <= kMaxNumber) return {};
  return wrong_type(key, "a whole number between -2^61 and 2^61");
}

Result<> read(std::string_view key, Element json, uint64_t& number) {
  if (json.get(number) == simdjson::SUCCESS && number <= kMaxNumber) return {};
  return wrong_type(key, "a whole number from 0 to 2^61");
}

Result<> read(std::string_view key, Element json, std::optional<int64_t>& number) {
  return read(key, json, number.emplace());
}

Result<> read(std::string_view key, Element json, std::string_view& text) {
  if (json.get(text) != simdjson::SUCCESS) return wrong_type(key, "a string");
  return {};
}

// A traced name, as an answer gave it.
Result<> read(std::string_view key, Element json, std::string& name) {
  std::string_view text;
  DIO_TRY(read(key, json, text));
  auto bytes = unescape_name(text);
  if (!bytes) return refusal(fmt::format("'{}' has a lone backslash", key), "write a backslash in a name as two");
  name = *std::move(bytes);
  return {};
}

// A part of a name, which a person has typed.
struct Typed {
  std::string& text;
};
Result<> read(std::string_view key, Element json, Typed& typed) {
  std::string_view text;
  DIO_TRY(read(key, json, text));
  typed.text = unescape_name(text).value_or(std::string(text));
  return {};
}

template <class Enum>
Result<> read_choice(std::string_view key, Element json, Names names, Enum& choice) {
  std::string_view word;
  DIO_TRY(read(key, json, word));
  const auto found = std::ranges::find(names, word);
  if (found == names.end()) return unknown(word, fmt::format("a value for '{}'", key), names);
  choice = static_cast<Enum>(found - names.begin());
  return {};
}

Result<> read(std::string_view key, Element json, explore::Dimension& dimension) {
  return read_choice(key, json, stats::dimension_names(), dimension);
}

Result<> read(std::string_view key, Element json, explore::Metric& metric) {
  return read_choice(key, json, stats::kMetricNames, metric);
}

Result<> read(std::string_view key, Element json, Measure& measure) {
  return read_choice(key, json, kMeasureNames, measure);
}

Result<> read(std::string_view key, Element json, std::optional<Wait>& reason) {
  std::array<std::string_view, kWaitReasons.size()> names;
  std::ranges::transform(kWaitReasons, names.begin(), &WaitReason::name);
  return read_choice(key, json, names, reason.emplace());
}

Result<> read(std::string_view key, Element json, EventPage::Order& order) {
  return read_choice(key, json, std::to_array<std::string_view>({"time", "latency"}), order);
}

Result<> read(std::string_view key, Element json, std::optional<EventPage::Cursor>& cursor) {
  std::string_view text;
  DIO_TRY(read(key, json, text));
  const auto parts = split(text, '_');
  const auto value = parts.size() == 2 ? parse_integer<int64_t>(parts[0]) : std::nullopt;
  const auto sequence = parts.size() == 2 ? parse_integer<uint64_t>(parts[1]) : std::nullopt;
  if (!value || !sequence) return refusal(fmt::format("'{}' is not a cursor", key), "give an earlier answer's 'next'");
  cursor = {.value = *value, .sequence = *sequence};
  return {};
}

Result<> read(std::string_view key, Element json, explore::Condition& condition);
Result<> read(std::string_view key, Element json, explore::Rows& rows);
Result<> read(std::string_view key, Element json, explore::Selection& selection);

template <class T>
Result<> read(std::string_view key, Element json, std::vector<T>& items) {
  simdjson::dom::array array;
  if (json.get(array) != simdjson::SUCCESS) return wrong_type(key, "a list");
  for (const Element item : array) DIO_TRY(read(key, item, items.emplace_back()));
  return {};
}

// A key that an object may have, and where its value goes.
struct Member {
  template <class T>
  Member(std::string_view name, T& value, bool needed = false)
      : key(name), required(needed), take([name, &value](Element json) { return read(name, json, value); }) {}

  std::string_view key;
  bool required;
  std::function<Result<>(Element)> take;
};
constexpr bool kRequired = true;

Result<> read_object(std::string_view name, Element json, const std::vector<Member>& members) {
  simdjson::dom::object object;
  if (json.get(object) != simdjson::SUCCESS) return wrong_type(name, "an object");
  std::vector<std::string_view> keys(members.size());
  std::ranges::transform(members, keys.begin(), &Member::key);
  std::vector<bool> seen(members.size());
  for (const auto member : object) {
    const auto index = static_cast<size_t>(std::ranges::find(keys, member.key) - keys.begin());
    if (index == keys.size()) return unknown(member.key, fmt::format("a key of '{}'", name), keys);
    if (seen[index]) return refusal(fmt::format("'{}' has '{}' twice", name, member.key), "give it once");
    seen[index] = true;
    DIO_TRY(members[index].take(member.value));
  }
  for (size_t i = 0; i < members.size(); ++i) {
    if (members[i].required && !seen[i]) return refusal(fmt::format("'{}' lacks '{}'", name, keys[i]), "add it");
  }
  return {};
}

Result<> read(std::string_view key, Element json, explore::Condition& condition) {
  return read_object(
      key, json,
      {{"field", condition.dimension, kRequired}, {"values", condition.values, kRequired}, {"not", condition.negated}});
}

Result<> read(std::string_view key, Element json, explore::Rows& rows) {
  return read_object(key, json, {{"group", rows.group, kRequired}, {"keys", rows.keys, kRequired}});
}

Result<> read(std::string_view key, Element json, explore::Selection& selection) {
  Typed part{selection.path_contains};
  return read_object(key, json,
                     {{"from", selection.from_ns},
                      {"to", selection.to_ns},
                      {"where", selection.where},
                      {"path_within", selection.path_within},
                      {"path_contains", part},
                      {"min_latency_ns", selection.min_latency_ns},
                      {"sequences", selection.sequences},
                      {"file", selection.file},
                      {"except", selection.except},
                      {"waited", selection.waited},
                      {"offset_from", selection.offset_from},
                      {"offset_to", selection.offset_to}});
}

Result<> read_body(std::string_view body, const std::vector<Member>& members) {
  simdjson::dom::parser parser;
  Element json;
  if (const auto problem = parser.parse(simdjson::padded_string(body)).get(json)) {
    return refusal(fmt::format("the query is not JSON: {}", simdjson::error_message(problem)), "send one JSON object");
  }
  return read_object("query", json, members);
}

template <class Question>
Result<> read_query(std::string_view body, Query<Question>& query, std::vector<Member> members) {
  members.emplace_back("trace", query.trace, kRequired);
  members.emplace_back("selection", query.question.selection);
  members.emplace_back("limit", query.question.limit);
  DIO_TRY(read_body(body, members));
  return explore::check(query.question);
}

}  // namespace

Result<Query<explore::Aggregation>> parse_aggregation(std::string_view body) {
  Query<explore::Aggregation> query;
  explore::Aggregation& aggregation = query.question;
  DIO_TRY(read_query(body, query,
                     {{"group", aggregation.group},
                      {"order", aggregation.order},
                      {"bucket_ns", aggregation.bucket_ns},
                      {"offset_step", aggregation.offset_step},
                      {"percentiles", aggregation.percentiles},
                      {"offsets", aggregation.offsets},
                      {"first", aggregation.first},
                      {"waits", aggregation.waits},
                      {"path_depth", aggregation.path_depth}}));
  return query;
}

Result<Query<EventPage>> parse_page(std::string_view body) {
  Query<EventPage> query;
  DIO_TRY(read_query(body, query,
                     {{"order", query.question.order},
                      {"after", query.question.after},
                      {"overlapping", query.question.selection.overlapping}}));
  return query;
}

Result<Query<explore::Aggregation>> parse_comparison(std::string_view body) {
  Query<explore::Aggregation> query{.question = {.group = {explore::Dimension::call}}};
  DIO_TRY(read_query(body, query, {{"with", query.other_trace, kRequired}, {"by", query.question.group[0]}}));
  return query;
}

Result<Query<explore::Aggregation>> parse_devices(std::string_view body) {
  Query<explore::Aggregation> query;
  explore::Aggregation& asked = query.question;
  DIO_TRY(read_body(body, {{"trace", query.trace, kRequired},
                           {"from", asked.selection.from_ns, kRequired},
                           {"to", asked.selection.to_ns, kRequired},
                           {"bucket_ns", asked.bucket_ns},
                           {"limit", asked.limit}}));
  DIO_TRY(explore::check(asked));
  return query;
}

Result<Query<FlameQuestion>> parse_flame(std::string_view body) {
  Query<FlameQuestion> query;
  DIO_TRY(read_body(body, {{"trace", query.trace, kRequired},
                           {"with", query.other_trace},
                           {"selection", query.question.selection},
                           {"by", query.question.measure}}));
  DIO_TRY(explore::check(query.question.selection));
  return query;
}

Result<Query<uint64_t>> parse_explanation(std::string_view body) {
  Query<uint64_t> query{};
  DIO_TRY(read_body(body, {{"trace", query.trace, kRequired}, {"sequence", query.question, kRequired}}));
  return query;
}

Result<std::array<std::string, 2>> parse_pair(std::string_view body) {
  std::array<std::string, 2> names;
  DIO_TRY(read_body(body, {{"trace", names[0], kRequired}, {"with", names[1], kRequired}}));
  return names;
}

Result<> add_origin(explore::Selection& selection, int64_t origin_ns) {
  for (std::optional<int64_t>* time : {&selection.from_ns, &selection.to_ns}) {
    if (*time && __builtin_add_overflow(**time, origin_ns, &**time)) {
      return refusal("a time is out of range", "give nanoseconds since the trace's origin");
    }
  }
  return {};
}

std::string cursor_text(const EventPage::Cursor& cursor) { return fmt::format("{}_{}", cursor.value, cursor.sequence); }

}  // namespace dio::viewer
