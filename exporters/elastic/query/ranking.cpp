// Finds the top rows of a grouping.
//
// A server puts a document into one group, by the fields that it has. That is not enough for a call on two files or for
// a file that is listed under its label. Those are few, so all their groups are read first, and credited here.
#include <fmt/core.h>

#include <cerrno>
#include <cmath>
#include <map>

#include "base/errors.h"
#include "base/escape.h"
#include "base/units.h"
#include "elastic/export/rollup.h"
#include "elastic/query/aggregate.h"
#include "model/paths.h"

namespace dio::elastic {
namespace {

using explore::Row;
using explore::Table;
using simdjson::dom::element;
using Key = std::vector<std::string>;
using Kind = Storage::Kind;

// Well within the servers' default for search.max_buckets, 65,535.
constexpr size_t kPageBuckets = 30'000;
// So many of the longest paths still fit a reply.
constexpr size_t kPageGroups = 10'000;

// A server holds a histogram for each bucket of a page.
constexpr size_t kPageHistograms = 1000;

// Ranking reads every group, in pages, so there has to be an end.
constexpr size_t kMaxGroups = 500'000;
// The servers sum in doubles, which are whole numbers that follow each other only up to here.
constexpr double kMaxExact = 0x1p53;

Json by_filters(const std::vector<Json>& filters, const Json& inner) {
  return {{"classes", {{"filters", {{"filters", Json::array(filters)}}}, {"aggs", inner}}}};
}

// The percentile of two sets of calls is at most the greater of theirs.
void merge_bounds(Figures& sum, const Figures& more) {
  sum.merge(more);
  for (const auto& [member, share] : stats::kPercentiles) sum.*member = std::max(sum.*member, more.*member);
}

class Ranker {
 public:
  Ranker(Searcher& searcher, Detail index, const explore::Aggregation& question)
      : searcher_(searcher), index_(index), question_(question), key_(question.group.size()) {
    for (size_t position = 0; position < key_.size(); ++position) {
      const Dimension dimension = question.group[position];
      if (storage_of(dimension).kind != Kind::derived) continue;
      buckets_per_group_ *= derived_.emplace_back(Derived{position, derived_values(dimension)}).values.size() + 1;
    }
  }

  Result<Table> run() {
    DIO_ASSIGN(const Filters filters, Filters::of(question_.selection));
    Json plain = filters.query(index_);
    if (question_.involves_files()) {
      const Json two_files = index_ == Detail::events ? has_two_files() : has_field(second_file_field(Metric::count));
      const Json special = any_of({two_files, is_named_by_label(kFirstFile)});
      DIO_TRY(read_special(all_of({plain, special}), filters));
      plain = all_of({all_of(filters.of_call), filters.first_file(), negation(special)});
    }
    DIO_ASSIGN(const bool done, ask_for_top(plain));
    if (!done) DIO_TRY(read_plain(plain));
    for (const auto& [key, figures] : special_) table_.rows.push_back({key, figures, {}});
    keep_top(table_, question_);
    return std::move(table_);
  }

 private:
  struct Derived {
    size_t position;  // in the key
    std::vector<std::string> values;
  };
  // Gets a group's stored values, and one of its innermost buckets. `key_` then has that bucket's derived values.
  using Visit = std::function<void(element stored, element bucket)>;

  Json plain_aggregations() const {
    return question_.is_plain_ranking() || by_percentile_
               ? figure_aggregations(index_, by_percentile_, question_.offsets)
               : metric_aggregation(index_, question_.order);
  }

  Result<> ask(const Json& filter, const Json& aggregations, const std::function<void(element)>& read) {
    return searcher_.run({{index_, aggregating(filter, aggregations)}}, [&](size_t, element reply) {
      read(reply);
      return Result<>();
    });
  }

  void add_row(const Key& key, element bucket) {
    if (question_.path_depth != 0) return special_[key].merge(read_figures(bucket));
    Row& row = table_.rows.emplace_back(Row{key, read_figures(bucket), {}});
    if (const auto special = special_.extract(key)) merge_bounds(row.figures, special.mapped());
  }

  Result<> read_plain(const Json& filter) {
    return read_groups(filter, {}, plain_aggregations(),
                       [&](element stored, element bucket) { add_row(key_of(stored, kFirstFile), bucket); });
  }

