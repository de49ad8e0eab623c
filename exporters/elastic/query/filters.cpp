#include "elastic/query/filters.h"

#include <fmt/core.h>

#include <cerrno>
#include <map>
#include <utility>

#include "base/clock.h"
#include "base/errors.h"
#include "base/escape.h"
#include "base/units.h"
#include "model/calls.h"
#include "model/names.h"

namespace dio::elastic {
namespace {

using Kind = Storage::Kind;
using Texts = std::vector<std::string>;

// The servers refuse a longer pattern, prefix or bound of a range.
constexpr size_t kMaxPatternLength = 990;
constexpr std::string_view kOperators = R"("\.?+*|(){}[]#@&<>~^$)";

Json nothing() { return {{"match_none", Json::object()}}; }
Json terms(std::string_view field, const Json& values) { return {{"terms", {{field, values}}}}; }
Json range(std::string_view field, const Json& bounds) { return {{"range", {{field, bounds}}}}; }

// "07" is not a value of a field, though a server would take it for 7.
std::optional<int64_t> as_number(const std::string& value) {
  const auto number = parse_integer<int64_t>(value);
  return number && std::to_string(*number) == value ? number : std::nullopt;
}

Json in_direction(std::string_view direction) {
  std::map<Source, Json> names;
  for (const Call& call : calls()) {
    const bool wanted = direction.empty() || name_of(call.transfer) == direction;
    if (wanted && call.transfer != Transfer::none) names[call.source].push(call.name);
  }
  std::vector<Json> filters;
  filters.reserve(names.size());
  for (const auto& [source, of_source] : names) {
    filters.push_back(all_of({has_term("dio.source", name_of(source)), terms("event.action", of_source)}));
  }
  const Json write_fault = has_field("dio.write_fault");
  if (direction == name_of(Transfer::read)) return all_of({any_of(filters), negation(write_fault)});
  if (direction == name_of(Transfer::write)) filters.push_back(write_fault);
  return direction.empty() ? negation(any_of(filters)) : any_of(filters);
}

// The events that have a value of a derived dimension.
Json applies(Dimension dimension) {
  if (dimension == Dimension::latency) return is_timed();
  if (dimension < Dimension::request_size) return has_field(storage_of(dimension).field);
  const Json other = any_of({has_field("dio.more_completions"), has_term("event.action", "cq_overflow")});
  return all_of({has_term("dio.source", "io_uring"), negation(other)});
}

// Of those events, the ones that have `value`, which is one of `values`.
Json in_class(Dimension dimension, const std::string& value, const Texts& values) {
  const std::string_view field = storage_of(dimension).field;
  if (dimension == Dimension::cache) return range(field, {{value == "miss" ? "gt" : "lte", 0}});
  if (dimension == Dimension::direct || dimension == Dimension::async) {
    const Json set = dimension == Dimension::direct ? has_field(field) : has_term(field, "IOSQE_ASYNC");
    return value == "yes" ? set : negation(set);
  }
  const int64_t top = as_number(value).value_or(0);
  if (top == 0) return negation(has_field(field));
  const int64_t closed = dimension == Dimension::latency ? 0 : 1;  // a size belongs to the class that equals it
  const int64_t from = value == values[1] ? 0 : top / 2 + closed;
  if (std::ranges::count(values, std::to_string(2 * top)) != 0) {
    return range(field, {{"gte", from}, {"lt", top + closed}});
  }
  // A document holds the largest sizes as negative numbers.
  return any_of({range(field, {{"gte", from}}), range(field, {{"lt", 0}})});
}

Json has_derived(Dimension dimension, const std::string& value) {
  if (dimension == Dimension::direction) return in_direction(value);
  if (value.empty()) return negation(applies(dimension));
  const Texts values = derived_values(dimension);
  if (std::ranges::count(values, value) == 0) return nothing();
  return all_of({applies(dimension), in_class(dimension, value, values)});
}

// The files whose stats::file_name passes the test that `filter` makes of a field.
Json named(const FileFields& file, const std::function<Json(std::string_view field)>& filter) {
  return any_of({filter(file.path), all_of({is_named_by_label(file), filter(file.label)})});
}

Result<> check_length(std::string_view pattern, std::string_view what) {
  if (pattern.size() <= kMaxPatternLength) return {};
  return Error{.context = fmt::format("{} is too long for a backend to search for", what),
               .hint = "give a part of the path that is under 900 bytes, or filter by the whole path of a file",
               .code = EINVAL};
}

Result<Json> within_tree(const std::string& tree, const FileFields& file) {
  std::string escaped;
  append_name(escaped, tree);
  DIO_TRY(check_length(escaped, "the folder's path"));
  const std::string stem = tree == "/" ? "" : tree;
  return named(file, [&](std::string_view field) {
    // "0" follows "/".
    return any_of({has_term(field, tree), range(field, {{"gte", stem + "/"}, {"lt", stem + "0"}})});
  });
}

Result<Json> path_containing(const std::string& text, const FileFields& file) {
  std::string escaped;
  append_name(escaped, text);
  // Whole characters and escapes come first, or "xf" would be found in the escape of byte 0xff.
  std::string pattern = R"(([^\\]|\\\\|\\x..)*)";
  for (const char c : escaped) {
    if (kOperators.find(c) != std::string_view::npos) pattern += '\\';
    pattern += c;
  }
  pattern += ".*";
  DIO_TRY(check_length(pattern, "the text in a path"));
  return named(file, [&](std::string_view field) { return Json{{"regexp", {{field, Json::text(pattern)}}}}; });
}

// The field with the most values is asked for in lists, since the servers limit the number of clauses.
Json among(const explore::Rows& rows, const FileFields& file) {
  std::map<Texts, Texts> fewest;  // the values of one field, by those of the others
  size_t listed = 0;
  for (size_t place = 0; place < rows.group.size(); ++place) {
    std::map<Texts, Texts> lists;
    for (Texts key : rows.keys) {
      std::string value = std::exchange(key[place], {});
      lists[key].push_back(std::move(value));
    }
    if (place == 0 || lists.size() < fewest.size()) std::tie(fewest, listed) = std::pair(std::move(lists), place);
  }
  std::vector<Json> filters;
  for (const auto& [key, values] : fewest) {
    std::vector<Json> parts(key.size());
    for (size_t place = 0; place < key.size(); ++place)
      parts[place] = matching({rows.group[place], place == listed ? values : Texts{key[place]}}, file);
    filters.push_back(all_of(parts));
  }
  return any_of(filters);
}

}  // namespace

const Storage& storage_of(Dimension dimension) {
  using enum Storage::Kind;
  using enum Storage::Rolled;
  static constexpr auto kStorage = std::to_array<Storage>({
      {"event.action", word, always},
      {"dio.source", word, always},
      {"dio.category", word, always},
      {"", derived, always},
      {"error.code"},
      {"event.outcome"},
      {"dio.uring.mode"},
      {"dio.disk_read_bytes", derived},
      {"event.duration", derived},
      {"dio.size", derived},
      {"dio.size", derived},
      {"dio.args.direct", derived},
      {"dio.uring.flags", derived},
      {"process.name", word, with_process},
      {"process.pid", number, with_process},
      {"process.title"},
      {"process.thread.name", word, with_process},
      {"process.thread.id", number},
      {"container.id", word, with_process},
      {kFirstFile.path, word, always},
      {kFirstFile.tag},
      {kFirstFile.type, word, always},
      {kFirstFile.filesystem},
      {"dio.offset", number},
  });
  static_assert(kStorage.size() == static_cast<size_t>(Dimension::offset) + 1);
  return kStorage[static_cast<size_t>(dimension)];
}

std::string_view FileFields::field_of(Dimension dimension) const {
  if (!stats::is_of_file(dimension)) return storage_of(dimension).field;
  return std::array{path, tag, type, filesystem}[static_cast<size_t>(dimension) - static_cast<size_t>(Dimension::path)];
}

Texts derived_values(Dimension dimension) {
  if (dimension == Dimension::direction) return {kTransferNames.begin(), kTransferNames.end()};
  if (dimension == Dimension::cache) return {"", "hit", "miss"};
  if (dimension == Dimension::direct || dimension == Dimension::async) return {"", "no", "yes"};
  auto class_of = dimension == Dimension::latency ? stats::latency_class : stats::size_class;
  if (dimension == Dimension::request_size) class_of = stats::request_size_class;
  Texts values{""};
  for (uint64_t top = class_of(0); top <= class_of(UINT64_MAX); top *= 2) values.push_back(std::to_string(top));
  if (dimension == Dimension::request_size) values.emplace_back("0");
  return values;
}

Json all_of(const std::vector<Json>& filters) {
  if (filters.empty()) return {{"match_all", Json::object()}};
  return filters.size() == 1 ? filters[0] : Json{{"bool", {{"filter", Json::array(filters)}}}};
}

Json any_of(const std::vector<Json>& filters) {
  if (filters.empty()) return nothing();
  return filters.size() == 1 ? filters[0] : Json{{"bool", {{"should", Json::array(filters)}}}};
}

Json negation(const Json& filter) { return {{"bool", {{"must_not", filter}}}}; }
Json has_field(std::string_view field) { return {{"exists", {{"field", field}}}}; }
Json has_term(std::string_view field, const Json& value) { return {{"term", {{field, value}}}}; }

// As text, since a bare number would be read as milliseconds. The type has no times before 1970.
Json between(std::optional<int64_t> from_ns, std::optional<int64_t> to_ns) {
  if (to_ns && *to_ns <= 0) return nothing();
  if (!to_ns && from_ns <= 0) return all_of({});
  return range("@timestamp", {{"gte", Json::timestamp(std::max<int64_t>(from_ns.value_or(0), 0))},
                              {"lt", Json::timestamp(to_ns.value_or(0))}});
}

// Without scripts a server cannot add a duration to a time. So the earlier one began, the longer it must be.
Json about_overlapping(std::optional<int64_t> from_ns, std::optional<int64_t> to_ns, std::string_view duration) {
  std::vector<Json> filters{between(from_ns, to_ns)};
  const int64_t end_ns = from_ns.value_or(0);
  for (int64_t near = 0, far = kMicrosecond; near<end_ns; near = far, far = far> end_ns / 2 ? end_ns : 2 * far)
    filters.push_back(all_of({between(end_ns - far, end_ns - near), range(duration, {{"gt", near}})}));
  return any_of(filters);
}

Json matching(const explore::Condition& condition, const FileFields& file) {
  const Kind kind = storage_of(condition.dimension).kind;
  const auto stored = [&](const std::function<Json(std::string_view)>& filter) {
    return condition.dimension == Dimension::path ? named(file, filter) : filter(file.field_of(condition.dimension));
  };
  std::vector<Json> filters;
  Json wanted;
  for (const std::string& value : condition.values) {
    if (kind == Kind::derived) {
      filters.push_back(has_derived(condition.dimension, value));
    } else if (value.empty()) {
      filters.push_back(negation(stored(has_field)));
    } else {
      wanted.push(kind == Kind::word ? Json(value) : Json(as_number(value)));
    }
  }
  if (!wanted.absent()) filters.push_back(stored([&](std::string_view field) { return terms(field, wanted); }));
  return condition.negated ? negation(any_of(filters)) : any_of(filters);
}

std::string wait_field(Detail index, Wait reason) {
  return fmt::format("dio.{}wait.{}", index == Detail::rollups ? "rollup." : "", reason_of(reason).name());
}

Json is_timed() { return all_of({has_field("event.duration"), negation(has_field("dio.unfinished"))}); }
Json has_two_files() {
  return any_of({has_field(kSecondFile.path), has_field(kSecondFile.type), in_direction("copy")});
}

Json is_named_by_label(const FileFields& file) {
  return all_of({has_field(file.label), has_term(file.type, name_of(FileType::file)), negation(has_field(file.path))});
}

Result<Filters> Filters::of(const explore::Selection& selection) {
  Filters filters{.of_call = {selection.overlapping
                                  ? about_overlapping(selection.from_ns, selection.to_ns, "event.duration")
                                  : between(selection.from_ns, selection.to_ns)}};
  for (const explore::Condition& condition : selection.where) filters.add(condition);
  for (const auto& [list, file] :
       {std::pair(&filters.of_first_file, kFirstFile), {&filters.of_second_file, kSecondFile}}) {
    if (!selection.path_within.empty()) {
      DIO_ASSIGN(list->emplace_back(), within_tree(selection.path_within, file));
    }
    if (!selection.path_contains.empty()) {
      DIO_ASSIGN(list->emplace_back(), path_containing(selection.path_contains, file));
    }
    std::vector<Json> either;
    either.reserve(selection.file.size());
    for (const explore::Condition& condition : selection.file) either.push_back(matching(condition, file));
    if (!either.empty()) list->push_back(any_of(either));
    for (const explore::Rows& rows : selection.except) {
      if (rows.involves_files()) list->push_back(negation(among(rows, file)));
    }
  }
  for (const explore::Rows& rows : selection.except) {
    if (!rows.involves_files()) filters.of_call.push_back(negation(among(rows, kFirstFile)));
  }
  if (selection.waited) filters.of_call.push_back(range(wait_field(Detail::events, *selection.waited), {{"gt", 0}}));
  if (selection.offset_from || selection.offset_to) {
    filters.of_call.push_back(range("dio.offset", {{"gte", selection.offset_from}, {"lt", selection.offset_to}}));
  }
  if (const uint64_t min = selection.min_latency_ns; min != 0) {
    filters.of_call.push_back(min > INT64_MAX ? nothing() : range("event.duration", {{"gte", min}}));
  }
  if (!selection.sequences.empty()) {
    const auto storable = [](uint64_t sequence) { return Json(sequence).only_if(sequence <= INT64_MAX); };
    filters.of_call.push_back(terms("event.sequence", Json::array(selection.sequences, storable)));
  }
  return filters;
}

void Filters::add(const explore::Condition& condition) {
  if (!stats::is_of_file(condition.dimension)) return of_call.push_back(matching(condition));
  of_first_file.push_back(matching(condition, kFirstFile));
  of_second_file.push_back(matching(condition, kSecondFile));
}

void Filters::add_value(Dimension dimension, const std::string& value, uint64_t offset_step) {
  const std::optional<int64_t> first = dimension == Dimension::offset ? as_number(value) : std::nullopt;
  if (!first) return add({dimension, {value}});
  int64_t last = 0;
  if (__builtin_add_overflow(*first, offset_step - 1, &last)) last = INT64_MAX;
  of_call.push_back(range(storage_of(dimension).field, {{"gte", *first}, {"lte", last}}));
}

Json Filters::query(Detail index) const {
  std::vector<Json> all = of_call;
  if (index == Detail::rollups) all.push_back(has_field("dio.rollup.count"));  // samples are there too
  if (involve_files()) all.push_back(index == Detail::events ? any_of({first_file(), second_file()}) : first_file());
  return all_of(all);
}

}  // namespace dio::elastic