  Result<> read_special(const Json& filter, const Filters& filters) {
    Json figures = figure_aggregations(index_, by_percentile_, question_.offsets);
    if (index_ == Detail::rollups) {
      return read_groups(filter, {kFirstFile}, figures.merge(second_file_aggregations()),
                         [&](element stored, element bucket) {
                           merge_bounds(special_[key_of(stored, kFirstFile)], read_figures(bucket));
                         });
    }
    // Calls on one file, and those on two of which the first, both or the second are selected.
    const Json first = all_of({has_two_files(), filters.first_file()});
    const Json second = filters.second_file();
    const std::vector<Json> cases = {negation(has_two_files()), all_of({first, negation(second)}),
                                     all_of({first, second}), all_of({negation(first), second})};
    return read_groups(
        filter, {kFirstFile, kSecondFile}, by_filters(cases, figures), [&](element stored, element bucket) {
          for (size_t index = 0; index < cases.size(); ++index) {
            const Figures calls = read_figures(bucket["classes"]["buckets"].at(index));
            if (calls.count == 0) continue;
            std::optional<Key> first_key;
            std::optional<Key> second_key;
            if (index != 3) first_key = key_of(stored, kFirstFile);
            if (index != 1) second_key = index == 0 ? first_key : key_of(stored, kSecondFile);
            stats::credit(calls, first_key, second_key, [&](const Key& key, const Figures& share, bool /*repeated*/) {
              merge_bounds(special_[key], share);
            });
          }
        });
  }

  // Lets the server rank, in one pass however many files there are. False if it cannot, or if its answer may be wrong:
  // several shards each report only their own top, an escaped byte puts a name elsewhere among those that tie, and a
  // group with no time at all ranks below one whose longest is 0.
  Result<bool> ask_for_top(const Json& filter) {
    const Dimension dimension = question_.group[0];
    if (key_.size() != 1 || storage_of(dimension).kind != Kind::word || question_.limit >= kPageGroups) return false;
    if (by_percentile_ || question_.path_depth != 0) return false;
    const Json order = Json::array({{{order_path(index_, question_.order), "desc"}}, {{"_key", "asc"}}});
    const Json terms{
        {"field", storage_of(dimension).field}, {"missing", ""}, {"size", question_.limit + 1}, {"order", order}};
    bool exact = false;
    DIO_TRY(ask(filter, {{"top", {{"terms", terms}, {"aggs", plain_aggregations()}}}}, [&](element reply) {
      const simdjson::dom::array buckets = reply["aggregations"]["top"]["buckets"];
      exact = uint64_t(reply["_shards"]["total"]) == 1;
      for (const element bucket : buckets) {
        exact = exact && std::string_view(bucket["key"]).find("\\x") == std::string_view::npos &&
                (question_.order != Metric::max_ns || read_figures(bucket).max_ns != 0);
      }
      exact = exact || uint64_t(reply["aggregations"]["top"]["sum_other_doc_count"]) == 0;
      if (!exact) return;
      for (const element bucket : buckets) add_row({text_of(bucket["key"])}, bucket);
    }));
    if (!exact) return false;
    // The other special groups may have plain documents too.
    std::vector<explore::Condition> pages;
    for (const auto& [key, figures] : special_) {
      if (pages.empty() || pages.back().values.size() == kPageGroups) pages.push_back({dimension});
      pages.back().values.push_back(key[0]);
    }
    for (const explore::Condition& page : pages) DIO_TRY(read_plain(all_of({filter, matching(page)})));
    return true;
  }

  // The stored fields that make a key, for the first file and for each of `labelled`.
  Json sources(const std::vector<FileFields>& labelled) const {
    std::map<std::string_view, bool> fields;  // whether each is rounded
    for (const Dimension dimension : question_.group) {
      if (storage_of(dimension).kind == Kind::derived) continue;
      fields[storage_of(dimension).field] = dimension == Dimension::offset && question_.offset_step > 1;
      for (const FileFields& file : labelled) {
        fields.try_emplace(file.field_of(dimension));
        if (dimension == Dimension::path) fields.insert({{file.label, false}, {file.type, false}});
      }
    }
    Json list;
    for (const auto& [field, rounded] : fields) {
      const Json source{
          {"field", field}, {"missing_bucket", true}, {"interval", Json(question_.offset_step).only_if(rounded)}};
      list.push({{field, {{rounded ? "histogram" : "terms", source}}}});
    }
    return list;
  }

  Key key_of(element stored, const FileFields& file) {
    Key key = key_;
    for (size_t position = 0; position < key.size(); ++position) {
      const Dimension dimension = question_.group[position];
      if (storage_of(dimension).kind == Kind::derived) continue;
      key[position] = text_of(stored[file.field_of(dimension)]);
      const bool has_label = dimension == Dimension::path && stored[file.label].error() == simdjson::SUCCESS;
      if (has_label && key[position].empty() && text_of(stored[file.type]) == name_of(FileType::file)) {
        key[position] = text_of(stored[file.label]);
      }
      if (dimension == Dimension::path) key[position].resize(cut_path(key[position], question_.path_depth).size());
    }
    return key;
  }

  std::string text_of(element value) {
    if (value.is_null()) return {};
    if (value.is_string()) return unescape_name(value).value_or(std::string(std::string_view(value)));
    if (value.is_int64()) return std::to_string(int64_t(value));
    const double offset = value;
    if (std::abs(offset) + static_cast<double>(question_.offset_step) > kMaxExact) {
      table_.note = "Offsets past 8 PiB are rounded, so their rows may be merged or short.";
    }
    return fmt::format("{:.0f}", offset);
  }

  // NOLINTNEXTLINE(misc-no-recursion): once for each dimension of the group
  void descend(element stored, element bucket, size_t depth, const Visit& visit) {
    if (depth == 0) return visit(stored, bucket);
    const Derived& derived = derived_[depth - 1];
    const simdjson::dom::array classes = bucket["classes"]["buckets"];
    for (size_t value = 0; value < derived.values.size(); ++value) {
      const element inner = classes.at(value);
      key_[derived.position] = derived.values[value];
      if (uint64_t(inner["doc_count"]) != 0) descend(stored, inner, depth - 1, visit);
    }
  }

  Result<> read_groups(const Json& filter, const std::vector<FileFields>& labelled, Json inner, const Visit& visit) {
    for (const auto& [position, values] : derived_) {
      std::vector<Json> classes;
      classes.reserve(values.size());
      for (const std::string& value : values) classes.push_back(matching({question_.group[position], {value}}));
      inner = by_filters(classes, inner);
    }
    const Json stored = sources(labelled);
    if (stored.absent()) {
      return ask(filter, inner, [&](element reply) { descend(reply, reply["aggregations"], derived_.size(), visit); });
    }
    const size_t buckets_per_group = buckets_per_group_ * (labelled.size() == 2 ? 5 : 1);
    const size_t page =
        std::clamp<size_t>((by_percentile_ ? kPageHistograms : kPageBuckets) / buckets_per_group, 1, kPageGroups);
    Json after;
    for (size_t groups = 0; groups <= kMaxGroups;) {
      const Json composite{{"size", page}, {"sources", stored}, {"after", after}};
      bool full = false;
      DIO_TRY(ask(filter, {{"groups", {{"composite", composite}, {"aggs", inner}}}}, [&](element reply) {
        const element found = reply["aggregations"]["groups"];
        const simdjson::dom::array buckets = found["buckets"];
        for (const element bucket : buckets) descend(bucket["key"], bucket, derived_.size(), visit);
        groups += buckets.size();
        full = buckets.size() >= page;
        if (full) after = Json::raw(simdjson::minify(found["after_key"].value()));
      }));
      if (!full && groups <= kMaxGroups) return {};
      keep_top(table_, question_);
    }
    return searcher_.error(fmt::format("the grouping has over {}", format_count(kMaxGroups, "group")),
                           "choose a shorter time, add a filter, or group by less", EINVAL);
  }

  Searcher& searcher_;
  Detail index_;
  const explore::Aggregation& question_;
  const bool by_percentile_ = stats::is_percentile(question_.order);
  std::vector<Derived> derived_;  // the innermost first
  size_t buckets_per_group_ = 1;
  Key key_;
  std::map<Key, Figures> special_;  // until the group has a row, which one of cut paths gets last
  Table table_;
};

}  // namespace

Result<Table> rank(Searcher& searcher, Detail index, const explore::Aggregation& question) {
  return Ranker(searcher, index, question).run();
}

void keep_top(Table& table, const explore::Aggregation& question) {
  std::ranges::sort(table.rows, [&](const Row& a, const Row& b) { return ranks_before(a, b, question.order); });
  if (table.rows.size() <= question.limit) return;
  table.rows.resize(question.limit);
  table.more = true;
}

}  // namespace dio::elastic
